"""A stand-in for Colab. A runtime has its own /content and its own packages. Only Drive outlasts it."""

import json
import os
import site
import subprocess
import venv

# Its upload button picks the files in UPLOAD, and its Drive is the folder DRIVE, if access is allowed.
GOOGLE_COLAB = """
import os, shutil, types

def mount(place):
    if not os.environ["DRIVE"]:
        raise ValueError("mount failed")
    if not os.path.exists(place):
        os.symlink(os.environ["DRIVE"], place)

def upload():
    print("[asked for an upload]")
    chosen = filter(None, os.environ["UPLOAD"].split(os.pathsep))
    return {os.path.basename(shutil.copy(file, ".")): b"" for file in chosen}

drive, files = types.SimpleNamespace(mount=mount), types.SimpleNamespace(upload=upload)
"""
KERNEL = """
import json, sys
from importlib import machinery, util
sys.modules["google.colab"] = colab = util.module_from_spec(machinery.ModuleSpec("google.colab", None))
cells, stand_in = json.load(sys.stdin)
exec(stand_in, vars(colab))
from IPython.core.interactiveshell import InteractiveShell
shell = InteractiveShell.instance()
shell.run_line_magic("xmode", "Plain")
for cell in cells:
    if not shell.run_cell(cell, store_history=True).success:
        sys.exit(1)
"""


def in_a_runtime(folder, cells, drive, upload):
    """Run code `cells` in a new runtime, which has this environment's packages but for the course's. Returns what
    they print.
    """
    venv.create(folder / "python", symlinks=os.name != "nt")
    packages = next((folder / "python").rglob("site-packages"))
    # A line of a .pth file adds a folder, but not the .pth files in it, of which one is the checkout's.
    (packages / "borrowed.pth").write_text("\n".join(site.getsitepackages()))
    (content := folder / "content").mkdir()
    (drive / "MyDrive").mkdir(parents=True, exist_ok=True)
    ours = ("PYTHONPATH", "COURSE_ANSWERS", "COURSE_CACHE")
    environment = {name: value for name, value in os.environ.items() if name not in ours} | {
        "DRIVE": str(drive),
        "UPLOAD": os.pathsep.join(map(str, upload)),
        "IPYTHONDIR": str(folder / "ipython"),
        "COURSE_VIEWERS": "stored",
        "PIP_NO_INDEX": "1",
        "PIP_NO_COMPILE": "0",  # pip's way to say that it should not
    }
    done = subprocess.run(
        [folder / "python" / ("Scripts" if os.name == "nt" else "bin") / "python", "-c", KERNEL],
        input=json.dumps([[cell.replace("/content", content.as_posix()) for cell in cells], GOOGLE_COLAB]),
        cwd=content,
        env=environment,
        text=True,
        capture_output=True,
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout
