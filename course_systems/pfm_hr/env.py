"""The tracking task: PD control, the simulator, the observation, the hand-made reward and the episodes' rules."""

import copy
from dataclasses import dataclass
from typing import Any, Literal

import mujoco
import numpy as np
from mujoco import rollout

from course_lib.errors import CourseError
from course_lib.exercise import exercise
from course_lib.training import distributed
from course_systems.pfm_hr import g1, robot
from course_systems.pfm_hr.clips import LOOK_AHEAD, Reference
from course_systems.pfm_hr.robot import CONTROL_HZ, PHYSICS_HZ, Box, State, angle_between

# ------------------------------------------------------------------------------------------------------------
# From a policy's actions to the targets of the joints' PD controllers.
# ------------------------------------------------------------------------------------------------------------

ActionKind = Literal["residual", "absolute"]

# Radians per unit of action. The policy explores with unit variance, so this is also the size of its noise.
RESIDUAL_SCALE = np.array([{g1.WRIST: 0.04, g1.ARM: 0.08}.get(link.motor, 0.14) for link in g1.LINKS])
# ADD's actions span 1.4 times a joint's larger limit, and their noise is 0.05 of that.
ABSOLUTE_NOISE = 0.05
ABSOLUTE_SCALE = ABSOLUTE_NOISE * 1.4 * np.maximum(-g1.LOWER, g1.UPPER)
ACTION_BOUND = 1 / ABSOLUTE_NOISE  # a policy is penalised for means beyond it


@exercise
def pd_torque(target: np.ndarray, angle: np.ndarray, speed: np.ndarray, motor: g1.Motor) -> np.ndarray:
    """The torques that pull joints at `angle`, turning at `speed`, towards `target`. All have one shape.

    `motor.kp` and `motor.kd` are the gains, and `motor.torque` is the limit in either direction.
    MuJoCo's position actuators apply this same law at every physics step.
    """
    return np.clip(motor.kp * (target - angle) - motor.kd * speed, -motor.torque, motor.torque)


def pd_targets(actions: np.ndarray, goal: State, kind: ActionKind) -> np.ndarray:
    """PD targets (N, 29) for `actions` (N, 29), when the next reference frame is `goal`.

    A residual action corrects the reference. The velocity term cancels the drag of the controller's
    damping on a joint that moves as it should. An absolute action has to supply the whole angle.
    """
    if kind == "absolute":
        return ABSOLUTE_SCALE * actions
    return goal.joints + g1.KD / g1.KP * goal.joint_velocities + RESIDUAL_SCALE * actions


# ------------------------------------------------------------------------------------------------------------
# Stepping many robots at once in MuJoCo, each under PD control.
# ------------------------------------------------------------------------------------------------------------

TOP_SPEED = 500.0  # rad/s or m/s; anything faster is a numerical explosion


class Simulator:
    """Holds no robots of its own: states go in, and the states one control step later come out."""

    def __init__(self, physics_hz: int = PHYSICS_HZ, threads: int = 1, boxes: tuple[Box, ...] = ()) -> None:
        if physics_hz < CONTROL_HZ or physics_hz % CONTROL_HZ:
            raise CourseError(f"Physics cannot run at {physics_hz} Hz. Choose a multiple of {CONTROL_HZ}.")
        self.physics_hz, self.boxes = physics_hz, boxes
        self.model = self.build()
        self.substeps = physics_hz // CONTROL_HZ
        self.data = [mujoco.MjData(self.model) for _ in range(threads)]
        self.pool = rollout.Rollout(nthread=threads if threads > 1 else 0)

    def build(self) -> mujoco.MjModel:
        return robot.model(self.physics_hz, self.boxes)

    def among(self, boxes: tuple[Box, ...]) -> "Simulator":
        """A simulator of this kind whose world has these boxes."""
        return self if boxes == self.boxes else type(self)(self.physics_hz, len(self.data), boxes)

    def advance(self, start: np.ndarray, controls: np.ndarray) -> np.ndarray:
        """The physics: times, poses and velocities (N, 72), and PD targets (N, substeps, 29), to the next (N, 72)."""
        return self.pool.rollout(self.model, self.data, start, controls)[0][:, -1]

    def step(self, state: State, targets: np.ndarray) -> tuple[State, np.ndarray]:
        """Hold PD `targets` (N, 29) for 1/30 s. Returns the new state, and which robots (N,) blew up.

        A robot that blew up is left still in its old pose, so that nothing downstream sees a NaN.
        """
        clock = np.zeros((len(state), 1))
        start = np.concatenate([clock, state.qpos, state.qvel], axis=1)
        controls = np.repeat(targets[:, None], self.substeps, axis=1)
        handler = mujoco.get_mju_user_warning()
        mujoco.set_mju_user_warning(lambda message: None)  # or MuJoCo leaves a log in the working folder
        try:
            end = self.advance(start, controls)
        finally:
            mujoco.set_mju_user_warning(handler)
        # When MuJoCo meets a bad number it restarts its clock or stops early, so the time comes out wrong.
        sound = np.isclose(end[:, 0], 1 / CONTROL_HZ) & (np.abs(end[:, 1:]) < np.inf).all(axis=1)
        sound &= (np.abs(end[:, 37:]) < TOP_SPEED).all(axis=1) & np.isfinite(targets).all(axis=1)
        start[:, 37:] = 0
        end = np.where(sound[:, None], end, start)
        return self.state_of(end[:, 1:37], end[:, 37:]), ~sound

    def state_of(self, qpos: np.ndarray, qvel: np.ndarray) -> State:
        """The robots that a step has left in poses (N, 36) with velocities (N, 35)."""
        return State.of(qpos, qvel)


