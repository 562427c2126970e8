"""Synthetic music for a silent recording: the synthesiser, playing on the leader's steps."""

import librosa
import numpy as np
import torch
from torch import Tensor

from course_lib.motion.couples import Couple
from course_lib.motion.skeleton import ANKLES, FPS
from course_lib.motion.timing import resample, smoothed
from course_lib.music.features import music_features
from course_lib.music.studio import Song, play_on_beats

FINE_RATE = 120  # a salsa beat is only ten frames long, so beats are sought between the frames


def step_beats(leader: Tensor) -> np.ndarray:
    """The times (beats,), in seconds, of a steady pulse that best fits the footfalls of `leader` (T, 22, 3)."""
    if len(leader) < 2 * FPS:
        return np.empty(0)
    speed = smoothed(leader[:, ANKLES], sigma=1).diff(dim=0).norm(dim=-1)  # (T - 1, 2)
    landing = (-speed.diff(dim=0)).clamp(min=0).sum(1)  # a foot lands when it slows sharply
    envelope = resample(landing, FPS, FINE_RATE).numpy()
    clock = {"onset_envelope": envelope, "sr": FINE_RATE, "hop_length": 1}
    bpm = librosa.feature.tempo(**clock, start_bpm=175, std_bpm=0.2)  # type: ignore[arg-type]
    _, beats = librosa.beat.beat_track(**clock, bpm=bpm, tightness=400, trim=False, units="time")  # type: ignore[arg-type]
    return beats + 1 / FPS  # the two differences cost one frame


def soundtrack(leader: Tensor, seed: int = 0) -> Song:
    """Salsa for a leader (T, 22, 3). It is made from the leader alone, so it gives nothing of the follower away."""
    return play_on_beats(step_beats(leader), len(leader) / FPS, seed)


def couple_music(couple: Couple, seed: int = 0) -> Tensor:
    """The features (frames, 54) of a synthetic soundtrack for the couple."""
    song = soundtrack(couple.leader, seed)
    return torch.from_numpy(music_features(song.samples, song.rate))
