"""What two feet can do: the steps that are allowed, and the awkward ones that players count."""

import functools
import itertools

import numpy as np

from course_lib.charts.chart import Chart
from course_lib.charts.timing import SLOTS
from course_lib.charts.tokens import HOLD, NONE, RELEASE, TAP, TOKENS, held_before, tokens_to_rows
from course_lib.exercise import exercise

LEFT, RIGHT = 1, 4**3  # the tokens of a tap on each side panel
SINGLE_TAPS = (LEFT, 4, 4**2, RIGHT)
STANCES, AT_REST = 32, 6  # a chart starts with a foot on each side panel


@exercise
def allowed_tokens(held: np.ndarray, last: bool) -> np.ndarray:
    """Which tokens may come next, Boolean (256,), while the panels in `held`, Boolean (4,), are held down.

    1. The row is not empty.
    2. A held panel may only be left alone or released, and only a held panel may be released.
    3. At most two panels are in use: those held, even if this row releases them, and those now pressed.
    4. If this is the `last` step, it starts no hold and releases every held panel.
    """
    rows = tokens_to_rows(np.arange(TOKENS))  # (256, 4)
    pressed = (rows == TAP) | (rows == HOLD)
    allowed = (rows != NONE).any(axis=1) & np.where(held, ~pressed, rows != RELEASE).all(axis=1)
    allowed &= (held | pressed).sum(axis=1) <= 2
    if last:
        allowed &= np.where(held, rows == RELEASE, rows != HOLD).all(axis=1)
    return allowed


def allowed_table() -> np.ndarray:
    """`allowed_tokens` for every case, (2, 16, 256): by whether the step is the last, then by the held bits."""
    panels = np.arange(16)[:, None] >> np.arange(4) & 1 > 0
    return np.array([[allowed_tokens(held, last) for held in panels] for last in (False, True)])


def impossible_steps(tokens: np.ndarray) -> int:
    """How many of a chart's tokens (steps,) break a hold or need a third foot."""
    last = (np.arange(len(tokens)) == len(tokens) - 1).astype(int)
    return int((~allowed_table()[last, held_before(tokens), tokens]).sum())


@functools.cache
def stance_table() -> np.ndarray:
    """(32, 256): the stance after a token. A stance is 8 * the left foot's panel + 2 * the right's + who moved last.

    A side panel takes its own foot, a panel that is stood on keeps its foot, and otherwise the feet take turns.
    """
    table = np.empty((STANCES, TOKENS), dtype=int)
    pressed = [
        np.flatnonzero(row).tolist() for row in np.isin(tokens_to_rows(np.arange(TOKENS)), (TAP, HOLD))
    ]
    for stance, token in itertools.product(range(STANCES), range(TOKENS)):
        feet, mover, panels = [stance // 8, stance // 2 % 4], stance % 2, pressed[token]
        if len(panels) > 1:
            feet = [panels[0], panels[-1]]
        elif panels:
            stood_on = mover if panels[0] == feet[mover] else 1 - mover
            mover = {0: 0, 3: 1}.get(panels[0], stood_on)
            feet[mover] = panels[0]
        table[stance, token] = 8 * feet[0] + 2 * feet[1] + mover
    return table


def stances_before(tokens: np.ndarray) -> np.ndarray:
    """(steps,): the player's likely stance as each of a chart's tokens (steps,) arrives."""
    table = stance_table()
    return np.array(
        list(itertools.accumulate(tokens[:-1], lambda s, token: table[s, token], initial=AT_REST))
    )


def awkward_steps(chart: Chart) -> tuple[int, int]:
    """The double-steps and the crossovers in a chart's runs of single taps that are under a beat apart.

    Feet take turns, except that a repeated panel keeps its foot. When that sends a foot to the far side
    panel, it is a crossover if the next side step comes out right. If not, the player would stay twisted,
    and uses one foot twice instead: a double-step.
    """
    single = np.isin(chart.tokens, SINGLE_TAPS) & (held_before(chart.tokens) == 0)
    joined = single[1:] & single[:-1] & (np.diff(chart.ticks) < SLOTS)
    double_steps = crossovers = 0
    for run in np.split(chart.tokens, np.flatnonzero(~joined) + 1):
        foot = np.cumsum(np.diff(run, prepend=0) != 0) % 2
        first_of_its_panel = np.diff(run, prepend=0) != 0
        sides = (foot ^ (run == RIGHT))[np.isin(run, (LEFT, RIGHT)) & first_of_its_panel].tolist()
        natural = sides[0] if sides else 0
        for side, following in zip(sides, [*sides[1:], None], strict=False):
            if side != natural and following == side:
                double_steps, natural = double_steps + 1, side
            elif side != natural:
                crossovers += 1
    return double_steps, crossovers


def footwork(charts: list[Chart]) -> dict[str, float]:
    """Counts for each 100 steps of `charts`."""
    rows = tokens_to_rows(np.concatenate([chart.tokens for chart in charts]))
    double_steps, crossovers = np.sum([awkward_steps(chart) for chart in charts], axis=0)
    counts = {
        "jumps": (np.isin(rows, (TAP, HOLD)).sum(axis=1) > 1).sum(),
        "holds": (rows == HOLD).sum(),
        "double-steps": double_steps,
        "crossovers": crossovers,
        "impossible": sum(impossible_steps(chart.tokens) for chart in charts),
    }
    return {name: 100 * float(count) / len(rows) for name, count in counts.items()}
