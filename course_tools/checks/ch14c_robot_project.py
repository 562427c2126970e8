"""Checks for 14c_robot_project. They hold an answer to its interface, and leave its design to the student."""

import copy
import functools
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor, nn

from course_lib.classroom import expect
from course_lib.classroom.registry import Answer, checks
from course_systems.pfm_hr.clips.reference import Reference
from course_systems.pfm_hr.data import studio
from course_systems.pfm_hr.env.environment import TrackingEnvironment
from course_systems.pfm_hr.env.reward import tracking_reward
from course_systems.pfm_hr.env.step import Step
from course_systems.pfm_hr.rewards.modulation import Ramp
from course_systems.projects.robot.rollout import Experience
from course_tools.checks import networks


class _Tiny(nn.Module):
    """An agent of the right interface, whose means and values are learned constants."""

    def __init__(self) -> None:
        super().__init__()
        self.means, self.worth = nn.Parameter(torch.zeros(29)), nn.Parameter(torch.zeros(()))
        self.noticed: list[Tensor] = []

    def forward(self, observations: Tensor) -> Tensor:
        return self.means.expand(*observations.shape[:-1], 29).clone()

    def value(self, observations: Tensor) -> Tensor:
        return self.worth.expand(observations.shape[:-1]).clone()

    def notice(self, observations: Tensor) -> None:
        self.noticed.append(expect.tensor(observations, (len(observations), 159), what="what it notices"))


class _Logged(TrackingEnvironment):
    """Three robots, whose episodes last three steps. It notes all that passes."""

    def __init__(self) -> None:
        super().__init__(_reference(), 3)
        self.log: list[tuple[np.ndarray, np.ndarray, Step]] = []

    def step(self, actions: np.ndarray) -> Step:
        self.log.append(
            (self.observation.copy(), expect.array(actions, (3, 29)).copy(), super().step(actions))
        )
        return self.log[-1][2]


@functools.cache
def _reference() -> Reference:
    return Reference([studio.walk()], 0.1)


@checks("small_prior", points=1, minutes=15, level="warm-up")
def check_small_prior(f: Answer) -> None:
    networks.module(prior := f(), "the prior")
    z, t = torch.randn(5, 29), torch.full((5, 1), 0.6)
    networks.learns(prior, lambda: expect.tensor(networks.called(prior, z, t), (5, 29), what="the guess"))
    networks.jumble(prior)
    got = prior(z, t)
    expect.equal(
        networks.called(prior, z, t[:1]),
        got,
        "one time, (1, 1), should serve the whole batch.",
        tolerance=1e-3,
    )
    expect.equal(
        prior(z[:2], t[:2]), got[:2], "a pose's guess depends on the rest of the batch.", tolerance=1e-3
    )
    expect.require(not expect.close(prior(z, t / 2), got), "the guess ignores t.")
    straight = expect.close(prior(2 * z, t) + prior(0 * z, t), 2 * got, 1e-3)
    expect.require(not straight, "it is linear, so its Jacobian would be the same at every pose.")


@checks("train_small_prior", points=1, minutes=15, level="core")
def check_train_small_prior(f: Answer) -> None:
    given = []

    class Constant(nn.Module):
        def __init__(self) -> None:
            super().__init__()
            self.guess = nn.Parameter(torch.zeros(29))

        def forward(self, z: Tensor, t: Tensor) -> Tensor:
            given.append((z.detach(), t.expand(len(z), 1)))
            return self.guess.expand_as(z)

    with networks.training(prior := Constant()):
        networks.losses(f(prior, torch.full((40, 29), 5.0), 20), 20)
    z, t = (torch.cat(part) for part in zip(*given, strict=True))
    noise = ((z - 5 * t) / (1 - t))[t[:, 0] < 0.95]
    expect.equal([noise.mean(), noise.std()], [0, 1], "z is not t * pose + (1 - t) * noise.", tolerance=0.1)
    expect.require(prior.guess.min() > 0, "the guess does not move towards the poses.")
    expect.require(not prior.guess.requires_grad, "freeze the prior at the end, with requires_grad_(False).")


