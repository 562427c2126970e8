"""Long leaders, and two things that can go wrong in a long dance: seams and drift."""

import torch
from torch import Tensor

from course_lib.motion.skeleton import PELVIS
from course_systems.reactdance.data.frame import Frame, leader_frame, to_frame, to_world
from course_systems.reactdance.metrics.physics import jerk

FADE = 30  # frames


def repeated(leader: Tensor, times: int) -> Tensor:
    """A leader (frames, 22, 3) who dances the take again and again, each time from where he stopped."""
    first = Frame(*(part[:1] for part in leader_frame(leader)))
    weight = (1 - torch.linspace(0, torch.pi, FADE).cos())[:, None, None] / 2
    dance = leader
    for _ in range(times - 1):
        last = Frame(*(part[-FADE:][:1] for part in leader_frame(dance)))
        again = to_world(to_frame(leader, first), last)
        dance = torch.cat([dance[:-FADE], torch.lerp(dance[-FADE:], again[:FADE], weight), again[FADE:]])
    return dance


def seam_ratio(follower: Tensor, block_frames: int) -> float:
    """The mean jerk within four frames of an edge between blocks, over the mean jerk elsewhere.

    The decoder leaves a faint ripple at every token, so the eight frames are exactly two tokens.
    """
    jerks = jerk(follower)
    middle = torch.arange(len(jerks)) + 2  # jerk i spans the frames i to i + 3
    at_edge = ((middle + 4) % block_frames < 8) & (middle >= 4)
    return float(jerks[at_edge].mean() / jerks[~at_edge].mean())


def distance_by_quarter(leader: Tensor, follower: Tensor) -> list[float]:
    """The mean distance between the pelvises, in metres, in each quarter of the dance."""
    distance = (leader[:, PELVIS] - follower[:, PELVIS]).norm(dim=-1)
    return [float(quarter.mean()) for quarter in distance.tensor_split(4)]
