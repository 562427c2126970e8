"""Checks for 09_judging_dance."""

import math

import torch
from torch import Tensor

from course_lib.classroom import expect
from course_lib.classroom.registry import Answer, checks
from course_lib.motion.couples import Couple
from course_lib.motion.skeleton import ANKLES, FPS, JOINT, PELVIS, TOES, WRISTS, centred, rest_pose
from course_systems.reactdance.metrics.accuracy import mpjpe, mpjve
from course_systems.reactdance.metrics.penetration import penetration_rate
from course_systems.reactdance.metrics.physics import jerk, physical_foot_contact
from course_systems.reactdance.metrics.rhythm import beat_alignment, motion_beats

X, Y, Z = torch.eye(3)


def _float(value: object, what: str = "the result") -> float:
    number = expect.number(value, what)
    expect.require(not isinstance(value, Tensor), f"{what} is a tensor. Turn it into a float with .item().")
    return number


@checks("mpjpe", points=1, minutes=5, level="warm-up")
def check_mpjpe(f: Answer) -> None:
    real = torch.randn(2, 22, 3)
    guess = real + torch.stack([0.03 * X + 0.04 * Y, 0.15 * Z])[:, None]  # 50 mm off, then 150 mm
    mistakes = {
        "that is in metres. Give millimetres.": 0.1,
        "it averages the coordinates' differences. A joint's error is a distance: use all three.": 220 / 6,
        "it is a root mean square. Take each joint's distance first, then the plain mean.": 12500**0.5,
        "it adds the errors up. Take their mean, over joints and frames.": 4400,
        "the motions were centred. Compare them as they are given.": 0,
    }
    advice = "one frame is 50 mm off and the other 150 mm, so the mean is 100."
    expect.equal(_float(f(guess, real)), 100, advice, mistakes, tolerance=1e-3)
    real, misses = torch.randn(4, 5, 22, 3), torch.rand(4, 5, 22, 1)
    guess = real + misses * torch.nn.functional.normalize(torch.randn_like(real), dim=-1)
    advice = "a batch of motions gets the wrong error. The coordinates are the last axis, -1."
    expect.equal(_float(f(guess, real)), 1000 * misses.mean(), advice)


def _cloud(rows: int, covariance: list[list[float]]) -> Tensor:
    """Random points (rows, 2) whose mean is exactly 0 and whose covariance is exactly the one given."""
    points = torch.randn(rows, 2, dtype=torch.float64)
    white = torch.linalg.qr(points - points.mean(0)).Q * (rows - 1) ** 0.5
    return white @ torch.linalg.cholesky(torch.tensor(covariance, dtype=torch.float64)).T


@checks("frechet_distance", points=3, minutes=15, level="core")
def check_frechet_distance(f: Answer) -> None:
    a, b = _cloud(6, [[1, 0], [0, 1]]), _cloud(6, [[9, 0], [0, 16]])
    mistakes = {
        "the distance between the means should be squared, and no root taken at the end.": 5,
        "the means are left out. Add the squared distance between them.": 0,
        "it averages over the features. Add them up.": 12.5,
    }
    advice = "a cloud and its copy, moved by (3, 4), should be at 25. Are the covariances (d, d), from a.T?"
    expect.equal(_float(f(a, a + torch.tensor([3, 4]))), 25, advice, mistakes)
    mistakes = {
        "the covariances divide by N. Divide by N - 1.": 13 * 5 / 6,
        "the square root is taken off once. Take it off twice.": 20,
        "the outer square root is missing.": -23,
        "it returns the root of the formula. FID is the squared distance, as the formula gives it.": 13**0.5,
    }
    advice = "spreads of (1, 1) and (3, 4) about one centre should give (3 - 1)² + (4 - 1)²."
    expect.equal(_float(f(a, b)), 13, advice, mistakes)

    # For 2 x 2 matrices, the trace of the root of AB is the root of trace(AB) + 2 * sqrt(det(AB)).
    a, b = _cloud(7, [[2, 1], [1, 1]]), _cloud(11, [[1, 1], [1, 5]])
    advice = (
        "upright clouds work, but slanted ones do not. Use whole covariance matrices, @ for each product,\n"
        "and matrix_sqrt only on a symmetric matrix: root @ covariance_b @ root."
    )
    expect.equal(_float(f(a, b)), 3 + 6 - 2 * (9 + 2 * 4**0.5) ** 0.5, advice)
    many = torch.randn(30, 5, dtype=torch.float64)
    wanted = many.mean(0).square().sum() + many.var(0).sum()
    expect.equal(
        _float(f(many, 2 * many)), wanted, "a cloud in five dimensions and its double are misjudged."
    )


