"""Pictures of sound, and a player for it. Frame t of every array here is at t / FPS seconds."""

from collections.abc import Mapping

import librosa
import numpy as np
from IPython.display import Audio, display
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.image import AxesImage
from PIL import Image

from course_lib.music.audio import encode_audio, resample
from course_lib.music.features import BEAT, CHROMA, MFCC, MFCC_DELTA, ONSET
from course_lib.music.spectrum import BANDS, FLOOR_DB, FPS, RATE, WINDOW
from course_lib.settings import stored_viewers
from course_lib.viz.animations import show_animation
from course_lib.viz.style import AMBER, GREEN, GREY, INK, PALE, PINK, SERIES, panels, show

NOTES = ["C", "C♯", "D", "D♯", "E", "F", "F♯", "G", "G♯", "A", "A♯", "B"]
PLAYER_RATE = 22_050  # one of the few rates that MP3 allows
CLICK_LEVEL = 0.5


def listen(samples: np.ndarray, rate: int, clicks: np.ndarray | None = None, synthetic: bool = False) -> None:
    """A player for `samples` `(n,)`, with a click at each of `clicks` `(K,)`, in seconds.

    A stored notebook keeps the sound only if it is `synthetic`: recordings are not ours to pass on.
    """
    if stored_viewers() and not synthetic:
        print("A player, in the running notebook.")
        return
    sound = resample(samples, rate, PLAYER_RATE)
    if clicks is not None:
        ticks = librosa.clicks(times=clicks, sr=PLAYER_RATE, click_freq=1800, length=len(sound))
        sound = (1 - CLICK_LEVEL) * sound + CLICK_LEVEL * ticks
    player = Audio(encode_audio(sound, PLAYER_RATE, "mp3"))
    player.mimetype = "audio/mpeg"
    display(player)


def _draw_frames(axes: Axes, values: np.ndarray, low: float, high: float, cmap: str = "cividis") -> AxesImage:
    """`values` `(T, D)` as an image, with time in seconds across it and column 0 at the bottom."""
    extent = (-0.5 / FPS, (len(values) - 0.5) / FPS, -0.5, values.shape[1] - 0.5)
    return axes.imshow(
        values.T,
        cmap,
        aspect="auto",
        interpolation="nearest",
        vmin=low,
        vmax=high,
        origin="lower",
        extent=extent,
    )


def _draw_mel(axes: Axes, mel_db: np.ndarray) -> AxesImage:
    centres = librosa.mel_frequencies(BANDS + 2, fmax=RATE / 2)[1:-1]
    ticks = [200, 500, 1000, 2000, 4000, 7000]
    axes.set_yticks(np.interp(ticks, centres, np.arange(BANDS)), [str(tick) for tick in ticks])
    return _draw_frames(axes, mel_db, FLOOR_DB, 0)


def _draw_true_beats(axes: Axes, beats: np.ndarray) -> None:
    across = axes.get_xaxis_transform()
    axes.vlines(beats, 0, 1, transform=across, color=PALE, linewidth=4, zorder=0, label="true beats")


