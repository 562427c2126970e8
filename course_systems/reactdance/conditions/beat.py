"""Where in the beat each frame lies, as waves. The shipped models hear only this. Taught in chapter 8."""

import numpy as np
import torch
from torch import Tensor

from course_lib.exercise import exercise
from course_lib.motion.skeleton import FPS
from course_lib.motion.timing import smoothed

CYCLES = (0.5, 1.0, 2.0, 4.0, 8.0)  # beats in one turn of each wave that tells the denoiser the beat's phase
PHASE = slice(20, 32)  # where those waves and the tempo go: over deltas, which average to little in a token


@exercise
def phase_waves(count: Tensor, cycles: Tensor) -> Tensor:
    """Waves (frames, 2 * K) that turn once every cycles[k] beats: all the cosines, then all the sines.

    count: (frames,), the beats that have passed at each frame, with their fraction. cycles: (K,).
    """
    angles = 2 * torch.pi * count[:, None] / cycles
    return torch.cat([angles.cos(), angles.sin()], dim=1)


def beat_phase(flags: Tensor, first: int = 0) -> Tensor:
    """(frames, 12) from the beat's `flags` (frames,): the waves, the tempo and a 1; or zeros, far from any beat.

    The first beat is counted as number `first`.
    """
    beats, frames = np.flatnonzero(flags.cpu() == 1), np.arange(len(flags))
    if len(beats) < 2:
        return flags.new_zeros(len(flags), 2 * len(CYCLES) + 2)
    period = (beats[-1] - beats[0]) / (len(beats) - 1)  # frames
    beats_late = beats / period - np.arange(len(beats))  # against a steady pulse
    late = smoothed(torch.from_numpy(np.interp(frames, beats, beats_late)), sigma=period)
    count = first + torch.from_numpy(frames / period) - late  # the beats that have passed
    beats_per_second = torch.gradient(count)[0].clamp(min=1e-3) * FPS
    tempo = 3 * (beats_per_second / 2).log2()[:, None]  # 0 at 120 BPM
    rows = torch.cat([phase_waves(count, torch.tensor(CYCLES)), tempo, torch.ones_like(tempo)], dim=1)
    playing = torch.from_numpy((frames > beats[0] - 2 * period) & (frames < beats[-1] + 2 * period))
    return (2 * rows * playing[:, None]).to(flags)
