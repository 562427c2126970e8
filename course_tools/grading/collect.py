"""Finding the submissions in notebooks, folders and zips, and whose each is."""

import os
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path, PurePosixPath

from course_lib.classroom.saved import SET_ASIDE
from course_lib.errors import CourseError
from course_systems.projects import PROJECTS, entries
from course_tools.grading.gradescope_export import with_submitters
from course_tools.grading.reading import Added
from course_tools.grading.senders import sender_of, senders_of
from course_tools.grading.submissions import NO_NOTEBOOK, Submission
from course_tools.grading.unpacking import is_clutter, look_at, tidy


def collect(paths: list[Path], added: Added | None = None) -> tuple[list[Submission], list[str]]:
    """The submissions at or under `paths`, and the names of the files that are nobody's and no notebook.

    `added` has an instructor's own written questions. A notebook that holds two chapters is two submissions.
    """
    given = set(map(_absolute, paths))
    found = [
        one
        for file, name in _files(paths).items()
        for one in look_at(file, name, tidy(file.as_posix()), added or {}, named=file in given)
    ]
    if len(paths) == 1 and paths[0].is_file():  # one export: its own name tells nothing apart
        own = f"{tidy(paths[0].name)}/"
        found = [
            replace(one, name=one.name if sender_of(own).known else one.name.removeprefix(own))
            for one in found
        ]
    senders = senders_of([one.name for one in found])
    found = [replace(one, sender=sender) for one, sender in zip(found, senders, strict=True)]
    found = _numbered(_with_weights(with_submitters(found)))

    def is_notebook(one: Submission) -> bool:
        return one.work is not None or one.problem not in ("", NO_NOTEBOOK)

    with_a_row = {one.sender for one in found if is_notebook(one)}
    submissions, passed_over = [], []
    for one in found:
        if is_notebook(one) or (one.problem and not one.sender.known):
            submissions.append(one)
        elif not one.sender.known:
            passed_over.append(one.name)
        elif one.sender not in with_a_row:  # a student who handed in only files of other kinds
            with_a_row.add(one.sender)
            submissions.append(replace(one, problem=NO_NOTEBOOK))
    if not submissions:
        places = ", ".join(map(str, paths))
        raise CourseError(
            f"{places}: there is no .ipynb file here. Give notebooks, or folders or zips of them."
        )
    return submissions, passed_over


def _numbered(found: list[Submission]) -> list[Submission]:
    """Each with an origin of its own, where one file has two chapters or two authors."""
    origins: Counter[str] = Counter()
    numbered = []
    for one in found:
        origins[one.origin] += 1
        numbered.append(replace(one, origin=f"{one.origin}#{origins[one.origin]}".removesuffix("#1")))
    return numbered


def _with_weights(found: list[Submission]) -> list[Submission]:
    """Give each project's notebook the newest weights that its student has handed in."""
    notebooks = [one for one in found if one.work and one.work.chapter in PROJECTS]
    files = [one for one in found if not one.problem and one.name.lower().endswith(entries.SUFFIX)]
    own: dict[int, list[Submission]] = {id(notebook): [] for notebook in notebooks}
    for file in files:
        for notebook in _owners(file, notebooks):
            own[id(notebook)].append(file)
    taken, joined = {id(file) for some in own.values() for file in some}, []
    strays = [file for file in files if id(file) not in taken]
    for one in found:
        if one.work and own.get(id(one)):
            weights = entries.newest(
                one.work.chapter, one.work.weights, [file.content for file in own[id(one)]]
            )
            joined.append(replace(one, work=replace(one.work, weights=weights)))
        elif one.work and id(one) in own and not one.work.weights:
            stray = next((file.name for file in strays if _may_be_for(file, one, one.work.chapter)), "")
            joined.append(replace(one, work=replace(one.work, stray_weights=stray)))
        elif id(one) not in taken:
            joined.append(one)
    return joined


def _may_be_for(file: Submission, notebook: Submission, chapter: str) -> bool:
    """Whether `file` may hold the notebook's weights. Its name must tell, if too little is left of it."""
    path = PurePosixPath(file.origin)
    named = chapter in path.name or path.with_suffix("") == PurePosixPath(notebook.origin).with_suffix("")
    fits = (entries.chapter_of(file.content) or chapter * named) == chapter
    return fits and file.sender == notebook.sender and path.parent.name != SET_ASIDE


def _owners(file: Submission, notebooks: list[Submission]) -> list[Submission]:
    """The notebooks of the same sender; or else that of the same name; or else the only one in the nearest folder."""
    chapter, path = entries.chapter_of(file.content), PurePosixPath(file.origin)
    notebooks = [
        one for one in notebooks if one.work and one.work.chapter == chapter and one.sender == file.sender
    ]
    if file.sender.known:
        return notebooks
    if namesakes := [
        one for one in notebooks if PurePosixPath(one.origin).with_suffix("") == path.with_suffix("")
    ]:
        return namesakes
    folder = path.parent.parent if path.parent.name == "my_answers" else path.parent
    beside = [one for one in notebooks if PurePosixPath(one.origin).parent == folder]
    return beside if len(beside) == 1 else []


def _files(paths: list[Path]) -> dict[Path, str]:
    """Each file, with a name that tells it apart: its path below the folder that `paths` share."""
    files: list[Path] = []
    for path in paths:
        if not path.exists():
            raise CourseError(f"{path}: there is no such file or folder. Check the path.")
        files += sorted(_below(_absolute(path))) if path.is_dir() else [_absolute(path)]
    folders = [_absolute(path) if path.is_dir() else _absolute(path).parent for path in paths]
    shared = (top for top in [folders[0], *folders[0].parents] if all(f.is_relative_to(top) for f in files))
    top = next(shared, None)  # on Windows, two drives share none
    if top and sender_of(top.name).known and top.parent != top:
        top = top.parent
    return {file: tidy((file.relative_to(top) if top else file).as_posix()) for file in files}


def _below(folder: Path) -> Iterator[Path]:
    """The files in `folder`, through links too. A broken link, or a folder that cannot be opened, gets a row."""
    closed: list[OSError] = []
    for parent, folders, names in os.walk(folder, onerror=closed.append, followlinks=True):
        way_here = [os.path.realpath(place) for place in [Path(parent), *Path(parent).parents]]
        folders[:] = [
            name
            for name in folders
            if not is_clutter(f"{name}/file") and os.path.realpath(Path(parent, name)) not in way_here
        ]
        paths = [Path(parent, name) for name in names if not is_clutter(name)]
        yield from (path for path in paths if os.path.isfile(path) or not os.path.exists(path))
    yield from (Path(error.filename) for error in closed)


def _absolute(path: Path) -> Path:
    return Path(os.path.abspath(path))
