from dataclasses import replace

import pytest
import torch

from course_lib.exercise import EXERCISES
from course_systems.pfm_hr import baselines, pgs, train_prior
from course_systems.pfm_hr.pgs import GaussianDenoiser, prior_tangent
from course_systems.pfm_hr.prior import (
    PosePrior,
    PriorSizes,
    flow_matching_loss,
    follow_flow,
    linear_path,
    load_prior,
)


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


def cloud(count=4000):
    return torch.randn(count, 3) @ torch.tensor([[1.0, 0.9, 0], [0, 0.2, 0], [0, 0, 0.5]])


def untrained(predicts="x"):
    prior = PosePrior(PriorSizes(16, 2, predicts), torch.randn(50, 5))
    for parameter in prior.parameters():
        parameter.data.normal_(std=0.3)
    return prior


def test_pgs_has_its_closed_form_on_gaussian_data():
    points, t = cloud(), 0.75
    covariance = points.T.cov()
    posterior = torch.linalg.inv(covariance.inverse() + t**2 / (1 - t) ** 2 * torch.eye(3))  # by Bayes' rule
    jacobian = t / (1 - t) ** 2 * posterior
    before, after = points[:50], points[50:100]
    wanted = (torch.nn.functional.normalize(after - before) @ jacobian).square().sum(-1)
    assert torch.allclose(
        pgs.pose_geometry_score(GaussianDenoiser(points), before, after, t), wanted, atol=1e-4
    )


@pytest.mark.parametrize("predicts", ["x", "v"])
def test_one_jvp_equals_the_full_jacobian_and_finite_differences(predicts):
    prior = untrained(predicts).double()
    z, direction = torch.randn(2, 7, 5, dtype=torch.double)
    product, t = pgs.jacobian_times(prior, z, 0.75, direction), torch.full((7, 1), 0.75, dtype=torch.double)
    assert torch.allclose(product, (pgs.full_jacobian(prior, z, 0.75) @ direction[..., None])[..., 0])
    assert torch.allclose(product, (prior(z + 1e-6 * direction, t) - prior(z - 1e-6 * direction, t)) / 2e-6)


@pytest.mark.parametrize("predicts", ["x", "v"])
def test_steps_in_radians_and_the_jvp_by_hand_give_the_taught_score(predicts):
    prior = untrained(predicts).double()
    before, after = torch.randn(2, 7, 5, dtype=torch.double)
    taught = pgs.pose_geometry_score(prior, prior.standardise(before), prior.standardise(after), 0.6)
    assert torch.allclose(pgs.score_steps(prior, before, after, 0.6), taught)
    assert torch.allclose(
        prior_tangent(prior, after, 0.6, before), pgs.jacobian_times(prior, after, 0.6, before)
    )


def test_noisy_pgs_takes_the_jacobian_at_a_point_of_the_path():
    prior = untrained().double()
    before, after = torch.randn(2, 7, 5, dtype=torch.double)
    torch.manual_seed(1)
    scores = pgs.score_steps(prior, before, after, 0.6, noisy=True)
    torch.manual_seed(1)
    before, after = prior.standardise(before), prior.standardise(after)
    z = linear_path(after, torch.randn_like(after), 0.6)
    wanted = pgs.jacobian_times(prior, z, 0.6, pgs.step_direction(before, after)).square().sum(-1)
    assert torch.allclose(scores, wanted)