class WarpSimulator(Simulator):
    """The same physics in MuJoCo Warp, on this process's GPU; or on the CPU, slowly, if there is none.

    Warp computes in 32 bits, and with Newton's solver. Its first step compiles for about a minute.
    """

    worlds: Any = None  # Warp's data, for as many robots as the last step had

    def build(self) -> mujoco.MjModel:
        model = copy.copy(super().build())
        model.opt.solver = mujoco.mjtSolver.mjSOL_NEWTON
        return model

    def advance(self, start: np.ndarray, controls: np.ndarray) -> np.ndarray:
        try:
            import mujoco_warp
            import warp
        except ImportError:
            raise CourseError(
                "MuJoCo Warp is not installed. Run `pip install mujoco-warp`, or set physics=mujoco."
            ) from None
        device = distributed.device()
        with warp.ScopedDevice(str(device) if device.type == "cuda" else "cpu"):
            if self.worlds is None or self.worlds.nworld != len(start):
                self.warp_model, self.graph = mujoco_warp.put_model(self.model), None
                self.worlds = mujoco_warp.make_data(self.model, len(start), nconmax=64, njmax=320)
                if device.type == "cuda":  # a step is hundreds of kernels, and a graph launches them as one
                    with warp.ScopedCapture() as capture:
                        mujoco_warp.step(self.warp_model, self.worlds)
                    self.graph = capture.graph
            parts = (self.worlds.time, self.worlds.qpos, self.worlds.qvel)
            for part, values in zip(parts, (start[:, 0], start[:, 1:37], start[:, 37:]), strict=True):
                part.assign(values.astype(np.float32))
            self.worlds.qacc_warmstart.zero_()  # so that a step depends on its arguments alone
            for targets in controls.swapaxes(0, 1):
                self.worlds.ctrl.assign(targets.astype(np.float32))
                if self.graph:
                    warp.capture_launch(self.graph)
                else:
                    mujoco_warp.step(self.warp_model, self.worlds)
            return np.column_stack([part.numpy() for part in parts]).astype(float)

    def state_of(self, qpos: np.ndarray, qvel: np.ndarray) -> State:
        """Warp finds the limbs too. One robot at a time on the CPU, that would take longer than the physics."""
        import mujoco_warp
        import warp

        with warp.ScopedDevice(self.worlds.qpos.device):
            self.worlds.qpos.assign(qpos.astype(np.float32))
            mujoco_warp.kinematics(self.warp_model, self.worlds)
            bodies = self.worlds.xpos.numpy()[:, 1:]  # (N, B, 3), without the world itself
        return State.of(qpos, qvel, bodies)


# ------------------------------------------------------------------------------------------------------------
# What the policy sees: its own body, and where the reference goes next.
#
# Every vector is given along the robot's own axes, so it does not matter where on the floor it stands or
# which way it faces. Nothing names the clip or the time, so one policy can track many clips.
# ------------------------------------------------------------------------------------------------------------

SEEN = [index for index, name in enumerate(g1.JOINTS) if "wrist" not in name]  # wrists barely affect balance
LOWER_BODY = slice(0, 15)  # legs and waist
OBSERVATION_SIZE = 159


