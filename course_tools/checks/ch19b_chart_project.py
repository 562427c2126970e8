"""Checks for 19b_chart_project. They hold an answer to its interface, and leave its design to the student."""

import itertools

import numpy as np
import torch
from torch import Tensor, nn

from course_lib.classroom import expect
from course_lib.classroom.registry import Answer, checks
from course_systems.itgpt.chart.playable import impossible_steps
from course_systems.itgpt.chart.song import Chart
from course_systems.itgpt.chart.timing import steady
from course_systems.itgpt.chart.tokens import MIRRORED
from course_systems.itgpt.features.rhythm import GAP_EDGES, gap_buckets
from course_systems.itgpt.features.spectrogram import FPS
from course_systems.projects.charts.data import Rhythms
from course_tools.checks import networks


class _Tiny(nn.Module):
    """A placer whose logit is a weight times the sound's first number, plus a tenth of the meter."""

    threshold: Tensor

    def __init__(self, weight: float = 1.0) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.tensor(weight))
        self.register_buffer("threshold", torch.tensor(0.5))
        self.modes: list[bool] = []

    def forward(self, sound: Tensor, conditions: Tensor) -> Tensor:
        expect.tensor(
            sound, (len(conditions), sound.shape[1], 8, 2, 20), what="the sound that the placer is given"
        )
        self.modes.append(self.training)
        return self.weight * sound.mean(dim=(2, 3, 4)) + conditions[:, :1] / 10


def _sound(levels: Tensor) -> Tensor:
    return levels[..., None, None, None].expand(*levels.shape, 8, 2, 20).clone()


@checks("counted_chances", points=2, minutes=20, level="core")
def check_counted_chances(f: Answer) -> None:
    def song(meter: float, game: int, charts: int, length: int, place: int) -> Rhythms:
        steps = (torch.arange(length) % 16 == place).repeat(charts, 1)
        return Rhythms(_sound(torch.zeros(length)), torch.tensor([[meter, 120, game]] * charts), steps)

    songs = [song(9, 0, 10, 16, 0), song(3, 0, 5, 19, 1), song(5, 0, 5, 48, 2), song(4, 1, 10, 16, 3)]
    got = expect.tensor(f(songs, torch.tensor([[4.0, 99, 0], [9, 99, 0], [9, 99, 1]]), 20), (3, 20))
    expect.equal(got[:, 16:], got[:, :4], "every bar should get the same chances.")
    expect.equal(got[1, :4], [1, 0, 0, 0], "count over the ten charts whose meter is closest.")
    expect.equal(got[2, :4], [0, 0, 0, 1], "charts of the same game come before all others.")
    advice = "pool the whole bars of the ten charts, so that a long chart counts for more."
    expect.equal(got[0, :4], [0, 0.25, 0.75, 0], advice)


@checks("draw_rhythms", points=2, minutes=15, level="core")
def check_draw_rhythms(f: Answer) -> None:
    def song(first: int, length: int) -> Rhythms:
        places, meters = first + torch.arange(length), torch.tensor([3.0, 5.0])
        return Rhythms(_sound(places.float()), meters[:, None].expand(2, 3), places % meters[:, None] == 0)

    got = Rhythms(
        *expect.several(f([song(0, 40), song(100, 7), song(200, 8)], 8, 200), 3, "a Rhythms' three fields")
    )
    places = expect.tensor(got.sound, (200, 8, 8, 2, 20), what="the sound")[:, :, 0, 0, 0]
    meters = expect.tensor(got.conditions, (200, 3), what="the conditions")[:, :1]
    expect.tensor(got.steps, (200, 8), torch.bool, "the steps")
    expect.equal(
        places[:, 0].unique(), [0, 16, 32, 200], "excerpts should start on every bar line that leaves room."
    )
    expect.equal(meters.unique(), [3, 5], "every chart of a song should be drawn now and then.")
    expect.equal(
        got.steps, places % meters == 0, "the sound, the conditions and the steps do not belong together."
    )


