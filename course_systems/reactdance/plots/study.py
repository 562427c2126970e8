"""Tables from the results of `course ablate solo`."""

from collections.abc import Mapping
from typing import Any

from course_lib.viz.plots import show_table


def show_seeds(study: dict[str, Any], variants: Mapping[str, str], metrics: Mapping[str, str]) -> None:
    """Means and standard deviations over seeds, below the real dancers. Both mappings are from keys to headings."""
    real = {name: f"{study['real dancers'][name]:.1f}" for name in ("jerk", "seam_ratio") if name in metrics}
    rows = {"real dancers": real} if real else {}
    for name, heading in variants.items():
        scores = study["reconstruction"][name] | study["generation"][name]
        rows[heading] = {metric: _over_seeds(**score) for metric, score in scores.items()}
    show_table(rows, metrics)


def _over_seeds(mean: float, std: float | None, seeds: list[float]) -> str:
    return f"{mean:.1f} ± {std:.1f}" if len(seeds) > 1 else f"{mean:.1f}"
