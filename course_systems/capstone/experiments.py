"""`course eval capstone`: the policy on generated followers whose leaders no system has trained on."""

import math
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from course_lib.errors import CourseError
from course_systems.capstone.dances import follower_clips, recorded_inputs, studio_inputs
from course_systems.capstone.demo import follower_for
from course_systems.capstone.inputs import DEMO_LEADER, DEMO_SECONDS, studio_input
from course_systems.pfm_hr.clips import Reference
from course_systems.pfm_hr.policy.loading import load_policy
from course_systems.pfm_hr.policy.metrics import measure
from course_systems.pfm_hr.policy.network import Policy
from course_systems.pfm_hr.policy.rollout import Controller, play
from course_systems.pfm_hr.retarget.solver import retarget_dancer
from course_systems.reactdance.diffusion import load_duet

EPISODES = 8  # for each ten-second piece


def demo_scores(policy: Policy, episodes: int = 32) -> dict[str, float]:
    """The whole of the follower in `course demo`."""
    clip = retarget_dancer(follower_for(load_duet(), studio_input(DEMO_LEADER, DEMO_SECONDS)))
    return measure(play(policy, Reference([clip], clip.seconds), episodes))


def evaluate(
    weights: Path | None = None,
    data: Path | None = None,
    *,
    model: Callable[..., Policy] | None = None,
    others: Mapping[str, Controller] | None = None,
) -> dict[str, Any]:
    """Every piece counts, however fast it turns. The baselines are two of its ancestors, and no policy.

    `model` is the class that `weights` were trained in, if that is your own. Each of `others` gets rows too.
    """
    if data:
        raise CourseError(
            f"{data}: the capstone is measured on followers that it generates. Leave out --data."
        )
    own = load_policy(weights or "general", model)
    ancestors = {name: load_policy(name) for name in ("capstone", "dance")}
    policies = {"policy": own, **ancestors, "PD": None, **(others or {})}
    scores: dict[str, Any] = {}
    pieces: dict[str, float] = {}
    for kind, acts in (("studio", studio_inputs("test")), ("recorded", recorded_inputs("test"))):
        clips = follower_clips(acts, fastest_turn=math.inf)
        if not clips:
            continue
        reference = Reference(clips)
        for name, policy in policies.items():
            episodes = play(policy, reference, EPISODES * len(clips))
            scores[f"{kind}, {name}"] = {"pieces": len(clips)} | measure(episodes)
            if name == "policy":
                pieces |= {c.name: measure(episodes[k :: len(clips)])["success"] for k, c in enumerate(clips)}
    scores["demo, policy"] = demo_scores(own)
    return {"scores": scores, "success_by_piece": pieces}
