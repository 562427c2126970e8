"""`course eval duet`: the generator on the test takes, measured on the BVH files that it writes."""

import tempfile
from dataclasses import replace
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from course_lib.data.tiers import recorded
from course_lib.duet.baselines import baseline_followers
from course_lib.duet.evaluate_run import evaluate_autoencoder, evaluate_folder
from course_lib.duet.follow import follow
from course_lib.duet.metrics.accuracy import mpjpe
from course_lib.duet.metrics.report import mean_scores, real_floor, score_dances
from course_lib.duet.model import DuetModel, load_duet
from course_lib.duet.soundtrack import soundtrack
from course_lib.motion import salsa
from course_lib.motion.bvh import Bvh
from course_lib.motion.bvh_file import read_bvh, write_bvh
from course_lib.motion.couples import Couple, load_couples
from course_lib.motion.exporting import to_bvh
from course_lib.motion.importing import Imported, import_motion
from course_lib.motion.skeleton import floor_height
from course_lib.music.features import music_features
from course_lib.training import processes
from course_lib.training.checkpoint import load_checkpoint

SEEDS = range(3)


def _test_clips() -> list[tuple[Bvh, Bvh]]:
    """The test couples' files, as leader and follower."""
    if (folder := recorded("salsa")) is None:
        return [(to_bvh(couple.leader), to_bvh(couple.follower)) for couple in load_couples("test")]
    files = (salsa.take_files(folder, take) for take in salsa.TAKES["test"])
    return [(salsa.read_clip(leader), salsa.read_clip(follower)) for leader, follower in files]


def _written_follower(model: DuetModel, leader: Imported, music: Any, seed: int) -> Tensor:
    """The follower (frames, 22, 3) as read back from the file that `course duet` would write."""
    with tempfile.TemporaryDirectory() as folder:
        write_bvh(Path(folder, "follower.bvh"), follow(model, leader, music, seed).clip)
        written = read_bvh(Path(folder, "follower.bvh"))
    return salsa.clip_joints(replace(written, frame_time=leader.clip.frame_time))


def evaluate(weights: Path | None = None, data: Path | None = None) -> dict[str, Any]:
    """Every metric for single samples, averaged over seeds, beside three baselines and the real dancer.

    `data` is a user's folder; the default is the run's own. `weights` may also be an hfsq run's.
    """
    if weights:
        saved = load_checkpoint(weights, "duet", "hfsq")
        data = data or (Path(saved.settings["data"]) if saved.settings.get("data") else None)
        if saved.kind == "hfsq":
            return evaluate_autoencoder(weights, data)
    model = load_duet(weights)
    if data:
        return evaluate_folder(model.to(processes.device()), data, SEEDS)
    couples, beats, samples = [], [], []
    for index, (leader_clip, follower_clip) in enumerate(_test_clips()):
        leader, follower = salsa.clip_joints(leader_clip), salsa.clip_joints(follower_clip)
        frames, floor = min(len(leader), len(follower)), floor_height(leader) * torch.tensor([0, 0, 1])
        song = soundtrack(leader)
        music = music_features(song.samples, song.rate)
        couples.append(Couple(f"test take {index}", leader[:frames] - floor, follower[:frames] - floor))
        beats.append(song.beats)
        imported = import_motion(leader_clip)
        samples.append([_written_follower(model, imported, music, seed)[:frames] - floor for seed in SEEDS])

    by_seed = [list(followers) for followers in zip(*samples, strict=True)]
    runs = [score_dances(couples, followers, beats) for followers in by_seed]
    train = load_couples("train")
    baselines = baseline_followers(train, load_couples("validation"), [couple.leader for couple in couples])
    return {
        "scores": {name: score_dances(couples, followers, beats) for name, followers in baselines.items()}
        | {"ReactDance": mean_scores(runs), "real dancer": real_floor(couples, train, beats)},
        "mpjpe_world_by_seed": [run["mpjpe_world"] for run in runs],
        "between_seeds_mm": mpjpe(torch.cat(by_seed[0]), torch.cat(by_seed[1])),
    }
