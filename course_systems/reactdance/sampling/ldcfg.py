"""Layer-decoupled classifier-free guidance (LDCFG): a guidance weight for each stage. Taught in chapter 8.

`informed` is the conditional x0 prediction, and `blind` the unconditional one.
"""

from collections.abc import Callable

import torch
from torch import Tensor

from course_lib.exercise import exercise

# A denoiser: (noisy (B, T, R, D), t (B,), leader (B, T, W), music (B, T, 54)) -> a guess (B, T, R, D).
Denoise = Callable[[Tensor, Tensor, Tensor, Tensor], Tensor]


@exercise
def drop_condition(condition: Tensor, dropped: Tensor) -> Tensor:
    """`condition` (B, T, C), with all of clip b's set to zero wherever the Boolean `dropped` (B,) is true."""
    return condition * ~dropped[:, None, None]


@exercise
def stage_dropout(
    denoise: Denoise, noisy: Tensor, t: Tensor, leader: Tensor, music: Tensor, dropped: Tensor
) -> Tensor:
    """A training guess (B, T, R, D) in which some stages have to do without the conditions.

    Where the Boolean dropped[b, r] is true, stage r of clip b is guessed with leader and music set to zero.
    Elsewhere it is guessed with both.
    """
    guess = denoise(noisy, t, leader, music)
    rows = dropped.any(dim=1)  # only these clips need a second pass
    if not rows.any():
        return guess
    blind = guess.clone()
    blind[rows] = denoise(noisy[rows], t[rows], torch.zeros_like(leader[rows]), torch.zeros_like(music[rows]))
    return torch.where(dropped[:, None, :, None], blind, guess)


@exercise
def guide(informed: Tensor, blind: Tensor, strength: float | Tensor) -> Tensor:
    """Classifier-free guidance: go on past `informed`, away from `blind`, by `strength` times their difference."""
    return (1 + strength) * informed - strength * blind


@exercise
def guide_by_stage(informed: Tensor, blind: Tensor, strengths: Tensor) -> Tensor:
    """Guide guesses (B, T, R, D), with strengths[r] for stage r. `strengths` is (R,)."""
    return guide(informed, blind, strengths[:, None])


@exercise
def guided_guess(
    denoise: Denoise, noisy: Tensor, t: Tensor, leader: Tensor, music: Tensor, strengths: Tensor
) -> Tensor:
    """The LDCFG guess (B, T, R, D). If every strength is zero, `denoise` is called only once."""
    informed = denoise(noisy, t, leader, music)
    if not strengths.any():
        return informed
    blind = denoise(noisy, t, torch.zeros_like(leader), torch.zeros_like(music))
    return guide_by_stage(informed, blind, strengths)
