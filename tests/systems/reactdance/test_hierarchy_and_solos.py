"""The hierarchy, the denoiser, the beat's phase, AIST++, and the floor."""

import pickle
from dataclasses import replace

import numpy as np
import pytest
import torch
from typer.testing import CliRunner

from course_lib.errors import CourseError
from course_lib.motion import bvh_file
from course_lib.motion.bvh import joint_positions
from course_lib.motion.bvh_file import read_bvh
from course_lib.motion.couples import studio_couple
from course_lib.motion.exporting import to_bvh
from course_lib.motion.skeleton import FPS, HEAD, HIPS, PELVIS, WRISTS
from course_lib.motion.street import folder_solos, read_aistpp, split_of
from course_lib.music.audio import save_audio
from course_lib.music.features import tracked_features
from course_lib.music.studio import studio_song
from course_systems.reactdance import train_diffusion, train_hfsq, train_solo
from course_systems.reactdance.additions.solo.model import load_solo
from course_systems.reactdance.autoencoder.loading import load_autoencoder
from course_systems.reactdance.cleanup import above_floor
from course_systems.reactdance.comparisons import next_codes, raw_joints
from course_systems.reactdance.conditions.beat import beat_phase
from course_systems.reactdance.conditions.music import beat_flags, music_at_speed, tempo_of
from course_systems.reactdance.data.frame import follower_in_frame
from course_systems.reactdance.diffusion.ddim import cosine_schedule
from course_systems.reactdance.diffusion.denoiser import Denoiser
from course_systems.reactdance.diffusion.loading import load_duet
from course_systems.reactdance.experiments.parts import crouching, depth_in_floor
from course_systems.reactdance.metrics.contact import hand_contact
from course_systems.reactdance.metrics.rhythm import fits_tempo, pulse
from course_systems.reactdance.sampling.blc import denoise_blocks, denoise_masked
from course_systems.reactdance.sampling.follower import generate
from course_systems.reactdance.sampling.solo import danceable, generate_solo
from course_tools.cli import app


def steady(bpm, seconds=20.0, first=0.0):
    return beat_flags(np.arange(first, seconds, 60 / bpm), round(seconds * FPS))


def write_clip(folder, name, seconds=6):
    """A body that stands in SMPL's rest pose and walks along its own +Z, at 1 m/s."""
    frames = 60 * seconds
    trans = 90 * np.stack([np.zeros(frames), np.full(frames, 1.9), np.arange(frames) / 60], axis=1)
    clip = {"smpl_poses": np.zeros((frames, 72)), "smpl_trans": trans, "smpl_scaling": np.array([90.0])}
    (folder / "motions").mkdir(exist_ok=True)
    (path := folder / "motions" / f"{name}.pkl").write_bytes(pickle.dumps(clip))
    return path


def test_the_first_stage_of_the_shipped_autoencoder_leaves_fast_motion_out():
    assert train_hfsq.fast_motion_kept(load_autoencoder(), [follower_in_frame(studio_couple(200, 10))]) < 0.7


def test_an_untrained_gated_denoiser_makes_the_guess_that_needs_no_network():
    noisy, t = torch.randn(3, 7, 2, 5), torch.rand(3)
    guess = Denoiser(2, 5, 16, 1, 2, 6, True)(noisy, t, torch.randn(3, 7, 6), torch.randn(3, 7, 54))
    torch.testing.assert_close(guess, cosine_schedule(t).sqrt()[:, None, None, None] * noisy)


@pytest.mark.parametrize("causal", [True, False])
def test_gated_blocks_in_a_batch_equal_the_masked_sequence_even_with_music(causal):
    net = Denoiser(2, 5, 16, 2, 2, 6, causal)
    for parameter in net.parameters():
        torch.nn.init.normal_(parameter, std=0.2)
    inputs = torch.randn(2, 12, 2, 5), torch.rand(2), torch.randn(2, 12, 6), torch.randn(2, 12, 54)
    torch.testing.assert_close(denoise_blocks(net, *inputs, 4), denoise_masked(net, *inputs, 4))


def test_the_phase_follows_the_true_beat_between_frames_and_is_zero_where_none_plays():
    phase = beat_phase(torch.cat([steady(127, first=0.1), torch.zeros(90, 54)])[:, -1])
    turns = (torch.arange(600) / FPS - 0.1) * 127 / 60
    assert (phase[:590, 1] / 2 - torch.cos(2 * torch.pi * turns[:590])).abs().max() < 0.25
    assert not phase[-50:].any() and not beat_phase(torch.zeros(30)).any()


