"""Drawing stages to pictures with Pillow: no browser and no OpenGL are needed."""

from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib import font_manager
from PIL import Image, ImageColor, ImageDraw, ImageFont

from course_lib.motion.skeleton import JOINT, PARENTS
from course_lib.viz.scene import Body, Stage, arranged, best_azimuth
from course_lib.viz.style import INK, PALE

FINE = 2  # pictures are drawn this much too large, then shrunk, which smooths their lines
DISTANCE = 7.0  # metres from the camera to the middle of the floor


class Camera:
    """Looks slightly down on a floor of the given radius, from the direction `azimuth`."""

    def __init__(self, width: int, height: int, radius: float, azimuth: float) -> None:
        cos, sin, tilt = np.cos(azimuth), np.sin(azimuth), 0.22
        towards = np.array([cos * np.cos(tilt), sin * np.cos(tilt), np.sin(tilt)])
        right = np.array([-sin, cos, 0])
        self.axes = np.stack([right, -np.cross(towards, right), towards])
        self.scale = min(width / (2.05 * radius), height / (2.0 + 0.3 * radius))  # pixels a metre
        self.middle = np.array([width / 2, height * 0.52])

    def project(self, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Pixels (..., 2), and nearness to the camera (...), of points (..., 3)."""
        seen = (points - [0, 0, 0.8]) @ self.axes.T
        return self.middle + seen[..., :2] * self.scale * DISTANCE / (
            DISTANCE - seen[..., 2:].clip(max=6)
        ), seen[..., 2]


def paint(
    stages: Mapping[str, Stage], frames: Sequence[int], size: int = 300, azimuth: float | None = None
) -> list[Image.Image]:
    """A picture of each of `frames`, with the stages side by side, each `size` pixels high."""
    bodies, radius = arranged(stages)
    width = min(round(size * 1.25), 900 // len(bodies))
    azimuth = best_azimuth(next(iter(bodies.values()))) if azimuth is None else azimuth
    camera = Camera(FINE * width, FINE * size, radius, azimuth)
    font = ImageFont.truetype(font_manager.findfont("DejaVu Sans"), 13 * FINE)
    pictures = []
    for frame in frames:
        picture = Image.new("RGB", (width * len(bodies), size), "white")
        for index, (title, stage) in enumerate(bodies.items()):
            panel = Image.new("RGB", (FINE * width, FINE * size), "white")
            pen = ImageDraw.Draw(panel)
            _draw_floor(pen, camera, radius)
            _draw_bodies(pen, camera, stage, frame)
            pen.text((FINE * width / 2, 4 * FINE), title, fill=INK, font=font, anchor="ma")
            picture.paste(panel.reduce(FINE), (width * index, 0))
        pictures.append(picture)
    return pictures


def _draw_floor(pen: ImageDraw.ImageDraw, camera: Camera, radius: float) -> None:
    """A disc of lines half a metre apart."""
    for offset in np.arange(-(radius // 0.5), radius // 0.5 + 1) * 0.5:
        reach = np.sqrt(max(radius**2 - offset**2, 0))
        for line in ([[offset, -reach, 0], [offset, reach, 0]], [[-reach, offset, 0], [reach, offset, 0]]):
            pen.line(camera.project(np.array(line))[0].ravel().tolist(), fill=PALE, width=FINE)


def _draw_bodies(pen: ImageDraw.ImageDraw, camera: Camera, stage: list[Body], frame: int) -> None:
    """Bones and triangles, the farthest first. A "real" figure stays behind what is compared with it."""
    pieces: list[tuple[float, list[float], tuple[int, ...], float]] = []  # nearness, pixels, colour, radius
    for body in stage:
        points, colour = body.points[frame], np.array(ImageColor.getrgb(body.colour))
        if body.faces is None:
            neck, head = points[JOINT["neck"]], points[JOINT["head"]]
            skull = head + 0.07 * (head - neck) / (np.linalg.norm(head - neck) + 1e-9)
            corners = np.concatenate([np.stack([points[PARENTS[1:]], points[1:]], axis=1), [[skull, skull]]])
            colours, radii = np.tile(colour, (22, 1)), [0.022] * 21 + [0.085]
        else:
            corners = points[body.faces]
            normals = np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0])
            lit = abs(normals @ camera.axes[2]) / (np.linalg.norm(normals, axis=1) + 1e-12)
            colours, radii = colour * (0.55 + 0.45 * lit[:, None]) + 30 * lit[:, None], [0.0] * len(corners)
        pixels, nearness = camera.project(corners)
        order = nearness.mean(1) - 10 * (body.role == "real")
        shades = map(tuple, colours.clip(0, 255).astype(int).tolist())
        pieces += zip(order, pixels.reshape(len(pixels), -1).tolist(), shades, radii, strict=True)
    for _, outline, shade, radius in sorted(pieces):
        if not radius:
            pen.polygon(outline, fill=shade)
            continue
        half = radius * camera.scale
        pen.line(outline, fill=shade, width=round(2 * half))
        for x, y in (outline[:2], outline[2:]):
            pen.ellipse([x - half, y - half, x + half, y + half], fill=shade)
