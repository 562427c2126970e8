"""`course train tracker`: teach the G1 to follow one clip, or many."""

import contextlib
import copy
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import ClassVar

import numpy as np
import torch

from course_lib.errors import CourseError
from course_lib.progress import progress_bar
from course_lib.training import distributed, script
from course_lib.training.checkpoint import load_checkpoint
from course_lib.training.extending import class_or_stock, own_code
from course_lib.training.run import History, Run
from course_lib.training.settings import Count, Natural, NonNegative, Positive
from course_lib.training.state import section
from course_systems.pfm_hr.clip_files import read_clip
from course_systems.pfm_hr.clips import Clip, Reference
from course_systems.pfm_hr.data import corpus_clips, folder_clips, skill_clip
from course_systems.pfm_hr.env import Simulator
from course_systems.pfm_hr.policy import VALIDATION_SEED, Policy, load_policy, measure, play, run_on, widened
from course_systems.pfm_hr.ppo import Learner, LearnerSettings, restore, snapshot
from course_systems.pfm_hr.rewards import Guide, Reward, Scorer, make_modulator


@dataclass(frozen=True)
class Settings(LearnerSettings):
    KIND: ClassVar[str] = "tracker"  # of the checkpoints, whichever recipe extends these settings
    skill: str = "studio_walk"  # one of data.SKILLS, or "general" for all the training clips at once
    data: str = ""  # in place of a skill: the user's own clip, or a folder of clips
    fps: NonNegative = 0.0  # of `data`, if the reader's default is wrong
    guide: Guide = Guide()
    start_from: str = ""  # a policy to go on from: a file, or the name of a shipped one
    samples: Count = 3_000_000  # at most
    patience: Natural = (
        2  # stop once every episode has succeeded at this many validations running; 0 never stops
    )
    validate_every: Count = 25  # iterations
    validation_episodes: Count = 16
    episode_seconds: Positive = 10.0
    tensorboard: bool = False
    order: str = field(default="", kw_only=True)  # these two are `read_clip`'s, when `data` is one clip
    up: str = field(default="", kw_only=True)
    widen: bool = field(default=False, kw_only=True)  # give `start_from` the layers of `hidden`, not its own

    def __post_init__(self) -> None:
        super().__post_init__()
        self._require_positive("samples", "validate_every", "validation_episodes", "episode_seconds")


PRESETS = {
    "smoke": Settings(
        robots=4,
        steps=8,
        samples=128,
        validate_every=2,
        validation_episodes=2,
        hidden=(16,),
        episode_seconds=1.0,
    ),
    "laptop": Settings(),
    # For a leap, whose landing is decided a second before it: a longer horizon, and practice where it fails.
    "acrobatics": Settings(
        skill="backflip",
        start_from="spinkick",
        robots=256,
        steps=24,
        minibatch=1024,
        learning_rate=5e-4,
        gamma=0.97,
        lam=0.9,
        clip=0.2,
        hard_starts=0.65,
        warm_up=5,
        averaging=0.85,
        decay=1_500_000,
        samples=1_500_000,
        patience=4,
        validate_every=10,
    ),
    "paper": Settings(
        reward="add",
        actions="absolute",
        guide=Guide("pgs"),
        hidden=(1024, 512),
        robots=4096,
        steps=32,
        epochs=5,
        minibatch=16_384,
        learning_rate=1e-4,
        gamma=0.99,
        lam=0.95,
        clip=0.2,
        discriminator_epochs=2,
        replay_size=200_000,
        samples=1_000_000_000,
        patience=0,
        validation_episodes=128,
        accumulate=2,
        precision="auto",
        gpu=True,
    ),
}
# For the paper's two hardest skills: smaller batches, and noise that fades.
PRESETS["backflip"] = replace(
    PRESETS["acrobatics"],
    reward="add",  # under the hand-made rewards, a landing is often learned and then lost again
    robots=192,
    steps=16,
    minibatch=512,
    lam=0.8,
    clip=0.25,
    averaging=0.96,
    last_noise=0.5,
    decay=1_100_000,
    samples=1_100_000,
    patience=0,
    validate_every=25,
    validation_episodes=32,
)
PRESETS["double_kong"] = replace(
    PRESETS["backflip"],
    skill="double_kong",
    start_from="speed_vault",
    reward="lenient",  # under ADD's, the robot stops at the second box
    hard_starts=0.45,
    retries=0.6,
    averaging=0.997,  # over about a million samples, since PPO often loses the vault for a while
    last_noise=0.4,
    decay=5_000_000,
    samples=5_000_000,
    validate_every=50,
)


def clips_for(settings: Settings) -> tuple[list[Clip], list[Clip]]:
    """The clips to train on and to validate on. A single clip serves as both."""
    if settings.data and Path(settings.data).is_dir():
        return folder_clips(Path(settings.data), settings.fps or None)
    if settings.data:
        return (
            [read_clip(Path(settings.data), settings.fps or None, settings.order, settings.up or None)],
        ) * 2
    if settings.skill == "general":
        return corpus_clips("train"), corpus_clips("validation")
    return ([skill_clip(settings.skill)],) * 2


