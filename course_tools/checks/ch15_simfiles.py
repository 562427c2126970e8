"""Checks for 15_simfiles."""

import numpy as np

from course_lib.classroom import expect
from course_lib.classroom.registry import Answer, checks
from course_systems.itgpt.chart.song import Chart
from course_systems.itgpt.chart.timing import steady


def _whole(values: np.ndarray) -> None:
    expect.require(values.dtype.kind in "iu", f"the result has dtype {values.dtype}. Tokens are integers.")


@checks("rows_to_tokens", points=1, minutes=5, level="warm-up", batch=(0,))
def check_rows_to_tokens(f: Answer) -> None:
    rows = expect.rng().integers(4, size=(3, 5, 4))
    shapes = {(3, 5, 4): "Add the four panels up.", (3, 4): "Sum over the last axis, however many there are."}
    _whole(tokens := expect.array(f(rows), (3, 5), shapes=shapes))
    mistakes = {"the panels are in reverse. Left counts 1, and right 64.": [96], "the base is 4, not 2.": [5]}
    expect.equal(f(np.array([[1, 2, 0, 0]])), [9], "the row 1200 is 1 * 1 + 2 * 4.", mistakes)
    expect.equal(tokens, rows @ [1, 4, 16, 64], "the panels should count 1, 4, 16 and 64.")


@checks("mirror_tokens", points=1, minutes=5, level="warm-up")
def check_mirror_tokens(f: Answer) -> None:
    tokens = expect.rng().integers(256, size=(3, 5))
    shapes = {(3, 5, 4): "Those are rows. Turn them back into tokens."}
    _whole(same := expect.array(f(tokens, (0, 1, 2, 3)), (3, 5), shapes=shapes))
    expect.equal(same, tokens, "the order (0, 1, 2, 3) should change nothing. Use `order`.")
    expect.equal(f(np.array([9]), (3, 1, 2, 0)), [72], "left-right should turn 1200 into 0201.")
    backwards = {"the order is applied backwards: panel i takes its state from panel order[i].": [36]}
    expect.equal(f(np.array([9]), (1, 2, 3, 0)), [66], "(1, 2, 3, 0) should turn 1200 into 2001.", backwards)


@checks("slot_grid", points=2, minutes=10, level="core")
def check_slot_grid(f: Answer) -> None:
    ticks = np.sort(expect.rng().choice(5 * 48, 20, replace=False))
    shapes = {(240,): "Give each beat a row.", (48, 5): "Beats are the rows, and slots the columns."}
    grid = expect.array(f(ticks, 5), (5, 48), shapes=shapes)
    expect.require(grid.dtype == bool, f"the grid has dtype {grid.dtype}. Make it Boolean.")
    expect.equal(np.flatnonzero(grid), ticks, "tick t belongs in row t // 48 and column t % 48.")
    try:
        short = f(np.array([12, 96, 130]), 2)
    except expect.Mistake as crash:
        raise expect.Mistake(f"{crash}\nSome ticks lie beyond the grid. Leave such ticks out.") from None
    expect.equal(np.flatnonzero(short), [12], "ticks beyond the grid should be left out, not moved into it.")


@checks("note_text", points=2, minutes=15, level="core")
def check_note_text(f: Answer) -> None:
    def bars(ticks: list[int], tokens: list[int]) -> list[list[str]]:
        text = f(Chart(np.array(ticks), np.array(tokens), 1, steady(120)))
        expect.require(isinstance(text, str), f"it returned {expect.describe(text)}, where text is expected.")
        return [bar.split("\n") for bar in text.split("\n,\n")]

    got = bars([0, 96], [9, 64])
    expect.require(
        got == [["1200", "0000", "0001", "0000"]], f"steps on beats 0 and 2 need four rows, not {got}."
    )
    got = bars([24, 384 + 12, 384 + 16], [1, 4, 16])
    sizes = [len(bar) for bar in got]
    expect.require(
        sizes == [8, 4, 48],
        f"an eighth, an empty bar and a triplet by a sixteenth need 8, 4 and 48 rows: {sizes}.",
    )
    expect.require(got[0][1] == "1000" and got[2][3:5] == ["0100", "0010"], "a step is in the wrong row.")


