"""The term's weights and late rule, and whose a stray file is, from a TOML file."""

import math
import tomllib
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from course_lib.errors import CourseError
from course_lib.files import decode
from course_tools.term.roster import Roster
from course_tools.term.students import Student, folded

FORMAT_VERSION = 1
TOTAL = "Total"


@dataclass(frozen=True)
class LabPolicy:
    title: str = ""  # of its column
    weight: float | None = None
    written_share: float | None = None  # the part of the lab that writing decides, from 0 to 1
    late_percent: float | None = None  # for each day
    out_of: float | None = None  # what Canvas or Moodle has it out of
    chapters: list[str] = field(default_factory=list)  # those that count, if not all
    best: int = 0  # how many of them count, if students could choose


@dataclass(frozen=True)
class Policy:
    place: str = ""
    late_percent: float | None = None
    labs: dict[str, LabPolicy] = field(default_factory=dict)  # by folded name
    names: dict[str, set[Student]] = field(default_factory=dict)  # whose a submission is, by its folded name


def read_policy(path: Path, roster: Roster) -> Policy:
    text, guessed = decode(path)
    try:
        content = tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        raise CourseError(f"{path}: it is not valid TOML ({error}). Correct it.") from None
    if guessed and not str(content).isascii():
        raise CourseError(
            f"{path}: its encoding is not UTF-8, and a wrong guess at it would garble names. Save it as UTF-8."
        )
    _require_keys(content, {"format": int, "late_percent": float, "labs": dict, "names": dict}, str(path))
    if content.get("format", FORMAT_VERSION) != FORMAT_VERSION:
        raise CourseError(
            f"{path}: it has format {content['format']}, and this course reads {FORMAT_VERSION}."
        )
    labs = {
        folded(name): _lab(own, f"{path}, [labs.{name}]") for name, own in content.get("labs", {}).items()
    }
    names = {}
    for name, meant in content.get("names", {}).items():
        listed = meant if isinstance(meant, list) else [meant]
        names[folded(name)] = {roster.one(str(one), f"{path}, [names]") for one in listed if one != ""}
    return Policy(str(path), content.get("late_percent"), labs, names)


def _lab(settings: Any, place: str) -> LabPolicy:
    numbers = dict.fromkeys(["weight", "late_percent", "out_of"], float)
    if isinstance(settings, dict) and isinstance(parts := settings.get("weight"), dict):
        _require_keys(parts, {"code": float, "written": float}, place)
        whole = sum(parts.values())
        share = parts.get("written", 0) / whole if whole else None
        own = _lab(settings | {"weight": whole}, place)
        return replace(own, written_share=share)
    _require_keys(settings, {"title": str, "chapters": list, "best": int, **numbers}, place)
    return LabPolicy(**settings | {"chapters": [str(name) for name in settings.get("chapters", [])]})


def _require_keys(table: Any, kinds: dict[str, type], place: str) -> None:
    if not isinstance(table, dict):
        raise CourseError(f"{place}: it should be a table of settings, such as {{weight = 30}}.")
    for key, value in table.items():
        if key not in kinds:
            raise CourseError(f"{place}: there is no setting {key!r}. Choose from {', '.join(kinds)}.")
        most = 100 if key == "late_percent" else math.inf
        if kinds[key] in (int, float):
            if type(value) not in (int, kinds[key]) or not 0 <= value <= most or value == math.inf:
                wanted = f"a {'whole ' * (kinds[key] is int)}number from 0{' to 100' * (most == 100)}"
                raise CourseError(f"{place}: its {key} is {value!r}. Give {wanted}, without quotes.")
        elif not isinstance(value, kinds[key]):
            raise CourseError(f"{place}: its {key} is {value!r}. Give a {kinds[key].__name__}.")
