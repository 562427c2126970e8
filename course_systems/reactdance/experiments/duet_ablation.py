"""`course ablate duet`: the shipped generator beside versions that each lack one part of the method.

Followers are scored as generated, without the passage through BVH that `course eval duet` adds.
"""

import functools
import itertools
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from statistics import fmean
from typing import Any

import numpy as np
import torch
from torch import Tensor

from course_lib.motion.couples import Couple, load_couples
from course_lib.music.features import music_features
from course_lib.music.studio import studio_song
from course_lib.training.harness import Table, compare, mean_scores, variant_folder
from course_systems.reactdance.autoencoder.networks import FRAMES_PER_TOKEN
from course_systems.reactdance.baselines.long_dances import autoregressive, stitched
from course_systems.reactdance.comparisons.next_codes import generate_in_turn, train_next_codes
from course_systems.reactdance.comparisons.raw_joints import train_on_joints
from course_systems.reactdance.data.frame import leader_frame, to_frame, to_world
from course_systems.reactdance.data.synthetic_music import couple_music, step_beats
from course_systems.reactdance.diffusion.loading import load_duet
from course_systems.reactdance.diffusion.model import DuetModel
from course_systems.reactdance.experiments.duet import SEEDS
from course_systems.reactdance.experiments.hfsq_ablation import unmasked_autoencoder
from course_systems.reactdance.metrics.accuracy import mpjpe
from course_systems.reactdance.report.cost import cpu_seconds, peak_megabytes
from course_systems.reactdance.report.long_dances import FADE, distance_by_quarter, repeated, seam_ratio
from course_systems.reactdance.report.scores import score_dances
from course_systems.reactdance.sampling.follower import generate
from course_systems.reactdance.train_diffusion import PRESETS, Settings, train

Maker = Callable[..., Tensor]  # (leader, seed=...) -> follower
STRENGTHS = (0.0, 0.25, 0.5, 1.2, 2.5)
SHORT_STEPS = 1000


def scorer(couples: list[Couple]) -> Callable[[Maker], dict[str, float]]:
    """A function that scores a way of making followers on `couples`, as a mean over seeds."""
    beats = [step_beats(couple.leader) for couple in couples]

    def score(make: Maker) -> dict[str, float]:
        made = [[make(couple.leader, seed=seed) for couple in couples] for seed in SEEDS]
        runs = [score_dances(couples, followers, beats) for followers in made]
        errors = [run["mpjpe_world"] for run in runs]
        extras = {
            "between_seeds": mpjpe(torch.cat(made[0]), torch.cat(made[1])),
            "world_range": max(errors) - min(errors),
        }
        return mean_scores(runs) | extras

    return score


def short_runs(runs: Path, preset: str) -> Table:
    """Train a small model of each variant, for the same steps, from three seeds. Ranges are over those seeds."""
    full = PRESETS[preset]
    steps = min(full.steps, SHORT_STEPS)
    base = replace(
        full,
        steps=steps,
        validate_every=steps,
        learning_rate=3e-3,
        averaging=0.98,
        speeds=full.speeds[::2],
        decoded=0.25,
        model=replace(full.model, width=min(full.model.width, 96)),
    )
    variants: dict[str, tuple[Callable[..., Any], Settings, Callable[..., Tensor]]] = {
        "whole method": (train, base, generate),
        "no masking": (train, replace(base, hfsq=unmasked_autoencoder(runs, preset).as_posix()), generate),
        "sparse windows": (train, replace(base, stride=16), generate),  # 64 frames, as in the paper
        "raw joints": (train_on_joints, base, generate),
        "next codes": (train_next_codes, base, generate_in_turn),
    }
    score, table = scorer(load_couples("test")), {}
    for name, (recipe, settings, make) in variants.items():
        rows = []
        for seed in SEEDS if preset != "smoke" else [0]:
            folder = variant_folder(runs, "duet", f"{name} {seed}")
            model, _ = recipe(replace(settings, seed=seed), folder, True)
            rows.append(score(functools.partial(make, model)))
        table[name] = mean_scores(rows) | {"steps": steps}
        for key, label in {
            "mpjpe_world": "world_range",
            "fid_cd": "fid_cd_range",
            "jerk": "jerk_range",
        }.items():
            table[name][label] = float(np.ptp([row[key] for row in rows]))
    return table


