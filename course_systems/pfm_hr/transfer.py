"""From our simulator to another body: domain randomisation in training, and a body that training never sees.

It stands in for the paper's real robot. What crosses over is the policy's ONNX file, as it would to hardware.
"""

import copy
import json
import xml.etree.ElementTree as ElementTree
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

import mujoco
import numpy as np

from course_lib.data.tiers import recorded
from course_lib.errors import CourseError
from course_lib.exercise import exercise
from course_systems.pfm_hr import g1, robot
from course_systems.pfm_hr.clips import Reference
from course_systems.pfm_hr.env import (
    ActionKind,
    RetryingEnvironment,
    Simulator,
    Step,
    has_failed,
    observe,
    pd_targets,
)
from course_systems.pfm_hr.policy import Episode
from course_systems.pfm_hr.robot import CONTROL_HZ, Box, State

# ------------------------------------------------------------------------------------------------------------
# Domain randomisation (Peng et al., 2018): no two robots in training are alike, so the policy can rely on none.
# ------------------------------------------------------------------------------------------------------------


@dataclass(frozen=True)
class Randomisation:
    mass: float = 0.15  # each link's varies by up to this share
    friction: tuple[float, float] = (0.5, 1.3)
    gains: float = 0.15  # each joint's PD gains vary by up to this share
    delay: float = (
        0.034  # seconds, at most, for which the motors still follow the last command: one whole step
    )
    noise: float = 1.0  # on the sensors. At 1 it is 0.005 rad on an angle, and 0.3 rad/s on a joint's speed
    push: float = 0.4  # m/s, at most, along each of x and y
    push_every: float = 2.0  # seconds, on average


# Standard deviations for the root's velocity (m/s), its spin and the joints' velocities (rad/s); and for angles.
SENSOR_NOISE, ANGLE_NOISE = np.repeat([0.05, 0.1, 0.3], [3, 3, 29]), 0.005


@exercise
def random_body(model: mujoco.MjModel, ranges: Randomisation, random: np.random.Generator) -> mujoco.MjModel:
    """A copy of `model` with other masses, friction and PD gains, all drawn evenly from `ranges`.

    Each link has its own factor, for `body_mass` (B,) and `body_inertia` (B, 3). Each motor has its own, for its rows
    of `actuator_gainprm` and `actuator_biasprm`. All shapes get one new friction, in `geom_friction[:, 0]`.
    """
    body = copy.copy(model)
    heavier = 1 + ranges.mass * random.uniform(-1, 1, body.nbody)
    body.body_mass *= heavier
    body.body_inertia *= heavier[:, None]
    body.geom_friction[:, 0] = random.uniform(*ranges.friction)
    stiffer = 1 + ranges.gains * random.uniform(-1, 1, (body.nu, 1))
    body.actuator_gainprm *= stiffer
    body.actuator_biasprm *= stiffer
    return body


@exercise
def delayed_commands(new: np.ndarray, old: np.ndarray, delays: np.ndarray, substeps: int) -> np.ndarray:
    """The PD targets (N, substeps, J) that N robots' motors follow in the physics steps of one control step.

    Robot n follows its `old` targets (N, J) for the first `delays[n]` physics steps, and then the `new` (N, J).
    """
    late = np.arange(substeps) < delays[:, None]  # (N, substeps)
    return np.where(late[..., None], old[:, None], new[:, None])


@exercise
def random_pushes(count: int, ranges: Randomisation, random: np.random.Generator) -> np.ndarray:
    """This control step's changes (count, 2) to the roots' velocities along x and y. Most rows are zero.

    Each robot is pushed once in `ranges.push_every` seconds, on average. A push's two parts are each drawn evenly
    between ±`ranges.push`.
    """
    pushed = random.random((count, 1)) < 1 / (ranges.push_every * CONTROL_HZ)
    return pushed * random.uniform(-ranges.push, ranges.push, (count, 2))


