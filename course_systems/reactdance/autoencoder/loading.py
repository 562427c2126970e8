"""A trained autoencoder: the shipped one, an hfsq run's, or the copy in a denoiser's run."""

from collections.abc import Callable
from pathlib import Path

from course_lib.paths import asset
from course_lib.training.checkpoint import Checkpoint, load_checkpoint, with_weights
from course_lib.training.settings import updated
from course_lib.training.state import section
from course_systems.reactdance.autoencoder.model import MotionAutoencoder
from course_systems.reactdance.autoencoder.sizes import AutoencoderSizes


def load_autoencoder(
    path: Path | str | None = None, model: Callable[..., MotionAutoencoder] | None = None
) -> MotionAutoencoder:
    """The shipped autoencoder, or the one in a run's model.safetensors, frozen. `model` is your class, if any."""
    path = Path(path) if path else asset("weights/hfsq.safetensors")
    saved = load_checkpoint(path, "hfsq")
    network = (model or MotionAutoencoder)(updated(AutoencoderSizes(), saved.settings["model"]))
    return with_weights(network, saved, path).eval().requires_grad_(False)


def frozen_autoencoder(
    hfsq: str, resumed: Path | None, model: Callable[..., MotionAutoencoder] | None = None
) -> MotionAutoencoder:
    """The autoencoder whose codes a denoiser learns: the one in the file `hfsq`, or else the shipped one.

    A run that is `resumed`, from that folder, goes on with its own copy, whatever has been retrained since.
    """
    if resumed is None or not (path := resumed / "state.safetensors").exists():
        return load_autoencoder(hfsq or None, model)
    state = load_checkpoint(path, "duet state", "solo state")
    own = {
        role.replace("model.autoencoder", "model"): name
        for role, name in state.own.items()
        if role.startswith("model.autoencoder")
    }
    copy = Checkpoint("hfsq", {}, section(state.tensors, "model/autoencoder."), own=own)
    sizes = updated(AutoencoderSizes(), state.settings["model"]["autoencoder"])
    network = (model or MotionAutoencoder)(sizes)
    return with_weights(network, copy, path, "autoencoder").eval().requires_grad_(False)
