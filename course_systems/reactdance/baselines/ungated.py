"""The denoiser without our additions: no gate, plain blocks, and the music's mean alone. Taught in chapter 6."""

from torch import Tensor, nn

from course_lib.errors import CourseError
from course_lib.nn.transformer import TransformerBlock
from course_systems.reactdance.conditions.music import MUSIC_FEATURES
from course_systems.reactdance.diffusion.denoiser import Denoiser


class UngatedDenoiser(Denoiser):
    """`Denoiser.transformer` by itself, whose output is the x0 prediction."""

    def __init__(
        self,
        stages: int,
        channels: int,
        width: int,
        layers: int,
        heads: int,
        leader_width: int | None = None,
        causal: bool = True,
    ) -> None:
        nn.Module.__init__(self)
        if leader_width not in (None, width) or not causal:
            raise CourseError(
                f"The ungated denoiser is causal, and adds the leader to its input. Set model.leader_width={width} "
                "and model.causal=true."
            )
        self.width = width
        self.embed = nn.Linear(stages * channels, width)
        self.time_mlp = nn.Sequential(nn.Linear(width, width), nn.SiLU(), nn.Linear(width, width))
        self.music_mlp = nn.Sequential(nn.Linear(MUSIC_FEATURES, width), nn.SiLU(), nn.Linear(width, width))
        self.blocks = nn.ModuleList(TransformerBlock(width, heads) for _ in range(layers))
        self.unembed = nn.Sequential(nn.LayerNorm(width), nn.Linear(width, stages * channels))

    def predict(
        self, noisy: Tensor, t: Tensor, leader: Tensor, music: Tensor, positions: Tensor, mask: Tensor
    ) -> Tensor:
        return self.transformer(noisy, t, leader, music, positions, mask)
