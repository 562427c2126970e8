"""Checkpoints and stopped runs of formats 1 and 2, in today's settings and under today's names."""

from __future__ import annotations

import math
import re
from typing import TYPE_CHECKING, Any

from course_lib.migrations.checkpoints import migrates

if TYPE_CHECKING:
    from course_lib.training.checkpoint import Checkpoint

# What the code did before each setting existed.
LOOP: dict[str, Any] = {"accumulate": 1, "precision": "fp32", "tensorboard": False, "data": ""}
HFSQ: dict[str, Any] = {"solos": 0.0, "hierarchy": 0.0, "smoothness": 1.0, "jerk": 0.0}
DUET: dict[str, Any] = {"hand_weight": 0.0, "bone_weight": 0.0, "balanced": False, "decoded": 1.0}
AUTOENCODER_SIZES: dict[str, Any] = {"projected": False, "shortcut": False, "codebook": 1000}
DUET_SIZES: dict[str, Any] = {"gated": False, "leader_width": 96, "causal": True, "timbre": True}

WEIGHTS = {  # a pattern in a tensor's name, and what it is now
    r"\bquantiser\.narrow$": "quantiser.project_in",
    r"\bquantiser\.widen$": "quantiser.project_out",
    r"(^|/)(leader|music|code)_norm\.spread$": r"\1\2_norm.std",
    r"(^|/)leader_encoder\.": r"\1condition_encoder.",
    r"(^|/)denoiser\.widen_leader\.": r"\1denoiser.project_leader.",
}


@migrates("hfsq", "duet", "solo", before=3)
def rename_weights(saved: Checkpoint) -> None:
    for pattern, new in WEIGHTS.items():
        saved.tensors = {re.sub(pattern, new, name): tensor for name, tensor in saved.tensors.items()}


@migrates("duet", "solo", before=3)
def nest_transformer_blocks(saved: Checkpoint) -> None:
    """A `LocalBlock` holds its transformer block. The ungated denoiser has none."""
    if any(name.endswith("denoiser.blocks.0.local.weight") for name in saved.tensors):
        sublayer = r"(denoiser\.blocks\.\d+)\.(self_attention|cross_attention|feed_forward|norms|films)\."
        saved.tensors = {
            re.sub(sublayer, r"\1.transformer.\2.", name): t for name, t in saved.tensors.items()
        }


@migrates("hfsq", before=3)
def hfsq_settings(saved: Checkpoint) -> None:
    turn = 0.7 if "hierarchy" in saved.settings else 0.5
    saved.settings = LOOP | HFSQ | {"turn": turn} | saved.settings
    sizes = saved.settings["model"] = _autoencoder_sizes(saved.settings["model"])
    if not sizes["projected"] or sizes["quantiser"] != "hfsq":  # the weight had no effect on these
        saved.settings["hierarchy"] = 0.0


@migrates("duet", "solo", before=3)
def diffusion_sizes(saved: Checkpoint) -> None:
    saved.settings = LOOP | saved.settings
    sizes = saved.settings["model"] = DUET_SIZES | saved.settings["model"]
    sizes["autoencoder"] = _autoencoder_sizes(sizes["autoencoder"])
    sizes["phase"] = sizes.pop("gated")
    sizes["timbre"] = sizes["timbre"] or not sizes["phase"]
    # A user's class decided this, whatever `gated` said, so the weights are asked.
    if any("denoiser.project_leader." in name for name in saved.tensors):
        sizes["denoiser"] = "gated"
    else:
        sizes |= {"denoiser": "ungated", "leader_width": sizes["width"], "causal": True}


@migrates("duet", before=3)
def duet_settings(saved: Checkpoint) -> None:
    saved.settings = DUET | saved.settings
    saved.settings["snr_power"] = float(saved.settings.pop("balanced"))


@migrates("solo", before=3)
def solo_without_a_leader(saved: Checkpoint) -> None:
    saved.tensors = {name: tensor for name, tensor in saved.tensors.items() if "leader_norm." not in name}


@migrates("solo", before=3)
def solo_that_hears_only_the_beat(saved: Checkpoint) -> None:
    saved.settings |= {"salsa_tempos": [], "time_shift": 1.0, "energy_dropout": 0.0}
    saved.settings |= {"salsa_accent": 0.0, "turn": 0.0, "muon": False, "compile": False}
    saved.settings["model"] |= {"time_width": saved.settings["model"]["width"], "dropout": 0.0}
    saved.settings["model"] |= {"energy": False, "inpainting": 0.0, "fastest_salsa": 240, "sampler": "plain"}


@migrates("solo", before=3)
def solo_validation(saved: Checkpoint) -> None:
    """A stopped run goes on with other validation windows, so its best score so far is no bar for the next."""
    if saved.kind == "solo state" and saved.notes["history"][-1]["step"] < saved.settings["steps"]:
        saved.notes["scores"] = {}


def _autoencoder_sizes(old: dict[str, Any]) -> dict[str, Any]:
    sizes = AUTOENCODER_SIZES | old
    if sizes["quantiser"] == "vq":
        sizes["codebook"] = math.prod(sizes["levels"])
    return sizes
