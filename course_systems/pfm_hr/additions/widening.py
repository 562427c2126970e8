"""Growing a trained policy's layers, so that training can go on in a larger network."""

from collections.abc import Sequence

import torch
from torch import nn

from course_lib.errors import CourseError
from course_systems.pfm_hr.policy.network import Policy


@torch.no_grad()
def widened(policy: Policy, hidden: Sequence[int]) -> Policy:
    """A policy with wider layers that acts just as this one does, since nothing listens to its new units yet."""
    narrower = any(new < old for new, old in zip(hidden, policy.hidden, strict=False))
    if narrower or len(hidden) != len(policy.hidden):
        raise CourseError(
            f"Layers of {list(policy.hidden)} cannot widen to {list(hidden)}. Set hidden to more."
        )
    wide = type(policy)(hidden, policy.actions)
    wide.normaliser.load_state_dict(policy.normaliser.state_dict())
    for old, new in zip(policy.actor, wide.actor, strict=True):
        if isinstance(old, nn.Linear) and isinstance(new, nn.Linear):
            outputs, inputs = old.weight.shape
            new.weight[:outputs] = nn.functional.pad(old.weight, (0, new.in_features - inputs))
            new.bias[:outputs] = old.bias
    return wide
