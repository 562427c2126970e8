"""The follower that `course duet` writes: `generate` with a better solver, temperatures and steering."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from course_lib.motion.ik import retarget
from course_systems.reactdance.additions.solver import solve
from course_systems.reactdance.additions.stand_in import with_stand_in
from course_systems.reactdance.additions.steering import steered
from course_systems.reactdance.cleanup import above_floor, cleaned_up
from course_systems.reactdance.diffusion.model import DuetModel
from course_systems.reactdance.sampling.follower import conditions, draw_noise, predictor, to_follower

STEPS = 20
# They scale the starting noise. Less of it keeps her path nearer the likeliest, and more sharpens her steps.
COARSE_TEMPERATURE, FINE_TEMPERATURE = 0.5, 1.2
ROUNDS = 3  # of steering. Putting her back on rigid bones undoes a little of each.


@torch.no_grad()
def partner(
    model: DuetModel,
    leader: Tensor,
    music: np.ndarray | Tensor | None = None,
    seed: int = 0,
    guidance: Sequence[float] | None = None,
    steer: bool = True,
) -> Tensor:
    """A finished follower (frames, 22, 3) for a leader (frames, 22, 3). The arguments are those of `generate`."""
    given = conditions(model, with_stand_in(leader, seed), music)
    guidance = [0.0] * model.stages if guidance is None else guidance
    noise = draw_noise(model, given.leader.shape[1], seed)
    temperatures = noise.new_tensor([COARSE_TEMPERATURE] + [FINE_TEMPERATURE] * (model.stages - 1))
    predict = predictor(model, given.leader, given.music, guidance, stagger=True)
    latent = solve(predict, temperatures[:, None] * noise, STEPS, order=2)
    follower = cleaned_up(to_follower(model, latent, given.frame))
    for _ in range(ROUNDS if steer else 0):
        follower = above_floor(retarget(steered(model, latent, follower, leader, given.frame)))
    return follower
