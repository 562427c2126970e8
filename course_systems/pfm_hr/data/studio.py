"""Synthetic G1 clips, for when the recordings cannot be had: a walk, a squat and dances.

Each says where the pelvis and the feet go, and the legs' angles follow by inverse kinematics, so a
planted foot does not slide. They are drawn, not simulated: a robot that only copies them falls.
"""

from collections.abc import Callable

import numpy as np
from scipy.spatial.transform import Rotation

from course_systems.pfm_hr import g1, robot
from course_systems.pfm_hr.clips import Clip

FPS = 30
ANKLE_HEIGHT = 0.035  # above the sole
STANCE = 0.11  # from the midline to each foot
SIDES = (("left", 1), ("right", -1))


def walk(speed: float = 0.6, period: float = 1.0) -> Clip:
    """One stride, left foot first, at `speed` m/s."""
    phase = _phases(period)
    turn, stride, swing = 2 * np.pi * phase, speed * period, 0.4
    pelvis = np.stack(
        [stride * phase, -0.025 * np.sin(turn + 0.3), 0.745 - 0.008 * np.cos(2 * turn + 0.6)], axis=1
    )
    feet, upper = [], {"waist_yaw": 0.08 * np.cos(turn), "waist_pitch": 0.05 + 0 * turn}
    for (side, sign), delay in zip(SIDES, (0, 0.5), strict=True):
        laps, within = np.divmod(phase - delay, 1)
        along, height = _step(within / swing)
        forward = stride * (laps + delay + along - (1 - swing) / 2) - 0.01
        feet.append(np.stack([forward, np.full_like(phase, sign * 0.9 * STANCE), 0.07 * height], axis=1))
        upper[f"{side}_shoulder_pitch"] = 0.15 - sign * 0.35 * np.cos(turn)
        upper[f"{side}_shoulder_roll"] = sign * 0.22 + 0 * turn
        upper[f"{side}_elbow"] = 0.85 - sign * 0.2 * np.cos(turn)
    return _posed("studio_walk", pelvis, 0 * turn, feet, upper)


def squat(depth: float = 0.22, period: float = 2.4) -> Clip:
    """Down by `depth` metres and up again, with the arms reaching forward."""
    down = (1 - np.cos(2 * np.pi * _phases(period))) / 2
    pelvis = np.stack([-0.3 * depth * down, 0 * down, 0.77 - depth * down], axis=1)
    feet = [np.tile([-0.01, sign * 1.2 * STANCE, 0], (len(down), 1)) for _, sign in SIDES]
    upper = {"waist_pitch": 0.15 * down}
    for side, sign in SIDES:
        upper[f"{side}_shoulder_pitch"] = 0.1 - 1.7 * down
        upper[f"{side}_shoulder_roll"] = sign * (0.22 - 0.1 * down)
        upper[f"{side}_elbow"] = 1.1 + 0.1 * down
    return _posed("studio_squat", pelvis, 1.4 * depth * down, feet, upper)


