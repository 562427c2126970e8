"""What the denoiser is told of the leader: his features, and the network that encodes them."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from course_lib.motion.rotations import turn_about_z
from course_systems.reactdance.autoencoder.networks import FRAMES_PER_TOKEN
from course_systems.reactdance.data.frame import Frame, to_frame

LEADER_FEATURES = 69


def leader_features(leader: Tensor, frame: Frame) -> Tensor:
    """(frames, 69): the leader's joints in his own frame, then that frame's velocity and rate of turn.

    None of these changes if the whole dance is moved or turned on the floor.
    """
    path = torch.cat([frame.origin, frame.heading[:, None]], dim=1)  # (frames, 4)
    change = torch.gradient(path, dim=0)[0] if len(path) > 1 else torch.zeros_like(path)
    velocity = turn_about_z(change[:, :3], -frame.heading)[:, :2]
    return torch.cat([to_frame(leader, frame).flatten(1), velocity, change[:, 3:]], dim=1)


class LeaderEncoder(nn.Module):
    """Describes each token of the leader from the sum(dilations) tokens before it and after it.

    It is convolutional, so it reads across the edges of blocks and its cost is linear in length.
    """

    def __init__(self, features: int, width: int, dilations: tuple[int, ...], dropout: float) -> None:
        super().__init__()
        self.stack_frames = nn.Linear(FRAMES_PER_TOKEN * features, width)
        self.norms = nn.ModuleList(nn.LayerNorm(width) for _ in range(len(dilations) + 1))
        self.wide = nn.ModuleList(nn.Conv1d(width, width, 3, padding=d, dilation=d) for d in dilations)
        self.mix = nn.ModuleList(nn.Linear(width, width) for _ in dilations)
        self.dropout = nn.Dropout(dropout)

    def forward(self, features: Tensor) -> Tensor:
        """(B, T, 4, features) -> (B, T, width)."""
        h = self.stack_frames(features.flatten(2))
        for norm, wide, mix in zip(self.norms, self.wide, self.mix, strict=False):
            h = h + mix(self.dropout(F.gelu(wide(norm(h).mT).mT)))
        return self.norms[-1](h)
