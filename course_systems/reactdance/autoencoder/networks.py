"""The convolutional networks on either side of the quantiser. One token stands for four frames."""

import torch.nn.functional as F
from torch import Tensor, nn

FRAMES_PER_TOKEN = 4


class ResidualConv(nn.Module):
    """Mixes each step of (B, width, T) with the two that lie `dilation` steps away."""

    def __init__(self, width: int, dilation: int) -> None:
        super().__init__()
        self.wide = nn.Conv1d(width, width, 3, padding=dilation, dilation=dilation)
        self.mix = nn.Conv1d(width, width, 1)

    def forward(self, x: Tensor) -> Tensor:
        return x + self.mix(F.relu(self.wide(F.relu(x))))


def encoder(channels: int, width: int, latent: int, dilations: tuple[int, ...]) -> nn.Sequential:
    """(B, channels, frames) -> (B, latent, frames / 4)."""
    layers: list[nn.Module] = []
    for inputs in (channels, width):
        layers.append(nn.Conv1d(inputs, width, 4, stride=2, padding=1, padding_mode="replicate"))
        layers += [ResidualConv(width, dilation) for dilation in dilations]
    return nn.Sequential(*layers, nn.Conv1d(width, latent, 3, padding=1))


def decoder(channels: int, width: int, latent: int, dilations: tuple[int, ...]) -> nn.Sequential:
    """(B, latent, tokens) -> (B, channels, 4 * tokens)."""
    layers: list[nn.Module] = [nn.Conv1d(latent, width, 3, padding=1)]
    for outputs in (width, channels):
        layers += [ResidualConv(width, dilation) for dilation in reversed(dilations)]
        layers.append(nn.ConvTranspose1d(width, outputs, 4, stride=2, padding=1))
    return nn.Sequential(*layers)
