"""The Pose Geometry Score by one JVP, against building each pose's Jacobian with torch.func."""

from typing import Any

import torch
from torch import Tensor

from course_systems.pfm_hr import pgs
from course_systems.pfm_hr.data import studio
from course_systems.pfm_hr.prior import load_prior
from course_tools.bench.timing import compared, require_agreement, take_turns


@torch.no_grad()
def run(steps: int = 4096, rounds: int = 3) -> dict[str, Any]:
    """The shipped prior, on the steps of a studio dance."""
    prior, poses, t = load_prior(), pgs.control_poses(studio.dance(0)), pgs.SCORE_TIME
    rows = torch.arange(steps) % (len(poses) - 1)
    before, after, time = poses[rows], poses[rows + 1], torch.full((1, 1), t)
    standardised = prior.standardise(before), prior.standardise(after)

    def by_jacobians() -> Tensor:
        jacobian = torch.func.jacrev(lambda z: prior(z[None], time)[0])
        jacobians = torch.func.vmap(jacobian, chunk_size=128)(t * standardised[1])  # chunks stay in the cache
        return (jacobians @ pgs.step_direction(*standardised)[..., None]).square().sum(dim=(1, 2))

    sides: dict[str, Any] = {
        "ours": lambda: pgs.score_steps(prior, before, after),
        "peer": by_jacobians,
        "forward pass": lambda: prior(t * standardised[1], time),
    }
    scores = {name: side() for name, side in sides.items()}
    difference = require_agreement("The scores", scores["ours"], scores["peer"])
    seconds = take_turns(sides, rounds)
    return compared(seconds) | {
        "steps": steps,
        "difference": difference,
        "forward_passes": seconds["ours"] / seconds["forward pass"],
    }
