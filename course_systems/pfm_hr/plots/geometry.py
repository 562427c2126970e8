"""Pictures in the plane: clouds of points, flows, ellipses, scores and rewards."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import torch
from torch import Tensor

from course_lib.viz.plots import numbers
from course_lib.viz.style import GREEN, GREY, INK, PINK, SERIES, panels, show

REACH = 2.7  # every plane shows this far from the origin


def _planes(titles: Mapping[str, Any], behind: Tensor | None = None) -> tuple[Any, list[Any]]:
    """A square panel for each title, with the points `behind` in grey."""
    side = min(3.6, 9 / len(titles))
    figure, grid = panels(
        len(titles), width=side * len(titles), height=max(side + 0.3, 2.4), squeeze=False, sharey=True
    )
    for axes, title in zip(grid[0], titles, strict=True):
        axes.set(
            title=title, xlim=(-REACH, REACH), ylim=(-REACH, REACH), aspect="equal", xlabel="coordinate 1"
        )
        if behind is not None:
            axes.scatter(*numbers(behind[:1500]).T, s=3, color="#CCCCCC", linewidths=0)
    grid[0, 0].set_ylabel("coordinate 2")
    return figure, list(grid[0])


def plot_clouds(clouds: Mapping[str, Tensor], alt: str, behind: Tensor | None = None) -> None:
    """Each title's points (N, 2), over the points `behind`."""
    figure, planes = _planes(clouds, behind)
    for axes, points in zip(planes, clouds.values(), strict=True):
        axes.scatter(*numbers(points[:800]).T, s=4, color=GREEN, linewidths=0)
    show(figure, alt)


def plot_paths(paths: Mapping[str, Tensor], behind: Tensor, alt: str) -> None:
    """Each title's paths (steps, N, 2), from a hollow dot to a filled one."""
    figure, planes = _planes(paths, behind)
    for axes, path in zip(planes, map(numbers, paths.values()), strict=True):
        axes.plot(path[..., 0], path[..., 1], color=GREEN, linewidth=0.7)
        axes.scatter(*path[0].T, s=12, color="white", edgecolors=GREY, zorder=3)
        axes.scatter(*path[-1].T, s=12, color=INK, zorder=3)
    show(figure, alt)


def plot_steps(start: Tensor, ends: Mapping[str, Tensor], behind: Tensor, alt: str) -> None:
    """Labelled arrows from the point `start` (2,) to each of `ends`."""
    figure, (axes,) = _planes({"": None}, behind)
    for (label, end), colour in zip(ends.items(), SERIES, strict=False):
        axes.arrow(*start.tolist(), *(end - start).tolist(), color=colour, width=0.03, label=label, zorder=3)
    axes.legend(loc="lower center", ncols=2)
    show(figure, alt)


def plot_ellipses(matrices: Mapping[str, Tensor], places: Tensor, behind: Tensor, alt: str) -> None:
    """At each of `places` (N, 2), a small circle and what each title's matrices (N, 2, 2) make of it."""
    angles = np.linspace(0, 2 * np.pi, 60)
    circle = 0.25 * np.stack([np.cos(angles), np.sin(angles)])
    figure, planes = _planes(matrices, behind)
    for axes, stack in zip(planes, matrices.values(), strict=True):
        for place, matrix in zip(numbers(places), numbers(stack), strict=True):
            axes.plot(*(place[:, None] + circle), color=INK, linewidth=1.3, linestyle=":")
            axes.plot(*(place[:, None] + matrix @ circle), color=GREEN, linewidth=2)
        axes.set(xlim=(-2.2, 2.2), ylim=(-2.2, 2.2))
    show(figure, alt)


def plot_histograms(groups: Mapping[str, Tensor], xlabel: str, alt: str) -> None:
    """Overlaid histograms, each with a dashed line at its median. The highest 1% are left out."""
    figure, axes = panels(width=7)
    edges = np.linspace(0, max(np.quantile(numbers(values), 0.99) for values in groups.values()), 50)
    for (label, values), colour in zip(groups.items(), SERIES, strict=False):
        axes.hist(numbers(values), edges, color=colour, alpha=0.55, label=label)
        axes.axvline(float(values.median()), color=colour, linestyle="--")
    axes.set(xlabel=xlabel, ylabel="count")
    axes.legend()
    show(figure, alt)


@torch.no_grad()
def plot_landscapes(rewards: Mapping[str, Callable[[Tensor], Tensor]], negatives: Tensor, alt: str) -> None:
    """Each title's reward over the plane, as a function of points (N, 2), with some `negatives` on top."""
    line = torch.linspace(-REACH, REACH, 121)
    figure, planes = _planes(rewards)
    figure.set_size_inches(4.3 * len(rewards), 3.5)  # with room for the colour bars
    for axes, reward in zip(planes, rewards.values(), strict=True):
        heights = reward(torch.cartesian_prod(line, line)).view(121, 121).T
        shades = axes.contourf(line, line, heights, levels=10)
        figure.colorbar(shades, ax=axes, label="reward")
        axes.scatter(*numbers(negatives[:60]).T, s=16, color=PINK, edgecolors="white", linewidths=0.5)
    show(figure, alt)
