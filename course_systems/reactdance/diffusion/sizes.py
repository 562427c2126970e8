"""The diffusion model's settings, and the denoiser that they name. The defaults are the shipped duet's."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

from course_lib.training.settings import BelowOne, Count, check_multiple, check_ranges
from course_systems.reactdance.autoencoder.sizes import AutoencoderSizes
from course_systems.reactdance.baselines.ungated import UngatedDenoiser
from course_systems.reactdance.diffusion.denoiser import Denoiser


@dataclass(frozen=True)
class DuetSizes:
    width: Count = 192
    layers: Count = 2
    heads: Count = 4
    dilations: tuple[Count, ...] = (1, 2, 4, 8, 1)  # of the leader's encoder
    dropout: BelowOne = 0.1  # in the leader's encoder
    block: Count = 30  # tokens in a training window, and so in a block
    autoencoder: AutoencoderSizes = AutoencoderSizes()
    leader_width: Count = 96  # of the leader's encoding, or of a solo's style
    causal: bool = True  # if not, a token sees its whole block
    phase: bool = True  # whether the denoiser hears the beat's phase
    timbre: bool = False  # whether it hears the music's other features
    denoiser: Literal["gated", "ungated"] = "gated"  # "ungated" is a baseline

    def __post_init__(self) -> None:
        check_ranges(self)
        check_multiple(self, "width", of="heads")

    @property
    def channels(self) -> int:
        """D, the numbers in one stage of a token: three streams of G groups of d."""
        return 3 * self.autoencoder.groups * len(self.autoencoder.levels)


def build_denoiser(sizes: DuetSizes, own: Callable[..., Denoiser] | None = None) -> Denoiser:
    """A `Denoiser`, or your `own` class, unless the settings ask for the baseline.

    Your subclass of `Denoiser` then makes its changes to the baseline.
    """
    stock = {"gated": Denoiser, "ungated": UngatedDenoiser}[sizes.denoiser]
    if isinstance(own, type) and issubclass(own, Denoiser) and not issubclass(own, stock):
        own = stock if own is Denoiser else type(own.__name__, (own, stock), {"__module__": own.__module__})
    stages = sizes.autoencoder.stages
    return (own or stock)(
        stages, sizes.channels, sizes.width, sizes.layers, sizes.heads, sizes.leader_width, sizes.causal
    )
