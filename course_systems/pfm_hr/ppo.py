"""Learning to track: PPO's losses, the learner that applies them, and its state."""

import copy
from collections.abc import Callable, Iterable
from dataclasses import KW_ONLY, dataclass, replace
from typing import Literal

import numpy as np
import torch
from torch import Tensor, nn

from course_lib.errors import CourseError
from course_lib.exercise import exercise
from course_lib.settings import device_name
from course_lib.training import distributed
from course_lib.training.devices import check_precision, compute_dtype
from course_lib.training.settings import Count, Counts, Natural, Positive, Seed, Share
from course_lib.training.state import optimiser_tensors, restore_optimiser, section
from course_systems.pfm_hr import add
from course_systems.pfm_hr.clips import Reference
from course_systems.pfm_hr.env import (
    ACTION_BOUND,
    OBSERVATION_SIZE,
    ActionKind,
    RetryingEnvironment,
    Simulator,
    Step,
    WarpSimulator,
    lenient_reward,
    tracking_reward,
)
from course_systems.pfm_hr.policy import Policy, RunningNormaliser, mlp, run_on
from course_systems.pfm_hr.rewards import Modulator, Reward
from course_systems.pfm_hr.robot import CONTROL_HZ, PHYSICS_HZ, State
from course_systems.pfm_hr.transfer import RandomisedEnvironment

# ------------------------------------------------------------------------------------------------------------
# Proximal policy optimisation (Schulman et al., 2017), for a Gaussian policy of unit variance.
# ------------------------------------------------------------------------------------------------------------


@dataclass
class Batch:
    """B samples to learn from. Indexing picks some of them."""

    observations: Tensor  # (B, O), normalised
    actions: Tensor  # (B, A)
    log_probs: Tensor  # (B,), under the policy that acted
    advantages: Tensor  # (B,), standardised
    returns: Tensor  # (B,), what the critic should have said

    def __getitem__(self, which: Tensor) -> "Batch":
        return Batch(*(part[which] for part in vars(self).values()))


def log_prob(actions: Tensor, means: Tensor) -> Tensor:
    """The log-density (B,) of `actions` (B, A) under N(means, I), less a constant that cancels in ratios."""
    return -0.5 * (actions - means).square().sum(dim=-1)


@exercise
def gae(
    rewards: Tensor,
    values: Tensor,
    next_values: Tensor,
    failed: Tensor,
    ended: Tensor,
    gamma: float,
    lam: float,
) -> Tensor:
    """Generalised advantage estimates (T, N), for T steps of N robots. Every tensor is (T, N).

    `values` and `next_values` are the critic's, for the states before and after each step. `ended` is
    True where the step was an episode's last, and `failed` where that was a fall and not a time limit.
    """
    td_errors = rewards + gamma * next_values * ~failed - values
    advantages = torch.zeros_like(rewards)
    later = torch.zeros_like(rewards[0])
    for t in reversed(range(len(rewards))):
        later = advantages[t] = td_errors[t] + gamma * lam * later * ~ended[t]
    return advantages


@exercise
def clipped_surrogate(log_probs: Tensor, old_log_probs: Tensor, advantages: Tensor, clip: float) -> Tensor:
    """PPO's policy loss: one number, to be minimised. The three tensors are (B,)."""
    ratio = (log_probs - old_log_probs).exp()
    return -torch.minimum(ratio * advantages, ratio.clamp(1 - clip, 1 + clip) * advantages).mean()


@exercise
def ppo_loss(actor: nn.Module, critic: nn.Module, batch: Batch, clip: float) -> Tensor:
    """The clipped surrogate, plus the critic's mean squared error, plus 10 times `out_of_bounds`.

    `actor` maps observations (B, O) to mean actions (B, A), and `critic` maps them to values (B, 1).
    """
    means = actor(batch.observations)
    surrogate = clipped_surrogate(log_prob(batch.actions, means), batch.log_probs, batch.advantages, clip)
    value_error = (critic(batch.observations).squeeze(-1) - batch.returns).square().mean()
    return surrogate + value_error + 10 * out_of_bounds(means)


def out_of_bounds(means: Tensor) -> Tensor:
    """A penalty on mean actions (B, A) so large that the motors could not tell them from larger ones."""
    return (means.abs() / ACTION_BOUND - 1).relu().square().sum(dim=-1).mean()


# ------------------------------------------------------------------------------------------------------------
# One iteration of learning to track: act, reward, and improve the policy.
# ------------------------------------------------------------------------------------------------------------

REWARDS = {"deepmimic": tracking_reward, "add": None, "lenient": lenient_reward}  # ADD's is learned


