"""What the hidden tests of an nbgrader release call. They hold nothing private, since feedback pages show them.

The marking is done by `nbgrader_preprocessor.py`, which runs no cell. So `nbgrader autograde` reaches this only if
it lacks the release's settings, and would then give full marks for any answer.
"""

import os
import sys
from typing import Any

UNCONFIGURED = (
    "error: this lab is marked in a sandbox, by the lines in its nbgrader_config.py, which this course lacks. "
    "Add them, or run `course release` again if the lab has none for MarkInSandbox.\n"
)


def autograde(*arguments: Any, **options: Any) -> None:
    """End the kernel, which makes nbgrader give the notebook no marks at all. An error would be a 0."""
    if os.environ.get("NBGRADER_EXECUTION") == "autograde":
        os.write(getattr(sys.stderr, "_original_stdstream_copy", 2), UNCONFIGURED.encode())  # past the kernel
        os._exit(1)
