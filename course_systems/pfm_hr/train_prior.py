"""`course train prior`: fit the flow-matching prior to a bag of poses."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

import torch
from torch import Tensor

from course_lib.training import script
from course_lib.training.devices import chosen_device
from course_lib.training.extending import own_code
from course_lib.training.loop import device_of, fit
from course_lib.training.run import History, Run
from course_systems.pfm_hr.data.pose_store import Poses, in_memory
from course_systems.pfm_hr.data.poses import PoseSettings, load_poses
from course_systems.pfm_hr.data.toy import toy_cloud as toy_cloud
from course_systems.pfm_hr.prior.flow import draw_times, flow_matching_loss
from course_systems.pfm_hr.prior.network import PosePrior, PriorSizes, load_prior

PriorLoss = Callable[[PosePrior, Tensor, Tensor, Tensor], Tensor]  # of poses, noise and times, to a scalar


@dataclass(frozen=True)
class Settings(PoseSettings):
    model: PriorSizes = PriorSizes()
    time_mean: float = 0.4  # of the normal variable behind the training times
    start_from: str = ""  # a prior's file, or "shipped"; the run keeps its sizes and standardisation


LAPTOP = Settings(steps=12_000, batch=256, learning_rate=3e-3, validate_every=1000, weight_decay=0.05)
SMOKE = replace(LAPTOP, steps=4, batch=16, validate_every=2, share=0.1, model=PriorSizes(width=16, blocks=1))
WIDE = replace(  # the study's prior
    LAPTOP,
    people=True,
    steps=30_000,
    learning_rate=2e-3,
    model=PriorSizes(width=256, blocks=4),
)
PAPER = Settings(
    steps=500_000,
    batch=1024,
    accumulate=4,
    precision="auto",
    learning_rate=2e-4,
    validate_every=5000,
    mirror=False,
    time_mean=-0.8,
    model=PriorSizes(width=1024, blocks=10),
)
PRESETS = {"smoke": SMOKE, "laptop": LAPTOP, "wide": WIDE, "paper": PAPER}


def held_out_batch(poses: Tensor, time_mean: float = 0.4, count: int = 4096) -> tuple[Tensor, Tensor, Tensor]:
    """Poses, noise and times that are the same at every call, so that losses on them can be compared."""
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(0)
        return draw_batch(poses, count, time_mean)


def draw_batch(poses: Poses, count: int, time_mean: float) -> tuple[Tensor, Tensor, Tensor]:
    """Random poses (count, D), noise (count, D) and times (count, 1)."""
    x = poses[torch.randint(len(poses), (count,))]
    return x, torch.randn_like(x), draw_times(count, time_mean)


def _parent(settings: Settings, model: Callable[..., PosePrior] | None) -> PosePrior:
    return load_prior(None if settings.start_from == "shipped" else Path(settings.start_from), model)


def fit_prior(
    poses: Poses,
    held_out: Poses,
    settings: Settings,
    run: Run | None = None,
    model: Callable[..., PosePrior] | None = None,
    loss: PriorLoss | None = None,
) -> tuple[PosePrior, History]:
    """Train on any points (N, D), and keep the weights that do best on `held_out` (M, D)."""
    torch.manual_seed(settings.seed)
    if settings.start_from:
        prior = _parent(settings, model).requires_grad_(True)
    else:
        prior = (model or PosePrior)(settings.model, in_memory(poses))
    fixed = held_out_batch(in_memory(held_out))

    def losses(prior: PosePrior, batch: tuple[Tensor, Tensor, Tensor]) -> dict[str, Tensor]:
        x, noise, t = batch
        return {"velocity": (loss or flow_matching_loss)(prior, prior.standardise(x), noise, t)}

    def validate(prior: PosePrior) -> dict[str, float]:
        x, noise, t = (part.to(device_of(prior)) for part in fixed)
        return {"validation": float(flow_matching_loss(prior, prior.standardise(x), noise, t))}

    def batch_for(step: int) -> tuple[Tensor, Tensor, Tensor]:
        return draw_batch(poses, settings.batch, settings.time_mean)

    return prior, fit(prior, losses, batch_for, settings, validate, run, chosen_device())


def train(
    settings: Settings,
    out: Path | None = None,
    resume: bool = False,
    *,
    model: Callable[..., PosePrior] | None = None,
    loss: PriorLoss | None = None,
    poses: tuple[Poses, Poses] | None = None,
) -> tuple[PosePrior, History]:
    """`model`, `loss` and `poses` are your own, in place of `PosePrior`, `flow_matching_loss` and `load_poses`."""
    if settings.start_from:
        settings = replace(settings, model=_parent(settings, model).sizes)
    training, held_out = poses or load_poses(settings)
    run = Run(out, "prior", settings, resume, own_code(loss=loss)) if out else None
    return fit_prior(training, held_out, settings, run, model, loss)


def toy_prior(points: Tensor, steps: int) -> PosePrior:
    """A small prior for `points` (N, 2), trained for a few seconds and then frozen."""
    settings = Settings(steps=steps, batch=256, learning_rate=1e-2, model=PriorSizes(width=48, blocks=2))
    return fit_prior(points, points, settings)[0].requires_grad_(False)


if __name__ == "__main__":
    script.main("prior", PRESETS, train)
