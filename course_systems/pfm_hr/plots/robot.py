"""Pictures of the G1: a player, stills, filmstrips and a GIF."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from course_lib.files import replacing
from course_lib.viz.animations import gif_bytes
from course_lib.viz.painter import pictures
from course_lib.viz.plots import numbers
from course_lib.viz.scene import staged
from course_lib.viz.style import show_picture
from course_lib.viz.viewer import watch_scene
from course_systems.pfm_hr import robot
from course_systems.pfm_hr.clips import Clip, poses_at
from course_systems.pfm_hr.plots.actor import Motion, box_actors, robot_actor, robot_stage
from course_systems.pfm_hr.plots.sheets import contact_sheet, titled
from course_systems.pfm_hr.policy.rollout import Episode
from course_systems.pfm_hr.robot import CONTROL_HZ, Box

AZIMUTH = np.radians(-42)  # where the camera stands for stills, seen from a robot that faces +X
VIDEO_SIZE, VIDEO_FPS = (320, 320), 100 / 6  # a GIF counts in hundredths of a second


def draw_frames(
    qpos: np.ndarray,
    ghost: np.ndarray | None = None,
    size: tuple[int, int] = (240, 240),
    follow: float = 6.0,
    azimuth: float | None = AZIMUTH,
    boxes: Sequence[Box] = (),
) -> list[Image.Image]:
    """A picture of each pose (T, 36), with the `ghost` (T, 36) as its reference.

    The camera stands in the direction `azimuth`, and follows the robot, smoothed over `follow` frames.
    """
    cast = {"robot": robot_actor(qpos)} | ({} if ghost is None else {"reference": robot_actor(ghost)})
    scene = staged({"": cast | box_actors(boxes)}, azimuth=azimuth, follow=follow)
    return list(pictures(scene, range(len(qpos)), size, legend=size[0] > 200))


def watch_robots(motions: Mapping[str, Motion], alt: str, seconds: float = 4.0) -> None:
    """Play the first `seconds` of each motion under its title. One that ends early holds its last frame."""
    stages = {title: robot_stage(motion) for title, motion in motions.items()}
    longest = max(len(stage["robot"]) for stage in stages.values())
    watch_scene(staged(stages, min(round(seconds * CONTROL_HZ), longest), follow=10), alt)


def show_filmstrips(motions: Mapping[str, Motion], alt: str, every: float = 0.2, count: int = 6) -> None:
    """A row of `count` stills for each motion, `every` so many seconds apart, up to where it ends."""
    rows, wanted = {}, np.round(np.arange(count) * every * CONTROL_HZ).astype(int)
    stages = {title: robot_stage(motion) for title, motion in motions.items()}
    scene = staged(stages, wanted[-1] + 1, follow=0)
    for panel in scene.panels:
        frames = np.unique(wanted.clip(max=len(panel.actors[0]) - 1))
        stills = pictures(replace(scene, panels=[panel._replace(title="")]), frames, (150, 220), legend=False)
        rows[panel.title] = [
            titled(still, f"{at / CONTROL_HZ:.1f} s") for still, at in zip(stills, frames, strict=True)
        ]
    show_picture(contact_sheet(rows), alt)


def show_robot_poses(rows: Mapping[str, Any], alt: str) -> None:
    """A row of standing robots for each title's joint angles (N, 29), all at one scale."""
    poses = np.concatenate([robot.stand(numbers(joints)) for joints in rows.values()])
    drawn = iter(draw_frames(poses, None, (136, 180), 0))
    stills = {title: list(islice(drawn, len(joints))) for title, joints in rows.items()}
    show_picture(contact_sheet(stills), alt)


def write_video(path: Path, episode: Episode) -> None:
    """A GIF of the robot and its reference."""
    times = np.arange(0, max(len(episode.qpos) - 1, 1) / CONTROL_HZ, 1 / VIDEO_FPS)
    qpos, target = (poses_at(Clip("", poses, CONTROL_HZ), times) for poses in (episode.qpos, episode.target))
    scene, frames = (
        staged({"": robot_stage(replace(episode, qpos=qpos, target=target))}, follow=10),
        range(len(times)),
    )
    samples = list(pictures(scene, frames[:: 1 + len(frames) // 3], VIDEO_SIZE))
    with replacing(path) as scratch:
        scratch.write_bytes(gif_bytes(pictures(scene, frames, VIDEO_SIZE), VIDEO_FPS, 95, samples))