def guidance(model: DuetModel) -> dict[str, Any]:
    """Try every pair of strengths on the validation take. Score the best equal pair and the best pair on test."""
    validate, test = scorer(load_couples("validation")), scorer(load_couples("test"))
    pairs = list(itertools.product(STRENGTHS, repeat=2))
    tried = {pair: validate(functools.partial(generate, model, guidance=pair)) for pair in pairs}

    def best(among: list[Any]) -> Any:
        return min(among, key=lambda pair: tried[pair]["mpjpe_world"])

    chosen = {
        "no guidance": (0.0, 0.0),
        "best single strength": best([pair for pair in pairs if pair[0] == pair[1]]),
        "best pair": best(pairs),
        "the paper's": (1.2, 1.2),
    }
    return {
        "strengths": STRENGTHS,
        "validation_world": [
            [tried[coarse, fine]["mpjpe_world"] for fine in STRENGTHS] for coarse in STRENGTHS
        ],
        "test": {
            name: {"pair": pair} | test(functools.partial(generate, model, guidance=pair))
            for name, pair in chosen.items()
        },
    }


def swaps(model: DuetModel) -> dict[str, dict[str, float]]:
    """How far the follower moves, in the leader's frame, when one thing changes; and her error then."""
    couple, other = load_couples("test")[:2]
    frames = min(len(couple.leader), len(other.leader))
    couple, other = couple.excerpt(0, frames), other.excerpt(0, frames)
    music, song = couple_music(couple), studio_song(1, frames / 30, style="house")

    def dance(leader: Tensor, heard: Any, seed: int) -> Tensor:
        follower = to_frame(generate(model, leader, heard, seed), leader_frame(leader))
        return to_world(follower, leader_frame(couple.leader))

    usual = dance(couple.leader, music, 0)
    changed = {
        "nothing changed": usual,
        "another seed": dance(couple.leader, music, 1),
        "another leader": dance(other.leader, music, 0),
        "other music": dance(couple.leader, music_features(song.samples, song.rate), 0),
        "no music": dance(couple.leader, None, 0),
    }
    return {
        name: {"moved": mpjpe(new, usual), "mpjpe_world": mpjpe(new, couple.follower)}
        for name, new in changed.items()
    }


def long_dance(makers: dict[str, Maker], block_frames: int) -> dict[str, Any]:
    """Seams, drift and cost, with a test leader who repeats his take."""
    take = load_couples("test")[0].leader
    leader, longest = repeated(take, 4), repeated(take, 20_000 // (len(take) - FADE) + 1)[:20_000]
    measured: dict[str, Any] = {"frames": len(leader)}
    for name, make in makers.items():
        followers = [make(leader, seed=seed) for seed in SEEDS]
        short, long = (functools.partial(make, longest[:frames]) for frames in (2000, 20_000))
        measured[name] = {
            "seam_ratio": fmean(seam_ratio(follower, block_frames) for follower in followers),
            "seam_ratio_between_edges": fmean(
                seam_ratio(f[block_frames // 2 :], block_frames) for f in followers
            ),
            "distance_by_quarter": distance_by_quarter(leader, followers[0]),
            "seconds": [cpu_seconds(short), cpu_seconds(long)],
        }
        if name == "BLC, staggered":
            measured[name]["megabytes"] = [peak_megabytes(short), peak_megabytes(long)]
    return measured


def ablate_duet(runs: Path, preset: str) -> dict[str, Any]:
    model, score = load_duet(), scorer(load_couples("test"))
    samplers: dict[str, Maker] = {
        "BLC, staggered": functools.partial(generate, model),
        "BLC": functools.partial(generate, model, stagger=False),
        "stitching": functools.partial(stitched, model),
        "autoregressive": functools.partial(autoregressive, model),
    }
    return {
        "training": {"shipped": score(samplers["BLC, staggered"])} | short_runs(runs, preset),
        "sampling": compare(samplers, score),
        "guidance": guidance(model),
        "swaps": swaps(model),
        "long": long_dance(samplers, model.sizes.block * FRAMES_PER_TOKEN),
    }
