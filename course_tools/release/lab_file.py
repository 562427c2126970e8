"""What an autograder knows of its lab. Students never get this file."""

import json
from dataclasses import dataclass
from pathlib import Path

from course_lib.errors import CourseError
from course_tools.grading.rules import Rules, rules_from

FORMAT_VERSION = 2  # a lab of format 1 has a wheel of its own, which reads it


@dataclass(frozen=True)
class Lab:
    chapters: list[str]
    rules: Rules
    closed: bool

    def as_json(self) -> str:
        content = {"chapters": self.chapters, "closed": self.closed, "rules": self.rules.source or None}
        return json.dumps({"format": FORMAT_VERSION, **content}) + "\n"


def read_lab(path: Path) -> Lab:
    try:
        content = json.loads(path.read_bytes())
        if content["format"] == FORMAT_VERSION:
            return Lab(content["chapters"], rules_from(content["rules"], path), content["closed"])
    except (OSError, ValueError, KeyError, TypeError):
        pass
    raise CourseError(f"{path}: it is missing, damaged or from another version. Run `course release` again.")