def as_sensed(state: State, ranges: Randomisation, random: np.random.Generator) -> State:
    """What noisy sensors report. `state` itself, which the physics and the reward go on from, is unchanged."""
    qpos = state.qpos.copy()
    qpos[:, 7:] += ranges.noise * ANGLE_NOISE * random.standard_normal(state.joints.shape)
    qvel = state.qvel + ranges.noise * SENSOR_NOISE * random.standard_normal(state.qvel.shape)
    return replace(state, qpos=qpos, qvel=qvel)


class RandomisedSimulator(Simulator):
    """`count` robots, each with a body and a delay of its own. It always steps all of them."""

    def __init__(self, plain: Simulator, count: int, ranges: Randomisation, seed: int) -> None:
        super().__init__(plain.physics_hz, len(plain.data), plain.boxes)
        random = np.random.default_rng([seed, 0, 1])
        self.bodies = [random_body(self.model, ranges, random) for _ in range(count)]
        for body in self.bodies:
            mujoco.mj_setConst(body, self.data[0])  # what MuJoCo derives from the masses
        self.delays = random.integers(int(ranges.delay * self.physics_hz) + 1, size=count)  # physics steps
        self.commands = np.zeros((count, len(g1.JOINTS)))  # the last PD targets

    def advance(self, start: np.ndarray, controls: np.ndarray) -> np.ndarray:
        old, self.commands = self.commands, controls[:, -1].copy()
        controls = delayed_commands(self.commands, old, self.delays, self.substeps)
        return self.pool.rollout(self.bodies, self.data, start, controls)[0][:, -1]


class RandomisedEnvironment(RetryingEnvironment):
    """The tracking task with random bodies, late commands, noisy sensors and pushes."""

    simulator: RandomisedSimulator

    def __init__(
        self,
        reference: Reference,
        count: int,
        actions: ActionKind = "residual",
        simulator: Simulator | None = None,
        seed: int = 0,
        hard_starts: float = 0.0,
        ranges: Randomisation | None = None,
        *,
        retries: float = 0.0,
    ) -> None:
        super().__init__(reference, count, actions, simulator, seed, hard_starts, retries=retries)
        self.ranges = ranges or Randomisation()
        self.simulator = RandomisedSimulator(self.simulator, count, self.ranges, seed)
        self.commands = self.state.joints.copy()

    @property
    def commands(self) -> np.ndarray:
        """(N, 29): the last PD targets, which a resumed run needs."""
        return self.simulator.commands

    @commands.setter
    def commands(self, targets: np.ndarray) -> None:
        self.simulator.commands = targets

    def step(self, actions: np.ndarray) -> Step:
        self.state.qvel[:, :2] += random_pushes(len(actions), self.ranges, self.random)
        step = super().step(actions)
        self.commands[step.failed] = self.state.joints[step.failed]  # one that tries again forgets its fall
        self.observation = observe(
            as_sensed(self.state, self.ranges, self.random), self.reference, self.frames
        )
        return step

    def reset(self, which: np.ndarray) -> None:
        super().reset(which)
        self.commands[which] = self.state.joints[which]


# ------------------------------------------------------------------------------------------------------------
# The test: the exported file, in mjlab's model of the G1.
# ------------------------------------------------------------------------------------------------------------

UNSEEN_HZ = 240