@checks("step_placer", points=3, minutes=45, level="stretch")
def check_step_placer(f: Answer) -> None:
    networks.module(placer := f(), "the placer")
    networks.small_enough(placer)
    expect.require("threshold" in dict(placer.named_buffers()), "make `threshold` with `register_buffer`.")
    sound, conditions = torch.randn(2, 21, 8, 2, 20), torch.tensor([[3.0, 120, 0], [9, 200, 3]])
    shapes = {(2, 21, 1): "Drop the last axis."}
    networks.learns(
        placer, lambda: expect.tensor(networks.called(placer, sound, conditions), (2, 21), shapes=shapes)
    )
    expect.tensor(
        networks.called(placer, torch.randn(1, 700, 8, 2, 20), conditions[:1]), (1, 700), what="a whole song"
    )
    networks.jumble(placer)
    got = placer(sound, conditions)
    expect.equal(
        placer(sound[:1], conditions[:1]),
        got[:1],
        "an excerpt depends on the rest of the batch.",
        tolerance=1e-3,
    )
    changed = {"the sound": (-sound, conditions), "the meter": (sound, conditions + torch.tensor([4, 0, 0]))}
    for name, inputs in changed.items():
        expect.require(not expect.close(placer(*inputs), got), f"it ignores {name}.")


@checks("place_rhythms", points=1, minutes=8, level="warm-up")
def check_place_rhythms(f: Answer) -> None:
    placer, levels = _Tiny(), torch.tensor([-2.0, 0.5, 0.1, 3])
    placer.threshold.fill_(0.7)
    got = expect.tensor(f(placer, _sound(levels), torch.tensor([[1.0, 0, 0], [5, 0, 0]])), (2, 4), torch.bool)
    mistakes = {"use the placer's own threshold.": [[0, 1, 1, 1]] * 2}
    expect.equal(
        got, [[0, 0, 0, 1], [0, 1, 0, 1]], "step where the probability is above the threshold.", mistakes
    )
    got = f(placer, _sound(torch.tensor([0.75])), torch.zeros(1, 3))
    expect.equal(got, [[0]], "the threshold is for a probability, and the placer gives logits.")


@checks("tune_threshold", points=2, minutes=15, level="core")
def check_tune_threshold(f: Answer) -> None:
    def song(chances: list[float], steps: list[int]) -> Rhythms:
        return Rhythms(_sound(torch.tensor(chances).logit()), torch.zeros(1, 3), torch.tensor([steps]).bool())

    placer = _Tiny()
    songs = [song([0.32, 0.27, 0.9], [1, 0, 1]), song([0.42, 0.82, 0.82, 0.82] * 9, [0, 1, 1, 1] * 9)]
    score = expect.number(f(placer, songs))
    mistakes = {"it pools the songs, so a long one counts for more. Take the mean of their F1s.": 56 / 57}
    expect.equal(score, (1 + 6 / 7) / 2, "it should return the best mean F1.", mistakes)
    expect.equal(placer.threshold, 0.3, "the placer's threshold is not the best one.")


@checks("train_placer", points=3, minutes=25, level="core")
def check_train_placer(f: Answer) -> None:
    placer, kept, steps = _Tiny(0.0), [], torch.rand(4, 16) < 0.5

    def validate() -> float:
        expect.require(not placer.training, "validate in evaluation mode, or dropout will spoil the score.")
        kept.append((placer.weight.item(), len(placer.modes)))
        return -float(len(kept))  # so the first is the best

    with networks.training(placer):
        scores = f(placer, lambda: Rhythms(_sound(6.0 * steps - 3), torch.zeros(4, 3), steps), validate, 23)
    expect.require(len(placer.modes) == 23 and all(placer.modes), "take each of the steps in training mode.")
    expect.require(kept and kept[-1][1] == 23, "validate after the last step too.")
    expect.equal(scores, -1.0 - np.arange(len(kept)), "return the list of validation scores.")
    expect.require(kept[-1][0] > 0, "it does not learn that a loud sixteenth has a step.")
    advice = (
        "the placer is not left as it was at its best score. A state_dict holds the live weights, so copy it."
    )
    expect.require(placer.weight.item() == kept[0][0], advice)