def observe(state: State, reference: Reference, frames: np.ndarray) -> np.ndarray:
    """Observations (N, 159) for robots that should now be at `frames` (N,) of the reference."""
    now, goal = reference[frames], reference[frames + 1]

    def local(vectors: np.ndarray) -> np.ndarray:
        """(N, 3) or (N, K, 3) along the world's axes, to (N, 3K) along the root's."""
        return (vectors.reshape(len(state), -1, 3) @ state.rotation).reshape(len(state), -1)

    def facing(other: State) -> np.ndarray:
        """(N, 6): the other root's forward and upward axes."""
        return local(other.rotation[:, :, ::2].swapaxes(1, 2))

    def foot_heights(body: State) -> np.ndarray:
        return body.position[:, 2:] + body.limbs[:, :2, 2]

    parts = [
        state.position[:, 2:],
        state.rotation[:, 2],  # which way is up
        local(state.velocity),
        state.spin,
        state.joints[:, SEEN],
        state.joint_velocities[:, SEEN],
        local(state.limbs[:, :2]),
        foot_heights(state),
        (goal.joints - state.joints)[:, SEEN],
        goal.joint_velocities[:, LOWER_BODY],
        local(now.position - state.position),
        facing(now),
        local(goal.velocity - state.velocity),
        goal.spin - state.spin,
        local(now.limbs[:, :2] - state.limbs[:, :2]),
        foot_heights(goal),
    ]
    for steps in LOOK_AHEAD:
        later = reference[frames + steps]
        parts += [local(later.position - now.position), facing(later), local(later.limbs[:, :2])]
        parts += [foot_heights(later)]
    return np.concatenate(parts, axis=1, dtype=np.float32)


# ------------------------------------------------------------------------------------------------------------
# How well a robot follows its reference: hand-made rewards after DeepMimic's, and the rule for giving up.
# ------------------------------------------------------------------------------------------------------------


@exercise
def tracking_reward(state: State, target: State) -> np.ndarray:
    """The reward (N,), between 0 and 1, for N robots in `state` that should be in `target`.

    It is a sum of five terms w · exp(−k · error), each error a sum of squares.
    """

    def squared(difference: np.ndarray) -> np.ndarray:
        return (difference**2).reshape(len(difference), -1).sum(axis=1)

    angle = angle_between(state.rotation, target.rotation)
    root_pose = squared(state.position - target.position) + 0.5 * angle**2
    root_motion = squared(state.velocity - target.velocity) + 0.1 * squared(state.spin - target.spin)
    return (
        0.30 * np.exp(-squared(state.joints - target.joints))
        + 0.05 * np.exp(-0.01 * squared(state.joint_velocities - target.joint_velocities))
        + 0.25 * np.exp(-10 * squared(state.limbs - target.limbs))
        + 0.25 * np.exp(-5 * root_pose)
        + 0.15 * np.exp(-root_motion)
    )


def lenient_reward(state: State, target: State) -> np.ndarray:
    """The reward (N,) for a policy that must get through any dance: it gives up detail to keep its place.

    `tracking_reward` is flat once the root is 0.7 m off, so nothing calls a stray robot back. Here the root's
    distance and angle cost at a steady rate, all the way to where `has_failed` gives up.
    """
    distance = np.linalg.norm(state.position - target.position, axis=1)
    angle = angle_between(state.rotation, target.rotation)
    return 0.5 * tracking_reward(state, target) + 0.3 * (1 - distance).clip(0) + 0.2 * (1 - angle).clip(0)


@exercise
def has_failed(state: State, target: State) -> np.ndarray:
    """Which robots (N,) have a root that is off by over 0.25 m in height, 1 rad in angle or 1 m in all."""
    offset = state.position - target.position
    angle = angle_between(state.rotation, target.rotation)
    return (np.abs(offset[:, 2]) > 0.25) | (angle > 1.0) | (np.linalg.norm(offset, axis=1) > 1.0)


# ------------------------------------------------------------------------------------------------------------
# A batch of robots that each track a reference, and start again when they fall or their time is up.
# ------------------------------------------------------------------------------------------------------------


@dataclass
class Step:
    """What one control step did to N robots, before any of them was reset."""

    previous_joints: np.ndarray  # (N, 29), from the same episode
    state: State
    frames: np.ndarray  # (N,): the reference frames that `state` should match
    observation: np.ndarray  # (N, O), of `state`
    failed: np.ndarray  # (N,): it fell, strayed or blew up
    ended: np.ndarray  # (N,): it failed, or its time is up
    age: np.ndarray  # (N,): steps since its episode began