@checks("lag_scores", points=2, minutes=10, level="core")
def check_lag_scores(f: Answer) -> None:
    flux, seconds, lags = expect.rng().random(300), np.linspace(0.5, 2.5, 7), np.linspace(-0.1, 0.1, 5)
    shapes = {(7,): "That is one score for each step. Average over the steps, so that the lags remain."}
    expect.array(f(flux, seconds, lags, 100), (5,), shapes=shapes)
    mistakes = {
        "the lag has the wrong sign. A positive lag looks later in the audio.": [2, 1],
        "it adds the steps up. Take their mean.": [4, 7],
        "it takes a whole frame. Interpolate between frames with np.interp.": [2, 2],
    }
    got = f(np.array([0.0, 0, 1, 3, 0, 0, 3, 7, 0]), np.array([0.2, 0.6]), np.array([0, 0.05]), 10)
    expect.equal(
        got, [2, 3.5], "wrong for steps at frames 2 and 6, and lags of 0 and half a frame.", mistakes
    )
    wanted = [flux[[40 + lag, 90 + lag]].mean() for lag in (-3, 8)]
    expect.equal(
        f(flux, np.array([0.8, 1.8]), np.array([-0.06, 0.16]), 50), wanted, "wrong at 50 frames a second."
    )


@checks("slot_f1", points=1, minutes=5, level="warm-up")
def check_slot_f1(f: Answer) -> None:
    predicted, human = np.zeros((2, 2, 48), dtype=bool)
    predicted[0, [0, 12]], human[0, [0, 13]], human[1, 0] = True, True, True
    mistakes = {
        "that is the share of slots that agree, which empty slots swamp.": 93 / 96,
        "that is the precision alone, or a union. Divide twice the shared steps by the sum of the two counts.": 0.5,
        "the factor 2 is missing.": 0.2,
    }
    expect.equal(expect.number(f(predicted, human)), 0.4, "2 and 3 steps with 1 shared give 0.4.", mistakes)
    grid = expect.rng().random((9, 48)) < 0.5
    expect.equal(f(grid, grid.copy()), 1, "a grid should score 1 against itself.")
    with np.errstate(invalid="ignore"):
        expect.equal(f(grid & False, grid & False), 0, "two empty grids should score 0.")


@checks("ngram_scores", points=3, minutes=15, level="stretch")
def check_ngram_scores(f: Answer) -> None:
    a, b = expect.rng().choice(256, 2, replace=False).tolist()
    none, short, long = expect.rng().integers(3, size=(3, 256)) * (
        expect.rng().random((3, 256)) < 0.02
    ) + np.eye(3, 256)
    counts = {(): none, (b,): short, (a, b): long, (a,): none[::-1].copy()}

    def blend(*tables: np.ndarray) -> np.ndarray:
        p = np.full(256, 1 / 256)
        for table in tables:
            p = (table + 5 * p) / (table.sum() + 5)
        return 256 * p

    first = expect.array(f(counts, ()), (256,))
    expect.equal(256 * first, blend(none), "with no history, the counts of the empty ending () still apply.")
    mistakes = {
        "the endings are taken in the wrong order. The longest comes last.": blend(long, short, none),
        "it uses beginnings of the history. The latest tokens are at its end.": blend(none, none[::-1], long),
    }
    expect.equal(
        256 * f(counts, (a, b)), blend(none, short, long), "wrong for a history of two tokens.", mistakes
    )
    expect.equal(
        256 * f(counts, (b, b)), blend(none, short), "an ending that was never seen should be passed over."
    )
