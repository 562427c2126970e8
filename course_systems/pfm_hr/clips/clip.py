"""A motion of the G1: poses at a steady rate, which may repeat."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.spatial.transform import Rotation, Slerp

from course_systems.pfm_hr.robot import CONTROL_HZ, Box


@dataclass(frozen=True)
class Clip:
    name: str
    qpos: np.ndarray  # (T, 36): root position, root quaternion (wxyz), 29 joint angles
    fps: float
    cyclic: bool = False  # the last frame is the first again, further along the floor
    boxes: tuple[Box, ...] = ()  # what it jumps over
    on_floor: bool = False  # its heights are right as they are

    @property
    def joints(self) -> np.ndarray:
        """(T, 29) angles."""
        return self.qpos[:, 7:]

    @property
    def seconds(self) -> float:
        return (len(self.qpos) - 1) / self.fps


def poses_at(clip: Clip, times: np.ndarray) -> np.ndarray:
    """Poses (N, 36) at `times` (N,), in seconds. Past its end a cyclic clip goes on, and any other holds."""
    laps, times = np.divmod(times, clip.seconds) if clip.cyclic else (0 * times, times)
    frames = np.arange(len(clip.qpos))
    wanted = np.clip(times * clip.fps, 0, frames[-1])
    qpos = np.stack([np.interp(wanted, frames, column) for column in clip.qpos.T], axis=1)
    turns = Slerp(frames, Rotation.from_quat(clip.qpos[:, 3:7], scalar_first=True))
    qpos[:, 3:7] = turns(wanted).as_quat(scalar_first=True)
    qpos[:, :2] += laps[:, None] * (clip.qpos[-1, :2] - clip.qpos[0, :2])
    return qpos


def at_control_rate(clip: Clip, seconds: float | None = None, start: float = 0.0) -> Clip:
    """`seconds` of the clip (by default, the rest of it) from `start` on, at 30 frames a second."""
    seconds = clip.seconds - start if seconds is None else seconds
    times = start + np.arange(int(seconds * CONTROL_HZ + 1e-6) + 1) / CONTROL_HZ
    return replace(clip, qpos=poses_at(clip, times), fps=CONTROL_HZ, cyclic=False)


def without_seam(clip: Clip, jump: float = 0.2, seconds: float = 0.4) -> Clip:
    """If a cyclic clip ends over `jump` radians from where it began, ease its last `seconds` into place."""
    gap = clip.joints[0] - clip.joints[-1]
    if not clip.cyclic or np.abs(gap).max() <= jump:
        return clip
    times = np.arange(len(clip.qpos)) / clip.fps
    ease = np.clip(1 - (clip.seconds - times) / min(seconds, clip.seconds), 0, 1)
    qpos = clip.qpos.copy()
    qpos[:, 7:] += ease[:, None] * gap
    return replace(clip, qpos=qpos)
