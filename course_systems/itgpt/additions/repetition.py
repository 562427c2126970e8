"""The repetition prior: a vote on each step by the earlier steps of the same chart.

Authors repeat themselves, often in a mirror. The setting that turns it on is `echo`. Axes: B charts, T steps.
"""

import numpy as np
import torch
from numpy.lib.stride_tricks import sliding_window_view
from torch import Tensor

from course_lib.exercise import exercise
from course_systems.itgpt.chart.timing import SLOTS
from course_systems.itgpt.chart.tokens import MIRRORED, TOKENS

REACH = 500  # steps back
NEAR = 16 * SLOTS  # ticks

# What an earlier step scores for each way in which it is like this one. Its vote is exp(score).
# The values are rounded from a fit to the training charts.
SAME_TOKEN = np.array([0.3, 0.5, 0.5, 0.5, 0.7, 1.6, 1.8, 4.5], np.float32)  # from eight steps before to one
SAME_GAP = (1.4, 1.2, 0.3, 0.3, 0.3)  # the gap before, the gap after, and the next three
SAME_PLACE = {1: 0.5, 4: 0.8, 8: 0.4, 16: 0.3, 32: 0.5}  # in a cycle of so many beats
SAME_RHYTHM = np.array([*SAME_GAP, *SAME_PLACE.values()], np.float32)
IS_NEAR = np.float32(1.1)
NO_MATCH = 8.0  # the score of a voter who always abstains, so that a few poor matches count for little


def rhythm_clues(ticks: np.ndarray) -> np.ndarray:
    """(B, T, 11): the gaps around each of `ticks` (B, T), its place in each cycle, and last the tick itself."""
    gaps = np.pad(np.diff(ticks), ((0, 0), (1, len(SAME_GAP) - 1)))
    places = ticks[..., None] % (SLOTS * np.array(list(SAME_PLACE)))
    parts = sliding_window_view(gaps, len(SAME_GAP), axis=1), places, ticks[..., None]
    return np.concatenate(parts, axis=2).astype(np.int32)


@exercise
def count_votes(scores: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    """Each token's share (N, 256) of the vote, in N elections that have V voters each.

    Voter v of election n wants the token wanted[n, v], and its vote weighs exp(scores[n, v]).
    One more voter, whose vote weighs 1, always wants token 0.
    """
    boxes = TOKENS * np.arange(len(scores))[:, None] + wanted  # a box for each token of each election
    tally = np.bincount(boxes.ravel(), np.exp(scores).ravel(), len(scores) * TOKENS).reshape(-1, TOKENS)
    tally[:, 0] += 1
    return tally / tally.sum(axis=1, keepdims=True)


def repetition_prior(clues: np.ndarray, tokens: np.ndarray, first: int, end: int) -> np.ndarray:
    """(B, end - first, 256): each token's share of the votes, at the steps from `first` to `end`.

    A step reads only the `tokens` (B, T) before it. Token 0, which no step has, stands for abstaining.
    Each earlier step votes once in each of the four mirrors. Voters go on the last axis, where NumPy is fast.
    """
    oldest, history = max(first - REACH, 0), len(SAME_TOKEN)
    padded = np.pad(tokens[:, :end], ((0, 0), (history, 0)))[:, oldest:]
    mirrored = MIRRORED.astype(np.uint8).take(padded, axis=1).swapaxes(0, 1)  # (B, 4, 8 + voters)

    before_voter = sliding_window_view(mirrored[..., :-1], end - oldest, axis=2)  # (B, 4, 8, voters)
    before_step = before_voter[:, 0, :, first - oldest :].swapaxes(1, 2)  # (B, steps, 8)
    same = before_step[:, :, None, :, None] == before_voter[:, None]  # (B, steps, 4, 8, voters)
    token_scores = SAME_TOKEN @ same.astype(np.float32)

    scores = _rhythm_scores(clues, oldest, first, end)[:, :, None] + token_scores - np.float32(NO_MATCH)
    wanted = np.broadcast_to(mirrored[:, None, :, history:], scores.shape)  # (B, steps, 4, voters)
    elections = len(tokens) * (end - first)
    shares = count_votes(scores.reshape(elections, -1), wanted.reshape(elections, -1))
    return shares.reshape(len(tokens), -1, TOKENS).astype(np.float32)


def _rhythm_scores(clues: np.ndarray, oldest: int, first: int, end: int) -> np.ndarray:
    """(B, steps, voters): how like each step's rhythm is each voter's. Minus infinity for one who has no vote."""
    step = clues[:, first:end, :, None]  # (B, steps, 11, 1)
    voter = clues[:, None, oldest:end].swapaxes(2, 3).copy()  # (B, 1, 11, voters)
    scores = SAME_RHYTHM @ (step[:, :, :-1] == voter[:, :, :-1]).astype(np.float32)
    scores += IS_NEAR * (step[:, :, -1] - voter[:, :, -1] <= NEAR)
    back = np.arange(first, end)[:, None] - np.arange(oldest, end)
    scores[:, (back < 1) | (back > REACH)] = -np.inf
    return scores


def chart_repetition_prior(ticks: np.ndarray, tokens: np.ndarray) -> np.ndarray:
    """(steps, 256): the repetition prior at every step of one chart."""
    clues, steps = rhythm_clues(ticks[None]), len(ticks)
    pieces = (
        repetition_prior(clues, tokens[None], first, min(first + 64, steps))[0]
        for first in range(0, steps, 64)
    )
    return np.concatenate(list(pieces))


def repetition_bonus(trust: Tensor, votes: Tensor) -> Tensor:
    """What the repetition prior's `votes` (..., 256) add to the logits, given the `trust` (..., 1) in them."""
    return 2 * trust.sigmoid() * torch.log1p(votes / 0.03)
