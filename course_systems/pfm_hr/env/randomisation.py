"""Domain randomisation (Peng et al., 2018): no two robots in training are alike, so the policy can rely on none."""

import copy
from dataclasses import dataclass, replace

import mujoco
import numpy as np

from course_lib.exercise import exercise
from course_lib.training.settings import BelowOne, NonNegative, Positive
from course_systems.pfm_hr import g1
from course_systems.pfm_hr.devices.arrays import beside, constant, copied, namespace, put
from course_systems.pfm_hr.devices.host import answered_in_numpy
from course_systems.pfm_hr.env.shapes import collide_with_itself, resize_soles, thicken
from course_systems.pfm_hr.env.simulator import Simulator
from course_systems.pfm_hr.robot import CONTROL_HZ, State


@dataclass(frozen=True)
class Randomisation:
    mass: BelowOne = 0.15  # each link's varies by up to this share
    friction: tuple[NonNegative, NonNegative] = (0.5, 1.3)
    gains: BelowOne = 0.15  # each joint's PD gains vary by up to this share
    delay: NonNegative = 0.034  # seconds, at most, for which the motors still follow the last command
    noise: NonNegative = 1.0  # on the sensors. At 1: 0.005 rad on an angle, and 0.3 rad/s on a joint's speed
    push: NonNegative = 0.4  # m/s, at most, along each of x and y
    push_every: Positive = 2.0  # seconds, on average
    self_collision: bool = False  # whether the robot's parts hit each other
    girth: tuple[Positive, Positive] = (1.0, 1.0)  # the range of the factor on each capsule's radius
    feet: BelowOne = 0.0  # each sole's length and width vary by up to this share
    balance: NonNegative = 0.0  # metres, at most, by which each link's centre of mass moves along each axis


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


def vary_build(body: mujoco.MjModel, ranges: Randomisation, random: np.random.Generator) -> None:
    """Give `body` other shapes and centres of mass, in place. A leap depends on these, where a walk barely does."""
    thicken(body, random.uniform(*ranges.girth, body.ngeom))
    resize_soles(body, 1 + ranges.feet * random.uniform(-1, 1, 2))
    body.body_ipos[1 : 1 + len(g1.BODIES)] += ranges.balance * random.uniform(-1, 1, (len(g1.BODIES), 3))
    if ranges.self_collision:
        collide_with_itself(body)


@exercise
def delayed_commands(new: np.ndarray, old: np.ndarray, delays: np.ndarray, substeps: int) -> np.ndarray:
    """The PD targets (N, substeps, J) that N robots' motors follow in the physics steps of one control step.

    Robot n follows its `old` targets (N, J) for the first `delays[n]` physics steps, and then the `new` (N, J).
    """
    xp = namespace(new)  # NumPy; or torch, when the robots are on a GPU
    late = xp.arange(substeps, device=new.device) < delays[:, None]  # (N, substeps)
    return xp.where(late[..., None], old[:, None], new[:, None])


@exercise
def random_pushes(count: int, ranges: Randomisation, random: np.random.Generator) -> np.ndarray:
    """This control step's changes (count, 2) to the roots' velocities along x and y. Most rows are zero.

    Each robot is pushed once in `ranges.push_every` seconds, on average. A push's two parts are each drawn evenly
    between ±`ranges.push`.
    """
    pushed = random.random((count, 1)) < 1 / (ranges.push_every * CONTROL_HZ)
    return pushed * random.uniform(-ranges.push, ranges.push, (count, 2))


answered_in_numpy(delayed_commands, random_pushes)


class Randomiser:
    """What was drawn for N robots, a body and a delay each, and what befalls them at every step."""

    def __init__(self, ranges: Randomisation, simulator: Simulator, state: State, seed: int) -> None:
        random = np.random.default_rng([seed, 0, 1])
        longest_delay = int(ranges.delay * simulator.physics_hz)
        self.ranges, self.substeps = ranges, simulator.substeps
        self.bodies = [random_body(simulator.model, ranges, random) for _ in range(len(state))]
        delays = random.integers(longest_delay + 1, size=len(state))
        for body in self.bodies:
            vary_build(body, ranges, random)
        self.delays = beside(delays, state.qpos)  # (N,), in physics steps
        self.commands = copied(state.joints)  # (N, 29): the last PD targets

    def push(self, state: State, random: np.random.Generator) -> None:
        """Change a few of the roots' velocities."""
        state.qvel[:, :2] += random_pushes(len(state), self.ranges, random)

    def delay(self, targets: np.ndarray) -> np.ndarray:
        """New PD `targets` (N, 29), to those that the motors follow (N, substeps, 29)."""
        old, self.commands = self.commands, copied(targets)
        return delayed_commands(targets, old, self.delays, self.substeps)

    def reset(self, which: np.ndarray, state: State) -> None:
        """The robots `which` have started again in `state`, so their last commands are forgotten."""
        put(self.commands, which, state.joints)

    def sense(self, state: State, random: np.random.Generator) -> State:
        """What noisy sensors report. The physics and the reward go on from the true `state`."""
        noise = self.ranges.noise
        qpos = copied(state.qpos)
        qpos[:, 7:] += noise * ANGLE_NOISE * random.standard_normal(state.joints.shape)
        qvel = state.qvel + noise * constant(SENSOR_NOISE, qpos) * random.standard_normal(state.qvel.shape)
        return replace(state, qpos=qpos, qvel=qvel)
