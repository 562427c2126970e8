"""One iteration of learning to track: act, reward, and improve the policy."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

import numpy as np
import torch
from torch import Tensor, nn

from course_lib.errors import CourseError
from course_lib.humanoid import add, ppo
from course_lib.humanoid.control import ActionKind
from course_lib.humanoid.environment import Step, TrackingEnvironment
from course_lib.humanoid.observation import OBSERVATION_SIZE
from course_lib.humanoid.policy import Policy, mlp
from course_lib.humanoid.reference import Reference
from course_lib.humanoid.robot import CONTROL_HZ, PHYSICS_HZ
from course_lib.humanoid.simulator import Simulator
from course_lib.humanoid.states import State
from course_lib.humanoid.tracking import tracking_reward
from course_lib.training.precision import check_precision

# Tracking rewards (B,), joints before and after each step (B, 29), and reference frames (B,), to new rewards.
Modulator = Callable[[Tensor, Tensor, Tensor, Tensor], Tensor]


@dataclass(frozen=True)
class LearnerSettings:
    reward: Literal["deepmimic", "add"] = "deepmimic"
    actions: ActionKind = "residual"
    hidden: tuple[int, ...] = (256, 128)
    robots: int = 128
    steps: int = 16  # for each robot, in one iteration
    epochs: int = 4
    minibatch: int = 512
    learning_rate: float = 6e-4
    gamma: float = 0.95
    lam: float = 0.7
    clip: float = 0.3
    discriminator_epochs: int = 1
    discriminator_rate: float = 2.5e-4
    replay_size: int = 0
    physics_hz: int = PHYSICS_HZ
    threads: int = 1
    seed: int = 0
    # `ScaledLearner` acts on the rest.
    processes: int = 1  # that share `robots`, `minibatch` and `replay_size`; the launcher's count sets it
    accumulate: int = 1  # pieces that a process cuts its share of a minibatch into, to save memory
    precision: str = "fp32"  # of the hidden layers; or bf16, or auto: bf16 on a GPU that has it
    gpu: bool = False  # run the networks on one, if there is one. The physics stays on the CPU

    def __post_init__(self) -> None:
        for name, choices in (("reward", ("deepmimic", "add")), ("actions", ("residual", "absolute"))):
            if (value := getattr(self, name)) not in choices:
                raise CourseError(f"The setting {name} cannot be {value!r}. Choose {' or '.join(choices)}.")
        self._require_positive("robots", "steps", "epochs", "minibatch", "threads", "processes", "accumulate")
        check_precision(self.precision)
        if self.precision == "fp16":
            raise CourseError(
                "The tracker's gradient penalty is not safe in fp16. Set precision to bf16 or auto."
            )

    def _require_positive(self, *names: str) -> None:
        for name in names:
            if not (value := getattr(self, name)) > 0:
                raise CourseError(f"The setting {name} cannot be {value}. Give a number above 0.")


class Learner(nn.Module):
    """A policy with all that trains it. Give it a `policy` to go on from one that already has skills."""

    CRITIC_HEAD_START = 5  # iterations in which a trained policy waits for its new critic

    def __init__(
        self,
        reference: Reference,
        settings: LearnerSettings,
        modulator: Modulator | None = None,
        policy: Policy | None = None,
    ) -> None:
        super().__init__()
        torch.manual_seed(settings.seed)
        self.settings, self.reference, self.modulator = settings, reference, modulator
        simulator = Simulator(settings.physics_hz, settings.threads)
        self.environment = TrackingEnvironment(
            reference, settings.robots, settings.actions, simulator, settings.seed
        )
        self.policy = policy or Policy(settings.hidden, settings.actions)
        self.critic = mlp([OBSERVATION_SIZE, *settings.hidden, 1], output_scale=0.1)
        self.discriminator = add.Discriminator(settings.hidden, settings.replay_size)
        actor_and_critic = [*self.policy.parameters(), *self.critic.parameters()]
        self.optimiser = torch.optim.Adam(actor_and_critic, lr=settings.learning_rate, fused=True)
        self.optimiser.add_param_group(
            {
                "params": self.discriminator.parameters(),
                "lr": settings.discriminator_rate,
                "weight_decay": 1e-4,
            }
        )
        self.iterations = 0
        self.head_start = self.CRITIC_HEAD_START if policy else 0
        if policy:  # let the new clip move the old statistics, but slowly
            policy.normaliser.count.clamp_(max=500_000)
        else:
            self.policy.normaliser.update(torch.from_numpy(self.environment.observation))

    @property
    def samples(self) -> int:
        return self.iterations * self.settings.robots * self.settings.steps

    def iterate(self) -> dict[str, float]:
        """Collect `robots` × `steps` samples and learn from them. Returns figures for the learning curve."""
        # An iteration's random numbers depend only on the seed and its number, which makes resuming exact.
        self.environment.random = np.random.default_rng([self.settings.seed, self.iterations + 1])
        torch.manual_seed(int(self.environment.random.integers(2**62)))
        observations, actions, log_probs, steps = self.collect()
        plain = self.tracking_rewards(steps)
        rewards = self.modulated(plain, steps)
        advantages, returns = self.advantages(observations, rewards, steps)
        normalised = self.policy.normaliser(observations)
        parts = (normalised, actions, log_probs, advantages, returns)
        self.improve(ppo.Batch(*(part.flatten(0, 1) for part in parts)))
        self.policy.normaliser.update(observations.flatten(0, 1))
        self.iterations += 1
        ages = np.concatenate([step.age[step.ended] for step in steps])
        return {
            "samples": self.samples,
            "episodes": len(ages),
            "episode_seconds": float(ages.mean() if len(ages) else steps[-1].age.mean()) / CONTROL_HZ,
            "reward": float(plain.mean()),
            "guided_over_plain": float(rewards.sum() / plain.sum()),
            "blow_ups": self.environment.blow_ups,
        }

    @torch.no_grad()
    def collect(self) -> tuple[Tensor, Tensor, Tensor, list[Step]]:
        """Act with noise for T steps. Returns observations (T, N, O), actions (T, N, 29), log-probs (T, N)."""
        record, steps = [], []
        for _ in range(self.settings.steps):
            observation = torch.from_numpy(self.environment.observation)
            means = self.policy(observation)
            actions = means + torch.randn_like(means)
            record.append((observation, actions, ppo.log_prob(actions, means)))
            steps.append(self.environment.step(actions.numpy()))
        observations, actions, log_probs = (torch.stack(part) for part in zip(*record, strict=True))
        return observations, actions, log_probs, steps

    def tracking_rewards(self, steps: list[Step]) -> Tensor:
        """(T·N,) rewards. ADD's discriminator gives them, and then learns from the same differences."""
        state = State.joined([step.state for step in steps])
        target = self.reference[np.concatenate([step.frames for step in steps])]
        if self.settings.reward == "deepmimic":
            return torch.from_numpy(tracking_reward(state, target)).float()
        differences = add.tracking_features(target) - add.tracking_features(state)
        self.discriminator.take_in(differences)
        with torch.no_grad():
            rewards = add.add_reward(self.discriminator, state, target)
        for rows in self._minibatches(len(differences), self.settings.discriminator_epochs):
            self._descend(self.discriminator.loss(self.discriminator.negatives(differences[rows])))
        return rewards

    def modulated(self, rewards: Tensor, steps: list[Step]) -> Tensor:
        """The (T·N,) rewards after the pose prior, if there is one, has had its say."""
        if self.modulator is None:
            return rewards
        before = torch.from_numpy(np.concatenate([step.previous_joints for step in steps])).float()
        after = torch.from_numpy(np.concatenate([step.state.joints for step in steps])).float()
        return self.modulator(rewards, before, after, _stacked(steps, "frames").flatten())

    @torch.no_grad()
    def advantages(self, observations: Tensor, rewards: Tensor, steps: list[Step]) -> tuple[Tensor, Tensor]:
        """Standardised advantages and the critic's targets, both (T, N)."""
        gamma, lam = self.settings.gamma, self.settings.lam
        values, next_values = (
            self.critic(self.policy.normaliser(seen)).squeeze(-1)
            for seen in (observations, _stacked(steps, "observation"))
        )
        rewards = (1 - gamma) * rewards.view_as(values)  # so that a value is about the size of one reward
        failed, ended = _stacked(steps, "failed"), _stacked(steps, "ended")
        advantages = ppo.gae(rewards, values, next_values, failed, ended, gamma, lam)
        standardised = (advantages - advantages.mean()) / (advantages.std() + 1e-8)
        return standardised.clamp(-4, 4), advantages + values

    def improve(self, batch: ppo.Batch) -> None:
        """Several passes over the batch, one gradient step for each minibatch."""
        self.policy.requires_grad_(self.iterations >= self.head_start)
        for rows in self._minibatches(len(batch.actions), self.settings.epochs):
            self._descend(ppo.ppo_loss(self.policy.actor, self.critic, batch[rows], self.settings.clip))

    def _minibatches(self, size: int, epochs: int) -> list[Tensor]:
        return [rows for _ in range(epochs) for rows in torch.randperm(size).split(self.settings.minibatch)]

    def _descend(self, loss: Tensor) -> None:
        """One step. Only the networks that `loss` depends on get a gradient, so only they move."""
        self._require_finite(loss)
        self.optimiser.zero_grad()
        loss.backward()
        self.optimiser.step()

    def _require_finite(self, loss: Tensor) -> None:
        if not loss.isfinite():
            raise CourseError(
                f"The loss became {loss.item()} after {self.samples} samples. Lower the learning rate."
            )


def _stacked(steps: list[Step], field: str) -> Tensor:
    return torch.from_numpy(np.stack([getattr(step, field) for step in steps]))
