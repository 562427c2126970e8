"""From a policy's actions to the targets of the joints' PD controllers."""

from typing import Literal

import numpy as np

from course_lib.exercise import exercise
from course_systems.pfm_hr import g1
from course_systems.pfm_hr.devices.arrays import constant
from course_systems.pfm_hr.robot import State

ActionKind = Literal["residual", "absolute"]

# Radians per unit of action. The policy explores with unit variance, so this is also the size of its noise.
RESIDUAL_SCALE = np.array([{g1.WRIST: 0.04, g1.ARM: 0.08}.get(link.motor, 0.14) for link in g1.LINKS])
# ADD's actions span 1.4 times a joint's larger limit, and their noise is 0.05 of that.
ABSOLUTE_NOISE = 0.05
ABSOLUTE_SCALE = ABSOLUTE_NOISE * 1.4 * np.maximum(-g1.LOWER, g1.UPPER)
ACTION_BOUND = 1 / ABSOLUTE_NOISE  # a policy is penalised for means beyond it


@exercise
def pd_torque(target: np.ndarray, angle: np.ndarray, speed: np.ndarray, motor: g1.Motor) -> np.ndarray:
    """The torques that pull joints at `angle`, turning at `speed`, towards `target`. All have one shape.

    `motor.kp` and `motor.kd` are the gains, and `motor.torque` is the limit in either direction.
    MuJoCo's position actuators apply this same law at every physics step.
    """
    return np.clip(motor.kp * (target - angle) - motor.kd * speed, -motor.torque, motor.torque)


def pd_targets(actions: np.ndarray, goal: State, kind: ActionKind) -> np.ndarray:
    """PD targets (N, 29) for `actions` (N, 29), when the next reference frame is `goal`.

    A residual action corrects the reference. The velocity term cancels the drag of the controller's
    damping on a joint that moves as it should. An absolute action has to supply the whole angle.
    """
    if kind == "absolute":
        return constant(ABSOLUTE_SCALE, actions) * actions
    lead, scale = constant(g1.KD / g1.KP, actions), constant(RESIDUAL_SCALE, actions)
    return goal.joints + lead * goal.joint_velocities + scale * actions
