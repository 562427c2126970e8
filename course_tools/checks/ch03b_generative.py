"""Checks for 03b_generative."""

import math

import torch
from torch import Tensor, nn
from torch.distributions import Categorical, Independent, MixtureSameFamily, Normal

from course_lib.classroom import expect
from course_lib.classroom.registry import Answer, checks
from course_systems.primers.generative.mixture import Mixture
from course_systems.primers.generative.paths import Level, diffusion_path, straight_path
from course_tools.checks import networks

LEVEL = Level(0.6, 0.5, 0.7, -1.3)


def _mixture(size: int = 3) -> Mixture:
    return Mixture(torch.randn(4, size), torch.tensor([0.1, 0.2, 0.3, 0.4]), 0.7)


def _log_density(x: Tensor, mixture: Mixture, level: Level) -> Tensor:
    blobs = Normal(level.alpha * mixture.means, math.hypot(level.alpha * mixture.spread, level.sigma))
    return MixtureSameFamily(Categorical(mixture.weights), Independent(blobs, 1)).log_prob(x)


def _score(x: Tensor, mixture: Mixture, level: Level) -> Tensor:
    x = x.clone().requires_grad_()
    return expect.gradient(_log_density(x, mixture, level), x)


@checks("noisy_log_density", points=2, minutes=12, level="core", batch=(0,))
def check_noisy_log_density(f: Answer) -> None:
    x, mixture = torch.randn(5, 3), _mixture()
    got = expect.tensor(f(x, mixture, LEVEL), (5,), shapes={(5, 4): "Add the blobs' densities up."})
    even, wanted = mixture._replace(weights=torch.full((4,), 0.25)), _log_density(x, mixture, LEVEL)
    unshrunk = Mixture(mixture.means, mixture.weights, mixture.spread / LEVEL.alpha)
    variance = (LEVEL.alpha * mixture.spread) ** 2 + LEVEL.sigma**2
    mistakes = {
        "the blobs have different weights.": _log_density(x, even, LEVEL),
        "alpha shrinks each blob's spread as well as its mean.": _log_density(x, unshrunk, LEVEL),
        "each of the D coordinates has its own normalising factor.": wanted
        + math.log(2 * math.pi * variance),
    }
    expect.equal(got, wanted, "it is not the log of the weighted sum of the blobs' densities.", mistakes)
    far = f(x + 100, mixture, LEVEL)
    expect.require(far.isfinite().all(), "far from every blob the densities round to 0. Use torch.logsumexp.")
    x.requires_grad_()
    expect.require(expect.gradient(f(x, mixture, LEVEL), x).any(), "autograd must be able to reach x.")


@checks("posterior_mean", points=2, minutes=15, level="core", batch=(0,))
def check_posterior_mean(f: Answer) -> None:
    one = Mixture(torch.tensor([[2.0]]), torch.ones(1), 1.0)
    got = expect.tensor(f(torch.tensor([[3.0]]), one, Level(0.5, 0.5)), (1, 1))
    mistakes = {
        "this is the blob's own mean. Within the blob, move towards what x suggests.": [[2.0]],
        "the offset is x less alpha times the mean.": [[3.0]],
    }
    expect.equal(got, [[4.0]], "wrong for one blob.", mistakes)
    x, mixture = torch.randn(5, 3), _mixture()
    wanted = (x + LEVEL.sigma**2 * _score(x, mixture, LEVEL)) / LEVEL.alpha
    advice = "one blob is right, so the blobs' chances are not. Each is weight times density, over their sum."
    expect.equal(expect.tensor(f(x, mixture, LEVEL), (5, 3)), wanted, advice)
    expect.tensor(f(x + 100, mixture, LEVEL), (5, 3), what="the result far from every blob")
    advice = "at alpha = 0 nothing is known, and the result is the mixture's mean."
    expect.equal(f(x, mixture, Level(0.0, 1.0)), (mixture.weights @ mixture.means).expand(5, 3), advice)


