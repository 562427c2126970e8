"""Whether a dancer keeps time: with the music (BAS), with the partner (BED), and with a tempo."""

import torch
from scipy.signal import find_peaks
from torch import Tensor

from course_lib.exercise import exercise
from course_lib.motion.skeleton import FPS
from course_lib.motion.timing import smoothed


def body_speed(joints: Tensor) -> Tensor:
    """The mean speed of the joints (frames, 22, 3) between frames, smoothed: (frames - 1,), in m/s."""
    return smoothed(FPS * joints.diff(dim=0).norm(dim=-1).mean(1), sigma=5)


def motion_beats(joints: Tensor) -> Tensor:
    """The times (beats,), in seconds, at which a motion (frames, 22, 3) is slower than just before and after."""
    dips, _ = find_peaks(-body_speed(joints).numpy(), prominence=1e-4)  # rounding errors are not beats
    return (torch.from_numpy(dips) + 0.5) / FPS  # speed i lies between frames i and i + 1


@exercise
def beat_alignment(cues: Tensor, responses: Tensor, sigma: float = 0.1) -> float:
    """How well each of the `cues` (A,) is met by the nearest of the `responses` (C,), from 0 to 1.

    Both are times in seconds, as is the tolerance `sigma`. If either is empty the score is 0.
    """
    if len(cues) == 0 or len(responses) == 0:
        return 0.0
    misses = (cues[:, None] - responses).abs().amin(1)  # (A,)
    return torch.exp(-(misses**2) / (2 * sigma**2)).mean().item()


OTHER_TEMPOS = (0.84, 0.92, 1.08, 1.16, 1.24)  # times the true one


def pulse(joints: Tensor, bpm: float) -> Tensor:
    """The wave, of one turn a beat at `bpm`, in the joints' mean speed: a complex number, its size and phase."""
    speed = FPS * joints.diff(dim=0).norm(dim=-1).mean(1)  # (frames - 1,)
    seconds = (torch.arange(len(speed)) + 0.5) / FPS
    return ((speed - speed.mean()) * torch.exp(-2j * torch.pi * bpm / 60 * seconds)).mean()


def tempo_fit(joints: Tensor, bpm: float) -> float:
    """The power in the speed of a motion (frames, 22, 3) at half, once and twice a tempo."""
    return sum(float(pulse(joints, times * bpm).abs()) ** 2 for times in (0.5, 1, 2))


def fits_tempo(joints: Tensor, bpm: float) -> bool:
    """Whether a motion fits `bpm` better than five nearby tempos. By chance it does so one time in six."""
    return tempo_fit(joints, bpm) > max(tempo_fit(joints, times * bpm) for times in OTHER_TEMPOS)
