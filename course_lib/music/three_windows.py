"""Log mel spectrograms through three windows, fine enough in time for the beat tracker and for step charts."""

import functools

import numpy as np
from scipy.fft import rfft

RATE = 22_050  # samples a second
FPS = 100
WINDOWS = (512, 1024, 2048)  # 23, 46 and 93 ms: the short one hears when, and the long one hears what
BANDS = 80
FLOOR = 1e-4  # of a band's mean power; digital silence would otherwise swamp the z-scores
FLUX_LEAD = 0.005  # seconds by which the flux peaks before a hit, because a window reaches ahead


@functools.cache
def _filters(window: int) -> np.ndarray:
    """Triangles (window // 2 + 1, BANDS), evenly spaced in mels, and none narrower than a bin of the FFT."""
    mels = np.linspace(np.log1p(27.5 / 700), np.log1p(10_500 / 700), BANDS + 2)
    edges, bins = 700 * np.expm1(mels) * window / RATE, np.arange(window // 2 + 1)[:, None]
    half_widths = np.maximum((edges[2:] - edges[:-2]) / 2, 1)
    return np.maximum(1 - np.abs(bins - edges[1:-1]) / half_widths, 0).astype(np.float32)


def three_window_mel(samples: np.ndarray) -> np.ndarray:
    """`(n,)` samples at `RATE` to log power `(frames, BANDS, 3)`. Frame t is centred on t / FPS seconds."""
    centres = np.round(np.arange(0, len(samples), RATE / FPS)).astype(int)
    power = np.empty((len(centres), BANDS, len(WINDOWS)), dtype=np.float32)
    for channel, window in enumerate(WINDOWS):
        frames = np.lib.stride_tricks.sliding_window_view(np.pad(samples, window // 2), window)
        taper = np.blackman(window + 1)[:-1].astype(np.float32)
        for first in range(0, len(centres), 256):
            spectrum = rfft(frames[centres[first : first + 256]] * taper)
            power[first : first + 256, :, channel] = np.abs(spectrum) ** 2 @ _filters(window)
    power += FLOOR * power.mean(axis=0) + 1e-8 * power.mean() + 1e-16
    return np.log(power, out=power)


def standardised(mel: np.ndarray) -> np.ndarray:
    """`mel` (frames, BANDS, 3) with each band of each window at mean 0 and deviation 1, as float16."""
    return ((mel - mel.mean(axis=0)) / np.maximum(mel.std(axis=0), 0.1)).astype(np.float16)


def spectral_flux(mel: np.ndarray, bands: slice = slice(None)) -> np.ndarray:
    """(frames,): the mean rise of `bands` in the short window, from the frame before to the frame after."""
    level = np.pad(mel[:, bands, 0].astype(np.float32), ((1, 1), (0, 0)), mode="edge")
    return np.maximum(level[2:] - level[:-2], 0).mean(axis=1)
