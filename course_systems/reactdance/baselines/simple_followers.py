"""Three followers that need no neural network. A generator has to beat them to be worth its weights.

Each predicts one frame at a time, in the leader's facing frame, from the second of leading around that frame.
"""

import torch
from torch import Tensor

from course_lib.errors import CourseError
from course_lib.motion.couples import Couple
from course_lib.motion.skeleton import HIPS, PELVIS
from course_systems.reactdance.data.frame import Frame, to_frame, to_world
from course_systems.reactdance.metrics.accuracy import mpjpe

CONTEXT = torch.arange(-15, 16, 5)  # the leader's frames that a prediction sees: half a second each way
RIDGE_STRENGTHS = [10.0**power for power in range(-5, 2)]


def facing_frame(leader: Tensor) -> Frame:
    """The frame under the pelvis of a leader (T, 22, 3), which turns with the hips. It is not smoothed."""
    left = leader[:, HIPS[0]] - leader[:, HIPS[1]]
    return Frame(leader[:, PELVIS] * leader.new_tensor([1, 1, 0]), torch.atan2(-left[:, 0], left[:, 1]))


def leader_context(leader: Tensor) -> Tensor:
    """For each frame of a leader (T, 22, 3), the poses around it as seen from that frame: (T, 7 * 66)."""
    around = (torch.arange(len(leader))[:, None] + CONTEXT).clamp(0, len(leader) - 1)
    return to_frame(leader[around].flatten(1, 2), facing_frame(leader)).flatten(1)


def examples(couples: list[Couple]) -> tuple[Tensor, Tensor]:
    """Every frame's context (N, 462) and the follower's pose (N, 22, 3) in the leader's facing frame."""
    contexts = [leader_context(couple.leader) for couple in couples]
    poses = [to_frame(couple.follower, facing_frame(couple.leader)) for couple in couples]
    return torch.cat(contexts), torch.cat(poses)


class Ridge:
    """Least squares from contexts (N, d) to poses (N, 22, 3), with a penalty on large weights."""

    def __init__(self, contexts: Tensor, poses: Tensor) -> None:
        self.mean_context, self.mean_pose = contexts.mean(0), poses.mean(0)
        x, y = (contexts - self.mean_context).double(), (poses - self.mean_pose).flatten(1).double()
        self.xx, self.xy = x.T @ x / len(x), x.T @ y / len(x)

    def predict(self, contexts: Tensor, strength: float) -> Tensor:
        weights = torch.linalg.solve(self.xx + strength * torch.eye(len(self.xx)), self.xy).to(contexts)
        return self.mean_pose + ((contexts - self.mean_context) @ weights).view(-1, 22, 3)


def nearest_rows(queries: Tensor, known: Tensor) -> Tensor:
    """For each of the queries (Q, d), the index of the nearest known row (N, d). Memory does not grow with Q."""
    return torch.cat([torch.cdist(some, known).argmin(1) for some in queries.split(512)])


def baseline_followers(
    train: list[Couple], validation: list[Couple], leaders: list[Tensor]
) -> dict[str, list[Tensor]]:
    """Each baseline's follower (frames, 22, 3) in the world, for each of the leaders (frames, 22, 3)."""
    if not train or not validation:
        raise CourseError("The baselines need couples to learn from and couples to validate on. Give both.")
    contexts, poses = examples(train)
    held_contexts, held_poses = examples(validation)
    ridge = Ridge(contexts, poses)
    strength = min(RIDGE_STRENGTHS, key=lambda tried: mpjpe(ridge.predict(held_contexts, tried), held_poses))
    predictors = {
        "mean pose": lambda seen: ridge.mean_pose.expand(len(seen), 22, 3),
        "ridge regression": lambda seen: ridge.predict(seen, strength),
        "nearest neighbour": lambda seen: poses[nearest_rows(seen, contexts)],
    }
    return {
        name: [to_world(predict(leader_context(leader)), facing_frame(leader)) for leader in leaders]
        for name, predict in predictors.items()
    }
