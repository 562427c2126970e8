"""Sets 10 and 11, worked as working.py describes."""

import itertools
import math

import numpy as np
import torch
from scipy.optimize import brentq, minimize_scalar
from working import same, slope, tensor

from course_lib.nn.transformer import causal_mask
from course_systems.itgpt.chart.song import slot_grid
from course_systems.itgpt.chart.timing import BAR, SLOTS, Timing
from course_systems.itgpt.generate.sampling import repetition_penalty, sample_nucleus
from course_systems.itgpt.layers.rvq import residual_quantise
from course_systems.itgpt.metrics.placement import slot_f1
from course_systems.itgpt.placement.diagnostic import binarise, ordinal_loss


def f1(predicted, human, both):
    places = np.arange(predicted + human)
    return slot_f1(places < predicted, (places >= predicted - both) & (places < predicted - both + human))


def nucleus(chances, share, forbidden=None):
    """The probabilities with which the course's sampler draws each token."""
    chances, draws = tensor(*chances), 20_000
    allowed = torch.tensor([token != forbidden for token in range(len(chances))])
    uniform = (torch.arange(draws) + 0.5) / draws
    drawn = sample_nucleus(chances.log().expand(draws, -1), allowed.expand(draws, -1), share, uniform)
    return drawn.bincount(minlength=len(chances)) / draws


def rvq(value, codebooks):
    """The running sums, and the picks."""
    sums = residual_quantise(tensor([value]), tensor(*codebooks)[..., None])[0].flatten()
    return sums, sums.diff(prepend=tensor(0))


def set10_1(bpm=150, start=0.2, bar=2, rows=12, steps=(0, 4, 11), late=10):
    timing, apart = Timing(((0, bpm),), offset=-start), BAR * SLOTS // rows
    ticks = bar * BAR * SLOTS + apart * np.array(steps)
    slot = np.diff(timing.seconds(np.arange(2))).item()
    moved = round(late / 1000 / slot)
    return [
        [apart, np.argwhere(slot_grid(ticks, 16)), SLOTS * slot, timing.seconds(ticks)],
        [1000 * slot, moved, (slot_grid(ticks, 16) & slot_grid(ticks + moved, 16)).sum()],
    ]


def set10_2(beats=100, on=90, between=30):
    human = on + between

    def expected(p):
        return p * f1(beats + 1, human, on + 1) + (1 - p) * f1(beats + 1, human, on)

    even = brentq(lambda p: expected(p) - f1(beats, human, on), 0, 1)
    symbols = {"B": on, "P": beats, "H": human}
    return [
        [f1(beats, human, on), f1(2 * beats, human, human)],
        same("(2*B + 2*p) / (P + H + 1)", expected(0.3), p=0.3, **symbols),
        [same("2*p * (P + H) - 2*B", 0, p=even, **symbols), even],
    ]


def set10_3(a=4, b=1, threshold=0.5):
    def best(q):
        def cost(p):
            return -a * q * math.log(p) - b * (1 - q) * math.log(1 - p)

        return minimize_scalar(cost, bounds=(0, 1), options={"xatol": 1e-10}).x

    symbols = {"a": a, "b": b, "q": 0.3, "p": best(0.3)}
    return [
        same("b * (1 - q) / (1 - p), a*q / (a*q + b * (1 - q))", (a * 0.3 / best(0.3), best(0.3)), **symbols),
        brentq(lambda q: best(q) - threshold, 0.01, 0.99),
    ]


