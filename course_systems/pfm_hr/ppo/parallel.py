"""The learner on a GPU, and in several processes.

Each process has robots of its own. Gradients are averaged at every step, and running statistics after every
iteration, so all hold the same networks throughout.
"""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np
import torch
from torch import nn

from course_lib.errors import CourseError
from course_lib.settings import device_name
from course_lib.training import distributed
from course_lib.training.devices import compute_dtype
from course_systems.pfm_hr.policy.network import RunningNormaliser, run_on
from course_systems.pfm_hr.ppo.settings import LearnerSettings


def place(networks: Iterable[nn.Module], settings: LearnerSettings) -> None:
    """Move the networks to a GPU if one is asked for. Small ones are quicker beside the simulator."""
    asked = settings.gpu or settings.physics == "warp" or device_name() != "auto"
    device = distributed.device() if asked else torch.device("cpu")
    dtype = compute_dtype(settings.precision, device)
    for network in networks:
        run_on(network, device, torch.float32 if dtype == torch.float16 else dtype)


def own_share(settings: LearnerSettings) -> LearnerSettings:
    """One process's robots, minibatch and replay buffer, and a seed that no other process has."""
    count, rank = settings.processes, distributed.rank()
    if count == 1:
        return settings
    if settings.robots % count or settings.minibatch % count:
        raise CourseError(
            f"{count} processes cannot share {settings.robots} robots and minibatches of {settings.minibatch} "
            f"evenly. Set robots and minibatch to multiples of {count}."
        )
    own_seed = int(np.random.SeedSequence([settings.seed, rank]).generate_state(1)[0])
    return replace(
        settings,
        robots=settings.robots // count,
        minibatch=settings.minibatch // count,
        discriminator=replace(
            settings.discriminator, replay_size=settings.discriminator.replay_size // count
        ),
        seed=own_seed if rank else settings.seed,
    )


def pool_statistics(normaliser: RunningNormaliser) -> None:
    """Give every process the mean and the variance of what all have seen. Each has seen equally much."""
    own_mean = normaliser.mean.clone()
    distributed.average([normaliser.mean])
    normaliser.variance += (own_mean - normaliser.mean).square()
    distributed.average([normaliser.variance])


def pooled(row: dict[str, float]) -> dict[str, float]:
    """An iteration's figures for all the processes' robots."""
    rows = distributed.all_gather(torch.tensor(list(row.values()), dtype=torch.float64))
    each = dict(zip(row, torch.stack(rows).T.numpy(), strict=True))
    means = {name: float(values.mean()) for name, values in each.items()}
    totals = {name: int(each[name].sum()) for name in ("episodes", "blow_ups")}
    seconds = float(np.average(each["episode_seconds"], weights=each["episodes"] + 1e-9))
    return means | totals | {"episode_seconds": seconds}


def from_first_process(scores: dict[str, float]) -> dict[str, float]:
    """Process 0's scores. Computers may round differently, and all must stop at the same validation."""
    values = torch.tensor(list(scores.values()), dtype=torch.float64)
    distributed.broadcast([values])
    return dict(zip(scores, values.tolist(), strict=True))
