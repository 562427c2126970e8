"""A step as one of 256 tokens: four panels, each in one of four states."""

import numpy as np

from course_lib.exercise import exercise

NONE, TAP, HOLD, RELEASE = range(4)
TOKENS = 256
LEFT, RIGHT = 1, 4**3  # the tokens of a tap on each side panel
SINGLE_TAPS = (LEFT, 4, 4**2, RIGHT)


# For each mirror, the panel that each panel takes its state from.
MIRRORS = {"none": (0, 1, 2, 3), "left-right": (3, 1, 2, 0), "up-down": (0, 2, 1, 3), "both": (3, 2, 1, 0)}


@exercise
def rows_to_tokens(rows: np.ndarray) -> np.ndarray:
    """Integer rows (..., 4) of states 0 to 3, to their tokens (...). Panel i counts 4 ** i."""
    return (rows * 4 ** np.arange(4)).sum(axis=-1)


def tokens_to_rows(tokens: np.ndarray) -> np.ndarray:
    """Integer tokens (...) from 0 to 255, to their rows (..., 4) of states: left, down, up, right."""
    return tokens[..., None] // 4 ** np.arange(4) % 4


@exercise
def mirror_tokens(tokens: np.ndarray, order: tuple[int, ...]) -> np.ndarray:
    """The tokens (...) of the same steps in a mirror, where panel i does what panel order[i] did."""
    return rows_to_tokens(tokens_to_rows(tokens)[..., list(order)])


# (4, 256): every token in each mirror
MIRRORED = np.stack(
    [tokens_to_rows(np.arange(TOKENS))[:, order] @ 4 ** np.arange(4) for order in MIRRORS.values()]
)


def jumps_and_holds(tokens: np.ndarray) -> np.ndarray:
    """Boolean (..., 2): whether each of `tokens` (...) presses two panels or more, and whether it starts a hold."""
    rows = tokens_to_rows(tokens)
    return np.stack([np.isin(rows, (TAP, HOLD)).sum(axis=-1) > 1, (rows == HOLD).any(axis=-1)], axis=-1)


def held_before(tokens: np.ndarray) -> np.ndarray:
    """For each of a chart's tokens (steps,), the panels held as it arrives: (steps,), with bit i for panel i."""
    rows = tokens_to_rows(tokens)
    change = (rows == HOLD).astype(int) - (rows == RELEASE)
    return ((np.cumsum(change, axis=0) - change > 0) * 2 ** np.arange(4)).sum(axis=-1)
