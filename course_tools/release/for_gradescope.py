"""The lab for Gradescope: a folder for students, and the autograder to upload."""

import stat
import tempfile
import zipfile
from pathlib import Path

from course_lib.files import read_text, replacing
from course_lib.paths import ROOT
from course_tools.authoring.package import build_wheel
from course_tools.grading.rules import Rules
from course_tools.release.lab_file import Lab
from course_tools.release.plain import write_lab

SETUP = """\
#!/usr/bin/env bash
# Gradescope runs this once, to build the image. It is written for its Ubuntu images.
set -euo pipefail
cd "$(dirname "$0")"

export DEBIAN_FRONTEND=noninteractive
python=/usr/bin/python3  # and none in root's home, which the user nobody could not read
if ! $python -c 'import sys; sys.exit(sys.version_info < (3, 11))'; then  # Ubuntu 22.04 has 3.10
    apt-get update
    apt-get install -y software-properties-common
    add-apt-repository -y ppa:deadsnakes/ppa
    apt-get install -y python3.12 python3.12-venv
    python=/usr/bin/python3.12
elif ! $python -c 'import ensurepip'; then
    apt-get update
    apt-get install -y python3-venv
fi
$python -m venv venv
venv/bin/python -m pip install --no-cache-dir --constraint constraints.txt ./*.whl
chmod -R a+rX venv  # answers run as the user nobody, who may read this and nothing else of the lab
"""

RUN = """\
#!/usr/bin/env bash
# Gradescope copies this to /autograder, beside source/, submission/ and results/.
set -euo pipefail
cd "$(dirname "$0")"
exec source/venv/bin/python -P -m course_tools.release.in_gradescope "$PWD"
"""


def write_gradescope(folder: Path, chapters: list[str], rules: Rules, closed: bool = False) -> None:
    wheel = write_lab(folder / "student", chapters, rules, "gradescope", closed)
    versions = ROOT / "constraints.txt"  # an installed copy of the course has none
    texts = {
        "setup.sh": SETUP,
        "run_autograder": RUN,
        "lab.json": Lab(chapters, rules, closed).as_json(),
        "constraints.txt": read_text(versions) if versions.exists() else "",
    }
    with replacing(folder / "autograder.zip") as scratch, zipfile.ZipFile(scratch, "w") as bundle:
        for name, text in texts.items():
            entry = zipfile.ZipInfo(name)
            entry.create_system = 3  # Unix, so that the mode counts even in a zip made on Windows
            entry.external_attr = (stat.S_IFREG | (0o755 if text.startswith("#!") else 0o600)) << 16
            bundle.writestr(entry, text)
        with tempfile.TemporaryDirectory() as elsewhere:
            whole = build_wheel(Path(elsewhere)) if closed else wheel  # marking needs the references
            bundle.write(whole, whole.name)
