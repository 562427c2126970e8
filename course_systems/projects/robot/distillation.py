"""Policy distillation, by behaviour cloning or DAgger."""

import torch
from torch import nn

from course_lib.exercise import exercise
from course_lib.progress import progress_bar
from course_systems.pfm_hr.env.environment import TrackingEnvironment


@exercise
def distil_agent(
    teacher: nn.Module, pupil: nn.Module, environment: TrackingEnvironment, rounds: int, pupil_drives: bool
) -> list[float]:
    """Teach `pupil` the teacher's mean actions. Returns a loss for each round.

    A round runs the robots for 16 steps, keeps what they saw, and then fits the pupil to all that has been kept. The
    teacher drives in the first round, and in the others too unless `pupil_drives`. Neither adds noise.
    """
    optimiser = torch.optim.Adam(pupil.parameters(), 2e-3)
    seen, losses = [], []
    for number in progress_bar(range(rounds)):
        driver = pupil if pupil_drives and number else teacher
        with torch.no_grad():
            for _ in range(16):
                seen.append(torch.from_numpy(environment.observation.copy()))
                environment.step(driver(seen[-1]).numpy())
            observations = torch.cat(seen)
            wanted = teacher(observations)
        for _ in range(200):
            rows = torch.randint(len(observations), (256,))
            loss = (pupil(observations[rows]) - wanted[rows]).square().mean()
            optimiser.zero_grad()
            loss.backward()
            optimiser.step()
        losses.append(loss.item())
    return losses
