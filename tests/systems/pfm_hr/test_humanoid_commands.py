import json
import subprocess
import sys

import pytest
from PIL import Image
from typer.testing import CliRunner

from course_lib.errors import CourseError
from course_lib.training.checkpoint import load_checkpoint
from course_systems.pfm_hr import experiments, policy, studio
from course_systems.pfm_hr.clip_files import read_clip, write_csv
from course_systems.pfm_hr.clips import at_control_rate
from course_tools.cli import app


def course(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False).stdout


@pytest.fixture
def clip(tmp_path):
    write_csv(tmp_path / "my squat.csv", studio.squat())  # 73 frames
    return tmp_path / "my squat.csv"


@pytest.mark.parametrize(("options", "transitions"), [([], 36), (["--fps", 30], 72), (["--fps", 100], 21)])
def test_score_gives_one_number_for_each_transition_at_30_hz(clip, options, transitions):
    printed = json.loads(course("score", clip, "--json", *options))
    assert list(printed) == ["pgs"] and len(printed["pgs"]) == transitions and min(printed["pgs"]) > 0


def test_a_bad_clip_is_an_error_without_a_traceback(clip):
    clip.write_text(clip.read_text() + "1,2,3\n")
    done = subprocess.run(
        [sys.executable, "-m", "course_tools", "score", clip, "--json"], capture_output=True, text=True
    )
    assert (done.returncode, done.stdout) == (1, "")
    assert "row 74" in done.stderr and "Traceback" not in done.stderr


def test_track_writes_a_policy_curves_scores_and_a_video_and_overwrites_nothing(clip, tmp_path):
    arguments = [
        "track",
        clip,
        "--out",
        tmp_path / "run",
        "--fps",
        30,
        "--preset",
        "smoke",
        "--set",
        "guide.kind=pgs",
    ]
    assert "128 samples" in course(*arguments)
    assert (
        Image.open(tmp_path / "run/video.gif").n_frames > 5
        and Image.open(tmp_path / "run/curves.png").width > 500
    )
    assert set(json.loads((tmp_path / "run/scores.json").read_text())) == {"policy", "pd_only"}
    with pytest.raises(CourseError, match="not empty"):
        course(*arguments)

    export = ["export", tmp_path / "run/model.safetensors", "--out", tmp_path / "policy.onnx"]
    course(*export)
    with pytest.raises(CourseError, match="already exists"):
        course(*export)


@pytest.mark.parametrize("recipe", ["prior", "tracker"])
def test_a_recipe_trains_on_a_folder_of_clips(recipe, tmp_path):
    for name, make in studio.SKILLS.items():
        write_csv(tmp_path / "clips" / f"{name}.csv", make())
    course("train", recipe, "--preset", "smoke", "--data", tmp_path / "clips", "--out", tmp_path / "run")
    saved = load_checkpoint(tmp_path / "run/model.safetensors", recipe)
    assert saved.settings["data"] == str((tmp_path / "clips").resolve())


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ("skill=moonwalk", "no skill called"),
        ("reward=love", "'deepmimic', 'add' or 'lenient'"),
        ("guide.kind=oracle", "'none', 'pgs'"),
        ("robots=0", "greater than or equal to 1"),
        ("physics_hz=100", "multiple of 30"),
        ("start_from=nobody", "no policy"),
    ],
)
def test_a_bad_setting_is_explained(change, message, tmp_path):
    with pytest.raises(CourseError, match=message):
        course("train", "tracker", "--preset", "smoke", "--set", change, "--out", tmp_path / "run")


def test_eval_measures_what_it_can_offline_and_says_what_it_cannot(studio_only, monkeypatch):
    monkeypatch.setattr(experiments.tracking, "LATE_EPISODES", 1)
    monkeypatch.setattr(experiments.tracking, "EPISODES", 1)
    report = json.loads(course("eval", "humanoid", "--json"))
    assert report["data"]["g1"] == "studio" and set(report["success"]) >= set(studio.SKILLS)
    late = report["one_step_late"]
    assert late["studio_dance_robust"]["seconds"] >= late["studio_dance"]["seconds"] > 0
    assert "recording" in report["not_measured"]["walk"]
    assert report["poses"]["prior"]["real_over_jittered"] > 1.4


def test_eval_scores_a_general_policy_at_three_horizons(studio_only, monkeypatch, tmp_path):
    monkeypatch.setattr(experiments.tracking, "EPISODES", 1)
    course("train", "tracker", "--preset", "smoke", "--set", "skill=general", "--out", tmp_path / "run")
    scores = json.loads(
        course("eval", "humanoid", "--json", "--weights", tmp_path / "run/model.safetensors")
    )["scores"]
    assert [scores[horizon]["clips"] for horizon in ("10s", "20s", "30s", "30s, PD alone")] == [5, 5, 5, 5]
    assert scores["10s"]["success"] == 0 < scores["10s"]["seconds"] < 3


def test_play_writes_what_the_robot_did_and_overwrites_nothing(clip, tmp_path):
    command = ("play", clip, "--fps", 30, "--policy", "studio_squat", "--out", tmp_path / "out")
    assert "finished all 2.4 s" in course(*command)
    did = read_clip(tmp_path / "out/robot.csv", 30).qpos
    assert did.shape == (73, 36) and 0.001 < abs(did - studio.squat().qpos)[:, 7:].mean() < 0.05
    assert Image.open(tmp_path / "out/video.gif").n_frames > 10
    with pytest.raises(CourseError, match="already exists"):
        course(*command)


def test_play_says_when_and_why_the_robot_fell(tmp_path):
    flying = studio.squat()
    flying.qpos[45:, 2] += 1
    write_csv(tmp_path / "flying.csv", flying)
    said = course("play", tmp_path / "flying.csv", "--fps", 30, "--policy", "studio_squat", "--out", tmp_path)
    assert "fell at 1.5 s of 2.4" in said and "m too low" in said
    assert len(read_clip(tmp_path / "robot.csv", 30).qpos) == 46


def test_a_second_play_into_one_folder_is_refused_while_the_first_is_still_at_work(
    clip, tmp_path, monkeypatch
):
    command = ("play", clip, "--fps", 30, "--policy", "studio_squat", "--out", tmp_path / "out")
    dance = policy.dance_through

    def dance_beside_a_rival(*arguments):
        with pytest.raises(CourseError, match="another command is making it"):
            course(*command, "--overwrite")
        return dance(*arguments)

    monkeypatch.setattr(policy, "dance_through", dance_beside_a_rival)
    assert "finished" in course(*command)
    assert sorted(path.name for path in (tmp_path / "out").iterdir()) == [
        "robot.csv",
        "robot.html",
        "video.gif",
    ]


def test_overwriting_a_play_leaves_no_file_of_the_last_clip(tmp_path):
    write_csv(tmp_path / "clip.csv", at_control_rate(studio.squat(), 0.2))
    (tmp_path / "robot.html").write_text("the last clip")
    (tmp_path / "robot.glb").write_text("the last clip")
    course(
        "play",
        tmp_path / "clip.csv",
        "--fps",
        30,
        "--policy",
        "studio_squat",
        "--out",
        tmp_path,
        "--overwrite",
    )
    assert (tmp_path / "robot.glb").read_bytes().startswith(b"glTF")
