"""Many processes training one model, as `torchrun` and `accelerate launch` start them.

Accelerate finds the others and picks each one's device. With one process, nothing here changes anything.
"""

import atexit
import functools
import importlib
import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from datetime import timedelta

import torch
import torch.distributed as dist
from torch import Tensor

from course_lib.errors import CourseError
from course_lib.training.devices import chosen_device

PATIENCE = timedelta(hours=2)  # the others wait while the first process validates and saves


def count() -> int:
    return int(os.environ.get("WORLD_SIZE", "1"))


def rank() -> int:
    """This process's number. Process 0 alone validates, writes and speaks."""
    return int(os.environ.get("RANK", "0")) if count() > 1 else 0


def device() -> torch.device:
    """Where this process trains. The first call waits until all the processes have made it."""
    return _join(count()) if count() > 1 else chosen_device()


def backend(chosen: torch.device, ranks_here: int, gpus: int) -> str:
    """How the processes talk. NCCL refuses two of them on one card, and Gloo does not mind."""
    return "nccl" if chosen.type == "cuda" and ranks_here <= gpus else "gloo"


@functools.cache
def _join(processes: int) -> torch.device:
    from accelerate import PartialState

    # Optimisers import this. Imported after the group is made, it would keep the group and its threads alive
    # until Python shuts down, which now and then aborts a run that has finished.
    importlib.import_module("torch.distributed.nn")

    chosen = chosen_device()
    if chosen.type == "mps" or (chosen.type == "cuda" and chosen.index is not None):
        raise CourseError(
            f"{processes} processes cannot train on {chosen}. Choose cpu, or cuda with CUDA_VISIBLE_DEVICES."
        )
    ranks_here = int(os.environ.get("LOCAL_WORLD_SIZE", processes))
    talk = backend(chosen, ranks_here, torch.cuda.device_count())
    state = PartialState(cpu=chosen.type == "cpu", backend=talk, timeout=PATIENCE)
    atexit.register(state.destroy_process_group)
    return state.device


def _wire() -> torch.device:
    """Where a message must be in order to be sent: on the GPU for NCCL, and on the CPU for Gloo."""
    own = device()
    return own if dist.get_backend() == "nccl" else torch.device("cpu")


@torch.no_grad()
def average(tensors: Iterable[Tensor]) -> None:
    """Replace each float tensor by its mean over the processes. They all travel as one message."""
    if count() > 1:
        tensors = list(tensors)
        home = tensors[0].device
        flat = (torch.cat([tensor.flatten().to(home) for tensor in tensors]) / count()).to(_wire())
        dist.all_reduce(flat)
        means = flat.to(home).split([tensor.numel() for tensor in tensors])
        for tensor, mean in zip(tensors, means, strict=True):
            tensor.copy_(mean.view_as(tensor))


def average_gradients(parameters: Iterable[Tensor]) -> None:
    """Share the gradients. A weight that no process used keeps none, so the optimiser leaves it alone."""
    if count() > 1:
        parameters = list(parameters)
        used = torch.tensor([float(parameter.grad is not None) for parameter in parameters])
        average([used])
        for parameter, share in zip(parameters, used.tolist(), strict=True):
            if share and parameter.grad is None:
                parameter.grad = torch.zeros_like(parameter)
        average(parameter.grad for parameter in parameters if parameter.grad is not None)


@torch.no_grad()
def broadcast(tensors: Iterable[Tensor]) -> None:
    """Give each tensor the values that it has in process 0."""
    if count() > 1:
        for tensor in tensors:
            message = tensor.to(_wire()).contiguous()
            dist.broadcast(message, src=0)
            tensor.copy_(message)


def all_gather(tensor: Tensor) -> list[Tensor]:
    """Every process's version of `tensor`, in the order of their ranks. All must have one shape."""
    if count() == 1:
        return [tensor]
    message = tensor.to(_wire()).contiguous()
    versions = [torch.empty_like(message) for _ in range(count())]
    dist.all_gather(versions, message)
    return [version.cpu() for version in versions]


@contextmanager
def barrier() -> Iterator[None]:
    """Wait for every process to finish the block. If one raised a CourseError there, all of them do."""
    if count() == 1:
        yield
        return
    try:
        yield
        fault = b""
    except CourseError as error:
        fault = str(error).encode(errors="replace")
    if longest := int(max(map(int, all_gather(torch.tensor([len(fault)]))))):
        faults = all_gather(torch.tensor(list(fault.ljust(longest)), dtype=torch.uint8))
        raise CourseError(next(filter(None, (bytes(each.tolist()).decode().strip() for each in faults))))
