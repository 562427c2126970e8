"""A chapter's training cell, interrupted and run again, goes on with its own curves."""

import copy
from dataclasses import replace

import nbformat
import pytest

from course_lib.paths import ROOT
from course_systems import pfm_hr
from course_systems.pfm_hr import train_tracker


def cell_with(text, chapter):
    cells = nbformat.read(ROOT / f"solutions/{chapter}.ipynb", as_version=4).cells
    [source] = [cell.source for cell in cells if cell.cell_type == "code" and text in cell.source]
    return source


def notebook(reference, drawn):
    """A chapter's names, at the least size. Drawing a curve is where the student interrupts."""

    def redraw_curves(history, *_, **__):
        drawn.append([row["samples"] for row in history])
        raise KeyboardInterrupt

    return {name: getattr(pfm_hr, name) for name in pfm_hr.__all__} | {
        "reference": reference,
        "skills": [],
        "PRESETS": train_tracker.PRESETS,
        "copy": copy,
        "replace": replace,
        "sized": lambda full, smoke: smoke + 1,
        "progress_bar": iter,
        "redraw_curves": redraw_curves,
    }


def interrupted(source, names):
    with pytest.raises(KeyboardInterrupt):
        exec(source, names)


def test_the_walk_and_the_backflip_each_keep_their_own_curves(walk_reference):
    names = notebook(walk_reference, drawn := [])
    exec(cell_with("= Learner(reference", "12_tracking"), names)
    interrupted(walk := cell_with("learner.iterate()", "12_tracking"), names)
    exec(cell_with("acrobat = ", "12_tracking"), names)
    interrupted(flip := cell_with("acrobat.iterate()", "12_tracking"), names)
    interrupted(walk, names)
    interrupted(flip, names)
    walked, flipped = 2 * 9 * 16, 2 * 9 * 24  # iterations × robots × steps
    assert drawn == [[walked], [flipped], [walked, 2 * walked], [flipped, 2 * flipped]]


def test_an_interrupt_does_not_skip_keeping_the_early_discriminator(walk_reference):
    names = notebook(walk_reference, [])
    exec(cell_with('reward="add"', "13_add"), names)
    for _ in range(2):
        interrupted(cell_with("learner.iterate()", "13_add"), names)
    assert names["early"].count == names["learner"].samples
