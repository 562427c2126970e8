"""What the denoiser is trained to get right: the codes, and the motion they decode to. Taught in chapter 6.

A `guess` is an x0 prediction, or the motion decoded from one. `hand_loss` and `bone_loss` are not the paper's.
"""

import torch
import torch.nn.functional as F
from torch import Tensor

from course_lib.exercise import exercise
from course_lib.motion.skeleton import ANKLES, HIPS, JOINT, PARENTS, PELVIS, SHOULDERS, TOES, WRISTS, centred

TOUCH = 0.25  # metres between two wrists whose hands hold each other: a hand is about half of that


@exercise
def latent_loss(guess: Tensor, clean: Tensor, stage_weights: Tensor) -> Tensor:
    """The mean, over all entries of (B, T, R, D), of the squared error times its stage's weight (R,)."""
    return (stage_weights[:, None] * (guess - clean) ** 2).mean()


def motion_losses(guess: Tensor, real: Tensor, leader: Tensor) -> dict[str, Tensor]:
    """The losses on decoded motion, before weighting. All three dancers are (B, frames, 22, 3), in the world."""
    return body_losses(guess, real) | {
        "partner": partner_loss(guess[:, ::4], real[:, ::4], leader[:, ::4]),
        "facing": (1 - F.cosine_similarity(facing(guess), facing(real), dim=-1)).mean(),
    }


def body_losses(guess: Tensor, real: Tensor) -> dict[str, Tensor]:
    """The losses that need no partner, before weighting, for dancers (B, frames, 22, 3)."""
    error = guess - real
    return {
        "pose": _with_differences(centred(error)),
        "pelvis": _with_differences(error[:, :, PELVIS]),
        "feet": foot_contact_loss(guess, real),
    }


def _with_differences(error: Tensor) -> Tensor:
    """L1 on an error (B, frames, ...), on its velocity and on its acceleration, which are far smaller."""
    return error.abs().mean() + 3 * error.diff(dim=1).abs().mean() + 6 * error.diff(n=2, dim=1).abs().mean()


def foot_contact_loss(guess: Tensor, real: Tensor) -> Tensor:
    """How far the guessed ankles and toes slide in a frame while the real ones are low and still."""
    feet, real_feet = guess[:, :, ANKLES + TOES], real[:, :, ANKLES + TOES]
    low = real_feet[:, 1:, :, 2] < real.new_tensor([0.12, 0.12, 0.05, 0.05])
    planted = low & (real_feet.diff(dim=1).norm(dim=-1) < 0.01)  # (B, frames - 1, 4)
    return (feet.diff(dim=1).abs() * planted[..., None]).mean()


def partner_loss(guess: Tensor, real: Tensor, leader: Tensor) -> Tensor:
    """The error in the 22 x 22 distances between partners: where they are near, and again where they touch."""
    guessed, true = ((dancer[:, :, :, None] - leader[:, :, None]).norm(dim=-1) for dancer in (guess, real))
    near, touching = guessed < 1.0, true < 0.15  # metres; the recorded hand holds are loose
    error = (guessed - true).abs()
    return (error * near).mean() + (error * touching).sum() / touching.sum().clamp(min=1) / 4


def facing(joints: Tensor) -> Tensor:
    """A vector (..., 3) out of the front of a body (..., 22, 3)."""
    up = joints[..., JOINT["neck"], :] - joints[..., PELVIS, :]
    return torch.linalg.cross(up, joints[..., HIPS[1], :] - joints[..., HIPS[0], :])


def hand_distances(follower: Tensor, leader: Tensor) -> Tensor:
    """From each of her wrists to each of his (..., 2, 2), for dancers (..., 22, 3)."""
    return (follower[..., WRISTS, None, :] - leader[..., None, WRISTS, :]).norm(dim=-1)


def hand_loss(guess: Tensor, real: Tensor, leader: Tensor) -> Tensor:
    """Wherever the real couple holds hands, how much farther apart the guessed hands are."""
    guessed, true = hand_distances(guess, leader), hand_distances(real, leader)
    holding = true < 1.2 * TOUCH
    return ((guessed - true).relu() * holding).sum() / holding.sum().clamp(min=1)


def bone_loss(guess: Tensor, real: Tensor) -> Tensor:
    """The error in each bone's length and in the body's width. The mean of two ways to spin is a flat body."""
    ends, starts = [*range(1, 22), HIPS[0], SHOULDERS[0]], [*PARENTS[1:], HIPS[1], SHOULDERS[1]]
    guessed, true = ((dancer[..., ends, :] - dancer[..., starts, :]).norm(dim=-1) for dancer in (guess, real))
    return (guessed - true).abs().mean()
