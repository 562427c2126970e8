"""Each metric, on motion whose score can be worked out by hand."""

import math

import numpy as np
import pytest
import scipy.linalg
import torch

from course_lib.errors import CourseError
from course_lib.motion.couples import studio_couple
from course_lib.motion.rotations import turn_about_z
from course_lib.motion.skeleton import ANKLES, FPS, JOINT, TOES, mirrored, rest_pose
from course_systems.reactdance.metrics.accuracy import mpjpe, mpjve
from course_systems.reactdance.metrics.features import cross_distance_features, kinetic_features
from course_systems.reactdance.metrics.frechet import diversity, fid, frechet_distance
from course_systems.reactdance.metrics.geometric import geometric_answers, geometric_features
from course_systems.reactdance.metrics.penetration import clearance, penetration_rate, segment_distance
from course_systems.reactdance.metrics.physics import jerk, physical_foot_contact
from course_systems.reactdance.metrics.rhythm import beat_alignment, motion_beats

X, Y, Z = torch.eye(3)
SECONDS = torch.arange(90, dtype=torch.float64) / FPS


def carried(distance, direction=X):
    """A T-pose, moved along `direction` by a distance for each frame."""
    return rest_pose().double() + distance[:, None, None] * direction


STILL = carried(0 * SECONDS)
STILL[:, TOES, 0] /= 2  # short feet, so that neither ankle counts as behind the other leg's toes


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


def test_mpjpe_is_a_distance_in_millimetres():
    assert mpjpe(STILL + 0.03 * X + 0.04 * Z, STILL) == pytest.approx(50)


def test_mpjve_sees_a_limb_move_and_not_the_whole_body():
    assert mpjve(carried(SECONDS), carried(0 * SECONDS)) == pytest.approx(0, abs=1e-9)
    reaching = STILL.clone()
    reaching[:, JOINT["left_wrist"], 0] += 0.022 * torch.arange(90)
    assert mpjve(reaching, STILL) == pytest.approx(1)


def test_jerk_is_the_third_difference():
    frames = torch.arange(10.0).double()
    assert jerk(carried(frames**2)).tolist() == pytest.approx([0] * 7, abs=1e-6)
    assert jerk(carried(0.001 * frames**3)).tolist() == pytest.approx([6] * 7)


def test_steady_travel_has_speed_and_no_acceleration_however_far_from_the_origin():
    features = kinetic_features(carried(SECONDS, 2 * Y + 0.5 * Z) + 100)
    assert features.shape == (16, 66)
    assert torch.allclose(features, torch.tensor([4, 0.25, 0]).double().repeat_interleave(22), atol=1e-8)


def test_a_fall_accelerates_at_g():
    assert kinetic_features(carried(-9.81 / 2 * SECONDS**2, Z))[5, 44:].tolist() == pytest.approx([9.81] * 22)


