"""A temporal convolutional network that hears beats, after Davies and Böck (EUSIPCO 2019)."""

import functools

import numpy as np
import torch
from safetensors.torch import load_file
from torch import Tensor, nn
from torch.nn.functional import pad

from course_lib.paths import asset

STRIDE = 2  # frames of the spectrogram to one of the network
BEAT, DOWNBEAT, OFF_BEAT = range(3)  # its outputs. An off-beat is half way between two beats
DILATIONS = (1, 2, 4, 8, 16, 32, 64, 3, 6, 12, 24)  # together they hear seven seconds each way
SPANS = (7, 25)  # the network's frames, over which the sound after a moment is compared with that before
PIECE, MARGIN = (
    6000,
    800,
)  # the spectrogram's frames: a long song is heard in pieces, with all that they depend on


def changes(mel: Tensor) -> Tensor:
    """(B, 2T, bands, 3) to (B, 6, T, bands): two levels, two quick rises for hits, and two slow changes for chords."""
    short = pad(mel[..., 0], (0, 0, 1, 1), mode="replicate")
    rise = (short[:, 2:] - short[:, :-2]).relu()
    long = mel[:, ::STRIDE, :, 2]
    planes = [mel[:, ::STRIDE, :, 1], long, 2 * rise[:, ::STRIDE], 2 * rise[:, 1::STRIDE]]
    for span in SPANS:
        total = pad(long, (0, 0, span + 1, span), mode="replicate").cumsum(dim=1)
        planes.append(
            (total[:, 2 * span : -1] - 2 * total[:, span : -span - 1] + total[:, : -2 * span - 1]) / span
        )
    return torch.stack(planes, dim=3).permute(0, 3, 1, 2)


class BeatNetwork(nn.Module):
    """Convolutions over frequency, which hear the same in any key, and then ever wider ones over time."""

    def __init__(self, width: int = 48, dropout: float = 0.0) -> None:
        super().__init__()
        self.front = nn.Sequential(
            nn.Conv2d(6, 16, (1, 4), stride=(1, 2), padding=(0, 1)),
            nn.ReLU(),
            nn.Conv2d(16, 16, (3, 4), stride=(1, 4), padding=(1, 0)),
            nn.ReLU(),
            nn.Conv2d(16, width, (1, 10)),  # what is left of the 80 bands
        )
        self.blocks = nn.ModuleList(
            nn.Sequential(
                nn.BatchNorm2d(width),
                nn.Conv2d(width, width, (5, 1), dilation=(dilation, 1), padding=(2 * dilation, 0)),
                nn.GELU(),
                nn.Dropout2d(dropout),
                nn.Conv2d(width, width, 1),
            )
            for dilation in DILATIONS
        )
        self.head = nn.Sequential(nn.BatchNorm2d(width), nn.GELU(), nn.Conv2d(width, 3, 1))

    def forward(self, mel: Tensor) -> Tensor:
        """A standardised spectrogram (B, 2T, 80, 3) to logits (B, T, 3). Frame t is the spectrogram's 2t."""
        x = self.front(changes(mel))  # (B, width, T, 1)
        for block in self.blocks:
            x = x + block(x)
        return self.head(x)[..., 0].transpose(1, 2) - 2.5  # beats are rare


@functools.cache
def shipped_network() -> BeatNetwork:
    with torch.random.fork_rng(
        devices=[]
    ):  # building it draws weights, which must not move the caller's seed
        network = BeatNetwork()
    network.load_state_dict(load_file(asset("weights/beats.safetensors")))
    return network.eval()


@torch.no_grad()
def activations(network: BeatNetwork, mel: np.ndarray) -> np.ndarray:
    """The chances (frames, 3) of a beat, a downbeat and an off-beat at each frame of `mel` (frames, 80, 3)."""
    device, pieces = next(network.parameters()).device, []
    for first in range(0, len(mel), PIECE):
        lead = min(first, MARGIN)
        piece = torch.tensor(mel[first - lead : first + PIECE + MARGIN], device=device).float()
        piece = torch.cat([piece, piece[-1:]])[: (len(piece) + 1) // STRIDE * STRIDE]
        pieces.append(network(piece[None])[0, lead // STRIDE :][: PIECE // STRIDE].sigmoid().cpu())
    chances = torch.cat(pieces).numpy()
    frames = np.arange(len(mel)) / STRIDE
    return np.stack([np.interp(frames, np.arange(len(chances)), column) for column in chances.T], axis=1)
