"""Domain randomisation, the unseen body, and the exported file."""

import mujoco
import numpy as np
import pytest
from torch import nn

from course_lib.errors import CourseError
from course_lib.training.settings import overridden
from course_systems.pfm_hr import g1, robot
from course_systems.pfm_hr.env import OBSERVATION_SIZE, TrackingEnvironment
from course_systems.pfm_hr.policy import export_policy, load_policy
from course_systems.pfm_hr.ppo.settings import LearnerSettings
from course_systems.pfm_hr.transfer import OnnxPolicy, Randomisation, UnseenBody

NONE = {"mass": 0, "friction": (1, 1), "gains": 0, "delay": 0, "noise": 0, "push": 0}


@pytest.mark.parametrize("changed", [None, *NONE])
def test_each_kind_of_randomisation_changes_what_the_policy_sees(walk_reference, changed):
    ranges = Randomisation(
        push_every=0.01, **{name: value for name, value in NONE.items() if name != changed}
    )
    seen = []
    for environment in (
        TrackingEnvironment(walk_reference, 8),
        TrackingEnvironment(walk_reference, 8, randomisation=ranges),
    ):
        for _ in range(3):
            environment.step(np.ones((8, 29)))
        seen.append(environment.observation)
    assert np.allclose(*seen, atol=1e-4) == (changed is None)


@pytest.mark.parametrize("change", ["mass=1.5", "push_every=0", "friction=[-1,1]", "girth=[0,1]", "delay=-1"])
def test_a_range_that_no_body_could_have_is_refused_by_name(change):
    with pytest.raises(CourseError, match=change.split("=")[0]):
        overridden(LearnerSettings(), [f"randomisation.{change}"])


def test_randomising_leaves_the_shared_model_and_the_torque_limits_alone(walk_reference):
    masses = robot.model().body_mass.copy()
    bodies = TrackingEnvironment(walk_reference, 2, randomisation=Randomisation()).simulator.bodies
    assert np.array_equal(robot.model().body_mass, masses) and not np.allclose(*(b.body_mass for b in bodies))
    assert np.array_equal(bodies[0].actuator_forcerange, robot.model().actuator_forcerange)


def contacts_in(ranges, reference, **angles):
    """The deepest contact of a random robot that hangs in the air with these joint angles, or None."""
    body = TrackingEnvironment(reference, 1, randomisation=ranges).simulator.bodies[0]
    data = mujoco.MjData(body)
    data.qpos[2] = 2
    for joint, angle in {"left_shoulder_roll": 0.5, "right_shoulder_roll": -0.5, **angles}.items():
        data.qpos[7 + g1.JOINTS.index(joint)] = angle
    mujoco.mj_forward(body, data)
    return max((-contact.dist for contact in data.contact), default=None)


def test_with_self_collision_crossed_legs_touch_and_neighbouring_parts_do_not(walk_reference):
    solid, stout = Randomisation(self_collision=True), Randomisation(self_collision=True, girth=(1.4, 1.4))
    assert contacts_in(Randomisation(), walk_reference, left_hip_roll=-0.4) is None
    assert contacts_in(solid, walk_reference) is None and contacts_in(stout, walk_reference) is None
    depths = [contacts_in(ranges, walk_reference, left_hip_roll=-0.4) for ranges in (solid, stout)]
    assert 0 < depths[0] < depths[1] - 0.02
    assert not robot.model().geom_contype[1:].any()


@pytest.mark.parametrize("name, field", [("feet", "geom_size"), ("balance", "body_ipos")])
def test_soles_and_centres_of_mass_vary_only_when_asked(walk_reference, name, field):
    for share in (0, 0.1):
        environment = TrackingEnvironment(walk_reference, 2, randomisation=Randomisation(**{name: share}))
        first, second = (getattr(body, field) for body in environment.simulator.bodies)
        assert np.array_equal(first, second) == (share == 0)


def test_the_exported_file_acts_as_its_policy_does(tmp_path):
    policy, seen = load_policy("studio_walk"), np.random.default_rng(0).normal(size=(5, OBSERVATION_SIZE))
    export_policy(policy, tmp_path / "policy.onnx")
    exported = OnnxPolicy(tmp_path / "policy.onnx")
    np.testing.assert_allclose(exported(seen.astype("f")), policy.act(seen.astype("f")), atol=1e-4)
    assert exported.actions == "residual"


def test_the_exported_file_has_a_users_own_activations_and_none_of_their_folders(tmp_path):
    policy, seen = load_policy("studio_walk"), np.random.default_rng(0).normal(size=(1, OBSERVATION_SIZE))
    policy.actor[1] = nn.Tanh()
    export_policy(policy, tmp_path / "policy.onnx")
    exported = OnnxPolicy(tmp_path / "policy.onnx")
    np.testing.assert_allclose(exported(seen.astype("f")), policy.act(seen.astype("f")), atol=1e-4)
    assert b"network.py" not in (tmp_path / "policy.onnx").read_bytes()


def test_the_unseen_body_has_our_joints_and_its_legs_hit_each_other(g1_body):
    unseen = UnseenBody().model
    assert [unseen.joint(index + 1).name for index in range(29)] == list(
        g1.JOINTS
    ) and unseen.opt.timestep <= 1 / 200
    contacts = []
    for model in (robot.model(), unseen):
        data = mujoco.MjData(model)
        data.qpos[2], data.qpos[7 + g1.JOINTS.index("left_hip_roll")] = 2, -0.4
        mujoco.mj_forward(model, data)
        contacts.append(data.ncon)
    assert contacts[0] == 0 < contacts[1]


def test_without_its_file_the_unseen_body_says_how_to_get_it(studio_only):
    with pytest.raises(CourseError, match="course data fetch g1_body"):
        UnseenBody()
