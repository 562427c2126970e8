"""What FID compares: a dance described by a few dozen numbers for each second of it.

The papers describe each take by one vector. A handful of takes cannot fill a covariance matrix, so
here each short window gets a vector. No feature depends on where the dancers stand or which way they face.
"""

import torch
from torch import Tensor

from course_lib.motion.skeleton import ANKLES, FPS, JOINT, PELVIS, SHOULDERS, TOES, WRISTS

WINDOW, STRIDE = 30, 4  # frames
PARTNER_JOINTS = [PELVIS, *ANKLES, *TOES, JOINT["head"], *SHOULDERS, *WRISTS]


def window_means(values: Tensor) -> Tensor:
    """Values for each frame (frames, d), averaged over each window: (windows, d)."""
    return values.unfold(0, WINDOW, STRIDE).mean(-1)


def rate_of_change(values: Tensor) -> Tensor:
    """The change per second of values (frames, ...), measured over two frames each way, or fewer at an end."""
    frames = torch.arange(len(values))
    before, after = (frames - 2).clamp(min=0), (frames + 2).clamp(max=len(values) - 1)
    seconds = ((after - before).to(values) / FPS).reshape(-1, *[1] * (values.ndim - 1))
    return (values[after] - values[before]) / seconds


def kinetic_features(joints: Tensor) -> Tensor:
    """How hard each joint of a motion (frames, 22, 3) moves: (windows, 66).

    22 squared horizontal speeds and 22 squared vertical speeds, in m²/s², then 22 accelerations, in m/s².
    """
    velocity = rate_of_change(joints)  # (frames, 22, 3)
    horizontal, vertical = velocity[..., :2].square().sum(-1), velocity[..., 2].square()
    acceleration = rate_of_change(velocity).norm(dim=-1)
    return window_means(torch.cat([horizontal, vertical, acceleration], dim=1))


def cross_distance_features(leader: Tensor, follower: Tensor) -> Tensor:
    """The metres from each of ten joints of the leader to each of ten of the follower: (windows, 100)."""
    gaps = leader[:, PARTNER_JOINTS, None] - follower[:, None, PARTNER_JOINTS]  # (frames, 10, 10, 3)
    return window_means(gaps.norm(dim=-1).flatten(1))
