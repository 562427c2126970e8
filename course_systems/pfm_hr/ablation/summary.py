"""What the study found: each method's figures over its seeds, with the runs that never got there."""

import json
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from course_lib.training.checkpoint import load_checkpoint
from course_lib.training.harness import aligned
from course_lib.training.run import History
from course_lib.training.settings import as_json
from course_systems.pfm_hr import train_tracker
from course_systems.pfm_hr.ablation.protocol import METHODS, Method, Protocol, run_folder
from course_systems.pfm_hr.ablation.statistics import interval, length_area, median_and_range, samples_to_goal
from course_systems.pfm_hr.clips import Reference
from course_systems.pfm_hr.data.skills import skill_clip
from course_systems.pfm_hr.env.simulator import Simulator
from course_systems.pfm_hr.policy.loading import load_policy
from course_systems.pfm_hr.policy.metrics import measure
from course_systems.pfm_hr.policy.rollout import play

FORMAT_VERSION = 1


def summarise(protocol: Protocol, out: Path, own: Iterable[str] = ()) -> dict[str, Any]:
    """Each arm's figures and curves, from the seeds that have used their whole budget so far."""
    arms = [_arm(protocol, out, skill, method) for skill, method in protocol.arms(own)]
    return {"format": FORMAT_VERSION, "protocol": as_json(protocol), "arms": arms}


def _arm(protocol: Protocol, out: Path, skill: str, method: str) -> dict[str, Any]:
    """One method on one skill."""
    settings, clip = protocol.settings(skill), skill_clip(skill)
    longest = settings.episode_seconds if clip.cyclic else min(settings.episode_seconds, clip.seconds)
    folders = {seed: run_folder(out, skill, method, seed) for seed in protocol.seeds}
    logs = {seed: _history(folder) for seed, folder in folders.items()}
    seeds = [seed for seed, history in logs.items() if train_tracker.is_finished(history, settings)]
    arm: dict[str, Any] = {"skill": skill, "method": method, "seeds": seeds, "longest": longest}
    if not seeds:
        return arm

    histories = [logs[seed] for seed in seeds]
    arm["samples_to_80"] = median_and_range([samples_to_goal(history) for history in histories])
    arm["length_area"] = median_and_range([length_area(history, longest) for history in histories])

    reference, simulator = Reference([clip], settings.episode_seconds), Simulator(settings.physics_hz)
    policies = [load_policy(folders[seed] / "model.safetensors") for seed in seeds]
    tests = [measure(play(p, reference, settings.validation_episodes, simulator=simulator)) for p in policies]
    arm |= {name: median_and_range([test[name] for test in tests]) for name in tests[0]}

    arm["cpu_seconds"] = median_and_range([history[-1]["cpu_seconds"] for history in histories])
    if (model := METHODS.get(method, Method()).model).startswith("prior"):
        arm["prior_loss"] = load_checkpoint(protocol.file_of(model, out), "prior").notes["validation"]
    arm["curves"] = [_curves(history) for history in histories]
    if not settings.patience:  # or the runs are of different lengths
        bands = {
            name: interval([curves[name] for curves in arm["curves"]]) for name in ("success", "seconds")
        }
        arm["intervals"] = bands | {"length_area": interval(arm["length_area"]["each"])}
    return arm


def _history(folder: Path) -> History:
    log = folder / "metrics.jsonl"
    return [json.loads(line) for line in log.read_text().splitlines()] if log.exists() else []


def _curves(history: History) -> dict[str, list[float]]:
    names = ("samples", "success", "seconds", "guided_over_plain")
    return {name: [round(row[name], 3) for row in history] for name in names}


def table(summary: dict[str, Any]) -> str:
    """A summary as text: for each figure the median over seeds, and its range."""

    def cell(arm: dict[str, Any], name: str, unit: float, digits: int) -> str:
        if name not in arm:
            return "not run"
        median, least, most = (
            "never" if (value := arm[name][which]) is None else f"{value / unit:.{digits}f}"
            for which in ("median", "least", "most")
        )
        return f"{median} ({least} to {most})"

    rows = [("skill", "method", "seeds", "M samples to 80%", "area under length", "body error (cm)")]
    for arm in summary["arms"]:
        figures = (
            cell(arm, "samples_to_80", 1e6, 2),
            cell(arm, "length_area", 1, 2),
            cell(arm, "body_error_m", 0.01, 1),
        )
        rows.append((arm["skill"], arm["method"], str(len(arm["seeds"])), *figures))
    return aligned(rows)
