"""Old checkpoints. Each system says in its own migrations.py how its settings and weights have changed."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, TypeVar

if TYPE_CHECKING:
    from course_lib.training.checkpoint import Checkpoint

T = TypeVar("T")
Migration = Callable[["Checkpoint"], None]  # changes the checkpoint in place

_MIGRATIONS: list[tuple[tuple[str, ...], int, Migration]] = []


def migrates(*kinds: str, before: int) -> Callable[[Migration], Migration]:
    """Mark a function that updates the models and stopped runs of `kinds`, if their format is under `before`."""

    def register(migration: Migration) -> Migration:
        _MIGRATIONS.append((kinds, before, migration))
        return migration

    return register


def migrate(saved: Checkpoint, version: int) -> None:
    """Bring a checkpoint that was written in the format `version` up to date."""
    if version < 3 and saved.kind.endswith(" state"):  # such a run did not note all of its data
        saved.notes = {"data_sha256": "", "tiers": {}} | saved.notes
    for kinds, before, migration in _MIGRATIONS:
        if version < before and saved.kind.removesuffix(" state") in kinds:
            migration(saved)


def renamed(values: Mapping[str, T], names: Mapping[str, str]) -> dict[str, T]:
    """`values` in the same order, with the keys that `names` has replaced."""
    return {names.get(name, name): value for name, value in values.items()}
