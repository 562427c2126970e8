"""PDF-HR, a baseline: a network that estimates how far a pose is from the nearest one in the corpus."""

import copy
from collections.abc import Callable
from pathlib import Path

import torch
from torch import Tensor, nn

from course_lib.exercise import exercise
from course_lib.paths import asset
from course_lib.training.checkpoint import load_checkpoint, with_weights
from course_systems.pfm_hr import g1, robot
from course_systems.pfm_hr.clips import Reference, reference_joints
from course_systems.pfm_hr.devices.host import Movable

JOINT_FEATURES = 8


class DistanceField(nn.Module):
    """Joint angles (B, 29) to distances (B,). Each joint's small MLP also hears from its parent's."""

    def __init__(self, head: tuple[int, ...]) -> None:
        super().__init__()
        self.parents = (robot.model().body_parentid[2:] - 2).tolist()  # −1 is the pelvis, which has no joint
        self.encoders = nn.ModuleList(
            _softplus_mlp(1 + JOINT_FEATURES, 64, 32, JOINT_FEATURES) for _ in g1.JOINTS
        )
        self.head = _softplus_mlp(JOINT_FEATURES * len(g1.JOINTS), *head, 1)

    def forward(self, joints: Tensor) -> Tensor:
        features = {-1: joints.new_zeros(len(joints), JOINT_FEATURES)}
        for index, (parent, encoder) in enumerate(zip(self.parents, self.encoders, strict=True)):
            features[index] = encoder(torch.cat([joints[:, index, None], features[parent]], dim=1))
        return self.head(torch.cat(list(features.values())[1:], dim=1)).squeeze(-1)


def _softplus_mlp(*sizes: int) -> nn.Sequential:
    layers = nn.Sequential()
    for before, after in zip(sizes, sizes[1:], strict=False):
        linear = nn.Linear(before, after)
        nn.init.kaiming_normal_(linear.weight, nonlinearity="linear" if after == 1 else "relu")
        layers.extend([linear, nn.Softplus(beta=10)])
    return layers


def draw_queries(corpus: Tensor, count: int) -> Tensor:
    """Poses (count, 29) to label: 5% from the `corpus` (N, 29), 75% pushed away from it, 20% blends of two."""
    first, second = corpus[torch.randint(len(corpus), (2, count))]
    push = nn.functional.normalize(torch.randn_like(first)) * (0.2 + 4 * torch.randn(count, 1).abs())
    pushed = (first + push).clamp(torch.from_numpy(g1.LOWER).float(), torch.from_numpy(g1.UPPER).float())
    kind = torch.rand(count, 1)
    return torch.where(
        kind < 0.05, first, torch.where(kind < 0.8, pushed, first.lerp(second, torch.rand(count, 1)))
    )


def nearest_distance(queries: Tensor, corpus: Tensor, candidates: int = 100) -> Tensor:
    """The mean absolute joint difference (Q,) to the nearest corpus pose, among the nearest by squares."""
    distances, squares = [], corpus.square().sum(dim=1)
    for chunk in queries.split(256):
        near = torch.addmm(squares, chunk, corpus.T, alpha=-2).topk(
            min(candidates, len(corpus)), largest=False
        )
        distances.append((corpus[near.indices] - chunk[:, None]).abs().mean(dim=-1).amin(dim=1))
    return torch.cat(distances)


def load_distance_field(
    path: Path | None = None, model: Callable[..., DistanceField] | None = None
) -> DistanceField:
    """The distance field in `path`, or the shipped one, frozen. `model` is your class, if any."""
    path = path or asset("weights/distance.safetensors")
    saved = load_checkpoint(path, "distance")
    field = (model or DistanceField)(tuple(saved.settings["head"]))
    return with_weights(field, saved, path).eval().requires_grad_(False)


@exercise
def distance_bonus(distances: Tensor, reference_distances: Tensor) -> Tensor:
    """PDF-HR's bonus (B,), from the field's `distances` (B,) for the robots and those for the frames they copy."""
    forgiven = (reference_distances + 0.05).clamp(max=0.395)
    badness = ((distances - forgiven) / (0.4 - forgiven)).clamp(0, 1)
    return 0.2 * torch.exp(-badness)


class DistanceBonus(Movable):
    """PDF-HR's reward. It adds to the tracking reward, and forgives a distance that the reference has too."""

    def __init__(self, field: DistanceField, reference: Reference) -> None:
        self.field = field
        self.reference_distances = field(reference_joints(reference))  # (F,)

    def __call__(self, rewards: Tensor, before: Tensor, after: Tensor, frames: Tensor) -> Tensor:
        return rewards + distance_bonus(self.field(after), self.reference_distances[frames])

    def to(self, device: torch.device) -> "DistanceBonus":
        bonus = copy.deepcopy(self)
        bonus.field, bonus.reference_distances = bonus.field.to(device), self.reference_distances.to(device)
        return bonus
