"""Clips made ready to track: at the control rate, within the joint limits, on the floor, with velocities."""

import copy
from collections.abc import Sequence

import numpy as np
import torch
from scipy.spatial.transform import Rotation
from torch import Tensor

from course_lib.errors import CourseError
from course_systems.pfm_hr import g1, robot
from course_systems.pfm_hr.clips.clip import Clip, poses_at, without_seam
from course_systems.pfm_hr.devices.arrays import namespace, to_device
from course_systems.pfm_hr.robot import CONTROL_HZ, State

LOOK_AHEAD = (4, 10)  # the later frames that a policy is shown, in control steps


class Reference:
    """The frames of one or more clips, end to end. A cyclic clip is unrolled, to fit any episode."""

    def __init__(self, clips: Sequence[Clip], episode_seconds: float = 10.0) -> None:
        self.clips = list(clips)
        self.boxes = tuple(self.clips[0].boxes)
        if other := next((clip for clip in clips if tuple(clip.boxes) != self.boxes), None):
            raise CourseError(
                f"{other.name}: its boxes are not those of {clips[0].name}. Track it by itself."
            )
        self.episode_steps = round(episode_seconds * CONTROL_HZ)
        own = np.array([int(clip.seconds * CONTROL_HZ + 1e-6) for clip in clips])  # transitions in each clip
        steps = own + np.array([clip.cyclic for clip in clips]) * self.episode_steps
        parts = [_states(clip, count + 1 + max(LOOK_AHEAD)) for clip, count in zip(clips, steps, strict=True)]
        sizes = [len(part) for part in parts]
        first = np.cumsum([0, *sizes[:-1]])

        self.states = State.joined(parts)  # F frames
        self.clip_of = np.repeat(np.arange(len(parts)), sizes)  # (F,)
        self.last_frame = (first + steps)[self.clip_of]  # (F,): where each frame's clip runs out
        self.starts = [np.arange(at, at + count) for at, count in zip(first, own, strict=True)]  # per clip
        self.lift = robot.lift_out(self.states.qpos, self.boxes)  # (F,)

    def __getitem__(self, frames: np.ndarray) -> State:
        return self.states[frames]

    def placed_at(self, frames: np.ndarray) -> State:
        """Robots that copy `frames` (N,), velocities included, raised if they would be in the floor or a box."""
        state = self.states[frames]
        state.qpos[:, 2] += self.lift[frames]
        return state

    def episode_end(self, starts: np.ndarray) -> np.ndarray:
        """The frame at which time is up, for episodes that begin at `starts` (N,)."""
        return namespace(starts).minimum(starts + self.episode_steps, self.last_frame[starts])

    def to(self, device: torch.device) -> "Reference":
        """A copy whose frames are tensors there. An environment is wherever its reference is."""
        moved = copy.copy(self)
        moved.states = self.states.to(device)
        for table in ("clip_of", "last_frame", "lift"):
            setattr(moved, table, to_device(getattr(self, table), device))
        return moved


def _states(clip: Clip, count: int) -> State:
    """The first `count` frames at the control rate, with velocities by central differences."""
    clip, times = without_seam(clip), np.arange(count) / CONTROL_HZ
    earlier, later = times - 1 / CONTROL_HZ, times + 1 / CONTROL_HZ
    if not clip.cyclic:
        earlier, later = earlier.clip(0, clip.seconds), later.clip(0, clip.seconds)
    before, qpos, after = (poses_at(clip, moments) for moments in (earlier, times, later))
    for poses in (before, qpos, after):
        poses[:, 7:] = poses[:, 7:].clip(g1.LOWER, g1.UPPER)
    turns = [Rotation.from_quat(poses[:, 3:7], scalar_first=True) for poses in (before, after)]
    change = [(after - before)[:, :3], (turns[0].inv() * turns[1]).as_rotvec(), (after - before)[:, 7:]]
    qvel = np.concatenate(change, axis=1) / np.maximum(later - earlier, 1e-6)[:, None]
    if not clip.on_floor:
        # Clips float or sink a little. Even a runner is on the ground a quarter of the time.
        qpos[:, 2] -= np.quantile(robot.clearance(qpos[times <= clip.seconds]), 0.25)
    return State.of(qpos, qvel)


def reference_joints(reference: Reference) -> Tensor:
    """The joint angles (F, 29) of every frame."""
    return torch.from_numpy(reference.states.joints).float()
