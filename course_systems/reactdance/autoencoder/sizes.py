"""The autoencoder's settings, and the quantiser that they name. The defaults are the shipped model's."""

from dataclasses import dataclass
from typing import Literal

from course_lib.training.settings import Count, Counts, check_multiple, check_ranges
from course_systems.reactdance.baselines.shared_projection import SharedProjectionHFSQ
from course_systems.reactdance.baselines.vq import ResidualVQ
from course_systems.reactdance.quantisers.hfsq import HFSQ


@dataclass(frozen=True)
class AutoencoderSizes:
    width: Count = 32
    dilations: tuple[Count, ...] = (2,)
    latent: Count = 128  # C
    groups: Count = 8  # G
    stages: Count = 2  # R
    levels: Counts = (31, 31, 31, 31)
    masking: bool = True  # progressive masking, in training
    quantiser: Literal["hfsq", "vq"] = "hfsq"  # "vq" is a baseline: R learned codebooks, and no groups
    projected: bool = True  # False is a baseline: one projection for all of a group's stages
    shortcut: bool = True  # a linear skip runs beside the encoder, and another beside the decoder
    codebook: Count = 1000  # the codes in each of VQ's codebooks

    def __post_init__(self) -> None:
        check_ranges(self)
        if self.quantiser == "hfsq":
            check_multiple(self, "latent", of="groups")


def build_quantiser(sizes: AutoencoderSizes) -> HFSQ | SharedProjectionHFSQ | ResidualVQ:
    """`HFSQ`, unless the settings ask for a baseline."""
    if sizes.quantiser == "vq":
        return ResidualVQ(sizes.latent, sizes.codebook, sizes.stages)
    kind = HFSQ if sizes.projected else SharedProjectionHFSQ
    return kind(sizes.latent, sizes.groups, sizes.stages, sizes.levels, sizes.masking)
