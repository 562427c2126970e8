"""`course study`: does a pose prior help ADD to learn? Every method, on the same skills, seeds and budget."""

import json
import re
from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import torch

from course_lib.errors import CourseError
from course_lib.files import write_text
from course_lib.training.harness import run_all
from course_systems.pfm_hr import train_distance, train_prior, train_tracker
from course_systems.pfm_hr.ablation.protocol import METHODS, Method, Protocol, model_file, run_folder
from course_systems.pfm_hr.ablation.summary import summarise
from course_systems.pfm_hr.baselines.fixed_discriminator import fixed_discriminator_reward
from course_systems.pfm_hr.clips import Reference
from course_systems.pfm_hr.data.skills import skill_clip
from course_systems.pfm_hr.env.reward import Reward
from course_systems.pfm_hr.ppo.learner import make_environment
from course_systems.pfm_hr.rewards.modulation import Scorer


def run_study(
    protocol: Protocol,
    out: Path,
    workers: int = 1,
    *,
    scorers: Mapping[str, Scorer] | None = None,
    rewards: Mapping[str, Reward] | None = None,
) -> dict[str, Any]:
    """Train whatever `out` still lacks, and write summary.json there. It can be stopped and run again.

    Each of your own `scorers` and `rewards` is one more method, run on every skill and seed.
    """
    own: dict[str, dict[str, Any]] = {name: {"scorer": scorer} for name, scorer in (scorers or {}).items()}
    for name, reward in (rewards or {}).items():  # a name in both is one method, with both
        own.setdefault(name, {})["reward"] = reward
    if unfit := [name for name in own if name in METHODS or not re.fullmatch(r"\w+", name)]:
        raise CourseError(
            f"Your method cannot be called {unfit[0]!r}. Use a new name, of letters, digits and _."
        )
    for skill in protocol.skills:
        skill_clip(skill)  # a missing recording should stop the study now, not hours from now
    if out.is_dir() and {path.name for path in out.glob("[!.]*")} - {"models", "runs", "summary.json"}:
        raise CourseError(f"{out}: it holds something other than a study. Choose another --out.")

    models = sorted({METHODS[method].model for _, method in protocol.arms()} - {""})
    to_train = [name for name in models if not protocol.ships(name)]
    run_all([partial(_train_model, protocol, out, name) for name in to_train], workers)

    # Skill by skill and seed by seed, so that a study which is cut short still compares like with like.
    trials = [(*arm, seed) for seed in protocol.seeds for arm in protocol.arms(own)]
    trials.sort(key=lambda trial: protocol.skills.index(trial[0]))
    run_all([partial(_train_trial, protocol, out, *trial, own) for trial in trials], workers)

    summary = summarise(protocol, out, own)
    write_text(out / "summary.json", json.dumps(summary) + "\n")
    return summary


def _train_model(protocol: Protocol, out: Path, name: str) -> None:
    prior, folder = protocol.prior, model_file(out, name).parent
    if name == "distance":
        train_distance.train(protocol.distance, folder, resume=True)
        return
    variants = {
        "prior": prior,
        "prior_half": replace(prior, share=prior.share / 2),
        "prior_quarter": replace(prior, share=prior.share / 4),
        "prior_v": replace(prior, model=replace(prior.model, predicts="v")),
    }
    train_prior.train(variants[name], folder, resume=True)


def _train_trial(
    protocol: Protocol, out: Path, skill: str, method: str, seed: int, own: dict[str, dict[str, Any]]
) -> None:
    """One run. `own` has the arguments that each of the user's methods adds to `train_tracker.train`."""
    kind, model = METHODS.get(method, Method())
    is_default = not model or (protocol.ships(model) and not protocol.wide)
    guide = replace(
        protocol.tracker.guide, kind=kind, model="" if is_default else str(protocol.file_of(model, out))
    )
    settings = replace(protocol.settings(skill), seed=seed, guide=guide)
    arguments = {"reward": _fixed_reward(settings)} if method == "add_fixed" else own.get(method, {})
    train_tracker.train(settings, run_folder(out, skill, method, seed), resume=True, **arguments)


def _fixed_reward(settings: train_tracker.Settings) -> Reward:
    reference = Reference([skill_clip(settings.skill)], settings.episode_seconds)
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(settings.seed)
        return fixed_discriminator_reward(make_environment(reference, settings))
