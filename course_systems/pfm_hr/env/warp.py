"""The same physics on a GPU, in MuJoCo Warp."""

import copy
from typing import Any

import mujoco
import numpy as np

from course_lib.errors import CourseError
from course_lib.training import distributed
from course_systems.pfm_hr.env.simulator import QPOS, QVEL, TIME, Simulator
from course_systems.pfm_hr.robot import State


class WarpSimulator(Simulator):
    """The same physics in MuJoCo Warp, on this process's GPU; or on the CPU, slowly, if there is none.

    Warp computes in 32 bits, and with Newton's solver. Its first step compiles for about a minute.
    """

    worlds: Any = None  # Warp's data, for as many robots as the last step had

    def build(self) -> mujoco.MjModel:
        model = copy.copy(super().build())
        model.opt.solver = mujoco.mjtSolver.mjSOL_NEWTON
        return model

    def with_bodies(self, bodies: list[mujoco.MjModel]) -> Simulator:
        raise CourseError("Bodies are randomised on the CPU only. Set physics=mujoco, or randomise=false.")

    def advance(self, start: np.ndarray, controls: np.ndarray) -> np.ndarray:
        try:
            import mujoco_warp
            import warp
        except ImportError:
            raise CourseError(
                "MuJoCo Warp is not installed. Run `pip install mujoco-warp`, or set physics=mujoco."
            ) from None
        device = distributed.device()
        with warp.ScopedDevice(str(device) if device.type == "cuda" else "cpu"):
            if self.worlds is None or self.worlds.nworld != len(start):
                self.warp_model, self.graph = mujoco_warp.put_model(self.model), None
                self.worlds = mujoco_warp.make_data(self.model, len(start), nconmax=64, njmax=320)
                if device.type == "cuda":  # a step is hundreds of kernels, and a graph launches them as one
                    with warp.ScopedCapture() as capture:
                        mujoco_warp.step(self.warp_model, self.worlds)
                    self.graph = capture.graph
            parts = (self.worlds.time, self.worlds.qpos, self.worlds.qvel)
            for part, values in zip(parts, (start[:, TIME], start[:, QPOS], start[:, QVEL]), strict=True):
                part.assign(values.astype(np.float32))
            self.worlds.qacc_warmstart.zero_()  # so that a step depends on its arguments alone
            for targets in controls.swapaxes(0, 1):
                self.worlds.ctrl.assign(targets.astype(np.float32))
                if self.graph:
                    warp.capture_launch(self.graph)
                else:
                    mujoco_warp.step(self.warp_model, self.worlds)
            return np.column_stack([part.numpy() for part in parts]).astype(float)

    def state_of(self, qpos: np.ndarray, qvel: np.ndarray) -> State:
        """Warp finds the limbs too. One robot at a time on the CPU, that would take longer than the physics."""
        import mujoco_warp
        import warp

        with warp.ScopedDevice(self.worlds.qpos.device):
            self.worlds.qpos.assign(qpos.astype(np.float32))
            mujoco_warp.kinematics(self.warp_model, self.worlds)
            bodies = self.worlds.xpos.numpy()[:, 1:]  # (N, B, 3), without the world itself
        return State.of(qpos, qvel, bodies)
