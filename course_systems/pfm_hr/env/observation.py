"""What the policy sees: its own body, and where the reference goes next.

Every vector is given along the robot's own axes, so it does not matter where on the floor it stands or
which way it faces. Nothing names the clip or the time, so one policy can track many clips.
"""

import numpy as np

from course_systems.pfm_hr import g1
from course_systems.pfm_hr.clips import Reference
from course_systems.pfm_hr.clips.reference import LOOK_AHEAD
from course_systems.pfm_hr.devices.arrays import constant, namespace
from course_systems.pfm_hr.robot import State

SEEN = [index for index, name in enumerate(g1.JOINTS) if "wrist" not in name]  # wrists barely affect balance
LOWER_BODY = slice(0, 15)  # legs and waist
OBSERVATION_SIZE = 159


def observe(state: State, reference: Reference, frames: np.ndarray) -> np.ndarray:
    """Observations (N, 159) for robots that should now be at `frames` (N,) of the reference."""
    xp, seen = namespace(frames), constant(SEEN, frames)
    now, goal = reference[frames], reference[frames + 1]

    def local(vectors: np.ndarray) -> np.ndarray:
        """(N, 3) or (N, K, 3) along the world's axes, to (N, 3K) along the root's."""
        return (vectors.reshape(len(state), -1, 3) @ state.rotation).reshape(len(state), -1)

    def facing(other: State) -> np.ndarray:
        """(N, 6): the other root's forward and upward axes."""
        return local(other.rotation[:, :, ::2].swapaxes(1, 2))

    def foot_heights(body: State) -> np.ndarray:
        return body.position[:, 2:] + body.limbs[:, :2, 2]

    parts = [
        state.position[:, 2:],
        state.rotation[:, 2],  # which way is up
        local(state.velocity),
        state.spin,
        state.joints[:, seen],
        state.joint_velocities[:, seen],
        local(state.limbs[:, :2]),
        foot_heights(state),
        (goal.joints - state.joints)[:, seen],
        goal.joint_velocities[:, LOWER_BODY],
        local(now.position - state.position),
        facing(now),
        local(goal.velocity - state.velocity),
        goal.spin - state.spin,
        local(now.limbs[:, :2] - state.limbs[:, :2]),
        foot_heights(goal),
    ]
    for steps in LOOK_AHEAD:
        later = reference[frames + steps]
        parts += [local(later.position - now.position), facing(later), local(later.limbs[:, :2])]
        parts += [foot_heights(later)]
    return xp.asarray(xp.concatenate(parts, axis=1), dtype=xp.float32)
