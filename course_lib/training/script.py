"""A recipe's command line. `python -m` on a train_*.py and `course train` both end in `run_recipe`."""

import os
import sys
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

import typer

from course_lib.command import run_app
from course_lib.errors import CourseError, warn

Out = Annotated[Path, typer.Option(help="A new folder for the run.")]
Preset = Annotated[str, typer.Option(help="smoke (seconds), laptop (the shipped weights) or paper.")]
Data = Annotated[Path | None, typer.Option(help="Your own data, in place of the course's.")]
Resume = Annotated[bool, typer.Option("--resume", help="Go on with the run in --out.")]
Changes = Annotated[
    list[str] | None, typer.Option("--set", metavar="NAME=VALUE", help="Change a setting of the preset.")
]
TensorBoard = Annotated[
    bool, typer.Option("--tensorboard", help="Also log to the folder tensorboard in the run's.")
]
Device = Annotated[
    str | None,
    typer.Option(help="cpu, cuda, cuda:N or mps. [default: COURSE_DEVICE, or CUDA if there is one]"),
]


def set_device(device: str | None) -> None:
    """Pass --device on in the environment, where worker processes find it too."""
    from course_lib.training.devices import chosen_device

    if device:
        os.environ["COURSE_DEVICE"] = device
    chosen_device()  # a device that is not there is refused before any work


def preset_settings(presets: dict[str, Any], name: str, changes: list[str] | None) -> Any:
    """The named preset, with the changes that --set asks for."""
    from course_lib.training.settings import overridden

    if name not in presets:
        raise CourseError(f"There is no preset called {name!r}. Choose from: {', '.join(presets)}.")
    return overridden(presets[name], changes or [])


def resumed_settings(asked: Any, out: Path, recipe: str, changes: list[str] | None) -> Any:
    """What the run in `out` began with, since a preset may have changed meanwhile; or `asked`, if there is none.

    The `changes` still apply, so that the run refuses any that it did not begin with.
    """
    from course_lib.training.checkpoint import load_checkpoint
    from course_lib.training.run import Run
    from course_lib.training.settings import overridden, updated

    state_file = Run(out, recipe, asked).state_file
    if not state_file.exists():
        return asked
    saved = load_checkpoint(state_file, f"{getattr(asked, 'KIND', recipe)} state").settings
    print(f"Going on with the run in {out}, which keeps the settings that it began with.", file=sys.stderr)
    return overridden(updated(type(asked)(), saved), changes or [])


def run_recipe(
    name: str,
    presets: dict[str, Any],
    train: Callable[[Any, Path, bool], Any],
    out: Path,
    preset: str,
    data: Path | None,
    resume: bool,
    changes: list[str] | None,
    tensorboard: bool,
    device: str | None,
) -> None:
    from course_lib.training import distributed

    if resume:
        check_resumable(out)
    set_device(device)
    asked = ["tensorboard=true"] if tensorboard else []
    precision = os.environ.get("ACCELERATE_MIXED_PRECISION", "no")  # `accelerate launch` sets it
    if precision != "no":
        asked.append(f"precision={precision}")
    settings = preset_settings(presets, preset, asked + (changes or []))
    if resume:
        settings = resumed_settings(settings, out, name, asked + (changes or []))
    if data is not None:
        if not hasattr(settings, "data"):
            raise CourseError(f"The recipe {name} trains only on the course's data. Leave out --data.")
        settings = replace(settings, data=str(data.resolve()))
    train(settings, out, resume)
    if distributed.rank() == 0:
        print(f"Trained {name}: {out / 'model.safetensors'}")


def check_resumable(out: Path) -> None:
    """For --resume: a mistyped --out must not start a new run unseen."""
    if not out.exists():
        raise CourseError(
            f"{out}: there is no run there to resume. Check --out; or, to start one, make the folder or leave "
            "out --resume."
        )
    if not (out / "state.safetensors").exists():
        warn(f"{out}: it has no checkpoint to resume from, so the run starts from the beginning.")


def main(name: str, presets: dict[str, Any], train: Callable[[Any, Path, bool], Any]) -> None:
    """What a training script runs when it is started by `python -m` or `torchrun`."""
    app = typer.Typer(add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)

    @app.command(help=f"Train the recipe {name}. The result is model.safetensors in the run's folder.")
    def command(
        out: Out,
        preset: Preset = "laptop",
        data: Data = None,
        resume: Resume = False,
        changes: Changes = None,
        tensorboard: TensorBoard = False,
        device: Device = None,
    ) -> None:
        run_recipe(name, presets, train, out, preset, data, resume, changes, tensorboard, device)

    run_app(app)
