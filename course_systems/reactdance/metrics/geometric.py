"""The geometric features: 32 yes-or-no questions about a body, and how often each answer is yes.

They are Müller's relational features, as dance papers use them. Here the frame rate and the up axis are the
data's own; the published code assumes 120 frames a second and Y up, whatever it is given.
"""

import torch
import torch.nn.functional as F
from torch import Tensor

from course_lib.motion.skeleton import JOINT_NAMES, mirrored
from course_systems.reactdance.metrics.features import rate_of_change, window_means

ARM = 0.257  # metres: an upper arm, the unit of most thresholds


def geometric_features(joints: Tensor) -> Tensor:
    """The share of each window of a motion (frames, 22, 3) in which each answer is yes: (windows, 32)."""
    return window_means(torch.stack(list(geometric_answers(joints).values()), dim=1).to(joints))


def geometric_answers(joints: Tensor) -> dict[str, Tensor]:
    """Each question by name, with its Boolean answer for every frame (frames,)."""
    left = {f"left {name}": answer for name, answer in _left_side(joints).items()}
    right = {f"right {name}": answer for name, answer in _left_side(mirrored(joints)).items()}
    return left | right | _whole_body(joints)


def _left_side(joints: Tensor) -> dict[str, Tensor]:
    at = dict(zip(JOINT_NAMES, joints.unbind(1), strict=True))
    pelvis, neck, wrist, ankle = at["pelvis"], at["neck"], at["left_wrist"], at["left_ankle"]
    shoulder, elbow, hip, knee = at["left_shoulder"], at["left_elbow"], at["left_hip"], at["left_knee"]
    other_wrist, other_hip = at["right_wrist"], at["right_hip"]
    forward = torch.linalg.cross(neck - pelvis, other_hip - hip)
    behind_other_leg = torch.linalg.cross(at["right_foot"] - pelvis, other_hip - pelvis)
    lowest = joints[..., 2].amin(1)
    return {
        "wrist moves forward": _along(rate_of_change(wrist - pelvis), forward) > 1.8 * ARM,
        "wrist above neck": _along(wrist - neck, neck - at["spine3"]) > 0.2 * ARM,
        # The published code measures the chest here, though its call names the wrist.
        "wrist rises": _along(rate_of_change(wrist - at["spine3"]), at["spine3"] - at["spine1"]) > 1.8 * ARM,
        "elbow bent": _degrees(shoulder - elbow, wrist - elbow) < 110,
        "wrist moves out": _along(rate_of_change(wrist - other_wrist), pelvis - other_wrist) > 1.4 * ARM,
        "wrist fast": rate_of_change(wrist).norm(dim=-1) > 2.5 * ARM,
        "ankle behind other leg": _along(ankle - pelvis, behind_other_leg) > 0.38 * ARM,
        "ankle raised": ankle[:, 2] - lowest > 1.2 * ARM,
        "knee bent": _degrees(hip - knee, ankle - knee) < 110,
        "ankle fast": rate_of_change(ankle).norm(dim=-1) > 2.5 * ARM,
        "arm lifted": _degrees(elbow - shoulder, pelvis - neck) > 25,
        "thigh lifted": _degrees(knee - hip, pelvis - neck) > 50,
        "wrist low": wrist[:, 2] - lowest < 1.2 * ARM,
    }


def _whole_body(joints: Tensor) -> dict[str, Tensor]:
    at = dict(zip(JOINT_NAMES, joints.unbind(1), strict=True))
    pelvis, neck = at["pelvis"], at["neck"]
    wrists, ankles, shoulders, hips = (
        at[f"left_{part}"] - at[f"right_{part}"] for part in ("wrist", "ankle", "shoulder", "hip")
    )
    backward = torch.linalg.cross(neck - at["right_ankle"], ankles)
    return {
        "wrists wide": _along(wrists, shoulders) > 0.98,
        "wrists separate": _along(rate_of_change(wrists), wrists) > 1.4 * ARM,
        "ankles wide": _along(ankles, hips) > 0.25,
        "pelvis behind": _along(pelvis - neck, backward) > 0.5 * ARM,
        "spine level": (_degrees(neck - pelvis, joints.new_tensor([0, 0, 1])) - 90).abs() < 20,
        "pelvis fast": rate_of_change(pelvis).norm(dim=-1) > 2.3 * ARM,
    }


def _along(vector: Tensor, direction: Tensor) -> Tensor:
    return (vector * F.normalize(direction, dim=-1)).sum(-1)


def _degrees(a: Tensor, b: Tensor) -> Tensor:
    return F.cosine_similarity(a, b, dim=-1).clamp(-1, 1).acos().rad2deg()
