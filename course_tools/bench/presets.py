"""What the paper presets cost: real optimiser steps at full model size, on a small batch."""

import contextlib
import importlib
import os
import sys
import tempfile
import time
import timeit
from collections import defaultdict
from dataclasses import replace
from pathlib import Path
from statistics import median
from typing import Any

import numpy as np
import torch
from torch.optim import Optimizer
from torch.optim.optimizer import register_optimizer_step_post_hook, register_optimizer_step_pre_hook

from course_lib.errors import CourseError
from course_lib.training import distributed
from course_lib.training.checkpoint import Checkpoint, save_checkpoint
from course_lib.training.settings import as_json, overridden
from course_tools.bench.memory import peak_memory

# What is changed in each preset. None of it alters a model's size, or the length of what it reads.
SMALL: dict[str, dict[str, Any]] = {
    "hfsq": {"batch": 4},
    "duet": {"batch": 4},
    "prior": {"batch": 256, "share": 0.1},
    "placement": {"batch": 1, "songs": 1, "takes": 1, "guitar": "", "diagnostic_steps": 1},
    "selection": {"batch": 500, "songs": 1},
    "tracker": {"robots": 32, "minibatch": 128},
}


class Stopwatch:
    """Watches every optimiser, and stops the training when one has taken `steps` steps."""

    class Enough(Exception):
        pass

    def __init__(self, steps: int) -> None:
        self.steps, self.on_gpu = steps, distributed.device().type == "cuda"
        self.marks: dict[Optimizer, list[float]] = defaultdict(list)  # as each step begins, and as it ends

    def mark(self, optimiser: Optimizer, *_: object) -> None:
        if self.on_gpu:
            torch.cuda.synchronize()
        self.marks[optimiser].append(time.perf_counter() if self.on_gpu else time.process_time())
        if len(self.marks[optimiser]) == 2 * self.steps:
            self.optimiser, self.times = optimiser, np.reshape(self.marks[optimiser], (-1, 2))
            raise self.Enough


def measure_preset(recipe: str, module_name: str) -> dict[str, Any]:
    """Run the recipe's own `train`. Its first step, which allocates the optimiser's state, is not timed."""
    module = importlib.import_module(module_name)
    paper = module.PRESETS["paper"]
    with tempfile.TemporaryDirectory() as folder:
        small = _small(recipe, paper, Path(folder))
        if recipe == "tracker":  # its step is a whole iteration, which holds many of the optimiser's
            updates = (
                (paper.ppo.epochs + paper.discriminator.epochs)
                * paper.robots
                * paper.steps
                // paper.minibatch
            )
            batch, full = small.robots * small.steps, paper.robots * paper.steps
            steps = paper.samples // full
        else:
            updates, batch, full, steps = 1, small.batch, paper.batch * paper.accumulate, paper.steps
        watch = Stopwatch(2 * updates)
        with (
            register_optimizer_step_pre_hook(watch.mark),
            register_optimizer_step_post_hook(watch.mark),
            peak_memory() as megabytes,
            contextlib.suppress(Stopwatch.Enough),
        ):
            module.train(small, Path(folder, "run"))
    weights = list(watch.optimiser.state)
    if not all(weight.isfinite().all() for weight in weights):
        raise CourseError(f"The paper preset of {recipe} made weights that are not finite.")
    seconds = watch.times[-1, 1] - watch.times[updates - 1, 1]
    updating = np.diff(watch.times[updates:]).sum()  # this part does not grow with the batch
    estimate = (seconds - updating) * full / batch + updating
    return {
        "device": torch.cuda.get_device_name() if watch.on_gpu else "cpu",
        "parameters": sum(weight.numel() for weight in weights),
        "batch": batch,
        "megabytes": torch.cuda.max_memory_allocated() / 1e6 if watch.on_gpu else megabytes["with_files"],
        "seconds_a_step": seconds,
        "paper_batch": full,
        "paper_steps": steps,
        "estimated_seconds_a_step": estimate,
        "estimated_days": estimate * steps / 86_400,
    }


def measure_physics(physics: str, preset: str = "paper", rounds: int = 3) -> dict[str, Any]:
    """Median seconds by the clock for whole iterations of the tracker's preset, with every core and any GPU."""
    from course_systems.pfm_hr import ppo, rewards, studio, train_tracker
    from course_systems.pfm_hr.clips import Reference

    torch.set_num_threads(cores := os.cpu_count() or 1)
    settings = overridden(train_tracker.PRESETS[preset], [f"physics={physics}", f"threads={cores}"])
    reference = Reference([studio.walk()])
    learner = ppo.Learner(reference, settings, rewards.make_modulator(settings.guide, reference))
    with contextlib.redirect_stdout(sys.stderr):  # Warp compiles here, and says so
        learner.iterate()

    def act() -> None:
        learner.collect().episodes()  # reading a figure waits for a GPU to finish, as `iterate` does

    iteration, acting = (
        median(timeit.repeat(work, number=1, repeat=rounds)) for work in (learner.iterate, act)
    )
    samples = settings.robots * settings.steps
    return {
        "device": torch.cuda.get_device_name() if distributed.device().type == "cuda" else "cpu",
        "cores": cores,
        "seconds_an_iteration": iteration,
        "seconds_acting": acting,
        "samples_a_second": samples / iteration,
        "estimated_hours": settings.samples / samples * iteration / 3600,
    }


def _small(recipe: str, paper: Any, folder: Path) -> Any:
    small = replace(paper, accumulate=1, **SMALL[recipe])
    if recipe == "selection":
        return replace(small, heard=paper.heard * small.batch // paper.batch)
    if recipe in ("hfsq", "duet"):
        small = replace(small, data=_studio_takes(folder / "takes"))
    return (
        replace(small, hfsq=_untrained_autoencoder(folder / "hfsq.safetensors"))
        if recipe == "duet"
        else small
    )


def _studio_takes(folder: Path) -> str:
    """Two short takes in DD100's layout, so that little time goes on encoding them."""
    from course_lib.motion.couples import studio_couple

    folder.mkdir()
    for seed in (1, 2):
        couple = studio_couple(seed, seconds=9)
        for role, joints in enumerate((couple.follower, couple.leader)):
            np.save(folder / f"Studio_{seed}_1_0{role}.npy", joints.flatten(1).numpy())
    return str(folder)


def _untrained_autoencoder(path: Path) -> str:
    """The denoiser's losses pass through the decoder, so it too must have the paper's size."""
    from course_systems.reactdance.autoencoder import MotionAutoencoder
    from course_systems.reactdance.train_hfsq import PRESETS

    model = MotionAutoencoder(PRESETS["paper"].model)
    save_checkpoint(path, Checkpoint("hfsq", as_json(PRESETS["paper"]), model.state_dict()))
    return str(path)
