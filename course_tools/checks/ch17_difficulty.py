"""Checks for 17_difficulty."""

from typing import Any

import torch
from torch import Tensor

from course_lib.classroom import expect
from course_lib.classroom.registry import Answer, checks
from course_systems.itgpt.placement.diagnostic import Diagnostic, Reader
from course_systems.itgpt.placement.model import Placement
from course_systems.itgpt.placement.sizes import PlacementSizes
from course_tools.checks import networks


@checks("scaled_conditions", points=1, minutes=5, level="warm-up")
def check_scaled_conditions(f: Answer) -> None:
    meter, bpm = torch.randint(2, 20, (5,)), 50 + 300 * torch.rand(5)
    first, second = expect.several(f(meter, bpm), 2, "the scaled meters and the scaled tempos")
    expect.tensor(first, (5,), what="the first result")
    expect.tensor(second, (5,), what="the second result")
    mistakes = {"every meter became 0. Are the two ranges swapped?": torch.zeros(5)}
    expect.equal(
        first,
        (meter - 1) / 19,
        f"meter 1 should give 0, and meter 20 should give 1. These are {meter.tolist()}.",
        mistakes,
    )
    expect.equal(second, (bpm - 40) / 360, "40 BPM should give 0, and 400 BPM should give 1.")
    ends = torch.stack(list(f(torch.tensor([0, 25]), torch.tensor([10.0, 900]))))
    expect.equal(ends, [[0, 1], [0, 1]], "values beyond the ranges should be clamped to 0 and 1.")


@checks("placement_decide", points=3, minutes=20, level="stretch", gradient=True)
def check_placement_decide(f: Answer) -> None:
    model = Placement(PlacementSizes((2, 2, 2, 2), 4, 1, 8, 1, global_layers=1, hierarchy=False))
    heard, meter, bpm = torch.randn(3, 7, 8), torch.randint(1, 21, (3,)), 60 + 200 * torch.rand(3)
    shapes = {(3, 9, 48): "The two condition tokens are still there. Drop them after the global layers."}
    got = expect.tensor(f(model, heard, meter, bpm), (3, 7, 48), shapes=shapes)
    m, b = model.meter((meter - 1) / 19)[:, None], model.bpm((bpm - 40) / 360)[:, None]
    places = model.place_in_bar[[0, 1, 2, 3, 0, 1, 2]]

    def logits(beats: Tensor, first: int = 2, skip: int = 1) -> Tensor:
        x = model.global_layers(torch.cat([m, b, beats], dim=1))[:, first : first + 7]
        return model.to_slots(skip * x + model.refine(x))

    mistakes = {
        "the wrong two positions are dropped. The conditions come first.": logits(
            heard + places + m + b, first=0
        ),
        "the conditions should also be added to every beat.": logits(heard + places),
        "the beats' places in the bar are missing.": logits(heard + m + b),
        "the refiner gives a correction. Add it to x.": logits(heard + places + m + b, skip=0),
    }
    expect.equal(
        got, logits(heard + places + m + b), "the logits are wrong. Are the conditions scaled?", mistakes
    )


@checks("reader_forward", points=2, minutes=10, level="core", batch=(1, 2))
def check_reader_forward(f: Answer) -> None:
    networks.jumble(reader := Reader(8, 5))
    grids, known = torch.rand(3, 7, 48), torch.rand(3)
    seen: dict[str, tuple[Any, Any]] = {}
    for name, layer in reader.named_children():
        layer.register_forward_hook(lambda _, args, out, name=name: seen.update({name: (args[0], out)}))
    got = expect.tensor(f(reader, grids, known), (3, 5))
    unused = [name for name, _ in reader.named_children() if name not in seen]
    expect.require(not unused, f"it never calls `self.{''.join(unused[:1])}`.")
    convolved = torch.nn.functional.gelu(seen["convolution"][1].mT)
    inputs = {
        "embed": 8 * grids,
        "convolution": seen["embed"][1].mT,
        "lstm": convolved + seen["known"][1][:, None],
        "layer": seen["lstm"][1][0],
        "norm": seen["layer"][1],
        "head": seen["norm"][1].mean(dim=1),
    }
    for name, wanted in inputs.items():
        expect.equal(
            seen[name][0],
            wanted,
            f"`self.{name}` gets the wrong input, though the layers before it are right.",
        )
    expect.equal(got, seen["head"][1], "return the head's logits as they are.")


