"""A picture of placement without a grid: a score for each frame, against the human's steps."""

import numpy as np

from course_lib.viz.style import GREY, INK, panels, show
from course_systems.itgpt.features.spectrogram import FPS


def plot_frame_scores(
    scores: np.ndarray, threshold: float, human: np.ndarray, span: np.ndarray, alt: str
) -> None:
    """`scores` (frames,) between the two seconds of `span`, with a band at each of the `human`'s steps (steps,)."""
    figure, axes = panels(height=2.8)
    axes.vlines(human, 0, 1, GREY, linewidth=5, alpha=0.4, label="the human's steps")
    axes.plot(np.arange(len(scores)) / FPS, scores, linewidth=1.2, label="score")
    axes.axhline(threshold, color=INK, linestyle="--", linewidth=1, label="threshold")
    axes.set(xlim=span - 0.1, ylim=(0, 1), xlabel="seconds", ylabel="probability of a step")
    figure.legend(loc="outside upper center", ncols=3)
    show(figure, alt)
