"""The steps that two feet can make."""

import numpy as np

from course_lib.exercise import exercise
from course_systems.itgpt.chart.tokens import HOLD, NONE, RELEASE, TAP, TOKENS, held_before, tokens_to_rows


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


def is_impossible(tokens: np.ndarray) -> np.ndarray:
    """Which of a chart's tokens (steps,) break a hold or need a third foot: Boolean (steps,)."""
    last = (np.arange(len(tokens)) == len(tokens) - 1).astype(int)
    return ~allowed_table()[last, held_before(tokens), tokens]


def impossible_steps(tokens: np.ndarray) -> int:
    """How many of a chart's tokens (steps,) break a hold or need a third foot."""
    return int(is_impossible(tokens).sum())
