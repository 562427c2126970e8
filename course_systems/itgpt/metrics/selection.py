"""How selection is scored against a human's arrows."""

from collections.abc import Callable, Sequence

import numpy as np

from course_systems.itgpt.chart.song import Chart
from course_systems.itgpt.chart.tokens import HOLD, jumps_and_holds, tokens_to_rows


def selection_scores(charts: Sequence[Chart], predict: Callable[[Chart], np.ndarray]) -> dict[str, float]:
    """Accuracy over all steps. `predict` scores (steps, 256) each step, given the human's steps before it.

    "hold" is top-1 on the steps that start or release a hold.
    """
    tokens = np.concatenate([chart.tokens for chart in charts])
    best = np.concatenate([np.argsort(-predict(chart), axis=1, kind="stable")[:, :3] for chart in charts])
    right, holds = best == tokens[:, None], (tokens_to_rows(tokens) >= HOLD).any(axis=1)
    return {
        "top-1": float(right[:, 0].mean()),
        "top-3": float(right.any(axis=1).mean()),
        "hold": float(right[holds, 0].sum() / max(holds.sum(), 1)),
    }


def lift(pairs: Sequence[tuple[Chart, Chart]], kind: int = 0) -> float:
    """How many times as often as by chance our jumps (or, for kind 1, holds) meet the human's, in (ours, human's).

    Only moments at which both step count. Chance is the same number of ours, spread at random within each chart.
    """
    met = expected = 0.0
    for ours, human in pairs:
        _, here, there = np.intersect1d(ours.ticks, human.ticks, return_indices=True)
        made, wanted = (
            jumps_and_holds(ours.tokens[here])[:, kind],
            jumps_and_holds(human.tokens[there])[:, kind],
        )
        met, expected = met + (made & wanted).sum(), expected + made.sum() * wanted.sum() / max(len(here), 1)
    return float(met / expected) if expected else 0.0
