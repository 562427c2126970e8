"""Old imports are rewritten, and nothing else is."""

import pytest

from course_lib.migrations import imports
from course_lib.migrations.imports import upgrade_imports


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("from old.a import f, g as h", "from new.a import f, g as h"),
        ("from old.a import f, moved", "from new.a import f; from new.b import renamed as moved"),
        ("from old import a", "from new import a"),
        ("import os, old.a as short", "import os, new.a as short"),
        (
            "def f():\n    from old.a import (\n        g,\n    )  # why\n",
            "def f():\n    from new.a import g  # why\n\n\n",
        ),
        ('é = "from old.a import f"; from old.a import f', 'é = "from old.a import f"; from new.a import f'),
        ("from   other import (x,\n  y)\nfrom . import z", "from   other import (x,\n  y)\nfrom . import z"),
        ("from old.a import (", "from old.a import ("),
    ],
)
def test_an_import_binds_the_same_names_on_the_same_line(monkeypatch, old, new):
    monkeypatch.setattr(imports, "moves", lambda: {"old.a": "new.a", "old.a:moved": "new.b:renamed"})
    assert upgrade_imports(old) == new
