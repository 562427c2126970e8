"""A user's audio file: whether it can be charted, what it is called, and a copy that the games can play."""

import math
import wave
from pathlib import Path

import numpy as np

from course_lib.errors import CourseError
from course_lib.files import read_bytes
from course_lib.music.audio import decode_audio, load_audio, open_audio
from course_systems.itgpt.features.spectrogram import RATE

SHORTEST, LONGEST = 5, 30 * 60  # seconds
SILENT = 1e-3  # a swing of the samples under this, which is 60 dB below full scale, is silence
LATIN_1 = {0xDC00 + byte: bytes([byte]).decode("cp1252", "replace") for byte in range(128, 256)}
# MP3 is not among them, because the games keep its silent start.
GAME_SUFFIXES = {("ogg", "vorbis"): ".ogg", ("wav", "pcm_s16le"): ".wav"}


def load_song_audio(path: Path) -> np.ndarray:
    """Samples (n,) at `RATE`, or a refusal."""
    samples = load_audio(path, RATE, LONGEST)
    if len(samples) < SHORTEST * RATE:
        seconds = math.floor(100 * len(samples) / RATE) / 100
        raise CourseError(f"{path}: lasts {seconds:g} s. Give a song of at least {SHORTEST} s.")
    if np.ptp(samples[RATE // 10 : -RATE // 10]) < SILENT:
        raise CourseError(f"{path}: is silent, so there is nothing to step to. Check that it plays.")
    return samples


def title_and_artist(path: Path) -> tuple[str, str]:
    """From the file's tags; or else from its name, which may read "Artist - Title"."""
    artist, _, title = path.stem.partition(" - ") if " - " in path.stem else ("", "", path.stem)
    with open_audio(path) as stream:
        found = (stream if stream.container.format.name == "ogg" else stream.container).metadata
        # ID3v1 and WAV tags are in Windows' Latin-1, whose accented bytes arrive escaped.
        tags = {key.lower(): text.translate(LATIN_1).strip() for key, text in found.items()}
    return tags.get("title") or title.strip(), tags.get("artist") or artist.strip()


def game_suffix(path: Path) -> str | None:
    """The suffix that the file's contents call for, if the games play them as they are, and in time."""
    with open_audio(path) as stream:
        plain = stream.channels <= 2
        suffix = GAME_SUFFIXES.get((stream.container.format.name, stream.codec_context.name))
    chained = suffix == ".ogg" and read_bytes(path).count(b"OggS\0\2") > 1  # pages that begin a stream
    return suffix if plain and not chained else None


def convert_for_game(path: Path, target: Path) -> None:
    """Write the file as a 16-bit WAV of one or two channels, which every decoder starts at the same sample."""
    blocks = decode_audio(path, "s16")
    first, rate = next(blocks)
    with target.open("wb") as file, wave.open(file, "wb") as out:
        out.setparams((first.shape[1], 2, rate, 0, "NONE", ""))
        out.writeframesraw(first.tobytes())
        for block, _ in blocks:
            out.writeframesraw(block.tobytes())
