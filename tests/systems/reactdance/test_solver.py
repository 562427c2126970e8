"""The solver, on Gaussian data, whose exact samples are known."""

import pytest
import torch

from course_systems.reactdance.additions.solver import log_snr, shifted_time, solve
from course_systems.reactdance.diffusion.ddim import cosine_schedule, ddim_sample

NOISE = torch.tensor([[1.0, -0.5], [2.0, 0.25]])


def gaussian(deviation):
    """The ideal predictor for N(0, deviation²). An exact solver turns noise into deviation * noise."""

    def predict(noisy, t):
        alpha_bar = cosine_schedule(t)[:, None]
        return alpha_bar.sqrt() * deviation**2 / (alpha_bar * deviation**2 + 1 - alpha_bar) * noisy

    return predict


def share_kept(deviation, steps, **options):
    return float((solve(gaussian(deviation), NOISE, steps, **options) / NOISE).mean()) / deviation


def test_the_defaults_are_ddim():
    assert torch.equal(solve(gaussian(3.0), NOISE, 7), ddim_sample(gaussian(3.0), NOISE, 7))


def test_shifted_times_have_that_much_more_noise_and_keep_their_ends():
    t = torch.linspace(0.05, 0.95, 10)
    torch.testing.assert_close(
        log_snr(shifted_time(t, 3)), log_snr(t) - torch.tensor(9.0).log(), atol=1e-3, rtol=0
    )
    assert shifted_time(torch.tensor([0.0, 1.0]), 3).tolist() == pytest.approx([0, 1], abs=1e-4)


@pytest.mark.parametrize("shift", [1, 4])
@pytest.mark.parametrize("order", [1, 2])
def test_many_steps_reach_the_exact_samples(shift, order):
    assert share_kept(2.0, 400, shift=shift, order=order) == pytest.approx(1, abs=0.01)


def test_a_shift_keeps_large_movements_that_equal_steps_lose():
    assert share_kept(10.0, 10) < 0.6 and share_kept(10.0, 10, shift=4) > 0.8


def test_the_second_order_is_several_times_nearer():
    assert abs(1 - share_kept(1.0, 20, order=2)) < abs(1 - share_kept(1.0, 20)) / 3


@pytest.mark.parametrize("steps", [1, 2, 3])
def test_too_few_steps_for_a_trend_are_plain_steps(steps):
    assert share_kept(1.0, steps, order=2) == share_kept(1.0, steps)
