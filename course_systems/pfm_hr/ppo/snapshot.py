"""All that a learner needs in order to go on exactly, as one flat dict of tensors."""

from typing import Any

import torch
from torch import Tensor

from course_lib.training import distributed
from course_lib.training.state import optimiser_tensors, restore_optimiser, section
from course_systems.pfm_hr.devices.arrays import beside
from course_systems.pfm_hr.ppo.learner import Learner
from course_systems.pfm_hr.robot import State

UNSHARED = ("robots/", "environment/", "counts/", "networks/discriminator.replay")  # each process has its own


def snapshot(learner: Learner) -> dict[str, Tensor]:
    """Every process must call it. What is process 1's alone is kept under "rank 1/", and so on."""
    tensors = local_snapshot(learner)
    unshared = [name for name, tensor in tensors.items() if name.startswith(UNSHARED) and tensor.numel()]
    for name in unshared:
        _, *others = distributed.all_gather(tensors[name])
        for rank, tensor in enumerate(others, start=1):
            tensors[f"rank {rank}/{name}"] = tensor
    return tensors


def local_snapshot(learner: Learner) -> dict[str, Tensor]:
    """This process's networks, optimiser and robots."""
    environment = learner.environment
    parts: dict[str, dict[str, Any]] = {
        "networks": learner.state_dict(),
        "robots": vars(environment.state),
        "environment": environment.arrays(),
        "counts": {"iterations": learner.iterations, "blow_ups": environment.blow_ups},
    }
    tensors = optimiser_tensors(learner.optimiser)
    for part, values in parts.items():
        tensors |= {f"{part}/{name}": torch.as_tensor(value) for name, value in values.items()}
    return tensors


def restore(learner: Learner, tensors: dict[str, Tensor]) -> None:
    tensors = tensors | section(tensors, f"rank {distributed.rank()}/")
    learner.load_state_dict(section(tensors, "networks/"))
    restore_optimiser(learner.optimiser, tensors)
    learner.iterations = int(tensors["counts/iterations"])

    environment = learner.environment
    robots: dict[str, Any] = section(tensors, "robots/")
    environment.state = State(**robots).map(lambda part: beside(part, environment.frames))
    environment.blow_ups = int(tensors["counts/blow_ups"])
    for name, array in environment.arrays().items():
        array[...] = beside(tensors[f"environment/{name}"], array)
