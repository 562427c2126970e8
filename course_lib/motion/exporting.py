"""From the course's motion to a BVH clip, on somebody else's skeleton or on the course's own.

A file's rest pose can be anything, so it is not used. Instead each of the file's joints rides on one part of
the body, and the imported clip shows how it sits there: joint's orientation = part's orientation @ mount.
"""

from dataclasses import replace

import numpy as np
import scipy
import torch
from scipy.ndimage import maximum_filter1d
from torch import Tensor

from course_lib.errors import CourseError
from course_lib.motion.bvh import Bvh, Joint, channel_values, joint_columns, joint_positions, local_pose
from course_lib.motion.ik import CHEST, fit_body, part_orientations, spine_fractions
from course_lib.motion.importing import AXES, Imported
from course_lib.motion.kinematics import forward_kinematics, local_rotations, offsets_from
from course_lib.motion.limbs import chain
from course_lib.motion.rigs import Rig, pick_joints
from course_lib.motion.rotations import matrix_from_6d, matrix_to_6d, nearest_rotation, swing
from course_lib.motion.skeleton import (
    ANKLES,
    COLLARS,
    ELBOWS,
    FPS,
    HEAD,
    HIPS,
    JOINT_NAMES,
    KNEES,
    NECK,
    OFFSETS,
    PARENTS,
    PELVIS,
    SHOULDERS,
    SPINE,
    TOES,
    WRISTS,
    rest_pose,
)
from course_lib.motion.timing import resample_smoothly, sample_at, smoothed

_POSITION = ("Xposition", "Yposition", "Zposition")
_ROTATION = ("Zrotation", "Xrotation", "Yrotation")
LIMB_BONES = list(zip(HIPS + KNEES + SHOULDERS + ELBOWS, KNEES + ANKLES + ELBOWS + WRISTS, strict=True))
_SAMPLES = 500  # frames of the imported clip that the mounts are averaged over
_SOFT_FLOOR = 0.025  # metres. The floor is the toes' typical height, so real ones dip below it too.


def export_motion(joints: Tensor, like: Imported, steady_trunk: bool = True) -> Bvh:
    """Motion (frames, 22, 3) on the skeleton of `like`, with its units, axes, floor, rate and frame count.

    Motion that is longer than `like.joints` is cut, and motion that is shorter holds its last pose. Joints
    that 22 positions say nothing about, such as the head, hands and fingers, keep the clip's average pose.
    Motion that is on fixed bones already needs no `steady_trunk`, and is crisper without.
    """
    require_motion(joints)
    joints = joints[torch.arange(len(like.joints)).clamp(max=len(joints) - 1)]
    clip, axes = like.clip, AXES[like.up]
    frames = np.unique(np.linspace(like.opening, len(clip.values) - 1, _SAMPLES).round().astype(int))
    rotations, offsets = local_pose(replace(clip, values=clip.values[frames]))
    usual, bones = nearest_rotation(rotations.mean(0)), offsets.median(0).values  # (J, 3, 3), (J, 3)
    rides_on = _parts_ridden(like, bones)

    times = torch.from_numpy(frames * clip.frame_time * FPS)
    parts = sample_at(part_orientations(like.joints), times)  # (samples, 22, 3, 3)
    seen = axes @ forward_kinematics(rotations, offsets, clip.parents)[1]  # (samples, J, 3, 3)
    mounts = {j: nearest_rotation((parts[:, part].mT @ seen[:, j]).mean(0)) for j, part in rides_on.items()}
    rest = pick_joints(_t_pose(like, mounts, usual, bones)[0][None], like.rig)[0]
    for top, end in LIMB_BONES:  # averaging leaves a limb slightly off its line
        mounts[like.rig[top][0]] = swing(rest[end] - rest[top], OFFSETS[end]) @ mounts[like.rig[top][0]]
    places, at_rest = _t_pose(like, mounts, usual, bones)
    joints = _with_steady_trunk(joints) if steady_trunk else joints
    positions, orientations = fit_body(joints, pick_joints(places[None], like.rig)[0])

    def in_world(joint: int) -> Tensor:
        """The orientation of one of the file's joints, or for -1 of the file's world, in the course's axes."""
        riders = [above for above in chain(clip.parents, joint) if above in rides_on]
        fixed = at_rest[joint] if joint >= 0 else axes
        return orientations[:, rides_on[riders[-1]]] @ fixed if riders else fixed

    def at_file_rate(motion: Tensor) -> Tensor:
        return resample_smoothly(motion, FPS, 1 / clip.frame_time, len(clip.values))

    pelvis = like.rig[PELVIS][0]
    mover = _mover(clip, pelvis)
    floor = (like.floor + like.drift)[:, None] * torch.tensor([0, 0, 1])
    travel = (positions[:, PELVIS] + floor - places[pelvis]) / like.scale

    hierarchy, columns = [], []
    for index, joint in enumerate(clip.joints):
        rotation, offset = usual[index][None], bones[index][None]
        if index in rides_on:
            joint = _with_channels(joint, _ROTATION)
            rotation = matrix_from_6d(at_file_rate(matrix_to_6d(in_world(joint.parent).mT @ in_world(index))))
        if index == mover:
            joint = _with_channels(joint, _POSITION)
            offset = offset + at_file_rate(travel) @ in_world(joint.parent)
        hierarchy.append(joint)
        columns += [
            np.broadcast_to(column, len(clip.values)) for column in joint_columns(joint, rotation, offset)
        ]
    return Bvh(tuple(hierarchy), np.stack(columns, axis=1), clip.frame_time)