def test_music_at_another_speed_keeps_whole_beats():
    assert tempo_of(music_at_speed(steady(100), 1.2)) == pytest.approx(120, abs=0.5)


@pytest.mark.parametrize(
    ("bpm", "style", "danced"),
    [
        (120, "pop", 120),
        (180, "pop", 90),
        (300, "pop", 75),
        (60, "pop", 120),
        (160, "salsa", 160),
        (80, "salsa", 160),
    ],
)
def test_a_song_outside_a_styles_tempos_is_danced_at_half_or_double_time(bpm, style, danced):
    assert tempo_of(danceable(steady(bpm), load_solo().fastest(style))) == pytest.approx(danced, abs=1)


def test_the_quick_features_give_the_shipped_follower_the_same_dance():
    song, model, leader = studio_song(0, 6), load_duet(), studio_couple(200, 6).leader
    quick, full = (
        generate(model, leader, tracked_features(song.samples, song.rate, timbre)[0])
        for timbre in (False, True)
    )
    assert not model.hears_timbre and torch.equal(quick, full)


def test_a_rocking_body_fits_its_own_tempo_only():
    rock = 0.1 * torch.cos(torch.pi * torch.arange(600) / FPS * 100 / 60)
    dancer = rock[:, None, None].expand(-1, 22, 3)
    assert fits_tempo(dancer, 100) and not fits_tempo(dancer, 108)


def test_the_shipped_solo_keeps_time_and_waits_for_late_music():
    model = load_solo()
    on_time, late = (generate_solo(model, steady(110, 40, first), "house") for first in (0, 30 / 110))
    assert fits_tempo(on_time, 110)
    assert (pulse(on_time, 110) * pulse(late, 110).conj()).real < 0


def test_hand_contact_counts_each_pair_of_wrists_in_each_frame():
    leader = torch.zeros(4, 22, 3)
    leader[:, WRISTS[1], 1] = 5
    real, made = torch.full((2, 4, 22, 3), 9.0)
    real[:2, WRISTS[0]], made[1:, WRISTS[0]] = 0, 0
    assert hand_contact(leader, real, made) == {"hand_precision": 1 / 3, "hand_recall": 0.5, "hand_f1": 0.4}


def test_lifting_clears_the_floor_and_touches_only_nearby_frames():
    dancer = studio_couple(0, 4).follower + torch.tensor([0, 0, 0.05])
    dancer[60, :, 2] -= 0.4
    lifted = above_floor(dancer)
    assert lifted[..., 2].min() > -0.02 and torch.equal(lifted[:40], dancer[:40])


def test_a_crouching_leaders_follower_stays_above_the_floor():
    assert depth_in_floor(load_duet(), [crouching(studio_couple(200, 8).leader)])["written"] < 30


def test_aistpp_is_read_upright_at_its_tempo_and_split_by_its_music(tmp_path):
    solo = read_aistpp(write_clip(tmp_path, "gHO_sBM_cAll_d19_mHO2_ch03"))
    assert (solo.style, solo.bpm, solo.joints.shape) == ("house", pytest.approx(120), (180, 22, 3))
    assert solo.joints[..., 2].min() == pytest.approx(0, abs=1e-5) and solo.joints[0, HEAD, 2] > 1.3
    travel = solo.joints[120, PELVIS] - solo.joints[90, PELVIS]
    assert travel.tolist() == pytest.approx([1, 0, 0], abs=1e-3) and solo.joints[0, HIPS[0], 1] > 0
    names = ["gBR_sBM_cAll_d04_mBR1_ch03", "gBR_sBM_cAll_d04_mBR0_ch01", "gBR_sBM_cAll_d04_mBR0_ch02"]
    assert list(map(split_of, names)) == ["train", "validation", "test"]


