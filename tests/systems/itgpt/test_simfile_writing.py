from pathlib import Path

import numpy as np
import pytest

from course_systems.itgpt.chart.playable import allowed_table, impossible_steps
from course_systems.itgpt.chart.song import Chart, Song, slot_grid
from course_systems.itgpt.chart.statistics import awkward_steps
from course_systems.itgpt.chart.timing import steady
from course_systems.itgpt.chart.tokens import (
    MIRRORS,
    held_before,
    mirror_tokens,
    rows_to_tokens,
    tokens_to_rows,
)
from course_systems.itgpt.data.synthetic.charts import studio_charts
from course_systems.itgpt.simfiles.parser import simfile
from course_systems.itgpt.simfiles.reading import read_song
from course_systems.itgpt.simfiles.writing import difficulty_names, plain_name, simfile_text


def tokens_of(text):
    return rows_to_tokens(np.array([[int(state) for state in row] for row in text.split()]))


def test_tokens_mirrors_and_the_grid():
    every = np.arange(256)
    assert (rows_to_tokens(tokens_to_rows(every)) == every).all()
    assert all((mirror_tokens(mirror_tokens(every, m), m) == every).all() for m in MIRRORS.values())
    mirrored = [mirror_tokens(tokens_of("1230"), order)[0] for order in MIRRORS.values()]
    assert mirrored == tokens_of("1230 0231 1320 0321").tolist()
    assert held_before(tokens_of("2000 0020 3000 0030 1000")).tolist() == [0, 1, 5, 4, 0]
    assert np.argwhere(slot_grid(np.array([0, 60, 96]), 2)).tolist() == [[0, 0], [1, 12]]


@pytest.mark.parametrize(
    "steps", ["1110", "3000", "2000", "2000 1000 3000", "2000 0110 3000", "2200 3010 0300"]
)
def test_impossible_steps_are_seen(steps):
    assert impossible_steps(tokens_of(steps)) == 1


def test_a_step_is_allowed_in_every_state_that_can_arise():
    assert allowed_table()[:, [bits for bits in range(16) if bits.bit_count() <= 2]].any(axis=-1).all()


@pytest.mark.parametrize(
    ("panels", "counts"), [("LDUR", (0, 0)), ("LLRRL", (0, 0)), ("LDRDL", (0, 1)), ("LRUDLDRLR", (1, 0))]
)
def test_double_steps_and_crossovers(panels, counts):
    tokens = np.array([4 ** "LDUR".index(panel) for panel in panels])
    assert awkward_steps(Chart(24 * np.arange(len(tokens)), tokens, 5, steady(120))) == counts


@pytest.mark.parametrize("suffix", [".sm", ".ssc"])
@pytest.mark.parametrize("title", ["a;b: #c // d \\", "恋 & <Zoë>", "#1"])
def test_what_is_written_reads_back(tmp_path, suffix, title):
    timing, rng = steady(151.787, -0.123), np.random.default_rng(0)
    charts = [Chart(c.ticks, c.tokens, c.meter, timing) for c in studio_charts(0, 8).charts]
    charts.append(Chart(np.sort(rng.choice(900, 40, replace=False)), np.ones(40, dtype=int), 15, timing))
    path = tmp_path / f"song{suffix}"
    path.write_text(simfile_text(Song(title, "x\n#y", tuple(charts), Path("a.ogg")), suffix), "utf-8")
    assert simfile.open(str(path), strict=True).title == title
    song = read_song(path)
    assert (song.title, song.artist) == (title, "x #y")
    for got, wanted in zip(song.charts, charts, strict=True):
        assert got.ticks.tolist() == wanted.ticks.tolist() and got.tokens.tolist() == wanted.tokens.tolist()
        assert (got.meter, got.timing) == (wanted.meter, timing)


def test_each_chart_has_its_own_slot_and_a_safe_name():
    assert difficulty_names([6]) == ["Medium"]
    assert difficulty_names([10, 11, 12]) == ["Medium", "Hard", "Challenge"]
    assert difficulty_names([1, 2, 3, 4, 5, 6]) == ["Beginner", "Easy", "Medium", "Edit", "Hard", "Challenge"]
    assert (plain_name("a;b/#c."), plain_name("..")) == ("a_b__c", "song")
