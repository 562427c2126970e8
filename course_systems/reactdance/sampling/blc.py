"""Blockwise local context (BLC): a long dance as many short ones, denoised together. Taught in chapter 7."""

import torch
from torch import Tensor

from course_lib.exercise import exercise
from course_systems.reactdance.diffusion.blc_mask import aligned_positions, periodic_causal_mask
from course_systems.reactdance.diffusion.denoiser import Denoiser


def denoise_masked(
    denoiser: Denoiser, noisy: Tensor, t: Tensor, leader: Tensor, music: Tensor, block: int
) -> Tensor:
    """BLC as the paper writes it: one long sequence under the periodic mask. It costs T squared."""
    length = noisy.shape[1]
    positions, mask = aligned_positions(length, block), periodic_causal_mask(length, block)
    return denoiser.predict(noisy, t, leader, music, positions.to(noisy.device), mask.to(noisy.device))


@exercise
def to_blocks(x: Tensor, block: int) -> Tensor:
    """Cut clips (B, T, ...) into blocks (B * N, block, ...): all N of clip 0 in order, then those of clip 1.

    N is T / block, rounded up. Zeros fill the end of each clip's last block.
    """
    filling = x.new_zeros(len(x), -x.shape[1] % block, *x.shape[2:])
    return torch.cat([x, filling], dim=1).reshape(-1, block, *x.shape[2:])


@exercise
def denoise_blocks(
    denoiser: Denoiser, noisy: Tensor, t: Tensor, leader: Tensor, music: Tensor, block: int
) -> Tensor:
    """The guess (B, T, R, D) for clips of any length, from one call of `denoiser` on a batch of their blocks.

    noisy: (B, T, R, D). t: (B,). leader: (B, T, W). music: (B, T, 54).
    """
    clips, length = noisy.shape[:2]
    blocks = to_blocks(noisy, block)  # (B * N, block, R, D)
    times = t.repeat_interleave(len(blocks) // clips)
    guess = denoiser(blocks, times, to_blocks(leader, block), to_blocks(music, block))
    return guess.reshape(clips, -1, *noisy.shape[2:])[:, :length]


def denoise_shifted(
    denoiser: Denoiser, noisy: Tensor, t: Tensor, leader: Tensor, music: Tensor, block: int, shift: int
) -> Tensor:
    """`denoise_blocks` with every edge moved `shift` tokens along. The tokens before that form a short block."""
    parts = [slice(0, shift), slice(shift, None)] if shift and noisy.shape[1] > block else [slice(None)]
    guesses = [denoise_blocks(denoiser, noisy[:, p], t, leader[:, p], music[:, p], block) for p in parts]
    return torch.cat(guesses, dim=1)
