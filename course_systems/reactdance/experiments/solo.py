"""`course eval solo`: whether the solo dancer keeps time, on held-out clips and on recorded songs."""

import functools
import tempfile
import zipfile
from pathlib import Path
from statistics import fmean
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from course_lib.data.catalogue import catalogue
from course_lib.data.tiers import recorded
from course_lib.motion.skeleton import FPS, centred
from course_lib.music.audio import load_audio
from course_lib.music.features import beat_features
from course_lib.music.spectrum import RATE
from course_lib.music.studio import play_on_beats
from course_systems.reactdance.additions.solo.model import SoloModel, load_solo
from course_systems.reactdance.cleanup import cleaned_up
from course_systems.reactdance.conditions.music import tempo_of
from course_systems.reactdance.data.solos import Solo, load_solos
from course_systems.reactdance.metrics.accuracy import mpjpe
from course_systems.reactdance.metrics.physics import jerk
from course_systems.reactdance.metrics.rhythm import fits_tempo, pulse
from course_systems.reactdance.sampling.solo import SOLO_GUIDANCE, danceable, generate_solo

STRENGTHS = (0.0, 0.5, 1.0, 2.0, 3.0)
# The main tempo of each recording, from its chart, by a part of its path.
TEMPOS = {
    "Mu/": 141.5, "Goin' Under": 210, "MechaTribe": 180, "Starry Stella": 170,
    "b_happy": 134, "bounded_quietude": 280, "brokenheart": 202, "halcyon": 200, "left_alone": 168,
    "mechanical_god": 180, "planetes": 200, "relaxation_piece": 120, "summer_overload": 180, "symphony": 280,
    "the_abyss": 160, "the_garden": 130, "what_year": 134, "csikos_post": 185, "flowering_night": 175,
    "princess_of_winter": 197,
}  # fmt: skip


class Piece(NamedTuple):
    name: str
    music: Tensor  # (frames, 54), from the sound alone
    bpm: float  # the true tempo; or half of it, where that is what the style dances
    style: str


def clip_piece(solo: Solo, seed: int) -> Piece:
    """Music synthesised on a clip's beats, and heard as a user's song would be."""
    band = "salsa" if solo.style == "salsa" else ("house", "pop")[seed % 2]
    song = play_on_beats(solo.beats, len(solo.joints) / FPS, seed, band)
    return Piece(solo.name, torch.from_numpy(beat_features(song.samples, song.rate)), solo.bpm, solo.style)


def recorded_pieces(styles: tuple[str, ...]) -> list[Piece]:
    """Every recorded song that can be had, whole. They take the `styles` in turn."""
    paths = [
        folder / file.path
        for name in ("songs", "arcade")
        if (folder := recorded(name))
        for file in catalogue()[name].files
        if file.path.endswith((".ogg", ".mp3", ".qp"))
    ]
    pieces = []
    for number, path in enumerate(paths):
        name, bpm = next(row for row in TEMPOS.items() if row[0] in "/".join(path.parts[-2:]))
        music = torch.from_numpy(beat_features(_sound(path), RATE))
        pieces.append(
            Piece(name.strip("/"), music, bpm / 2 if bpm > 145 else bpm, styles[number % len(styles)])
        )
    return pieces


def _sound(path: Path) -> np.ndarray:
    if path.suffix != ".qp":
        return load_audio(path, RATE)
    with zipfile.ZipFile(path) as pack, tempfile.TemporaryDirectory() as folder:
        song = next(name for name in pack.namelist() if name.endswith(".mp3"))
        return load_audio(Path(pack.extract(song, folder)), RATE)


def dance_to(model: SoloModel, piece: Piece, seed: int, strength: float = SOLO_GUIDANCE) -> Tensor:
    """The solo (frames, 22, 3) that `course dance` would make."""
    return cleaned_up(generate_solo(model, piece.music, piece.style, seed, [strength] * model.stages))


def tempo_scores(dances: list[Tensor], pieces: list[Piece]) -> dict[str, float]:
    return {
        "tempo_fit": 100
        * fmean(fits_tempo(dance, piece.bpm) for dance, piece in zip(dances, pieces, strict=True)),
        "jerk": float(torch.cat([jerk(dance) for dance in dances]).mean()),
    }


def clip_scores(model: SoloModel, pieces: list[Piece], strength: float) -> dict[str, float]:
    """`tempo_scores` over two seeds, and how far apart the two seeds' poses are, in mm."""
    first, second = (
        [dance_to(model, piece, 2 * n + seed, strength) for n, piece in enumerate(pieces)] for seed in (0, 1)
    )
    apart = mpjpe(centred(torch.cat(first)), centred(torch.cat(second)))
    return tempo_scores(first + second, 2 * pieces) | {"between_seeds": apart}


def delay_in_beats(model: SoloModel, pieces: list[Piece]) -> float:
    """How much later the dancer's pulse comes, with the same noise, when the music comes half a beat later."""
    turn = torch.tensor(0j)
    for seed, piece in enumerate(pieces):
        later = torch.cat([0 * piece.music[: round(30 * FPS / piece.bpm)], piece.music])[: len(piece.music)]
        dances = (dance_to(model, piece._replace(music=music), seed) for music in (piece.music, later))
        before, after = (pulse(dance, piece.bpm) for dance in dances)
        turn += before * after.conj()
    return float(turn.angle() / (2 * torch.pi) % 1)


def evaluate(weights: Path | None = None, data: Path | None = None) -> dict[str, Any]:
    """The percentage of solos that fit the true tempo best of six, by guidance, beside silence and real dancers."""
    model = load_solo(weights)
    solos = [solo for solo in load_solos("test", data or "") if solo.style in model.styles]
    solos = [solo for solo in solos if solo.style != "salsa"] or solos  # salsa's beats are only an estimate
    clips = [clip_piece(solo, seed) for seed, solo in enumerate(solos)]
    score = functools.partial(clip_scores, model)
    scores = {"in silence": score([clip._replace(music=0 * clip.music) for clip in clips], SOLO_GUIDANCE)}
    scores |= {f"guidance {strength:g}": score(clips, strength) for strength in STRENGTHS}
    scores["real dancers"] = tempo_scores([solo.joints for solo in solos], clips)
    songs = {}
    if pieces := recorded_pieces(model.styles[1:] or model.styles):
        dances = [dance_to(model, piece, seed) for seed, piece in enumerate(pieces)]
        scores["recorded songs"] = tempo_scores(dances, pieces)
        songs = {
            piece.name: {
                "bpm": piece.bpm,
                "heard": tempo_of(danceable(piece.music, piece.style)),
                "fits": fits_tempo(dance, piece.bpm),
            }
            for piece, dance in zip(pieces, dances, strict=True)
        }
    return {
        "scores": scores,
        "clips": len(clips),
        "guidance": SOLO_GUIDANCE,
        "delay_in_beats": delay_in_beats(model, clips),
        "songs": songs,
    }
