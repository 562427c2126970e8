"""`course train capstone`: one policy for the followers that ReactDance generates; or, as `general`, for any dance."""

import math
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from course_lib.motion.couples import Split
from course_lib.training import script
from course_lib.training.run import History
from course_lib.training.settings import Natural, Positive
from course_systems.capstone.dances import follower_clips, other_dances, recorded_inputs, studio_inputs
from course_systems.pfm_hr import train_tracker
from course_systems.pfm_hr.clips import Clip
from course_systems.pfm_hr.data.mirror import mirror_clip
from course_systems.pfm_hr.policy.network import Policy
from course_systems.pfm_hr.ppo.settings import PPOSettings


@dataclass(frozen=True, kw_only=True)
class Settings(train_tracker.Settings):
    studio_leaders: Natural = 12  # to train on, up to 100; at most four more are for validation
    recorded: bool = True  # add the salsa leaders, if there are recordings
    any_dance: bool = False  # add the G1's own clips and walks, and recorded people, each also mirrored
    tempos: tuple[Positive, ...] = (1.0,)  # each of the G1's own dances is there once at each of these speeds


LAPTOP = Settings(
    start_from="dance",
    learning_rate=4e-4,
    samples=1_500_000,
    patience=0,
    validate_every=1000,
    validation_episodes=18,
)
SMOKE = replace(
    LAPTOP,
    robots=4,
    steps=8,
    samples=256,
    validate_every=4,
    validation_episodes=2,
    episode_seconds=1.0,
    studio_leaders=1,
    recorded=False,
)
GENERAL = Settings(
    any_dance=True,
    reward="lenient",
    start_from="general_pgs",
    widen=True,
    hidden=(512, 256),
    precision="auto",
    robots=512,
    steps=24,
    minibatch=2048,
    learning_rate=4e-4,
    ppo=PPOSettings(gamma=0.97, lam=0.9, clip=0.2),
    hard_starts=0.4,
    warm_up=10,
    averaging=0.9,
    last_noise=0.6,
    decay=28_000_000,
    samples=28_000_000,
    patience=0,
    validate_every=150,
    validation_episodes=160,
)
# Its second stage, for a GPU. The G1's own dances are the hardest, so they come three times as often.
GENERAL_GPU = replace(
    GENERAL,
    start_from="general",
    tempos=(0.9, 1.0, 1.1),
    hidden=(1024, 512),
    gpu=True,
    physics="warp",
    threads=4,
    robots=8192,
    minibatch=16_384,
    learning_rate=3e-4,
    ppo=PPOSettings(gamma=0.98, lam=0.92, clip=0.2),
    hard_starts=0.7,
    averaging=0.8,
    last_noise=0.45,
    decay=75_000_000,
    samples=75_000_000,
    validate_every=60,
    validation_episodes=188,
)
PRESETS = {"smoke": SMOKE, "laptop": LAPTOP, "general": GENERAL, "general_gpu": GENERAL_GPU}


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
