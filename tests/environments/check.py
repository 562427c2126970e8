"""Try the course in environments other than .venv. These checks take minutes, so pytest does not collect them.

python tests/environments/check.py colab DIR [NOTEBOOK...]    Colab's versions, set up by the notebooks' own cell
python tests/environments/check.py conda DIR [NOTEBOOK...]    the environment of environment.yml
python tests/environments/check.py install DIR                a wheel and a git URL, in place of the checkout

DIR lies outside the repository. The first two make their environment there with micromamba, once, and run every
notebook (or those named) at smoke size. Run this file with the Python of .venv, on Linux or macOS.
"""

import csv
import json
import os
import shutil
import site
import subprocess
import sys
import tempfile
import venv
from pathlib import Path

from course_lib.paths import ROOT
from course_tools.authoring.package import build_wheel

VARIABLES = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
VARIABLES |= {"COURSE_OFFLINE": "1", "COURSE_PRESET": "smoke", "PYTHONNOUSERSITE": "1"}
NBVAL = ["-m", "pytest", "-p", "no:cacheprovider", "--nbval-lax", "--nbval-current-env"]
NBVAL += ["--nbval-cell-timeout=900", "--disable-warnings"]
# A stand-in for google.colab, whose upload button picks the wheel, and which has no Drive.
GOOGLE_COLAB = """
import os, shutil, types
drive = None
files = types.SimpleNamespace(upload=lambda: {os.path.basename(shutil.copy(os.environ["WHEEL"], ".")): b""})
"""


def run(*command, cwd=None, **variables):
    subprocess.run(list(map(str, command)), cwd=cwd, env=VARIABLES | variables, check=True)


def python_of(recipe, folder):
    if not (folder / "made").exists():
        run(
            "micromamba",
            "create",
            "--yes",
            "--quiet",
            "--prefix",
            folder,
            "--file",
            recipe,
            cwd=recipe.parent,
        )
        (folder / "made").touch()
    return folder / "bin/python"


def versions(python):
    listing = subprocess.check_output([python, "-m", "pip", "list", "--format=json"], env=VARIABLES)
    return {package["name"]: package["version"] for package in json.loads(listing)}


def run_notebooks(python, names, home, **variables):
    """Run copies, so that the kernel can find the library only where it was installed."""
    for path in [ROOT / name for name in names] or [
        *ROOT.glob("notebooks/*.ipynb"),
        *ROOT.glob("solutions/*.ipynb"),
    ]:
        shutil.copy(path, home / f"{path.parent.name}-{path.name}")
    run(python, *NBVAL, *sorted(path.name for path in home.glob("*.ipynb")), cwd=home, **variables)


def colab(folder, home, *names):
    python = python_of(Path(__file__).with_name("colab.yml").resolve(), folder)
    at_first = folder / "colab-packages.json"
    if not at_first.exists():
        at_first.write_text(json.dumps(list(versions(python))))
    if added := versions(python).keys() - json.loads(at_first.read_text()):  # by the last run
        run(python, "-m", "pip", "uninstall", "--yes", "--quiet", *added)
    startup = home / "ipython/profile_default/startup"
    startup.mkdir(parents=True)
    (startup / "colab.py").write_text(
        "__import__('google.colab'), __import__('numpy')"
    )  # as Colab's kernel has
    (next(folder.glob("lib/*/site-packages/google")) / "colab.py").write_text(GOOGLE_COLAB)
    before = versions(python)
    try:
        run_notebooks(
            python, names, home, IPYTHONDIR=str(home / "ipython"), WHEEL=str(build_wheel(home / "wheel"))
        )
    finally:
        after = versions(python)
        print(
            "torch", after["torch"], "; the cell added", {name: after[name] for name in after.keys() - before}
        )
        changed = {name: (old, after.get(name)) for name, old in before.items() if after.get(name) != old}
        assert not changed, f"the cell changed {changed}"
        print(f"It changed none of the {len(before)} packages that were there.")


def conda(folder, home, *names):
    python = python_of(ROOT / "environment.yml", folder)
    run(
        python, "-m", "pip", "install", "--quiet", "--no-deps", "--editable", ROOT
    )  # DIR may know another checkout
    run_notebooks(python, names, home)


def install(folder, home):
    """Each copy gets a new environment, which borrows this one's other packages to save downloading torch again."""
    for kind, source in {"wheel": build_wheel(home / "built"), "git": f"git+{ROOT.as_uri()}"}.items():
        venv.create(folder / kind, clear=True, symlinks=True)
        python, course, work = folder / kind / "bin/python", folder / kind / "bin/course", home / kind
        run(sys.executable, "-m", "pip", "--python", python, "install", "--quiet", "--no-deps", source)
        packages = next((folder / kind).glob("lib/*/site-packages"))
        (packages / "borrowed.pth").write_text("\n".join(site.getsitepackages()))
        run(course, "lab", work, "--version", cwd=home)
        shutil.copy(packages / "course_lib/shipped/solutions/04_fsq.ipynb", work / "answered.ipynb")
        run(
            python,
            "-c",
            f"import course_lib; assert course_lib.__file__.startswith({str(packages)!r})",
            cwd=work,
        )
        run(python, *NBVAL, "04_fsq.ipynb", cwd=work)
        run(course, "grade", "04_fsq.ipynb", "answered.ipynb", "--no-sandbox", cwd=work)
        with open(work / "grades.csv", encoding="utf-8-sig", newline="") as file:
            blank, answered = csv.DictReader(file)
        assert float(blank["score"]) == 0 < float(answered["score"]) == float(answered["max_score"])
        print(f"From {source}: chapter 4 ran, and was graded.")


if __name__ == "__main__":
    checks = {"colab": colab, "conda": conda, "install": install}
    if len(sys.argv) < 3 or sys.argv[1] not in checks:
        sys.exit(__doc__)
    with tempfile.TemporaryDirectory() as scratch:
        checks[sys.argv[1]](Path(sys.argv[2]).resolve(), Path(scratch), *sys.argv[3:])
