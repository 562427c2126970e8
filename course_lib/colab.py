"""Getting Colab ready. Each notebook's first code cell installs this library alone, and then calls `set_up`."""

import importlib
import os
import shutil
import subprocess
import sys
import tempfile
from importlib import metadata
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from course_lib.errors import CourseError, warn
from course_lib.files import replacing
from course_lib.paths import DISTRIBUTION

# No chapter imports these, and JupyterLab would replace parts of Colab's own notebook server.
NOT_FOR_COLAB = {"hatchling", "jupyterlab", "nbval"}
# These require torch, whose own pins Colab does not always meet. pip must never look at those.
BUILT_ON_TORCH = {"accelerate", "smplx"}


def set_up(keep_on_drive: bool, wheels: Path, installed: str | None) -> None:
    """Move to the course's folder on Drive, if that is mounted, and `prepare`.

    `wheels` is the folder there in which the cell looks for the course, and `installed` the file that it has just used.
    """
    home = wheels.parent.parent
    on_drive = keep_on_drive and home.parent.is_dir()
    if on_drive:
        home.mkdir(exist_ok=True)
        os.chdir(home)
    if on_drive and installed:
        with replacing(wheels / Path(installed).name) as scratch:
            shutil.copyfile(installed, scratch)
    prepare(on_drive)


def prepare(keep_on_drive: bool = False) -> None:
    """Install what the course needs and Colab lacks. On Drive, the current folder keeps answers and downloads."""
    _install_lacking(DISTRIBUTION)
    if keep_on_drive:
        os.environ["COURSE_CACHE"] = str(Path("downloads").resolve())
        os.environ["COURSE_ANSWERS"] = os.environ.get("COURSE_ANSWERS") or str(Path("my_answers").resolve())
        print(f"The course is ready. Your answers, downloads and runs are kept in {Path.cwd()}.")
    else:
        print(
            "The course is ready, without your Drive: Colab forgets your saved answers with this runtime.\n"
            "To keep them for later chapters, tick KEEP_ON_DRIVE, run this cell again, and allow access."
        )


def is_kept(path: Path) -> bool:
    """Whether a file outlasts this kernel. On Colab, only those on Drive do."""
    return "google.colab" not in sys.modules or bool({"MyDrive", "Shareddrives"} & set(path.resolve().parts))


def installed_versions() -> dict[str, str]:
    """Each installed package's version. Of two copies, the one that `import` finds counts."""
    found = reversed([package.metadata for package in metadata.distributions()])
    return {canonicalize_name(about["Name"]): about["Version"] for about in found if "Name" in about}


def lacking(requirements: list[str], installed: dict[str, str]) -> list[Requirement]:
    """The requirements, outside any extra, that no installed package meets."""
    unmet = []
    for requirement in map(Requirement, requirements):
        name = canonicalize_name(requirement.name)
        if name in NOT_FOR_COLAB or (requirement.marker and not requirement.marker.evaluate({"extra": ""})):
            continue
        if name not in installed or not requirement.specifier.contains(installed[name], prereleases=True):
            unmet.append(requirement)
    return unmet


def _install_lacking(package: str) -> None:
    """A requirement that will not install costs only the cells that need it."""
    wanted = lacking(metadata.requires(package) or [], installed_versions())
    if wanted:
        print(f"Installing {', '.join(requirement.name for requirement in wanted)} …", flush=True)
    alone = [requirement for requirement in wanted if requirement.name in BUILT_ON_TORCH]
    others = [requirement for requirement in wanted if requirement not in alone]
    if len(others) > 1 and not _pip(others):
        others = []
    problems = {one.name: _pip([one], *["--no-deps"] * (one in alone)) for one in others + alone}
    if len(wanted) > 1 and sum(map(bool, problems.values())) == len(wanted):
        raise CourseError(
            "pip could install nothing. Run this cell again; if that fails too, choose Runtime > Disconnect "
            f"and delete runtime, and start afresh. pip said:\n{problems[wanted[0].name]}"
        )
    for name, problem in problems.items():
        if problem:
            warn(f"pip could not install {name}, so a cell that needs it will fail. pip said:\n{problem}")
        elif name in BUILT_ON_TORCH:
            _install_lacking(name)


def _pip(wanted: list[Requirement], *options: str) -> str:
    """Install `wanted`, and return pip's complaint, if any.

    Every other package is held at its version: replacing one that is already imported would need a restart.
    """
    free = {canonicalize_name(requirement.name) for requirement in wanted}
    held = {name: version for name, version in installed_versions().items() if name not in free}
    with tempfile.TemporaryDirectory() as folder:
        pins = Path(folder, "pins.txt")
        pins.write_text("".join(f"{name}==={version}\n" for name, version in held.items()))
        command = [sys.executable, "-m", "pip", "install", *options, "--constraint", str(pins)]
        done = subprocess.run([*command, *map(str, wanted)], capture_output=True, text=True)
    importlib.invalidate_caches()
    return (done.stderr[-1000:] or "nothing") if done.returncode else ""
