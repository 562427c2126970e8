"""Moving figures, packed for the canvas player in stage.js that the course's HTML pages share."""

import base64
import json
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from course_lib.motion.couples import Couple
from course_lib.motion.skeleton import HEAD, NECK, PARENTS
from course_lib.viz.style import FOLLOWER, LEADER


class Figure(NamedTuple):
    points: np.ndarray  # (frames, P, 3), in metres
    bones: list[tuple[int, int, str, float]]  # two of the points, a colour, and a thickness in metres


def stage_script() -> str:
    """JavaScript that defines `makeStage(canvas, cast)`."""
    return Path(__file__).with_name("stage.js").read_text(encoding="utf-8")


def dancer_figure(joints: np.ndarray, colour: str) -> Figure:
    """A stick figure for `joints` (frames, 22, 3)."""
    skull = joints[:, [HEAD]] + np.array([[0.8], [1.2]]) * (joints[:, [HEAD]] - joints[:, [NECK]])
    bones = [(parent, joint, colour, 0.045) for joint, parent in enumerate(PARENTS) if joint]
    return Figure(np.concatenate([joints, skull], axis=1), [*bones, (22, 23, colour, 0.16)])


def couple_azimuth(couple: Couple) -> float:
    """Where a camera should stand to look across the couple as they begin."""
    x, y, _ = (couple.follower[0, 0] - couple.leader[0, 0]).tolist()
    return float(np.arctan2(y, x)) - 1.3


def couple_cast(couple: Couple) -> str:
    dancers = [dancer_figure(couple.leader.numpy(), LEADER), dancer_figure(couple.follower.numpy(), FOLLOWER)]
    return cast_json(dancers, couple_azimuth(couple))


def cast_json(figures: Sequence[Figure], azimuth: float) -> str:
    """The `cast` for `makeStage`. The camera follows the figures' first points."""
    centres = np.mean([figure.points[:, 0] for figure in figures], axis=0) * [1, 1, 0]
    points = np.concatenate([figure.points for figure in figures], axis=1) - centres[:, None]
    firsts = np.cumsum([0] + [figure.points.shape[1] for figure in figures]).tolist()
    bones = [
        (at + a, at + b, *look) for at, f in zip(firsts, figures, strict=False) for a, b, *look in f.bones
    ]
    packed = {
        "centres": centres[:, :2].astype("<f4"),
        "points": (1000 * points).round().clip(-32_000, 32_000).astype("<i2"),
    }
    text = {name: base64.b64encode(array.tobytes()).decode() for name, array in packed.items()}
    return json.dumps(text | {"bones": bones, "azimuth": azimuth})
