"""The stage's bodies, camera and pictures, and the files that are made from a scene."""

import json
import struct

import av
import numpy as np
import pytest
import torch

from course_lib.errors import CourseError
from course_lib.motion.couples import studio_couple
from course_lib.motion.rotations import turn_about_z
from course_lib.music.studio import studio_song
from course_lib.viz.bodies import dancer, stick_figure
from course_lib.viz.painter import pictures
from course_lib.viz.scene import staged
from course_lib.viz.takeaways import write_takeaways
from course_systems.pfm_hr import robot, studio
from course_systems.pfm_hr.plots import robot_actor

COUPLE = studio_couple(0, 20)
CAST = {"leader": COUPLE.leader, "follower": COUPLE.follower}


@pytest.mark.parametrize("noise", [0, 0.05])
def test_a_figures_joints_are_where_the_dancers_are_even_on_stretched_bones(noise):
    joints = COUPLE.follower[:30] + noise * torch.randn(30, 22, 3, generator=torch.manual_seed(0))
    np.testing.assert_allclose(dancer(joints).posed[0], joints, atol=1e-4)


def test_a_stick_figures_bone_ends_on_its_joint_even_when_the_hips_collapse():
    joints = COUPLE.follower[:1].clone()
    joints[:, 1:3] = joints[:, :1]
    actor = stick_figure(joints)
    model, (places, turns) = actor.model, actor.posed
    own = model.bones[:, 0]
    vertices = places[0, own] + np.einsum("vij,vj->vi", turns[0, own], model.vertices - model.joints[own])
    for joint, rest in enumerate(model.joints):
        ends = np.linalg.norm(model.vertices - rest, axis=1) < 1e-4
        assert ends.any() and np.abs(vertices[ends] - joints[0, joint].numpy()).max() < 1e-3


def test_the_robots_links_are_where_mujoco_has_them():
    qpos = studio.dance(0).qpos[:60:10]
    np.testing.assert_allclose(robot_actor(qpos).posed[0], robot.body_positions(qpos), atol=1e-4)


@pytest.mark.parametrize("turn", range(6))
def test_the_camera_never_starts_with_one_dancer_behind_the_other(turn):
    cast = {
        role: turn_about_z(joints[100 * turn :], torch.tensor(float(turn))) for role, joints in CAST.items()
    }
    x, y, _ = (cast["leader"] - cast["follower"])[0, 0].tolist()
    assert abs(np.sin(np.arctan2(y, x) - staged({"": cast}).azimuth)) > 0.85


@pytest.mark.parametrize("theme", ["light", "dark"])
def test_a_picture_shows_both_dancers_whole(theme):
    picture = np.asarray(next(pictures(staged({"": CAST}), [200], (400, 300), theme, legend=False))).astype(
        int
    )
    warmth = picture[..., 0] - picture[..., 2]
    for body in (warmth > 70, warmth < -70):
        rows = np.flatnonzero(body.any(1))
        assert 0 < rows[0] < 80 and 230 < rows[-1] < 299


def test_what_is_not_motion_is_refused():
    with pytest.raises(CourseError, match=r"\(frames, 22, 3\) for the leader"):
        staged({"": {"leader": COUPLE.leader[0]}})


def test_twenty_seconds_of_two_dancers_and_the_robot_weigh_under_five_megabytes(tmp_path):
    song, qpos = studio_song(0, 20), np.resize(studio.dance(0).qpos, (600, 36))
    scene = staged({"": CAST | {"robot": robot_actor(qpos)}})
    write_takeaways([tmp_path / "a.html"], scene, "A title", "", song.samples, song.rate)
    assert (tmp_path / "a.html").stat().st_size < 5e6


def test_a_video_has_every_frame_and_the_music_and_a_gltf_every_joint(tmp_path):
    song, scene = studio_song(0, 2), staged({"": CAST}, frames=15)
    write_takeaways([tmp_path / "a.mp4", tmp_path / "a.glb"], scene, "", "", song.samples, song.rate)
    with av.open(tmp_path / "a.mp4") as video:
        assert video.streams.video[0].frames == 15
        sound = np.concatenate([frame.to_ndarray()[0] for frame in video.decode(audio=0)])
    assert len(sound) == pytest.approx(22_050, abs=1100) and sound.std() > 0.01
    content = (tmp_path / "a.glb").read_bytes()
    about = json.loads(content[20 : 20 + struct.unpack_from("<I", content, 12)[0]])
    assert [len(skin["joints"]) for skin in about["skins"]] == [22, 22]
    assert len(about["animations"][0]["channels"]) == 88
