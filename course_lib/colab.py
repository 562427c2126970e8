"""Getting Colab ready. Each notebook's first code cell installs this library alone, and then calls `prepare`."""

import importlib
import os
import subprocess
import sys
import tempfile
from importlib import metadata
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from course_lib.errors import CourseError
from course_lib.paths import DISTRIBUTION

# No chapter imports these, and JupyterLab would replace parts of Colab's own notebook server.
NOT_FOR_COLAB = {"hatchling", "jupyterlab", "nbval"}


def prepare(keep_on_drive: bool = False) -> None:
    """Install what the course needs and Colab lacks. On Drive, the current folder keeps the downloads too."""
    installed = installed_versions()
    wanted = lacking(metadata.requires(DISTRIBUTION) or [], installed)
    if wanted:
        print(f"Installing {', '.join(requirement.name for requirement in wanted)} …", flush=True)
        _install(wanted, installed)
    if keep_on_drive:
        os.environ["COURSE_CACHE"] = str(Path("downloads").resolve())
        print(f"The course is ready. Downloads and runs are kept in {Path.cwd()}.")
    else:
        print("The course is ready. Files that you make here go when Colab closes this runtime.")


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


def _install(wanted: list[Requirement], installed: dict[str, str]) -> None:
    """Hold every other package at its version: replacing one that is already imported would need a restart."""
    free = {canonicalize_name(requirement.name) for requirement in wanted}
    with tempfile.TemporaryDirectory() as folder:
        pins = Path(folder, "pins.txt")
        pins.write_text("".join(f"{name}==={old}\n" for name, old in installed.items() if name not in free))
        command = [sys.executable, "-m", "pip", "install", "--constraint", str(pins), *map(str, wanted)]
        done = subprocess.run(command, capture_output=True, text=True)
    if done.returncode:
        raise CourseError(
            f"pip could not install {', '.join(sorted(free))}. Run this cell again; if that fails too, choose "
            f"Runtime > Disconnect and delete runtime, and start afresh. pip said:\n{done.stderr[-2000:]}"
        )
    importlib.invalidate_caches()
