"""Checks for 21_research."""

import math
from contextlib import redirect_stdout, suppress
from io import StringIO

import numpy as np
import torch
from torch import Tensor

from course_lib.classroom import expect
from course_lib.classroom.registry import Answer, checks
from course_systems.pfm_hr.prior.network import PosePrior, PriorSizes
from course_tools.checks import networks


@checks("gaussian_posterior", points=1, minutes=10, level="warm-up", batch=(0, 1))
def check_gaussian_posterior(f: Answer) -> None:
    z, t, variances = (
        torch.tensor([[1.0, 2], [3, 4], [5, 6]]),
        torch.tensor([[0.5], [0], [1]]),
        torch.tensor([1.0, 3]),
    )
    mean, spread = expect.several(f(z, t, variances), 2, "the mean and the standard deviation")
    expect.equal(expect.tensor(mean, (3, 2), what="the mean"), [[1, 3], [0, 0], [5, 6]], "the mean is wrong.")
    wanted = torch.tensor([[0.5, 0.75], [1, 3], [0, 0]])
    mistakes = {"that is the variance. Take its root.": wanted}
    expect.equal(
        expect.tensor(spread, (3, 2), what="the spread"), wanted.sqrt(), "the spread is wrong.", mistakes
    )
    expect.tensor(f(z, t[:1], variances)[1], (3, 2), what="the spread, when all share one time,")


@checks("preconditioned_prior", points=3, minutes=30, level="stretch")
def check_preconditioned_prior(f: Answer) -> None:
    poses, sizes = 3 + torch.randn(200, 4) @ (torch.eye(4) + 0.8), PriorSizes(width=8, blocks=1)
    networks.module(prior := f(sizes, poses), "the prior")
    expect.require(isinstance(prior, PosePrior), "subclass PosePrior, so that the recipes can use it.")
    covariance, z, t = prior.standardise(poses).T.cov(), torch.randn(5, 4), torch.full((5, 1), 0.7)
    total = 0.49 * covariance + 0.09 * torch.eye(4)
    start = expect.tensor(networks.called(prior, z, t), (5, 4), what="the guess")
    advice = "untrained, it should be the posterior mean. Is the last layer zero, and the result turned back?"
    expect.equal(start, 0.7 * z @ torch.linalg.solve(total, covariance), advice, tolerance=0.02)
    networks.learns(prior, lambda: prior(z, t))

    given: list[Tensor] = []
    with prior.enter.register_forward_pre_hook(lambda _, args: given.append(args[0])):
        prior(torch.linalg.cholesky(total).T, t[:4])  # four rows whose products are z's covariance
    expect.equal(given[0].T @ given[0], torch.eye(4), "the network's input is not whitened.", tolerance=0.02)
    prior.leave.bias.data.fill_(1)
    wanted = (0.09 * torch.linalg.solve(total, covariance)).trace()
    advice = "the network's output should be scaled by the posterior's standard deviations."
    expect.equal((prior(z, t) - start).square().sum(dim=1), wanted.expand(5), advice, tolerance=0.02)
    (twin := f(sizes, torch.zeros(2, 4))).load_state_dict(prior.state_dict())
    expect.equal(
        twin(z, t), prior(z, t), "its statistics are not all in its state_dict. Use `register_buffer`."
    )
    poses[:, 0] = 1
    expect.tensor(f(sizes, poses)(z, t), (5, 4), what="the guess, when a joint never moves,")


@checks("clip_losses", points=2, minutes=15, level="core")
def check_clip_losses(f: Answer) -> None:
    class Blind(PosePrior):
        def forward(self, z: Tensor, t: Tensor) -> Tensor:
            return 0 * z

    prior, clips = (
        Blind(PriorSizes(width=4, blocks=0), torch.zeros(2, 3)),
        [torch.zeros(9, 3), torch.ones(4, 3)],
    )
    prior.mean.fill_(1)
    prior.spread.fill_(2)
    state = torch.get_rng_state()
    got = expect.array(f(prior, clips, 4000), (2,))
    expect.require(torch.equal(state, torch.get_rng_state()), "the caller's random numbers have changed.")
    expect.equal(got[1], 0, "standardise the poses, with the prior's own statistics.")
    expect.require(2.4 < got[0] < 3.6, "it is not the flow-matching loss at `draw_times(draws, 0.4)`.")
    torch.rand(1)
    expect.require((f(prior, clips, 4000) == got).all(), "a second call gives other numbers. Seed it.")


@checks("tuned_rate", points=2, minutes=15, level="core")
def check_tuned_rate(f: Answer) -> None:
    def tried(best: float, most: int) -> list[float]:
        rates = []

        def loss_at(rate: float) -> float:
            rates.append(rate)
            return math.nan if rate > 7 * best else abs(math.log2(rate / best))

        got = f(loss_at, 8.0, most)
        expect.require(
            isinstance(got, dict) and sorted(got) == sorted(rates), "return each rate's loss, tried once."
        )
        expect.require(not any(map(math.isnan, got.values())), "a loss of NaN should be kept as infinity.")
        return sorted(rates)

    expect.equal(tried(8, 9), [4, 8, 16], "the middle one is best here, so three are enough.")
    expect.equal(
        tried(32, 9), [4, 8, 16, 32, 64], "go on upwards until the best has a worse one on each side."
    )
    expect.equal(tried(1, 9), [0.5, 1, 2, 4, 8, 16], "go on downwards too.")
    expect.equal(tried(1024, 4), [4, 8, 16, 32], "stop when `most` have been tried.")


