"""Small folders in the layouts of the papers' data sets, written without the library's readers in mind."""

import numpy as np
import pytest
import torch
from scipy.spatial.transform import Rotation

from course_lib.motion.kinematics import forward_kinematics, offsets_from
from course_lib.motion.skeleton import OFFSETS, PARENTS, floored

Y_UP_TO_Z_UP = Rotation.from_euler("x", 90, degrees=True)


class Tripwire:
    """Fails the test if it is ever unpickled."""

    def __reduce__(self):
        return pytest.fail, ("an object was unpickled",)


def smplx_dance(seed, seconds=5, fps=30):
    """SMPL-X's `poses` (T, 165) and translations (T, 3), in a world with Z up."""
    random, times = np.random.default_rng(seed), np.arange(round(seconds * fps))[:, None] / fps
    poses = 0.2 * np.sin(times * random.uniform(2, 5, 165) + random.uniform(0, 6, 165))
    poses[:, :3] = (Rotation.from_euler("z", seed + 0.5 * times) * Y_UP_TO_Z_UP).as_rotvec()
    return poses, [seed % 2, 0, 1.2] + np.sin(times * [1, 0.7, 3]) * [0.4, 0.3, 0.02]


def on_our_skeleton(poses, translations):
    """The joints (T, 22, 3) that the dance should give, worked out along the course's own axes."""
    ours = torch.tensor([[0.0, 0, 1], [1, 0, 0], [0, 1, 0]])  # (left, up, forward) to (forward, left, up)
    matrices = Rotation.from_rotvec(poses[:, :66].reshape(-1, 3)).as_matrix().reshape(-1, 22, 3, 3)
    rotations = torch.tensor(matrices).float() @ ours.T
    rotations[:, 1:] = ours @ rotations[:, 1:]
    root = torch.tensor(translations).float()
    return floored(forward_kinematics(rotations, offsets_from(root, OFFSETS), PARENTS)[0])


def write_dd100(folder, take, seed, seconds=5):
    """A take as the raw download has it: a pickled dict for the follower (00) and for the leader (01)."""
    (folder / "motion/smplx/all").mkdir(parents=True, exist_ok=True)
    for role in (0, 1):
        poses, translations = smplx_dance(seed + role, seconds)
        stored = {
            "poses": np.concatenate([0 * poses[:, :3], poses[:, 3:]], axis=1),
            "global_orient": poses[:, None, :3],
            "transl": translations,
            "betas": np.ones((len(poses), 16), np.float32),
            "meta": {"gender": "male" if role else "female"},
        }
        np.save(folder / f"motion/smplx/all/{take}_0{role}.npy", stored)


def write_compas3d(folder, take, seed, seconds=5, fps=30, roles=("follower", "leader")):
    place = folder / take.split("_")[0] / take
    place.mkdir(parents=True)
    for index, role in enumerate(roles):
        poses, translations = smplx_dance(seed + index, seconds, fps)
        np.savez(
            place / f"{take}_{role}.npz",
            poses=poses,
            trans=translations,
            betas=np.ones(300),
            gender="female",
            surface_model_type="smplx_locked_head",
            mocap_frame_rate=fps,
            markers_obs=Tripwire(),
            v_template=None,
        )
    return place


def write_bones_seed(path, qpos, joints):
    """Poses (T, 36) under BONES-SEED's header, in centimetres and degrees."""
    path.parent.mkdir(parents=True, exist_ok=True)
    about_z_y_x = Rotation.from_quat(qpos[:, 3:7], scalar_first=True).as_euler("ZYX", degrees=True)
    rows = np.column_stack(
        [range(len(qpos)), 100 * qpos[:, :3], about_z_y_x[:, ::-1], np.degrees(qpos[:, 7:])]
    )
    root = "root_translateX,root_translateY,root_translateZ,root_rotateX,root_rotateY,root_rotateZ"
    header = ",".join(["Frame", root, *(f"{name}_joint_dof" for name in joints)])
    np.savetxt(path, rows, ["%d"] + ["%.6f"] * 35, ",", header=header, comments="")
