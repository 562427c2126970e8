import json
from dataclasses import replace
from typing import get_args

import numpy as np
import pytest
import torch

from course_lib.motion.street import Solo
from course_lib.paths import results
from course_lib.training.settings import as_json
from course_systems.reactdance.baselines.bottlenecks import Continuous, MaskedHFSQ, Variational
from course_systems.reactdance.conditions.music import beat_flags
from course_systems.reactdance.experiments.solo_ablation import autoencoders, dances, denoisers, scores, study
from course_systems.reactdance.quantisers.hfsq import HFSQ
from course_tools.cli.ablate import ablate


def wandering(frames, seed=0, bpm=110):
    joints = 0.01 * torch.randn(frames, 22, 3, generator=torch.Generator().manual_seed(seed)).cumsum(0)
    return Solo("made up", joints, "pop", np.arange(0, frames / 30, 60 / bpm))


def untrained(bottleneck="HFSQ"):
    settings = replace(study.SMOKE.autoencoder, bottleneck=bottleneck)
    return denoisers.build_model(
        study.SMOKE.denoiser, autoencoders.build_autoencoder(settings, wandering(8).joints)
    )


def test_every_bottleneck_passes_as_many_numbers_through_as_many_weights():
    models = [untrained(name) for name in get_args(autoencoders.Bottleneck)]
    assert {model.flat_codes(wandering(16).joints[None]).shape for model in models} == {(1, 4, 96)}
    weights = [
        [w for name, w in model.named_parameters() if "quantiser.log_variance" not in name]
        for model in models
    ]
    assert len({sum(weight.numel() for weight in own) for own in weights}) == 1


def test_the_continuous_latent_loses_nothing_that_its_projections_keep():
    bottleneck, v = Continuous(8, 2, 1, (5, 5, 5, 5), False), 10 * torch.randn(2, 5, 8)
    torch.testing.assert_close(bottleneck(v)[0], v, atol=1e-4, rtol=0)


def test_the_vae_adds_noise_in_training_and_pays_only_for_more_bits_than_the_grid_has():
    torch.manual_seed(0)
    vae, v = Variational(8, 2, 1, (5, 5, 5, 5), False), torch.ones(200, 5, 8)
    torch.nn.init.zeros_(vae.log_variance.bias)  # a mean of m then costs m² / 2 nats, and the grid has log 5
    assert (vae(v)[0] - v).std().item() == pytest.approx(1, abs=0.05)
    assert vae(1.7 * v)[1] == 0
    assert vae(2 * v)[1].item() == pytest.approx(5 * (2 - np.log(5)) ** 2, abs=1e-3)
    torch.testing.assert_close(vae.eval()(v)[0], v)


def test_masking_drops_the_second_stage_a_tenth_of_the_time_and_only_in_training():
    torch.manual_seed(0)
    masked, plain = MaskedHFSQ(8, 1, 2, (5, 5, 5, 5), False), HFSQ(8, 1, 2, (5, 5, 5, 5), False)
    plain.load_state_dict(masked.state_dict())
    v = torch.randn(1000, 10, 8)
    damaged, whole, coarse = masked(v)[0], plain(v)[0], plain(v, torch.tensor([1.0, 0.0]))[0]
    from_whole, from_coarse = (
        (damaged - other).abs().flatten(1).median(1).values for other in (whole, coarse)
    )
    assert (from_coarse < from_whole).float().mean() == pytest.approx(0.1, abs=0.03)
    assert torch.equal(masked.eval()(v)[0], whole)


def test_an_excerpt_hears_the_beat_that_its_dancer_heard():
    model, solo = untrained(), wandering(500)
    excerpt = dances.excerpts_of([solo])[1]
    in_training = model.encode_music(beat_flags(solo.beats, 500))[52:104]
    torch.testing.assert_close(dances.music_of(model, excerpt)[:52], in_training, atol=0.1, rtol=0)


def test_the_beats_share_is_high_only_at_the_dancers_own_tempo():
    speed = 1 + torch.sin(2 * torch.pi * 110 / 60 * torch.arange(208) / 30)
    dance = speed.cumsum(0)[:, None, None].expand(-1, 22, 3)
    assert scores.beat_share(dance, 110) > 90
    assert scores.beat_share(dance, 110 / 1.16) < 5


def test_guidance_is_chosen_for_the_beat_among_the_strengths_that_keep_fid_down():
    grid = {(0, 0): (10, 20), (1, 1): (15, 25), (0, 2): (19, 28), (2, 2): (21, 40)}
    tried = {pair: {"fid_k": fid, "beat_share": beat} for pair, (fid, beat) in grid.items()}
    assert study.choose_strengths(tried) == {"one strength": (1, 1), "two strengths": (0, 2)}


def test_a_row_is_summarised_over_the_seeds_that_have_it():
    summary = study.over_seeds([{"a": {"x": 1}, "b": {"x": 7}}, {"a": {"x": 2}}, {"a": {"x": 3}}])
    assert summary["a"]["x"] == {"mean": 2, "std": 1, "seeds": [1, 2, 3]}
    assert summary["b"]["x"] == {"mean": 7, "std": None, "seeds": [7]}


def test_an_interrupted_run_ends_as_a_whole_one_does(tmp_path, monkeypatch):
    settings, solos = replace(study.SMOKE.denoiser, validate_every=1), [wandering(208)]
    autoencoder, draw = untrained().autoencoder, denoisers.TokenWindows.draw
    whole, _ = denoisers.train_denoiser(settings, autoencoder, solos, solos, tmp_path / "whole")

    def draw_until_saved(windows, count):
        if (tmp_path / "cut/state.safetensors").exists():
            raise KeyboardInterrupt
        return draw(windows, count)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(denoisers.TokenWindows, "draw", draw_until_saved)
        denoisers.train_denoiser(settings, autoencoder, solos, solos, tmp_path / "cut")
    resumed, _ = denoisers.train_denoiser(settings, autoencoder, solos, solos, tmp_path / "cut")
    torch.testing.assert_close(resumed.state_dict(), whole.state_dict(), atol=0, rtol=0)


def test_the_command_makes_every_row_of_the_stored_results(tmp_path, monkeypatch):
    monkeypatch.setattr(study, "street_solos", lambda split: [wandering(208, seed=len(split))])
    monkeypatch.setattr(dances, "STEPS", 2)
    ablate("solo", tmp_path, "smoke")
    made, stored = json.loads((tmp_path / "solo.json").read_text()), results("solo")
    assert made.keys() == stored.keys()
    for table in ("reconstruction", "generation", "fixed_edges", "guidance"):
        assert made[table].keys() == stored[table].keys()
    assert "disjoint windows" not in made["curves"]["autoencoder"]
    for part, row in {"hfsq": "VAE", "duet": "sparse windows"}.items():
        ablate(part, tmp_path, "smoke")
        table = json.loads((tmp_path / f"{part}.json").read_text())["generation"]
        assert table[row] == made["generation"][row] and table.keys() < made["generation"].keys()


def test_the_stored_results_are_of_todays_settings():
    assert results("solo")["settings"] == as_json(study.LAPTOP)
