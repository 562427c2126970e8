"""The optional copy of a run's log that TensorBoard reads."""

import importlib.util
from pathlib import Path

from course_lib.errors import CourseError


def require_tensorboard() -> None:
    if importlib.util.find_spec("tensorboard") is None:
        raise CourseError("TensorBoard is not installed. Run `pip install tensorboard`, or train without it.")


def write_events(folder: Path, history: list[dict[str, float]]) -> None:
    """The whole log in one new file, in place of the last, so that a resumed run neither repeats nor skips a point."""
    from torch.utils.tensorboard import SummaryWriter

    outdated = list(folder.glob("events.out.tfevents.*"))
    try:
        with SummaryWriter(str(folder), purge_step=0) as writer:
            for row in history:
                for name, value in row.items():
                    writer.add_scalar(name, value, int(row["step"] if "step" in row else row["samples"]))
        for path in outdated:
            path.unlink()
    except OSError as error:
        raise CourseError(f"{folder}: cannot be written ({error.strerror}). Free some space.") from error
