"""Watching the G1 in a notebook. Nothing here needs OpenGL. The robot is green, and its reference grey."""

from collections.abc import Mapping
from typing import Any

import mujoco
import numpy as np
import torch
from PIL import Image
from scipy.spatial import ConvexHull

from course_lib.humanoid import robot
from course_lib.humanoid.episodes import Episode
from course_lib.humanoid.robot import CONTROL_HZ
from course_lib.motion.mannequin import Mesh
from course_lib.settings import stored_viewers
from course_lib.viz.plots import numbers
from course_lib.viz.robot_frames import CORNERS, draw_frames, side_by_side, titled
from course_lib.viz.style import show_gif, show_picture
from course_lib.viz.viewer import GIF_STRIDE, live_figure

Motion = Episode | np.ndarray  # an episode, or just poses (T, 36) at 30 Hz


def watch_robots(motions: Mapping[str, Motion], alt: str, seconds: float = 4.0) -> None:
    """Play the first `seconds` of each motion under its title. One that ends early holds its last frame."""
    frames = min(round(seconds * CONTROL_HZ), max(len(_poses(motion)[0]) for motion in motions.values()))
    held = {title: _poses(motion, np.arange(frames)) for title, motion in motions.items()}
    if not stored_viewers():
        live_figure({title: _stage(*poses) for title, poses in held.items()}).show(auto_play=False)
        return
    columns = [
        [
            titled(picture, title)
            for picture in draw_frames(
                *_poses(motions[title], np.arange(0, frames, GIF_STRIDE)), (200, 210), 3
            )
        ]
        for title in motions
    ]
    show_gif([side_by_side(row) for row in zip(*columns, strict=True)], CONTROL_HZ / GIF_STRIDE, alt)


def show_filmstrips(motions: Mapping[str, Motion], alt: str, every: float = 0.2, count: int = 6) -> None:
    """A row of `count` stills for each motion, `every` so many seconds apart, up to where it ends."""
    rows = {}
    for title, motion in motions.items():
        last = len(_poses(motion)[0]) - 1
        frames = np.unique(np.minimum(np.round(np.arange(count) * every * CONTROL_HZ).astype(int), last))
        stills = draw_frames(*_poses(motion, frames), (135, 175), follow=0)
        rows[title] = [
            titled(still, f"{at / CONTROL_HZ:.1f} s") for still, at in zip(stills, frames, strict=True)
        ]
    show_picture(contact_sheet(rows), alt)


def show_robot_poses(rows: Mapping[str, Any], alt: str) -> None:
    """A row of standing robots for each title's joint angles (N, 29)."""
    stills = {
        title: draw_frames(robot.stand(numbers(joints)), None, (120, 160), 0)
        for title, joints in rows.items()
    }
    show_picture(contact_sheet(stills), alt)


def contact_sheet(rows: Mapping[str, list[Image.Image]], heading: int = 20) -> Image.Image:
    """Rows of stills, each under its title."""
    strips = {title: side_by_side(stills) for title, stills in rows.items()}
    width, height = (
        max(strip.width for strip in strips.values()),
        next(iter(strips.values())).height + heading,
    )
    sheet = Image.new("RGB", (width, height * len(strips)), "white")
    for index, (title, strip) in enumerate(strips.items()):
        sheet.paste(titled(Image.new("RGB", (width, heading), "white"), title), (0, index * height))
        sheet.paste(strip, (0, index * height + heading))
    return sheet


def _poses(motion: Motion, frames: np.ndarray | None = None) -> tuple[np.ndarray, np.ndarray | None]:
    """The robot's poses and its reference's, if it has one, at `frames`."""
    qpos, target = (motion.qpos, motion.target) if isinstance(motion, Episode) else (motion, None)
    which = np.arange(len(qpos)) if frames is None else frames.clip(max=len(qpos) - 1)
    return qpos[which], None if target is None else target[which]


def _stage(qpos: np.ndarray, target: np.ndarray | None) -> dict[str, Mesh]:
    """Meshes for the live viewer, moved so that the robot's path is centred on the origin."""
    shift = np.zeros(36)
    shift[:2] = (qpos[:, :2].min(axis=0) + qpos[:, :2].max(axis=0)) / 2
    return {"robot": robot_mesh(qpos - shift)} | (
        {} if target is None else {"real": robot_mesh(target - shift)}
    )


def robot_mesh(qpos: np.ndarray) -> Mesh:
    """The robot's surface in each pose (T, 36), with few enough triangles for a browser to animate."""
    model, (centres, axes) = robot.model(), robot.shapes(qpos)
    around = np.arange(6) * np.pi / 3
    dome = np.array([*zip(np.cos(around), np.sin(around), np.full(6, 0.45), strict=True), (0, 0, 1)])
    vertices: list[np.ndarray] = []
    faces = []
    for index, (kind, size) in enumerate(zip(model.geom_type[1:], model.geom_size[1:], strict=True)):
        cap = dome * size[0] + [0, 0, size[1]]
        points = (
            CORNERS * size if kind == mujoco.mjtGeom.mjGEOM_BOX else np.concatenate([cap, cap * [1, 1, -1]])
        )
        triangles = ConvexHull(points).simplices
        inside_out = np.linalg.det(points[triangles]) < 0  # these would be lit from behind
        triangles[inside_out] = triangles[inside_out, ::-1]
        faces.append(triangles + sum(part.shape[1] for part in vertices))
        vertices.append(centres[:, index, None] + points @ axes[:, index].swapaxes(1, 2))
    return Mesh(torch.from_numpy(np.concatenate(vertices, axis=1)), torch.from_numpy(np.concatenate(faces)))
