"""A scene as pictures, drawn on the CPU: no browser and no OpenGL are needed. stage.js draws the same in WebGL."""

import functools
from collections.abc import Iterable, Iterator, Mapping, Sequence

import numba
import numpy as np
from PIL import Image, ImageColor, ImageDraw
from scipy import ndimage, sparse

from course_lib.viz.bodies import Actor, Model
from course_lib.viz.scene import ELEVATION, FIELD_OF_VIEW, THEMES, TRANSLUCENT, Scene, Stage, colour, staged
from course_lib.viz.style import font

FINE = 2  # bodies are drawn this much too large, then shrunk, which smooths their edges
# The directions of the lights: to the camera's right, towards it, and up.
SUN, RIM = np.array([-0.38, 0.36, 0.85]), np.array([0.72, -0.62, 0.3])
SHADOW_MAP = 320  # pixels along a side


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
    width, height, ink = size[0] // len(scene.panels), size[1], THEMES[theme][3]
    labels = Image.new("RGBA", size, ImageColor.getrgb(ink) + (0,))
    pen, text = ImageDraw.Draw(labels), max(12, height // 34)
    for index, panel in enumerate(scene.panels):
        fitting = min(text, text * (width - 8) / max(pen.textlength(panel.title, font(text)), 1))
        pen.text((width * (index + 0.5), text // 2), panel.title, ink, font(fitting), "ma")
    left, middle = float(text), height - text
    for label, dot in scene.legend.items() if legend else ():
        pen.circle((left, middle), text / 3, dot, "#8A8F9C")
        pen.text((left + 0.7 * text, middle), label, ink, font(text - 1), "lm")
        left += 2 * text + pen.textlength(label, font(text - 1))
    for frame in frames:
        picture = Image.new("RGB", size, THEMES[theme][0])
        for index in range(len(scene.panels)):
            picture.paste(_draw_panel(scene, index, frame, width, height, theme), (width * index, 0))
        picture.paste(labels, mask=labels)
        yield picture


def _draw_panel(scene: Scene, index: int, frame: int, width: int, height: int, theme: str) -> Image.Image:
    """Everything is worked out in the camera's bearings: X to its right, Y towards it, Z up, from its focus."""
    panel, cos, sin = scene.panels[index], np.cos(scene.azimuth), np.sin(scene.azimuth)
    axes, focus = np.array([[-sin, cos, 0], [cos, sin, 0], [0, 0, 1]]), np.append(panel.focus[frame], 0)
    back = np.array([0, np.cos(ELEVATION), np.sin(ELEVATION)])
    eye = [0, 0, 0.49 * scene.top] + scene.distance(width / height) * back
    lens = height / 2 / np.tan(FIELD_OF_VIEW / 2)
    view = np.array([[1, 0, 0], [0, back[2], -back[1]], -back])  # the picture's right, down, and in
    cast = sorted(panel.actors, key=lambda actor: actor.role in TRANSLUCENT)
    surfaces = [_skin(actor, min(frame, len(actor) - 1), axes, focus) for actor in cast]

    # The shadow map is the floor, with the height of the highest thing between each spot and the sun.
    span = scene.reach + 2.0
    per_metre = SHADOW_MAP / 2 / span
    to_map = np.array([[1, 0, 0], [0, 1, 0], [*(-SUN[:2] / SUN[2]), -1]]) * [per_metre, per_metre, 1]
    on_map = [points @ to_map + [SHADOW_MAP / 2, SHADOW_MAP / 2, 0] for points, _ in surfaces]
    from_sun = np.ones((SHADOW_MAP, SHADOW_MAP), np.float32)
    unused = np.empty((SHADOW_MAP, SHADOW_MAP, 4), np.uint8)
    for actor, spots in zip(cast, on_map, strict=True):
        if actor.role not in TRANSLUCENT:
            _fill(spots, spots, actor.model.faces, 0, unused, from_sun)
    shadow = ndimage.gaussian_filter((from_sun < 1) * (1 + 0.25 * from_sun.clip(-2, 0)), 1.1)
    shadow *= 0.55 if theme == "dark" else 0.3
    floor = np.empty((height, width, 3), np.uint8)
    tones = np.array([ImageColor.getrgb(tone) for tone in THEMES[theme][:3]], float)
    _floor(floor, eye, view, lens, axes, focus, shadow, span, tones)

    picture = Image.fromarray(floor)
    depths = np.full((FINE * height, FINE * width), np.inf, np.float32)
    layers = {opacity: np.zeros((FINE * height, FINE * width, 4), np.uint8) for opacity in _opacities(cast)}
    for actor, (points, normals), spots, opacity in zip(
        cast, surfaces, on_map, _opacities(cast), strict=True
    ):
        above = ndimage.map_coordinates(
            from_sun, (spots + 0.03 * normals @ to_map).T[1::-1] - 0.5, order=1, mode="nearest"
        )
        sunlit = (1 - (spots[:, 2] - above - 0.08) / 0.15).clip(0, 1)
        seen = (points - eye) @ view.T
        seen[:, 2] = seen[:, 2].clip(min=0.1)
        seen[:, :2] = FINE * (seen[:, :2] * lens / seen[:, 2:] + [width / 2, height / 2])
        seen[:, 2] += 0.02 * (opacity < 255)  # where the two coincide, a reference gives way
        colours = opacity * _lit(actor, normals, sunlit, back)
        _fill(seen, colours, actor.model.faces, opacity, layers[opacity], depths)
    for layer in layers.values():
        bodies = Image.frombuffer("RGBa", layer.shape[1::-1], layer).reduce(FINE)
        picture.paste(bodies, mask=bodies)
    return picture


def _opacities(cast: list[Actor]) -> list[int]:
    return [100 if actor.role in TRANSLUCENT else 255 for actor in cast]


def _lit(actor: Actor, normals: np.ndarray, sunlit: np.ndarray, back: np.ndarray) -> np.ndarray:
    """Each vertex's colour (V, 3), from 0 to 1, under the sky, the sun and a light from behind."""
    shades = 1 if actor.role in TRANSLUCENT else actor.model.shades[:, None]
    paint = (np.array(ImageColor.getrgb(colour(actor.role))) / 255) ** 2.2 * shades
    halfway = (SUN + back) / np.linalg.norm(SUN + back)
    diffuse = (
        0.3 + 0.16 * normals[:, 2] + 0.24 * (normals @ back) + 0.85 * sunlit * (normals @ SUN).clip(min=0)
    )
    rim = (normals @ RIM).clip(min=0) ** 2
    gloss = 0.012 + 0.16 * sunlit * (normals @ halfway).clip(min=0) ** 24 + 0.2 * rim**2
    return (paint * (diffuse + 0.7 * rim)[:, None] + gloss[:, None]).clip(0, 1) ** (1 / 2.2)


def vertex_normals(vertices: np.ndarray, faces: np.ndarray) -> np.ndarray:
    corners = vertices[faces]
    across = np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0]).repeat(3, axis=0)
    sums = np.stack([np.bincount(faces.ravel(), part, len(vertices)) for part in across.T], axis=1)
    normals = sums + np.array([0, 0, 1e-15])  # a vertex of no face points up
    return normals / np.linalg.norm(normals, axis=1, keepdims=True)


@functools.lru_cache(16)
def _blends(model: Model) -> list[sparse.csr_array]:
    """Linear blend skinning as matrices (V, 4J), for vertices and normals, that multiply the joints' transforms."""
    count = len(model.vertices)
    arms = np.dstack([model.vertices[:, None] - model.joints[model.bones], np.ones((count, 4, 1))])
    normals = np.pad(vertex_normals(model.vertices, model.faces), ((0, 0), (0, 1)))[:, None]
    where = np.arange(count).repeat(16), (4 * model.bones[..., None] + np.arange(4)).ravel()
    parts = [(model.weights[..., None] * part).ravel() for part in (arms, normals)]
    return [
        sparse.csr_array((part[part != 0], [at[part != 0] for at in where]), (count, 4 * len(model.joints)))
        for part in parts
    ]


def _skin(actor: Actor, frame: int, axes: np.ndarray, origin: np.ndarray) -> list[np.ndarray]:
    """An actor's vertices and normals, both (V, 3), along `axes` from `origin`."""
    positions, orientations = (part[frame] for part in actor.posed)
    if actor.surface is not None:
        surface = actor.surface[frame]
        return [(surface + positions - origin) @ axes.T, vertex_normals(surface, actor.model.faces) @ axes.T]
    transforms = np.concatenate([orientations.mT, (positions - origin)[:, None]], axis=1) @ axes.T
    return [blend @ transforms.reshape(-1, 3) for blend in _blends(actor.model)]


@numba.njit(cache=True, fastmath=True)
def _fill(
    points: np.ndarray,
    colours: np.ndarray,
    faces: np.ndarray,
    opacity: int,
    image: np.ndarray,
    depths: np.ndarray,
) -> None:
    """Rasterise triangles whose `points` (V, 3) are in pixels, with a depth, wherever they are the nearest yet."""
    for face in range(len(faces)):
        a, b, c = faces[face, 0], faces[face, 1], faces[face, 2]
        ax, bx, cx = points[a, 0], points[b, 0], points[c, 0]
        ay, by, cy = points[a, 1], points[b, 1], points[c, 1]
        area = (bx - ax) * (cy - ay) - (cx - ax) * (by - ay)
        if abs(area) < 1e-9:
            continue
        for y in range(max(int(min(ay, by, cy) + 0.5), 0), min(int(max(ay, by, cy) + 0.5), depths.shape[0])):
            for x in range(
                max(int(min(ax, bx, cx) + 0.5), 0), min(int(max(ax, bx, cx) + 0.5), depths.shape[1])
            ):
                v = ((x + 0.5 - ax) * (cy - ay) - (cx - ax) * (y + 0.5 - ay)) / area
                w = ((bx - ax) * (y + 0.5 - ay) - (x + 0.5 - ax) * (by - ay)) / area
                u = 1 - v - w
                depth = u * points[a, 2] + v * points[b, 2] + w * points[c, 2]
                if min(u, v, w) >= 0 and depth < depths[y, x]:
                    depths[y, x], image[y, x, 3] = depth, opacity
                    for k in range(3 if opacity else 0):
                        image[y, x, k] = u * colours[a, k] + v * colours[b, k] + w * colours[c, k]


@numba.njit(cache=True, fastmath=True)
def _floor(
    image: np.ndarray,
    eye: np.ndarray,
    view: np.ndarray,
    lens: float,
    axes: np.ndarray,
    focus: np.ndarray,
    shadow: np.ndarray,
    span: float,
    tones: np.ndarray,
) -> None:
    """Tiles of half a metre, in a pool of light that fades to the sky. `tones` (3, 3) are the sky's and the tiles'."""
    height, width, size = image.shape[0], image.shape[1], len(shadow)
    for row in range(height):
        down = (row + 0.5 - height / 2) / lens
        far = eye[2] / max(-view[2, 2] - down * view[1, 2], 1e-3)
        y, blur = eye[1] + far * (view[2, 1] + down * view[1, 1]), far * far / eye[2] / lens
        for column in range(width):
            x = far * (column + 0.5 - width / 2) / lens
            pool, check, dark = max(1 - (x * x + y * y) / (span + 1.5) ** 2, 0) ** 3, 1.0, 0.0
            for k in range(2):
                wave = abs((x * axes[0, k] + y * axes[1, k] + focus[k] + 0.25) % 1 - 0.5) - 0.25
                check *= min(max(2 * wave / blur, -1), 1)
            u, v = (x / span + 1) * size / 2 - 0.5, (y / span + 1) * size / 2 - 0.5
            if 0 <= u < size - 1 and 0 <= v < size - 1:
                for i in range(int(v), int(v) + 2):
                    for j in range(int(u), int(u) + 2):
                        dark += (1 - abs(v - i)) * (1 - abs(u - j)) * shadow[i, j]
            for k in range(3):
                tile = (tones[1, k] + (tones[2, k] - tones[1, k]) * (check + 1) / 2) * (1 - dark)
                image[row, column, k] = tones[0, k] + pool * (tile - tones[0, k]) + 0.5