@checks("pgs_guide", points=2, minutes=20, level="core")
def check_pgs_guide(f: Answer) -> None:
    @networks.StandIn
    def prior(z: Tensor, t: Tensor) -> Tensor:
        return z * (torch.arange(29) == 0)  # so a step's PGS is the square of its direction's first number

    def steps(scores: Tensor) -> Tensor:
        return spread * nn.functional.pad(torch.stack([scores, 1 - scores], dim=1).sqrt(), (0, 27))

    spread, ramp = torch.tensor([4.0, 0.5] + [40.0] * 27), Ramp(good=0.5, bad=0.0, alpha=1.0)
    motions = [steps(torch.tensor(scores)).cumsum(dim=0) for scores in ([0.5, 0.8, 0.2], [0.5, 0.6, 0.4])]
    asked, wanted = steps(torch.tensor([0.1, 0.3, 0.5, 0.9])), (-torch.tensor([1.0, 0.5, 0, 0])).exp()
    asked = (asked / spread)[:, [0, 2, 1, *range(3, 29)]] * spread  # the rest of a step is in another joint
    causes = {
        "Standardise the angles, sort the calibration, and score no step from one motion to the next.": motions,
        "Steps in which nothing moves score 0. Leave them out of the calibration.": [
            *motions,
            torch.ones(9, 29),
        ],
    }
    for advice, clips in causes.items():
        guide = f(prior, clips, torch.randn(29), spread, ramp)
        expect.require(
            callable(guide), f"it returned {expect.describe(guide)}, where a function is expected."
        )
        expect.equal(expect.tensor(guide(0 * asked, asked), (4,)), wanted, f"wrong factors. {advice}")


@checks("robot_agent", points=3, minutes=35, level="core")
def check_robot_agent(f: Answer) -> None:
    networks.module(agent := f(), "the agent")
    for method in ("value", "notice"):
        expect.require(callable(getattr(agent, method, None)), f"the agent has no method `{method}`.")
    networks.small_enough(agent)
    seen = torch.randn(400, 159) + 6.0 * (torch.arange(400) >= 300)[:, None]
    seen[:, 5] = 1  # one that never varies
    other = copy.deepcopy(agent)
    agent.notice(seen)
    some = seen[::70].view(2, 3, 159)
    means = expect.tensor(networks.called(agent, some), (2, 3, 29), what="the means")
    expect.require(
        means.abs().max() < 0.3, "the means should start near 0. Make the last layer's weights small."
    )
    expect.tensor(
        networks.called(agent.value, some),
        (2, 3),
        what="the values",
        shapes={(2, 3, 1): "Drop the last axis."},
    )
    networks.learns(agent, lambda: agent(some).sum() + agent.value(some).sum())
    networks.jumble(agent)
    for ours, theirs in zip(agent.parameters(), other.eval().parameters(), strict=True):
        theirs.data.copy_(ours)
    other.notice(50 + 3 * seen[:300])
    (twin := f().eval()).load_state_dict(
        other.state_dict()
    )  # as if it were saved and loaded between the parts
    twin.notice(50 + 3 * seen[300:])
    advice = (
        "it acts differently after the same data in other units, in two parts. Standardise by all of it: count the "
        "spread between the parts too, and keep every statistic with `register_buffer`."
    )
    some = seen[::10]
    expect.require((twin(50 + 3 * some) - agent(some)).norm() < 0.05 * agent(some).norm(), advice)
    values = twin.value(50 + 3 * some), agent.value(some)
    expect.require(
        (values[0] - values[1]).norm() < 0.2 * values[1].norm(), "the critic should standardise too."
    )


@checks("gather_experience", points=3, minutes=25, level="core")
def check_gather_experience(f: Answer) -> None:
    agent, environment = _Tiny(), _Logged()
    agent.means.data.fill_(0.5)
    got = f(agent, environment, lambda before, after: 2 + (after - 3 * before)[:, 3], 4)
    got = Experience(*expect.several(got, 7, "an Experience's seven fields"))
    for name, part, tail in zip(got._fields, got, [(159,), (29,), (), (), (159,), (), ()], strict=True):
        expect.tensor(part, (4, 3, *tail), torch.bool if name in ("failed", "ended") else torch.float32, name)
        expect.require(not part.requires_grad, f"{name} has a gradient. Use torch.no_grad().")
    expect.require(len(environment.log) == 4, "step the environment once for each step.")
    expect.equal(
        [(got.actions - 0.5).mean(), got.actions.std()], [0, 1], "add standard normal noise.", tolerance=0.25
    )
    expect.equal(
        got.log_probs, -0.5 * (got.actions - 0.5).square().sum(dim=2), "use `log_prob(actions, means)`."
    )
    for t, (seen, actions, step) in enumerate(environment.log):
        expect.equal(
            got.observations[t], seen, "an observation is what the robot acted on, from before the step."
        )
        expect.equal(got.actions[t], actions, "the actions that it keeps are not those that it took.")
        expect.equal(
            got.outcomes[t],
            step.observation,
            "an outcome is the step's own observation, from before a reset.",
        )
        expect.equal(got.failed[t], step.failed, "`failed` is not the step's.")
        expect.equal(got.ended[t], step.ended, "`ended` is not the step's.")
        plain = tracking_reward(step.state, environment.reference[step.frames])
        guided = plain * (2 + (step.state.joints - 3 * step.previous_joints)[:, 3])
        expect.equal(got.rewards[t], guided, "wrong rewards.", {"the guide's factor is missing.": plain})


