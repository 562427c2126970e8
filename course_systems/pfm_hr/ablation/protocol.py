"""What the study compares: the methods, skills, seeds and budget, fixed before any run."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

from course_lib.errors import CourseError
from course_lib.paths import asset
from course_lib.training.settings import Counts, Seed
from course_systems.pfm_hr import train_distance, train_prior, train_tracker
from course_systems.pfm_hr.policy.loading import load_policy


class Method(NamedTuple):
    """One way to reward the robot."""

    guide: Any = "none"  # a `Guide`'s kind
    model: str = ""  # what the guide scores with


METHODS = {
    "add": Method(),
    "pdf_hr": Method("pdf_hr", "distance"),
    "fm_recon": Method("fm_recon", "prior"),
    "pgs": Method("pgs", "prior"),
    # The paper's ablations: fewer poses, and v-prediction.
    "pgs_half": Method("pgs", "prior_half"),
    "pgs_quarter": Method("pgs", "prior_quarter"),
    "pgs_v": Method("pgs", "prior_v"),
    # Controls: PDF-HR's bonus with no prior, and ADD with a discriminator that stops learning.
    "pdf_hr_constant": Method("constant"),
    "add_fixed": Method(),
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
