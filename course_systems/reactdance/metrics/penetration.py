"""Whether two dancers pass through each other: a proxy for the interpenetration rate (IPR).

The paper's IPR is measured on body meshes. Here a body is a few capsules, and a capsule is all the points
within some radius of a line segment. Forearms and hands have none, because partners hold each other.
"""

import torch
from torch import Tensor

from course_lib.exercise import exercise
from course_lib.motion.skeleton import JOINT

# The joints at the two ends, and the radius in metres. They are slim, so that a touch is not an overlap.
CAPSULES = [("pelvis", "spine3", 0.10), ("neck", "head", 0.07)] + [
    (f"{side}_{start}", f"{side}_{end}", radius)
    for side in ("left", "right")
    for start, end, radius in [("hip", "knee", 0.06), ("knee", "ankle", 0.04), ("shoulder", "elbow", 0.035)]
]


@exercise
def nearest_on_segment(point: Tensor, start: Tensor, end: Tensor) -> Tensor:
    """The place on the segment from `start` to `end` that is nearest to `point`.

    All are (..., 3), and broadcast together. A segment of no length gives its one point.
    """
    along = end - start
    share = ((point - start) * along).sum(-1) / along.square().sum(-1).clamp(min=1e-12)
    return start + share.clamp(0, 1)[..., None] * along


def segment_distance(a: Tensor, b: Tensor, c: Tensor, d: Tensor) -> Tensor:
    """The shortest distance (...) between the segments ab and cd, whose ends are (..., 3)."""
    axis = torch.nn.functional.normalize(d - c, dim=-1)

    def end_on(point: Tensor) -> Tensor:  # seen along cd, that whole line is the origin
        return point - c - ((point - c) * axis).sum(-1, keepdim=True) * axis

    near, far = end_on(a), end_on(b)
    travelled = (nearest_on_segment(torch.zeros_like(near), near, far) - near).norm(dim=-1, keepdim=True)
    on_ab = a + (b - a) * travelled / (far - near).norm(dim=-1, keepdim=True).clamp(min=1e-12)
    on_cd = nearest_on_segment(on_ab, c, d)  # on_ab is nearest to the endless line; now respect its ends
    return (nearest_on_segment(on_cd, a, b) - on_cd).norm(dim=-1)


@exercise
def clearance(leader: Tensor, follower: Tensor) -> Tensor:
    """The narrowest gap (frames,), in metres, between two bodies (frames, 22, 3). Negative is an overlap.

    Each of CAPSULES names the joints at its ends, and its radius. Every one of his is tried against every one of hers.
    """
    starts, ends = [JOINT[start] for start, _, _ in CAPSULES], [JOINT[end] for _, end, _ in CAPSULES]
    radii = leader.new_tensor([radius for _, _, radius in CAPSULES])
    distances = segment_distance(
        leader[:, starts, None], leader[:, ends, None], follower[:, None, starts], follower[:, None, ends]
    )  # (frames, 8, 8)
    return (distances - radii[:, None] - radii).amin((1, 2))


def penetration_rate(leader: Tensor, follower: Tensor) -> float:
    """The percentage of frames in which two bodies (frames, 22, 3) overlap."""
    return 100 * (clearance(leader, follower) < 0).float().mean().item()