@checks("beat_alignment", points=2, minutes=8, level="core")
def check_beat_alignment(f: Answer) -> None:
    cues, responses = torch.tensor([1.0, 2.0]), torch.tensor([0.9, 2.0, 5.0])
    met = 1 + math.exp(-0.5)
    mistakes = {
        "it averages over the responses. Give each cue a score, and average over the cues.": met / 3,
        "the 2 in 2 * sigma ** 2 is missing.": (1 + math.exp(-1)) / 2,
        "it averages the misses before the exponential. Score each cue first.": math.exp(-0.125),
        "it takes the most negative difference, not the smallest in size. Use abs() before the minimum.": 0,
        "it adds the cues' scores up. Take their mean.": met,
    }
    advice = "one cue is missed by 0.1 s and the other is met exactly, so the score is (exp(-0.5) + 1) / 2."
    expect.equal(_float(f(cues, responses)), met / 2, advice, mistakes)
    cues, misses = 3 * torch.arange(7.0), torch.rand(7) - 0.5
    wanted = torch.exp(-(misses**2) / 0.18).mean()
    advice = "wrong score with sigma = 0.3 and responses that are not in order. Is `sigma` used?"
    expect.equal(_float(f(cues, (cues + misses)[torch.randperm(7)], 0.3)), wanted, advice)
    for pair in [(cues, cues[:0]), (cues[:0], cues)]:
        try:
            score = _float(f(*pair))
        except expect.Mistake:
            score = math.nan
        expect.require(score == 0, "with no cues or no responses it should return 0.0. Test for that first.")


def _skater(pelvis: Tensor, left: Tensor, right: Tensor) -> Tensor:
    """A body with paths (frames, 3) for its pelvis and for each foot."""
    joints = rest_pose().repeat(len(pelvis), 1, 1)
    joints[:, PELVIS] += pelvis
    for side, path in enumerate([left, right]):
        joints[:, [ANKLES[side], TOES[side]]] += path[:, None]
    return joints


@checks("physical_foot_contact", points=3, minutes=20, level="stretch")
def check_physical_foot_contact(f: Answer) -> None:
    t = torch.arange(4.0)[:, None]
    pushed = torch.tensor([[0], [0], [0.25], [1]]) * X  # accelerations of 0.25 and 0.5
    left, right = 0.02 * t * X, 0.03 * t * Y

    def expect_score(
        joints: Tensor, wanted: float, advice: str, mistakes: dict[str, float] | None = None
    ) -> None:
        expect.equal(_float(f(joints)), wanted, advice, mistakes)

    mistakes = {
        "the pushes are not divided by the largest of them.": 6 * 0.375,
        "the feet's slides are added. Multiply them, so that one planted foot is enough.": 500 * 0.75,
        "the factor of 10,000 is missing.": 4.5e-4,
        "it adds the frames up. Take their mean.": 9,
    }
    advice = "pushes of 0.25 and 0.5, with the feet sliding 2 cm and 3 cm a frame, give mean(0.5, 1) * 2 * 3."
    expect_score(_skater(pushed, left, right), 4.5, advice, mistakes)
    lifted = _skater(pushed, left + 0.1 * t * Z, right)
    expect_score(lifted, 4.5, "lifting a foot changes the score. A slide is measured in X and Y only.")
    pivoting = _skater(pushed, left, right)
    pivoting[:, TOES[0]] += 0.05 * t * X
    pivoting[:, ANKLES[1]] += 0.05 * t * Y
    expect_score(pivoting, 4.5, "a foot's slide should be the smaller of its ankle's and its toe's.")
    advice = "a pelvis that accelerates downwards counts as pushed. Set negative Z accelerations to 0."
    expect_score(_skater(pushed - t**2 * Z, left, right), 4.5, advice)
    advice = "only the downward part of the acceleration is left out: upwards, -X and -Y all count."
    for direction in (-X, -Y, Z):
        expect_score(_skater(pushed[:, :1] * direction, left, right), 4.5, advice)
    slides = 0.05 * torch.rand(4, 1)
    advice = "pushes and slides are paired one frame off. Leave out the feet's first move, not their last."
    wanted = 300 * (0.5 * slides[2] + slides[3]).item() / 2
    expect_score(_skater(pushed, slides.cumsum(0) * X, right), wanted, advice)
    advice = (
        "a pelvis that never accelerates should score 0. Keep the largest push above zero before dividing."
    )
    expect.require(f(_skater(0 * pushed, left, right)) == 0, advice)


@checks("nearest_on_segment", points=2, minutes=10, level="core")
def check_nearest_on_segment(f: Answer) -> None:
    start, end = X, 5 * X
    points = torch.tensor([[2.0, 3, 0], [-4, 0, 1], [9, 1, 1]])  # beside it, before it and beyond it
    mistakes = {
        "it finds the nearest place on the endless line. Keep the share between 0 and 1.": points * X,
        "the share is too large. Divide by the squared length of the segment.": torch.stack(
            [end, start, end]
        ),
        "the result is measured from `start`. Add `start` to it.": torch.stack([X, 0 * X, 4 * X]),
    }
    shapes: dict[tuple[int, ...], str] = {(3,): "Return the places themselves, with three coordinates each."}
    got = expect.tensor(f(points, start.expand(3, 3), end.expand(3, 3)), (3, 3), shapes=shapes)
    advice = f"wrong places for {points.tolist()} on the segment from x = 1 to x = 5."
    expect.equal(got, torch.stack([2 * X, start, end]), advice, mistakes)

    point, (start, end) = torch.randn(4, 1, 3), torch.randn(2, 1, 5, 3)
    got = expect.tensor(f(point, start, end), (4, 5, 3))
    tried = start + torch.linspace(0, 1, 1001)[:, None, None, None] * (end - start)  # (1001, 1, 5, 3)
    wanted = start + (tried - point).double().norm(dim=-1).argmin(0)[..., None] / 1000 * (end - start)
    advice = "wrong places for a table of points and segments. Sum over the last axis only."
    expect.equal(got, wanted, advice, tolerance=0.02)
    advice = "a segment of no length should give its one point. Keep the divisor above zero, with clamp(min=1e-12)."
    expect.equal(f(point[0], start[0, :1], start[0, :1]), start[0, :1], advice)