def set10_4(
    fine=24, sizes=(1, 4, 16, 32), coarse=6, last=64, pairs=((5, 6), (15, 16)), starts=(3, 30), bar=3
):
    def cost(vectors, size, beats=128):
        return beats // size * (vectors * size) ** 2

    def meet(first, second):
        return next(size for size in (*sizes, last) if first // size == second // size)

    bars = [(start, start + bar - 1) for start in starts]
    chunked = sum(cost(fine, size) for size in sizes) + cost(coarse, last)
    return [
        same("v**2 * c", cost(fine, 4) / 128, v=fine, c=4),
        same("32832 * T + 4 * T**2", chunked + 4 * cost(1, 128), T=128),
        [chunked / 128 / 4, [meet(*pair) for pair in pairs]],
        [meet(*bars[0]), bars[1][1], meet(*bars[1])],
    ]


def set10_5(true=1, predictions=((0, 0.4, 0.6, 0), (0, 0.4, 0, 0.6)), split=(0, 2)):
    def loss(chances, *classes):
        return ordinal_loss(tensor(*chances).log().expand(len(classes), -1), torch.tensor(classes))

    (cross_entropy,) = {-math.log(chances[true]) for chances in predictions}
    return [
        [[loss(chances, true) for chances in predictions], cross_entropy],
        [loss((0.5, 0, 0.5, 0), *split), loss((0, 1, 0, 0), *split)],
    ]


def set10_6(wanted=1, threshold=0.5, chances=(0.9, 0.6, 0.4, 0.1)):
    def loss(p):
        return (binarise(p, threshold).sum() - wanted) ** 2

    even, p = torch.full((len(chances),), wanted / len(chances)), tensor(*chances)
    hard = slope(lambda z: ((z.sigmoid() - threshold).ceil().sum() - wanted) ** 2, *p.logit())
    return [
        [even[0], binarise(even, threshold).sum(), hard.abs().max()],
        [binarise(p, threshold).sum(), loss(p), slope(loss, *p).unique()],
        slope(lambda z: loss(z.sigmoid()), *p.logit()),
    ]


def set11_1(codebooks=((0, 6), (-1, 4)), value=4, stages=4, codes=512):
    sums, picks = rvq(value, codebooks)
    return [
        [sorted(map(sum, itertools.product(*codebooks))), picks[0], value - sums[0], picks[1], sums[1]],
        [math.log2(codes**stages), stages * codes, same("2**36", codes**stages), codes**stages / 1e9],
    ]


def set11_2(choices=3, steps=400, wanted=0.9):
    author = (1 - np.eye(choices + 1)) / choices
    clockwise = np.roll(np.eye(choices + 1), 1, axis=1)
    accuracies = [(model * author).sum(axis=1).mean() for model in (author, clockwise)]
    return [
        [accuracies[0], -np.log(author[author > 0]).mean(), accuracies[1]],
        brentq(lambda rate: (1 - rate) ** steps - wanted, 0, 1),
    ]


def set11_3(change=0.9):
    chain = np.array([[1 - change, change], [change, 1 - change]])
    heads = [np.linalg.matrix_power(chain, k + 1)[0] for k in (0, 1, 2, 3, 200)]
    return [
        [heads[0][0], same("0.9 - 0.8 * a", heads[2][0], a=heads[1][0]), [head[0] for head in heads[1:]]],
        [heads[0] @ heads[1], heads[0] @ chain.diagonal()],
    ]


def set11_4(share=0.9, chances=(0.6, 0.2, 0.12, 0.05, 0.03), logits=(2, 10)):
    cut, masked = nucleus(chances, share), nucleus(chances, share, forbidden=0)
    history = torch.tensor([[1, 1, 1, 0, 2, 1, 1, 1]])  # token 0 would repeat one run, and token 1 none
    penalised = [repetition_penalty(tensor([logit] * 3).float(), history)[0, :2] for logit in logits]
    return [
        [tensor(*chances)[cut > 0].sum(), cut[cut > 0], nucleus(chances, 1, forbidden=0)[1:]],
        [masked[masked > 0], cut[1:3] / cut[1:].sum(), [pair.softmax(0)[0] for pair in penalised]],
    ]


def set11_5(steps=500):
    plain = sum(range(1, steps + 1))
    return same("N * (N + 1) / 2", plain, N=steps), plain, steps, causal_mask(steps).sum()
