"""A follower for anybody's leader: from one BVH clip to another."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from torch import Tensor

from course_lib.motion.bvh import Bvh
from course_lib.motion.couples import Couple
from course_lib.motion.exporting import export_motion, out_of_the_floor
from course_lib.motion.importing import Imported
from course_systems.reactdance.additions.partner import partner
from course_systems.reactdance.diffusion.model import DuetModel


class Duet(NamedTuple):
    clip: Bvh  # the follower, on the leader's skeleton and in its units, axes and duration
    couple: Couple  # both dancers as the course's motion


def follow(
    model: DuetModel,
    leader: Imported,
    music: np.ndarray | Tensor | None = None,
    seed: int = 0,
    guidance: Sequence[float] | None = None,
) -> Duet:
    """Make a follower, and put her on the leader's skeleton and above his floor."""
    follower = partner(model, leader.joints, music, seed, guidance)
    clip = out_of_the_floor(export_motion(follower, leader, steady_trunk=False), leader)
    return Duet(clip, Couple(leader.clip.source, leader.joints, follower))
