"""What is fixed after generation: folds, sliding feet and the floor."""

import numpy as np
import torch
import torch.nn.functional as F
from scipy.interpolate import PchipInterpolator
from scipy.ndimage import maximum_filter1d
from torch import Tensor

from course_lib.motion.ik import retarget
from course_lib.motion.rotations import turn_about_z
from course_lib.motion.skeleton import HIPS, PELVIS, SHOULDERS, TOES, centred
from course_lib.motion.timing import smoothed

SLOW = 12  # frames. Slides that last much longer than this are kept. Chosen on the validation take.
SOFT_FLOOR = 0.015  # metres. The floor is the toes' typical height, so real ones dip this far below it too.
FOLDED = 0.7  # of their usual width: hips or shoulders that are narrower are passing through each other
FASTEST_TURN = 35  # degrees in a frame. The training dancers' spins reach about 30.
MARGIN = 3  # frames that are made again on either side of a fold


def clean_foot_skate(follower: Tensor) -> Tensor:
    """A follower (frames, 22, 3) in the same poses, shifted along the floor so that she slides less.

    Wherever the standing foot slides, the whole follower is moved back by as much. Only quick slides are
    undone, so over any second or two she still travels as the model meant her to, and cannot drift away.
    """
    if len(follower) < 2:
        return follower
    toes = follower[:, TOES]  # (frames, 2, 3)
    steps = smoothed(toes[..., :2], sigma=1).diff(dim=0)  # (frames - 1, 2, 2)
    standing = (-steps.norm(dim=-1) / 0.01 - toes[1:, :, 2] / 0.03).softmax(dim=1)  # the slower, lower foot
    slides = (standing[..., None] * steps).sum(dim=1)
    slid = smoothed(torch.cat([0 * slides[:1], slides.cumsum(dim=0)]), sigma=1)  # (frames, 2), so far
    return follower - F.pad(slid - smoothed(slid, SLOW), (0, 1))[:, None]


def above_floor(dancer: Tensor) -> Tensor:
    """A dancer (frames, 22, 3) in the same poses, lifted smoothly wherever a joint would sink through the floor."""
    depth = (-dancer[..., 2].amin(1) - SOFT_FLOOR).clamp(min=0)  # (frames,)
    # The blur reaches as far as the maximum does, so it never lifts a frame by less than its own depth.
    lift = smoothed(torch.from_numpy(maximum_filter1d(depth.numpy(), 13, mode="nearest")), sigma=1.5)
    return dancer + F.pad(lift[:, None], (2, 0))[:, None]


def unfolded(dancer: Tensor) -> Tensor:
    """A dancer (frames, 22, 3) who turns round wherever she would have folded through herself.

    Halfway between a spin to the left and one to the right, every joint is near the body's axis. We drop such
    frames, and fill the gap by interpolating the way that she faces, apart from her pose.
    """
    if len(dancer) < 2:
        return dancer
    across = dancer[:, [HIPS[0], SHOULDERS[0]]] - dancer[:, [HIPS[1], SHOULDERS[1]]]  # (frames, 2, 3)
    widths = across.norm(dim=-1)
    faulty = (widths < FOLDED * widths.median(0).values).any(1)
    cos_turn = F.cosine_similarity(across[1:], across[:-1], dim=-1).amin(1)
    faulty[1:] |= cos_turn < np.cos(np.radians(FASTEST_TURN))
    kept = np.flatnonzero(~maximum_filter1d(faulty.numpy(), 2 * MARGIN + 1))
    if not 2 <= len(kept) < len(dancer):
        return dancer

    def filled(values: Tensor) -> Tensor:
        frames = np.arange(len(dancer)).clip(kept[0], kept[-1])
        return torch.from_numpy(PchipInterpolator(kept, values[kept].numpy())(frames)).to(dancer)

    left = F.normalize(across, dim=-1).sum(1)
    heading = torch.from_numpy(np.unwrap(torch.atan2(left[:, 1], left[:, 0]).numpy()))
    pose = filled(turn_about_z(centred(dancer), -heading[:, None]))
    return turn_about_z(pose, filled(heading)[:, None]) + dancer[:, [PELVIS]]


def cleaned_up(dancer: Tensor) -> Tensor:
    """A generated dancer (frames, 22, 3) unfolded, with steadier feet, on bones of fixed length, above the floor."""
    return above_floor(retarget(clean_foot_skate(unfolded(dancer))))
