"""Two ways to get more from each of DDIM's steps. Both wrap the predictor, and leave `ddim_sample` as it is.

A few equal steps make a dancer tame. Her slow, large movements are settled while the latent is still nearly all
noise, and one step crosses all of that. Taught in chapter 8.
"""

import math

import torch
from torch import Tensor

from course_systems.reactdance.diffusion.ddim import Predictor, cosine_schedule, ddim_sample


def log_snr(t: Tensor) -> Tensor:
    """The log of the signal-to-noise ratio at times `t` (any shape)."""
    return cosine_schedule(t).logit(eps=1e-12)


def shifted_time(t: Tensor, shift: float) -> Tensor:
    """The times at which the noise, measured against the signal, is `shift` times as large as at `t` (any shape)."""
    alpha_bar = torch.sigmoid(log_snr(t) - 2 * math.log(shift))
    angle = torch.acos(
        alpha_bar.sqrt() * math.cos(0.008 / 1.008 * math.pi / 2)
    )  # `cosine_schedule`, backwards
    return (angle * 2 / math.pi * 1.008 - 0.008).clamp(0, 1)


def scaled_down(predict: Predictor, shift: float) -> Predictor:
    """The predictor for data that is `shift` times smaller, and so is noisier at every time."""

    def predict_smaller(noisy: Tensor, t: Tensor) -> Tensor:
        alpha_bar = cosine_schedule(t).reshape(-1, *[1] * (noisy.ndim - 1))
        deviation = (alpha_bar / shift**2 + 1 - alpha_bar).sqrt()
        return predict(noisy / deviation, shifted_time(t, shift)) / shift

    return predict_smaller


def extrapolated(predict: Predictor, steps: int) -> Predictor:
    """DPM-Solver++(2M) (Lu et al., 2022), for one run of `steps` steps.

    DDIM holds the x0 prediction fixed over a step. This follows its trend over the step before to the middle of
    the next, in log SNR. The steps that start in pure noise or end in none are infinitely long, and have no trend.
    """
    levels = log_snr(torch.linspace(1, 0, steps + 1)[:-1]).tolist()
    step, last = 0, torch.zeros(())

    def predict_ahead(noisy: Tensor, t: Tensor) -> Tensor:
        nonlocal step, last
        guess, share = predict(noisy, t), 0.0
        if 1 < step < steps - 1:
            share = (levels[step + 1] - levels[step]) / (levels[step] - levels[step - 1]) / 2
        ahead = guess + share * (guess - last)
        step, last = step + 1, guess
        return ahead

    return predict_ahead


def solve(predict: Predictor, noise: Tensor, steps: int, shift: float = 1.0, order: int = 1) -> Tensor:
    """Clean samples from `noise` (B, ...). The defaults are plain DDIM.

    shift: above 1, more of the steps are spent at high noise (Hoogeboom et al., 2023). order: 2 extrapolates.
    """
    if shift != 1:
        predict = scaled_down(predict, shift)
    if order == 2:
        predict = extrapolated(predict, steps)
    return shift * ddim_sample(predict, noise, steps)
