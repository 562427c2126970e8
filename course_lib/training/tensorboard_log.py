"""The optional copy of a run's log that TensorBoard reads."""

import importlib.util
import time
from pathlib import Path

from course_lib.errors import CourseError
from course_lib.files import replacing


def require_tensorboard() -> None:
    if importlib.util.find_spec("tensorboard") is None:
        raise CourseError("TensorBoard is not installed. Run `pip install tensorboard`, or train without it.")


def write_events(folder: Path, history: list[dict[str, float]]) -> None:
    """A whole file for each row that has none yet, so that a resumed run neither repeats nor skips a point."""
    from tensorboard.compat.proto.event_pb2 import Event
    from tensorboard.summary.writer.record_writer import RecordWriter

    for row in history:
        step = int(row["step"] if "step" in row else row["samples"])
        path = folder / f"events.out.tfevents.{step:015}"
        if not path.exists():
            event = Event(wall_time=time.time(), step=step)
            for name, value in row.items():
                event.summary.value.add(tag=name, simple_value=value)
            with replacing(path) as scratch, scratch.open("wb") as file:
                RecordWriter(file).write(event.SerializeToString())
