"""Damaged motion, which a score of naturalness should tell from the real thing."""

from torch import Tensor


def jittered(poses: Tensor, noise: Tensor, size: float = 3.0) -> Tensor:
    """`poses` (T, 29) plus unit `noise` (T, 29) scaled to `size` times each joint's mean step."""
    return poses + size * poses.diff(dim=0).abs().mean(dim=0) * noise
