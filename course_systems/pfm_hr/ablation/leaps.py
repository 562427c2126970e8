"""`course ablate tracker`: how soon the two hardest skills are learned, and whether they stay learned."""

import itertools
from dataclasses import replace
from pathlib import Path
from typing import Any

from course_lib.training.harness import variant_folder
from course_systems.pfm_hr import train_tracker
from course_systems.pfm_hr.ablation.statistics import GOAL
from course_systems.pfm_hr.clips import Reference
from course_systems.pfm_hr.data.skills import skill_clip
from course_systems.pfm_hr.policy.metrics import measure
from course_systems.pfm_hr.policy.rollout import play


def ablate_tracker(runs: Path, preset: str) -> dict[str, Any]:
    """Each skill's own preset, and the backflip under the everyday one, on three seeds that did not tune it."""
    presets = train_tracker.PRESETS
    budget = {
        name: getattr(presets["backflip"], name)
        for name in ("skill", "start_from", "samples", "patience", "validation_episodes")
    }
    recipes = {
        "backflip": replace(presets["backflip"], seed=5),
        "double_kong": replace(presets["double_kong"], seed=8),
        "backflip, laptop preset": replace(presets["laptop"], seed=5, **budget),
    }

    def trial(name: str, settings: train_tracker.Settings) -> dict[str, Any]:
        folder = variant_folder(runs, name.replace(",", ""), str(settings.seed))
        policy, history = train_tracker.train(settings, folder, resume=True)
        after = list(itertools.dropwhile(lambda row: row["success"] < GOAL, history))
        held = list(itertools.takewhile(lambda row: row["success"] >= GOAL, reversed(history)))
        return {
            "cpu_seconds_to_80": after[0]["cpu_seconds"] if after else None,
            "cpu_seconds_to_stay": held[-1]["cpu_seconds"] if held else None,
            "lowest_after": min((row["success"] for row in after), default=None),
            "test": measure(play(policy, Reference([skill_clip(settings.skill)])))["success"],
            "curve": {key: [row[key] for row in history] for key in ("samples", "cpu_seconds", "success")},
        }

    recipes = recipes if preset == "laptop" else {"smoke": presets["smoke"]}
    return {
        "runs": {
            name: {
                f"seed {seed}": trial(name, replace(settings, seed=seed))
                for seed in range(settings.seed, settings.seed + 3)
            }
            for name, settings in recipes.items()
        }
    }