def _mover(clip: Bvh, pelvis: int) -> int:
    """The joint whose position channels carry the body across the floor."""
    movers = [j for j in chain(clip.parents, pelvis) if set(_POSITION) <= set(clip.joints[j].channels)]
    return movers[-1] if movers else 0


def lowest_points(clip: Bvh, like: Imported) -> Tensor:
    """The height (frames,) in metres of the lowest joint or tip of a clip on the skeleton of `like`."""
    return _heights(clip, like) - like.floors


def _heights(clip: Bvh, like: Imported) -> Tensor:
    return (joint_positions(clip) @ AXES[like.up][2]).amin(1) * like.scale


def floor_lift(lowest: Tensor, fps: float, soles: float = 0) -> Tensor:
    """A smooth lift (T,) that keeps a body's `lowest` point (T,) from sinking below its `soles`, all in metres."""
    depth = (min(soles, -_SOFT_FLOOR) - lowest).clamp(min=0)
    reach = max(1, round(0.2 * fps))  # frames. The blur reaches no farther than the maximum.
    return smoothed(torch.from_numpy(maximum_filter1d(depth.numpy(), 2 * reach + 1)), reach / 4)


def out_of_the_floor(clip: Bvh, like: Imported) -> Bvh:
    """An exported clip in the same poses, lifted smoothly wherever it would sink through the floor of `like`.

    A file's bones are not the dancer's, so a pose that clears the floor on hers may not clear it on these.
    """
    some = slice(None, None, 1 + len(like.clip.values) // _SAMPLES)
    soles = (
        _heights(like.clip.excerpt(some), like) - like.floors[some]
    ).median()  # tips may be under the toes
    lift = floor_lift(lowest_points(clip, like), like.fps, float(soles)) / like.scale

    mover, up = _mover(clip, like.rig[PELVIS][0]), AXES[like.up][2]
    if (parent := clip.parents[mover]) >= 0:
        first = replace(clip, values=clip.values[:1])
        up = up @ forward_kinematics(*local_pose(first), clip.parents)[1][0, parent]
    values, start = clip.values.copy(), sum(len(joint.channels) for joint in clip.joints[:mover])
    for axis, name in enumerate(_POSITION):
        values[:, start + clip.joints[mover].channels.index(name)] += (lift * up[axis]).numpy()
    return replace(clip, values=values)


def to_bvh(joints: Tensor) -> Bvh:
    """Motion (frames, 22, 3) on the course's own skeleton: SMPL's names, centimetres, Y up, 30 fps."""
    require_motion(joints)
    positions, orientations = fit_body(joints, rest_pose())
    axes = AXES["Y"]
    rotations = axes.T @ local_rotations(orientations, PARENTS) @ axes
    return posed_skeleton(rotations, 100 * positions[:, PELVIS] @ axes, 100 * OFFSETS @ axes, "Y", FPS)[0]


def tips_out_of_the_floor(joints: Tensor) -> Tensor:
    """Motion (frames, 22, 3), lifted smoothly wherever `to_bvh` would put the tip of a pointed foot under the floor."""
    lowest = joint_positions(to_bvh(joints))[..., 1].amin(1) / 100  # (frames,), in metres
    return joints + floor_lift(lowest, FPS)[:, None, None] * joints.new_tensor([0, 0, 1])


def posed_skeleton(rotations: Tensor, root: Tensor, bones: Tensor, up: str, fps: float) -> tuple[Bvh, Rig]:
    """A clip of the 22 joints under SMPL's names, and where in it each is.

    rotations: (T, 22, 3, 3), local. root: (T, 3), the pelvis's path. bones: (22, 3), offsets at rest.
    """
    hierarchy: list[Joint] = []
    sources: list[int] = []  # which of the 22 each entry is; a file lists them branch by branch
    vertical = AXES[up][2].abs()
    turns_first = tuple(f"{axis}rotation" for axis in {"X": "XYZ", "Y": "YXZ", "Z": "ZXY"}[up[-1]])

    def add(joint: int, parent: int) -> None:
        index, offset = len(hierarchy), bones[joint]
        channels = _ROTATION if parent >= 0 else (*_POSITION, *turns_first)
        hierarchy.append(Joint(JOINT_NAMES[joint], parent, _rounded(offset), channels))
        sources.append(joint)
        for child in (child for child, above in enumerate(PARENTS) if above == joint):
            add(child, index)
        if joint not in PARENTS:
            tip = offset * (0.4 * (1 - vertical) if joint in TOES else 2 if joint == HEAD else 0.4)
            hierarchy.append(Joint("", index, _rounded(tip)))
            sources.append(joint)

    add(PELVIS, -1)
    values = channel_values(tuple(hierarchy), rotations[:, sources], offsets_from(root, bones)[:, sources])
    return Bvh(tuple(hierarchy), values, 1 / fps), [(sources.index(joint),) * 2 for joint in range(22)]


def _with_steady_trunk(joints: Tensor) -> Tensor:
    """The trunk's bones are short, so on fixed bones their jitter would swing the limbs. Filter it out."""
    if len(joints) < 7:
        return joints
    trunk, steady = [PELVIS, *HIPS, *SPINE, NECK, *SHOULDERS], joints.detach().cpu().clone()
    filtered = scipy.signal.savgol_filter(steady[:, trunk].numpy(), 7, 3, axis=0)
    steady[:, trunk] = torch.from_numpy(filtered).to(steady)
    return steady


def _rounded(offset: Tensor) -> tuple[float, ...]:
    return tuple(round(x, 5) + 0.0 for x in offset.tolist())


def require_motion(joints: Tensor) -> None:
    if joints.shape[1:] != (22, 3) or not len(joints) or not joints.isfinite().all():
        raise CourseError(
            f"Motion of shape {tuple(joints.shape)} cannot be written. "
            "Give (frames, 22, 3), with at least one frame and no NaN."
        )


def _parts_ridden(like: Imported, bones: Tensor) -> dict[int, int]:
    """For each of the file's joints that the dance moves, which of the course's 22 parts it rides on."""
    own, parents = [first for first, _ in like.rig], like.clip.parents
    to_head = chain(parents, own[HEAD])
    chest = max(set(to_head) & set(chain(parents, own[SHOULDERS[0]])))
    neck = own[NECK] if own[NECK] > chest else own[HEAD]
    trunk = [joint for joint in to_head if own[PELVIS] <= joint <= neck]
    heights = np.append(0, bones[trunk[1:]].norm(dim=-1).numpy().cumsum())
    middles = (heights[:-1] + heights[1:]) / 2 / max(heights[-1], 1e-9)
    nearest = np.searchsorted(spine_fractions(rest_pose()[None])[1:-1], middles)
    rides_on = {j: [PELVIS, *SPINE][n] if j < chest else CHEST for j, n in zip(trunk, nearest, strict=False)}
    rides_on |= {joint: NECK for joint in to_head[:-1] if joint >= neck}
    for collar, shoulder in zip(COLLARS, SHOULDERS, strict=True):
        rides_on |= {joint: collar for joint in chain(parents, own[shoulder])[:-1] if joint not in to_head}
    rides_on |= {own[part]: part for part in [PELVIS, *HIPS, *KNEES, *ANKLES, *SHOULDERS, *ELBOWS]}
    return {
        joint: part for joint, part in rides_on.items() if like.clip.joints[joint].name
    }  # no End Site turns


def _t_pose(like: Imported, mounts: dict[int, Tensor], usual: Tensor, bones: Tensor) -> tuple[Tensor, Tensor]:
    """The file's skeleton in the course's T-pose, axes and metres: positions (J, 3), orientations (J, 3, 3)."""
    places, turned = {-1: torch.zeros(3)}, {-1: AXES[like.up]}
    for joint, parent in enumerate(like.clip.parents):
        places[joint] = places[parent] + turned[parent] @ bones[joint] * like.scale
        turned[joint] = mounts.get(joint, turned[parent] @ usual[joint])
    return torch.stack([*places.values()])[1:], torch.stack([*turned.values()])[1:]


def _with_channels(joint: Joint, needed: tuple[str, ...]) -> Joint:
    """The joint with any of the `needed` channels that it lacks, as a knee written as a hinge does."""
    return replace(joint, channels=joint.channels + tuple(c for c in needed if c not in joint.channels))
