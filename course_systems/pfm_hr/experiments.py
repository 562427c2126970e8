"""The measurements behind `course eval humanoid`."""

import math
import tempfile
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from scipy.spatial.transform import Rotation
from torch import Tensor

from course_lib.data.tiers import recorded
from course_lib.errors import CourseError
from course_lib.paths import asset
from course_lib.training.extending import labelled
from course_lib.training.harness import (
    compare,
    open_subject,
)
from course_lib.training.settings import updated
from course_systems.pfm_hr import g1, robot
from course_systems.pfm_hr.baselines import nearest_distance
from course_systems.pfm_hr.clip_files import read_clip
from course_systems.pfm_hr.clips import Clip, Reference
from course_systems.pfm_hr.data import (
    FLIPS,
    SKILLS,
    available_skills,
    corpus_clips,
    in_memory,
    pose_entries,
    read_clips,
    skill_clip,
    skill_of,
    split_folder,
)
from course_systems.pfm_hr.pgs import (
    SCORE_TIME,
    GaussianDenoiser,
    control_poses,
    jittered,
    pose_geometry_score,
)
from course_systems.pfm_hr.policy import (
    Controller,
    Episode,
    Policy,
    export_policy,
    load_policy,
    measure,
    play,
    shipped_policies,
)
from course_systems.pfm_hr.prior import Denoiser, PosePrior, flow_matching_loss, follow_flow, load_prior
from course_systems.pfm_hr.train_prior import PoseSettings, held_out_batch, load_poses
from course_systems.pfm_hr.train_tracker import Settings, clips_for
from course_systems.pfm_hr.transfer import OnnxPolicy, UnseenBody

# ------------------------------------------------------------------------------------------------------------
# How good a prior is: its loss, its PGS on real and on damaged motion, and its samples.
# ------------------------------------------------------------------------------------------------------------


@torch.no_grad()
def prior_scores(
    prior: PosePrior, clips: Sequence[Clip], data: str = "", others: Mapping[str, Denoiser] | None = None
) -> dict[str, Any]:
    """The prior on held-out `clips`, beside a Gaussian with the covariance of the same training poses.

    `data` is the folder that the prior learned from, if that was not the course's own corpus.
    `others` are further denoisers of poses that are standardised as the prior's are.
    """
    random = torch.Generator().manual_seed(0)
    corpus = in_memory(load_poses(PoseSettings(data=data))[0])
    motions = [control_poses(clip) for clip in clips]
    shaken = [jittered(poses, torch.randn(poses.shape, generator=random)) for poses in motions]
    real, noise = torch.cat(motions), torch.randn(500, corpus.shape[1], generator=random)

    def likeness(poses: Tensor) -> dict[str, float]:
        within = (poses.numpy() > g1.LOWER - 0.05) & (poses.numpy() < g1.UPPER + 0.05)
        return {
            "within_limits": float(within.all(axis=1).mean()),
            "nearest_training_pose_rad": float(nearest_distance(poses, corpus).median()),
        }

    def judged(denoiser: Denoiser) -> dict[str, Any]:
        def scores(motions: list[Tensor]) -> list[Tensor]:
            return [
                pose_geometry_score(denoiser, x[:-1], x[1:], SCORE_TIME)
                for x in map(prior.standardise, motions)
            ]

        clean, noisy, backwards = (
            scores(motions),
            scores(shaken),
            scores([poses.flip(0) for poses in motions]),
        )
        return {
            "loss": float(flow_matching_loss(denoiser, *held_out_batch(prior.standardise(real)))),
            "pgs_real": float(torch.cat(clean).median()),
            "pgs_jittered": float(torch.cat(noisy).median()),
            "pgs_reversed": float(torch.cat(backwards).median()),
            "real_over_jittered": float(torch.cat(clean).median() / torch.cat(noisy).median()),
            "real_over_jittered_by_clip": {
                clip.name: float(a.median() / b.median())
                for clip, a, b in zip(clips, clean, noisy, strict=True)
            },
            "samples": likeness(follow_flow(denoiser, noise, 32) * prior.spread + prior.mean),
        }

    denoisers: dict[str, Denoiser] = {
        "prior": prior,
        "gaussian": GaussianDenoiser(prior.standardise(corpus)),
        **(others or {}),
    }
    return compare(denoisers, judged) | {
        "held_out_poses": likeness(real[np.linspace(0, len(real) - 1, 500).astype(int)]),
    }


# ------------------------------------------------------------------------------------------------------------
# `course eval humanoid`: measure the shipped prior and policies afresh, each beside a trivial baseline.
# ------------------------------------------------------------------------------------------------------------

EPISODES = 32
HORIZONS = (10, 20, 30)  # seconds
MOST_CLIPS = 64  # of a user's folder, evenly spaced


def skill_scores(policy: Controller, clip: Clip) -> dict[str, dict[str, float]]:
    """Ten-second episodes with the policy, and with the PD controllers alone."""
    reference = Reference([clip])
    episodes = play(policy, reference, EPISODES)
    return {
        "policy": measure(episodes) | (flip_scores(episodes) if clip.name in FLIPS else {}),
        "pd_only": measure(play(None, reference, EPISODES)),
    }


