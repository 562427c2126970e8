"""ReactDance with no leader. A learned vector for the style stands where his encoding would."""

import functools
from pathlib import Path
from typing import Any

from torch import Tensor, nn

from course_lib.errors import CourseError
from course_lib.motion.street import GENRES
from course_lib.nn.transformer import film
from course_lib.paths import asset
from course_lib.training.checkpoint import load_checkpoint, with_weights
from course_lib.training.settings import updated
from course_systems.reactdance.additions.local_block import LocalBlock
from course_systems.reactdance.additions.solo.sampler import SAMPLERS
from course_systems.reactdance.additions.solo.sizes import SoloSizes
from course_systems.reactdance.autoencoder.model import MotionAutoencoder
from course_systems.reactdance.data.solos import STYLES
from course_systems.reactdance.diffusion.denoiser import Denoiser, zero_linear
from course_systems.reactdance.diffusion.model import LatentDiffusion

FASTEST_STREET = 145


class TokenFiLM(nn.Module):
    """Stands in for cross-attention where each token needs only its own context: FiLM, anew at every token."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.linear = zero_linear(width, 2 * width)

    def forward(self, x: Tensor, source: Tensor, mask: Tensor | None = None) -> Tensor:
        gamma, beta = self.linear(source).chunk(2, dim=-1)
        return gamma * x + beta


class SoloBlock(LocalBlock):
    """There is no partner to attend to, so FiLM takes cross-attention's place."""

    def __init__(self, width: int, heads: int, causal: bool) -> None:
        super().__init__(width, heads, causal)
        self.transformer.add_module("cross_attention", TokenFiLM(width))


class TimeFiLM(nn.Module):
    """Dropout, then FiLM from the first few numbers of a condition (B, W) that holds only the noise level."""

    def __init__(self, width: int, inputs: int, dropout: float) -> None:
        super().__init__()
        self.linear, self.dropout = zero_linear(inputs, 2 * width), nn.Dropout(dropout)

    def forward(self, x: Tensor, condition: Tensor) -> Tensor:
        gamma, beta = self.linear(condition[:, : self.linear.in_features]).chunk(2, dim=-1)
        return film(self.dropout(x), gamma, beta)


class SlimSoloBlock(SoloBlock):
    """A third of a `SoloBlock`'s weights are in FiLMs that hear one number, the time. These do with far fewer."""

    def __init__(self, width: int, heads: int, causal: bool, *, time_width: int, dropout: float) -> None:
        super().__init__(width, heads, causal)
        self.transformer.films = nn.ModuleList(
            TimeFiLM(width, min(time_width, width), dropout) for _ in range(3)
        )


class SoloModel(LatentDiffusion):
    sizes: SoloSizes
    condition_encoder: nn.Embedding

    def __init__(self, sizes: SoloSizes, style_encoder: nn.Embedding) -> None:
        """`style_encoder` has a row for each of the first STYLES. That of a style which it never learns is zero."""
        if sizes.denoiser != "gated" or not sizes.phase:
            raise CourseError(
                "A solo needs the beat at every token. Leave model.denoiser and model.phase alone."
            )
        shape = (sizes.autoencoder.stages, sizes.channels, sizes.width, sizes.layers, sizes.heads)
        block: Any = functools.partial(SlimSoloBlock, time_width=sizes.time_width, dropout=sizes.dropout)
        denoiser = Denoiser(*shape, style_encoder.embedding_dim, sizes.causal, block)
        super().__init__(sizes, MotionAutoencoder(sizes.autoencoder), style_encoder, denoiser)
        self.sampler = SAMPLERS[sizes.sampler]

    @property
    def styles(self) -> tuple[str, ...]:
        """Those that it learned."""
        rows = zip(STYLES, self.condition_encoder.weight, strict=False)
        return tuple(name for name, row in rows if row.any())

    def style_called(self, name: str) -> str:
        """One of `styles`, by its name or by AIST++'s two letters, in any case."""
        style = GENRES.get(name.upper(), "-".join(name.lower().replace("_", " ").split()))
        if style not in self.styles:
            raise CourseError(f"There is no style called {name!r}. Choose from: {', '.join(self.styles)}.")
        return style

    def fastest(self, style: str) -> float:
        """The tempo, in beats per minute, above which it dances one of its `styles` at half time."""
        return self.sizes.fastest_salsa if style == "salsa" else FASTEST_STREET

    def encode_style(self, style: Tensor) -> Tensor:
        """Numbers of styles (B, T) -> the denoiser's `leader` (B, T, leader_width)."""
        return self.condition_encoder(style)


def style_embedding(styles: set[str], width: int) -> nn.Embedding:
    """An untrained `style_encoder` for data that has these of the STYLES."""
    known = [STYLES.index(style) for style in styles]
    embedding = nn.Embedding(max(known) + 1, width)
    unknown = [row for row in range(max(known)) if row not in known]
    embedding.weight.data[unknown] = 0
    return embedding


def load_solo(path: Path | str | None = None) -> SoloModel:
    """The shipped solo dancer, or the one in a run's model.safetensors, frozen."""
    path = Path(path) if path else asset("weights/solo.safetensors")
    saved = load_checkpoint(path, "solo")
    sizes = updated(SoloSizes(), saved.settings["model"])
    styles = len(saved.tensors.get("condition_encoder.weight", STYLES))
    model = SoloModel(sizes, nn.Embedding(styles, sizes.leader_width))
    return with_weights(model, saved, path).eval().requires_grad_(False)