@checks("arrow_model", points=2, minutes=20, level="core")
def check_arrow_model(f: Answer) -> None:
    networks.module(model := f(), "the model")
    previous, gaps = torch.randint(255, (2, 9)), torch.randint(12, (2, 9, 2))
    networks.learns(
        model, lambda: expect.tensor(networks.called(model, previous, gaps), (2, 9, 256), what="the logits")
    )
    expect.tensor(networks.called(model, torch.full((1, 32), 255), torch.full((1, 32, 2), 12)), (1, 32, 256))
    networks.jumble(model)
    got, other = model(previous, gaps), previous + (torch.arange(9) == 4) * torch.tensor([[1], [0]])
    changed = model(other, gaps)
    expect.equal(
        changed[1], got[1], "one excerpt's tokens change another's logits. Is the batch the first axis?"
    )
    expect.equal(changed[0, :4], got[0, :4], "a step can see later tokens, among which is its own answer.")
    expect.require(not expect.close(changed[0, 5], got[0, 5]), "it forgets all but the last token.")
    expect.require(not expect.close(model(previous, gaps + 1), got), "it ignores the gaps.")


@checks("train_arrows", points=2, minutes=20, level="core")
def check_train_arrows(f: Answer) -> None:
    rng, model, batches = expect.rng(), nn.Linear(1, 1), []
    charts = [
        Chart(12 * rng.integers(1, 9, size).cumsum(), rng.choice([1, 4, 16, 64], size), 5, steady(120))
        for size in (33, 20, 32)
    ]
    known = {}
    for index, chart in enumerate(charts):
        for mirror, start in itertools.product(range(4), range(len(chart.ticks) - 31)):
            inner = gap_buckets(chart.ticks, GAP_EDGES)[start + 1 : start + 31]
            known[tuple(MIRRORED[mirror, chart.tokens[start : start + 32]]), inner.tobytes()] = (
                mirror,
                index,
                start,
            )

    def loss(given: nn.Module, tokens: Tensor, gaps: Tensor) -> Tensor:
        expect.tensor(tokens, (len(tokens), 32), torch.int64, "the tokens")
        batches.append((tokens, expect.tensor(gaps, (len(tokens), 32, 2), torch.int64, "the gaps")))
        return (model.weight.sum() + model.bias.sum() - 100) ** 2

    with networks.training(model):
        losses = networks.losses(f(model, charts, 30, loss), 30)
    expect.require(losses[-1] < losses[0], "the loss does not fall.")
    drawn = [
        known.get((tuple(t.tolist()), g[1:-1].numpy().tobytes()))
        for batch in batches
        for t, g in zip(*batch, strict=True)
    ]
    expect.require(
        None not in drawn, "an excerpt is not 32 steps of one chart in one mirror, with those steps' gaps."
    )
    expect.require(len({one[0] for one in drawn if one}) == 4, "use all four mirrors.")
    expect.require(
        len({one[1:] for one in drawn if one}) == 3, "some excerpt is never drawn. Is it a chart's last?"
    )


@checks("judge_arrows", points=2, minutes=15, level="core")
def check_judge_arrows(f: Answer) -> None:
    seen: list[Tensor] = []

    @networks.StandIn
    def repeater(previous: Tensor, gaps: Tensor) -> Tensor:
        """It gives half of its belief to the token before."""
        seen.append(expect.tensor(gaps, (*previous.shape, 2), torch.int64, "the gaps").flatten(0, 1))
        expect.require(previous.shape[1] <= 32, "give the model 32 steps at most.")
        return np.log(255) * nn.functional.one_hot(previous, 256).float()

    charts = [Chart(12 * np.arange(size), np.full(size, 4), 5, steady(120)) for size in (35, 5)]
    accuracy, nats = map(expect.number, expect.several(f(repeater, charts), 2, "the accuracy and the nats"))
    mistakes = {
        "the model is shown the very token that it should predict.": 1,
        "every step counts the same, however long its piece is.": (31 / 32 + 2 / 3 + 4 / 5) / 3,
    }
    expect.equal(accuracy, 37 / 40, "in charts of 35 and 5 equal tokens, a repeater misses three.", mistakes)
    expect.equal(nats, (37 * np.log(2) + 3 * np.log(510)) / 40, "the cross-entropy is a mean over all steps.")
    wanted = np.concatenate([gap_buckets(chart.ticks, GAP_EDGES) for chart in charts])
    expect.equal(
        torch.cat(seen).sum(dim=0), wanted.sum(axis=0), "work out a chart's gaps before you cut it up."
    )


