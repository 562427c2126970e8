import xml.etree.ElementTree as ET

import mujoco
import numpy as np
import pytest

from course_systems.pfm_hr import g1, robot, studio
from course_systems.pfm_hr.data.mirror import mirror_joints
from course_systems.pfm_hr.env.control import pd_torque


def random_poses(count):
    qpos = np.zeros((count, 36))
    qpos[:, 3], qpos[:, 7:] = 1, np.random.default_rng(0).uniform(g1.LOWER, g1.UPPER, (count, 29))
    return qpos


def without_meshes(path):
    root = ET.parse(path).getroot()
    for parent in root.iter():
        parent[:] = [child for child in parent if child.tag not in ("geom", "mesh")]
    return mujoco.MjModel.from_xml_string(ET.tostring(root, encoding="unicode"))


def test_mujoco_orders_joints_bodies_and_motors_as_clips_do():
    model = robot.model()
    assert [model.joint(index).name for index in range(1, 30)] == list(g1.JOINTS)
    assert [model.body(index).name for index in range(1, 31)] == list(g1.BODIES)
    assert model.actuator_trnid[:, 0].tolist() == list(range(1, 30))
    assert (model.nu, model.neq, model.opt.gravity[2]) == (29, 0, -9.81)  # nothing holds the root up


def test_kinematics_mass_and_limits_match_the_published_model(g1_folder):
    theirs = without_meshes(g1_folder / "model/g1_mjlab.xml")
    data, ours = mujoco.MjData(theirs), mujoco.MjData(robot.model())
    joints = [theirs.joint(f"{name}_joint") for name in g1.JOINTS]
    for qpos in random_poses(20):
        data.qpos[:7], ours.qpos = qpos[:7], qpos
        data.qpos[[joint.qposadr[0] for joint in joints]] = qpos[7:]
        mujoco.mj_forward(theirs, data)
        mujoco.mj_forward(robot.model(), ours)
        wanted = data.xpos[[joint.bodyid[0] for joint in joints]]
        assert np.abs(robot.body_positions(qpos[None])[0, 1:] - wanted).max() < 1e-3
        assert np.abs(ours.subtree_com[1] - data.subtree_com[1]).max() < 1e-3
    assert robot.model().body_mass.sum() == pytest.approx(theirs.body_mass.sum(), abs=0.05)
    assert np.allclose(np.c_[g1.LOWER, g1.UPPER], [joint.range for joint in joints], atol=0.01)


def test_torque_limits_match_the_published_model(g1_folder):
    joints = {
        joint.get("name"): joint for joint in ET.parse(g1_folder / "model/g1_mimickit.xml").iter("joint")
    }
    published = [float(joints[f"{name}_joint"].get("actuatorfrcrange").split()[1]) for name in g1.JOINTS]
    assert robot.model().actuator_forcerange[:, 1].tolist() == published


def test_the_actuators_obey_the_taught_pd_law_limits_included():
    model, random = robot.model(), np.random.default_rng(0)
    data = mujoco.MjData(model)
    data.qvel[6:], data.ctrl = random.normal(size=(2, 29))
    mujoco.mj_forward(model, data)
    wanted = [pd_torque(data.ctrl[j], 0, data.qvel[6 + j], link.motor) for j, link in enumerate(g1.LINKS)]
    assert np.allclose(data.qfrc_actuator[6:], wanted) and not data.qfrc_passive.any()
    assert 0 < np.sum(np.abs(wanted) == [link.motor.torque for link in g1.LINKS]) < 29


def test_mirrored_joints_give_the_mirrored_body():
    qpos = random_poses(5)
    mirrored = np.c_[qpos[:, :7], mirror_joints(qpos[:, 7:])]
    left, right = robot.body_positions(qpos), robot.body_positions(mirrored)
    assert np.allclose(left[:, g1.KEY_BODIES] * [1, -1, 1], right[:, g1.KEY_BODIES][:, [1, 0, 3, 2]])


def test_clearance_agrees_with_mujocos_contacts():
    data = mujoco.MjData(robot.model())
    for qpos in robot.stand(random_poses(10)[:, 7:]):
        data.qpos = qpos
        data.qpos[2] -= 0.01
        mujoco.mj_forward(robot.model(), data)
        assert data.contact.dist.min() == pytest.approx(-0.01, abs=1e-6)


@pytest.mark.parametrize("name", studio.SKILLS)
def test_studio_clips_loop_and_their_planted_feet_stay_put(name):
    clip = studio.SKILLS[name]()
    assert np.allclose(clip.qpos[0, 2:], clip.qpos[-1, 2:], atol=1e-6)
    assert np.abs(robot.clearance(clip.qpos)).max() < 0.003
    assert np.ptp(clip.joints, axis=0).max() > 0.5
    feet = robot.body_positions(clip.qpos)[:, g1.FEET]
    planted = feet[..., 2] < studio.ANKLE_HEIGHT + 1e-6
    assert np.abs(np.diff(feet, axis=0)[planted[1:] & planted[:-1]]).max() < 1e-3
