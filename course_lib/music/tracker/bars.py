"""Which of a song's eighth notes are its beats, and which of those start its bars."""

import numpy as np

from course_lib.music.three_windows import FPS
from course_lib.music.tracker.evidence import at, midpoints
from course_lib.music.tracker.network import BEAT, DOWNBEAT, OFF_BEAT

BARS = {4: 1.0, 3: 0.6}  # beats in a bar, and how much their evidence counts
# Most songs begin on a bar line, and very few between two beats. That decides where the network wavers.
OPENING_ON_A_BEAT = 3.0  # a factor on the evidence, if the network agrees over the first eight beats
OPENING_ON_A_BAR = 0.08  # added to the evidence
WITH_THE_OPENING = 0.05  # seconds


def opening_of(mel: np.ndarray) -> float:
    """The seconds at which `mel` (frames, 80, 3) rises out of silence; NaN if it starts in full swing."""
    level = mel[: 10 * FPS, :, 0].mean(axis=1, dtype=np.float32)
    quiet, loud = level[:3].max(), np.quantile(level, 0.9)
    return float(np.argmax(level > (quiet + loud) / 2) / FPS) if loud - quiet > 1 else np.nan


def _opens(times: np.ndarray, opening: float) -> bool:
    return bool((np.abs(times - opening) < WITH_THE_OPENING).any())


def between_the_beats(beats: np.ndarray, chances: np.ndarray, opening: float) -> bool:
    """Whether the true beats lie half way between `beats` (seconds)."""

    def support(times: np.ndarray) -> float:
        heard = at(chances[:, BEAT] + 2 * chances[:, DOWNBEAT], times).sum()
        lead = at(chances[:, BEAT] - chances[:, OFF_BEAT], times[times > opening][:8]).sum()
        return heard * (OPENING_ON_A_BEAT if _opens(times, opening) and lead > 1 else 1)

    return support(midpoints(beats)) > support(beats)


def find_bars(beats: np.ndarray, chances: np.ndarray, opening: float) -> tuple[int, int]:
    """The beats in a bar, and the first of `beats` (seconds) that starts one. The whole song votes."""
    downbeat = at(chances[:, DOWNBEAT], beats)

    def support(option: tuple[int, int]) -> float:
        bar, first = option
        above_the_rest = downbeat[first::bar].mean() - downbeat.mean()
        return BARS[bar] * (above_the_rest + OPENING_ON_A_BAR * _opens(beats[first::bar], opening))

    return max(((bar, first) for bar in BARS for first in range(min(bar, len(beats)))), key=support)
