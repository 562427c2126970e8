"""A scene as pictures, with its titles and its legend. No browser and no OpenGL are needed."""

from collections.abc import Iterable, Iterator, Mapping, Sequence

import numpy as np
from numpy import uint32
from PIL import Image, ImageDraw

from course_lib.viz.scene import (
    THEMES,
    Scene,
    Stage,
    staged,
)
from course_lib.viz.style import font


def paint(
    stages: Mapping[str, Stage], frames: Sequence[int], size: int = 300, azimuth: float | None = None
) -> list[Image.Image]:
    """A picture of each of `frames`, with the stages side by side, each `size` pixels high."""
    width = min(round(size * 1.25), 900 // len(stages)) * len(stages)
    return list(pictures(staged(stages, max(frames) + 1, azimuth), frames, (width, size)))


def pictures(
    scene: Scene, frames: Iterable[int], size: tuple[int, int], theme: str = "light", legend: bool = True
) -> Iterator[Image.Image]:
    """A picture of each of `frames`, `size` pixels wide and high, with the titles and the legend."""
    for array in pixels(scene, frames, size, theme, legend):
        yield Image.frombytes("RGB", size, array.data, "raw", "RGBX")


def pixels(
    scene: Scene, frames: Iterable[int], size: tuple[int, int], theme: str = "light", legend: bool = True
) -> Iterator[np.ndarray]:
    """`pictures`, as RGBA arrays (H, W, 4)."""
    from course_lib.viz.camera import Camera  # numba loads at the first picture

    labels, rows = _labels(scene, size, theme, legend)
    width = size[0] // len(scene.panels)
    camera = Camera(scene, width, rows.stop - rows.start, theme)
    for frame in frames:
        picture = labels.copy()
        for index, panel in enumerate(scene.panels):
            camera.draw(panel, frame, picture.view(uint32)[rows, :, 0], width * index)
        yield picture


def _labels(scene: Scene, size: tuple[int, int], theme: str, legend: bool) -> tuple[np.ndarray, slice]:
    """An empty picture with the titles above and the legend below, and the rows that they leave for the bodies."""
    (sky, *_, ink), (width, height) = THEMES[theme], size
    picture, text = Image.new("RGBA", size, sky), max(13, height // 32)
    pen, column = ImageDraw.Draw(picture), width // len(scene.panels)
    lettered = all(len(panel.title) == 1 for panel in scene.panels)
    largest = 1.8 * text if lettered else text  # a lone letter is harder to read than a word
    for index, panel in enumerate(scene.panels):
        fitting = min(largest, text * (column - 8) / max(pen.textlength(panel.title, font(text)), 1))
        pen.text((column * (index + 0.5), text), panel.title, ink, font(fitting), "mm")
    named, left = scene.legend if legend else {}, float(text)
    for label, dot in named.items():
        pen.circle((left, height - text), text / 3, dot, "#8A8F9C")
        pen.text((left + 0.7 * text, height - text), label, ink, font(text - 1), "lm")
        left += 2 * text + pen.textlength(label, font(text - 1))
    titled = any(panel.title for panel in scene.panels)
    return np.asarray(picture), slice(2 * text * titled, height - 2 * text * bool(named))
