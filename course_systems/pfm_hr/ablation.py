"""`course study`: does a pose prior help ADD to learn? Its protocol, its runs and its statistics."""

import itertools
import json
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy import stats

from course_lib.errors import CourseError
from course_lib.exercise import exercise
from course_lib.files import write_text
from course_lib.paths import asset
from course_lib.training.checkpoint import load_checkpoint
from course_lib.training.harness import (
    aligned,
    run_all,
    variant_folder,
)
from course_lib.training.run import History
from course_lib.training.settings import Counts, Seed, as_json
from course_systems.pfm_hr import train_distance, train_prior, train_tracker
from course_systems.pfm_hr.clips import Reference
from course_systems.pfm_hr.data import skill_clip
from course_systems.pfm_hr.env import Simulator
from course_systems.pfm_hr.policy import load_policy, measure, play
from course_systems.pfm_hr.rewards import Reward, Scorer

# ------------------------------------------------------------------------------------------------------------
# What the study compares: the methods, skills, seeds and budget, fixed before any run.
# ------------------------------------------------------------------------------------------------------------

# Each method's kind of guide, and the model that it scores with.
METHODS = {
    "add": ("none", ""),
    "pdf_hr": ("pdf_hr", "distance"),
    "pdf_hr_constant": ("constant", ""),
    "fm_recon": ("fm_recon", "prior"),
    "pgs": ("pgs", "prior"),
    "pgs_half": ("pgs", "prior_half"),
    "pgs_quarter": ("pgs", "prior_quarter"),
    "pgs_v": ("pgs", "prior_v"),
}


@dataclass(frozen=True)
class Protocol:
    skills: tuple[str, ...] = ("run", "spinkick")
    budgets: Counts = (1_024_000, 2_560_000)  # samples for a run of each skill
    seeds: tuple[Seed, ...] = (101, 102, 103)  # keep these out of pilots
    methods: tuple[str, ...] = ("add", "pdf_hr", "fm_recon", "pgs")
    ablations: tuple[str, ...] = ("pgs_half", "pgs_quarter", "pgs_v")  # on the first skill only
    tracker: train_tracker.Settings = train_tracker.Settings(
        reward="add", actions="absolute", physics_hz=60, patience=0, validation_episodes=32
    )
    prior: train_prior.Settings = train_prior.PRESETS["laptop"]
    distance: train_distance.Settings = train_distance.PRESETS["laptop"]
    wide: bool = False  # use the shipped prior and distance field that also saw walks and people's dances
    parents: tuple[str, ...] = ()  # for each skill, a shipped policy to start from, or "" for none

    def __post_init__(self) -> None:
        if unknown := set(self.methods + self.ablations) - set(METHODS):
            raise CourseError(
                f"There is no method called {min(unknown)!r}. Choose from: {', '.join(METHODS)}."
            )
        if not (self.skills and self.seeds and self.methods):
            raise CourseError("A study needs a skill, a seed and a method. Give at least one of each.")
        if len(self.budgets) != len(self.skills):
            raise CourseError(
                "A study needs a budget for each skill. Set budgets to a list as long as skills."
            )
        if self.parents and len(self.parents) != len(self.skills):
            raise CourseError(
                "A study needs a parent for each skill, or for none. Set parents to [], or as long as skills."
            )

    def settings(self, skill: str) -> train_tracker.Settings:
        """The tracker's settings that every method and seed of this skill shares.

        A parent brings its own kind of actions. A learning rate that decays does so over the skill's budget.
        """
        index = self.skills.index(skill)
        budget = self.budgets[index]
        settings = replace(self.tracker, skill=skill, samples=budget, decay=self.tracker.decay and budget)
        if self.parents and (parent := self.parents[index]):
            return replace(settings, start_from=parent, actions=load_policy(parent).actions)
        return settings

    def arms(self, own: Iterable[str] = ()) -> list[tuple[str, str]]:
        """Each skill and method to be run, once for every seed. `own` names the user's methods."""
        pairs = [(skill, method) for skill in self.skills for method in (*self.methods, *own)]
        return list(dict.fromkeys(pairs + [(self.skills[0], method) for method in self.ablations]))

    def ships(self, model: str) -> bool:
        """Whether the named model needs no training, because the shipped one was made with these settings."""
        shipped = {"prior": train_prior.PRESETS["laptop"], "distance": train_distance.PRESETS["laptop"]}
        return model in shipped and getattr(self, model) == shipped[model]

    def file_of(self, model: str, out: Path) -> Path:
        """Where the named model's weights are, for a study in the folder `out`."""
        if self.ships(model):
            return asset(f"weights/{model}{'_wide' * self.wide}.safetensors")
        return model_file(out.resolve(), model)


