"""The trained Dance Dance Convolution, and the protocol that sets it beside ITGPT."""

import json
from dataclasses import replace
from functools import partial

import numpy as np
import pytest
import torch
from scipy.special import expit
from torch.nn.functional import conv2d, max_pool2d, pad

from course_lib.data.catalogue import catalogue
from course_lib.data.tiers import on_disk
from course_lib.music.audio import resample
from course_systems.itgpt import Chart, analyse, chart_songs, load_placement, selection_scores, steady
from course_systems.itgpt.baselines import ddc
from course_systems.itgpt.baselines.ddc import weights as weight_files
from course_systems.itgpt.baselines.ddc.placement import log_mel
from course_systems.itgpt.chart.tokens import tokens_to_rows
from course_systems.itgpt.data.recordings import Recording, dance_recordings
from course_systems.itgpt.data.takes import Take
from course_systems.itgpt.experiments import from_audio
from course_systems.itgpt.features.spectrogram import RATE
from course_systems.itgpt.metrics.timed import Proposed, counts_f1, step_counts
from course_systems.itgpt.timing import Fit

CELL = "model_ss/rnn_unroll/MultiRNNCell/Cell{}/BasicLSTMCell/Linear/"
SMALL = {
    "feature_extraction": {
        **{f"window_bh_{size}": (size,) for size in (1024, 2048, 4096)},
        **{f"mel_{bins}": (bins, 80) for bins in (513, 1025, 2049)},
    },
    "step_placement": {
        "feats_mean": (80, 3),
        "feats_std": (80, 3),
        "model_sp/cnn_0/filters": (7, 3, 3, 4),
        "model_sp/cnn_0/biases": (4,),
        "model_sp/cnn_1/filters": (3, 3, 4, 2),
        "model_sp/cnn_1/biases": (2,),
        "model_sp/dnn_0/W": (7 * 8 * 2 + 5, 6),
        "model_sp/dnn_0/b": (6,),
        "model_sp/dnn_1/W": (6, 5),
        "model_sp/dnn_1/b": (5,),
        "model_sp/logit/W": (5, 1),
        "model_sp/logit/b": (1,),
    },
    "step_selection": {
        "model_ss/rnn_proj/W": (17, 3),
        "model_ss/rnn_proj/nosym_W": (2, 3),
        "model_ss/rnn_proj/b": (3,),
        **{CELL.format(layer) + "Matrix": (6, 12) for layer in range(2)},
        **{CELL.format(layer) + "Bias": (12,) for layer in range(2)},
        "model_ss/sym_rnn_output/softmax_w": (3, 257),
        "model_ss/sym_rnn_output/softmax_b": (257,),
    },
}


@pytest.fixture
def small(tmp_path, monkeypatch):
    """Small random weights, written in the authors' layout and read back."""
    rng, written = np.random.default_rng(0), {}
    for part, shapes in SMALL.items():
        folder = tmp_path / "ddc" / part
        folder.mkdir(parents=True)
        for name, shape in shapes.items():
            drawn = rng.normal(0, 0.3, shape) if name.startswith("model") else rng.uniform(1, 9, shape)
            written[name] = (drawn / 100 if name.startswith("window") else drawn).astype("<f4")
        (folder / "shard").write_bytes(b"".join(written[name].tobytes() for name in shapes))
        listed = [{"name": name, "shape": shape, "dtype": "float32"} for name, shape in shapes.items()]
        (folder / "weights_manifest.json").write_text(json.dumps([{"paths": ["shard"], "weights": listed}]))
    monkeypatch.setattr(weight_files, "recorded", lambda name, instead: tmp_path)
    weights = ddc.load_weights()
    assert all(np.array_equal(weights[name], values) for name, values in written.items())
    return weights


@pytest.fixture
def trained(recordings):
    if on_disk(catalogue()["ddc"]) is None:
        pytest.skip("needs DDC's weights: run `course data fetch ddc`, or set COURSE_DATA")
    return ddc.load_weights()


