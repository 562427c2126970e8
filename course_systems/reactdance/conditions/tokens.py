"""Features as the networks take them: four frames to a token, and z-scored."""

import torch
from torch import Tensor, nn

from course_systems.reactdance.autoencoder.networks import FRAMES_PER_TOKEN


def in_tokens(features: Tensor) -> Tensor:
    """(frames, ...) -> (tokens, 4, ...). The last frame is held to fill the last token."""
    filling = features[-1:].expand(-len(features) % FRAMES_PER_TOKEN, *features.shape[1:])
    return torch.cat([features, filling]).unflatten(0, (-1, FRAMES_PER_TOKEN))


class Standardiser(nn.Module):
    """Z-scores features with the training set's statistics, which a checkpoint keeps."""

    mean: Tensor
    std: Tensor

    def __init__(self, features: int) -> None:
        super().__init__()
        self.register_buffer("mean", torch.zeros(features))
        self.register_buffer("std", torch.ones(features))

    def measure(self, rows: Tensor, floor: Tensor | float) -> None:
        """Take the statistics of `rows` (N, features). `floor` keeps a still feature from being blown up."""
        self.mean.copy_(rows.mean(0))
        self.std.copy_(rows.std(0).clamp(min=floor))

    def forward(self, features: Tensor) -> Tensor:
        return (features - self.mean) / self.std

    def inverse(self, scores: Tensor) -> Tensor:
        return scores * self.std + self.mean
