"""What steadies PPO on hard skills: schedules for the learning rate and the exploration noise, and an EMA."""

from dataclasses import dataclass

from torch import nn

from course_lib.training.settings import BelowOne, Natural, Positive


@dataclass(frozen=True, kw_only=True)
class ScheduleSettings:
    """By default, nothing changes over a run."""

    learning_rate: Positive = 6e-4
    warm_up: Natural = 0  # iterations over which the rate rises from 0, once the policy begins to learn
    decay: Natural = 0  # samples over which the rate falls to a tenth; 0 keeps it constant
    last_noise: Positive = 1.0  # over the same samples, the actions' noise goes from 1 to this
    averaging: BelowOne = 0.0  # above 0, the result is an exponential moving average (EMA) with this decay


def learning_rate(settings: ScheduleSettings, iteration: int, samples: int) -> float:
    """A warm-up, then a linear decay. Adam's first steps are all of full size, and would undo a trained policy.

    `iteration` counts from the policy's first update, so it is negative while only the critic learns.
    """
    rise = min((iteration + 1) / (settings.warm_up + 1), 1) if iteration >= 0 else 1
    fall = max(1 - 0.9 * samples / settings.decay, 0.1) if settings.decay else 1
    return settings.learning_rate * rise * fall


def action_noise(settings: ScheduleSettings, samples: int) -> float:
    """The standard deviation of the actions. Noise finds a skill, but blurs its finest part."""
    progress = min(samples / settings.decay, 1) if settings.decay else 0
    return 1 + (settings.last_noise - 1) * progress


def update_ema(average: nn.Module, model: nn.Module, decay: float) -> None:
    """Move the `average`'s weights and running statistics a little towards the `model`'s."""
    for kept, new in zip(average.state_dict().values(), model.state_dict().values(), strict=True):
        kept.lerp_(new, 1 - decay)