@checks("two_scores", points=1, minutes=10, level="warm-up")
def check_two_scores(f: Answer) -> None:
    x, mixture = torch.randn(5, 3), _mixture()
    first, second = expect.several(f(x, mixture, LEVEL), 2, "the score by autograd, and by Tweedie's formula")
    expect.require(
        not x.requires_grad, "it has switched on the gradient of the caller's x. Use x.detach() first."
    )
    wanted = _score(x, mixture, LEVEL)
    mistakes = {"the mean over the points divides each gradient by N. Take their sum.": wanted / 5}
    expect.equal(
        expect.tensor(first, (5, 3)), wanted, "the first is not the log-density's gradient.", mistakes
    )
    mistakes = {
        "the second points away from the data. Check its sign.": -wanted,
        "the second should be divided by sigma squared.": wanted * LEVEL.sigma,
    }
    expect.equal(expect.tensor(second, (5, 3)), wanted, "the second is not Tweedie's formula.", mistakes)


@checks("velocity_from_examples", points=2, minutes=15, level="core", batch=(0,))
def check_velocity_from_examples(f: Answer) -> None:
    x, examples = torch.randn(5, 3), torch.randn(4, 3)

    def velocity(clean: Tensor) -> Tensor:
        return LEVEL.alpha_rate * clean + LEVEL.sigma_rate * (x - LEVEL.alpha * clean) / LEVEL.sigma

    advice = (
        "with one example, it is alpha_rate times that, plus sigma_rate times the noise that would give x."
    )
    expect.equal(expect.tensor(f(x, examples[:1], LEVEL), (5, 3)), velocity(examples[0]), advice)
    spikes = Mixture(examples, torch.full((4,), 0.25), 0.0)
    clean = (x + LEVEL.sigma**2 * _score(x, spikes, LEVEL)) / LEVEL.alpha
    mistakes = {
        "the examples count equally. One that needs less noise should count more.": velocity(examples.mean(0))
    }
    advice = (
        "the weights are wrong. They are the softmax, over the examples, of minus half the squared noise."
    )
    expect.equal(f(x, examples, LEVEL), velocity(clean), advice, mistakes, tolerance=1e-3)


@checks("trace_flow", points=3, minutes=20, level="core")
def check_trace_flow(f: Answer) -> None:
    noise, asked = torch.randn(5, 3), []

    def denoise(x: Tensor, level: Level) -> Tensor:
        asked.append(level.alpha)
        return 0.5 * x + 1

    shapes = {(4, 5, 3): "The starting noise is the first position.", (5, 3): "Return every position."}
    expect.tensor(f(denoise, noise, straight_path, 4, False), (5, 5, 3), shapes=shapes)
    expect.equal(asked, [0, 0.25, 0.5, 0.75], "ask the denoiser once for each step, at the step's start.")
    for steps in (1, 3):
        for ddim, name in ((True, "DDIM's"), (False, "Euler's")):
            trace = expect.tensor(f(denoise, noise, diffusion_path, steps, ddim), (steps + 1, 5, 3))
            expect.equal(trace[0], noise, "the first position is the noise.")
            for step, (x, got) in enumerate(zip(trace, trace[1:], strict=False)):
                now, later = diffusion_path(step / steps), diffusion_path((step + 1) / steps)
                clean = 0.5 * x + 1
                implied = (x - now.alpha * clean) / now.sigma
                velocity = now.alpha_rate * clean + now.sigma_rate * implied
                wanted = later.alpha * clean + later.sigma * implied if ddim else x + velocity / steps
                mistakes = {
                    "a step lasts 1 / steps, so it moves by that share of the velocity.": x + velocity,
                    "DDIM mixes the guess and the noise again at the next level, not at this one.": x,
                }
                expect.equal(got, wanted, f"{name} step is wrong.", mistakes)