@dataclass(frozen=True)
class LearnerSettings:
    reward: Literal["deepmimic", "add", "lenient"] = "deepmimic"
    actions: ActionKind = "residual"
    hidden: Counts = (256, 128)
    robots: Count = 128
    steps: Count = 16  # for each robot, in one iteration
    epochs: Count = 4
    minibatch: Count = 512
    learning_rate: Positive = 6e-4
    gamma: Share = 0.95
    lam: Share = 0.7
    clip: Positive = 0.3
    discriminator_epochs: Natural = 1
    discriminator_rate: Positive = 2.5e-4
    replay_size: Natural = 0
    physics_hz: Count = PHYSICS_HZ
    threads: Count = 1
    seed: Seed = 0
    # The rest are for the paper's scale.
    processes: Count = 1  # that share `robots`, `minibatch` and `replay_size`; the launcher's count sets it
    accumulate: Count = 1  # pieces that a process cuts its share of a minibatch into, to save memory
    precision: str = "fp32"  # of the hidden layers; or bf16, or auto: bf16 on a GPU that has it
    gpu: bool = False  # run the networks on one, if there is one
    _: KW_ONLY
    hard_starts: Share = 0.0  # the share of episodes that start shortly before where robots have failed
    retries: Share = 0.0  # the share of failed robots that try again from where they were a second before
    warm_up: Natural = (
        0  # iterations over which the learning rate rises from 0, after the critic's head start
    )
    decay: Natural = 0  # samples over which it then falls to a tenth; 0 keeps it constant
    last_noise: Positive = 1.0  # over the same samples, the actions' noise goes from 1 to this
    averaging: float = 0.0  # above 0, the result is a moving average of the policy, with this decay
    randomise: bool = False  # bodies, delays, sensor noise and pushes, as in `transfer.Randomisation`
    physics: Literal["mujoco", "warp"] = "mujoco"  # MuJoCo Warp runs on a GPU

    def __post_init__(self) -> None:
        for name, choices in (("reward", tuple(REWARDS)), ("actions", ("residual", "absolute"))):
            if (value := getattr(self, name)) not in choices:
                raise CourseError(f"The setting {name} cannot be {value!r}. Choose {' or '.join(choices)}.")
        self._require_positive("robots", "steps", "epochs", "minibatch", "threads", "processes", "accumulate")
        check_precision(self.precision)
        if self.randomise and self.physics == "warp":
            raise CourseError(
                "Bodies are randomised on the CPU only. Set physics=mujoco, or randomise=false."
            )
        if self.precision == "fp16":
            raise CourseError(
                "The tracker's gradient penalty is not safe in fp16. Set precision to bf16 or auto."
            )

    def _require_positive(self, *names: str) -> None:
        for name in names:
            if not (value := getattr(self, name)) > 0:
                raise CourseError(f"The setting {name} cannot be {value}. Give a number above 0.")


class Divided(nn.Module):
    """A network's outputs, in units of `unit`."""

    def __init__(self, network: nn.Module, unit: float) -> None:
        super().__init__()
        self.network, self.unit = network, unit

    def forward(self, x: Tensor) -> Tensor:
        return self.network(x) / self.unit


