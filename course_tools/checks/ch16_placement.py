"""Checks for 16_placement."""

from types import SimpleNamespace

import numpy as np
import torch
from torch import Tensor, nn

from course_lib.classroom import expect
from course_lib.classroom.registry import Answer, checks
from course_systems.itgpt.placement.hierarchy import GatedCompression
from course_systems.itgpt.placement.model import Placement
from course_systems.itgpt.placement.sizes import PlacementSizes


@checks("beat_frames", points=2, minutes=10, level="core")
def check_beat_frames(f: Answer) -> None:
    mel, times = expect.rng().standard_normal((400, 80, 3)), np.array([0.5, 1.14, 1.46, 2.42])
    shapes = {
        (4, 32, 80, 3): "The last of `beat_times` only ends the final beat.",
        (96, 80, 3): "Give each beat an axis of 32 frames.",
        (32, 3, 80, 3): "Beats come first, then the frames of each.",
    }
    got = expect.array(f(mel, times), (3, 32, 80, 3), shapes=shapes)
    starts, strides, k = np.array([[50], [114], [146]]), np.array([[2], [1], [3]]), np.arange(32)
    mistakes = {
        "frame 0 is on the beat. It should be LEAD frames before it.": mel[starts + strides * k],
        "the frames start after the beat. Subtract LEAD.": mel[starts + strides * (k + 4)],
        "all the beats have one length. The tempo may change.": mel[starts + 2 * (k - 4)],
        "the frames are 10 ms apart. They should be 1/32 of their beat apart.": mel[starts + k - 4],
    }
    advice = "frame k should lie (k - 4) / 32 of a beat after the beat. `frames_at` takes seconds."
    expect.equal(got, mel[starts + strides * (k - 4)], advice, mistakes)
    early = f(mel, np.array([0.0, 0.64]))
    advice = "wrong for a beat at 0 s, whose first frames lie before the audio. Let `frames_at` fetch them."
    expect.equal(early[0, 0], mel[::3].min(axis=0), advice)


@checks("placement_loss", points=2, minutes=10, level="core", batch=(0, 1))
def check_placement_loss(f: Answer) -> None:
    logits, grids = torch.randn(2, 3, 5, 48, requires_grad=True), (torch.rand(2, 3, 5, 48) < 0.3).float()
    got = expect.tensor(f(logits, grids), (), shapes={(2, 3, 5, 48): "Take the mean of all the entries."})
    weights = torch.full((48,), 0.5)
    weights[[6, 8, 16, 18, 30, 32, 40, 42]], weights[::12] = 1, 2

    def surprise(p: Tensor) -> Tensor:
        return -(grids * p.log() + (1 - grids) * (1 - p).log())

    each = surprise(logits.sigmoid())
    mistakes = {
        "the slots are not weighted.": each.mean(),
        "the entries are added up. Take their mean.": (weights * each).sum(),
        "it divides by the sum of the weights. Take a plain mean.": (weights * each).mean() / weights.mean(),
        "the sixteenths have weight 1. They are multiples of 6 too, so set their 2 last.": (
            weights.clamp(max=1) * each
        ).mean(),
        "only the steps are weighted. The weight is for empty slots too: `weight`, not `pos_weight`.": (
            torch.where(grids > 0, weights, 1) * each
        ).mean(),
        "the sigmoid is taken twice. The function that ends in _with_logits takes it for you.": (
            weights * surprise(logits.sigmoid().sigmoid())
        ).mean(),
    }
    advice = (
        "the weights should be 2 at slots 0, 12, 24 and 36; 1 at 6, 8, 16, 18, 30, 32, 40 and 42; else 0.5."
    )
    expect.equal(got, (weights * each).mean(), advice, mistakes, 1e-5)
    expect.require(expect.gradient(got, logits).any(), "the gradient does not reach the logits.")
    sure = f(torch.full((1, 48), 200.0), torch.zeros(1, 48))
    advice = (
        "a logit of 200 on an empty slot should cost 200 times its weight. Work from logits, with no sigmoid."
    )
    expect.equal(sure, 200 * weights.mean(), advice)


@checks("within_chunks", points=1, minutes=10, level="warm-up")
def check_within_chunks(f: Answer) -> None:
    x = torch.randn(2, 12, 5, requires_grad=True)

    def running_sum(chunks: Tensor) -> Tensor:
        expect.require(
            chunks.ndim == 3 and chunks.shape[1:] == (4, 5),
            f"`layer` was given shape {tuple(chunks.shape)}. With size 4 and width 5 it takes (any batch, 4, 5).",
        )
        return chunks.cumsum(dim=1)

    shapes = {(6, 4, 5): "Put the chunks back end to end.", (2, 3, 4, 5): "Put the chunks back end to end."}
    got = expect.tensor(f(running_sum, x, 4), (2, 12, 5), shapes=shapes)
    wanted = torch.cat([x[:, first : first + 4].cumsum(dim=1) for first in (0, 4, 8)], dim=1)
    mistakes = {
        "the result is `x` itself. Return what `layer` makes of it.": x,
        "a chunk holds every third position. It should hold neighbours.": x.view(2, 4, 3, 5)
        .cumsum(1)
        .view(x.shape),
    }
    expect.equal(
        got,
        wanted,
        "each chunk of neighbours should pass through `layer`, and return to its place.",
        mistakes,
    )
    expect.require(expect.gradient(got, x).any(), "the gradient does not reach `x`.")