def checkpoint_score(row: dict[str, float]) -> tuple[float, ...]:
    """The policy that is kept succeeds most often; then lasts longest; then tracks most closely."""
    return row["success"], row["seconds"], -row["body_error_m"]


def is_finished(history: History, settings: Settings) -> bool:
    if history and history[-1]["samples"] >= settings.samples:
        return True
    return (
        settings.patience > 0
        and sum(row["success"] for row in history[-settings.patience :]) == settings.patience
    )


def train(
    settings: Settings,
    out: Path | None = None,
    resume: bool = False,
    clips: tuple[list[Clip], list[Clip]] | None = None,
    *,
    model: Callable[..., Policy] | None = None,
    reward: Reward | None = None,
    scorer: Scorer | None = None,
) -> tuple[Policy, History]:
    """Returns the best policy, and a row for each validation. Resuming gives what an unbroken run would.

    `clips`, to train on and to validate on, take the place of those that the settings name.
    `model`, `reward` and `scorer` are your own, in place of `Policy`, the tracking reward and PGS.
    """
    reference, held_out = (Reference(some, settings.episode_seconds) for some in clips or clips_for(settings))
    start = _first_policy(settings, out if resume else None, model) if settings.start_from else None
    settings = replace(settings, hidden=(start or settings).hidden, processes=distributed.count())
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(settings.seed)
        modulator = make_modulator(settings.guide, reference, scorer)
        learner = Learner(
            reference, settings, modulator, start, reward, class_or_stock(model, Policy, "model")
        )
    own = own_code(learner.policy, reward=reward, scorer=scorer)
    run = Run(out, settings.KIND, settings, resume, own) if out else None

    with run.opened() if run else contextlib.nullcontext() as saved, torch.random.fork_rng(devices=[]):
        history: History = saved.notes["history"] if saved else []
        best = section(saved.tensors, "best/") if saved else {}
        if saved:
            restore(learner, saved.tensors)

        simulator = Simulator(settings.physics_hz, settings.threads, reference.boxes)  # never randomised

        def save() -> None:
            if run:
                state = snapshot(learner) | {f"best/{name}": tensor for name, tensor in best.items()}
                with distributed.together():
                    run.save(state, best, history, max(history, key=checkpoint_score))

        began = time.process_time() - (history[-1]["cpu_seconds"] if history else 0)
        if is_finished(history, settings):  # a finished run may have been cut off between its files
            save()
        quiet = distributed.rank() > 0
        with progress_bar(
            None, "", quiet, total=settings.samples, initial=learner.samples, unit_scale=True
        ) as bar:
            while not is_finished(history, settings):
                rows: History = []
                while len(rows) < settings.validate_every and learner.samples < settings.samples:
                    rows.append(learner.iterate())
                    bar.update(learner.samples - bar.n)
                episodes = play(
                    learner.result, held_out, settings.validation_episodes, VALIDATION_SEED, simulator
                )
                history.append(
                    _summary(rows) | _agreed(measure(episodes)) | {"cpu_seconds": time.process_time() - began}
                )
                if modulator and len(history) == 1 and history[0]["guided_over_plain"] == 1:
                    bar.write(
                        "warning: the guide has changed no reward, so this run equals one without it.",
                        sys.stderr,
                    )
                if max(history, key=checkpoint_score) is history[-1]:
                    best = copy.deepcopy(learner.result.state_dict())
                bar.set_postfix(success=history[-1]["success"], seconds=history[-1]["seconds"])
                save()
    policy = learner.policy
    run_on(policy.actor, torch.device("cpu"), torch.float32)
    policy.load_state_dict(best)
    return policy, history


def _first_policy(settings: Settings, resumed: Path | None, model: Callable[..., Policy] | None) -> Policy:
    """The policy of `start_from`. A run that goes on needs only its own shape, whatever has become of its parent."""
    with torch.random.fork_rng(devices=[]):
        if resumed and (state := resumed / "state.safetensors").exists():
            hidden = load_checkpoint(state, f"{settings.KIND} state").settings["hidden"]
            return (model or Policy)(hidden, settings.actions)
        start = load_policy(settings.start_from, model)
        if start.actions != settings.actions:
            raise CourseError(
                f"{settings.start_from}: its actions are {start.actions}. Set actions={start.actions}."
            )
        torch.manual_seed(settings.seed)
        return widened(start, settings.hidden) if settings.widen else start


def _agreed(scores: dict[str, float]) -> dict[str, float]:
    """Process 0's scores. Computers may round differently, and all must stop at the same validation."""
    values = torch.tensor(list(scores.values()), dtype=torch.float64)
    distributed.copy_from_first([values])
    return dict(zip(scores, values.tolist(), strict=True))


def _summary(rows: History) -> dict[str, float]:
    """The iterations since the last validation, as one row."""
    lengths = [row["episode_seconds"] for row in rows]
    return {
        "samples": rows[-1]["samples"],
        "episode_seconds": float(np.average(lengths, weights=[row["episodes"] + 1e-9 for row in rows])),
        "reward": float(np.mean([row["reward"] for row in rows])),
        "guided_over_plain": float(np.mean([row["guided_over_plain"] for row in rows])),
        "blow_ups": rows[-1]["blow_ups"],
    }


if __name__ == "__main__":
    script.main("tracker", PRESETS, train)