@checks("mended_arrow_loss", points=2, minutes=15, level="core")
def check_mended_arrow_loss(f: Answer) -> None:
    tokens, gaps, logits, given = (
        torch.tensor([[4, 16, 1]]),
        torch.ones(1, 3, 2).long(),
        torch.randn(1, 3, 256),
        [],
    )

    @networks.StandIn
    def model(previous: Tensor, seen: Tensor) -> Tensor:
        given.append(previous)
        return logits

    got = expect.tensor(f(model, tokens, gaps), ())
    expect.equal(
        given[0],
        [[0, 4, 16]],
        "each step should be given the token before it, and the first step a 0.",
        {"the fault is still there. What is the model given?": tokens},
    )
    expect.equal(
        got, -logits.log_softmax(2)[0, range(3), tokens[0]].mean(), "the cross-entropy was right as it stood."
    )


@checks("write_arrows", points=3, minutes=25, level="stretch")
def check_write_arrows(f: Answer) -> None:
    ticks, given = 12 * expect.rng().integers(1, 9, 40).cumsum(), []
    gaps = gap_buckets(ticks, GAP_EDGES)

    @networks.StandIn
    def model(previous: Tensor, seen: Tensor) -> Tensor:
        given.append(
            (previous[0].tolist(), expect.tensor(seen, (1, previous.shape[1], 2), torch.int64, "the gaps"))
        )
        return torch.zeros(1, previous.shape[1], 256)

    for _ in range(3):
        given.clear()
        tokens = expect.array(f(model, ticks, 1.0), (40,))
        expect.require(
            impossible_steps(tokens) == 0, "two feet cannot dance this. Keep track of what is held."
        )
    for step, (previous, seen) in enumerate(given):
        advice = (
            f"at step {step} the model's last inputs should be the token just drawn, and this step's gaps."
        )
        expect.require(
            previous[-1] == [0, *tokens][step] and (seen[0, -1].numpy() == gaps[step]).all(), advice
        )
        expect.require(len(previous) >= min(step + 1, 8), "give the model the steps before that one too.")
    expect.require(len(set(tokens)) > 6, "it always takes the likeliest token. Draw from the nucleus.")
    for count in range(1, 7):
        expect.require(
            impossible_steps(f(model, ticks[:count], 1.0)) == 0, "the last step leaves a hold open."
        )


@checks("own_charts", points=2, minutes=20, level="core")
def check_own_charts(f: Answer) -> None:
    class Placer(_Tiny):
        def forward(self, sound: Tensor, conditions: Tensor) -> Tensor:
            advice = "a row of conditions is the meter, the tempo in BPM and the game, which is 0."
            expect.equal(conditions[:, 1:], [[120, 0]] * len(conditions), advice)
            return super().forward(sound, conditions) * (torch.arange(sound.shape[1]) % 2 == 0)

    @networks.StandIn
    def arrows(previous: Tensor, gaps: Tensor) -> Tensor:
        return torch.zeros(*previous.shape, 256)

    placer, timing = Placer(0.0), steady(120, -0.1)
    placer.threshold.fill_(0.6)
    got = f(placer, arrows, np.zeros((int(2.2 * FPS), 80, 3), dtype=np.float32), timing, (1, 6))
    expect.require(
        isinstance(got, tuple) and all(isinstance(c, Chart) for c in got), "return a tuple of Charts."
    )
    expect.equal([chart.meter for chart in got], [6], "leave out a meter that gets no step.")
    advice = (
        "a sixteenth is 12 ticks. Keep the steps from the end of the first second to the end of the song."
    )
    expect.equal(got[0].ticks, [96, 120, 144, 168, 192], advice)
    playable = len(got[0].tokens) == 5 and impossible_steps(got[0].tokens) == 0
    expect.require(playable, "write the arrows last, for the steps that are left.")
