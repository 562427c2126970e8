"""Which of a notebook's statements make up an answer."""

import pytest

from course_lib.classroom.finding import given_code
from course_lib.classroom.judging import BLANK
from course_lib.classroom.sources import exercise_sources
from course_lib.classroom.statements import statements
from course_tools.grading.answers import ABSENT, find

CHECK = 'check("bound")'
USES_K = "def bound(): return K"


def results(*cells):
    """What `bound()` returns, in each reading of the notebook."""
    returned = []
    for program in find("bound", statements(list(cells)), given={"other"}).programs:
        names = {"other": "the reference"}
        for source in program:
            exec(source, names)
        returned.append(names["bound"]() if callable(names["bound"]) else None)
    return returned


@pytest.mark.parametrize(
    ("cells", "wanted"),
    [
        (["K = 1", USES_K, CHECK, "K = 2"], [1, 2]),
        (["K = 1\nL = K\nK = 2", "def bound(): return K, L"], [(2, 1)]),
        (["K = 1\nK += 1", USES_K], [2]),
        (["K = {}\nfor i in range(2): K[i] = i\nK.update(a=1)", USES_K], [{0: 0, 1: 1, "a": 1}]),
        (["try:\n    from not_there import K\nexcept ImportError:\n    K = 3", USES_K], [3]),
        (["from math import *", "def bound(): return floor(1.5)"], [1]),
        (["import os.path", "import os", "def bound(): return os.path.basename('a/b')"], ["b"]),
        (["%time K = 4\n!ls", "%%capture out\n" + USES_K], [4]),
        (["K = 1", "%%bash\nK=2", "%%writefile a.py\ndef bound(): return 0", USES_K], [1]),
        (["    K = 5", USES_K], [5]),
        (["K = 1\n" + USES_K + "\ndef more(:\n    pass"], [1]),
        (["def bound(n=3): return n and n + bound(n - 1)", "def bound(): raise NotImplementedError()"], [6]),
        (["def bound(): return max(1, 2)", CHECK, "1 / 0"], [2]),
        (["def other(): return 'mine'", "def bound(): return other"], ["the reference"]),
        (["def bound(): return 1", CHECK, "def bound(): return 2"], [2, 1]),
        (["def bound(): return 1", CHECK, "def bound(): return 2", CHECK], [2]),
        (["def bound(): return 1", "bound = 3"], [1, None]),
        (["bound = lambda: K", "K = 7"], [7]),
        (["K = 1", "L = [K for K in range(9)]; 1 / 0", "while True: K = 2", USES_K], [1]),
        (["unused = 1 / 0\nimport not_there, math", "def bound(): return math.floor(2.5)"], [2]),
        (["x = " + "(" * 500 + ")" * 500, "\0", "K = 1", USES_K], [1]),
    ],
)
def test_an_answer_gets_what_it_needs_and_no_more(cells, wanted):
    assert results(*cells) == wanted


def test_the_reason_for_having_no_answer():
    def problem(*cells):
        return find("bound", statements(list(cells)), given=()).problem

    assert problem("def bounded(): pass") == ABSENT
    assert problem(exercise_sources()["bound"].blank) == BLANK
    assert problem("def bound():\n    # YOUR CODE HERE\n    raise NotImplementedError()") == BLANK
    assert "return 1 +" in problem(exercise_sources()["bound"].blank, "def bound():\n    return 1 +")


def test_the_chapters_own_imports_stand_in_for_deleted_ones():
    notebook = given_code("04_fsq") + statements([exercise_sources()["fsq_forward"].solved])
    (program,) = find("fsq_forward", notebook, given={"bound", "round_straight_through"}).programs
    assert "from course_systems.reactdance.quantisers import Quantised" in program and any(
        "def fsq(" in one for one in program
    )


def test_verbatim_ignores_comments_and_layout_but_nothing_else():
    def verbatim(body):
        name = "round_straight_through"
        return find(name, statements([f"def {name}(z):\n    {body}"]), given=()).verbatim

    assert verbatim("return (z+(z.round()-z).detach())  # my own work")
    assert not verbatim("return (z.round() - z).detach() + z")
