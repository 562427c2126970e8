"""`hand_in`, and the file that it writes."""

import json
import sys
from types import SimpleNamespace

import pytest
import torch
from safetensors.torch import load, save

from course_lib.errors import CourseError
from course_systems.projects import WEIGHTS, charts, entries, marking, scoring
from course_systems.projects.programs import candidates

CHAPTER = "19b_chart_project"
FILE = f"my_answers/{CHAPTER}.safetensors"
BEGIN = f"""
import torch
from torch import nn
from course_lib.classroom import begin, check
from course_systems.projects.charts import PROJECT
from course_systems.projects.marking import hand_in, handed_in
begin("{CHAPTER}")
"""
PLACER = """
WIDTH = 32

class Placer(nn.Module):
    def __init__(self):
        super().__init__()
        self.register_buffer("threshold", torch.tensor(0.5))
        self.hear, self.out = nn.Linear(320, WIDTH), nn.Linear(WIDTH, 1)

    def forward(self, sound, conditions):
        return self.out(self.hear(sound.flatten(2)).tanh())[..., 0] + conditions[:, :1] / 100

def step_placer():
    return Placer()
"""


@pytest.fixture
def begun(cell):
    for source in (BEGIN, PLACER, "check('step_placer')"):
        cell(source)
    return cell


@pytest.fixture
def shown(monkeypatch):
    """What `hand_in` displays. The model is not run."""
    outputs = []
    monkeypatch.setattr("IPython.display.display", lambda data, raw: outputs.append(data))
    monkeypatch.setattr(marking, "mark_entry", lambda *_: scoring.Mark({"a": 0.1, "b": 0.2}, 0.3, ["a", "b"]))
    return outputs


def entry(written, chapter=CHAPTER):
    weights = {"weight": torch.full((3,), float(written))}
    header = entries.Header(format=2, chapter=chapter, written=written, marks=(3, 4))
    return save(weights, entries.metadata_for(header, save(weights)))


@pytest.mark.parametrize("viewers", ["", "stored"])
def test_the_weights_are_in_a_file_and_in_the_output(begun, shown, tmp_path, monkeypatch, viewers):
    monkeypatch.setenv("COURSE_VIEWERS", viewers)
    names = begun("placer = step_placer()\nhand_in(PROJECT, placer)\nagain = handed_in(PROJECT)")
    assert entries.decoded(shown[0][WEIGHTS]) == (tmp_path / FILE).read_bytes()
    assert CHAPTER in shown[0]["text/plain"]
    assert torch.equal(names["again"].hear.weight, names["placer"].hear.weight)


def test_earlier_weights_are_set_aside_once(begun, shown, tmp_path):
    first = begun("first = step_placer()\nhand_in(PROJECT, first)\nhand_in(PROJECT, first)")["first"]
    begun("hand_in(PROJECT, step_placer())")
    (aside,) = (tmp_path / "my_answers/set_aside").glob("*.safetensors")
    assert torch.equal(load(aside.read_bytes())["hear.weight"], first.hear.weight)


def test_colab_downloads_the_file(begun, shown, monkeypatch):
    downloads = []
    colab = SimpleNamespace(files=SimpleNamespace(download=downloads.append))
    monkeypatch.setitem(sys.modules, "google.colab", colab)
    begun("hand_in(PROJECT, step_placer())")
    assert [name.replace("\\", "/") for name in downloads] == [FILE]


def test_a_folder_that_cannot_be_written_is_not_said_to_hold_the_weights(begun, shown, tmp_path, monkeypatch):
    (tmp_path / "a file").touch()
    monkeypatch.setenv("COURSE_ANSWERS", "a file/answers")
    begun("hand_in(PROJECT, step_placer())")
    assert "in this output alone" in shown[0]["text/plain"] and shown[0][WEIGHTS]


def test_the_mark_is_0_until_every_milestone_passes(begun, shown, tmp_path, capsys):
    begun("hand_in(PROJECT, step_placer())")
    assert "Your mark is 0 until" in capsys.readouterr().out
    assert entries.marks_in(tmp_path / "my_answers", CHAPTER) == (0, 2)


def test_a_model_that_is_too_large_is_refused():
    with pytest.raises(CourseError, match="Make it narrower"):
        marking.hand_in(charts.PROJECT, torch.nn.Linear(2000, 2000))


def test_a_model_that_a_grader_could_not_build_is_refused_with_the_cause(begun, tmp_path):
    (tmp_path / "mytools.py").write_text("from torch.nn import Linear")
    begun("import sys; sys.path.append('.')\nimport mytools\nsys.path.pop()")
    begun("def step_placer():\n    mytools.Linear\n    return Placer()")
    with pytest.raises(CourseError, match="mytools"):
        begun("hand_in(PROJECT, step_placer())")
    assert not (tmp_path / FILE).exists()


def test_a_search_for_a_size_is_not_run_again_and_a_reused_name_is_read_both_ways(begun):
    cells = [PLACER, "check('step_placer')", "for WIDTH in (8, 64):\n    trained = 1", "class Placer: pass"]
    now, checked = (
        "\n".join(programs["step_placer"][0]) for programs in candidates(charts.PROJECT, cells, {"WIDTH": 64})
    )
    assert "trained" not in now + checked and "class Placer: pass" in now
    assert "WIDTH = 32" in checked and "class Placer: pass" not in checked


def test_the_newest_whole_entry_for_the_chapter_counts():
    old, new, other = entry(1), entry(2), entry(3, "14c_robot_project")
    flipped = entry(4)[:-1] + b"\x01"
    files = [other, flipped, entry(5)[:-2], b"", b"\xff" * 99, new]
    assert entries.decoded(entries.newest(CHAPTER, entries.encoded(old), files)) == new
    assert entries.decoded(entries.newest(CHAPTER, entries.encoded(new), [old])) == new
    assert entries.newest(CHAPTER, "", [other]) == ""
    with pytest.raises(CourseError, match="not as `hand_in` wrote"):
        entries.header_of(entries.decoded(entries.newest(CHAPTER, "", [flipped])))


@pytest.mark.parametrize("metadata", [{"entry": 3}, {"entry": "[]"}, {"entry": '{"marks": "all"}'}, [], None])
def test_a_strange_header_is_no_entry(metadata, tmp_path):
    header = json.dumps({"__metadata__": metadata}).encode()
    (path := tmp_path / f"{CHAPTER}.safetensors").write_bytes(len(header).to_bytes(8, "little") + header)
    assert entries.chapter_of(path.read_bytes()) == "" and entries.marks_in(tmp_path, CHAPTER) is None
