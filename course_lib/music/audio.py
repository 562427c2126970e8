"""Read and write audio files. FFmpeg, through PyAV, decodes them all.

PyAV is imported where it is used, so that a chapter with no sound runs without it.
"""

from __future__ import annotations

import io
import itertools
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import soundfile
import soxr

from course_lib.errors import CourseError, warn
from course_lib.files import replacing

if TYPE_CHECKING:
    import av

LONGEST_SECONDS = 3600
BLOCK_SAMPLES = 2**16
WRITABLE_SUFFIXES = (".wav", ".flac", ".ogg", ".mp3")
EXPORT_AGAIN = "Export it again as WAV, Ogg Vorbis, MP3 or FLAC."


def resample(samples: np.ndarray, rate: int, new_rate: int) -> np.ndarray:
    """The same sound at another rate: `(n,)` to float32 `(about n * new_rate / rate,)`."""
    samples = np.asarray(samples, dtype=np.float32)
    if rate == new_rate or len(samples) == 0:
        return samples
    # librosa would call soxr too, after two seconds of imports.
    resampled, length = soxr.resample(samples, rate, new_rate), -(-len(samples) * new_rate // rate)
    return np.pad(resampled[:length], (0, max(length - len(resampled), 0)))


@contextmanager
def open_audio(path: Path) -> Iterator[av.AudioStream]:
    """The main sound of any file that FFmpeg reads, a video included. Its contents decide the format."""
    import av

    if not path.is_file():
        cause = "is a folder, not an audio file" if path.is_dir() else "does not exist"
        raise CourseError(f"{path}: {cause}. Give the path of a song or a video.")
    if path.stat().st_size == 0:
        raise CourseError(f"{path}: is empty. {EXPORT_AGAIN}")
    try:
        # By name: FFmpeg would read a Python file through callbacks, in which Ctrl-C is lost.
        with av.open(f"file:{path.resolve()}", metadata_errors="surrogateescape") as container:
            stream = container.streams.best("audio")
            if not isinstance(stream, av.AudioStream) or stream.codec_context is None:
                raise CourseError(
                    f"{path}: is not audio, and has no sound track that can be read. {EXPORT_AGAIN}"
                )
            yield stream
    except av.FFmpegError as error:
        if isinstance(error, PermissionError):
            raise CourseError(f"{path}: cannot be read ({error.strerror}). Check its permissions.") from error
        raise CourseError(
            f"{path}: is not audio, or is damaged ({error.strerror}). {EXPORT_AGAIN}"
        ) from error


def _frames(path: Path, stream: av.AudioStream, longest: float) -> Iterator[av.AudioFrame]:
    """The decoder's frames. Silence stands in for lost packets, so that what follows keeps its time."""
    import av

    seconds, start, damage = 0.0, None, []
    for packet in stream.container.demux(stream):  # type: ignore[attr-defined]
        try:
            frames = stream.decode(packet)
        except av.FFmpegError:
            damage.append(seconds)
            continue
        for frame in frames:
            start = (frame.time or 0.0) if start is None else start
            late = (frame.time or 0.0) - start - seconds
            if 10 > late > (0.002 if seconds in damage[-1:] else 0.06):  # containers round their times
                damage.append(seconds)
                seconds += late
                yield _silence_like(frame, round(late * frame.rate))
            seconds += frame.samples / frame.rate
            if seconds > longest + 0.1:  # an encoder may pad its last frame
                limit = "an hour" if longest == 3600 else f"{longest / 60:g} minutes"
                raise CourseError(
                    f"{path}: is too long: the limit is {limit}. Cut out the part that you need."
                )
            frame.pts = None
            yield frame
    if not seconds:
        raise CourseError(f"{path}: is not audio, or has a header but no sound. {EXPORT_AGAIN}")
    if damage:
        warn(f"{path}: some sound is damaged or missing, first at {damage[0]:.1f} s. The rest was read.")


def _silence_like(frame: av.AudioFrame, samples: int) -> av.AudioFrame:
    import av

    silence = av.AudioFrame(frame.format, frame.layout, max(samples, 1))
    silence.rate = frame.rate
    for plane in silence.planes:
        plane.update(bytes(plane.buffer_size))
    return silence


def decode_audio(
    path: Path, kind: str = "flt", longest: float = LONGEST_SECONDS
) -> Iterator[tuple[np.ndarray, int]]:
    """Blocks `(n, 1 or 2)` of float32 ("flt") or int16 ("s16"), each with the rate that they share.

    More channels are mixed down to stereo. Decoding stops with an error after `longest` seconds.
    """
    import av

    with open_audio(path) as stream:
        rate, channels = 0, 0
        parts = itertools.groupby(
            _frames(path, stream, longest), lambda f: (f.format.name, f.layout.name, f.rate)
        )
        for _, frames in parts:  # files that were joined end to end may differ
            first = next(frames)
            rate, channels = rate or first.rate, channels or min(first.layout.nb_channels, 2)
            mixer = av.AudioResampler(kind, ("mono", "stereo")[channels - 1], rate, BLOCK_SAMPLES)
            for frame in itertools.chain([first], frames, [None]):
                for block in mixer.resample(frame):
                    yield block.to_ndarray().reshape(-1, channels), rate


def load_audio(path: Path, rate: int, longest: float = LONGEST_SECONDS) -> np.ndarray:
    """Read a song, or a video's sound, as mono float32 `(n,)`, with `rate` samples a second.

    The channels are averaged. If that cancels them, as when one is wired backwards, one is turned over first.
    """
    path = Path(path)
    samples, share_kept = _mono(path, rate, longest, 1)
    return samples if share_kept > 0.05 else _mono(path, rate, longest, -1)[0]


def _mono(path: Path, rate: int, longest: float, sign: int) -> tuple[np.ndarray, float]:
    """(left + `sign` times right) / 2, resampled as it is decoded; and the share of the power that it keeps."""
    blocks, resampler, count, kept, power = [], None, 0, 1e-12, 1e-12
    for block, own_rate in decode_audio(path, "flt", longest):
        if not np.abs(block).max() < 1e12:
            raise CourseError(f"{path}: holds NaN or infinite samples. {EXPORT_AGAIN}")
        mono = (block[:, 0] + sign * block[:, -1]) / 2
        count += len(mono)
        kept, power = kept + np.square(mono).mean(), power + np.square(block).mean()
        resampler = resampler or soxr.ResampleStream(own_rate, rate, 1)
        blocks.append(mono if own_rate == rate else resampler.resample_chunk(mono))
    if resampler is None:
        raise CourseError(f"{path}: has a header but no sound. {EXPORT_AGAIN}")
    blocks += [resampler.resample_chunk(mono[:0], last=True), np.zeros(1, np.float32)]
    return np.concatenate(blocks)[: -(-count * rate // own_rate)], float(kept / power)


def encode_audio(samples: np.ndarray, rate: int, kind: str) -> bytes:
    """Mono `samples` `(n,)`, between -1 and 1, as a "wav", "flac", "ogg" or "mp3" file's contents.

    An MP3 starts with a little silence, which not every decoder skips. An Ogg does not.
    """
    encoded = io.BytesIO()
    # soundfile writes to memory through callbacks, in which Ctrl-C is lost. It never reaches a second thread.
    with ThreadPoolExecutor(1) as thread:
        file = thread.submit(soundfile.SoundFile, encoded, "w", rate, channels=1, format=kind).result()
        try:
            # The Vorbis encoder overflows its stack when it is given a whole song at once.
            for start in range(0, len(samples), rate):
                thread.submit(file.write, np.clip(samples[start : start + rate], -1, 1)).result()
        finally:
            thread.submit(file.close).result()
    return encoded.getvalue()


def preview_mp3(samples: np.ndarray, rate: int) -> bytes:
    """As `encode_audio` makes an MP3, at 56 kbit/s and five times as fast: FFmpeg can tell LAME to hurry."""
    import av

    def encode() -> bytes:
        with av.open(encoded := io.BytesIO(), "w", "mp3") as file:
            options = {"b": "56000", "compression_level": "7"}
            stream: av.AudioStream = file.add_stream("mp3", rate, options, layout="mono")
            frame = av.AudioFrame.from_ndarray(
                np.clip(samples, -1, 1, dtype=np.float32)[None], "fltp", "mono"
            )
            frame.rate, frame.pts = rate, 0
            file.mux(stream.encode(frame) + stream.encode(None))
        return encoded.getvalue()

    with ThreadPoolExecutor(1) as thread:
        return thread.submit(encode).result()


def save_audio(path: Path, samples: np.ndarray, rate: int) -> None:
    """Write mono `samples` `(n,)`, between -1 and 1, in the format that the suffix names."""
    path = Path(path)
    if path.suffix.lower() not in WRITABLE_SUFFIXES:
        raise CourseError(f"{path}: has no audio suffix. End it with one of {', '.join(WRITABLE_SUFFIXES)}.")
    try:
        content = encode_audio(samples, rate, path.suffix[1:])
    except soundfile.LibsndfileError as error:
        raise CourseError(f"{path}: cannot be written ({error.error_string}). Try .wav.") from error
    with replacing(path) as scratch:
        scratch.write_bytes(content)