def yes(joints):
    return {name for name, answer in geometric_answers(joints).items() if answer[len(joints) // 2]}


def test_a_t_pose_has_only_wide_lifted_arms():
    assert yes(STILL) == {"left arm lifted", "right arm lifted", "wrists wide"}
    assert geometric_features(STILL).shape == (16, 32)


def test_speed_thresholds_are_in_metres_per_second():
    assert yes(STILL + 0.55 * SECONDS[:, None, None] * X) == yes(STILL)
    assert yes(STILL + 0.62 * SECONDS[:, None, None] * X) - yes(STILL) == {"pelvis fast"}


@pytest.mark.parametrize(
    ("joint", "shift", "velocity", "question"),
    [
        ("left_wrist", 0 * X, 0.5 * X, "left wrist moves forward"),
        ("left_wrist", 0 * X, 0.5 * Z, "left wrist rises"),
        ("left_wrist", 0 * X, 0.6 * Y, "left wrist moves out"),
        ("left_wrist", 0 * X, 0.7 * X, "left wrist fast"),
        ("left_wrist", 0.3 * Z, 0 * X, "left wrist above neck"),
        ("left_wrist", 0.24 * (X - Y), 0 * X, "left elbow bent"),
        ("left_wrist", -1.2 * Z, 0 * X, "left wrist low"),
        ("left_ankle", 0.4 * Z, 0 * X, "left ankle raised"),
        ("left_ankle", -0.1 * X, 0 * X, "left ankle behind other leg"),
        ("left_ankle", 0.44 * (Z - X), 0 * X, "left knee bent"),
        ("left_ankle", 0 * X, 0.7 * X, "left ankle fast"),
        ("left_knee", 0.38 * (X + Z), 0 * X, "left thigh lifted"),
        ("left_wrist", 0 * X, 0.5 * Y, "wrists separate"),
        ("left_ankle", 0.2 * Y, 0 * X, "ankles wide"),
        ("pelvis", -0.3 * X, 0 * X, "pelvis behind"),
        ("neck", 0.54 * (X - Z), 0 * X, "spine level"),
    ],
)
def test_each_question_notices_its_movement_and_its_mirror_image(joint, shift, velocity, question):
    moved = STILL.clone()
    moved[:, JOINT[joint]] += shift + (SECONDS[:, None] - 1.5) * velocity
    assert question in yes(moved) - yes(STILL)
    assert question.replace("left", "right") in yes(mirrored(moved))


def test_features_do_not_depend_on_place_or_heading():
    couple = studio_couple(0, seconds=4)
    here = [couple.leader.double(), couple.follower.double()]
    there = [turn_about_z(dancer, torch.tensor(1.0).double()) + 5 * X for dancer in here]
    assert torch.allclose(kinetic_features(here[1]), kinetic_features(there[1]))
    assert torch.allclose(geometric_features(here[1]), geometric_features(there[1]))
    assert torch.allclose(cross_distance_features(*here), cross_distance_features(*there))


def test_cross_distances_between_like_joints_are_the_gap_between_the_dancers():
    features = cross_distance_features(STILL, STILL + 0.75 * X)
    assert features[0].view(10, 10).diagonal().tolist() == pytest.approx([0.75] * 10)


def test_frechet_distance_agrees_with_the_usual_formula_in_scipy():
    a, b = (torch.randn(rows, 5).double() @ torch.randn(5, 5).double() + 1 for rows in (40, 60))
    one, two = np.cov(a.T.numpy()), np.cov(b.T.numpy())
    spread = np.trace(one + two - 2 * scipy.linalg.sqrtm(one @ two).real)
    assert frechet_distance(a, b) == pytest.approx(float((a.mean(0) - b.mean(0)).square().sum()) + spread)


def test_fid_counts_in_real_standard_deviations_so_it_sees_a_shrunken_dance():
    real = torch.randn(200, 6) * torch.arange(1, 7)
    assert fid(real, real) == pytest.approx(0, abs=1e-6)
    assert fid(real + 2 * real.std(0), real) == pytest.approx(6 * 2**2, rel=1e-4)
    assert fid((real - real.mean(0)) / 10 + real.mean(0), real) == pytest.approx(6 * 0.9**2, rel=1e-4)


def test_fid_copes_with_a_feature_that_never_varies():
    real = torch.randn(50, 3) * torch.tensor([1, 1, 0])
    assert fid(real + 0.01 * Z, real) == pytest.approx(1, rel=1e-4)


def test_fid_refuses_fewer_windows_than_features():
    with pytest.raises(CourseError, match="8 windows for 8 features"):
        fid(torch.randn(8, 8), torch.randn(50, 8))


def test_diversity_is_the_mean_distance_between_rows():
    real = torch.tensor([[-2.0], [0], [2]])
    assert diversity(torch.tensor([[0.0], [2], [6]]), real) == pytest.approx((1 + 3 + 2) / 3)
    assert diversity(torch.ones(4, 1), real) == 0


def test_motion_beats_are_where_a_swing_turns_round():
    swing = carried(torch.cos(math.pi * SECONDS / 0.75))
    assert motion_beats(swing).tolist() == pytest.approx([0.75, 1.5, 2.25], abs=0.6 / FPS)
    assert len(motion_beats(carried(SECONDS).float())) == len(motion_beats(STILL)) == 0


def test_beat_alignment_has_the_papers_tolerance_of_three_frames():
    cues = torch.arange(4.0)
    assert beat_alignment(cues, cues + 2 / FPS) == pytest.approx(math.exp(-4 / 18), rel=1e-4)
    assert beat_alignment(cues, cues[:2]) == pytest.approx(0.5)
    assert beat_alignment(cues[:2], cues) == 1
    assert beat_alignment(cues, cues[:0]) == 0


def test_pfc_needs_a_push_and_both_feet_sliding():
    frames = torch.arange(4.0).double()
    skating = carried(0.01 * frames**2)  # the feet move 3 cm, then 5 cm
    assert physical_foot_contact(skating) == pytest.approx((3**2 + 5**2) / 2)
    for planted in (ANKLES[0], TOES[1]):
        pushing = skating.clone()
        pushing[:, planted] = skating[0, planted]
        assert physical_foot_contact(pushing) == 0
    assert physical_foot_contact(carried(frames / 4)) == 0
    assert physical_foot_contact(carried(frames / 4) - 0.01 * frames[:, None, None] ** 2 * Z) == 0


def test_segment_distance_matches_a_dense_search_also_when_parallel_or_of_no_length():
    a, b, c, d = torch.randn(4, 60, 3)
    d[:10], b[10:20], d[15:25] = c[:10] + (b - a)[:10], a[10:20], c[15:25]
    shares = torch.linspace(0, 1, 200)[:, None]
    searched = torch.cdist(a[:, None].lerp(b[:, None], shares), c[:, None].lerp(d[:, None], shares))
    assert torch.allclose(segment_distance(a, b, c, d), searched.amin((1, 2)), atol=5e-3)


def test_two_torsos_overlap_when_closer_than_their_radii():
    assert clearance(STILL, STILL + 0.5 * X)[0] == pytest.approx(0.3, abs=0.001)
    assert penetration_rate(STILL, carried(torch.where(SECONDS < 1, 0.15, 0.25))) == pytest.approx(100 / 3)


def test_holding_hands_is_not_penetration():
    assert penetration_rate(STILL, STILL + 1.25 * Y) == 0
