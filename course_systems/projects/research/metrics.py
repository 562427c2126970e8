"""What the experiment measures. Axes: M and N poses, D joints, C held-out clips."""

import itertools
import math
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from course_lib.exercise import exercise
from course_systems.pfm_hr.prior.flow import draw_times, flow_matching_loss
from course_systems.pfm_hr.prior.network import PosePrior


@exercise
def clip_losses(prior: PosePrior, clips: Sequence[Tensor], draws: int) -> np.ndarray:
    """The flow-matching loss (C,) on `draws` random poses of each of `clips`, which are (frames, D) in radians.

    Times are `draw_times(draws, 0.4)`. Every prior gets the same poses, noise and times, and the caller's random
    numbers go on as if this had not been called.
    """
    losses = []
    with torch.random.fork_rng(devices=[]), torch.no_grad():
        torch.manual_seed(0)
        for clip in clips:
            x = prior.standardise(clip[torch.randint(len(clip), (draws,))])
            noise, t = torch.randn_like(x), draw_times(draws, 0.4)
            losses.append(float(flow_matching_loss(prior, x, noise, t)))
    return np.array(losses)


@exercise
def precision_and_recall(made: Tensor, real: Tensor, k: int) -> tuple[float, float]:
    """The share of `made` (M, D) that lies among `real` (N, D), and the share of `real` that lies among `made`.

    A point lies among a set if some member is at least as near to it as to that member's own k-th nearest neighbour.
    """

    def share_among(points: Tensor, members: Tensor) -> float:
        apart = torch.cdist(members, members)
        radii = apart.kthvalue(k + 1, dim=1).values  # the nearest of all is itself
        return float((torch.cdist(points, members) <= radii).any(dim=1).float().mean())

    return share_among(made, real), share_among(real, made)


@exercise
def steps_to_match(steps: Sequence[int], losses: Sequence[float], wanted: float) -> float:
    """The steps that a method needs to reach the loss `wanted`, given its `losses` at budgets of `steps`, which rise.

    Interpolate, where it first gets there, linearly in the logarithm of the steps. If its first budget was enough,
    that is the answer, and if its last was not, infinity is.
    """
    if losses[0] <= wanted:
        return float(steps[0])
    for (few, high), (many, low) in itertools.pairwise(zip(steps, losses, strict=True)):
        if low <= wanted:
            share = (high - wanted) / (high - low)
            return few * (many / few) ** share
    return math.inf