@checks("run_trials", points=2, minutes=15, level="core")
def check_run_trials(f: Answer) -> None:
    order, done = [], {("a", 7): np.array([-1.0, -1])}

    def arm(number: int, seed: int) -> np.ndarray:
        order.append((seed, number))
        if len(order) == 3:
            raise KeyboardInterrupt
        return np.array([number, seed], dtype=float)

    arms = {"a": lambda seed: arm(0, seed), "b": lambda seed: arm(1, seed)}
    with redirect_stdout(StringIO()):
        with suppress(KeyboardInterrupt):
            f(arms, [5, 6], done)
        expect.equal(
            [seed for seed, _ in order], [5, 5, 6], "every arm should finish a seed before the next seed."
        )
        expect.require(len(done) == 3, "an interrupt loses finished runs. Put each into `done` at once.")
        got = f(arms, [5, 6], done)
    expect.require(len(order) == 5, "what is in `done` is run again.")
    expect.require(isinstance(got, dict) and set(got) == {"a", "b"}, "return a dict with each arm's results.")
    expect.equal(got["a"], [[0, 5], [0, 6]], "an arm's rows should be those of `seeds`, and no others.")


@checks("bootstrap_interval", points=2, minutes=15, level="core")
def check_bootstrap_interval(f: Answer) -> None:
    wide = np.tile([1.0, -1], 50)[:, None].repeat(20, axis=1) + 5
    for gains, source in ((wide, "seeds"), (wide.T, "clips")):
        got = [
            expect.number(end)
            for end in expect.several(f(gains, 2000, expect.rng()), 2, "the low end and the high")
        ]
        expect.require(
            got[1] - got[0] > 0.15, f"it is too narrow when the {source} differ. Draw whole rows and columns."
        )
        expect.equal(
            np.array(got) - 5,
            [-0.196, 0.196],
            "it should leave 2.5% of the means on each side.",
            tolerance=0.035,
        )


@checks("interval_coverage", points=2, minutes=15, level="core")
def check_interval_coverage(f: Answer) -> None:
    tables = []

    def interval(gains: np.ndarray) -> tuple[float, float]:
        tables.append(expect.array(gains, (3, 5), "a table of gains"))
        return [(-1, 1), (1, 2), (-2, -1), (-3, 3)][len(tables) % 4]

    expect.equal(
        expect.number(f(interval, (3, 5), (1.0, 2.0, 3.0), expect.rng())),
        0.5,
        "count the intervals that hold 0.",
    )
    gains = np.stack(tables)
    within = (
        gains
        - gains.mean(axis=1, keepdims=True)
        - gains.mean(axis=2, keepdims=True)
        + gains.mean(axis=(1, 2), keepdims=True)
    )
    found = [
        gains.mean(axis=2).var(axis=1, ddof=1),
        gains.mean(axis=1).var(axis=1, ddof=1),
        within**2 * 15 / 8,
    ]
    ratios = np.array([one.mean() for one in found]) / [1 + 9 / 5, 4 + 9 / 3, 9]
    expect.require(
        abs(ratios - 1).max() < 0.25, "a seed's draw is shared by its whole row, and a clip's by its column."
    )


@checks("steps_to_match", points=1, minutes=10, level="warm-up")
def check_steps_to_match(f: Answer) -> None:
    steps, losses = [100, 400, 1600, 6400], [3.0, 2.0, 2.5, 1.5]
    mistakes = {"interpolate in the logarithm of the steps.": 250}
    expect.equal(
        expect.number(f(steps, losses, 2.5)), 200, "take the first place where it gets there.", mistakes
    )
    expect.equal(f(steps, losses, 1.75), 1600 * 4**0.75, "the losses need not fall all the way.")
    expect.equal(f(steps, losses, 4.0), 100, "the first budget was enough.")
    expect.require(f(steps, losses, 1.0) == math.inf, "it never gets there, so the answer is infinity.")


@checks("holm_discoveries", points=1, minutes=10, level="warm-up")
def check_holm_discoveries(f: Answer) -> None:
    got = f({"a": 0.015, "b": 0.04, "c": 0.001, "d": 0.03}, 0.05)
    expect.require(got != ["c"], "the bar should get easier with each discovery.")
    expect.require(got != ["c", "a", "b"], "stop at the first test that fails.")
    expect.require(
        got == ["c", "a"], f"of 0.015, 0.04, 0.001 and 0.03 it should find c and then a, not {got}."
    )
    expect.require(f({"a": 0.025, "b": 0.05}, 0.05) == ["a", "b"], "a p-value that equals its bar passes.")


@checks("seeds_needed", points=2, minutes=15, level="core")
def check_seeds_needed(f: Answer) -> None:
    got = expect.number(f(1.0, 0.5, 0.8, expect.rng()))
    expect.require(got > 3, "too few. With few seeds, the t-interval is much wider than the normal one.")
    expect.equal(got, 5, "wrong, for a gain of twice the spread.")
    got = expect.number(f(0.5, 1.0, 0.8, expect.rng()))
    expect.require(
        31 <= got <= 36, f"a gain of half the spread needs about 34 seeds, not {got:g}. Is it two-sided?"
    )


@checks("precision_and_recall", points=2, minutes=15, level="core")
def check_precision_and_recall(f: Answer) -> None:
    real, made = torch.tensor([[0.0], [1], [10], [11], [20], [21]]), torch.tensor([[0.2], [0.5], [1.5], [5]])
    got = [expect.number(one) for one in expect.several(f(made, real, 1), 2, "precision and recall")]
    mistakes = {"precision comes first.": [1 / 3, 0.75], "a member is not its own neighbour.": [0, 0]}
    expect.equal(got, [0.75, 1 / 3], "each member has its own radius.", mistakes)
    expect.equal(f(made, real, 2)[0], 1, "the radius should reach the k-th neighbour.")
