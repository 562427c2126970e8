"""The couples that both of ReactDance's models train on: six minutes of dance, and its augmentation."""

from dataclasses import replace

import torch
from torch import Tensor

from course_lib.motion.couples import Couple, augmented, load_couples, studio_couples
from course_lib.motion.skeleton import centred
from course_lib.motion.timing import resample_smoothly
from course_systems.reactdance.data.frame import leader_frame, to_frame


def training_takes() -> list[Couple]:
    """The training split. Two synthetic couples join the recordings, so that the weights also serve offline."""
    couples = load_couples("train")
    return couples if couples[0].synthetic else couples + studio_couples("train")[:2]


def training_couples(speeds: tuple[float, ...] = (1.0,), takes: list[Couple] | None = None) -> list[Couple]:
    """The training takes, or else `takes`, mirrored, with roles swapped, and played at each of `speeds`."""
    return [at_speed(couple, speed) for couple in augmented(takes or training_takes()) for speed in speeds]


def at_speed(couple: Couple, speed: float) -> Couple:
    return replace(
        couple,
        leader=resample_smoothly(couple.leader, speed, 1),
        follower=resample_smoothly(couple.follower, speed, 1),
    )


def single_poses(couples: list[Couple]) -> Tensor:
    """Every frame of every dancer (N, 22, 3), with the pelvis at the origin and the body turned to face +X."""
    dancers = [dancer for couple in couples for dancer in (couple.leader, couple.follower)]
    return centred(torch.cat([to_frame(dancer, leader_frame(dancer)) for dancer in dancers]))
