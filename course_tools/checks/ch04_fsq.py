"""Checks for 04_fsq."""

import itertools
import math

import torch
from torch import Tensor

from course_lib.classroom import expect
from course_lib.classroom.registry import Answer, checks
from course_systems.reactdance.quantisers.fsq import FSQ, codes_to_indices, fsq


def _fresh_levels() -> list[int]:
    """Three channels in a random order: one even, one odd, and no two alike."""
    rng = expect.rng()
    return rng.permutation([rng.choice([4, 6]), rng.choice([3, 5]), rng.choice([7, 8])]).tolist()


def _all_codes(levels: list[int]) -> Tensor:
    """The whole grid (prod(levels), d), written out with channel 0 counting fastest."""
    values = [[(digit - count // 2) / (count // 2) for digit in range(count)] for count in levels]
    return torch.tensor([code[::-1] for code in itertools.product(*reversed(values))])


@checks("nearest_code", points=1, minutes=5, level="warm-up", batch=(0,), gradient=True)
def check_nearest_code(f: Answer) -> None:
    codebook = torch.randn(7, 3) * torch.tensor([1.0, 3, 9])
    wanted = torch.randint(7, (11,))
    shapes = {
        (
            7,
        ): "That is one answer for each code. Take the minimum over the codes, so that the vectors remain.",
        (11, 3): "Those are the codes themselves. Return their row numbers.",
    }
    expect.tensor(f(codebook[wanted], codebook), (11,), torch.int64, shapes=shapes)

    # From the origin, (2, 2) is nearer than (3, 0) in a straight line, and farther along the axes.
    v, codes = torch.tensor([[0.0, 0], [4, 0]]), torch.tensor([[3.0, 0], [2, 2], [9, -9]])
    mistakes = {
        "it picks the farthest code. The nearest has the smallest distance.": [2, 2],
        "it picks the largest dot product, which favours long codes. Compare distances.": [0, 2],
        "it adds absolute differences. Use the straight-line distance: square them first.": [0, 0],
    }
    expect.equal(f(v, codes), [1, 0], f"wrong codes for {v.tolist()} among {codes.tolist()}.", mistakes)
    near = codebook[wanted] + 1e-3 * torch.randn(11, 3)
    expect.equal(f(near, codebook), wanted, "a vector that lies right beside a code did not get that code.")


@checks("round_straight_through", points=1, minutes=5, level="warm-up", batch=(0,))
def check_round_straight_through(f: Answer) -> None:
    whole = torch.randint(-4, 5, (3, 8)).float()
    z = (whole + 0.9 * (torch.rand(3, 8) - 0.5)).requires_grad_()
    rounded = expect.tensor(f(z), (3, 8))
    mistakes = {
        "the values are not rounded. The detached part should be the step from z to round(z).": z,
        "it rounds down or towards zero. Round to the nearest whole number.": z.floor(),
        "it cuts off the fraction. Round to the nearest whole number.": z.trunc(),
        "the correction has the wrong sign: it moves z away from round(z).": 2 * z - whole,
    }
    expect.equal(rounded, whole, "the values should be z's nearest whole numbers.", mistakes)
    weights = torch.randn(3, 8)
    blocked = (
        "the values are right, but the gradient is 0 where it should be 1.\n"
        "round() blocks gradients. Which part of your expression should autograd not see?"
    )
    advice = "the values are right, but the gradient should be exactly 1 everywhere."
    expect.equal(expect.gradient(rounded, z, weights), weights, advice, {blocked: 0 * weights})


@checks("bound", points=2, minutes=10, level="core", batch=(0,))
def check_bound(f: Answer) -> None:
    counts = _fresh_levels()
    levels = torch.tensor(counts)
    sweep = torch.linspace(-8, 8, 2001)[:, None, None].expand(-1, 1, 3).clone().requires_grad_()
    bounded = expect.tensor(f(sweep, levels), (2001, 1, 3))
    expect.require(
        not expect.close(bounded, bounded.round()), "the values are already rounded. Only squash them."
    )
    for channel, count in enumerate(counts):
        reached = [int(value) for value in bounded[..., channel].round().unique()]
        wanted = list(range(-(count // 2), count - count // 2))
        why = (
            "Only even counts are moved down, by a half."
            if len(reached) in range(count - 1, count + 2)
            else ""
        )
        expect.require(
            reached == wanted,
            f"with {count} levels the values round to {reached}, where {wanted} is expected.\n"
            f"tanh should be stretched by a little over (L - 1) / 2. {why}",
        )
    advice = "0 should stay 0. Shift z by atanh(o / h) before the tanh."
    expect.equal(f(torch.zeros(3), levels), torch.zeros(3), advice, tolerance=0.01)
    top = (levels - 1) / 2 * 1.001 - 0.5 * (1 - levels % 2)
    no_margin = {"the range is a hair too narrow: h has the factor 1.001.": top - (levels - 1) / 2000}
    expect.equal(f(torch.full((3,), 20.0), levels), top, "a huge z should give h - o.", no_margin)
    advice = "the ends and the middle are right, but the curve between them is not h * tanh(...) - o."
    expect.equal(
        f(torch.tensor([0.5, 0.5]), torch.tensor([5, 8])), [0.92516, 1.48671], advice, tolerance=2e-3
    )
    advice = "0 should stay 0, even with 2 levels. The shift is atanh, the inverse of tanh."
    expect.equal(f(torch.zeros(1), torch.tensor([2])), [0], advice)
    slope = expect.gradient(bounded, sweep)[900:1100]
    expect.require((slope > 0).all(), "the gradient does not get through. Nothing here should be detached.")


@checks("codes_to_indices", points=2, minutes=10, level="core", batch=(0,), gradient=True)
def check_codes_to_indices(f: Answer) -> None:
    levels, codes = torch.tensor([3, 5]), torch.tensor([[-1, -1], [1, -1], [0, 0.5]])  # digits 00, 20 and 13
    shapes = {(3, 2): "Add the channels' contributions up, along the last axis."}
    mistakes = {
        "the last channel counts fastest here. Channel 0 should: its place value is 1.": [0, 10, 8],
        "the place values start one channel too late. They are 1, L0, L0 * L1, ...": [0, 6, 48],
        "some indices are negative. Add L // 2, so that each digit starts at 0.": [-7, -5, 3],
    }
    got = expect.tensor(f(codes, levels), (3,), torch.int64, shapes=shapes)
    expect.equal(
        got, [0, 2, 10], f"wrong indices for the codes {codes.tolist()} with levels [3, 5].", mistakes
    )

    counts = _fresh_levels()
    grid, size = _all_codes(counts), math.prod(counts)
    got = expect.tensor(f(grid[None], torch.tensor(counts)), (1, size), torch.int64)
    advice = (
        f"with levels {counts}, the {size} codes should get the numbers 0 to {size - 1}, each once, in order."
    )
    expect.equal(got[0], torch.arange(size), advice)
    expect.equal(
        f(grid - 1e-6, torch.tensor(counts)),
        torch.arange(size),
        "a code that is off by 0.000001 gets its neighbour's index. long() cuts 2.999999 to 2: round first.",
    )


@checks("indices_to_codes", points=2, minutes=10, level="stretch", batch=(0,))
def check_indices_to_codes(f: Answer) -> None:
    mistakes = {
        "those are the digits. Take L // 2 off each, then divide by L // 2.": [[0, 0], [2, 0], [1, 3]],
        "the digits are centred but not scaled. Divide by L // 2.": [[-1, -2], [1, -2], [0, 1]],
        "the last channel counts fastest here. Channel 0 should.": [[-1, -1], [-1, 0], [1, -1]],
        "a digit runs past its channel's levels. Take the remainder after dividing by L.": [
            [-1, -1],
            [1, -1],
            [9, 0.5],
        ],
    }
    got = expect.tensor(f(torch.tensor([0, 2, 10]), torch.tensor([3, 5])), (3, 2))
    advice = "wrong codes for the indices [0, 2, 10] with levels [3, 5]."
    expect.equal(got, [[-1, -1], [1, -1], [0, 0.5]], advice, mistakes)

    counts = _fresh_levels()
    indices = torch.randperm(math.prod(counts)).reshape(2, -1)
    got = expect.tensor(f(indices, torch.tensor(counts)), (*indices.shape, 3))
    advice = (
        f"with levels {counts} some codes are wrong. Even counts also centre on L // 2, not on (L - 1) / 2."
    )
    expect.equal(got, _all_codes(counts)[indices], advice)


@checks("fsq_forward", points=2, minutes=8, level="core")
def check_fsq_forward(f: Answer) -> None:
    layer = FSQ(6, tuple(_fresh_levels()))
    v = (2 * torch.randn(4, 5, 6)).requires_grad_()
    result = f(layer, v)
    vectors, indices, loss = expect.several(result, 3, "the vectors, the indices and the loss")
    expect.require(hasattr(result, "indices"), "it returned a plain tuple. Wrap the three in Quantised(...).")
    shapes = {(4, 5, 3): "Those are the codes. The decoder needs them widened again."}
    expect.tensor(vectors, (4, 5, 6), what="`vectors`", shapes=shapes)
    expect.tensor(indices, (4, 5), torch.int64, what="`indices`")
    loss = loss.float() if isinstance(loss, Tensor) else loss
    expect.equal(
        expect.tensor(loss, (), what="`loss`"), 0, "FSQ has no codebook to pull on, so its loss is zero."
    )

    z = layer.narrow(v)
    codes = fsq(z, layer.levels)
    wanted = layer.widen(codes)
    mistakes = {"nothing was quantised: the narrowed vector went straight to `widen`.": layer.widen(z)}
    expect.equal(vectors, wanted, "`vectors` should be the widened codes of the narrowed v.", mistakes)
    advice = "`indices` do not number the codes that were used. Take them from the codes, after rounding."
    expect.equal(indices, codes_to_indices(codes, layer.levels), advice)
    expect.require(
        expect.gradient(vectors, layer.widen.weight).any(),
        "the values are right, but `widen` gets no gradient. fsq() is straight-through already: detach nothing.",
    )
    expect.equal(
        expect.gradient(vectors, v),
        expect.gradient(wanted, v),
        "the values are right, but the gradient does not reach v.\n"
        "Whole-number indices have no gradient: widen the codes that fsq() returned.",
    )