@checks("mended_critic_loss", points=2, minutes=15, level="core")
def check_mended_critic_loss(f: Answer) -> None:
    critic, observations, returns = nn.Linear(3, 1), torch.randn(5, 3), torch.randn(5)
    got, errors = expect.tensor(f(critic, observations, returns), ()), returns - critic(observations)[:, 0]
    mistakes = {
        "the fault is still there. Print the shape of each line's result.": (returns - critic(observations))
        .square()
        .mean()
        / 2,
        "the half was no fault.": errors.square().mean(),
    }
    expect.equal(got, errors.square().mean() / 2, "it should be half the mean squared error.", mistakes)
    expect.require(expect.gradient(got, critic.weight).any(), "the gradient no longer reaches the critic.")


@checks("improve_agent", points=3, minutes=30, level="stretch")
def check_improve_agent(f: Answer) -> None:
    actions, never = torch.randn(8, 64, 29), torch.zeros(8, 64, dtype=torch.bool)
    seen, rewards = torch.randn(8, 64, 159), actions[..., 0].sigmoid()  # only the first action matters
    experience = Experience(seen, actions, -0.5 * actions.square().sum(dim=2), rewards, seen, ~never, ~never)
    with networks.training(agent := _Tiny()):
        f(agent, torch.optim.SGD(agent.parameters(), 0.01), experience)
    means = agent.means.detach()
    expect.require(
        means[0] > means[1:].abs().max(), "the action that earns the reward has not become likelier."
    )
    expect.require(sum(map(len, agent.noticed)) == 512, "the agent should notice each observation once.")
    agent = _Tiny()
    stale = experience._replace(
        actions=actions.abs(), log_probs=experience.log_probs - 3 * (rewards > 0.5) + 3 * (rewards < 0.5)
    )
    f(agent, torch.optim.SGD([agent.means], 0.01), stale._replace(rewards=(rewards > 0.5).float()))
    advice = "the actor still moves when every ratio is already far beyond the clip. Use the old log-probabilities."
    expect.require(agent.means.abs().max() < 1e-6, advice)

    # A critic with a value for each of three kinds of step: a fall, a time-out before a value of 2, and that value.
    agent, kinds = _Tiny(), torch.arange(8 * 64).view(8, 64) % 2
    agent.worth = nn.Parameter(torch.tensor([0.3, 0.3, 2.0]))
    agent.value = lambda observations: agent.worth[observations[..., 0].long()]  # type: ignore[method-assign]
    seen = kinds[..., None].float().expand(8, 64, 159)
    short = Experience(seen, actions, experience.log_probs, 0 * rewards + 4, 0 * seen + 2, kinds == 0, ~never)
    optimiser = torch.optim.SGD([agent.worth], 0.2)
    optimiser.add_param_group({"params": [agent.means], "lr": 0.0})
    taken = []
    optimiser.register_step_post_hook(lambda *_: taken.append(1))
    for _ in range(120):
        if len(taken) < 120:
            f(agent, optimiser, short)
    mistakes = {
        "every value goes to the mean of all the returns. Is section 4's fault here too?": [1.15, 1.15],
        "multiply the rewards by 0.05.": [4, 5.9],
        "the discount should be 0.95.": [0.2, 2.18],
        "a time-out is not a fall: its outcome still has a value.": [0.2, 0.2],
    }
    advice = "the critic learns wrong values. A return is advantage plus value. Check gae's arguments too."
    expect.equal(agent.worth[:2], [0.2, 2.1], advice, mistakes, tolerance=0.03)