def transfer_scores(policy: Policy, clip: Clip) -> dict[str, float]:
    """The policy's exported ONNX file, in the body that training never saw."""
    with tempfile.TemporaryDirectory() as folder:
        export_policy(policy, Path(folder, "policy.onnx"))
        exported = OnnxPolicy(Path(folder, "policy.onnx"))
    return measure(play(exported, Reference([clip]), EPISODES, simulator=UnseenBody()))


def flip_scores(episodes: Sequence[Episode]) -> dict[str, float]:
    """Whether flips are flips. Each figure is the worst among the episodes that finished."""
    rows = []
    for qpos in (episode.qpos for episode in episodes if not episode.failed):
        turns, lowest = Rotation.from_quat(qpos[:, 3:7], scalar_first=True), robot.clearance(qpos)
        steps = np.degrees((turns[1:] * turns[:-1].inv()).as_rotvec()[:, :2])  # (T, 2), about horizontal axes
        airborne = np.maximum(lowest[1:], lowest[:-1]) > 0.02
        rows.append(
            {
                "air_seconds": airborne.sum() / robot.CONTROL_HZ,
                "turn_degrees": np.linalg.norm(steps.sum(axis=0)),
                "turn_in_air_degrees": np.linalg.norm(steps[airborne].sum(axis=0)),
                "final_uprightness": turns[-1].as_matrix()[2, 2],  # the cosine of the pelvis's tilt
                "on_feet_alone": np.all((lowest > 0) | (lowest == robot.clearance(qpos, feet_only=True))),
            }
        )
    return {name: float(min(row[name] for row in rows)) for name in (rows[0] if rows else ())}


def horizon_scores(policy: Controller | None, clips: Sequence[Clip]) -> dict[str, dict[str, float]]:
    """A general policy at each horizon, on those of the `clips` that last so long."""
    scores = {}
    for seconds in HORIZONS:
        if long_enough := [clip for clip in clips if clip.cyclic or clip.seconds >= seconds]:
            episodes = play(
                policy,
                Reference(long_enough, seconds),
                math.ceil(EPISODES / len(long_enough)) * len(long_enough),
            )
            scores[f"{seconds}s"] = {"clips": len(long_enough), **measure(episodes)}
    return scores


def evaluate(
    weights: Path | None = None, data: Path | None = None, *, model: Callable[..., Any] | None = None
) -> dict[str, Any]:
    """The shipped prior and each skill's policy, or else the prior or the policy in `weights`.

    A skill without its policy or its recording is listed under "not_measured". "transfer" is each skill's
    success in the unseen body, by its randomised policy where one ships. `data` is a clip or a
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
    return _skill_report(skills) | {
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
        clips, split = _held_out(data, trained_on)
        prior = load_prior(weights, model)
        poses = prior_scores(prior, clips, trained_on)
        numbers = ("loss", "pgs_real", "pgs_jittered", "pgs_reversed")
        rows = {labelled("prior", prior): poses["prior"], "gaussian": poses["gaussian"]}
        scores = compare(rows, lambda row: {name: row[name] for name in numbers})
        return {"scores": scores, "poses": poses, "clips": len(clips), "split": split}
    known = {name: value for name, value in saved.settings.items() if name in vars(Settings())}
    settings = updated(Settings(), known)  # a run of the capstone's recipe has further settings
    policy = load_policy(weights, model)
    many = Path(settings.data).is_dir() if settings.data else settings.skill in ("general", "followers")
    if data or many:
        reading = settings.fps or None, settings.order, settings.up or None
        clips, split = _held_out(data, _where_now(settings.data, data), *reading)
    else:
        clips, split = clips_for(settings)[0], "its own clip"
    if not (general := horizon_scores(policy, clips) if len(clips) > 1 else {}):  # one clip, or short ones
        return _skill_report({clip.name: skill_scores(policy, clip) for clip in clips}) | {"split": split}
    alone = {f"{horizon}, PD alone": row for horizon, row in horizon_scores(None, clips).items()}
    return {"scores": general | alone, "split": split}


def _where_now(trained_on: str, data: Path | None) -> str:
    """A run's own data. If that is gone, a folder in `data` is taken to be it, moved."""
    return (
        str(data) if trained_on and not Path(trained_on).exists() and data and data.is_dir() else trained_on
    )


def _held_out(
    data: Path | None, trained_on: str, fps: float | None = None, order: str = "", up: str | None = None
) -> tuple[list[Clip], str]:
    """Clips to measure on, and which they are. Of the folder that a run learned from, only those held out."""
    own = Path(trained_on).resolve() if trained_on else None
    place = data.resolve() if data else own
    if place is None:
        return corpus_clips("test"), "test"
    fps, order, up = (fps, order, up) if place == own else (None, "", None)
    if place.is_file():
        return [read_clip(place, fps, order, up)], "the given clip"
    paths, split = [entry.files[0] for entry in pose_entries(place)], "all"
    if own and own.is_dir() and (place.is_relative_to(own) or own.is_relative_to(place)):
        seen = set(split_folder(own, [entry.files[0] for entry in pose_entries(own)])[0])
        paths, split = [path for path in paths if path not in seen], "validation"
    if not paths:
        raise CourseError(f"{place}: it has no G1 clip that the run did not train on. Give another --data.")
    return read_clips(paths[:: math.ceil(len(paths) / MOST_CLIPS)], fps), split
