"""Whether a steady song is at 100 BPM or at 200, where the network wavers between the two."""

import numpy as np

from course_lib.music.three_windows import FLUX_LEAD, FPS
from course_lib.music.tracker.evidence import Evidence, at, gains
from course_lib.music.tracker.steady import Grid, best_grid

SLOW = (90, 120)  # beats per minute: the tempos that are mistaken for their doubles, and the reverse
RARELY_ABOVE = 215
# Counted at half time, a fast song seems to have strong sixteenths, which are really its eighths. In the training
# songs they are 0.37 or more of the eighths; in songs that are truly slow, 0.28 at most.
USUAL_SIXTEENTHS = 0.33
MOST = 3.5  # the largest factor by which that clue may weigh the network's evidence


def in_its_octave(grid: Grid, evidence: Evidence, flux: np.ndarray, tempos: tuple[float, float]) -> Grid:
    """`grid`, or its half or its double. `flux` (frames,) says how strong the hits between its beats are."""
    bpm, seconds = grid.bpm / 2 if grid.bpm > SLOW[1] else grid.bpm, len(flux) / FPS
    if not max(SLOW[0], tempos[0]) <= bpm <= min(SLOW[1], tempos[1] / 2) or seconds < 5:
        return grid
    slow, fast = (best_grid(evidence, 0, seconds, (tempo, tempo)) for tempo in (bpm, 2 * bpm))
    factor = np.clip((_sixteenths(slow, flux) / USUAL_SIXTEENTHS) ** 2, 1 / MOST, MOST)
    if fast.bpm > RARELY_ABOVE:
        factor = 1 / MOST
    for_slow, for_fast = (
        gains(evidence, one.between(0, seconds), 60 / one.bpm).sum() for one in (slow, fast)
    )
    return fast if factor * for_fast > for_slow else slow


def _sixteenths(grid: Grid, flux: np.ndarray) -> float:
    """The flux on the sixteenths between the eighths, as a share of that on the eighths, each above the background."""
    beats = grid.between(0, len(flux) / FPS) - FLUX_LEAD
    profile = at(flux, beats[:, None] + np.arange(16) / 16 * 60 / grid.bpm).mean(axis=0)
    profile -= profile[1::2].mean()
    return max(profile[4::8].mean(), 0) / max(profile[::8].mean(), 1e-9)
