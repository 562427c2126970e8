"""`course train capstone`: one policy for the followers that ReactDance generates; or, as `general`, for any dance."""

import math
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from course_lib.motion.couples import STUDIO_SEEDS, Split, load_couples
from course_lib.motion.skeleton import FPS, PELVIS
from course_lib.training import script
from course_lib.training.run import History
from course_lib.training.settings import Natural, Positive
from course_systems.capstone.demo import DemoInput, follower_for, input_of, studio_input
from course_systems.pfm_hr import train_tracker
from course_systems.pfm_hr.clips import Clip, at_control_rate
from course_systems.pfm_hr.data import corpus_clips, mirror_clip, walk_clips
from course_systems.pfm_hr.policy import Policy
from course_systems.pfm_hr.retarget import goal_for, retarget_dancer, turning_speed
from course_systems.reactdance.data.solos import street_solos
from course_systems.reactdance.diffusion import load_duet

FRAMES = 10 * FPS + 1  # an episode
FASTEST_TURN = 12.0  # rad/s. A generated follower who turns faster is passing through herself.


@dataclass(frozen=True)
class Settings(train_tracker.Settings):
    studio_leaders: Natural = 12  # to train on, up to 100; at most four more are for validation
    recorded: bool = True  # add the salsa leaders, if there are recordings
    any_dance: bool = False  # add the G1's own clips and walks, and recorded people, each also mirrored
    tempos: tuple[Positive, ...] = (1.0,)  # each of the G1's own dances is there once at each of these speeds


PRESETS = {
    "smoke": Settings(**vars(train_tracker.PRESETS["smoke"]), studio_leaders=1, recorded=False),
    "laptop": Settings(
        start_from="dance",
        learning_rate=4e-4,
        samples=1_500_000,
        patience=0,
        validate_every=1000,
        validation_episodes=18,
    ),
    "general": Settings(
        any_dance=True,
        reward="lenient",
        start_from="general_pgs",
        widen=True,
        hidden=(512, 256),
        precision="auto",
        robots=512,
        steps=24,
        epochs=4,
        minibatch=2048,
        learning_rate=4e-4,
        gamma=0.97,
        lam=0.9,
        clip=0.2,
        hard_starts=0.4,
        warm_up=10,
        averaging=0.9,
        last_noise=0.6,
        decay=28_000_000,
        samples=28_000_000,
        patience=0,
        validate_every=150,
        validation_episodes=160,
    ),
}
# Its second stage, for a GPU. The G1's own dances are the hardest, so they come three times as often.
PRESETS["general_gpu"] = replace(
    PRESETS["general"],
    start_from="general",
    tempos=(0.9, 1.0, 1.1),
    hidden=(1024, 512),
    gpu=True,
    physics="warp",
    threads=4,
    robots=8192,
    minibatch=16_384,
    learning_rate=3e-4,
    gamma=0.98,
    lam=0.92,
    hard_starts=0.7,
    averaging=0.8,
    last_noise=0.45,
    decay=75_000_000,
    samples=75_000_000,
    validate_every=60,
    validation_episodes=188,
)


def studio_inputs(split: Split, count: int = 4) -> list[DemoInput]:
    """Synthetic leaders. No system has trained on those of the validation and test splits."""
    return [studio_input(STUDIO_SEEDS[split][0] + index, 21) for index in range(min(count, 100))]


def recorded_inputs(split: Split) -> list[DemoInput]:
    """The salsa leaders, or none where there are no recordings."""
    return [input_of(couple) for couple in load_couples(split) if not couple.synthetic]


def follower_clips(acts: list[DemoInput], fastest_turn: float = FASTEST_TURN, seed: int = 0) -> list[Clip]:
    """A follower for each input, cut into ten-second pieces and retargeted. Pieces that turn too fast are left out."""
    model, clips = load_duet(), []
    for act in acts:
        for index, piece in enumerate(follower_for(model, act, seed).split(FRAMES)):
            if len(piece) == FRAMES and turning_speed(goal_for(piece)).max() <= fastest_turn:
                clips.append(retarget_dancer(piece, f"{act.name}, piece {index}"))
    return clips


def people_dancing(split: Split, one_in: int = 4) -> list[Clip]:
    """Recorded people, retargeted: the salsa couples, and `one_in` so many street solos. Floorwork is left out."""
    people = {solo.name: solo.joints[:FRAMES] for solo in street_solos(split)[::one_in]}
    for couple in load_couples(split):
        people |= {f"{couple.name}, leader": couple.leader, f"{couple.name}, follower": couple.follower}
    upright = {name: dancer for name, dancer in people.items() if dancer[:, PELVIS, 2].min() > 0.45}
    return [retarget_dancer(dancer, name) for name, dancer in upright.items()]


def other_dances(split: Split, tempos: tuple[float, ...] = (1.0,)) -> list[Clip]:
    """The G1's own dances, in pieces of about 20 s, and its walks; and people's dances, retargeted."""
    clips = walk_clips(split)
    for clip in (replace(clip, fps=tempo * clip.fps) for clip in corpus_clips(split) for tempo in tempos):
        count = max(round(clip.seconds / 20), 1)
        clips += [at_control_rate(clip, clip.seconds / count, k * clip.seconds / count) for k in range(count)]
    return clips + people_dancing(split)


def clips_for(settings: Settings, split: Split) -> list[Clip]:
    """What a run trains on, or validates on."""
    count = max(settings.studio_leaders, 1)
    studio = studio_inputs(split, count if split == "train" else min(count, 4))
    salsa = recorded_inputs(split) if settings.recorded else []
    if not settings.any_dance:
        return follower_clips(studio + salsa)
    followers = [clip for seed in range(2) for clip in follower_clips(salsa, math.inf, seed)]
    dances = follower_clips(studio) + followers + other_dances(split, settings.tempos)
    return dances + [mirror_clip(clip) for clip in dances if split == "train"]


def train(
    settings: Settings, out: Path | None = None, resume: bool = False, **own_code: Any
) -> tuple[Policy, History]:
    """`model`, `reward` and `scorer` may be given, as to `train_tracker.train`."""

    own = None if settings.data else (clips_for(settings, "train"), clips_for(settings, "validation"))
    return train_tracker.train(replace(settings, skill="followers"), out, resume, own, **own_code)


if __name__ == "__main__":
    script.main("capstone", PRESETS, train)
