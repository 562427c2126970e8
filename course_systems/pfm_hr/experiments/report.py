"""`course eval humanoid`: the shipped prior and policies, or a run's, each beside a simple baseline."""

import math
from collections.abc import Callable
from pathlib import Path
from typing import Any

from course_lib.data.tiers import recorded
from course_lib.errors import CourseError
from course_lib.paths import asset
from course_lib.training.extending import labelled
from course_lib.training.harness import compare, open_subject
from course_lib.training.settings import updated
from course_systems.pfm_hr import train_tracker
from course_systems.pfm_hr.clips import Clip
from course_systems.pfm_hr.data.corpus import corpus_clips
from course_systems.pfm_hr.data.folders import read_clips, split_folder
from course_systems.pfm_hr.data.pose_store import pose_entries
from course_systems.pfm_hr.data.skills import SKILLS, available_skills, skill_clip, skill_of
from course_systems.pfm_hr.experiments.poses import prior_scores
from course_systems.pfm_hr.experiments.tracking import (
    horizon_scores,
    latency_scores,
    skill_scores,
    transfer_scores,
)
from course_systems.pfm_hr.policy.loading import load_policy, shipped_policies
from course_systems.pfm_hr.prior.network import load_prior
from course_systems.pfm_hr.train_tracker import Reading

MOST_CLIPS = 64  # of a user's folder, evenly spaced


def evaluate(
    weights: Path | None = None, data: Path | None = None, *, model: Callable[..., Any] | None = None
) -> dict[str, Any]:
    """The shipped prior and each skill's policy, or else the prior or the policy in `weights`.

    A skill without its policy or its recording is listed under "not_measured". "transfer" is each skill's
    success in the unseen body, by its randomised policy where one ships. "one_step_late" sets each randomised policy
    beside its plain twin, under an action delay. `data` is a clip or a
    folder of clips to measure on, in place of the run's own; without `weights`, the shipped prior is measured.
    `model` is the class that `weights` were trained in, if that is your own. To measure any other controller or
    denoiser, hand it to `skill_scores`, `horizon_scores` or `prior_scores`.
    """
    if weights or data:
        return _evaluate_run(weights or asset("weights/prior.safetensors"), data, model)
    shipped, held_out = shipped_policies(), corpus_clips("test")
    names = [name for name in shipped if skill_of(name) in available_skills()]
    skills = {name: skill_scores(load_policy(name), skill_clip(skill_of(name))) for name in names}
    for name in names if recorded("g1_body") else ():
        skills[name]["unseen_body"] = transfer_scores(load_policy(name), skill_clip(skill_of(name)))
    twins = [name for name in names if f"{skill_of(name)}_robust" in names and not name.endswith("_add")]
    return _skill_report(skills) | {
        "one_step_late": {
            name: latency_scores(load_policy(name), skill_clip(skill_of(name))) for name in twins
        },
        "not_measured": {
            name: "its recording is not on this computer" if name in shipped else "no policy ships for it"
            for name in SKILLS
            if name not in skills
        },
        "poses": prior_scores(load_prior(), held_out),
    }


def _skill_report(skills: dict[str, dict[str, dict[str, float]]]) -> dict[str, Any]:
    def column(who: str, metric: str) -> dict[str, float]:
        return {name: scores[who][metric] for name, scores in skills.items()}

    table = {"success": column("policy", "success"), "PD alone, success": column("pd_only", "success")}
    table |= {metric: column("policy", metric) for metric in ("seconds", "joint_error_rad", "foot_sink_m")}
    unseen = {
        name: scores["unseen_body"]["success"] for name, scores in skills.items() if "unseen_body" in scores
    }
    plain = {name: rate for name, rate in unseen.items() if not name.endswith("_robust")}
    return {
        "success": table["success"],
        "transfer": {name: unseen.get(f"{name}_robust", rate) for name, rate in plain.items()},
        "transfer_without_randomisation": plain,
        "scores": table | ({"unseen body, success": unseen} if unseen else {}),
        "skills": skills,
    }


def _evaluate_run(given: Path, data: Path | None, model: Callable[..., Any] | None) -> dict[str, Any]:
    """A prior is scored on held-out clips; a policy on its own clip; a general policy on held-out clips."""
    saved = open_subject(given, data, "tracker", "prior")
    weights = saved.weights or given
    if saved.kind == "prior":
        trained_on = _where_now(saved.settings["data"], data)
        clips, split = _held_out(data, trained_on, Reading())
        prior = load_prior(weights, model)
        poses = prior_scores(prior, clips, trained_on)
        numbers = ("loss", "pgs_real", "pgs_jittered", "pgs_reversed")
        rows = {labelled("prior", prior): poses["prior"], "gaussian": poses["gaussian"]}
        scores = compare(rows, lambda row: {name: row[name] for name in numbers})
        return {"scores": scores, "poses": poses, "clips": len(clips), "split": split}
    known = {name: value for name, value in saved.settings.items() if name in vars(train_tracker.LAPTOP)}
    settings = updated(train_tracker.LAPTOP, known)  # a run of the capstone's recipe has further settings
    policy = load_policy(weights, model)
    many = Path(settings.data).is_dir() if settings.data else settings.skill in ("general", "followers")
    if data or many:
        clips, split = _held_out(data, _where_now(settings.data, data), settings.reading)
    else:
        clips, split = train_tracker.clips_for(settings)[0], "its own clip"
    if not (general := horizon_scores(policy, clips) if len(clips) > 1 else {}):  # one clip, or short ones
        return _skill_report({clip.name: skill_scores(policy, clip) for clip in clips}) | {"split": split}
    alone = {f"{horizon}, PD alone": row for horizon, row in horizon_scores(None, clips).items()}
    return {"scores": general | alone, "split": split}


def _where_now(trained_on: str, data: Path | None) -> str:
    """A run's own data. If that is gone, a folder in `data` is taken to be it, moved."""
    return (
        str(data) if trained_on and not Path(trained_on).exists() and data and data.is_dir() else trained_on
    )


def _held_out(data: Path | None, trained_on: str, reading: Reading) -> tuple[list[Clip], str]:
    """Clips to measure on, and which they are. Of the folder that a run learned from, only those held out."""
    own = Path(trained_on).resolve() if trained_on else None
    place = data.resolve() if data else own
    if place is None:
        return corpus_clips("test"), "test"
    reading = reading if place == own else Reading()
    if place.is_file():
        return [reading.read(place)], "the given clip"
    paths, split = [entry.files[0] for entry in pose_entries(place)], "all"
    if own and own.is_dir() and (place.is_relative_to(own) or own.is_relative_to(place)):
        seen = set(split_folder(own, [entry.files[0] for entry in pose_entries(own)])[0])
        paths, split = [path for path in paths if path not in seen], "validation"
    if not paths:
        raise CourseError(f"{place}: it has no G1 clip that the run did not train on. Give another --data.")
    return read_clips(paths[:: math.ceil(len(paths) / MOST_CLIPS)], reading.fps or None), split