class TrackingEnvironment:
    """`observation` (N, O) is always what the policy should act on next."""

    def __init__(
        self,
        reference: Reference,
        count: int,
        actions: ActionKind = "residual",
        simulator: Simulator | None = None,
        seed: int = 0,
        hard_starts: float = 0.0,
    ) -> None:
        """`hard_starts` is the share of episodes that start shortly before a place where robots have failed."""
        self.reference, self.actions = reference, actions
        self.simulator = (simulator or Simulator()).among(reference.boxes)
        self.random = np.random.default_rng(seed)
        self.blow_ups, self.hard_starts = 0, hard_starts
        self.failures = np.zeros(len(reference.states))  # (F,): a fading count of failures after each frame
        self.starts = self._draw_starts(count)
        self.frames = self.starts.copy()
        self.state = reference.placed_at(self.frames)
        self.observation = observe(self.state, reference, self.frames)

    def step(self, actions: np.ndarray) -> Step:
        """Apply `actions` (N, 29) for 1/30 s, then reset the robots whose episodes ended."""
        frames = self.frames + 1
        target = self.reference[frames]
        state, blew_up = self.simulator.step(self.state, pd_targets(actions, target, self.actions))
        self.blow_ups += int(blew_up.sum())
        failed = has_failed(state, target) | blew_up
        self.count_failures(frames[failed])
        ended = failed | (frames >= self.reference.episode_end(self.starts))
        observation = observe(state, self.reference, frames)
        step = Step(self.state.joints, state, frames, observation, failed, ended, frames - self.starts)

        self.state, self.frames, self.observation = State.joined([state]), frames.copy(), observation.copy()
        if ended.any():
            self.reset(np.flatnonzero(ended))
        return step

    def reset(self, which: np.ndarray) -> None:
        """Reference state initialisation: put the robots `which` into random frames of the reference."""
        frames = self._draw_starts(len(which))
        self.starts[which] = self.frames[which] = frames
        self.state[which] = self.reference.placed_at(frames)
        self.observation[which] = observe(self.state[which], self.reference, frames)

    def count_failures(self, frames: np.ndarray) -> None:
        """Blame the frames from a second before each of `frames` (N,) until it was too late to recover."""
        if self.hard_starts:
            self.failures *= 0.999
            reference = self.reference
            for frame in frames:
                starts = reference.starts[reference.clip_of[frame]]
                blamed = frame - starts[0] - np.arange(5, CONTROL_HZ + 1)
                cyclic = reference.clips[reference.clip_of[frame]].cyclic
                self.failures[starts[blamed % len(starts) if cyclic else blamed.clip(min=0)]] += 1

    def _draw_starts(self, count: int) -> np.ndarray:
        """Every clip is as likely as any other, however long it is; but for the `hard_starts`."""
        starts = self.reference.starts
        clips = self.random.integers(len(starts), size=count)
        offsets = self.random.integers([len(starts[clip]) for clip in clips])
        frames = np.array([starts[clip][0] for clip in clips]) + offsets
        if self.failures.any():
            blamed = np.flatnonzero(self.failures > 0)
            hard = self.random.choice(blamed, count, p=self.failures[blamed] / self.failures[blamed].sum())
            frames = np.where(self.random.random(count) < self.hard_starts, hard, frames)
        return frames


class RetryingEnvironment(TrackingEnvironment):
    """A share of the robots that fail, `retries`, go back about a second along their own path and try again.

    A start on the reference is perfect, but a robot reaches a hard place with all the drift of its run-up.
    Going back lets it practise from there, without paying for the run-up again.
    """

    MEMORY = 3 * CONTROL_HZ  # frames

    def __init__(
        self,
        reference: Reference,
        count: int,
        actions: ActionKind = "residual",
        simulator: Simulator | None = None,
        seed: int = 0,
        hard_starts: float = 0.0,
        *,
        retries: float = 0.0,
    ) -> None:
        super().__init__(reference, count, actions, simulator, seed, hard_starts)
        self.retries = retries
        # (N, MEMORY, 72): a frame's number, and the robot's pose and velocity there, in the slot frame % MEMORY
        self.trail = np.zeros((count, self.MEMORY if retries else 0, 72))

    def step(self, actions: np.ndarray) -> Step:
        if not self.retries:
            return super().step(actions)
        robots, starts = np.arange(len(actions)), self.starts.copy()
        now = np.column_stack([self.frames, self.state.qpos, self.state.qvel])
        self.trail[robots, self.frames % self.MEMORY] = now
        step = super().step(actions)
        back = step.frames - self.random.integers(10, 41, len(robots))
        then = self.trail[robots, back % self.MEMORY]  # (N, 72)
        again = step.failed & (self.random.random(len(robots)) < self.retries)
        again &= (back > starts) & (then[:, 0] == back)  # it was there in this episode, and not too long ago
        if again.any():
            self.starts[again], self.frames[again] = starts[again], back[again]
            self.state[again] = State.of(then[again, 1:37], then[again, 37:])
            self.observation[again] = observe(self.state[again], self.reference, back[again])
        return step
