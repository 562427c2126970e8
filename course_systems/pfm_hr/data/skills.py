"""The named skills: the clip that each one-clip policy tracks."""

import io
from dataclasses import replace

import numpy as np

from course_lib.data.pickles import load_arrays
from course_lib.data.tiers import recorded
from course_lib.errors import CourseError
from course_lib.files import read_bytes
from course_systems.pfm_hr.clip_files.conventions import CSV_FPS
from course_systems.pfm_hr.clip_files.reading import read_clip
from course_systems.pfm_hr.clips import Clip, at_control_rate
from course_systems.pfm_hr.data import studio
from course_systems.pfm_hr.retarget.acrobatics import retarget_flip, within_limits
from course_systems.pfm_hr.robot import Box

RECORDED_SKILLS = ("walk", "run", "spinkick", "cartwheel", "dance")
FLIPS = {
    "backflip": "g1/backflip/humanoid_backflip.pkl",
    "sideflip": "g1_acrobatics/humanoid/humanoid_sideflip.pkl",
}
VAULTS = {"double_kong": [(-6.53, 0.06, 0.14), (-7.62, 0.06, 0.14)], "speed_vault": [(1.7, 0.5, 0.055)]}
VAULT_BOX = (0.4, 2.0, 0.6)  # the size of the boxes whose centres those are; each is partly sunk in the floor
ACROBATICS = (*FLIPS, *VAULTS)
SKILLS = (*RECORDED_SKILLS, *studio.SKILLS, *ACROBATICS)
DANCE, DANCE_START = "J_Dance2_Salsa", 10.0  # the G1 Moves clip, and the second at which the skill begins


def skill_clip(name: str) -> Clip:
    """One of SKILLS. A policy is tied to its clip, so a recorded skill has no studio stand-in."""
    if name not in SKILLS:
        raise CourseError(f"There is no skill called {name!r}. Choose from: {', '.join(SKILLS)}.")
    if name in studio.SKILLS:
        return studio.SKILLS[name]()
    data_set = "acrobatics" if name in ACROBATICS else "g1"
    folder = recorded(data_set)
    if folder is None:
        raise CourseError(
            f"The skill {name!r} is a recording, and it is not on this computer. "
            f"Run `course data fetch {data_set}`, or choose from: {', '.join(studio.SKILLS)}."
        )
    if name in FLIPS:
        stored = load_arrays(io.BytesIO(read_bytes(folder / FLIPS[name])))
        return retarget_flip(np.array(stored["frames"], dtype=float), stored["fps"], name)
    if name in VAULTS:
        clip = within_limits(read_clip(folder / f"g1_acrobatics/g1_{name}.pkl"))
        return replace(clip, name=name, boxes=tuple(Box(at, VAULT_BOX) for at in VAULTS[name]), on_floor=True)
    if name == "dance":
        whole = read_clip(folder / f"g1/moves/{DANCE}.csv", CSV_FPS)
        return replace(at_control_rate(whole, 10.0, DANCE_START), name=name)
    return replace(read_clip(folder / f"g1/skills/g1_{name}.pkl"), name=name)


def skill_of(policy: str) -> str:
    """The skill that a shipped policy performs. A suffix says that it was trained with ADD, or randomisation."""
    return policy.removesuffix("_add").removesuffix("_robust")


def available_skills() -> tuple[str, ...]:
    return (
        *(RECORDED_SKILLS if recorded("g1") else ()),
        *studio.SKILLS,
        *(ACROBATICS if recorded("acrobatics") else ()),
    )
