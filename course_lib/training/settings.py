"""The settings that every recipe has, and how settings pass to and from JSON and the command line."""

import ast
import contextlib
import dataclasses
import functools
import json
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Annotated, Any, Literal, TypeVar, get_origin, get_type_hints

from pydantic import ConfigDict, Field, TypeAdapter, ValidationError

from course_lib.errors import CourseError

S = TypeVar("S")

# A setting's annotation declares its range. `check_ranges` holds settings to it.
Count = Annotated[int, Field(ge=1)]
Natural = Annotated[int, Field(ge=0)]
Counts = Annotated[tuple[Count, ...], Field(min_length=1)]
Seed = Annotated[int, Field(ge=0, lt=2**63)]
Positive = Annotated[float, Field(gt=0)]
Positives = Annotated[tuple[Positive, ...], Field(min_length=1)]
NonNegative = Annotated[float, Field(ge=0)]
Share = Annotated[float, Field(ge=0, le=1)]
BelowOne = Annotated[float, Field(ge=0, lt=1)]
Precision = Literal["fp32", "bf16", "fp16", "auto"]  # auto is 16 bits on CUDA only


@dataclass(frozen=True)
class LoopSettings:
    """What the loop needs to know. A recipe's settings extend these."""

    steps: Count = 1000
    batch: Count = 32  # in one pass through the model
    learning_rate: Positive = 1e-3  # AdamW's, at the peak of a warm-up and cosine decay
    betas: tuple[BelowOne, BelowOne] = (0.9, 0.99)
    weight_decay: NonNegative = 0.01
    clip: Annotated[float, Field(gt=0, allow_inf_nan=True)] = 1.0  # the largest gradient norm
    averaging: BelowOne = 0.0  # the EMA decay: above 0, the result is a moving average of the weights
    validate_every: Count = 250  # steps between validations, and between checkpoints
    seed: Seed = 0
    accumulate: Count = 1  # batches in a step; the processes share them out
    precision: Precision = "fp32"
    tensorboard: bool = False

    def __post_init__(self) -> None:
        check_ranges(self)


@functools.cache
def _adapter(declared: Any) -> TypeAdapter[Any]:
    return TypeAdapter(tuple[declared], config=ConfigDict(allow_inf_nan=False, arbitrary_types_allowed=True))


def _valid(name: str, value: Any, declared: Any) -> Any:
    """`value` as the declared type, or a refusal."""
    try:
        [valid] = _adapter(declared).validate_python([value])
    except ValidationError as error:
        fault = error.errors()[0]
        cause = "It needs more items" if fault["type"] == "missing" else fault["msg"]
        subject = "Each item" if len(fault["loc"]) > 1 else "It"
        raise CourseError(
            f"The setting {name} cannot be {value!r}. {cause.replace('Input', subject)}."
        ) from None
    if isinstance(valid, bool) != isinstance(value, bool):
        wanted = "true or false" if isinstance(valid, bool) else "a number"
        raise CourseError(f"The setting {name} cannot be {value!r}. It should be {wanted}.")
    return valid


def check_ranges(settings: Any) -> None:
    """Refuse a settings dataclass if a field is outside the range that its annotation declares."""
    plain = get_type_hints(type(settings))
    for name, declared in get_type_hints(type(settings), include_extras=True).items():
        if dataclasses.is_dataclass(plain[name]):
            check_ranges(getattr(settings, name))
        elif declared != plain[name] or get_origin(declared) is Literal:
            _valid(name, getattr(settings, name), declared)


def check_multiple(settings: Any, name: str, of: str) -> None:
    """Refuse settings in which one does not divide evenly by another, as a width must by its heads."""
    whole, parts = getattr(settings, name), getattr(settings, of)
    if parts < 1 or whole % parts:
        raise CourseError(f"The setting {name}, {whole}, must be a multiple of {of}, {parts}. Change either.")


def as_json(settings: Any) -> dict[str, Any]:
    """A settings dataclass as a checkpoint stores it."""
    return json.loads(json.dumps(dataclasses.asdict(settings)))


def updated(settings: S, values: Mapping[str, Any], ranges: bool = False) -> S:
    """A copy of a settings dataclass with values from JSON, of the declared types and, if asked, ranges."""
    changes, declared = {}, get_type_hints(type(settings), include_extras=ranges)
    for name, value in values.items():
        if name not in as_json(settings):
            raise CourseError(f"There is no setting {name!r}. Choose from: {', '.join(as_json(settings))}.")
        old = getattr(settings, name)
        if not dataclasses.is_dataclass(old):
            changes[name] = _valid(name, value, declared[name])
        elif isinstance(value, dict):
            changes[name] = updated(old, value, ranges)
        elif type(value) is type(old):
            changes[name] = value
        else:
            raise CourseError(
                f"The setting {name} is a group. Set one of: {name}.{f', {name}.'.join(as_json(old))}."
            )
    return dataclasses.replace(settings, **changes)  # type: ignore[type-var]


def overridden(settings: S, assignments: list[str]) -> S:
    """Apply assignments from the command line, such as "steps=500" and "model.width=64".

    They take effect together, so settings that must agree can be changed in any order.
    """
    values: dict[str, Any] = {}
    for assignment in assignments:
        names, equals, text = assignment.partition("=")
        if not equals:
            raise CourseError(f"--set {assignment}: write it as NAME=VALUE, for example steps=500.")
        *groups, name = names.split(".")
        within = values
        current: Any = settings
        for group in groups:
            if not isinstance(within.get(group), dict):
                within[group] = {}
            within, current = within[group], getattr(current, group, None)
        within[name] = text if isinstance(getattr(current, name, None), str) else _value(text)
    return updated(settings, values, ranges=True)


def _value(text: str) -> Any:
    """The value that `text` spells in JSON or in Python; or else the text."""
    for parse in (json.loads, ast.literal_eval):
        with contextlib.suppress(ValueError, SyntaxError, TypeError):
            return parse(text)
    return text
