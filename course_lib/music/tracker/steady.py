"""The one tempo that fits a whole song best, finely enough that its last beat is still in time."""

from typing import NamedTuple

import numpy as np
from scipy.fft import next_fast_len, rfft
from scipy.ndimage import maximum_filter1d

from course_lib.music.three_windows import FLUX_LEAD, FPS
from course_lib.music.tracker.evidence import Evidence, at, gains

PEAKS = 4  # of the spectrum, that are tried as the tempo, and as its half and double
PHASES = 96  # trial positions of the beat
STRETCH = 16  # beats whose lateness is measured together
LAGS = np.arange(-25, 25.1, 0.5) / 1000


class Grid(NamedTuple):
    bpm: float
    start: float  # seconds: any one of its beats

    def between(self, first: float, last: float) -> np.ndarray:
        """The beats (beats,) from `first` to `last`, in seconds."""
        period = 60 / self.bpm
        return np.arange(first + (self.start - first) % period, last, period)

    def off_beats(self) -> "Grid":
        return Grid(self.bpm, self.start + 30 / self.bpm)


def best_grid(evidence: Evidence, first: float, last: float, tempos: tuple[float, float]) -> Grid:
    """The grid that gains the most from `first` to `last` seconds, with a tempo in the range `tempos`."""

    def placed(bpm: float) -> tuple[float, Grid]:
        period = 60 / bpm
        starts = first + period * np.arange(PHASES) / PHASES
        totals = gains(evidence, starts[:, None] + np.arange(0, last - first, period), period).sum(axis=1)
        return totals.max(), Grid(bpm, float(starts[totals.argmax()]))

    curve = evidence.on[max(round(first * FPS), 0) : round(last * FPS)]
    return max(map(placed, _candidates(curve, tempos)))[1]


def _candidates(curve: np.ndarray, tempos: tuple[float, float]) -> list[float]:
    """The tempos at which `curve` (frames,) repeats most strongly, by a finely sampled Fourier transform."""
    size = next_fast_len(max(32 * len(curve), 2**16), real=True)
    spectrum, step = np.abs(rfft(curve - curve.mean(), size)), 60 * FPS / size
    bins = np.arange(round(tempos[0] / step), round(tempos[1] / step) + 1)
    strength = spectrum[bins] + spectrum[2 * bins]
    peaks = np.flatnonzero(strength == maximum_filter1d(strength, round(1 / step)))
    found = step * bins[peaks[np.argsort(-strength[peaks])[:PEAKS]]]
    return np.unique(np.outer(found, [0.5, 1, 2]).clip(*tempos)).tolist()


def synchronised(grid: Grid, flux: np.ndarray, first: float, last: float, keep_tempo: bool = False) -> Grid:
    """`grid` moved onto the hits in `flux` (frames,), which are sharper than the network's chances.

    Each stretch says how late its hits are, and a line through those gives the error in the tempo. Its slope is the
    median over all pairs (Theil and Sen's fit), which a splice or a passage without drums cannot pull.
    """
    beats = grid.between(first, last)
    if len(beats) < 2:
        return grid
    eighths = np.stack([beats, beats + 30 / grid.bpm], axis=1)
    hits = at(flux, eighths - FLUX_LEAD + LAGS[:, None, None]) @ [1, 0.5]  # (lags, beats)
    parts = np.array_split(np.arange(len(beats)), np.clip(len(beats) // STRETCH, min(4, len(beats)), 64))
    late = LAGS[[hits[:, part].sum(axis=1).argmax() for part in parts]]
    when = np.array([beats[part].mean() for part in parts]) - grid.start
    one, other = np.triu_indices(len(parts), 1)
    slope = 0.0 if keep_tempo else float(np.median((late[other] - late[one]) / (when[other] - when[one])))
    return Grid(grid.bpm / (1 + slope), grid.start + float(np.median(late - slope * when)))
