"""Stepping many robots at once in MuJoCo, each under PD control."""

import copy
from collections.abc import Iterator
from contextlib import contextmanager

import mujoco
import numpy as np
from mujoco import rollout

from course_lib.errors import CourseError
from course_systems.pfm_hr import robot
from course_systems.pfm_hr.devices.arrays import namespace
from course_systems.pfm_hr.robot import CONTROL_HZ, PHYSICS_HZ, Box, State

TOP_SPEED = 500.0  # rad/s or m/s; anything faster is a numerical explosion
TIME, QPOS, QVEL = 0, slice(1, 37), slice(37, 72)  # the parts of MuJoCo's state vector


class Simulator:
    """Holds no robots of its own: states go in, and the states one control step later come out."""

    def __init__(self, physics_hz: int = PHYSICS_HZ, threads: int = 1, boxes: tuple[Box, ...] = ()) -> None:
        if physics_hz < CONTROL_HZ or physics_hz % CONTROL_HZ:
            raise CourseError(f"Physics cannot run at {physics_hz} Hz. Choose a multiple of {CONTROL_HZ}.")
        self.physics_hz, self.boxes = physics_hz, boxes
        self.substeps = physics_hz // CONTROL_HZ
        self.model = self.build()
        self.bodies: list[mujoco.MjModel] = []  # a model for each robot, where they differ
        self.data = [mujoco.MjData(self.model) for _ in range(threads)]
        self.pool = rollout.Rollout(nthread=threads if threads > 1 else 0)

    def build(self) -> mujoco.MjModel:
        return robot.model(self.physics_hz, self.boxes)

    def among(self, boxes: tuple[Box, ...]) -> "Simulator":
        """A simulator of this kind whose world has these boxes."""
        return self if boxes == self.boxes else type(self)(self.physics_hz, len(self.data), boxes)

    def with_bodies(self, bodies: list[mujoco.MjModel]) -> "Simulator":
        """A simulator of this kind that always steps one robot for each of `bodies`."""
        for body in bodies:
            mujoco.mj_setConst(body, self.data[0])  # what MuJoCo derives from the masses
        simulator = copy.copy(self)
        simulator.bodies = bodies
        return simulator

    def step(self, state: State, targets: np.ndarray) -> tuple[State, np.ndarray]:
        """Follow PD `targets` for 1/30 s. Returns the new state, and which robots (N,) blew up.

        `targets` is (N, 29), to be held throughout, or (N, substeps, 29). A robot that blew up is left still in
        its old pose, so that nothing downstream sees a NaN.
        """
        xp = namespace(targets)
        controls = targets if targets.ndim == 3 else xp.stack([targets] * self.substeps, axis=1)
        start = xp.concatenate([xp.zeros_like(state.qpos[:, :1]), state.qpos, state.qvel], axis=1)
        with _without_warnings():
            end = self.advance(start, controls)

        # When MuJoCo meets a bad number it restarts its clock or stops early, so the time comes out wrong.
        on_time = abs(end[:, TIME] - 1 / CONTROL_HZ) < 1e-6
        finite = xp.isfinite(end).all(axis=1) & xp.isfinite(controls).all(axis=(1, 2))
        slow = (abs(end[:, QVEL]) < TOP_SPEED).all(axis=1)
        blew_up = ~(on_time & finite & slow)

        start[:, QVEL] = 0
        end = xp.where(blew_up[:, None], start, end)
        return self.state_of(end[:, QPOS], end[:, QVEL]), blew_up

    def advance(self, start: np.ndarray, controls: np.ndarray) -> np.ndarray:
        """The physics: state vectors (N, 72) and PD targets (N, substeps, 29), to the next state vectors."""
        path, _ = self.pool.rollout(self.bodies or self.model, self.data, start, controls)
        return path[:, -1]

    def state_of(self, qpos: np.ndarray, qvel: np.ndarray) -> State:
        """The robots that a step has left in poses (N, 36) with velocities (N, 35)."""
        return State.of(qpos, qvel)


@contextmanager
def _without_warnings() -> Iterator[None]:
    """Otherwise MuJoCo logs each blow-up to a file in the working folder."""
    handler = mujoco.get_mju_user_warning()
    mujoco.set_mju_user_warning(lambda message: None)
    try:
        yield
    finally:
        mujoco.set_mju_user_warning(handler)
