"""The idea: a pose prior that starts from the exact answer for a Gaussian.

Axes: B poses, D joints.
"""

import torch
from torch import Tensor, nn

from course_lib.exercise import exercise
from course_systems.pfm_hr.prior.network import PosePrior, PriorSizes


@exercise
def gaussian_posterior(z: Tensor, t: Tensor, variances: Tensor) -> tuple[Tensor, Tensor]:
    """The mean and the standard deviation of x given z = t x + (1 - t) noise, if x is Gaussian with a mean of 0.

    The numbers of x are independent, with `variances` (D,). `z` and the results are (B, D); `t` is (B, 1) or (1, 1).
    """
    total = t**2 * variances + (1 - t) ** 2  # the variance of z
    mean = t * variances / total * z
    spread = (1 - t) * (variances / total).sqrt()
    return mean, spread.expand_as(z)


@exercise
def preconditioned_prior(sizes: PriorSizes, poses: Tensor) -> PosePrior:
    """A PosePrior whose guess starts as the exact one for a Gaussian with the covariance of the standardised `poses`.

    The stock network sees z in the covariance's principal axes, each scaled to unit variance. Its output is scaled by
    the posterior's standard deviations, and added to the posterior's mean. No variance is taken as less than 1e-4.
    """

    class Preconditioned(PosePrior):
        variances: Tensor
        axes: Tensor

        def __init__(self, sizes: PriorSizes, poses: Tensor) -> None:
            super().__init__(sizes, poses)
            variances, axes = torch.linalg.eigh(self.standardise(poses).T.cov())
            self.register_buffer("variances", variances.clamp(min=1e-4))
            self.register_buffer("axes", axes.contiguous())  # (D, D): a column for each
            nn.init.zeros_(self.leave.weight)
            nn.init.zeros_(self.leave.bias)

        def forward(self, z: Tensor, t: Tensor) -> Tensor:
            turned = z @ self.axes
            mean, spread = gaussian_posterior(turned, t, self.variances)
            whitened = turned / (t**2 * self.variances + (1 - t) ** 2).sqrt()
            correction = super().forward(whitened, t)
            return (mean + spread * correction) @ self.axes.T

    return Preconditioned(sizes, poses)
