"""All the metrics at once, for generated followers and for the real ones that set the floor."""

from statistics import fmean, median
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from course_lib.errors import CourseError
from course_lib.exercise import exercise
from course_lib.motion.couples import Couple
from course_lib.motion.skeleton import FPS, centred
from course_systems.reactdance.metrics.accuracy import mpjpe, mpjve
from course_systems.reactdance.metrics.contact import hand_contact
from course_systems.reactdance.metrics.features import (
    STRIDE,
    WINDOW,
    cross_distance_features,
    kinetic_features,
)
from course_systems.reactdance.metrics.frechet import diversity, fid
from course_systems.reactdance.metrics.geometric import geometric_features
from course_systems.reactdance.metrics.penetration import penetration_rate
from course_systems.reactdance.metrics.physics import jerk, physical_foot_contact
from course_systems.reactdance.metrics.rhythm import beat_alignment, motion_beats


class Features(NamedTuple):
    """A row for each window of a set of dances."""

    k: Tensor  # (windows, 66)
    g: Tensor  # (windows, 32)
    cd: Tensor  # (windows, 100)


def pooled_features(couples: list[Couple], followers: list[Tensor]) -> Features:
    """The features of followers who dance with the couples' leaders. No window spans two takes."""
    leaders = [couple.leader for couple in couples]
    return Features(
        torch.cat([kinetic_features(follower) for follower in followers]),
        torch.cat([geometric_features(follower) for follower in followers]),
        torch.cat([cross_distance_features(*pair) for pair in zip(leaders, followers, strict=True)]),
    )


@exercise
def score_take(couple: Couple, follower: Tensor, music_beats: Tensor) -> dict[str, float]:
    """The scores that one take can give, for a `follower` (frames, 22, 3) who dances with `couple.leader`.

    `couple.follower` is the real one, and `music_beats` (beats,) are in seconds. The keys are
    "mpjpe_world", "mpjpe_centred", "mpjve", "pfc", "bed", "bas", "ipr_proxy" and "jerk" (its mean).
    """
    own_beats = motion_beats(follower)
    return {
        "mpjpe_world": mpjpe(follower, couple.follower),
        "mpjpe_centred": mpjpe(centred(follower), centred(couple.follower)),
        "mpjve": mpjve(follower, couple.follower),
        "pfc": physical_foot_contact(follower),
        "bed": beat_alignment(motion_beats(couple.leader), own_beats),
        "bas": beat_alignment(music_beats, own_beats),
        "ipr_proxy": penetration_rate(couple.leader, follower),
        "jerk": jerk(follower).mean().item(),
    }


def score_dances(
    couples: list[Couple], followers: list[Tensor], music_beats: list[np.ndarray]
) -> dict[str, float]:
    """Every metric, for a follower (frames, 22, 3) in the world and beats in seconds for each couple.

    Takes count in proportion to their length. Errors are in mm, jerk in mm per frame cubed, IPR in percent.
    """
    _require_matching(couples, followers, music_beats)
    followers = [follower.detach().to(couples[0].follower) for follower in followers]
    takes = []
    for couple, follower, times in zip(couples, followers, music_beats, strict=True):
        beats = torch.tensor(np.asarray(times), dtype=torch.float32)
        takes.append(score_take(couple, follower, beats[(beats >= 0) & (beats < len(follower) / FPS)]))
    frames = [len(follower) for follower in followers]
    scores = {key: fmean([take[key] for take in takes], frames) for key in takes[0]}
    made, real = pooled_features(couples, followers), real_features(couples)
    leaders, partners = (torch.cat([getattr(c, role) for c in couples]) for role in ("leader", "follower"))
    hands = hand_contact(leaders, partners, torch.cat(followers))
    return scores | fids(made, real) | {"diversity": diversity(made.k, real.k)} | hands


def real_features(couples: list[Couple]) -> Features:
    return pooled_features(couples, [couple.follower for couple in couples])


def fids(made: Features, real: Features) -> dict[str, float]:
    return {"fid_k": fid(made.k, real.k), "fid_g": fid(made.g, real.g), "fid_cd": fid(made.cd, real.cd)}


def real_fids(couples: list[Couple], others: list[Couple]) -> list[dict[str, float]]:
    """The FIDs to `couples` from each stretch of `others` that is just as long, since FID falls with size."""
    real = real_features(couples)
    size, spare = len(real.k), sum(len(range(0, len(c.follower) - WINDOW + 1, STRIDE)) for c in others)
    if spare < size:
        raise CourseError(
            f"The floor needs as much other dancing as is being scored: {size} windows, not {spare}. "
            "Give more takes as `others`, such as the training split."
        )
    pool = real_features([couple for couple in others if len(couple.follower) >= WINDOW])
    starts = range(0, spare - size + 1, size)
    return [fids(Features(*(rows[start : start + size] for rows in pool)), real) for start in starts]


def real_floor(
    couples: list[Couple], others: list[Couple], music_beats: list[np.ndarray]
) -> dict[str, float]:
    """What real dancing scores: the couples' own followers, and the median of `real_fids`.

    One kick or dip that `couples` lack can multiply a stretch's FID tenfold, so a mean would not be typical.
    The errors and the hands are left out, because a dance is at no distance from itself.
    """
    own = score_dances(couples, [couple.follower for couple in couples], music_beats)
    stretches = real_fids(couples, others)
    floor = {key: median(stretch[key] for stretch in stretches) for key in stretches[0]}
    return {key: value for key, value in own.items() if not key.startswith(("mpj", "hand"))} | floor


def _require_matching(couples: list[Couple], followers: list[Tensor], music_beats: list[np.ndarray]) -> None:
    if not len(couples) == len(followers) == len(music_beats) > 0:
        raise CourseError(
            f"There are {len(couples)} couples, {len(followers)} followers and {len(music_beats)} lists of beats. "
            "Give at least one couple, with a follower and a list of beats for each."
        )
    for couple, follower in zip(couples, followers, strict=True):
        if follower.shape != couple.follower.shape:
            raise CourseError(
                f"{couple.name}: the follower has shape {tuple(follower.shape)}. "
                f"Give one of the real follower's shape, {tuple(couple.follower.shape)}."
            )
        if len(follower) < WINDOW:
            raise CourseError(f"{couple.name} has only {len(follower)} frames. Score at least {WINDOW}.")
        if not follower.isfinite().all():
            raise CourseError(f"{couple.name}: the follower holds NaN or infinity. Check what generated it.")
