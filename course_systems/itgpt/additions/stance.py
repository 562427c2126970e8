"""Where a player's feet probably are, which selection is told at each step."""

import functools
import itertools

import numpy as np

from course_systems.itgpt.chart.tokens import HOLD, TAP, TOKENS, tokens_to_rows

STANCES, AT_REST = 32, 6  # a chart starts with a foot on each side panel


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
