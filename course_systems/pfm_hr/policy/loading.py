"""Trained policies: those that ship, and a run's."""

from collections.abc import Callable
from pathlib import Path

from course_lib.errors import CourseError
from course_lib.paths import ROOT, asset
from course_lib.training.checkpoint import load_checkpoint, with_weights
from course_systems.pfm_hr.policy.network import Policy


def shipped_policies() -> list[str]:
    """The names of the policies that ship with the course."""
    files = (ROOT / "assets/weights").glob("tracker_*.safetensors")
    return sorted(path.stem.removeprefix("tracker_") for path in files)


def load_policy(source: str | Path, model: Callable[..., Policy] | None = None) -> Policy:
    """A shipped policy, by its name, or the one in a run's model.safetensors. `model` is your class, if any."""
    path = asset(f"weights/tracker_{source}.safetensors") if source in shipped_policies() else Path(source)
    if not path.exists():
        raise CourseError(
            f"{source}: there is no policy there. Give a run's model.safetensors, "
            f"or one of: {', '.join(shipped_policies())}."
        )
    saved = load_checkpoint(path, "tracker")
    policy = (model or Policy)(saved.settings["hidden"], saved.settings["actions"])
    return with_weights(policy, saved, path)
