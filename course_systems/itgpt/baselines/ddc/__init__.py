"""Dance Dance Convolution (Donahue, Lipton and McAuley, 2017), run from its authors' trained weights."""

from course_systems.itgpt.baselines.ddc.on_grid import grid_probabilities
from course_systems.itgpt.baselines.ddc.placement import RATE, THRESHOLDS, level_of, peaks, step_scores
from course_systems.itgpt.baselines.ddc.selection import next_step_scores
from course_systems.itgpt.baselines.ddc.weights import Weights, load_weights

__all__ = [
    "RATE",
    "THRESHOLDS",
    "Weights",
    "grid_probabilities",
    "level_of",
    "load_weights",
    "next_step_scores",
    "peaks",
    "step_scores",
]
