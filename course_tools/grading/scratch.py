"""The temporary folder, in which zips are unpacked and answers run. A fault of its own must cost no student a mark."""

import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager

from course_lib.errors import CourseError
from course_tools.grading.limits import MB, MOST_WRITTEN


class ComputerFault(CourseError):
    """No mark can be trusted while this lasts, so it ends the batch."""


@contextmanager
def scratch_faults() -> Iterator[None]:
    """Around code that writes to the temporary folder."""
    try:
        yield
    except OSError as error:
        raise no_room(error.strerror or str(error)) from None


def require_room() -> None:
    """Stop unless there is room for all that one answer may write."""
    with scratch_faults(), tempfile.TemporaryFile(buffering=0) as probe:
        probe.write(b"0")
        if shutil.disk_usage(tempfile.gettempdir()).free < MOST_WRITTEN:
            raise no_room(f"it has under {MOST_WRITTEN // MB} MB free")


def no_room(cause: str) -> ComputerFault:
    return ComputerFault(
        f"{tempfile.tempdir or 'TMPDIR'}: this temporary folder cannot be used ({cause}). "
        "Free some space, or set TMPDIR to another folder."
    )
