"""Salsa on a beat. The recorded leaders keep no steady time, so their takes are retimed, a step to each beat.

A generated salsa is retimed too, by less.
"""

from dataclasses import replace

import numpy as np
import torch
from scipy.interpolate import CubicSpline, PchipInterpolator
from scipy.ndimage import gaussian_filter1d
from scipy.signal import find_peaks
from torch import Tensor

from course_lib.motion.skeleton import ANKLES, FPS
from course_lib.motion.timing import smoothed, without_glitches
from course_systems.reactdance.data.solos import Solo

REACH = 0.4  # of a beat: the most by which a generated step is moved
ACCENT = 0.25  # the share of her speed that she loses on a beat, and makes up between beats


def step_middles(joints: Tensor) -> np.ndarray:
    """The times (steps,), in frames, at which one foot of a dancer (frames, 22, 3) most outruns the other."""
    left, right = smoothed(FPS * joints[:, ANKLES].diff(dim=0).norm(dim=-1), sigma=1.5).T
    peaks, _ = find_peaks((left - right).abs().numpy(), height=0.3, prominence=0.3, distance=8)
    return peaks + 0.5  # speed i lies between frames i and i + 1


def swings(joints: Tensor) -> np.ndarray:
    """`step_middles`, and the places of any steps that the dancer leaves out."""
    peaks = step_middles(joints)
    gaps = np.diff(peaks)
    counts = np.append(0, np.maximum(1, np.round(gaps / np.median(gaps) - 0.1)).cumsum())
    return np.interp(np.arange(counts[-1] + 1), counts, peaks)


def on_the_beat(solo: Solo, bpm: float) -> Solo:
    """The dance from its first step to its last, sped up and slowed down so that a foot lands on each beat."""
    joints = without_glitches(solo.joints)
    middles = swings(joints)
    eased = middles.copy()  # or the speed would lurch at every uneven step
    eased[1:-1] = gaussian_filter1d(middles, 0.5)[1:-1]
    frame_at = PchipInterpolator(np.arange(len(eased)) + 0.5, eased)  # a step's middle is half a beat early
    counts = np.arange(1, len(eased) - 1, bpm / 60 / FPS)
    retimed = CubicSpline(np.arange(len(joints)), joints.numpy())(frame_at(counts))
    beats = np.arange(0, len(counts) / FPS, 60 / bpm)
    return replace(solo, joints=torch.from_numpy(retimed).float(), beats=beats)


def with_steady_salsa(solos: list[Solo], tempos: tuple[float, ...]) -> list[Solo]:
    """`solos`, with each salsa retimed to each of the `tempos`. With none it stays as it was recorded."""
    street = [solo for solo in solos if solo.style != "salsa" or not tempos]
    return street + [on_the_beat(solo, bpm) for solo in solos if solo.style == "salsa" for bpm in tempos]


def snapped(dancer: Tensor, beats: np.ndarray) -> Tensor:
    """A dancer (frames, 22, 3) who hurries or lingers a little, so that her steps land on `beats` (beats,), frames.

    The middle of each beat draws to itself the middle of the nearest step, if that is within reach. She
    also slows into each beat, as the street dancers do and the recorded salsa leaders do not.
    """
    steps = step_middles(dancer)
    if len(beats) < 2 or not len(steps):
        return dancer
    slots, period = (beats[1:] + beats[:-1]) / 2, np.median(np.diff(beats))
    early = slots - steps[abs(steps[:, None] - slots).argmin(0)]  # the step nearest to each slot
    near = abs(early) < REACH * period
    clock = np.arange(len(dancer))
    delay = gaussian_filter1d(np.interp(clock, slots, early * near), 3)
    count = np.interp(clock, beats, np.arange(len(beats)))
    delay += ACCENT * period / (2 * np.pi) * np.sin(2 * np.pi * gaussian_filter1d(count, 2, mode="nearest"))
    frames = (clock - delay).clip(0, clock[-1])
    return torch.from_numpy(CubicSpline(clock, dancer.numpy())(frames)).float()
