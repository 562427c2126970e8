"""Each real recipe at smoke size: killed, short of disk, given a NaN, in two processes and in 16 bits."""

import importlib
import json
import os
import signal
import socket
import subprocess
import sys
from pathlib import Path

import pytest
import torch
from safetensors.torch import load_file

from course_lib.training.checkpoint import load_checkpoint
from course_systems.pfm_hr import studio
from course_systems.pfm_hr.clip_files import write_csv
from course_tools.cli.train import RECIPES as SCRIPTS

SUPERVISED = ["hfsq", "duet", "prior", "placement", "selection"]
RECIPES = [*SUPERVISED, "tracker"]
HERE = Path(__file__).parent

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's fork and loopback device")


@pytest.fixture(scope="module")
def environment(studio_cache):
    """Studio data, one CPU thread, and loopback only."""
    variables = {name: value for name, value in os.environ.items() if name != "COURSE_DATA"}
    return variables | {
        "COURSE_CACHE": str(studio_cache),
        "CUDA_VISIBLE_DEVICES": "",
        "GLOO_SOCKET_IFNAME": "lo",
        "OMP_NUM_THREADS": "1",
        "PYTHONPATH": os.pathsep.join([str(HERE.parent), str(HERE.parent.parent)]),
    }


@pytest.fixture(scope="module")
def trials(tmp_path_factory, environment):
    folder = tmp_path_factory.mktemp("trials")
    command = [sys.executable, HERE / "recipe_trials.py", folder, *RECIPES]
    subprocess.run(command, env=environment, check=True, timeout=1500)
    return folder


@pytest.fixture
def home(trials, recipe):
    return trials / recipe


def codes(home, name):
    return json.loads((home / f"{name}.json").read_text())


def state(folder):
    return load_file(folder / "state.safetensors")


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def files(folder):
    return {path.name: path.read_bytes() for path in folder.glob("[!.]*")}


def flat(tensors):
    return torch.cat([tensors[name].flatten() for name in sorted(tensors)])


@pytest.mark.parametrize("recipe", RECIPES)
def test_a_full_disk_or_a_nan_stops_with_a_message_and_the_last_checkpoint(home, recipe):
    assert codes(home, "full disk") == codes(home, "nan") == [1]
    assert "Free some space" in (said := (home / "full disk 0.txt").read_text()) and "--resume" in said
    assert "learning rate" in (home / "nan 0.txt").read_text()
    assert len(load_checkpoint(home / "nan/state.safetensors", f"{recipe} state").notes["history"]) == 1
    assert load_checkpoint(home / "nan/model.safetensors", recipe).tensors
    assert files(home / "nan") == files(home / "full disk")


@pytest.mark.parametrize("recipe", RECIPES)
def test_a_run_killed_while_saving_and_at_random_resumes_to_the_same_weights(home):
    assert codes(home, "killed while saving") == [-signal.SIGXFSZ]
    assert list((home / "killed while saving").glob(".*.part")) and not list(
        (home / "resumed").glob(".*.part")
    )
    assert files(home / "killed while saving") == files(home / "full disk")
    assert codes(home, "killed") in ([-signal.SIGPROF], [0]) and codes(home, "resumed") == [0]
    for name in ("state.safetensors", "model.safetensors"):
        torch.testing.assert_close(
            *(load_file(home / run / name) for run in ("resumed", "whole")), rtol=0, atol=0
        )


@pytest.mark.parametrize("recipe", SUPERVISED)
def test_two_processes_have_the_gradient_and_reach_the_weights_of_one(home):
    assert codes(home, "two") == [0, 0]
    one, first, second = (load_file(home / name) for name in ("one 0", "two 0", "two 1"))
    assert flat(one).norm() > 0.01 and torch.equal(flat(first), flat(second))
    torch.testing.assert_close(first, one, rtol=1e-5, atol=1e-7)
    torch.testing.assert_close(state(home / "two"), state(home / "whole"), rtol=1e-4, atol=1e-5)


@pytest.mark.parametrize("recipe", SUPERVISED)
def test_the_gradient_in_16_bits_points_the_same_way(home):
    assert codes(home, "bf16") == [0]
    exact, rough = (flat(load_file(home / name)) for name in ("one 0", "bf16 0"))
    assert torch.cosine_similarity(exact, rough, dim=0) > 0.9 and not torch.equal(exact, rough)


