"""`course eval capstone`: the policy on generated followers whose leaders no system has trained on."""

import math
from pathlib import Path
from typing import Any

from course_lib.duet.model import load_duet
from course_lib.errors import CourseError
from course_lib.humanoid.episodes import measure, play
from course_lib.humanoid.policy import Policy, load_policy
from course_lib.humanoid.reference import Reference
from course_lib.humanoid.retarget import retarget_dancer
from course_lib.showcase.acts import DEMO_LEADER, DEMO_SECONDS, follower_for, studio_act
from course_lib.showcase.train_capstone import follower_clips, recorded_acts, studio_acts

EPISODES = 8  # for each ten-second piece


def demo_scores(policy: Policy, episodes: int = 32) -> dict[str, float]:
    """The whole of the follower in `course demo`."""
    clip = retarget_dancer(follower_for(load_duet(), studio_act(DEMO_LEADER, DEMO_SECONDS)))
    return measure(play(policy, Reference([clip], clip.seconds), episodes))


def evaluate(weights: Path | None = None, data: Path | None = None) -> dict[str, Any]:
    """Every piece counts, however fast it turns. The baselines are no policy, and the one it started from."""
    if data:
        raise CourseError(
            f"{data}: the capstone is measured on followers that it generates. Leave out --data."
        )
    own = load_policy(weights or "capstone")
    policies = {"policy": own, "dance": load_policy("dance"), "PD": None}
    scores: dict[str, Any] = {}
    pieces: dict[str, float] = {}
    for kind, acts in (("studio", studio_acts("test")), ("recorded", recorded_acts("test"))):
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
