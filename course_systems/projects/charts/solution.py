"""Our placer, trained from the milestones."""

import torch
from torch import nn

from course_systems.projects.charts.data import draw_rhythms, songs
from course_systems.projects.charts.placement import step_placer, train_placer, tune_threshold


def solve(steps: int = 2000, deaf: bool = False) -> nn.Module:
    torch.manual_seed(0)
    placer = step_placer()
    if deaf:
        placer.register_forward_pre_hook(lambda _, inputs: (0 * inputs[0], inputs[1]))
    train_placer(
        placer,
        lambda: draw_rhythms(songs("train"), 128, 16),
        lambda: tune_threshold(placer, songs("validation")),
        steps,
    )
    return placer
