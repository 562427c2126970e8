from functools import partial
from statistics import fmean

import pytest
import torch
from diffusers import DDIMScheduler
from torch.utils.flop_counter import FlopCounterMode

from course_lib.motion.couples import load_couples, studio_couple
from course_lib.motion.rotations import turn_about_z
from course_lib.motion.skeleton import ANKLES, TOES
from course_lib.motion.street import street_solos
from course_lib.motion.studio import tempo
from course_lib.paths import asset, results
from course_systems.reactdance.baselines.long_dances import autoregressive, stitched
from course_systems.reactdance.cleanup import clean_foot_skate
from course_systems.reactdance.data.frame import follower_in_frame
from course_systems.reactdance.data.synthetic_music import step_beats
from course_systems.reactdance.diffusion.ddim import cosine_schedule, ddim_sample, ddim_step
from course_systems.reactdance.diffusion.loading import load_duet
from course_systems.reactdance.experiments import duet, other_leaders
from course_systems.reactdance.losses import motion_losses
from course_systems.reactdance.metrics.accuracy import mpjpe
from course_systems.reactdance.report.long_dances import distance_by_quarter, repeated, seam_ratio
from course_systems.reactdance.sampling.blc import denoise_blocks, denoise_masked
from course_systems.reactdance.sampling.follower import generate


@pytest.fixture(scope="module")
def model():
    return load_duet()


@pytest.fixture(scope="module")
def couple():
    return studio_couple(200)


def test_the_schedule_and_the_step_agree_with_diffusers():
    peer = DDIMScheduler(beta_schedule="squaredcos_cap_v2", prediction_type="sample", clip_sample=False)
    torch.testing.assert_close(
        cosine_schedule(torch.arange(1, 1001) / 1000), peer.alphas_cumprod, atol=1e-5, rtol=0
    )
    peer.set_timesteps(10)
    noisy, guess = torch.randn(2, 1, 50, generator=torch.Generator().manual_seed(0))
    ours = ddim_step(noisy, guess, torch.tensor([0.701]), torch.tensor([0.601]))
    torch.testing.assert_close(ours, peer.step(guess, 700, noisy).prev_sample, atol=1e-4, rtol=0)


def test_ddim_with_the_ideal_denoiser_draws_from_the_data():
    def ideal(noisy, t):  # for data from N(3, 0.5 ** 2)
        signal = cosine_schedule(t)
        return 3 + 0.25 * signal.sqrt() / (0.25 * signal + 1 - signal) * (noisy - 3 * signal.sqrt())

    drawn = ddim_sample(ideal, torch.randn(20_000, generator=torch.Generator().manual_seed(0)), 200)
    assert (float(drawn.mean()), float(drawn.std())) == pytest.approx((3, 0.5), abs=0.02)


@pytest.mark.parametrize("tokens", [7, 30, 90, 100])
def test_batched_blocks_equal_full_masked_attention(model, tokens):
    torch.manual_seed(0)
    music = torch.randn(2, 1, 54).expand(-1, tokens, -1) * (tokens % 30 == 0)  # one mean for every block
    inputs = (torch.randn(2, tokens, 2, 96), torch.rand(2), torch.randn(2, tokens, 96), music, 30)
    batched, masked = denoise_blocks(model.denoiser, *inputs), denoise_masked(model.denoiser, *inputs)
    torch.testing.assert_close(batched, masked, atol=1e-4, rtol=0)


def test_the_latent_decodes_to_the_follower(model, couple):
    follower = follower_in_frame(couple)
    assert mpjpe(model.decode(model.encode(follower[None]))[0], follower) < 25


def test_where_the_leader_stands_and_faces_does_not_matter(model, couple):
    def moved(joints):
        return turn_about_z(joints, torch.tensor(2.4)) + torch.tensor([30.0, -12.0, 0.0])

    assert mpjpe(generate(model, moved(couple.leader)), moved(generate(model, couple.leader))) < 0.5


def test_a_seed_fixes_the_dance_and_another_changes_it(model, couple):
    first = generate(model, couple.leader, seed=1)
    assert torch.equal(first, generate(model, couple.leader, seed=1))
    assert mpjpe(first, generate(model, couple.leader, seed=2)) > 10


@pytest.mark.parametrize("make", [generate, stitched, autoregressive])
@pytest.mark.parametrize("frames", [1, 3, 50, 121, 250])
def test_a_leader_of_any_length_gets_a_follower_beside_him(model, couple, make, frames):
    follower = make(model, couple.leader[:frames])
    assert follower.shape == (frames, 22, 3)
    assert (follower[:, 0] - couple.leader[:frames, 0]).norm(dim=-1).max() < 2.5


