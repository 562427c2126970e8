"""`course ablate placement`: ITGPT, ITGPT without one part, and its forerunners, on the same short training.

All see the same excerpts for a third of the shipped network's steps, and choose their weights and their
thresholds on the validation songs.
"""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

from torch import nn

from course_lib.charts.corpus import heard_takes
from course_lib.charts.placement import Placement
from course_lib.charts.rivals import BeatNetwork, OnsetNetwork
from course_lib.charts.scores import placed_by, placement_scores
from course_lib.charts.train_placement import PRESETS, train_network
from course_lib.training.run import Run


def study(runs: Path, preset: str) -> dict[str, Any]:
    full = PRESETS[preset]
    short = replace(full, steps=full.steps // 3, validate_every=max(full.steps // 12, 1))
    flat, plain = (
        replace(short, model=replace(short.model, hierarchy=False)),
        replace(short, diagnostic_weight=0.0),
    )
    variants: dict[str, tuple[Callable[[], nn.Module], Any]] = {
        "ITGPT": (lambda: Placement(short.model), short),
        "no hierarchy": (lambda: Placement(flat.model), flat),
        "no diagnostic": (lambda: Placement(plain.model), plain),
        "DDC-style": (OnsetNetwork, plain),
        "DDCL-style": (BeatNetwork, plain),
    }
    scores, test = {}, heard_takes("test")
    for name, (make, settings) in variants.items():
        kind = "placement rival" if name.endswith("style") else "placement"
        run = Run(runs / f"placement-{name.lower().replace(' ', '-')}", kind, settings, resume=True)
        model, history = train_network(make, settings, run)
        best = min(reversed(history), key=lambda row: row["validation"])
        scores[name] = placement_scores(placed_by(model, test), best["threshold"]) | {
            "validation F1": 1 - best["validation"],
            "parameters": sum(parameter.numel() for parameter in model.parameters()),
            "CPU seconds": history[-1]["cpu_seconds"],
        }
    return {"steps": short.steps, "scores": scores}
