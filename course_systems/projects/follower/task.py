"""How a follower is scored. Axes: S samples, T frames."""

import functools
from collections.abc import Callable
from statistics import fmean
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from course_lib.motion.couples import Couple, load_couples
from course_systems.projects.follower.baselines import (
    SAMPLES,
    lottery_for,
    mean_pose_for,
    neighbours_mean_for,
)
from course_systems.projects.follower.metrics import energy_score
from course_systems.projects.follower.model import follower_model
from course_systems.projects.follower.sampling import dance_for
from course_systems.projects.task import PUBLIC, Control, Measured, Project, Tensors, leakage
from course_systems.reactdance.data.couples import at_speed
from course_systems.reactdance.data.frame import leader_frame, to_frame, to_world
from course_systems.reactdance.metrics.accuracy import mpjpe

CONTROLS = {
    "following": Control("its model dances no better in time with the leader than out of it", least=50),
    "leakage": Control("its model repeats these takes more closely than the leader could tell it", most=0.7),
}


def takes(split: Any, seed: int) -> list[Couple]:
    """A split's takes. A private seed plays each at another speed, and cuts up to two seconds from each end."""
    couples = load_couples(split)
    if seed == PUBLIC:
        return couples
    random = np.random.default_rng(seed)
    played = [at_speed(couple, random.uniform(0.92, 1.08)) for couple in couples]
    return [couple.excerpt(int(random.integers(1, 60)), -int(random.integers(1, 60))) for couple in played]


def bounded_energy_score(samples: Tensor, real: Tensor) -> float:
    """The energy score of `samples` (S, T, 22, 3), with no credit for more spread than their error calls for.

    Samples of the true distribution are as far from each other as from `real`, and score half of that distance. The
    estimate goes lower only if the samples are not independent, as when two are thrown far apart on opposite sides.
    """
    distance = fmean(mpjpe(sample, real) for sample in samples)
    return max(energy_score(samples, real), distance / 2)


def _inputs(split: str, seed: int) -> Tensors:
    return {str(number): couple.leader for number, couple in enumerate(takes(split, seed))}


def _perform(model: nn.Module, leaders: Tensors) -> Tensors:
    return {
        number: torch.stack([dance_for(model, leader, seed) for seed in range(SAMPLES)])
        for number, leader in leaders.items()
    }


def _judge(followers: Tensors, split: str, seed: int) -> Measured:
    scores, out_of_time, poses = [], [], []
    for number, couple in enumerate(takes(split, seed)):
        samples = followers[str(number)].view(SAMPLES, *couple.follower.shape)
        frame = leader_frame(couple.leader)
        follows = to_frame(samples, frame)
        late = to_world(follows.roll(len(couple.leader) // 2, dims=1), frame)
        scores.append(bounded_energy_score(samples, couple.follower))
        out_of_time.append(bounded_energy_score(late, couple.follower))
        dances = torch.stack([samples.mean(dim=0), couple.follower, neighbours_mean_for(couple.leader)])
        poses.append(dances - dances[:, :, :1])  # where she stands follows from the lead; her pose, much less
    controls = {
        "following": fmean(out_of_time) - fmean(scores),
        "leakage": leakage(*torch.cat(poses, dim=1)),
    }
    return Measured(fmean(scores), controls)


@functools.cache
def _rivals(split: str, seed: int) -> dict[str, float]:
    def scored(follow: Callable[[Tensor], Tensor], couples: list[Couple]) -> float:
        return fmean(bounded_energy_score(follow(couple.leader), couple.follower) for couple in couples)

    lotteries = [functools.partial(lottery_for, count=count) for count in (3, 10, 30, 100)]
    best = min(lotteries, key=lambda lottery: scored(lottery, takes("validation", PUBLIC)))
    couples = takes(split, seed)
    return {
        "the mean pose": scored(mean_pose_for, couples),
        "a lottery among neighbours": scored(best, couples),
    }


PROJECT = Project(
    name="follower",
    measure="energy score (mm)",
    build=follower_model,
    runs=("sample_follower",),
    inputs=_inputs,
    perform=_perform,
    judge=_judge,
    controls=CONTROLS,
    rivals=_rivals,
    recorded=lambda: not load_couples("validation")[0].synthetic,
    better=-1,
)