def dance(seed: int = 0) -> Clip:
    """Eight beats of step-touch. The seed sets the tempo, the size of the steps and what the arms do."""
    random = np.random.default_rng(seed)
    beat, width, bounce = random.uniform(0.45, 0.6), random.uniform(0.14, 0.24), random.uniform(0.01, 0.025)
    beats = 8 * _phases(8 * beat)
    bar = beats % 4  # the left foot steps out, the right closes, the right steps back, the left closes
    steps = [_step((bar - count - 0.25) / 0.7) for count in range(4)]
    feet = [
        np.stack(
            [0 * bar - 0.01, sign * STANCE + width * (out[0] - back[0]), 0.06 * (out[1] + back[1])], axis=1
        )
        for sign, out, back in ((1, steps[0], steps[3]), (-1, steps[1], steps[2]))
    ]
    sway = width / 2 * (1 - np.cos(np.pi / 2 * (beats - 0.1)))
    lean = 0.045 * np.sqrt(2) * np.sin(np.pi / 2 * (beats - 1.1)) * np.abs(np.cos(np.pi * (beats - 0.6)))
    pelvis = np.stack([0 * bar, sway + lean, 0.735 - bounce * np.cos(2 * np.pi * (beats - 0.1))], axis=1)

    def wave(size: float) -> np.ndarray:
        """A swing over two, four or eight beats."""
        return (
            size
            * random.uniform(0.4, 1)
            * np.sin(2 * np.pi * (beats / random.choice([2, 4, 8]) + random.random()))
        )

    upper = {"waist_yaw": wave(0.4), "waist_roll": wave(0.12), "waist_pitch": 0.05 + wave(0.08)}
    reach, spread, twist, flick = wave(1), wave(1), wave(1), wave(1)
    for side, sign in SIDES:
        mirror = random.choice([1, sign])  # the arms move together, or take turns
        upper[f"{side}_shoulder_pitch"] = -0.6 + 0.9 * mirror * reach
        upper[f"{side}_shoulder_roll"] = sign * (0.75 + 0.5 * spread)
        upper[f"{side}_shoulder_yaw"] = sign * 0.5 * twist
        upper[f"{side}_elbow"] = 0.4 + 0.5 * mirror * reach + 0.3 * spread
        for axis, size in (("roll", 0.5 * sign), ("pitch", 0.3), ("yaw", 0.2 * sign)):
            upper[f"{side}_wrist_{axis}"] = size * flick
    return _posed("studio_dance" if seed == 0 else f"studio_dance_{seed}", pelvis, 0 * bar, feet, upper)


SKILLS: dict[str, Callable[[], Clip]] = {"studio_walk": walk, "studio_squat": squat, "studio_dance": dance}


def _phases(period: float) -> np.ndarray:
    """From 0 to 1 inclusive, in about `period` seconds."""
    return np.linspace(0, 1, round(period * FPS) + 1)


def _step(progress: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """How far along and how high a foot is, each from 0 to 1. It swings while `progress` goes from 0 to 1."""
    angle = np.pi * progress.clip(0, 1)
    return (1 - np.cos(angle)) / 2, np.sin(angle) ** 2


def _posed(
    name: str, pelvis: np.ndarray, pitch: np.ndarray, soles: list[np.ndarray], upper: dict[str, np.ndarray]
) -> Clip:
    """The cyclic clip with this pelvis path (T, 3) and pitch (T,), with flat feet at `soles` (2 × (T, 3))."""
    qpos = np.zeros((len(pelvis), 36))
    qpos[:, :3] = pelvis
    qpos[:, 3:7] = Rotation.from_rotvec(pitch[:, None] * [0, 1, 0]).as_quat(scalar_first=True)
    for joint, angles in upper.items():
        qpos[:, 7 + g1.JOINTS.index(joint)] = angles
    ankles = np.stack(soles, axis=1) + [0, 0, ANKLE_HEIGHT]  # (T, 2, 3)

    def miss(angles: np.ndarray) -> np.ndarray:
        """Set each leg's hip pitch, hip roll and knee (T, 2, 3), and say how far off the ankles are."""
        hip, roll, knee = np.moveaxis(angles, -1, 0)
        legs = [hip, roll, 0 * hip, knee, -(hip + knee + pitch[:, None]), -roll]  # the ankle undoes the rest
        qpos[:, 7:19] = np.stack(legs, axis=-1).reshape(-1, 12)
        return robot.body_positions(qpos)[:, g1.FEET] - ankles

    angles = np.tile([-0.5, 0.0, 1.0], (len(qpos), 2, 1))
    for _ in range(5):  # Newton's method, with slopes by finite differences
        error = miss(angles)
        slopes = np.stack([miss(angles + 1e-4 * nudge) - error for nudge in np.eye(3)], axis=-1) / 1e-4
        angles -= np.linalg.solve(slopes, error[..., None])[..., 0]
    miss(angles)
    qpos[:, 7:] = qpos[:, 7:].clip(g1.LOWER, g1.UPPER)
    return Clip(name, qpos, FPS, cyclic=True)
