"""A follower's training data: pairs of a lead and a follow, and batches of windows from them."""

import torch
from torch import Tensor

from course_lib.exercise import exercise
from course_lib.motion.couples import Couple
from course_systems.reactdance.conditions.leader import leader_features
from course_systems.reactdance.data.couples import at_speed
from course_systems.reactdance.data.frame import leader_frame, to_frame

Example = tuple[Tensor, Tensor]  # a lead (T, 69) and a follow (T, 66); or a batch of each


@exercise
def duet_examples(couples: list[Couple]) -> list[Example]:
    """A lead (T, 69) and a follow (T, 66), both seen from the leader's frame, for each version of each couple.

    The versions include the couple as it is, its mirror image, and at least one other speed.
    """
    examples = []
    for couple in couples:
        for version in (couple, couple.mirrored()):
            for played in (version, at_speed(version, 0.85), at_speed(version, 1.15)):
                frame = leader_frame(played.leader)
                lead = leader_features(played.leader, frame)
                examples.append((lead, to_frame(played.follower, frame).flatten(1)))
    return examples


@exercise
def draw_duets(examples: list[Example], frames: int, count: int) -> Example:
    """Leads (count, frames, 69) and follows (count, frames, 66): windows, of which every one is as likely as any other.

    A window never spans two examples, so one that is shorter than `frames` is never drawn.
    """
    places = torch.tensor([max(len(lead) - frames + 1, 0) for lead, _ in examples])
    leads, follows = [], []
    for index in torch.multinomial(places.float(), count, replacement=True).tolist():
        start = int(torch.randint(int(places[index]), ()))
        leads.append(examples[index][0][start : start + frames])
        follows.append(examples[index][1][start : start + frames])
    return torch.stack(leads), torch.stack(follows)