def test_without_its_weights_ddc_is_left_out_and_one_line_says_so(studio_only, capsys):
    assert ddc.load_weights() is None
    said = capsys.readouterr().err
    assert "Leaving out Dance Dance Convolution" in said and "course data fetch ddc" in said


def test_a_frame_is_centred_on_its_hundredth_of_a_second(small):
    click = np.zeros(ddc.RATE // 2, dtype=np.float32)
    click[20 * 441] = 1
    loud = (log_mel(small, click) - log_mel(small, 0 * click)).mean(dim=1) > 1
    assert [torch.where(channel)[0][[0, -1]].tolist() for channel in loud.T] == [[19, 21], [18, 22], [16, 24]]


def test_placing_a_whole_song_equals_placing_each_frame_by_itself(small):
    samples = np.random.default_rng(1).normal(0, 0.1, ddc.RATE // 4)
    scores, mel = ddc.step_scores(small, samples), pad(log_mel(small, samples), (0, 0, 0, 0, 7, 7))
    assert scores.shape == (5, 26) and scores.std(axis=0).min() > 0 and scores.std(axis=1).min() > 0
    for frame, level in ((0, 0), (12, 3), (25, 4)):
        x = mel[frame : frame + 15]  # (time, band, channel), as TensorFlow keeps it
        for layer in ("model_sp/cnn_0/", "model_sp/cnn_1/"):
            filters = torch.einsum("tbio->oitb", small[layer + "filters"])
            x = conv2d(x.permute(2, 0, 1), filters, small[layer + "biases"]).relu()
            x = max_pool2d(x, (1, 3)).permute(1, 2, 0)
        x = torch.cat([x.flatten(), torch.eye(5)[level]])
        for layer in ("model_sp/dnn_0/", "model_sp/dnn_1/"):
            x = (x @ small[layer + "W"] + small[layer + "b"]).relu()
        wanted = (x @ small["model_sp/logit/W"] + small["model_sp/logit/b"]).sigmoid()
        assert scores[level, frame] == pytest.approx(float(wanted), abs=1e-5)


def test_a_peak_is_found_after_smoothing_and_keeps_its_raw_score():
    scores = np.zeros(30)
    scores[9:12] = 0.8, 0.7, 0.8
    seconds, heights = ddc.peaks(scores)
    assert seconds[heights > 0].tolist() == [0.1] and heights.max() == 0.7


def test_selection_equals_tensorflows_lstm_stepped_by_hand(small):
    chart = Chart(np.array([0, 24, 96, 108]), np.array([1, 8, 76, 65]), 5, steady(120))
    w, rng_state = {name: tensor.numpy() for name, tensor in small.items()}, torch.get_rng_state()
    scores = ddc.next_step_scores(small, chart)
    assert torch.equal(rng_state, torch.get_rng_state())
    gaps, flags, cells, states = [0, 0.25, 0.75, 0.125, 0], [0], np.zeros((2, 3)), np.zeros((2, 3))
    for step, row in enumerate(tokens_to_rows(chart.tokens)):
        x = w["model_ss/rnn_proj/W"][flags].sum(axis=0) + w["model_ss/rnn_proj/b"]
        x = x + gaps[step : step + 2] @ w["model_ss/rnn_proj/nosym_W"]
        for n in range(2):
            gates = np.append(x, states[n]) @ w[CELL.format(n) + "Matrix"] + w[CELL.format(n) + "Bias"]
            i, j, f, o = np.split(gates, 4)
            cells[n] = cells[n] * expit(f + 1) + expit(i) * np.tanh(j)
            x = states[n] = np.tanh(cells[n]) * expit(o)
        logits = x @ w["model_ss/sym_rnn_output/softmax_w"] + w["model_ss/sym_rnn_output/softmax_b"]
        output = 1 + int("".join(map(str, row)), 4)
        assert scores[step, chart.tokens[step]] == pytest.approx(logits[output], abs=1e-5)
        flags = 1 + 4 * np.arange(4) + row


def test_a_step_is_right_within_20_ms_once_and_only_while_the_human_steps():
    seconds = np.array([0.5, 0.98, 1.01, 2.021, 3.02, 4.0])
    proposed = Proposed(seconds, np.array([1, 0.9, 0.4, 0.9, 0.6, 1]))
    counts = step_counts(proposed, np.array([1.0, 2, 3]), [0.3, 0.5, 0.7, 0.95])
    assert counts.tolist() == [[2, 4, 3], [2, 3, 3], [1, 2, 3], [0, 0, 3]]
    assert counts_f1(counts).tolist() == [4 / 7, 4 / 6, 2 / 5, 0]


@pytest.fixture(scope="module")
def clicks():
    """Eight seconds with a click on each eighth. The easy chart steps on the beats, and the hard one on all."""
    samples = np.random.default_rng(0).normal(0, 0.01, 8 * RATE).astype(np.float32)
    samples[np.arange(32) * RATE // 4] = 1
    ticks = {2: np.arange(192, 720, 48), 9: np.arange(192, 720, 24)}
    charts = tuple(Chart(t, np.ones_like(t), meter, steady(120)) for meter, t in ticks.items())
    return Recording(Take("clicks", analyse(samples)[0], charts), partial(resample, samples, RATE))


def test_each_level_gets_its_own_threshold(clicks):
    eighths = np.arange(32) / 4
    beats_louder = Proposed(np.append(eighths, eighths + 0.1), np.append([0.81, 0.41] * 16, [0.21] * 32))
    thresholds = from_audio.best_thresholds(lambda recording: [beats_louder] * 2, [clicks])
    assert thresholds == [0.42, 0.22, 0.22, 0.22, 0.22]
    assert from_audio.timed_scores(lambda recording: [beats_louder] * 2, [clicks], thresholds)["F1"] == 1


def test_no_method_sees_the_humans_grid_and_a_wrong_one_costs_those_that_need_it(clicks, monkeypatch):
    heard = {"clicks": np.zeros((5, 800))}
    heard["clicks"][0, ::50] = heard["clicks"][4, ::25] = 0.9
    judge = partial(from_audio.judge_from_audio, load_placement(), clicks.take.charts)
    drums = clicks._replace(take=replace(clicks.take, game="drums"))

    monkeypatch.setattr(from_audio, "find_timing", lambda mel: Fit(steady(120), True))
    right = judge(heard, [clicks], [clicks, drums])
    assert right["DDC"] == {"F1": 1, "F1 dance": 1, "F1 arcade": 1, "clicks": 1}
    assert right["DDC on grid"]["F1"] == right["DDC, as shipped"]["F1"] == 1
    assert right["ITGPT"]["F1 dance"] == right["ITGPT"]["F1 arcade"] > 0.5

    monkeypatch.setattr(from_audio, "find_timing", lambda mel: Fit(steady(120, -0.06), True))
    late = judge(heard, [clicks], [clicks])
    assert late["DDC"]["F1"] == 1 and late["slot frequencies"]["F1"] == late["DDC on grid"]["F1"] == 0
    assert set(judge({}, [clicks], [clicks])) == {"ITGPT", "ITGPT, as shipped", "slot frequencies"}


def test_the_trained_selection_gives_its_known_figures(trained):
    test = [chart for song in chart_songs("test") for chart in song.charts]
    scores = selection_scores(test, partial(ddc.next_step_scores, trained))
    assert scores == pytest.approx({"top-1": 0.481, "top-3": 0.827, "hold": 0.366}, abs=0.001)


def test_the_trained_placement_gives_the_figures_of_its_authors_own_code(trained):
    """Theirs are for whole recordings, with each chart at the level that its simfile names."""
    for (take, samples), known in zip(dance_recordings("test"), (0.715, 0.649), strict=True):
        right = written = 0
        for chart, scores, threshold in zip(
            take.charts, ddc.step_scores(trained, samples(ddc.RATE)), ddc.THRESHOLDS, strict=True
        ):
            proposed = Proposed(*ddc.peaks(scores))
            right += step_counts(proposed, chart.seconds, [threshold])[0, 0]
            written += (proposed.scores > threshold).sum() + len(chart.ticks)
        assert 2 * right / written == pytest.approx(known, abs=0.005)