PRESETS = {
    "smoke": Protocol(
        skills=("studio_walk",),
        budgets=(128,),
        seeds=(1, 2),
        ablations=(),
        tracker=replace(train_tracker.PRESETS["smoke"], reward="add", patience=0),
        prior=train_prior.PRESETS["smoke"],
        distance=train_distance.PRESETS["smoke"],
    ),
    "laptop": Protocol(),
    # The paper's own skills. The leaps have parents: ADD alone does not learn a backflip from nothing.
    "acrobatics": Protocol(
        skills=("double_kong", "backflip", "spinkick"),
        parents=("speed_vault", "spinkick", ""),
        budgets=(3_993_600, 1_228_800, 1_843_200),
        seeds=(201, 202, 203, 204, 205),
        methods=("add", "pdf_hr", "pgs"),
        ablations=("pdf_hr_constant",),  # a control, added after the other methods had run
        tracker=replace(
            train_tracker.PRESETS["backflip"],
            actions="absolute",
            start_from="",
            averaging=0.9,
            validate_every=20,
        ),
        wide=True,
    ),
}


def run_folder(out: Path, skill: str, method: str, seed: int) -> Path:
    return out / "runs" / f"{skill}-{method}-{seed}"


def model_file(out: Path, model: str) -> Path:
    return out / "models" / model / "model.safetensors"


# ------------------------------------------------------------------------------------------------------------
# `course study`: does a pose prior help ADD to learn? Every method, on the same skills, seeds and budget.
# ------------------------------------------------------------------------------------------------------------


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
    models = sorted({METHODS[method][1] for _, method in protocol.arms()} - {""})
    run_all(
        [partial(_train_model, protocol, out, name) for name in models if not protocol.ships(name)], workers
    )
    # Skill by skill and seed by seed, so that a study which is cut short still compares like with like.
    trials = [(*arm, seed) for seed in protocol.seeds for arm in protocol.arms(own)]
    trials.sort(key=lambda trial: protocol.skills.index(trial[0]))
    run_all(
        [partial(_train_trial, protocol, out, *trial, own.get(trial[1], {})) for trial in trials], workers
    )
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
    protocol: Protocol, out: Path, skill: str, method: str, seed: int, own: dict[str, Any]
) -> None:
    kind, model = METHODS.get(method, METHODS["add"])
    path = str(protocol.file_of(model, out)) if model and (protocol.wide or not protocol.ships(model)) else ""
    guide = replace(protocol.tracker.guide, kind=kind, model=path)
    settings = replace(protocol.settings(skill), seed=seed, guide=guide)
    train_tracker.train(settings, run_folder(out, skill, method, seed), resume=True, **own)


# ------------------------------------------------------------------------------------------------------------
# What the study found: each method's figures over its seeds, with the runs that never got there.
# ------------------------------------------------------------------------------------------------------------

FORMAT_VERSION = 1
GOAL = 0.8  # the success rate whose cost in samples is the paper's headline measure


def samples_to_goal(history: History) -> float | None:
    """The samples used at the first validation that reached the goal, or None if none did."""
    return next((row["samples"] for row in history if row["success"] >= GOAL), None)


def length_area(history: History, episode_seconds: float) -> float:
    """The area under the curve of validation episodes' length: 1 if no episode ever ended early."""
    widths = np.diff([0, *(row["samples"] for row in history)])
    return float(np.average([row["seconds"] for row in history], weights=widths) / episode_seconds)


def spread(values: Sequence[float | None]) -> dict[str, Any]:
    """The least, the median and the most. None, for a run that never got there, counts as the largest."""
    known = np.array([np.inf if value is None else value for value in values])
    figures = {"least": known.min(), "median": np.median(known), "most": known.max()}
    return {name: float(v) if np.isfinite(v) else None for name, v in figures.items()} | {
        "each": list(values)
    }


def interval(runs: ArrayLike) -> dict[str, Any]:
    """The mean over seeds of `runs` (seeds, ...), and Student's 95% interval for it. One seed gives no interval."""
    values = np.asarray(runs, dtype=float)
    if len(values) < 2:
        return {"mean": values[0].tolist(), "low": None, "high": None}
    mean, reach = values.mean(0), stats.t.ppf(0.975, len(values) - 1) * stats.sem(values)
    return {"mean": mean.tolist(), "low": (mean - reach).tolist(), "high": (mean + reach).tolist()}