@checks("level_forward", points=1, minutes=10, level="core")
def check_level_forward(f: Answer) -> None:
    level = SimpleNamespace(
        beat=torch.tensor([100.0, 200])[:, None, None].expand(2, 1, 4),
        place=torch.tensor([1.0, 2, 3])[:, None].expand(3, 4),
        layer=lambda x: x.flip(1),
    )
    x = 1000 * torch.arange(12.0)[None, :, None].expand(5, 12, 4)
    got = expect.tensor(f(level, 0 * x), (5, 12, 4))[0, :, 0]
    advice = "with a layer that reverses each chunk, the positions are wrong. A beat's slices are next to each other."
    expect.equal(got, [203, 202, 201, 103, 102, 101] * 2, advice)
    advice = "add the positions to `x`, and run the layer inside each chunk."
    expect.equal((f(level, x)[0, :, 0] - got) / 1000, [5, 4, 3, 2, 1, 0, 11, 10, 9, 8, 7, 6], advice)


@checks("gated_compression_forward", points=2, minutes=10, level="core")
def check_gated_compression_forward(f: Answer) -> None:
    layer, x = GatedCompression(3, 5, 7), torch.randn(2, 12, 5, requires_grad=True)
    shapes = {(2, 4, 14): "Split the last axis into the value and the gate.", (8, 7): "Keep the axis B."}
    got = expect.tensor(f(layer, x), (2, 4, 7), shapes=shapes)

    def merged(*parts: Tensor) -> tuple[Tensor, Tensor]:
        both = layer.linear(torch.cat(parts, dim=2))
        return both[..., :7], both[..., 7:]

    value, gate = merged(x[:, 0::3], x[:, 1::3], x[:, 2::3])
    far_value, far_gate = merged(x[:, :4], x[:, 4:8], x[:, 8:])
    mistakes = {
        "the halves are swapped. The value comes first.": layer.norm(gate * value.sigmoid()),
        "the gate needs its sigmoid.": layer.norm(value * gate),
        "the norm is missing.": value * gate.sigmoid(),
        "the norm comes last, after the gate.": layer.norm(value) * gate.sigmoid(),
        "it merges positions that are far apart. Merge neighbours.": layer.norm(
            far_value * far_gate.sigmoid()
        ),
    }
    advice = "it is not norm(value * sigmoid(gate)), with each `self.factor` neighbours laid end to end."
    expect.equal(got, layer.norm(value * gate.sigmoid()), advice, mistakes)
    expect.require(expect.gradient(got, x).any(), "the gradient does not reach `x`.")


@checks("placement_forward", points=3, minutes=20, level="stretch")
def check_placement_forward(f: Answer) -> None:
    model = Placement(PlacementSizes((2, 2, 2, 2), 4, 1, 8, 1, global_layers=1, hierarchy=False))
    audio, bpm = torch.randn(2, 5, 32, 80, 3), torch.tensor([90.0, 200])
    meters, beats_heard = torch.tensor([[1, 6, 12], [3, 9, 15]]), []

    def count(layer: nn.Module, inputs: tuple[Tensor]) -> None:
        beats_heard.append(len(inputs[0]))

    with model.front_end.register_forward_pre_hook(count):
        shapes = {
            (6, 5, 48): "Split the first axis into songs and charts.",
            (3, 2, 5, 48): "Songs come first.",
        }
        got = expect.tensor(f(model, audio, meters, bpm), (2, 3, 5, 48), shapes=shapes)
    heard = model.listen(audio)

    def logits(songs: list[int], tempos: list[int]) -> Tensor:
        return model.decide(heard[songs], meters.flatten(), bpm[tempos]).view(2, 3, 5, 48)

    together, in_turn = [0, 0, 0, 1, 1, 1], [0, 1, 0, 1, 0, 1]
    order = "`repeat` gives 0, 1, 0, 1, ..., but the flattened meters need 0, 0, 0, 1, 1, 1."
    mistakes = {
        f"some charts hear the wrong song. {order}": logits(in_turn, together),
        f"some charts get the wrong song's tempo. {order}": logits(together, in_turn),
        f"some charts get the wrong song and its tempo. {order}": logits(in_turn, in_turn),
    }
    advice = "entry [b, m] should be what `decide` makes of song b, with meters[b, m] and bpm[b]."
    expect.equal(got, logits(together, together), advice, mistakes)
    expect.require(
        sum(beats_heard) == 10, "the logits are right, but each song should be listened to only once."
    )
    first_layer = next(model.front_end.parameters())
    expect.require(expect.gradient(got, first_layer).any(), "no gradient reaches the convolutions.")