@checks("ordinal_loss", points=2, minutes=10, level="core", batch=(0, 1))
def check_ordinal_loss(f: Answer) -> None:
    logits, target = torch.randn(5, 7, requires_grad=True), torch.randint(7, (5,))
    got = expect.tensor(f(logits, target), (), shapes={(5,): "Take the mean of the rows."})
    sure = 50 * torch.eye(5)[[2, 4]]
    mistakes = {
        "it takes the mean over the classes. Sum over them.": 0.4,
        "it sums the rows. Take their mean.": 4,
        "the target's step is one class late: [target <= c] is 1 at the target itself.": 1,
    }
    expect.equal(
        f(sure, torch.tensor([1, 1])), 2, "sure guesses 1 and 3 classes away should cost 1 and 3.", mistakes
    )
    p = logits.softmax(dim=1)
    wanted = sum((p[n, : c + 1].sum() - float(target[n] <= c)) ** 2 for n in range(5) for c in range(7)) / 5
    expect.equal(got, wanted, "right for sure guesses, but not for spread ones. Square the differences.")
    expect.require(expect.gradient(got, logits).any(), "the gradient does not reach the logits.")


@checks("binarise", points=1, minutes=5, level="warm-up")
def check_binarise(f: Answer) -> None:
    p, weights = torch.rand(9, 48, requires_grad=True), torch.randn(9, 48)
    got = expect.tensor(f(p, 0.3), (9, 48))
    mistakes = {"it ignores `threshold`.": p > 0.5, "the values are still probabilities.": p}
    expect.equal(got, p > 0.3, "the values should be 1 above the threshold, and 0 elsewhere.", mistakes)
    level = f(torch.tensor([0.25, 0.5, 0.75]), 0.5)
    expect.equal(level, [0, 0, 1], "a probability that equals the threshold is not above it. Use >, not >=.")
    blocked = {
        "the values are right, but the gradient is 0. Add something that is 0 and has a slope.": 0 * weights
    }
    expect.equal(expect.gradient(got, p, weights), weights, "the gradient should be 1 everywhere.", blocked)


@checks("diagnostic_loss", points=3, minutes=15, level="core")
def check_diagnostic_loss(f: Answer) -> None:
    diagnostic, logits = Diagnostic(8), torch.randn(2, 6, 48, requires_grad=True)
    meter, bpm = torch.tensor([3, 12]), torch.tensor([121.0, 178])
    got = expect.tensor(f(diagnostic, logits, meter, bpm), ())

    def surprises(grids: Tensor) -> Tensor:
        pairs = zip(diagnostic(grids, meter, bpm), ([2, 11], [8, 14]), strict=True)
        return torch.stack([-read.log_softmax(dim=1)[[0, 1], classes].mean() for read, classes in pairs])

    wanted = surprises((logits > 0).float())
    mistakes = {
        "the diagnostic is shown probabilities. It has only ever seen 0 and 1.": surprises(
            logits.sigmoid()
        ).sum(),
        "the logits are thresholded. Take their sigmoid first.": surprises((logits > 0.5).float()).sum(),
        "the tempo's cross-entropy is missing.": wanted[0],
    }
    expect.equal(
        got,
        wanted.sum(),
        "it is not the sum of the two cross-entropies. `diagnostic` takes the meter and BPM unscaled.",
        mistakes,
        1e-6,
    )
    undecided = f(diagnostic, torch.zeros(2, 6, 48), meter, bpm)
    advice = "a probability of exactly 0.5 is not above the threshold. Use binarise."
    expect.equal(undecided, surprises(torch.zeros(2, 6, 48)).sum(), advice, None, 1e-6)
    slope = expect.gradient(got, logits)
    expect.require(slope.any(), "no gradient reaches the logits. Use binarise.")
    grids = (logits > 0).float().requires_grad_()
    straight = expect.gradient(surprises(grids).sum(), grids) * logits.sigmoid() * (1 - logits.sigmoid())
    advice = "the value is right, but the gradient is not. Binarise the probabilities, not the logits."
    expect.equal(slope / straight.abs().max(), straight / straight.abs().max(), advice, tolerance=1e-3)
