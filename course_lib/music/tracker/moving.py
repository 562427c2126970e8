"""Beats whose tempo may drift or jump, by dynamic programming."""

import itertools

import numpy as np
from scipy.linalg import solveh_banded

from course_lib.music.three_windows import FPS
from course_lib.music.tracker.evidence import Evidence, at

WOBBLE = (
    0.3  # what a beat pays for being a frame longer or shorter than the last; four times that for two frames
)
JUMP = 6.0  # what it pays for any other length
SIDE = 12  # beats on each side of a change of tempo
CHANGE = 0.04  # the least change that divides a song, as a share of the tempo
NEAR = np.arange(-3, 4)
STIFFNESS = 10.0  # of the curve through the beats: about the fourth power of the beats over which it averages


def follow_beats(evidence: Evidence, tempos: tuple[float, float]) -> np.ndarray:
    """The beats (beats,), in seconds, that gain the most, less what they pay for changing their length.

    A state is the frame on which a beat ends, and how long the beat was. The first beat starts before the song.
    """
    lengths = np.arange(int(60 * FPS / tempos[1]), int(60 * FPS / tempos[0]) + 2)
    lead, every = 2 * lengths[-1], np.arange(len(lengths))
    on, off = (np.pad(curve, (lead, 0)) for curve in evidence)
    cost = np.minimum(WOBBLE * (lengths[:, None] - lengths) ** 2, JUMP).astype(np.float32)  # (now, before)
    best = np.zeros((len(on), len(lengths)), np.float32)  # of any chain that ends in each state
    near = (every[:, None] + NEAR).clip(0, len(lengths) - 1)  # (lengths, 7)
    onward = np.zeros_like(best)  # the best total before a beat of each length that starts on each frame
    for first in range(lead, len(on), lengths[0]):  # no beat that ends in this block starts in it
        ends = np.arange(first, min(first + lengths[0], len(on)))[:, None]
        best[ends[:, 0]] = totals = onward[ends - lengths, every] + on[ends] + off[ends - lengths // 2]
        wobbled = (totals[:, near] - cost[every[:, None], near]).max(axis=2)
        jumped = totals.max(axis=1, keepdims=True) - JUMP
        onward[ends[:, 0]] = np.maximum(wobbled, jumped)
    end, length = np.unravel_index(best[-lengths[-1] :].argmax(), best[-lengths[-1] :].shape)
    chain = [len(on) - lengths[-1] + end]
    while chain[-1] >= lead:
        chain.append(chain[-1] - lengths[length])
        length = (best[chain[-1]] - cost[length]).argmax()
    return (np.array(chain[::-1]) - lead) / FPS


def parts_of(beats: np.ndarray) -> list[np.ndarray]:
    """`beats` (seconds) cut wherever their tempo changes and stays changed. Each part ends on the next one's start."""
    if len(beats) <= 2 * SIDE:
        return [beats]
    sides = np.lib.stride_tricks.sliding_window_view(np.log(np.diff(beats)), SIDE)
    means, medians = sides.mean(axis=1), np.median(sides, axis=1)
    lasting = np.abs(medians[SIDE:] - medians[:-SIDE]) > CHANGE
    change, cuts = np.abs(means[SIDE:] - means[:-SIDE]) * lasting, [0, len(beats) - 1]
    while change.max() > CHANGE:
        sharpest = int(change.argmax())
        cuts.append(sharpest + SIDE)
        change[max(sharpest - SIDE, 0) : sharpest + SIDE + 1] = 0
    return [beats[first : last + 1] for first, last in itertools.pairwise(sorted(cuts))]


def smoothed(beats: np.ndarray, chances: np.ndarray) -> np.ndarray:
    """`beats` (seconds) moved to the peaks of `chances` (frames,), and without jitter. Faint beats follow the rest.

    This is Whittaker's smoother: least squares, with a penalty on each change in the length of a beat.
    """
    nearby = beats[:, None] + np.arange(-3, 4) / FPS
    weights = at(chances, nearby) ** 2 + 1e-4
    peaks, trust = (nearby * weights).sum(axis=1) / weights.sum(axis=1), weights.max(axis=1)
    bends = np.ones(len(beats) - 2)
    bands = STIFFNESS * np.stack([np.convolve(bends, row) for row in ([0, 0, 1], [0, -2, -2], [1, 4, 1])])
    bands[2] += trust
    return solveh_banded(bands, trust * peaks)
