"""A trained duet model: the shipped one, a run's, or the baseline that chapters 5 to 7 compare it with."""

from collections.abc import Callable
from pathlib import Path

from course_lib.paths import asset
from course_lib.training.checkpoint import load_checkpoint, with_weights
from course_lib.training.settings import updated
from course_systems.reactdance.autoencoder.model import MotionAutoencoder
from course_systems.reactdance.diffusion.denoiser import Denoiser
from course_systems.reactdance.diffusion.model import DuetModel
from course_systems.reactdance.diffusion.sizes import DuetSizes


def load_duet(
    path: Path | str | None = None,
    denoiser: Callable[..., Denoiser] | None = None,
    autoencoder: Callable[..., MotionAutoencoder] | None = None,
) -> DuetModel:
    """The shipped model, or the one in a run's model.safetensors, frozen. Hand in any class of yours that it has."""
    path = Path(path) if path else asset("weights/duet.safetensors")
    saved = load_checkpoint(path, "duet")
    model = DuetModel(updated(DuetSizes(), saved.settings["model"]), denoiser, autoencoder)
    argument = "autoencoder" if "model.autoencoder" in saved.own and not autoencoder else "denoiser"
    return with_weights(model, saved, path, argument).eval().requires_grad_(False)


def load_first_duet() -> DuetModel:
    """The baseline without our additions: a `SharedProjectionHFSQ`'s codes, and an `UngatedDenoiser` 96 wide."""
    return load_duet(asset("weights/duet_first.safetensors"))
