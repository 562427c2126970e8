"""How good a policy is: on its skill, in another body, and on clips that it never saw."""

import math
import tempfile
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from scipy.spatial.transform import Rotation

from course_systems.pfm_hr import robot
from course_systems.pfm_hr.clips import Clip, Reference
from course_systems.pfm_hr.data.skills import FLIPS
from course_systems.pfm_hr.env.simulator import Simulator
from course_systems.pfm_hr.policy.metrics import measure
from course_systems.pfm_hr.policy.network import Policy
from course_systems.pfm_hr.policy.onnx import OnnxPolicy, export_policy
from course_systems.pfm_hr.policy.rollout import Controller, Episode, play
from course_systems.pfm_hr.robot import CONTROL_HZ
from course_systems.pfm_hr.transfer.deployment import Late, tried_in
from course_systems.pfm_hr.transfer.unseen_body import UnseenBody

EPISODES = 32
LATE_EPISODES = 8  # at most, from frames evenly spaced along the clip
HORIZONS = (10, 20, 30)  # seconds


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


def latency_scores(policy: Policy, clip: Clip, seconds: float = 5.0) -> dict[str, float]:
    """One robot at a time, run by `control_loop`, with every command a whole control step late."""
    reference = Reference([clip], seconds)
    simulator = Simulator(boxes=reference.boxes)
    frames = reference.starts[0]
    episodes = []
    for start in frames[:: math.ceil(len(frames) / LATE_EPISODES)]:
        steps = int(reference.episode_end(start)) - start
        episodes.append(tried_in(Late(simulator, 1 / CONTROL_HZ), policy.act, reference, start, steps))
    return measure(episodes)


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