def watch_beats(samples: np.ndarray, beats: np.ndarray, alt: str) -> None:
    """A ball that lands on each of `beats` `(K,)`, in seconds, above the waveform `(n,)` at `RATE`."""
    seconds, stride = len(samples) / RATE, 32
    figure, axes = panels(height=2.0)
    peaks = np.abs(samples[: len(samples) // stride * stride]).reshape(-1, stride).max(axis=1)
    axes.fill_between(np.arange(len(peaks)) * stride / RATE, -peaks, peaks, color=GREY, linewidth=0)
    axes.vlines(beats, -1, 1, color=GREEN, linewidth=1.5)
    axes.set(xlim=(0, seconds), ylim=(-1, 2.3), yticks=[-1, 0, 1], xlabel="time (s)", ylabel="pressure")
    (ball,) = axes.plot([], [], "o", color=PINK, markersize=11, animated=True)
    canvas = FigureCanvasAgg(figure)
    canvas.draw()
    background, pictures, fps = canvas.copy_from_bbox(figure.bbox), [], 25
    for time in np.arange(0, seconds, 1 / fps):
        phase = np.interp(time, beats, np.arange(len(beats))) % 1
        ball.set_data([time], [1.15 + 3.6 * phase * (1 - phase)])
        canvas.restore_region(background)
        axes.draw_artist(ball)
        pictures.append(Image.fromarray(np.asarray(canvas.buffer_rgba())).convert("RGB"))
    show_animation(pictures, fps, alt)


def plot_beats(
    curve: np.ndarray,
    ylabel: str,
    true: np.ndarray,
    found: Mapping[str, np.ndarray],
    seconds: tuple[float, float],
    alt: str,
) -> None:
    """`curve` `(T,)` over the `true` beats, and above it a row of marks for each list of `found` times."""
    heights = [0.1 + 0.22 * len(found), 1.6]
    figure, (marks, axes) = panels(rows=2, height=0.9 + sum(heights), sharex=True, height_ratios=heights)
    for row, (times, colour) in enumerate(zip(found.values(), SERIES, strict=False)):
        marks.plot(times, np.full(len(times), row), "v", color=colour)
    marks.set_yticks(range(len(found)), list(found))
    marks.set_ylim(len(found) - 0.4, -0.6)
    marks.tick_params(length=0)
    marks.spines[:].set_visible(False)
    _draw_true_beats(marks, true)
    _draw_true_beats(axes, true)
    axes.plot(np.arange(len(curve)) / FPS, curve, color=INK, linewidth=1)
    axes.set(xlim=seconds, xlabel="time (s); the pale bars are the true beats", ylabel=ylabel)
    show(figure, alt)


def plot_framing(frame: np.ndarray, taper: np.ndarray, filters: np.ndarray, alt: str) -> None:
    """One `frame` `(N,)` under its `taper` `(N,)`, and every eighth of the mel `filters` `(B, N // 2 + 1)`."""
    figure, (left, right) = panels(2, height=2.5)
    milliseconds = 1000 * (np.arange(WINDOW) - WINDOW // 2) / RATE
    left.plot(milliseconds, frame, color=PALE, linewidth=1)
    left.plot(milliseconds, frame * taper, color=GREEN, linewidth=1)
    left.plot(milliseconds, taper, color=INK, linestyle="--", linewidth=1)
    left.set(title="A frame, and its taper (dashed)", xlabel="time from the centre (ms)", ylabel="pressure")
    right.plot(np.fft.rfftfreq(WINDOW, 1 / RATE), filters[7::8].T, color=PINK, linewidth=1)
    right.set(title="Every eighth mel filter", xlabel="frequency (Hz)", ylabel="weight")
    show(figure, alt)


def plot_spectrograms(spectrograms: Mapping[str, np.ndarray], alt: str) -> None:
    """Mel spectrograms `(T, BANDS)` in decibels, side by side under their titles."""
    figure, grid = panels(len(spectrograms), height=3.0, squeeze=False, sharey=True)
    for axes, (title, mel_db) in zip(grid[0], spectrograms.items(), strict=True):
        image = _draw_mel(axes, mel_db)
        axes.set(title=title, xlabel="time (s)")
    grid[0, 0].set_ylabel("frequency (Hz, on the mel scale)")
    figure.colorbar(image, ax=grid[0], label="level (dB)", pad=0.02)
    show(figure, alt)


def plot_tempo(
    match: np.ndarray, tempos: np.ndarray, scores: np.ndarray, prior: np.ndarray, alt: str
) -> None:
    """The start of the autocorrelation `match` `(T,)`, and `scores` `(K,)` with and without `prior` `(K,)`."""
    figure, (left, right) = panels(2, height=2.8)
    left.plot(match[:46], ".-", color=INK, linewidth=1)
    left.set(xlabel="lag (frames)", ylabel="autocorrelation")
    right.plot(tempos, scores, color=AMBER, label="score")
    right.plot(tempos, scores * prior, color=GREEN, label="score × prior")
    right.set(xlabel="tempo (beats per minute)", ylabel="score")
    right.legend(loc="lower center", bbox_to_anchor=(0.5, 1), ncols=2)
    show(figure, alt)


def plot_chroma(per_frame: np.ndarray, per_beat: np.ndarray, alt: str) -> None:
    """Chroma against seconds, `(T, 12)`, and against beats, `(K, 12)`, with a line every four beats."""
    figure, (top, bottom) = panels(rows=2, height=4.6)
    image = _draw_frames(top, per_frame, 0, 1)
    bottom.pcolormesh(np.arange(len(per_beat) + 1), np.arange(13) - 0.5, per_beat.T, vmin=0, vmax=1)
    bars = range(0, len(per_beat) + 1, 4)
    bottom.vlines(bars[1:-1], -0.5, 11.5, color="white", linewidth=0.8)
    bottom.set_xticks(bars)
    for axes, label in [(top, "time (s)"), (bottom, "time (beats)")]:
        axes.set_yticks(range(12), NOTES, fontsize=8)
        axes.set(xlabel=label, ylabel="note")
    figure.colorbar(image, ax=[top, bottom], label="chroma", pad=0.02, aspect=35)
    show(figure, alt)


def plot_features(features: np.ndarray, alt: str) -> None:
    """The 54 `features` `(T, 54)` in their groups. Each MFCC and delta is standardised over the clip."""
    figure, rows = panels(rows=4, width=9, height=3.8, sharex=True, height_ratios=[3, 3, 2.5, 2])
    standard = (features - features.mean(axis=0)) / (features.std(axis=0) + 1e-6)
    for axes, columns in [(rows[0], MFCC), (rows[1], MFCC_DELTA)]:
        image = _draw_frames(axes, standard[:, columns], -3, 3, "PuOr_r")
    figure.colorbar(image, ax=rows[:2], label="standard deviations", pad=0.02)
    image = _draw_frames(rows[2], features[:, CHROMA], 0, 1)
    figure.colorbar(image, ax=rows[2], pad=0.02, aspect=8)
    groups = {"MFCCs": MFCC, "their deltas": MFCC_DELTA, "chroma": CHROMA}
    for axes, (name, columns) in zip(rows, groups.items(), strict=False):
        axes.set(yticks=[], ylabel=f"{name}: {columns.start}–{columns.stop - 1}")
    times, flagged = np.arange(len(features)) / FPS, features[:, BEAT] == 1
    rows[3].plot(times, features[:, ONSET], color=INK, linewidth=1)
    rows[3].plot(times[flagged], features[flagged, ONSET], "o", color=GREEN, markersize=6)
    rows[3].set(xlabel="time (s)", ylabel=f"onsets (dB): {ONSET}\nbeats (dots): {BEAT}", ymargin=0.15)
    for axes in rows:
        axes.yaxis.label.set(rotation=0, ha="right", va="center", size=11)
        axes.yaxis.labelpad = 16
    show(figure, alt)
