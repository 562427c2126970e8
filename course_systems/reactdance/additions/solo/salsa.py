"""Salsa on a beat. The recorded leaders keep no steady time, so their takes are retimed, a step to each beat."""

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


def swings(joints: Tensor) -> np.ndarray:
    """The frames (steps,) in the middle of a dancer's (frames, 22, 3) steps: one foot most outruns the other.

    Where she leaves steps out, their places are counted too.
    """
    left, right = smoothed(FPS * joints[:, ANKLES].diff(dim=0).norm(dim=-1), sigma=1.5).T
    peaks, _ = find_peaks((left - right).abs().numpy(), height=0.3, prominence=0.3, distance=8)
    gaps = np.diff(peaks)
    counts = np.append(0, np.maximum(1, np.round(gaps / np.median(gaps) - 0.1)).cumsum())
    return 0.5 + np.interp(
        np.arange(counts[-1] + 1), counts, peaks
    )  # speed i lies between frames i and i + 1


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
