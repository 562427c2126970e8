"""`course ablate`."""

import importlib
from pathlib import Path
from typing import Annotated

import typer

from course_lib.cli.evaluate import results_json
from course_lib.errors import CourseError

# Each module has study(runs, preset), which trains what it lacks and returns its measurements.
STUDIES = {
    "hfsq": "course_lib.duet.study_hfsq",
    "duet": "course_lib.duet.study_duet",
    "placement": "course_lib.charts.study_placement",
    "selection": "course_lib.charts.study_selection",
}


def ablate(
    recipe: Annotated[str, typer.Argument(help=f"One of: {', '.join(STUDIES)}.")],
    out: Annotated[
        Path, typer.Option(help="A folder for the runs and for RECIPE.json. Unfinished runs resume.")
    ],
    preset: Annotated[str, typer.Option(help="laptop, or smoke for a quick trial.")] = "laptop",
) -> None:
    """Measure a shipped model beside versions that each lack one part of the method."""
    from course_lib.files import write_text

    if recipe not in STUDIES or preset not in ("laptop", "smoke"):
        raise CourseError(f"Choose a recipe from {', '.join(STUDIES)}, and the preset laptop or smoke.")
    measured = importlib.import_module(STUDIES[recipe]).study(out, preset)
    command = f"course ablate {recipe} --preset {preset} --out runs"
    write_text(out / f"{recipe}.json", results_json(command, measured) + "\n")
    print(f"Measured: {out / f'{recipe}.json'}")