def summarise(protocol: Protocol, out: Path, own: Iterable[str] = ()) -> dict[str, Any]:
    """Each arm's figures and curves, from the seeds that have used their whole budget so far."""
    arms = []
    for skill, method in protocol.arms(own):
        tracker = protocol.settings(skill)
        clip = skill_clip(skill)
        reference = Reference([clip], tracker.episode_seconds)
        longest = tracker.episode_seconds if clip.cyclic else min(tracker.episode_seconds, clip.seconds)
        histories, tests = {}, []
        for seed in protocol.seeds:
            folder = run_folder(out, skill, method, seed)
            log = folder / "metrics.jsonl"
            history = [json.loads(line) for line in log.read_text().splitlines()] if log.exists() else []
            if history and train_tracker.is_finished(history, tracker):
                histories[seed] = history
                policy = load_policy(folder / "model.safetensors")
                simulator = Simulator(tracker.physics_hz)
                tests.append(
                    measure(play(policy, reference, tracker.validation_episodes, simulator=simulator))
                )
        arm: dict[str, Any] = {"skill": skill, "method": method, "seeds": list(histories), "longest": longest}
        if histories:
            arm["samples_to_80"] = spread([samples_to_goal(history) for history in histories.values()])
            arm["length_area"] = spread([length_area(h, longest) for h in histories.values()])
            arm |= {name: spread([test[name] for test in tests]) for name in tests[0]}
            arm["cpu_seconds"] = spread([history[-1]["cpu_seconds"] for history in histories.values()])
            if (model := METHODS.get(method, METHODS["add"])[1]).startswith("prior"):
                arm["prior_loss"] = load_checkpoint(protocol.file_of(model, out), "prior").notes["validation"]
            names = ("samples", "success", "seconds", "guided_over_plain")
            arm["curves"] = [
                {name: [round(row[name], 3) for row in h] for name in names} for h in histories.values()
            ]
            if not tracker.patience:  # or the runs are of different lengths
                arm["intervals"] = {
                    name: interval([curve[name] for curve in arm["curves"]])
                    for name in ("success", "seconds")
                } | {"length_area": interval(arm["length_area"]["each"])}
        arms.append(arm)
    return {"format": FORMAT_VERSION, "protocol": as_json(protocol), "arms": arms}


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


# ------------------------------------------------------------------------------------------------------------
# Reading a handful of runs honestly: could the gap between two methods be the luck of their seeds?
# ------------------------------------------------------------------------------------------------------------


def wins(first: Sequence[float], second: Sequence[float]) -> float:
    """Over all pairs of a value from each, how often the first is the smaller. A tie counts a half."""
    return sum((a < b) + 0.5 * (a == b) for a in first for b in second)


@exercise
def chance_of_gap(first: Sequence[float], second: Sequence[float]) -> float:
    """How often the runs, dealt afresh into groups of these sizes, are at least as lopsided as they are now.

    A deal's lopsidedness is how far its `wins` lie from half the number of pairs, in either direction.
    Every way of choosing which runs form the first group counts once, the real one included.
    """
    runs, even = [*first, *second], len(first) * len(second) / 2
    gaps = []
    for chosen in itertools.combinations(range(len(runs)), len(first)):
        others = [run for index, run in enumerate(runs) if index not in chosen]
        gaps.append(abs(wins([runs[index] for index in chosen], others) - even))
    return sum(gap >= abs(wins(first, second) - even) for gap in gaps) / len(gaps)


# ------------------------------------------------------------------------------------------------------------
# `course ablate tracker`: how soon the two hardest skills are learned, and whether they stay learned.
# ------------------------------------------------------------------------------------------------------------


def ablate_tracker(runs: Path, preset: str) -> dict[str, Any]:
    """Each skill's own preset, and the backflip under the everyday one, on three seeds that did not tune it."""
    presets = train_tracker.PRESETS
    budget = {
        name: getattr(presets["backflip"], name)
        for name in ("skill", "start_from", "samples", "patience", "validation_episodes")
    }
    recipes = {
        "backflip": replace(presets["backflip"], seed=5),
        "double_kong": replace(presets["double_kong"], seed=8),
        "backflip, laptop preset": replace(presets["laptop"], seed=5, **budget),
    }

    def trial(name: str, settings: train_tracker.Settings) -> dict[str, Any]:
        folder = variant_folder(runs, name.replace(",", ""), str(settings.seed))
        policy, history = train_tracker.train(settings, folder, resume=True)
        after = list(itertools.dropwhile(lambda row: row["success"] < GOAL, history))
        held = list(itertools.takewhile(lambda row: row["success"] >= GOAL, reversed(history)))
        return {
            "cpu_seconds_to_80": after[0]["cpu_seconds"] if after else None,
            "cpu_seconds_to_stay": held[-1]["cpu_seconds"] if held else None,
            "lowest_after": min((row["success"] for row in after), default=None),
            "test": measure(play(policy, Reference([skill_clip(settings.skill)])))["success"],
            "curve": {key: [row[key] for row in history] for key in ("samples", "cpu_seconds", "success")},
        }

    recipes = recipes if preset == "laptop" else {"smoke": presets["smoke"]}
    return {
        "runs": {
            name: {
                f"seed {seed}": trial(name, replace(settings, seed=seed))
                for seed in range(settings.seed, settings.seed + 3)
            }
            for name, settings in recipes.items()
        }
    }