def _swaying(period: float, distance: float) -> Tensor:
    """Five seconds of a trembling T-pose that sways about a place `distance` metres along X."""
    sway = distance + 0.3 * torch.cos(2 * torch.pi * torch.arange(150) / FPS / period)
    return rest_pose() + sway[:, None, None] * X + 0.001 * torch.randn(150, 22, 3)


@checks("clearance", points=2, minutes=15, level="stretch", batch=(0, 1))
def check_clearance(f: Answer) -> None:
    leader, follower = (
        torch.zeros(3, 22, 3),
        torch.zeros(3, 22, 3),
    )  # each body is one point, so one ball of 10 cm
    follower[..., 0] = torch.tensor([1.0, 0.15, 5])[:, None]
    follower[2, JOINT["left_elbow"], 0] = 0.5
    got = expect.tensor(f(leader, follower), (3,))
    mistakes = {"take both capsules' radii from the distance.": [0.9, 0.05]}
    expect.equal(got[:2], [0.8, -0.05], "wrong, for two balls of 10 cm at 1 m and at 15 cm.", mistakes)
    expect.equal(
        got[2],
        0.365,
        "her arm should be tried against his trunk too. Pair every one, each with its own radius.",
    )


@checks("hand_contact", points=2, minutes=10, level="core")
def check_hand_contact(f: Answer) -> None:
    leader, real, follower = torch.zeros(4, 22, 3), torch.full((4, 22, 3), 9.0), torch.full((4, 22, 3), 9.0)
    leader[:, WRISTS[1], 0] = 1
    real[:, WRISTS[0]] = follower[0, WRISTS[0]] = follower[1, WRISTS[1]] = 0
    names = ("hand_precision", "hand_recall", "hand_f1")
    got = f(leader, real, follower)
    expect.require(isinstance(got, dict) and set(got) == set(names), "return a dict with the three keys.")
    mistakes = {
        "precision and recall are the wrong way round.": [0.25, 0.5, 1 / 3],
        "a hold with the other hand is not the same hold.": [1, 0.5, 2 / 3],
    }
    advice = "wrong, where she makes two holds, and one of them is among the real four."
    expect.equal([expect.number(got[name]) for name in names], [0.5, 0.25, 1 / 3], advice, mistakes)
    got = f(leader, real + 9, follower + 9)
    expect.equal([expect.number(got[name]) for name in names], [0, 0, 0], "with no touches, all three are 0.")


@checks("score_take", points=2, minutes=10, level="core")
def check_score_take(f: Answer) -> None:
    leader, real, made = _swaying(2.4, 0), _swaying(1.7, 3), _swaying(1.1, 0.4)
    music = torch.arange(0.2, 5, 0.4)
    got = f(Couple("a test", leader, real), made, music)
    own, lead = motion_beats(made), motion_beats(leader)
    swapped = "has its cues and responses exchanged. The follower's beats are the responses."
    of_real = "judges the real follower. Judge `follower`."
    wanted: dict[str, tuple[float, dict[str, float]]] = {
        "mpjpe_world": (mpjpe(made, real), {"compares her with the leader.": mpjpe(made, leader)}),
        "mpjpe_centred": (
            mpjpe(centred(made), centred(real)),
            {
                "is not centred.": mpjpe(made, real),
                "centres only one of the two.": mpjpe(centred(made), real),
            },
        ),
        "mpjve": (mpjve(made, real), {}),
        "pfc": (physical_foot_contact(made), {of_real: physical_foot_contact(real)}),
        "bed": (beat_alignment(lead, own), {swapped: beat_alignment(own, lead)}),
        "bas": (beat_alignment(music, own), {swapped: beat_alignment(own, music)}),
        "ipr_proxy": (penetration_rate(leader, made), {"should be between the leader and `follower`.": 0}),
        "jerk": (jerk(made).mean().item(), {of_real: jerk(real).mean().item()}),
    }
    expect.require(isinstance(got, dict), f"it returned {expect.describe(got)}, where a dict is expected.")
    expect.require(set(got) == set(wanted), f"the keys should be {list(wanted)}, and are {list(got)}.")
    for key, (value, mistakes) in wanted.items():
        named = {f'"{key}" {advice}': wrong for advice, wrong in mistakes.items()}
        expect.equal(_float(got[key], f'"{key}"'), value, f'"{key}" is wrong. Check what it is given.', named)
