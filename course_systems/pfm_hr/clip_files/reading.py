"""Reading a G1's clip from any kind of file that the course knows."""

import re
from pathlib import Path

from course_lib.errors import CourseError
from course_lib.files import read_text, refuse_larger
from course_systems.pfm_hr.clip_files.arrays import read_arrays
from course_systems.pfm_hr.clip_files.conventions import (
    JOINT_ORDERS,
    LARGEST,
    QUATERNION_ORDERS,
    at_own_rate,
    check_units,
    joint_angles,
    upright,
)
from course_systems.pfm_hr.clip_files.tables import read_table
from course_systems.pfm_hr.clips import Clip

LONGEST_BVH = 30 * 60  # seconds
TABLES, ARRAYS = (".csv", ".tsv", ".txt"), (".pkl", ".npz")
SUFFIXES = (*TABLES, *ARRAYS)


def read_clip(path: Path, fps: float | None = None, order: str = "", up: str | None = None) -> Clip:
    """A clip from a G1's table, pickle or .npz, or from a human's .bvh.

    `fps` overrides its rate. `order` names a quaternion's order, an order of joints, or both, as in
    "wxyz,isaac", for a file that does not. `up` is the vertical axis.
    """
    suffix, stated = path.suffix.lower(), re.findall(r"[^,\s]+", order.lower())
    if unknown := set(stated) - {*QUATERNION_ORDERS, *JOINT_ORDERS}:
        choices = ", ".join([*QUATERNION_ORDERS, *JOINT_ORDERS])
        raise CourseError(f"{path}: there is no order called {min(unknown)!r}. Choose from: {choices}.")
    if suffix == ".bvh":
        return _read_human(path, fps, up)
    if suffix not in SUFFIXES:
        raise CourseError(
            f"{path}: a clip is a G1's .csv, .pkl or .npz, or a human's .bvh. Give one of those."
        )
    if up and up.lower() not in ("y", "z"):
        raise CourseError(f"{path}: a G1's clip has y or z up, and not {up}. Give one of those to --up.")
    refuse_larger(path, LARGEST, "Cut the clip into parts.")
    found = read_table(path, read_text(path)) if suffix in TABLES else read_arrays(path)
    if len(found.places) < 2:
        raise CourseError(f"{path}: it has no motion, with under two frames. Give a longer clip.")
    check_units(path, found)
    qpos = upright(path, found, joint_angles(path, found, stated), stated, up and up.lower())
    if fps is None:
        qpos, fps = at_own_rate(path, found, qpos)
    if not 1 <= fps <= 2000:
        raise CourseError(f"{path}: {fps:g} frames a second cannot be right. Give the true rate with --fps.")
    if (len(qpos) - 1) / fps < 0.1:
        raise CourseError(f"{path}: {len(qpos)} frames last under a tenth of a second. Give a longer clip.")
    return Clip(path.stem, qpos, fps, found.cyclic)


def _read_human(path: Path, fps: float | None, up: str | None) -> Clip:
    """A BVH clip, retargeted to the G1 at 30 frames a second."""
    from course_lib.motion.bvh_file import read_bvh
    from course_lib.motion.importing import import_motion
    from course_systems.pfm_hr.retarget.solver import retarget_dancer

    dancer = import_motion(read_bvh(path, fps, LONGEST_BVH), up).joints
    if len(dancer) < 4:
        raise CourseError(f"{path}: it lasts under a tenth of a second. Give a longer clip.")
    return retarget_dancer(dancer, path.stem)
