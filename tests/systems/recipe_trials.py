"""Put every recipe through mishaps and through two processes, and leave what happened in a folder.

test_every_recipe.py runs this in a process of its own. Each trial is a fork, which saves importing afresh.
"""

import importlib
import json
import os
import random
import resource
import shutil
import signal
import socket
import sys
import traceback
from dataclasses import replace
from pathlib import Path

import torch
from accelerate import PartialState
from paper_layouts import write_dd100
from safetensors.torch import save_file
from torch.optim.optimizer import register_optimizer_step_pre_hook

from course_lib.errors import CourseError
from course_lib.training.run import Run
from course_systems.pfm_hr import studio, train_tracker
from course_systems.pfm_hr.clip_files import write_csv
from course_systems.pfm_hr.ppo.settings import DiscriminatorSettings
from course_systems.pfm_hr.ppo.snapshot import local_snapshot
from course_tools.cli.train import RECIPES

ROOT = Path(sys.argv[1])
STEPS = {"steps": 4, "validate_every": 2, "accumulate": 2}
CHANGES = {
    "hfsq": STEPS | {"data": str(ROOT / "dd100")},
    "duet": STEPS | {"data": str(ROOT / "dd100")},
    "prior": STEPS | {"data": str(ROOT / "clips")},
    "placement": STEPS,
    "selection": STEPS,
    "tracker": {"reward": "add", "discriminator": DiscriminatorSettings(replay_size=50), "samples": 192},
}


def when(method, action, call=1):
    """Do `action` just before that call of one of Run's methods."""
    original, calls = getattr(Run, method), iter(range(1, 100))

    def patched(*arguments):
        if next(calls) == call:
            action()
        return original(*arguments)

    setattr(Run, method, patched)


def fill_the_disk():
    resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))


def die_while_writing():
    signal.signal(signal.SIGXFSZ, signal.SIG_DFL)
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    fill_the_disk()


def spoil_the_gradient():
    def spoil(optimiser, *_):
        for weight in optimiser.param_groups[0]["params"]:
            if weight.grad is not None:
                weight.grad.fill_(torch.nan)

    register_optimizer_step_pre_hook(spoil)


def keep_the_first_gradient(path):
    def keep(optimiser, *_):
        weights = enumerate(optimiser.param_groups[0]["params"])
        save_file({str(index): w.grad.contiguous() for index, w in weights if w.grad is not None}, path)
        hook.remove()

    hook = register_optimizer_step_pre_hook(keep)


def keep_the_learner(path):
    """Write this process's own state at each save."""
    snapshot = train_tracker.snapshot

    def keep(learner):
        save_file({name: t.clone().contiguous() for name, t in local_snapshot(learner).items()}, path)
        return snapshot(learner)

    train_tracker.snapshot = keep


def trial(recipe, name, folder, prepare=lambda rank: None, ranks=1, **changes):
    """Resume the run in `folder`. Its errors, exit codes and a copy of the folder are kept under `name`."""
    module, home = importlib.import_module(RECIPES[recipe]), ROOT / recipe
    settings = replace(module.PRESETS["smoke"], **CHANGES[recipe] | changes)
    home.mkdir(exist_ok=True)
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]

    def child(rank):
        if ranks > 1:
            PartialState._reset_state()
            os.environ.update(RANK=str(rank), LOCAL_RANK=str(rank), WORLD_SIZE=str(ranks))
            os.environ.update(MASTER_ADDR="127.0.0.1", MASTER_PORT=str(port))
        prepare(rank)
        try:
            module.train(settings, home / folder, resume=True)
        except CourseError as error:
            (home / f"{name} {rank}.txt").write_text(str(error))
            return 1
        return 0

    children = []
    for rank in range(ranks):
        if not (pid := os.fork()):
            code = 2
            try:
                code = child(rank)
            except BaseException:
                traceback.print_exc()
            finally:
                os._exit(code)
        children.append(pid)
    codes = [os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]) for pid in children]
    (home / f"{name}.json").write_text(json.dumps(codes))
    if name != folder and (home / folder).exists():
        shutil.copytree(home / folder, home / name)


def try_recipe(recipe):
    module, home = importlib.import_module(RECIPES[recipe]), ROOT / recipe

    def keeping(name):
        return lambda rank: when("opened", lambda: keep_the_first_gradient(home / f"{name} {rank}"))

    opened = Run.opened
    keeping("one")(0)
    _, history = module.train(replace(module.PRESETS["smoke"], **CHANGES[recipe]), home / "whole")
    Run.opened = opened
    moment = random.Random(recipe).uniform(0.2, 0.9) * (
        history[-1]["cpu_seconds"] - history[0]["cpu_seconds"]
    )

    trial(recipe, "full disk", "broken", lambda _: when("save", fill_the_disk, call=2))
    trial(recipe, "nan", "broken", lambda _: when("opened", spoil_the_gradient))
    trial(recipe, "killed while saving", "broken", lambda _: when("save", die_while_writing))
    trial(
        recipe,
        "killed",
        "broken",
        lambda _: when("opened", lambda: signal.setitimer(signal.ITIMER_PROF, moment)),
    )
    trial(recipe, "resumed", "broken")
    if recipe == "tracker":
        trial(recipe, "two", "two", lambda rank: keep_the_learner(home / f"rank {rank}"), ranks=2)
        trial(recipe, "two, full disk", "two, broken", lambda _: when("save", fill_the_disk, call=2), ranks=2)
        trial(recipe, "one after two", "two, broken")
        trial(recipe, "two, resumed", "two, broken", ranks=2)
        trial(recipe, "bf16", "bf16", precision="bf16", accumulate=2, gpu=True)
        return
    trial(recipe, "two", "two", keeping("two"), ranks=2, accumulate=1)
    trial(recipe, "bf16", "bf16", keeping("bf16"), steps=1, precision="bf16")


if __name__ == "__main__":
    for number in (1, 2):
        write_dd100(ROOT / "dd100", f"Samba_00{number}_001", 2 * number)
        write_csv(ROOT / f"clips/{number}.csv", studio.squat(number / 10))
    for recipe in sys.argv[2:]:
        try_recipe(recipe)
