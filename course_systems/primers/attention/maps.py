"""Attention maps, and the dancers of the echo game, as pictures."""

from collections.abc import Callable, Mapping
from typing import Any

import torch
from einops import rearrange
from matplotlib import colormaps
from matplotlib.colors import PowerNorm
from torch import Tensor

from course_lib.motion.skeleton import FPS, floored
from course_lib.motion.timing import resample
from course_lib.nn.transformer import (
    MultiHeadAttention,
    attention,
)
from course_lib.viz.plots import numbers
from course_lib.viz.style import ORANGE, PALE, panels, show
from course_lib.viz.viewer import watch


@torch.no_grad()
def attention_weights(layer: MultiHeadAttention, run: Callable[[], Any]) -> Tensor:
    """The weights (B, heads, Tq, Tk) that `layer` uses while `run()` calls the model that holds it."""
    calls = []
    with layer.register_forward_pre_hook(
        lambda _, args, named: calls.append(_weights(layer, *args, **named)), with_kwargs=True
    ):
        run()
    return calls[-1]


def _weights(layer: MultiHeadAttention, x: Tensor, source: Tensor, mask: Tensor | None = None) -> Tensor:
    q, k = (
        rearrange(part, "b t (heads d) -> b heads t d", heads=layer.heads)
        for part in (layer.query(x), layer.key(source))
    )
    steps = torch.eye(source.shape[1]).expand(*k.shape[:2], -1, -1)  # a mean of one-hot values is its weights
    return attention(layer.query_norm(q), layer.key_norm(k), steps, mask)


def plot_attention(
    maps: Mapping[str, Tensor], truth: Tensor, alt: str, masks: Mapping[str, Tensor | None] | None = None
) -> None:
    """Weights (Tq, Tk) side by side under their titles. A dot marks each query's `truth` (Tq,), the right key.

    Where `masks` has a mask (Tq, Tk) for a title, the pairs that it forbids are grey.
    """
    shades = colormaps["Blues"].with_extremes(bad=PALE)
    scale = PowerNorm(0.5, vmin=0, vmax=1)  # by the square root, so that small weights show
    figure, grid = panels(len(maps), width=1 + 2.7 * len(maps), height=3.3, squeeze=False, sharey=True)
    for axes, (title, weights) in zip(grid[0], maps.items(), strict=True):
        mask = (masks or {}).get(title)
        if mask is not None:
            weights = weights.masked_fill(~mask, torch.nan)
            axes.text(0.7, 0.75, "masked", transform=axes.transAxes, ha="center", size=11)
        image = axes.imshow(numbers(weights), shades, scale, aspect="auto")
        axes.plot(numbers(truth), range(len(truth)), ".", color=ORANGE, markersize=4, label="the step copied")
        axes.set(title=title, xlabel="leader's step (key)")
    grid[0, 0].set_ylabel("follower's step (query)")
    figure.legend(*grid[0, 0].get_legend_handles_labels(), loc="outside lower center")
    figure.colorbar(image, ax=grid[0], label="weight", ticks=[0, 0.05, 0.2, 0.5, 1], shrink=0.8)
    show(figure, alt)


def watch_echo(leader: Tensor, echoes: Mapping[str, Tensor], alt: str, real: Tensor | None = None) -> None:
    """Play a leader beside his echoes: pelvis-centred poses (steps, 22, 3), ten to the second."""
    behind = {} if real is None else {"real": real}
    stages = {"leader": {"leader": leader}} | {name: behind | {"follower": e} for name, e in echoes.items()}
    lift = floored(leader)[0, 0]
    watch(
        {
            name: {role: resample(p, 10, FPS) + lift for role, p in cast.items()}
            for name, cast in stages.items()
        },
        alt,
    )
