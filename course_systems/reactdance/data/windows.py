"""Cutting takes into the short, overlapping windows that the models train on. Taught in chapter 7."""

import torch
from torch import Tensor

from course_lib.errors import CourseError
from course_lib.exercise import exercise


@exercise
def window_starts(lengths: list[int], size: int, stride: int) -> Tensor:
    """Where windows of `size` steps start, as int64 (N,), when takes of these lengths are laid end to end.

    Within each take they start at 0, stride, 2 * stride, ... for as long as a whole window fits.
    """
    starts: list[int] = []
    beginning = 0
    for length in lengths:
        starts += range(beginning, beginning + length - size + 1, stride)
        beginning += length
    return torch.tensor(starts, dtype=torch.long)


def draw_windows(starts: Tensor, size: int, count: int) -> Tensor:
    """Indices (count, size) of windows drawn at random, into the takes laid end to end."""
    if not len(starts):
        raise CourseError(
            "Every take is shorter than a training window. Give longer takes, or a smaller window."
        )
    return starts[torch.randint(len(starts), (count, 1))] + torch.arange(size)
