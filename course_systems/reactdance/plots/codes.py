"""Pictures of codebooks, and of how much of them is used."""

from collections.abc import Mapping

import numpy as np
from torch import Tensor

from course_lib.viz.plots import numbers
from course_lib.viz.style import GREEN, GREY, INK, PINK, panels, show


def plot_codebooks(cases: Mapping[str, tuple[Tensor, Tensor, Tensor]], alt: str) -> None:
    """For each title: 2-D vectors (N, 2), a codebook (K, 2), and the code that each vector got (N,)."""
    figure, grid = panels(len(cases), width=1.6 + 3.3 * len(cases), height=3.5, squeeze=False)
    for axes, (title, case) in zip(grid[0], cases.items(), strict=True):
        vectors, codebook, indices = map(numbers, case)
        used = np.isin(np.arange(len(codebook)), indices)
        axes.scatter(*vectors.T, s=3, color=GREY, alpha=0.5, linewidths=0, label="vectors")
        axes.scatter(
            *codebook[used].T, s=30, color=GREEN, edgecolors=INK, linewidths=0.5, label="codes in use"
        )
        axes.scatter(*codebook[~used].T, s=24, color=PINK, marker="x", label="codes never chosen")
        axes.set(title=f"{title}: {used.sum()} of {len(used)} in use", xlabel="channel 0", ylabel="channel 1")
        axes.set_aspect("equal", adjustable="datalim")
    figure.legend(*grid[0, 0].get_legend_handles_labels(), loc="outside right center")
    show(figure, alt)


def plot_usage(indices: Mapping[str, Tensor], size: int, alt: str) -> None:
    """How often each of `size` codes was chosen, the most popular first."""
    figure, axes = panels(width=7)
    for label, chosen in indices.items():
        counts = np.sort(np.bincount(numbers(chosen).ravel(), minlength=size))[::-1]
        axes.step(
            np.arange(1, size + 1), counts, where="post", label=f"{label}: {(counts > 0).sum()} codes in use"
        )
    axes.set(xlabel="codes, from the most used to the least", ylabel="times chosen", yscale="symlog")
    axes.set_ylim(bottom=0)
    axes.legend()
    show(figure, alt)
