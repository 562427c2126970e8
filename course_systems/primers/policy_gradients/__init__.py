"""From REINFORCE to PPO, on an inverted pendulum. Taught in chapter 11b."""

from course_systems.primers.policy_gradients.advantages import Critic
from course_systems.primers.policy_gradients.pendulum import LENGTH, STEP
from course_systems.primers.policy_gradients.ppo import before_and_after
from course_systems.primers.policy_gradients.rollout import Move, Rollout

__all__ = ["LENGTH", "STEP", "Critic", "Move", "Rollout", "before_and_after"]
