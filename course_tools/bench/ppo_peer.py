"""The tracking task as Gymnasium and Stable-Baselines3 see it. Importing this needs both."""

from typing import Any

import gymnasium
import numpy as np
import torch
from stable_baselines3 import PPO
from stable_baselines3.common.logger import Logger
from stable_baselines3.common.vec_env import DummyVecEnv, VecEnv, VecNormalize

from course_systems.pfm_hr import g1
from course_systems.pfm_hr.clips import Reference
from course_systems.pfm_hr.env import OBSERVATION_SIZE, Simulator, TrackingEnvironment, tracking_reward
from course_systems.pfm_hr.env.control import ACTION_BOUND
from course_systems.pfm_hr.ppo import LearnerSettings


class OneRobot(gymnasium.Env):
    """One robot to an environment, as Gymnasium has it, with our physics, observation and reward."""

    observation_space = gymnasium.spaces.Box(-np.inf, np.inf, (OBSERVATION_SIZE,))
    action_space = gymnasium.spaces.Box(-ACTION_BOUND, ACTION_BOUND, (len(g1.JOINTS),))

    def __init__(self, robot: TrackingEnvironment) -> None:
        self.robot = robot

    def reset(self, **options: Any) -> tuple[np.ndarray, dict]:
        return self.robot.observation[0], {}  # it has already started again, as its episode ended

    def step(self, action: np.ndarray) -> tuple[np.ndarray, float, bool, bool, dict]:
        step = self.robot.step(action[None])
        reward = tracking_reward(step.state, self.robot.reference[step.frames])
        return step.observation[0], float(reward[0]), bool(step.failed[0]), bool(step.ended[0]), {}


class AllRobots(DummyVecEnv):
    """Our batched environment in the peer's clothes, which leaves only the two learners to differ."""

    def __init__(self, robots: TrackingEnvironment) -> None:
        super().__init__([lambda: OneRobot(robots)] * len(robots.frames))
        self.robots = robots

    def reset(self) -> np.ndarray:
        return self.robots.observation

    def step_wait(self) -> Any:
        step = self.robots.step(self.actions)
        notes = [
            {"terminal_observation": seen, "TimeLimit.truncated": not failed} if ended else {}
            for seen, failed, ended in zip(step.observation, step.failed, step.ended, strict=True)
        ]
        rewards = tracking_reward(step.state, self.robots.reference[step.frames])
        return self.robots.observation, rewards, step.ended, notes


def separate_robots(reference: Reference, settings: LearnerSettings) -> DummyVecEnv:
    simulator = Simulator(settings.physics_hz)
    robots = [
        TrackingEnvironment(reference, 1, settings.actions, simulator, n) for n in range(settings.robots)
    ]
    return DummyVecEnv([lambda robot=robot: OneRobot(robot) for robot in robots])  # type: ignore[misc]


def peer_learner(environments: VecEnv, settings: LearnerSettings) -> PPO:
    learner = PPO(
        "MlpPolicy",
        VecNormalize(environments, norm_reward=False, clip_obs=5),
        learning_rate=settings.learning_rate,
        n_steps=settings.steps,
        batch_size=settings.minibatch,
        n_epochs=settings.ppo.epochs,
        gamma=settings.ppo.gamma,
        gae_lambda=settings.ppo.lam,
        clip_range=settings.ppo.clip,
        policy_kwargs={"net_arch": list(settings.hidden), "activation_fn": torch.nn.ReLU},
        device="cpu",
    )
    learner.policy.log_std.requires_grad_(False)  # our noise is fixed too
    learner.set_logger(Logger(None, []))
    return learner
