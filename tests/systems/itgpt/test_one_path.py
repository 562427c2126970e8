"""Each network has one forward pass, and a user's class or a student's function runs inside it."""

from collections import Counter
from dataclasses import replace

import numpy as np
import pytest
import torch

from course_lib.classroom import use
from course_lib.classroom.registry import chapter_checks
from course_lib.exercise import EXERCISES
from course_lib.music.studio import studio_song
from course_systems import itgpt
from course_systems.itgpt import train_placement, train_selection
from course_systems.itgpt.additions.games import charting_for
from course_systems.itgpt.baselines import count_ngrams, ngram_predictions
from course_systems.itgpt.data import studio_charts
from course_systems.itgpt.layers import extend_memory
from course_systems.itgpt.placement import Placement, PlacementSizes
from course_systems.itgpt.selection import Selection, SelectionSizes, Steps
from course_systems.itgpt.selection.inputs import known_steps
from course_systems.itgpt.tempo.bpm import find_tempo
from course_systems.itgpt.tempo.profile import beat_profile

CHAPTERS = ("15_simfiles", "16_placement", "17_difficulty", "18_selection", "19_generator")
ONLY_IN_A_BASELINE = {"ngram_scores", "pulse_strength", "lag_scores"}  # an n-gram, and one steady tempo
SMALL = train_selection.PRESETS["smoke"].model
DEEP = replace(SMALL, token_width=SMALL.width // 2, token_layers=2, cross_layers=2, final_layers=2)


@pytest.fixture(scope="module")
def song():
    return itgpt.analyse(studio_song(0, 14, 127.31, "house").samples)


def charted(song, placement=None, selection=None):
    networks = itgpt.load_placement(model=placement), itgpt.load_selection(model=selection)
    charts = itgpt.make_charts(*networks, *song, itgpt.find_timing(song[0]).timing, (4, 11))
    assert len(charts[-1].ticks) > 30
    return [itgpt.note_text(chart) for chart in charts]


@pytest.fixture(scope="module")
def shipped_charts(song):
    return charted(song)


def test_subclasses_that_change_nothing_run_and_give_the_same_charts(song, shipped_charts):
    ran = set()

    class MyPlacement(Placement):
        def forward(self, audio, meters, bpm):
            ran.add("placement")
            return super().forward(audio, meters, bpm)

    class MySelection(Selection):
        def forward(self, steps, survey, cache=None):
            ran.add("selection")
            return super().forward(steps, survey, cache)

    assert charted(song, MyPlacement, MySelection) == shipped_charts
    assert ran == {"placement", "selection"}


def test_a_subclass_that_keeps_no_cache_gives_the_same_charts(song, shipped_charts):
    class Uncached(Selection):
        def forward(self, steps, survey, cache=None):
            return super().forward(steps, survey)

    assert charted(song, selection=Uncached) == shipped_charts


def test_an_experiment_that_changes_nothing_gives_the_same_charts(song, shipped_charts):
    use(lambda past, new: extend_memory(past, new), "extend_memory")
    try:
        assert charted(song) == shipped_charts
    finally:
        use(None)


@pytest.mark.parametrize(
    "sizes", [SMALL, DEEP, replace(SMALL, echo=False)], ids=["small", "deep", "no prior"]
)
@torch.no_grad()
def test_steps_fed_to_the_cache_in_pieces_get_the_logits_of_one_pass(sizes):
    torch.manual_seed(0)
    model, length = Selection(sizes).eval(), 140  # past the distance at which the bias stops changing
    for parameter in model.parameters():  # FiLM starts as the identity, which would hide the gaps
        parameter += 0.2 * torch.randn_like(parameter)
    charts = [known_steps(studio_charts(seed, 50).charts[-1]) for seed in range(2)]
    steps = Steps(*(torch.stack([a[:length], b[:length]]) for a, b in zip(*charts, strict=True)))
    real = torch.arange(length) < torch.tensor([[length], [90]])
    survey, cache = model.survey(torch.randn(2, length, sizes.width), steps.gaps, real), {}
    pieces = zip(*(part.split([1, 1, 30, 106, 1, 1], dim=1) for part in steps), strict=True)
    cached = torch.cat([model(Steps(*piece), survey, cache) for piece in pieces], dim=1)
    assert torch.allclose(cached, model(steps, survey), atol=1e-4)


@torch.no_grad()
def test_each_song_of_a_batch_is_charted_for_its_own_game_and_afterwards_for_dance():
    torch.manual_seed(0)
    model = itgpt.load_placement()
    inputs = (
        torch.randn(1, 4, 32, 80, 3).expand(2, -1, -1, -1, -1),
        torch.full((2, 1), 5),
        torch.full((2,), 120.0),
    )
    with charting_for(model, torch.tensor([0, 1])):
        dance, drums = model(*inputs)
    assert torch.allclose(model(*inputs), dance, atol=1e-5) and not torch.allclose(drums, dance, atol=0.1)


@pytest.mark.parametrize(
    ("recipe", "network", "load"),
    [(train_placement, Placement, itgpt.load_placement), (train_selection, Selection, itgpt.load_selection)],
)
def test_smoke_builds_the_classes_of_laptop_which_is_the_default_and_ships(recipe, network, load):
    def classes(model):
        return {(name.partition(".")[0], type(part)) for name, part in model.named_modules()}

    smoke, laptop = (network(recipe.PRESETS[name].model) for name in ("smoke", "laptop"))
    assert classes(smoke) == classes(laptop) == classes(load())
    assert recipe.PRESETS["laptop"] == recipe.Settings()
    default = network(PlacementSizes() if network is Placement else SelectionSizes())
    default.load_state_dict(load().state_dict())


@pytest.fixture
def calls(monkeypatch):
    """How often the answer to each exercise of the five chapters has run."""
    counts = Counter()

    def counting(name):
        def answer(*args, **kwargs):
            counts[name] += 1
            return EXERCISES[name].reference(*args, **kwargs)

        return answer

    for name in (name for chapter in CHAPTERS for name in chapter_checks(chapter)):
        counts[name] = 0
        monkeypatch.setattr(EXERCISES[name], "answer", counting(name))
    return counts


def test_every_answer_runs_inside_the_shipped_system(studio_only, song, calls):
    charted(song)
    for recipe in (train_placement, train_selection):
        recipe.train(replace(recipe.PRESETS["smoke"], steps=1, validate_every=1))
    assert {name for name, count in calls.items() if count == 0} == ONLY_IN_A_BASELINE


def test_the_other_answers_run_inside_their_baseline(calls):
    flux = (np.arange(2000) % 50 == 0).astype(float)
    beat_profile(flux, np.arange(10) / 2, 60 / find_tempo(flux))
    chart = studio_charts(0, 4).charts[-1]
    ngram_predictions(count_ngrams([chart], 3), 3, chart)
    assert all(calls[name] for name in ONLY_IN_A_BASELINE)


def test_an_experiment_reaches_batches_of_charts_that_were_drawn_before():
    takes, settings = [itgpt.planted_crashes(0, 20)], train_selection.PRESETS["smoke"]
    assert train_selection.draw_steps(takes, settings, 0).steps.gaps.any()
    use(lambda ticks, edges: np.zeros((len(ticks), 2), dtype=int), "gap_buckets")
    try:
        assert not train_selection.draw_steps(takes, settings, 0).steps.gaps.any()
    finally:
        use(None)