@checks("update_health", points=2, minutes=20, level="core")
def check_update_health(f: Answer) -> None:
    before, after = _Tiny(), _Tiny()
    before.worth.data.fill_(2)
    after.means.data[:2] = torch.tensor([0.3, 0.4])
    actions, seen = torch.zeros(2, 2, 29), torch.zeros(2, 2, 159)
    actions[..., 1] = torch.tensor([[0.0, 2], [-2, 0.5]])
    failed, rewards = torch.tensor([[False, True], [False, False]]), torch.tensor([[20.0, 40], [60, 0]])
    experience = Experience(seen, actions, -0.5 * actions.square().sum(dim=2), rewards, seen, failed, failed)
    got = f(before, after, experience)
    names = {"kl", "clipped", "explained"}
    expect.require(isinstance(got, dict) and set(got) == names, "return a dict of the three numbers.")
    advice = (
        "between two Gaussians of unit variance, the KL divergence is half the squared distance of the means."
    )
    expect.equal(expect.number(got["kl"]), 0.125, advice)
    expect.equal(
        expect.number(got["clipped"]), 0.5, "count the ratios that are too small, and those too large."
    )
    expect.equal(expect.number(got["explained"]), 0, "a critic that never varies explains nothing.")
    before.value = lambda observations: observations[..., 0]  # type: ignore[method-assign]
    values, returns = torch.tensor([[1.0, 3], [4, 0]]), torch.tensor([[1 + 0.95 * 4.9, 2], [4.9, 1.9]])
    got = f(
        before,
        after,
        experience._replace(
            observations=seen + values[..., None], outcomes=seen + torch.tensor([[4.0, 9], [2, 2]])[..., None]
        ),
    )
    advice = "the explained variance is wrong. GAE with a lambda of 1 gives the returns less the values."
    expect.equal(got["explained"], 1 - (returns - values).var() / returns.var(), advice)


@checks("first_episodes", points=2, minutes=15, level="core")
def check_first_episodes(f: Answer) -> None:
    class Scripted(_Logged):
        """Robot 0 falls in every step, robot 1 is timed out in step 2 and then falls, and robot 2 falls in step 4."""

        def step(self, actions: np.ndarray) -> Step:
            step, count = super().step(actions), len(self.log)
            expect.require(count <= 4, "it goes on after every robot has ended an episode.")
            failed = np.array([True, count == 3, count == 4])
            return replace(step, failed=failed, ended=failed | [False, count == 2, False])

    agent, environment = _Tiny(), Scripted()
    agent.means.data.fill_(0.5)
    lengths, failed = expect.several(f(agent, environment), 2, "the lengths, and which failed")
    expect.equal(environment.log[0][1], np.full((3, 29), 0.5), "take the mean actions, with no noise.")
    advice = "count each robot's steps up to and including the one that ends its first episode."
    expect.equal(expect.array(lengths, (3,)), [1, 2, 4], advice)
    expect.equal(
        expect.array(failed, (3,)), [1, 0, 1], "only a fall in its first episode counts against a robot."
    )


@checks("train_agent", points=2, minutes=20, level="core")
def check_train_agent(f: Answer) -> None:
    agent, environment, kept = _Tiny(), _Logged(), []

    def validate() -> float:
        kept.append((agent.means.detach().clone(), len(environment.log)))
        return -float(len(kept))  # so the first is the best

    scores = f(agent, environment, lambda before, after: torch.ones(len(before)), validate, 3)
    expect.require(kept and kept[-1][1] == len(environment.log) > 0, "validate after the last iteration too.")
    expect.equal(scores, -1.0 - np.arange(len(kept)), "return the list of validation scores.")
    expect.require(kept[-1][0].any(), "the agent does not learn.")
    advice = (
        "the agent is not left as it was at its best score. A state_dict holds the live weights, so copy it."
    )
    expect.require(torch.equal(agent.means, kept[0][0]), advice)


@checks("distil_agent", points=3, minutes=25, level="stretch")
def check_distil_agent(f: Answer) -> None:
    class Pupil(_Tiny):
        def forward(self, observations: Tensor) -> Tensor:
            studied.extend([observations] if torch.is_grad_enabled() else [])
            return super().forward(observations)

    for pupil_drives in (False, True):
        studied: list[Tensor] = []
        teacher, pupil, environment = _Tiny(), Pupil(), _Logged()
        teacher.means.data.fill_(3)
        with networks.training(pupil):
            networks.losses(f(teacher, pupil, environment, 2, pupil_drives), 2)
        expect.require(len(environment.log) == 32, "each round should take 16 steps.")
        taught = [bool((actions == 3).all()) for _, actions, _ in environment.log]
        advice = "the teacher drives in the first round, and after that only if `pupil_drives` is false."
        expect.require(taught == [True] * 16 + [not pupil_drives] * 16, advice)
        expect.require(pupil.means.min() > 0, "the pupil's actions do not move towards the teacher's.")
    first, second = (np.concatenate([row[0] for row in environment.log[k : k + 16]]) for k in (0, 16))
    last = {row.tobytes() for batch in studied[-len(studied) // 4 :] for row in batch.numpy()}
    old, new = ({row.tobytes() for row in part} for part in (first, second))
    expect.require(last & (new - old), "the pupil does not learn from what it met while it drove.")
    expect.require(last & (old - new), "the pupil forgets. Keep what the earlier rounds saw.")