class UnseenBody(Simulator):
    """mjlab's G1 with our motors: its own inertias and shapes, parts that hit each other, and Newton's solver."""

    def __init__(self, physics_hz: int = UNSEEN_HZ, threads: int = 1, boxes: tuple[Box, ...] = ()) -> None:
        super().__init__(physics_hz, threads, boxes)

    def build(self) -> mujoco.MjModel:
        folder = recorded("g1_body")
        if folder is None:
            raise CourseError(
                "mjlab's model of the G1 is not on this computer. Run `course data fetch g1_body`."
            )
        root = ElementTree.parse(folder / "g1_meshes/g1.xml").getroot()
        for parent in list(root.iter()):  # the meshes are only for show, and are not fetched
            parent[:] = [part for part in parent if part.tag != "mesh" and "mesh" not in part.attrib]
        for joint, link in zip(root.iterfind("worldbody//joint"), g1.LINKS, strict=True):
            joint.attrib |= {
                "name": joint.attrib["name"].removesuffix("_joint"),
                "armature": str(link.motor.armature),
            }
        additions = f"""<mujoco>
          <option timestep="{1 / self.physics_hz!r}" integrator="implicitfast" solver="Newton"/>
          <worldbody><geom type="plane" size="0 0 1"/>{robot.obstacles(self.boxes)}</worldbody>
          <actuator>{robot.motors()}</actuator>
        </mujoco>"""
        root.extend(ElementTree.fromstring(additions))
        return mujoco.MjModel.from_xml_string(ElementTree.tostring(root, encoding="unicode"))


def other_body() -> Simulator:
    """The unseen body; or, if it cannot be had, our own robot with the unseen body's finer physics."""
    return (
        UnseenBody()
        if recorded("g1_body", "Using our own robot in place of mjlab's")
        else Simulator(UNSEEN_HZ)
    )


class Late(Simulator):
    """One robot in another simulator's world, whose commands reach its motors `seconds` late: at most one step's."""

    def __init__(self, plain: Simulator, seconds: float) -> None:
        vars(self).update(vars(plain))
        self.delay = np.array([round(seconds * self.physics_hz)])
        self.old: np.ndarray | None = None

    def advance(self, start: np.ndarray, controls: np.ndarray) -> np.ndarray:
        new = controls[:, -1]
        old, self.old = new if self.old is None else self.old, new
        return super().advance(start, delayed_commands(new, old, self.delay, self.substeps))


class OnnxPolicy:
    """The policy in a file from `course export`, as `play` can use it. Nothing of torch takes part."""

    def __init__(self, path: Path) -> None:
        import onnx
        from onnx.reference import ReferenceEvaluator

        model = onnx.load(path)
        self.actions: ActionKind = next(
            json.loads(f.value) for f in model.metadata_props if f.key == "actions"
        )
        self.session = ReferenceEvaluator(model)

    def __call__(self, observations: np.ndarray) -> np.ndarray:
        """Observations (N, O) to actions (N, 29)."""
        return self.session.run(["action"], {"observation": observations})[0]  # type: ignore[index]


@exercise
def control_loop(
    controller: Callable[[np.ndarray], np.ndarray],
    simulator: Simulator,
    reference: Reference,
    start: int,
    steps: int,
) -> tuple[np.ndarray, bool]:
    """Run one robot as its own computer would: sense, decide, act. Returns its poses (T + 1, 36), and if it failed.

    It is placed at the reference's frame `start`, and that is its first pose. It takes `steps` control steps, or
    stops after the first in which it blows up or `has_failed`. `controller` maps observations to residual actions.
    """
    frames = np.array([start])
    state = reference.placed_at(frames)
    poses = [state.qpos[0]]
    for _ in range(steps):
        actions = controller(observe(state, reference, frames))
        frames = frames + 1
        state, blew_up = simulator.step(state, pd_targets(actions, reference[frames], "residual"))
        poses.append(state.qpos[0])
        if blew_up[0] or has_failed(state, reference[frames])[0]:
            return np.stack(poses), True
    return np.stack(poses), False


def tried_in(
    simulator: Simulator,
    controller: Callable[[np.ndarray], np.ndarray],
    reference: Reference,
    start: int,
    steps: int,
) -> Episode:
    """`control_loop`, with the clip beside it, to be watched or measured."""
    poses, failed = control_loop(controller, simulator, reference, start, steps)
    return Episode(poses, reference.states.qpos[start : start + len(poses)], failed, reference.boxes)
