"""Random numbers that are drawn where the robots are."""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from course_systems.pfm_hr.devices.arrays import Array

Size = int | tuple[int, ...]


class DeviceGenerator:
    """The methods of `np.random.Generator` that the task uses, giving tensors on a device."""

    def __init__(self, host: np.random.Generator, device: torch.device) -> None:
        self.host, self.device = host, device
        self.generator = torch.Generator(device).manual_seed(int(host.integers(2**62)))

    def random(self, size: Size) -> Tensor:
        return self._empty(size).uniform_(generator=self.generator)

    def uniform(self, low: float, high: float, size: Size) -> Tensor:
        return self._empty(size).uniform_(low, high, generator=self.generator)

    def standard_normal(self, size: Size) -> Tensor:
        return self._empty(size).normal_(generator=self.generator)

    def integers(self, low: int, high: int | Tensor, size: Size) -> Tensor:
        """From `low` to just below `high`, which may be a tensor of that size."""
        return low + self._empty(size, torch.long).random_(generator=self.generator) % (high - low)

    def choice(self, options: Tensor, size: int, p: Tensor) -> Tensor:
        """`size` of the `options` (M,), drawn with the probabilities `p` (M,)."""
        cumulative = p.cumsum(0)
        drawn = torch.searchsorted(cumulative, self.random(size) * cumulative[-1], right=True)
        return options[drawn.clamp(max=len(options) - 1)]

    def _empty(self, size: Size, dtype: torch.dtype = torch.float32) -> Tensor:
        return torch.empty(size, dtype=dtype, device=self.device)


def generator_beside(host: np.random.Generator, array: Array) -> Any:
    """`host` itself if `array` is NumPy's, and else a generator on its device that `host` seeds."""
    return DeviceGenerator(host, array.device) if isinstance(array, Tensor) else host
