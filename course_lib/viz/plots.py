"""Plain plots and tables that any chapter can use."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from torch import Tensor

from course_lib.viz.style import GREEN, GREY, display_output, panels, show

if TYPE_CHECKING:
    from matplotlib.axes import Axes

FEW_POINTS = 12  # a curve with no more than these has a dot on each


def numbers(values: Any) -> np.ndarray:
    return np.asarray(values.detach().cpu() if isinstance(values, Tensor) else values)


def draw_curves(axes: "Axes", curves: Mapping[str, Any], xlabel: str, ylabel: str, x: Any = None) -> None:
    """Each curve is its y values, against `x` if that is given; or a tuple of its own (x, y)."""
    for label, curve in curves.items():
        own_x, y = curve if isinstance(curve, tuple) else (np.arange(len(curve)) if x is None else x, curve)
        look: Any = (
            {"color": GREY, "linewidth": 3, "alpha": 0.6} if label.startswith(("real", "true")) else {}
        )
        marker = "o" if len(y) <= FEW_POINTS else ""
        axes.plot(numbers(own_x), numbers(y), label=label, marker=marker, markersize=5, **look)
        axes.locator_params("x", integer=numbers(own_x).dtype.kind == "i")  # a count has no halves
    axes.set(xlabel=xlabel, ylabel=ylabel)
    if len(curves) > 1:
        axes.legend()


def plot_curves(
    curves: Mapping[str, Any], xlabel: str, ylabel: str, alt: str, x: Any = None, log: bool = False
) -> None:
    """Labelled curves on one pair of axes. One whose label starts with "real" or "true" is wide and grey."""
    figure, axes = panels(width=7)
    draw_curves(axes, curves, xlabel, ylabel, x)
    axes.set_yscale("log" if log else "linear")
    show(figure, alt)


def plot_panels(measures: Mapping[str, Mapping[str, Any]], xlabel: str, x: Any, alt: str) -> None:
    """A panel of labelled curves for each measure, whose name labels its axis. Each axis starts at zero."""
    figure, grid = panels(len(measures), width=min(9, 3 + 3 * len(measures)), squeeze=False)
    for axes, (label, curves) in zip(grid[0], measures.items(), strict=True):
        draw_curves(axes, curves, xlabel, label, x)
        axes.set_ylim(bottom=0)
    show(figure, alt)


def plot_training(
    histories: Mapping[str, list[dict[str, float]]], measures: Mapping[str, str], alt: str
) -> None:
    """Runs of `fit` against their steps: a panel for each logged measure, which maps to its axis label."""
    curves = {
        label: {
            name: ([r["step"] for r in rows], [r[measure] for r in rows]) for name, rows in histories.items()
        }
        for measure, label in measures.items()
    }
    plot_panels(curves, "training step", None, alt)


def draw_bars(axes: "Axes", values: Mapping[str, float], labels: list[str], baselines: int) -> None:
    colours = [GREY if index < baselines else GREEN for index in range(len(values))]
    bars = axes.barh(list(values), list(values.values()), color=colours)
    axes.bar_label(bars, labels, padding=3)
    axes.invert_yaxis()


def plot_bars(values: Mapping[str, float], xlabel: str, alt: str, baselines: int = 0) -> None:
    """A labelled bar for each value. The first `baselines` of them are grey."""
    figure, axes = panels(width=7, height=0.7 + 0.33 * len(values))
    draw_bars(axes, values, [_figure(value) for value in values.values()], baselines)
    axes.set(xlabel=xlabel, xmargin=0.1)
    show(figure, alt)


def plot_matrices(matrices: Mapping[str, Any], xlabel: str, ylabel: str, scale: str, alt: str) -> None:
    """Matrices side by side under their titles, row 0 at the top, on one colour scale labelled `scale`."""
    arrays = [numbers(matrix).astype(float) for matrix in matrices.values()]
    low, high = min(array.min() for array in arrays), max(array.max() for array in arrays)
    figure, grid = panels(len(arrays), width=min(9, 2 + 2.8 * len(arrays)), squeeze=False)
    for axes, title, array in zip(grid[0], matrices, arrays, strict=True):
        image = axes.imshow(array, vmin=low, vmax=high, aspect="auto", interpolation="nearest")
        axes.set(title=title, xlabel=xlabel)
    grid[0, 0].set_ylabel(ylabel)
    figure.colorbar(image, ax=grid[0], label=scale)
    show(figure, alt)


def show_table(
    rows: Mapping[str, Mapping[str, Any]], columns: Sequence[str] | Mapping[str, str] = ()
) -> None:
    """A table with a line for each named row. `columns` picks its entries, and may map them to headings."""
    keys = list(columns or next(iter(rows.values())))
    lines = [
        ["", *(columns.values() if isinstance(columns, Mapping) else keys)],
        [":--", *["--:"] * len(keys)],
    ]
    lines += [[name, *(_figure(row.get(key, "")) for key in keys)] for name, row in rows.items()]
    table = "\n".join(f"| {' | '.join(line)} |" for line in lines)
    display_output({"text/markdown": table, "text/plain": "A table."})


def _figure(value: Any) -> str:
    if isinstance(value, Tensor | np.number):
        value = value.item()
    if isinstance(value, float):
        return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"
    return str(value)