def test_each_of_a_trackers_processes_has_its_own_robots_and_the_same_networks(trials):
    home = trials / "tracker"
    first, second = (load_file(home / f"rank {rank}") for rank in (0, 1))
    assert codes(home, "two") == [0, 0] and codes(home, "bf16") == [0]
    assert len(first["robots/qpos"]) == 2 and not torch.equal(first["robots/qpos"], second["robots/qpos"])
    shared = [name for name in first if name.startswith(("networks/", "optimiser/")) and "replay" not in name]
    assert "networks/policy.normaliser.variance" in shared
    assert all(torch.equal(first[name], second[name]) for name in shared)
    assert json.loads((home / "two/metrics.jsonl").read_text().splitlines()[-1])["samples"] == 192


def test_a_trackers_processes_stop_together_and_resume_exactly(trials):
    home = trials / "tracker"
    assert codes(home, "two, full disk") == [1, 1] and codes(home, "two, resumed") == [0, 0]
    assert "processes was 2" in (home / "one after two 0.txt").read_text()
    torch.testing.assert_close(state(home / "two, resumed"), state(home / "two"), rtol=0, atol=0)


@pytest.mark.parametrize(
    "launcher",
    [
        "torch.distributed.run --nproc-per-node 2 --master-addr 127.0.0.1 --master-port",
        "accelerate.commands.launch --multi_gpu --num_processes 2 --main_process_ip 127.0.0.1 --main_process_port",
    ],
)
def test_the_launchers_start_two_processes(tmp_path, environment, launcher):
    if "accelerate" in launcher and os.environ["COURSE_PRESET"] == "smoke":
        pytest.skip("only with --full: on one computer it calls torchrun")
    for number in (1, 2):
        write_csv(tmp_path / f"clips/{number}.csv", studio.squat(number / 10))
    command = f"-m {launcher} {free_port()} -m course_systems.pfm_hr.train_prior --preset smoke --data clips --out run"
    done = subprocess.run(
        [sys.executable, *command.split()],
        cwd=tmp_path,
        env=environment,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0 and done.stdout.count("Trained prior") == 1, done.stderr
    assert load_checkpoint(tmp_path / "run/model.safetensors", "prior").settings["accumulate"] == 2


LAST_THREADS = """
import atexit, pathlib, torch
from course_lib.training import distributed

atexit.register(lambda: print("left:", *map(pathlib.Path.read_text, pathlib.Path("/proc/self/task").glob("*/comm"))))
distributed.device()
torch.optim.AdamW([torch.nn.Parameter(torch.ones(2))])
distributed.average([torch.ones(2)])
"""


def test_no_thread_of_the_process_group_outlives_a_run(tmp_path, environment):
    """One that did would abort the process, if it was still letting go of a tensor when Python shut down."""
    (tmp_path / "run.py").write_text(LAST_THREADS)
    command = f"-m torch.distributed.run --nproc-per-node 2 --master-addr 127.0.0.1 --master-port {free_port()} run.py"
    done = subprocess.run(
        [sys.executable, *command.split()],
        cwd=tmp_path,
        env=environment,
        capture_output=True,
        text=True,
    )
    assert done.stdout.count("left:") == 2 and "gloo" not in done.stdout, done.stdout + done.stderr


@pytest.mark.parametrize("recipe", SCRIPTS)
def test_a_training_script_runs_by_itself(tmp_path, environment, recipe):
    if recipe not in ("selection", "distance") and os.environ["COURSE_PRESET"] == "smoke":
        pytest.skip("only with --full: all the scripts share one command line")
    command = [sys.executable, "-m", SCRIPTS[recipe], "--preset", "smoke", "--out", "run", "--device", "cpu"]
    done = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True)
    assert done.returncode == 0 and f"Trained {recipe}" in done.stdout, done.stderr
    assert load_checkpoint(tmp_path / "run/model.safetensors", recipe, "tracker").own == {}


@pytest.mark.parametrize("script", SCRIPTS.values())
def test_no_preset_asks_for_16_bits_which_most_processors_only_emulate(script):
    presets = importlib.import_module(script).PRESETS.values()
    assert {getattr(settings, "precision", "fp32") for settings in presets} <= {"fp32", "auto"}
