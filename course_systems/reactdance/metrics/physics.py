"""Whether one body could move like that: foot skating, jerk, folds and spins."""

import torch
import torch.nn.functional as F
from torch import Tensor

from course_lib.exercise import exercise
from course_lib.motion.skeleton import ANKLES, HIPS, PELVIS, SHOULDERS, TOES, centred
from course_lib.motion.timing import smoothed


@exercise
def physical_foot_contact(joints: Tensor) -> float:
    """EDGE's PFC of a motion (frames, 22, 3): large if the body accelerates while both feet slide.

    The acceleration over frames t, t + 1, t + 2 is paired with the feet's moves from t + 1 to t + 2.
    A pelvis that never accelerates scores 0.
    """
    acceleration = joints[:, PELVIS].diff(n=2, dim=0)  # (frames - 2, 3)
    push = torch.cat([acceleration[:, :2], acceleration[:, 2:].clamp(min=0)], dim=1).norm(dim=1)
    moves = joints[1:, :, :2].diff(dim=0).norm(dim=-1)  # (frames - 2, 22), along the floor
    slides = torch.minimum(moves[:, ANKLES], moves[:, TOES])  # (frames - 2, 2): left and right
    return 10_000 * (push / push.max().clamp(min=1e-9) * slides.prod(1)).mean().item()


def foot_slide(joints: Tensor) -> float:
    """How far the stillest ankle or toe of a motion (frames, 22, 3) moves along the floor, in mm per frame.

    Unlike PFC, it sees a steady glide.
    """
    return 1000 * joints[:, ANKLES + TOES, :2].diff(dim=0).norm(dim=-1).amin(1).mean().item()


def jerk(joints: Tensor) -> Tensor:
    """How abruptly a motion (frames, 22, 3) changes its acceleration: (frames - 3,), in mm per frame cubed."""
    return 1000 * joints.diff(n=3, dim=0).norm(dim=-1).mean(-1)


def fast_part(motion: Tensor) -> Tensor:
    """What a Gaussian blur of four frames removes from the pelvis-centred poses of `motion` (frames, 22, 3)."""
    return centred(motion - smoothed(motion, sigma=4))


def fast_share(change: Tensor) -> float:
    """How much of a change in the poses (frames, 22, 3) is fast: 0 for a steady shift, and near 1 for a tremor."""
    return float(fast_part(change).norm() / centred(change).norm())


def narrowest(dancer: Tensor) -> float:
    """The least width of a dancer's (frames, 22, 3) hips or shoulders, over their usual width. Folding gives 0."""
    widths = (dancer[:, [HIPS[0], SHOULDERS[0]]] - dancer[:, [HIPS[1], SHOULDERS[1]]]).norm(dim=-1)
    return float((widths / widths.median(0).values).min())


def fastest_turn(dancer: Tensor) -> float:
    """The most degrees by which the line of a dancer's (frames, 22, 3) hips swings in one frame."""
    hips = F.normalize(dancer[:, HIPS[0]] - dancer[:, HIPS[1]], dim=-1)
    return float((hips[1:] * hips[:-1]).sum(-1).clamp(-1, 1).min().acos().rad2deg())
