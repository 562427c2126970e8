"""Code that was written for the host, such as a student's answer, still runs when the robots are on a GPU.

Its arguments are fetched and its result is sent back, so each call is a sync.
"""

import copy
import functools
from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, nn

from course_lib.exercise import EXERCISES
from course_systems.pfm_hr.devices.arrays import to_device, to_host
from course_systems.pfm_hr.devices.random import DeviceGenerator
from course_systems.pfm_hr.robot import State


def in_numpy(function: Callable[..., Any]) -> Callable[..., Any]:
    """`function`, which expects its arrays, `State`s and generator to be NumPy's."""

    def call(*arguments: Any, **named: Any) -> Any:
        given = [*arguments, *named.values()]
        parts = [argument.qpos if isinstance(argument, State) else argument for argument in given]
        devices = [part.device for part in parts if isinstance(part, Tensor | DeviceGenerator)]
        if not devices:
            return function(*arguments, **named)
        named = {name: _for_numpy(argument) for name, argument in named.items()}
        return to_device(function(*map(_for_numpy, arguments), **named), devices[0])

    return call


def _for_numpy(argument: Any) -> Any:
    match argument:
        case Tensor():
            return to_host(argument)
        case State():
            return argument.map(to_host)
        case DeviceGenerator():
            return argument.host
        case nn.Module():
            return copy.deepcopy(argument).cpu()
    return argument


def answered_in_numpy(*exercises: Callable[..., Any]) -> None:
    """Students' versions of these exercises are always given NumPy's arrays, on which they were checked."""
    for function in exercises:
        EXERCISES[function.__name__].adapt = in_numpy


class Movable(ABC):
    """A function of tensors that can run on any device."""

    @abstractmethod
    def __call__(self, *tensors: Any, **named: Any) -> Tensor: ...

    @abstractmethod
    def to(self, device: torch.device) -> "Movable":
        """A copy that takes and gives tensors there."""


def moved(function: Callable[..., Tensor], device: torch.device) -> Callable[..., Tensor]:
    """`function`, for tensors on `device`. Unless it is `Movable`, it goes on running on the CPU."""
    return function.to(device) if isinstance(function, Movable) else functools.partial(_on_cpu, function)


def _on_cpu(function: Callable[..., Tensor], *tensors: Tensor) -> Tensor:
    return function(*(tensor.cpu() for tensor in tensors)).to(tensors[0].device)
