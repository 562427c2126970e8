"""An iteration of our PPO against Stable-Baselines3's, on the same robot, networks and batch."""

from functools import partial
from typing import Any

import numpy as np
import torch

from course_lib.errors import CourseError
from course_systems.pfm_hr.clips import Reference
from course_systems.pfm_hr.data import studio
from course_systems.pfm_hr.env import TrackingEnvironment, tracking_reward
from course_systems.pfm_hr.ppo import Learner, LearnerSettings
from course_tools.bench.timing import compared, peer_module, require_agreement, take_turns

LAPTOP = LearnerSettings()


def work_done(samples: int, optimiser: torch.optim.Optimizer) -> dict[str, int]:
    """What an iteration came to, as its optimiser saw it."""
    return {
        "samples": samples,
        "gradient_steps": int(max(moments["step"] for moments in optimiser.state.values())),
        "weights": sum(weight.numel() for weight in optimiser.state),
    }


def require_same_task(separate: Any, reference: Reference) -> None:
    """From the same frames and with the same actions, the robots must see and earn the same, alone or batched."""
    batched = TrackingEnvironment(reference, separate.num_envs)
    batched.frames = np.concatenate([alone.robot.frames for alone in separate.envs])
    batched.state = reference.placed_at(batched.frames)
    actions = np.random.default_rng(0).normal(size=(separate.num_envs, 29))
    step = batched.step(actions)
    seen, rewards, *_ = zip(
        *(alone.step(a) for alone, a in zip(separate.envs, actions, strict=True)), strict=True
    )
    ours = np.column_stack([step.observation, tracking_reward(step.state, reference[step.frames])])
    peer = np.column_stack([np.stack(seen), rewards])
    require_agreement("Observations and rewards", torch.tensor(ours), torch.tensor(peer))


def run(settings: LearnerSettings = LAPTOP, rounds: int = 3) -> dict[str, Any]:
    peer_module("stable_baselines3", "stable-baselines3")
    from course_tools.bench.ppo_peer import AllRobots, peer_learner, separate_robots

    reference, samples = Reference([studio.walk()]), settings.robots * settings.steps
    separate = separate_robots(reference, settings)
    require_same_task(separate, reference)
    ours = Learner(reference, settings)
    peers = {
        "peer": peer_learner(separate, settings),
        "peer on our environment": peer_learner(
            AllRobots(TrackingEnvironment(reference, settings.robots)), settings
        ),
    }
    sides: dict[str, Any] = {"ours": ours.iterate}
    sides |= {name: partial(peer.learn, samples, reset_num_timesteps=False) for name, peer in peers.items()}
    for side in sides.values():
        side()
    work = work_done(ours.samples, ours.optimiser)
    for peer in peers.values():
        if (theirs := work_done(peer.num_timesteps, peer.policy.optimizer)) != work:
            raise CourseError(f"Our PPO did {work} and the peer's {theirs}, so no time is given.")
    seconds = take_turns(sides, rounds)
    return compared(seconds) | {
        "work": work,
        "samples_a_second": {name: samples / spent for name, spent in seconds.items()},
        "ratio_on_our_environment": seconds["peer on our environment"] / seconds["ours"],
    }
