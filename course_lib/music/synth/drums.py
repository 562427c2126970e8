"""Percussion. Each function returns one hit `(n,)` at `rate`, starting and ending at zero."""

from collections.abc import Callable

import numpy as np

from course_lib.music.synth.shaping import clock, fade, noise, partials


def skin(start: float, end: float, decay: float, seconds: float, rate: int) -> np.ndarray:
    """A drumhead `(n,)`, whose pitch drops from `start` to `end` hertz as it slackens."""
    t = clock(seconds, rate)
    frequency = end + (start - end) * np.exp(-t / 0.02)
    return np.sin(2 * np.pi * np.cumsum(frequency) / rate) * np.exp(-t / decay)


def kick(rate: int) -> np.ndarray:
    sound = skin(150, 50, 0.07, 0.3, rate) + 0.3 * noise(1500, 1.5, 0.008, 0.3, rate)
    return fade(sound, 0.001, 0.05, rate)


def snare(rate: int) -> np.ndarray:
    sound = 0.5 * skin(260, 185, 0.04, 0.25, rate) + noise(2500, 1.3, 0.05, 0.25, rate)
    return fade(sound, 0.001, 0.05, rate)


def hat(rate: int) -> np.ndarray:
    return fade(noise(8000, 0.4, 0.02, 0.1, rate), 0.001, 0.02, rate)


def shaker(rate: int) -> np.ndarray:
    return fade(noise(5500, 0.5, 0.03, 0.12, rate), 0.008, 0.03, rate)


def cowbell(rate: int) -> np.ndarray:
    ring = partials([(562, 0.5, 0.05), (845, 0.35, 0.04), (1690, 0.15, 0.025), (2530, 0.1, 0.015)], 0.2, rate)
    return fade(ring + 0.7 * noise(2200, 1.4, 0.015, 0.2, rate), 0.001, 0.04, rate)


def clave(rate: int) -> np.ndarray:
    return fade(partials([(2450, 0.9, 0.018), (1230, 0.1, 0.01)], 0.1, rate), 0.001, 0.02, rate)


def conga(rate: int) -> np.ndarray:
    sound = skin(235, 205, 0.07, 0.3, rate) + 0.2 * skin(370, 325, 0.03, 0.3, rate)
    return fade(sound, 0.002, 0.05, rate)


def slap(rate: int) -> np.ndarray:
    """A conga struck with the fingers left on the skin."""
    sound = 0.5 * skin(420, 330, 0.015, 0.1, rate) + 0.8 * noise(1800, 1.0, 0.015, 0.1, rate)
    return fade(sound, 0.001, 0.02, rate)


DRUMS: dict[str, Callable[[int], np.ndarray]] = {
    drum.__name__: drum for drum in (kick, snare, hat, shaker, cowbell, clave, conga, slap)
}