def test_the_studio_leader_gets_his_follower(model, couple):
    assert mpjpe(generate(model, couple.leader), couple.follower) < 100


def peak_megabytes(work):
    """The most memory that the tensors made by `work` hold at one time."""
    with torch.autograd.profiler.profile(profile_memory=True, use_kineto=True) as profile:
        work()
    events = [event for event in profile.kineto_results.events() if event.name() == "[memory]"]
    changes = torch.tensor([event.nbytes() for event in sorted(events, key=lambda event: event.start_ns())])
    return float(changes.cumsum(0).max()) / 1e6


def test_work_and_memory_grow_linearly(model, couple):
    leader, costs = repeated(couple.leader, 22), []
    for frames in (2000, 20_000):
        work = partial(generate, model, leader[:frames], steps=1)
        with FlopCounterMode(display=False) as counter:
            work()
        costs.append(torch.tensor([counter.get_total_flops(), peak_megabytes(work)]))
    assert (costs[1] / costs[0] < 11).all() and (costs[1] / costs[0] > 5).all()


def test_a_long_dance_has_no_seams_and_no_drift(model, recordings):
    leader = repeated(load_couples("test")[0].leader, 4)
    follower = generate(model, leader)
    first, *_, last = distance_by_quarter(leader, follower)
    assert len(leader) > 2000 and seam_ratio(follower, 120) < 1.25 < seam_ratio(stitched(model, leader), 120)
    assert seam_ratio(follower[60:], 120) < 1.25  # the edges of the staggered steps
    assert last == pytest.approx(first, rel=0.1)


def test_the_shipped_model_beats_the_baselines_on_written_files(recordings, monkeypatch):
    """On two seeds and every third street dancer. Naming the weights leaves out the row of the ungated model."""
    street = street_solos("test")[::3]
    monkeypatch.setattr(duet, "SEEDS", range(2))
    monkeypatch.setattr(other_leaders, "street_solos", lambda _: street)
    measured = duet.evaluate(asset("weights/duet.safetensors"))
    ours, ridge, real = (
        measured["scores"][name] for name in ("ReactDance", "ridge regression", "real dancer")
    )
    assert max(measured["mpjpe_world_by_seed"]) <= 260 and measured["between_seeds_mm"] > 50
    assert ours["fid_k"] < ridge["fid_k"] and 0.85 < ours["jerk"] / real["jerk"] < 1.2
    assert ours["street_ipr"] < 2 < measured["scores"]["without steering"]["street_ipr"]
    assert ours["street_pfc"] < real["street_pfc"] and ours["street_slide"] < real["street_slide"]
    assert ours["still_distance"] < 1
    published = results("duet_eval")["mpjpe_world_by_seed"][:2]
    assert fmean(measured["mpjpe_world_by_seed"]) == pytest.approx(fmean(published), abs=2)


def test_each_motion_loss_answers_to_its_own_fault(couple):
    real, leader = couple.follower[None, :120], couple.leader[None, :120]
    perfect = motion_losses(real, real, leader)
    assert all(loss < 1e-3 for loss in perfect.values())
    shifted = motion_losses(real + torch.tensor([0.1, 0, 0]), real, leader)
    assert shifted["pelvis"] == pytest.approx(0.1 / 3, abs=1e-4) and shifted["partner"] > 0.01
    assert shifted["pose"] < 1e-5 and shifted["facing"] < 1e-5
    skating = real.clone()
    skating[:, :, ANKLES + TOES, 0] += 0.01 * torch.arange(120.0)[:, None]
    assert motion_losses(skating, real, leader)["feet"] > 5 * perfect["feet"]
    assert motion_losses(turn_about_z(real, torch.tensor(torch.pi)), real, leader)["facing"] > 1.9


def test_planting_undoes_a_wobble_and_leaves_good_footwork_alone(couple):
    wobble = 0.03 * torch.sin(torch.arange(len(couple.follower)) / 3)[:, None, None] * torch.tensor([1, 0, 0])
    steadied = clean_foot_skate(couple.follower + wobble)
    assert mpjpe(clean_foot_skate(couple.follower), couple.follower) < 8
    assert mpjpe(steadied, couple.follower) < 0.6 * mpjpe(couple.follower + wobble, couple.follower)
    assert clean_foot_skate(couple.follower[:1]).shape == (1, 22, 3)


def test_step_beats_find_the_studio_leaders_tempo(couple):
    beats = step_beats(couple.leader)
    assert 60 * (len(beats) - 1) / (beats[-1] - beats[0]) == pytest.approx(tempo(200), rel=0.01)