class Learner(nn.Module):
    """A policy with all that trains it. Give it a `policy` to go on from one that already has skills.

    `reward` and `model` are your own, in place of the tracking reward and of `Policy`. With several processes,
    each has robots of its own, and `self.settings` describe its share. The gradients are averaged at every step
    and the running statistics after every iteration, so all hold the same networks throughout.
    """

    CRITIC_HEAD_START = 5  # iterations in which a trained policy waits for its new critic

    def __init__(
        self,
        reference: Reference,
        settings: LearnerSettings,
        modulator: Modulator | None = None,
        policy: Policy | None = None,
        reward: Reward | None = None,
        model: Callable[..., Policy] | None = None,
    ) -> None:
        super().__init__()
        settings = own_share(settings) if settings.processes > 1 else settings
        self.reward = reward or REWARDS[settings.reward]
        torch.manual_seed(settings.seed)
        self.settings, self.reference, self.modulator = settings, reference, modulator
        physics = WarpSimulator if settings.physics == "warp" else Simulator
        simulator = physics(settings.physics_hz, settings.threads)
        self.environment = (RandomisedEnvironment if settings.randomise else RetryingEnvironment)(
            reference,
            settings.robots,
            settings.actions,
            simulator,
            settings.seed,
            settings.hard_starts,
            retries=settings.retries,
        )
        self.policy = policy or (model or Policy)(settings.hidden, settings.actions)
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
        if settings.processes > 1:
            distributed.copy_from_first(self.parameters())
            pool(self.policy.normaliser)
        asked = settings.gpu or device_name() != "auto"  # small networks are quicker beside the simulator
        device = distributed.device() if asked else torch.device("cpu")
        dtype = compute_dtype(settings.precision, device)
        for network in (self.policy.actor, self.critic, self.discriminator.layers):
            run_on(network, device, torch.float32 if dtype == torch.float16 else dtype)
        self.average = copy.deepcopy(self.policy).requires_grad_(False) if settings.averaging else None

    @property
    def result(self) -> Policy:
        """The policy to judge and keep. PPO's steps are noisy, and their moving average wanders less."""
        return self.average or self.policy

    @property
    def samples(self) -> int:
        return self.iterations * self.settings.robots * self.settings.steps * self.settings.processes

    def learning_rate(self) -> float:
        """For this iteration. Adam's first steps are all of full size, and would undo what a trained policy knows."""
        settings, since = self.settings, self.iterations - self.head_start
        rise = min((since + 1) / (settings.warm_up + 1), 1) if since >= 0 else 1
        fall = max(1 - 0.9 * self.samples / settings.decay, 0.1) if settings.decay else 1
        return settings.learning_rate * rise * fall

    def noise(self) -> float:
        """The spread of this iteration's actions. Noise finds a skill, but blurs its finest part."""
        decay = self.settings.decay
        return 1 + (self.settings.last_noise - 1) * min(self.samples / decay, 1) if decay else 1.0

    def actor_over_noise(self) -> nn.Module:
        """From normalised observations (B, O) to mean actions (B, 29), in units of this iteration's noise."""
        return self.policy.actor if self.noise() == 1 else Divided(self.policy.actor, self.noise())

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
        device = next(self.policy.actor.parameters()).device
        self.improve(Batch(*(part.flatten(0, 1).to(device) for part in parts)))
        self.policy.normaliser.update(observations.flatten(0, 1))
        self.iterations += 1
        ages = np.concatenate([step.age[step.ended] for step in steps])
        row = {
            "samples": self.samples,
            "episodes": len(ages),
            "episode_seconds": float(ages.mean() if len(ages) else steps[-1].age.mean()) / CONTROL_HZ,
            "reward": float(plain.mean()),
            "guided_over_plain": float(rewards.sum() / plain.sum()),
            "blow_ups": self.environment.blow_ups,
        }
        row = self._pooled(row) if self.settings.processes > 1 else row
        if self.average:
            for kept, new in zip(
                self.average.state_dict().values(), self.policy.state_dict().values(), strict=True
            ):
                kept.lerp_(new, 1 - self.settings.averaging)
        return row

    @torch.no_grad()
    def collect(self) -> tuple[Tensor, Tensor, Tensor, list[Step]]:
        """Act with noise for T steps. Returns observations (T, N, O), actions (T, N, 29), log-probs (T, N).

        The actions are in units of the noise, so that to PPO their variance is always 1.
        """
        record, steps, noise = [], [], self.noise()
        for _ in range(self.settings.steps):
            observation = torch.from_numpy(self.environment.observation)
            means = self.policy(observation) / noise
            actions = means + torch.randn_like(means)
            record.append((observation, actions, log_prob(actions, means)))
            steps.append(self.environment.step(noise * actions.numpy()))
        observations, actions, log_probs = (torch.stack(part) for part in zip(*record, strict=True))
        return observations, actions, log_probs, steps

    def tracking_rewards(self, steps: list[Step]) -> Tensor:
        """(T·N,) rewards. ADD's discriminator gives them, and then learns from the same differences."""
        state = State.joined([step.state for step in steps])
        target = self.reference[np.concatenate([step.frames for step in steps])]
        if self.reward:  # a hand-made one
            return torch.as_tensor(self.reward(state, target)).float()
        differences = add.tracking_features(target) - add.tracking_features(state)
        self.discriminator.take_in(differences)
        with torch.no_grad():
            rewards = add.add_reward(self.discriminator, state, target)
        for rows in self._minibatches(len(differences), self.settings.discriminator_epochs):
            self._descend([self.discriminator.loss(self.discriminator.negatives(differences[rows]))])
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
        advantages = gae(rewards, values, next_values, failed, ended, gamma, lam)
        standardised = (advantages - advantages.mean()) / (advantages.std() + 1e-8)
        return standardised.clamp(-4, 4), advantages + values

    def improve(self, batch: Batch) -> None:
        """Several passes over the batch, one gradient step for each minibatch."""
        self.policy.requires_grad_(self.iterations >= self.head_start)
        self.optimiser.param_groups[0]["lr"] = self.learning_rate()
        actor = self.actor_over_noise()  # the policy's own, unless the exploration noise fades
        for rows in self._minibatches(len(batch.actions), self.settings.epochs):
            self._descend(
                len(piece) / len(rows) * ppo_loss(actor, self.critic, batch[piece], self.settings.clip)
                for piece in rows.chunk(self.settings.accumulate)  # one piece, unless memory is short
            )

    def _minibatches(self, size: int, epochs: int) -> list[Tensor]:
        return [rows for _ in range(epochs) for rows in torch.randperm(size).split(self.settings.minibatch)]

    def _descend(self, losses: Iterable[Tensor]) -> None:
        """One step on the sum of `losses`. Only the networks that they depend on get a gradient, and move."""
        self.optimiser.zero_grad()
        total = torch.zeros(())
        for loss in losses:
            loss.backward()
            total += loss.detach().cpu()
        if self.settings.processes > 1:
            distributed.average([total])  # so that if one process must stop, all do
            distributed.average_gradients(self.parameters())
        if not total.isfinite():
            raise CourseError(
                f"The loss became {total.item()} after {self.samples} samples. Lower the learning rate."
            )
        self.optimiser.step()

    def _pooled(self, row: dict[str, float]) -> dict[str, float]:
        """Share the running statistics, and return the iteration's figures for all the processes' robots."""
        pool(self.policy.normaliser)
        distributed.average([self.discriminator.typical])
        figures = torch.stack(distributed.all_gather(torch.tensor(list(row.values()), dtype=torch.float64)))
        each = dict(zip(row, figures.T.numpy(), strict=True))
        return (
            {name: float(values.mean()) for name, values in each.items()}
            | {name: int(each[name].sum()) for name in ("episodes", "blow_ups")}
            | {"episode_seconds": float(np.average(each["episode_seconds"], weights=each["episodes"] + 1e-9))}
            | {"samples": self.samples}
        )