@pytest.mark.parametrize("way", ["jvp", "jacfwd", "reverse", "differences", "by hand"])
def test_scoring_gives_the_same_whichever_way_a_student_takes_the_jvp(way, monkeypatch):
    prior, time = untrained().double(), torch.full((1, 1), 0.75, dtype=torch.double)
    before, after = torch.randn(2, 7, 5, dtype=torch.double)
    wanted = pgs.pose_geometry_score(prior, prior.standardise(before), prior.standardise(after), 0.75)
    ways = {
        "jvp": lambda f, z, d: torch.func.jvp(f, (z,), (d,))[1],
        "jacfwd": lambda f, z, d: torch.einsum("aibj,bj->ai", torch.func.jacfwd(f)(z), d),
        "reverse": lambda f, z, d: torch.autograd.functional.jvp(f, z, d)[1],
        "differences": lambda f, z, d: (f(z + 1e-6 * d) - f(z - 1e-6 * d)) / 2e-6,
        "by hand": lambda f, z, d: prior_tangent(prior, z, 0.75, d),
    }

    def answer(denoiser, z, t, direction):
        return ways[way](lambda point: denoiser(point, time), z, direction)

    monkeypatch.setattr(EXERCISES["jacobian_times"], "answer", answer)
    assert torch.allclose(pgs.score_steps(prior, before, after), wanted)


def test_pgs_is_blind_to_sign_and_speed_and_zero_when_still():
    prior, (after, step) = untrained(), torch.randn(2, 6, 5)
    scores = [pgs.score_steps(prior, after - size * step, after) for size in (1, -1, 0.1, 0)]
    assert torch.allclose(scores[0], scores[1], atol=1e-4) and torch.allclose(scores[0], scores[2], atol=1e-4)
    assert scores[0].min() > 0 and not scores[3].any()


def test_the_loss_is_the_error_in_velocity_for_a_v_predicting_network():
    (x, noise, velocity), t = torch.randn(3, 9, 4), 0.9 * torch.rand(9, 1)
    loss = flow_matching_loss(lambda z, t: z + (1 - t) * velocity, x, noise, t)
    assert loss == pytest.approx(float((velocity - (x - noise)).square().mean()), rel=1e-4)


def test_the_ideal_denoiser_samples_its_gaussian():
    points = cloud() + 2
    samples = follow_flow(GaussianDenoiser(points), torch.randn(8000, 3), 200)
    assert torch.allclose(samples.mean(0), points.mean(0), atol=0.05)
    assert torch.allclose(samples.T.cov(), points.T.cov(), atol=0.06)


@pytest.mark.parametrize("predicts", ["x", "v"])
def test_a_trained_prior_learns_the_geometry_of_its_data(predicts):
    points = cloud()
    settings = train_prior.Settings(
        steps=300, batch=128, learning_rate=1e-2, model=PriorSizes(16, 1, predicts)
    )
    prior, _ = train_prior.fit_prior(points, cloud(500), settings)
    x = prior.standardise(points)
    z = linear_path(x[:200], torch.randn(200, 3), torch.tensor(0.75))
    learned, ideal = (pgs.full_jacobian(f, z, 0.75).mean(0) for f in (prior, GaussianDenoiser(x)))
    assert (learned - ideal).abs().max() < 0.15 < (ideal - torch.eye(3)).abs().max()


def test_fm_recon_prefers_poses_like_the_data():
    points, noise = cloud(), torch.randn(3, 500, 3)
    like, unlike = (
        baselines.denoising_error(GaussianDenoiser(points), x, noise)
        for x in (points[:500], points[:500] * torch.tensor([1, -1, 1]))
    )
    assert unlike.median() > 1.5 * like.median()


def test_training_goes_on_from_a_checkpoint_and_keeps_its_units(tmp_path, studio_only):
    first, _ = train_prior.train(train_prior.PRESETS["smoke"], tmp_path / "first")
    start = tmp_path / "first/model.safetensors"
    settings = train_prior.Settings(steps=60, batch=32, learning_rate=1e-2, start_from=str(start))
    new_poses = first.mean + first.spread * (1 + 0.1 * torch.randn(200, 29))
    _, barely = train_prior.fit_prior(new_poses, new_poses, replace(settings, steps=1, learning_rate=1e-30))
    second, history = train_prior.fit_prior(new_poses, new_poses, settings)
    batch = train_prior.held_out_batch(first.standardise(new_poses))
    assert barely[0]["validation"] == pytest.approx(float(flow_matching_loss(load_prior(start), *batch)))
    assert history[-1]["validation"] < barely[0]["validation"] / 2
    assert torch.equal(second.mean, first.mean) and second.sizes == first.sizes
