"""Mirror images of poses and clips, which double a corpus."""

from dataclasses import replace

import numpy as np

from course_systems.pfm_hr import g1
from course_systems.pfm_hr.clips import Clip


def mirror_joints(joints: np.ndarray) -> np.ndarray:
    """Joint angles (..., 29) as seen in a mirror: the sides swap, and turns about x and z change sign."""
    swapped = [
        name.replace("left", "right") if "left" in name else name.replace("right", "left")
        for name in g1.JOINTS
    ]
    signs = [1 if link.axis == "y" else -1 for link in g1.LINKS]
    return joints[..., [g1.JOINTS.index(name) for name in swapped]] * signs


def mirror_clip(clip: Clip) -> Clip:
    """The clip as seen in a mirror that stands along the world's x axis."""
    root = clip.qpos[:, :7] * [1, -1, 1, 1, -1, 1, -1]
    return replace(clip, name=f"{clip.name}, mirrored", qpos=np.hstack([root, mirror_joints(clip.joints)]))