@checks("point_denoiser", points=2, minutes=20, level="core")
def check_point_denoiser(f: Answer) -> None:
    model = f(3, 24)
    networks.module(model, "the denoiser")
    x, angle = torch.randn(7, 3), torch.rand(7)
    expect.tensor(networks.called(model, x[:1], angle[:1]), (1, 3), what="the guess for one point")
    networks.learns(model, lambda: expect.tensor(model(x, angle), (7, 3), what="the guess"))
    networks.jumble(model)
    got = model(x, angle)
    expect.equal(
        model(x[:2], angle[:2]), got[:2], "a point's guess depends on the rest of the batch.", tolerance=1e-3
    )
    expect.require(not expect.close(model(x, angle + 0.5), got), "the guess ignores the angle.")
    expect.require(not expect.close(model(x + 1, angle), got), "the guess ignores x.")
    straight = expect.close(model(2 * x, angle) + model(0 * x, angle), 2 * got, 1e-3)
    expect.require(
        not straight, "it is linear in x, so it could only learn one blob. It needs an activation."
    )
    optimiser = torch.optim.Adam(model.parameters(), 0.05)
    for _ in range(60):
        optimiser.zero_grad()
        (model(x, 0 * angle) - torch.tensor([-3.0, 3, 0])).square().mean().backward()
        optimiser.step()
    reached = model(x, 0 * angle).mean(dim=0)
    advice = "it cannot learn to guess -3 or 3. A coordinate may be any number, so end on a linear layer."
    expect.require(reached[0] < -1.1 and reached[1] > 1.1, advice)
    sizes = [sum(weight.numel() for weight in f(3, width).parameters()) for width in (24, 48)]
    expect.require(sizes[1] > sizes[0], "it ignores `width`.")


class _Watched(nn.Module):
    """A guess that is one learned constant. It notes what it is given."""

    def __init__(self) -> None:
        super().__init__()
        self.guess = nn.Parameter(torch.zeros(2))
        self.given: list[tuple[Tensor, Tensor]] = []
        self.guesses: list[float] = []

    def forward(self, x: Tensor, angle: Tensor) -> Tensor:
        self.given.append(
            (expect.tensor(x, (256, 2), what="x"), expect.tensor(angle, (256,), what="the angle"))
        )
        self.guesses.append(float(self.guess.detach()[0]))
        return self.guess.expand_as(x)


@checks("train_denoiser", points=3, minutes=20, level="core")
def check_train_denoiser(f: Answer) -> None:
    model, draws = _Watched(), []

    def draw(count: int) -> Tensor:
        draws.append(count)
        return torch.full((count, 2), 30.0)

    with networks.training(model):
        errors = networks.losses(f(model, draw, 10, 0.01), 10)
    expect.require(
        draws == [256] * 10 and len(model.given) == 10, "each step needs one new batch, and one guess."
    )
    x, angle = (torch.cat(part) for part in zip(*model.given, strict=True))
    expect.require(model.given[0][1].std() > 0.1, "each point needs an angle of its own.")
    expect.equal(
        [angle.min(), angle.max()], [0, math.pi / 2], "angles should fill 0 to pi / 2.", tolerance=0.03
    )
    noise = ((x - 30 * angle.sin()[:, None]) / angle.cos()[:, None])[angle < 1.4]
    advice = "x is not sin(angle) * clean + cos(angle) * noise, with standard normal noise."
    expect.equal([noise.mean(), noise.std()], [0, 1], advice, tolerance=0.1)
    expect.equal(
        errors[0], 900.0, "the loss is the mean squared error between the guess and the clean points."
    )
    moves = torch.tensor(model.guesses).diff()
    expect.require(moves.abs().min() > 0, "the weights do not move. Is a backward() or a step() missing?")
    expect.equal(moves[0] / 0.01, 1.0, "the first step should be Adam's, at the given rate.", tolerance=0.06)
    expect.equal(moves[8] / 0.01, 0.15, "the learning rate should fall in a line, towards 0.", tolerance=0.1)


@checks("tilted_density", points=1, minutes=10, level="stretch")
def check_tilted_density(f: Answer) -> None:
    grid, clean = torch.linspace(-3, 3, 41)[:, None], Level(1.0, 0.0)
    everything = Mixture(torch.tensor([[-0.5], [0.6]]), torch.tensor([0.4, 0.6]), 0.5)
    wanted = Mixture(everything.means[1:], torch.ones(1), 0.5)
    got = expect.tensor(f(grid, wanted, everything, 2.0), (41,))
    expect.equal(0.15 * got.sum(), 1.0, "its area is not 1. The area is the sum times the grid's spacing.")
    own, overall = _log_density(grid, wanted, clean), _log_density(grid, everything, clean)
    mistakes = {
        "this only sharpens the conditional density. Divide by the unconditional one too.": (3 * own).softmax(
            0
        )
        / 0.15,
        "at strength 0 it should be the conditional density: the power is 1 + strength.": (
            2 * (own - overall)
        ).softmax(0)
        / 0.15,
    }
    expect.equal(got, (3 * own - 2 * overall).softmax(0) / 0.15, "it is not the tilted density.", mistakes)
