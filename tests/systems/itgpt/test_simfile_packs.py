"""Training and evaluating on a folder of packs, laid out as Dance Dance Convolution reads Fraxtil's."""

from dataclasses import replace

import numpy as np
import pytest
import soundfile

from course_lib.errors import CourseError
from course_systems.itgpt import train_placement, train_selection
from course_systems.itgpt.data import packs
from course_systems.itgpt.data.packs import pack_takes
from course_systems.itgpt.data.synthetic.charts import studio_charts
from course_systems.itgpt.experiments.evaluation import evaluate
from course_systems.itgpt.features.spectrogram import RATE
from course_systems.itgpt.simfiles.reading import read_song
from course_systems.itgpt.simfiles.writing import simfile_text

LAG = 0.03


def write_song(folder, seed):
    """A simfile, and a click `LAG` after each step of its hardest chart."""
    folder.mkdir(parents=True)
    song = replace(studio_charts(seed, bars=8), music=folder / "Song.WAV")
    (folder / "song.sm").write_text(simfile_text(song, ".sm"), encoding="utf-8")
    starts = np.round((song.charts[-1].seconds + LAG) * RATE).astype(int)
    samples = np.random.default_rng(seed).normal(0, 0.003, starts[-1] + RATE)
    samples[starts] = 0.9
    soundfile.write(folder / "song.wav", samples, RATE)


@pytest.fixture
def fraxtil(tmp_path, studio_only):
    for seed in range(4):
        write_song(
            tmp_path / "fraxtil" / ("Tsunamix III", "Beast Beats [SM5]")[seed % 2] / f"Song {seed}", seed
        )
    return tmp_path / "fraxtil"


def titles(folder):
    return {split: [take.title for take in takes] for split, takes in pack_takes(folder).items()}


def test_each_song_has_one_split_and_comes_from_the_cache_as_it_was_read(fraxtil, monkeypatch):
    write_song(fraxtil / "Best of" / "Song 0", 0)
    first = titles(fraxtil)
    assert all(first.values()) and sum(map(len, first.values())) == 5
    assert sum("Studio 0" in split for split in first.values()) == 1
    monkeypatch.setattr("course_systems.itgpt.data.packs.read_song", None)  # so only the cache can answer
    assert titles(fraxtil) == first
    take = next(t for takes in pack_takes(fraxtil).values() for t in takes if t.title == "Studio 1")
    assert take.lag == pytest.approx(LAG, abs=0.012)
    charts = [
        c for c in read_song(fraxtil / "Beast Beats [SM5]/Song 1").charts if len(c.ticks) >= packs.FEWEST
    ]
    for kept, read in zip(take.charts, charts, strict=True):
        assert (kept.meter, kept.tokens.tolist()) == (read.meter, read.tokens.tolist())
        assert np.allclose(kept.seconds, read.seconds + take.lag)


def test_bad_songs_are_named_and_skipped_and_too_few_are_refused(fraxtil, capsys):
    for seed, name in enumerate(("no audio", "bad audio", "bad simfile"), start=10):
        write_song(fraxtil / "Odd" / name, seed)
    (fraxtil / "Odd/no audio/song.wav").unlink()
    (fraxtil / "Odd/bad audio/song.wav").write_bytes(b"words")
    (fraxtil / "Odd/bad simfile/song.sm").write_bytes(b"\x00\xff#NOTES:")
    assert sum(map(len, titles(fraxtil).values())) == 4
    said = capsys.readouterr().err
    assert said.count("Skipped") == 3 and all(
        name in said for name in ("no audio", "bad audio", "bad simfile")
    )
    with pytest.raises(CourseError, match="has 2 different songs"):
        pack_takes(fraxtil / "Tsunamix III")
    with pytest.raises(CourseError, match="is not a folder"):
        pack_takes(fraxtil / "absent")


@pytest.mark.parametrize("recipe", [train_placement, train_selection])
def test_a_run_on_packs_is_evaluated_on_those_packs(fraxtil, tmp_path, recipe):
    recipe.train(replace(recipe.PRESETS["smoke"], data=str(fraxtil)), tmp_path / "run")
    measured = evaluate(tmp_path / "run/model.safetensors")
    assert measured["songs"] == {split: len(names) for split, names in titles(fraxtil).items()}
    scores = measured["scores"]
    assert scores["ITGPT"]["impossible"] == 0 and scores["slot frequencies"]["F1"] > 0.4
    assert scores["5-gram"]["top-3"] > 0.5 and {"F1", "top-1"} < set(scores["ITGPT"])


@pytest.mark.parametrize(
    ("recipe", "small"),
    [
        (train_placement, {"batch": 1, "beats": 8, "diagnostic_steps": 1}),
        (train_selection, {"batch": 16, "lengths": (16,), "heard": 16}),
    ],
)
def test_the_papers_sizes_take_an_optimiser_step(fraxtil, monkeypatch, recipe, small):
    from course_lib.training.loop import fit

    moved = []

    def fit_unvalidated(model, losses, draw, settings, *rest):
        before = [parameter.clone() for parameter in model.parameters()]
        fit(model, losses, draw, settings)
        moved.append([not a.equal(b) for a, b in zip(before, model.parameters(), strict=True)])

    monkeypatch.setattr(recipe, "fit", fit_unvalidated)
    settings = replace(
        recipe.PRESETS["paper"], steps=1, accumulate=1, weight_decay=0.0, data=str(fraxtil), **small
    )
    model, _ = recipe.train(settings)
    assert sum(parameter.numel() for parameter in model.parameters()) > 7e6 and np.mean(moved[-1]) > 0.8
