"""Music features (frames, 54), whose last column flags the beats: cutting them, and changing their speed."""

import numpy as np
import torch
from torch import Tensor

from course_lib.motion.skeleton import FPS
from course_lib.motion.timing import resample

MUSIC_FEATURES = 54


def pad_or_trim(music: np.ndarray | Tensor | None, frames: int) -> Tensor:
    """Music features cut or extended to (frames, 54). They are NaN where nothing plays."""
    silence = torch.full((frames, MUSIC_FEATURES), torch.nan)
    if music is None:
        return silence
    return torch.cat([torch.as_tensor(music[:frames]).to(silence), silence[len(music) :]])


def beat_flags(beats: np.ndarray, frames: int) -> Tensor:
    """Music features (frames, 54) that hold nothing but `beats` (beats,), which are in seconds."""
    music, at = torch.zeros(frames, MUSIC_FEATURES), np.round(beats * FPS).astype(int)
    music[at[(at >= 0) & (at < frames)], -1] = 1
    return music


def tempo_of(music: np.ndarray | Tensor) -> float:
    """The mean tempo, in beats per minute, of the beats in `music` (frames, 54). It is 0 if there are not two."""
    beats = np.flatnonzero(music[:, -1] == 1)
    return float(60 * FPS / np.diff(beats).mean()) if len(beats) > 1 else 0.0


def music_at_speed(music: Tensor, speed: float) -> Tensor:
    """Features (frames, 54) played at another speed. The beat's flags are moved, as blending would blur them."""
    played = resample(music, speed, 1)
    beats = np.flatnonzero(music[:, -1] == 1) / FPS / speed
    played[:, -1] = 0 * played[:, -1] + beat_flags(beats, len(played))[:, -1]  # NaN, for silence, stays
    return played
