"""What a project's notebook calls: to see the marks that a model earns, to hand it in, and to get it back."""

import contextlib
import functools
import inspect
import itertools
import sys
import time
from pathlib import Path

from safetensors.torch import load, save
from torch import nn

from course_lib import settings
from course_lib.classroom.notebook import unpassed
from course_lib.classroom.shell import cells_so_far
from course_lib.colab import is_kept
from course_lib.errors import CourseError
from course_lib.files import read_bytes, replacing
from course_systems.projects import MOST_WEIGHTS, WEIGHTS
from course_systems.projects.entries import FORMAT_VERSION, SUFFIX, Header, encoded, header_of, metadata_for
from course_systems.projects.performing import DidNotRun, perform_apart
from course_systems.projects.programs import candidates
from course_systems.projects.scoring import Mark, mark_entry
from course_systems.projects.task import Project, Tensors, chapter_for


def report(project: Project, model: nn.Module, split: str = "validation") -> float:
    """Print the model's score, and the steps that it reaches."""
    measured, steps = project.measured(model, split), project.steps(split)
    reached = project.reached(measured.score, steps)
    problem = project.objection(measured) if reached else ""
    _print(project, split, Mark(steps, measured.score, [] if problem else reached, problem))
    return measured.score


def hand_in(project: Project, model: nn.Module) -> float:
    """Mark the model on the test data as a grader will, and store its weights and its code in a file to hand in."""
    from IPython import get_ipython
    from IPython.display import display

    weights = {
        name: weight.detach().cpu().contiguous().clone() for name, weight in model.state_dict().items()
    }
    if (size := sum(weight.numel() for weight in weights.values())) > MOST_WEIGHTS:
        raise CourseError(
            f"Your model has {size:,} weights, and the limit is {MOST_WEIGHTS:,}. Make it narrower."
        )
    header, mark = _marked(project, weights, inspect.stack(context=0)[1].frame.f_globals)
    _print(project, "test", mark)
    if lacking := unpassed():
        header.marks = 0, len(mark.steps)
        print(f"Your mark is 0 until every milestone passes. Finish {', '.join(lacking)}, and hand in again.")
    elif project.recorded() and settings.preset() != "smoke":
        header.marks = len(mark.reached), len(mark.steps)
        print("Your mark is {} of {}.".format(*header.marks))
    else:
        print("That is no mark: a grader uses the recordings, at full size, and this run did not.")

    entry, path = _entry(weights, header), _path(project)
    note = f"Your {size:,} weights are in this output alone, since COURSE_ANSWERS is off. Do not clear it."
    try:
        if path:
            _store(entry, path)
            note = f"Your {size:,} weights are in {path}. Hand that file in with this notebook."
            note += (
                "" if is_kept(path) else " Colab deletes it with this runtime, so keep it on your computer."
            )
    except CourseError as error:
        note = f"{error} Until then your weights are in this output alone. Do not clear it."
    if get_ipython():
        display({"text/plain": note, WEIGHTS: encoded(entry)}, raw=True)
    else:  # a script has no outputs to keep a copy in
        print(note if path else "Your weights were not stored, since COURSE_ANSWERS is off.")
    return float("nan") if mark.score is None else mark.score


def handed_in(project: Project, path: str | Path | None = None) -> nn.Module:
    """A new model, with the weights that `hand_in` last stored, or with those of the file `path`."""
    if not (path := Path(path).expanduser() if path else _path(project)):
        raise CourseError("COURSE_ANSWERS is off, so `hand_in` has written no file. Give the path of one.")
    entry, model = read_bytes(path), project.build()
    try:
        header_of(entry)
        model.load_state_dict(load(entry))
    except CourseError as error:
        raise CourseError(f"{path}: {error}. Copy it again, or train again.") from None
    except RuntimeError:
        raise CourseError(
            f"{path}: its weights do not fit the model that your notebook now builds. Put its sizes back."
        ) from None
    return model.eval()


def _marked(project: Project, weights: Tensors, names: dict[str, object]) -> tuple[Header, Mark]:
    """The first reading of the notebook's code under which the weights run, and its mark."""
    chapter, causes = chapter_for(project), []
    for programs in candidates(project, cells_so_far(), names):
        header = Header(
            format=FORMAT_VERSION,
            chapter=chapter,
            written=time.time(),
            preset=settings.preset(),
            programs=programs,
        )
        entry = _entry(weights, header)
        try:
            return header, mark_entry(project, entry, functools.partial(perform_apart, chapter, entry))
        except DidNotRun as cause:
            causes.append(cause)
    raise CourseError(
        f"Nothing was handed in, since a grader could not run this model: {causes[0]}\n"
        f"A grader calls your `{project.build.__name__}()` in a new process, with none of your files and no "
        "recordings, and gives it this model's state_dict. Make that work, and run this cell again."
    )


def _entry(weights: Tensors, header: Header) -> bytes:
    return save(weights, metadata_for(header, save(weights)))


def _path(project: Project) -> Path | None:
    folder = settings.answers_folder()
    return folder / f"{chapter_for(project)}{SUFFIX}" if folder else None


def _store(entry: bytes, path: Path) -> None:
    """Write the entry, and on Colab download it too. An earlier one with other weights is set aside."""
    with replacing(path) as scratch:
        scratch.write_bytes(entry)
        if path.is_file() and _weights_of(earlier := path.read_bytes()) != _weights_of(entry):
            places = (path.parent / "set_aside" / f"{path.stem}_{n}{SUFFIX}" for n in itertools.count(1))
            with replacing(next(place for place in places if not place.exists())) as copy:
                copy.write_bytes(earlier)
    if "google.colab" in sys.modules:
        with contextlib.suppress(ImportError):
            from google.colab import files

            files.download(str(path))


def _weights_of(entry: bytes) -> bytes:
    """What follows the header."""
    return entry[8 + int.from_bytes(entry[:8], "little") :]


def _print(project: Project, split: str, mark: Mark) -> None:
    if mark.score is not None:
        print(f"On the {split} data, your {project.measure} is {mark.score:.3g}. Each mark needs:")
        for name, needed in mark.steps.items():
            print(f"  {'✓' if name in mark.reached else '·'} {needed:<6.3g} {name}")
    if mark.problem:
        print(f"It earns no marks: {mark.problem}.")
