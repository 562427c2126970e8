"""Our solution, trained from the milestones."""

from typing import Any

import torch
from torch import nn

from course_lib.motion.couples import load_couples
from course_systems.projects.follower.data import draw_duets, duet_examples
from course_systems.projects.follower.model import follower_model
from course_systems.projects.follower.training import train_autoencoder, train_follower


def solve(steps: int = 2000) -> nn.Module:
    torch.manual_seed(0)
    examples = duet_examples(load_couples("train"))
    model: Any = follower_model()
    model.measure(*(torch.cat(part) for part in zip(*examples, strict=True)))
    train_autoencoder(model, lambda: draw_duets(examples, 32, 32), steps)
    train_follower(model, lambda: draw_duets(examples, 128, 16), steps)
    return model
