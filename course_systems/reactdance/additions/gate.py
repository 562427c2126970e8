"""A way past the network for the noisy latent, which a narrow network cannot copy. Taught in chapter 6."""

from torch import Tensor

from course_lib.exercise import exercise
from course_systems.reactdance.diffusion.ddim import cosine_schedule


@exercise
def gated_guess(noisy: Tensor, t: Tensor, mean: Tensor, variance: Tensor) -> Tensor:
    """The best guess at a clean latent that is believed to be Gaussian, after seeing `noisy` at times `t` (B,).

    `noisy`, and the belief's `mean` and `variance`, are all (B, T, R, D). So is the result.
    """
    alpha_bar = cosine_schedule(t)[:, None, None, None]
    gate = alpha_bar.sqrt() * variance / (alpha_bar * variance + 1 - alpha_bar)
    return mean + gate * (noisy - alpha_bar.sqrt() * mean)
