"""Pictures of codebooks, and of how much of them is used."""

from collections.abc import Mapping

import numpy as np
import plotly.graph_objects as go
from torch import Tensor

from course_lib.viz.interactive import layout_for, show_plotly
from course_lib.viz.plots import numbers
from course_lib.viz.style import GREEN, GREY, INK, PALE, PINK, panels, show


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
        axes.scatter(*codebook[~used].T, s=24, color=PINK, marker="x", label="codes not in use")
        axes.set(title=f"{title}: {used.sum()} of {len(used)} in use", xlabel="channel 0", ylabel="channel 1")
        axes.set_aspect("equal", adjustable="datalim")
    figure.legend(*grid[0, 0].get_legend_handles_labels(), loc="outside right center")
    show(figure, alt)


def plot_grid(grid: Tensor, chosen: Tensor, path: Tensor, alt: str) -> None:
    """A `grid` of codes (K, 3), of which a `path` (T, 3) has `chosen` (K,) some: to turn, or layer by layer."""
    codes, used, points = numbers(grid), numbers(chosen), numbers(path)
    sets = {"codes that it rounds to": (used, GREEN), "other codes": (~used, PALE)}
    heights = np.unique(codes[:, 2])
    nearest = heights[abs(points[:, 2:] - heights).argmin(axis=1)]  # (T,): each point's layer
    figure, layers = panels(len(heights), width=9, height=3.6, sharey=True)
    for axes, height in zip(layers, heights, strict=True):
        in_layer = codes[:, 2] == height
        stretch = np.where(nearest == height, points[:, :2].T, np.nan)
        axes.plot(*stretch, color=INK, linewidth=2, zorder=0, label="the path, bounded")
        for name, (own, colour) in sets.items():
            axes.plot(*codes[own & in_layer, :2].T, "o", color=colour, markersize=18, label=name)
        for index in np.flatnonzero(in_layer):
            ink = "white" if used[index] else INK
            axes.text(*codes[index, :2], str(index), color=ink, ha="center", va="center_baseline")
        axes.set(title=f"channel 2 = {height:g}", xlabel="channel 0")
        axes.margins(0.1)
    layers[0].set_ylabel("channel 1")
    figure.legend(*layers[0].get_legend_handles_labels(), loc="outside lower center", ncols=3, fontsize=11)
    show_plotly(_turnable_grid(codes, used, points), figure, alt)


def _turnable_grid(codes: np.ndarray, used: np.ndarray, points: np.ndarray) -> go.Figure:
    figure = go.Figure(layout=layout_for(["channel 0", "channel 1", "channel 2"]))
    x, y, z = points.astype(float).round(3).T.tolist()
    figure.add_scatter3d(
        x=x, y=y, z=z, mode="lines", line={"color": INK, "width": 4}, name="the path, bounded"
    )
    for name, own, colour in [("codes that it rounds to", used, GREEN), ("other codes", ~used, GREY)]:
        x, y, z = codes[own].T.tolist()
        notes = [f"index {index}" for index in np.flatnonzero(own)]
        dots = {"color": colour, "size": 6}
        figure.add_scatter3d(x=x, y=y, z=z, mode="markers", marker=dots, text=notes, name=name)
    return figure.update_layout(scene_camera_eye={"x": 2.0, "y": 1.1, "z": 0.6})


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
