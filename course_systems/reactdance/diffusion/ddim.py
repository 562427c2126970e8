"""Diffusion with x0 prediction, and DDIM (Song et al., 2021). Taught in chapter 6.

Time t runs from 0, where a sample is clean, to 1, where it is pure noise. A `guess` is an x0 prediction.
"""

from collections.abc import Callable

import torch
from torch import Tensor

from course_lib.exercise import exercise

# Given noisy samples (B, ...) and their times (B,), a guess (B, ...) at the clean samples.
Predictor = Callable[[Tensor, Tensor], Tensor]


@exercise
def cosine_schedule(t: Tensor) -> Tensor:
    """Alpha-bar, the share of a noisy sample's variance that is still signal, at times `t` (any shape)."""

    def f(time: Tensor) -> Tensor:
        return torch.cos((time + 0.008) / 1.008 * torch.pi / 2) ** 2

    return f(t) / f(torch.zeros_like(t))


@exercise
def add_noise(clean: Tensor, noise: Tensor, t: Tensor) -> Tensor:
    """Mix `clean` with `noise`, both (B, ...) with any number of axes. Example b is taken to time t[b]."""
    alpha_bar = cosine_schedule(t).reshape(-1, *[1] * (clean.ndim - 1))  # (B, 1, ..., 1)
    return alpha_bar.sqrt() * clean + (1 - alpha_bar).sqrt() * noise


@exercise
def ddim_step(noisy: Tensor, guess: Tensor, t: Tensor, t_next: Tensor) -> Tensor:
    """Move `noisy` (B, ...) from times `t` (B,) to the earlier `t_next` (B,), given a `guess` at the clean sample."""
    alpha_bar = cosine_schedule(t).reshape(-1, *[1] * (noisy.ndim - 1))
    implied_noise = (noisy - alpha_bar.sqrt() * guess) / (1 - alpha_bar).sqrt()
    return add_noise(guess, implied_noise, t_next)


@exercise
def ddim_sample(predict: Predictor, noise: Tensor, steps: int) -> Tensor:
    """Turn `noise` (B, ...) into clean samples, in `steps` equal steps from t = 1 to t = 0.

    predict(noisy, t) returns a guess at the clean samples. Its `t` has shape (B,).
    """
    times = torch.linspace(1, 0, steps + 1, device=noise.device)
    times = times[:, None].expand(-1, len(noise))  # (steps + 1, B)
    x = noise
    for t, t_next in zip(times[:-1], times[1:], strict=True):
        x = ddim_step(x, predict(x, t), t, t_next)
    return x
