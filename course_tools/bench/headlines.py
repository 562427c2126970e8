"""The times that ReactDance's and ITGPT's papers lead with, for our models at the papers' sizes.

The weights are untrained, which changes no step of the work. Each time runs from features on the host to a result on
the host, by the clock.
"""

import os
import timeit
from collections.abc import Callable
from dataclasses import replace
from statistics import median
from typing import Any

import torch
from torch import nn

from course_lib.motion.couples import studio_couple
from course_lib.training.devices import chosen_device
from course_systems.itgpt import train_placement
from course_systems.itgpt.placement.model import Placement
from course_systems.reactdance import train_diffusion, train_hfsq
from course_systems.reactdance.conditions.music import MUSIC_FEATURES
from course_systems.reactdance.diffusion.model import DuetModel
from course_systems.reactdance.sampling.follower import generate

SLOW = 30  # seconds; work that takes longer, as a follower does on a CPU, is timed only once


def measure_headlines(rounds: int = 5) -> dict[str, Any]:
    device = chosen_device()
    torch.set_num_threads(cores := os.cpu_count() or 1)
    torch.manual_seed(0)
    return {
        "device": torch.cuda.get_device_name(device) if device.type == "cuda" else device.type,
        "cores": cores,
        "weights": "untrained",
        "duet": time_duet(device, rounds=rounds),
        "placement": time_placement(device, rounds=rounds),
    }


def time_duet(
    device: torch.device, preset: str = "paper", frames: int = 2000, steps: int = 50, rounds: int = 5
) -> dict[str, Any]:
    """A follower by DDIM, in blocks with fixed edges. LDCFG takes a second pass at each step, so it is timed apart."""
    sizes = replace(train_diffusion.PRESETS[preset].model, autoencoder=train_hfsq.PRESETS[preset].model)
    model = DuetModel(sizes).to(device).eval()
    leader = studio_couple(1, seconds=frames / 30 + 1).leader[:frames]
    music = torch.rand(frames, MUSIC_FEATURES)

    def seconds(strength: float) -> float:
        options: dict[str, Any] = {"guidance": [strength] * model.stages, "steps": steps, "stagger": False}
        return _seconds(lambda: generate(model, leader, music, **options), rounds)

    work = {"parameters": _parameters(model), "frames": len(leader), "steps": steps}
    return work | {"seconds": seconds(0.0), "seconds_with_ldcfg": seconds(1.0)}


@torch.no_grad()
def time_placement(
    device: torch.device, preset: str = "paper", beats: int = 384, rounds: int = 5
) -> dict[str, Any]:
    """The probability of a step in each slot, for one chart of a song. 384 beats are 2 min 34 s at 150 BPM."""
    model = Placement(train_placement.PRESETS[preset].model).to(device).eval()
    song = torch.randn(1, beats, 32, 80, 3), torch.tensor([[8.0]]), torch.tensor([150.0])
    seconds = _seconds(lambda: model(*(part.to(device) for part in song)).sigmoid().cpu(), rounds)
    return {"parameters": _parameters(model), "beats": beats, "seconds": seconds}


def _seconds(work: Callable[[], object], rounds: int) -> float:
    """The median, after a call to warm up. `work` ends on the host, so a GPU has finished when it returns."""
    first = timeit.timeit(work, number=1)
    return first if first > SLOW else median(timeit.repeat(work, number=1, repeat=rounds))


def _parameters(model: nn.Module) -> int:
    return sum(weight.numel() for weight in model.parameters())