def _stacked(steps: list[Step], field: str) -> Tensor:
    return torch.from_numpy(np.stack([getattr(step, field) for step in steps]))


def own_share(settings: LearnerSettings) -> LearnerSettings:
    """One process's robots, minibatch and store of differences, and a seed that no other process has."""
    count, rank = settings.processes, distributed.rank()
    if settings.robots % count or settings.minibatch % count:
        raise CourseError(
            f"{count} processes cannot share {settings.robots} robots and minibatches of {settings.minibatch} "
            f"evenly. Set robots and minibatch to multiples of {count}."
        )
    own_seed = int(np.random.SeedSequence([settings.seed, rank]).generate_state(1)[0])
    return replace(
        settings,
        robots=settings.robots // count,
        minibatch=settings.minibatch // count,
        replay_size=settings.replay_size // count,
        seed=own_seed if rank else settings.seed,
    )


def pool(normaliser: RunningNormaliser) -> None:
    """Give every process the mean and the variance of what all have seen. Each has seen equally much."""
    own_mean = normaliser.mean.clone()
    distributed.average([normaliser.mean])
    normaliser.variance += (own_mean - normaliser.mean).square()
    distributed.average([normaliser.variance])


# ------------------------------------------------------------------------------------------------------------
# All that a learner needs in order to go on exactly, as one flat dict of tensors.
# ------------------------------------------------------------------------------------------------------------

ENVIRONMENT_ARRAYS = ("starts", "frames", "observation")
LATER_ARRAYS = ("failures", "commands", "trail")  # not every environment, or every older run, has these
UNSHARED = ("robots/", "environment/", "counts/", "networks/discriminator.replay")  # each process has its own


def snapshot(learner: Learner) -> dict[str, Tensor]:
    """Every process must call it. What is process 1's alone is kept under "rank 1/", and so on."""
    tensors = _own_snapshot(learner)
    for name in [name for name, tensor in tensors.items() if name.startswith(UNSHARED) and tensor.numel()]:
        for rank, tensor in enumerate(distributed.all_gather(tensors[name])[1:], start=1):
            tensors[f"rank {rank}/{name}"] = tensor
    return tensors


def _own_snapshot(learner: Learner) -> dict[str, Tensor]:
    environment = learner.environment
    parts = {
        "networks": learner.state_dict(),
        "robots": vars(environment.state),
        "environment": {
            name: getattr(environment, name)
            for name in ENVIRONMENT_ARRAYS + LATER_ARRAYS
            if hasattr(environment, name)
        },
        "counts": {"iterations": learner.iterations, "blow_ups": environment.blow_ups},
    }
    return optimiser_tensors(learner.optimiser) | {
        f"{part}/{name}": torch.as_tensor(value)
        for part, named in parts.items()
        for name, value in named.items()
    }


def restore(learner: Learner, tensors: dict[str, Tensor]) -> None:
    tensors = tensors | section(tensors, f"rank {distributed.rank()}/")
    environment = learner.environment
    learner.load_state_dict(section(tensors, "networks/"))
    environment.state = State(**{name: part.numpy() for name, part in section(tensors, "robots/").items()})
    for name in ENVIRONMENT_ARRAYS + LATER_ARRAYS:
        if f"environment/{name}" in tensors:
            setattr(environment, name, tensors[f"environment/{name}"].numpy())
    learner.iterations = int(tensors["counts/iterations"])
    environment.blow_ups = int(tensors["counts/blow_ups"])
    restore_optimiser(learner.optimiser, tensors)