def test_a_folder_in_the_makers_layout_trains_a_solo_and_its_faults_are_named(tmp_path, studio_only):
    for name in ("gJB_sBM_cAll_d07_mJB1_ch03", "gBR_sBM_cAll_d04_mBR0_ch01"):
        write_clip(tmp_path, name)
    (damaged := tmp_path / "motions/gBR_sBM_cAll_d04_mBR1_ch03.pkl").write_bytes(b"cut off")
    with pytest.raises(CourseError, match=damaged.stem):
        folder_solos(tmp_path, "train")
    (tmp_path / "ignore_list.txt").write_text(damaged.stem + "\n")
    train_solo.train(replace(train_solo.PRESETS["smoke"], data=str(tmp_path)), tmp_path / "run")
    model = load_solo(tmp_path / "run/model.safetensors")
    assert model.styles == ("salsa", "break", "ballet-jazz")
    assert generate_solo(model, steady(100, 3), "JB").shape == (90, 22, 3)
    assert (
        "validation_solos"
        in train_hfsq.train(replace(train_hfsq.PRESETS["smoke"], data=str(tmp_path)))[1][-1]
    )
    with pytest.raises(CourseError, match="course train solo"):
        train_diffusion.train(replace(train_diffusion.PRESETS["smoke"], data=str(tmp_path)))


def test_the_comparisons_codes_lose_nothing():
    follower = follower_in_frame(studio_couple(0, 4))[None]
    raw = raw_joints.RawJoints(raw_joints.RAW_SIZES)
    torch.testing.assert_close(raw.decode(raw.encode(follower)), follower)
    shipped = load_duet()
    model = next_codes.NextCodeModel(shipped.sizes)
    model.code_norm = shipped.code_norm
    latent = shipped.encode(follower)
    torch.testing.assert_close(model.from_digits(model.to_digits(latent)), latent, atol=1e-4, rtol=0)
    assert next_codes.generate_in_turn(model.eval(), studio_couple(0, 1).leader).shape == (30, 22, 3)


def test_a_salsa_solo_lasts_its_song_and_can_lead_a_duet(tmp_path):
    song, solo, run = studio_song(3, 8), tmp_path / "solo.bvh", CliRunner().invoke
    save_audio(tmp_path / "song & co.wav", song.samples, song.rate)
    command = ["dance", str(tmp_path / "song & co.wav"), "--out", str(solo)]
    assert run(app, [*command, "--style", "Salsa"]).exit_code == 0
    joints = joint_positions(clip := read_bvh(solo))
    assert len(clip.values) == 8 * FPS and joints[..., 1].min() > -2.6 and joints[..., 1].max() > 140
    assert "song &amp; co" in solo.with_suffix(".html").read_text("utf-8")
    assert run(app, ["duet", str(solo), "--out", str(tmp_path / "follower.bvh")]).exit_code == 0
    assert "already exists" in str(run(app, command).exception)
    assert "krump" in str(run(app, [*command, "--overwrite", "--style", "waltz"]).exception)


@pytest.mark.parametrize(("samples", "said"), [(np.zeros(200_000), "silent"), (np.ones(100), "at least")])
def test_dance_refuses_a_song_as_chart_does(tmp_path, samples, said):
    save_audio(tmp_path / "song.wav", samples, 22_050)
    done = CliRunner().invoke(app, ["dance", str(tmp_path / "song.wav"), "--out", str(tmp_path / "solo.bvh")])
    assert said in str(done.exception) and not (tmp_path / "solo.bvh").exists()


@pytest.mark.parametrize("command", ["dance", "duet"])
def test_a_second_run_into_the_same_out_is_refused_while_the_first_works(tmp_path, monkeypatch, command):
    song, out, second = studio_song(3, 8), tmp_path / "out.bvh", []
    save_audio(tmp_path / "dance.wav", song.samples, song.rate)
    bvh_file.write_bvh(tmp_path / "duet.bvh", to_bvh(studio_couple(200, 2).leader))
    words, write = [command, str(next(tmp_path.glob(f"{command}.*"))), "--out", str(out)], bvh_file.write_bvh

    def write_after_a_rival_has_tried(path, clip):
        monkeypatch.setattr("course_lib.motion.files.write_bvh", write)
        second.extend(
            CliRunner().invoke(app, [*words, "--seed", "1", *flag]) for flag in ([], ["--overwrite"])
        )
        assert not out.exists()
        write(path, clip)

    monkeypatch.setattr("course_lib.motion.files.write_bvh", write_after_a_rival_has_tried)
    assert CliRunner().invoke(app, words).exit_code == 0
    assert len(second) == 2 and all("another command" in str(run.exception) for run in second)
    assert {path.name for path in tmp_path.iterdir()} == {"dance.wav", "duet.bvh", "out.bvh", "out.html"}
