"""Followers with no network: nearest neighbours drawn by lot, and ridge regression."""

import functools
from collections.abc import Callable

import torch
from torch import Tensor

from course_lib.exercise import exercise
from course_lib.motion.couples import load_couples
from course_systems.projects.follower.data import Example
from course_systems.reactdance.baselines.simple_followers import examples as contexts_and_poses
from course_systems.reactdance.baselines.simple_followers import facing_frame, leader_context
from course_systems.reactdance.data.frame import to_world

SAMPLES = 4  # for each take


@exercise
def lottery_follower(known: Tensor, poses: Tensor, seen: Tensor, count: int, samples: int) -> Tensor:
    """Poses (samples, T, 22, 3), each drawn afresh from those of the `count` rows of `known` nearest to its frame.

    `known` (N, F) describes the leader at each training frame, and `poses` (N, 22, 3) is what the follower did then.
    `seen` (T, F) describes the new leader. Take at most 256 of its rows at a time, so that memory stays small.
    """
    drawn = []
    for some in seen.split(256):
        nearest = torch.cdist(some, known).topk(count, largest=False).indices  # (256, count)
        drawn.append(nearest.gather(1, torch.randint(count, (len(some), samples))))
    return poses[torch.cat(drawn).T]


@exercise
def linear_follower(examples: list[Example], strength: float) -> Callable[[Tensor], Tensor]:
    """Ridge regression, as a function from a lead (T, 69) to a follow (T, 66).

    Frame t is predicted from the lead at t - 10, t and t + 10, held at its ends, and a bias. It minimises the mean
    over all frames of the summed squared error, plus `strength` times the summed squares of the weights but the bias.
    """

    def features(lead: Tensor) -> Tensor:
        around = torch.arange(len(lead))[:, None] + torch.tensor([-10, 0, 10])
        return lead[around.clamp(0, len(lead) - 1)].flatten(1).double()  # (T, 207)

    x = torch.cat([features(lead) for lead, _ in examples])
    y = torch.cat([follow for _, follow in examples]).double()
    x_mean, y_mean = x.mean(dim=0), y.mean(dim=0)
    x, y = x - x_mean, y - y_mean
    weights = torch.linalg.solve(x.T @ x / len(x) + strength * torch.eye(x.shape[1]), x.T @ y / len(x))

    def follow(lead: Tensor) -> Tensor:
        return ((features(lead) - x_mean) @ weights + y_mean).float()

    return follow


@functools.cache
def training_frames() -> tuple[Tensor, Tensor]:
    """Each training frame's context (N, 462), and her pose (N, 22, 3) in his facing frame."""
    return contexts_and_poses(load_couples("train"))


def lottery_for(leader: Tensor, count: int) -> Tensor:
    """`lottery_follower`'s samples (S, T, 22, 3) in the world. A frame is known by the second of leading around it."""
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(0)
        drawn = lottery_follower(*training_frames(), leader_context(leader), count, SAMPLES)
    return torch.stack([to_world(one, facing_frame(leader)) for one in drawn])


def mean_pose_for(leader: Tensor) -> Tensor:
    """Samples (S, T, 22, 3) in the world, of a follower who holds her mean pose before him."""
    poses = training_frames()[1].mean(dim=0).expand_as(leader)
    return to_world(poses, facing_frame(leader)).expand(SAMPLES, -1, -1, -1)


def neighbours_mean_for(leader: Tensor) -> Tensor:
    """A follower (T, 22, 3) in the world: at each frame, her mean pose in the ten nearest training frames."""
    contexts, poses = training_frames()
    nearest = torch.cdist(leader_context(leader), contexts).topk(10, largest=False).indices
    return to_world(poses[nearest].mean(dim=1), facing_frame(leader))
