"""How episodes went: success, tracking errors, and the cause of a fall."""

from collections.abc import Sequence

import numpy as np
from scipy.spatial.transform import Rotation

from course_systems.pfm_hr import robot
from course_systems.pfm_hr.env.reward import has_failed
from course_systems.pfm_hr.policy.rollout import Episode
from course_systems.pfm_hr.robot import CONTROL_HZ, State, angle_between


def measure(episodes: Sequence[Episode]) -> dict[str, float]:
    """The share of episodes that finished, their mean length, and mean errors over all their frames."""
    qpos = np.concatenate([episode.qpos[1:] for episode in episodes])
    target = np.concatenate([episode.target[1:] for episode in episodes])
    bodies, wanted = (robot.body_positions(poses) - poses[:, None, :3] for poses in (qpos, target))
    depth = -robot.clearance(qpos, feet_only=True)
    turns = [Rotation.from_quat(poses[:, 3:7], scalar_first=True) for poses in (qpos, target)]
    return {
        "success": float(np.mean([not episode.failed for episode in episodes])),
        "seconds": len(qpos) / len(episodes) / CONTROL_HZ,
        "joint_error_rad": float(np.abs(qpos - target)[:, 7:].mean()),
        "body_error_m": float(np.linalg.norm(bodies - wanted, axis=-1).mean()),  # relative to the root
        "root_error_m": float(np.linalg.norm((qpos - target)[:, :3], axis=-1).mean()),
        "root_error_rad": float((turns[0].inv() * turns[1]).magnitude().mean()),
        "foot_sink_m": float(depth[depth > 0].mean()) if (depth > 0).any() else 0.0,  # while on the floor
    }


def why_it_failed(episode: Episode) -> str:
    """Which rule of `has_failed` ended the episode, and how demanding the clip's last second was."""
    state, target = (State.of(poses[-1:], np.zeros((1, 35))) for poses in (episode.qpos, episode.target))
    offset, angle = (state.position - target.position)[0], angle_between(state.rotation, target.rotation)[0]
    if not has_failed(state, target)[0]:
        return "the simulation blew up"
    height, side = abs(offset[2]), "high" if offset[2] > 0 else "low"
    causes = {  # each as a share of what `has_failed` allows
        f"its pelvis was {height:.2f} m too {side}": height / 0.25,
        f"it had tipped or turned {np.degrees(angle):.0f}° away from the clip": angle,
        f"it had strayed {np.linalg.norm(offset):.1f} m from the clip's path": np.linalg.norm(offset),
    }
    last = episode.target[-CONTROL_HZ - 1 :]
    turns = Rotation.from_quat(last[:, 3:7], scalar_first=True)
    speed = CONTROL_HZ * np.linalg.norm(np.diff(last[:, :3], axis=0), axis=1).max()
    spin = CONTROL_HZ * np.degrees((turns[:-1].inv() * turns[1:]).magnitude().max())
    return (
        f"{max(causes, key=lambda cause: causes[cause])}. In the second before, the clip moves at up to "
        f"{speed:.1f} m/s and turns at up to {spin:.0f}° a second"
    )
