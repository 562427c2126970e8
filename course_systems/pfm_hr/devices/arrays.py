"""The few places where NumPy on the host and torch on a GPU must be spoken to differently.

Under `physics=warp`, whatever the task annotates as an `np.ndarray` is a tensor. The host only queues work for the
GPU, and runs ahead of it. To read a tensor's value, or to index by a mask, it would have to wait: a *sync*.
"""

import functools
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor

Array = Any  # a NumPy array or a tensor


def namespace(array: Array) -> Any:
    """The library of `array`, which by custom is called `xp`. Torch takes NumPy's spellings, such as `axis`."""
    return torch if isinstance(array, Tensor) else np


def to_device(array: Array, device: torch.device) -> Array:
    """`array` as a tensor there, with its floats in 32 bits."""
    tensor = torch.as_tensor(array)
    return tensor.to(device, torch.float32 if tensor.is_floating_point() else tensor.dtype)


def to_host(tensor: Array) -> np.ndarray:
    """The inverse of `to_device`."""
    return (tensor.double() if tensor.is_floating_point() else tensor).cpu().numpy()


def beside(array: Array, other: Array) -> Array:
    """`array`, of the same library and on the same device as `other`."""
    return to_device(array, other.device) if isinstance(other, Tensor) else np.asarray(array)


def constant(values: Sequence[float] | np.ndarray, other: Array) -> Array:
    """`beside`, for a short list that is needed at every step. It is sent to a device only once."""
    return _sent(tuple(np.asarray(values).tolist()), other.device) if isinstance(other, Tensor) else values


@functools.cache
def _sent(values: tuple[float, ...], device: torch.device) -> Tensor:
    return torch.tensor(values, device=device)


def copied(array: Array) -> Array:
    return array.clone() if isinstance(array, Tensor) else array.copy()


def candidates(mask: Array) -> Array:
    """The rows (M,) to work on, if only those where `mask` (N,) is true matter.

    In NumPy they are just those. On a GPU they are all N, since counting would be a sync, and costs more than the work.
    """
    return torch.arange(len(mask), device=mask.device) if isinstance(mask, Tensor) else np.flatnonzero(mask)


def put(array: Array, mask: Array, values: Array) -> None:
    """Overwrite `array` (N, ...) where `mask` (N,) is true. `values` has a row for each of the mask's `candidates`."""
    if isinstance(array, Tensor):
        torch.where(mask.view(-1, *[1] * (array.ndim - 1)), values, array, out=array)
    else:
        array[mask] = values


def add_at(array: Array, places: Array, amounts: Array) -> None:
    """Add `amounts` to `array` (F,) at `places`, which have their shape and may repeat."""
    if isinstance(array, Tensor):
        array.index_add_(0, places.flatten(), amounts.flatten().to(array.dtype))
    else:
        np.add.at(array, places, amounts)
