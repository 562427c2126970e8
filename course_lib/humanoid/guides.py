"""The three ways in which a pose prior can change the tracking reward, behind one interface."""

from dataclasses import dataclass
from functools import partial
from pathlib import Path

from course_lib.errors import CourseError
from course_lib.humanoid import fm_recon, pgs
from course_lib.humanoid.learner import Modulator
from course_lib.humanoid.modulation import CalibratedModulator, Ramp
from course_lib.humanoid.pdf_hr import DistanceBonus, load_distance_field
from course_lib.humanoid.prior import load_prior
from course_lib.humanoid.reference import Reference

GUIDES = ("none", "pdf_hr", "fm_recon", "pgs")


@dataclass(frozen=True)
class Guide:
    kind: str = "none"
    model: str = ""  # a checkpoint of the prior or the distance field, in place of the shipped one
    t: float = pgs.SCORE_TIME
    noisy: bool = False  # add the path's noise to the point at which PGS is taken
    ramp: Ramp = Ramp()

    def __post_init__(self) -> None:
        if self.kind not in GUIDES:
            raise CourseError(f"There is no guide called {self.kind!r}. Choose from: {', '.join(GUIDES)}.")
        if not (0 < self.t < 1 and self.ramp.bad < self.ramp.good):
            raise CourseError(
                "A guide needs t between 0 and 1, and ramp.bad below ramp.good. Change those settings."
            )


def make_modulator(guide: Guide, reference: Reference) -> Modulator | None:
    path = Path(guide.model) if guide.model else None
    if guide.kind == "none":
        return None
    if guide.kind == "pdf_hr":
        return DistanceBonus(load_distance_field(path), reference)
    prior = load_prior(path)
    scorer = (
        partial(pgs.score_steps, prior, t=guide.t, noisy=guide.noisy)
        if guide.kind == "pgs"
        else partial(fm_recon.score_poses, prior)
    )
    return CalibratedModulator(scorer, reference, guide.ramp)
