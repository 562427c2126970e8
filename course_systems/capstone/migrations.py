"""Brings the settings of the capstone's old checkpoints and stopped runs up to date."""

from __future__ import annotations

from typing import TYPE_CHECKING

from course_lib.migrations.checkpoints import migrates

if TYPE_CHECKING:
    from course_lib.training.checkpoint import Checkpoint


@migrates("tracker", before=3)
def add_choice_of_dances(saved: Checkpoint) -> None:
    if "studio_leaders" in saved.settings:  # only the capstone's recipe has this setting
        saved.settings = {"any_dance": False, "tempos": [1.0]} | saved.settings
