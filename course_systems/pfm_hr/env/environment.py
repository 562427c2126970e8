"""A batch of robots that each track a reference, and start again when they fall or their time is up."""

import numpy as np

from course_systems.pfm_hr.clips import Reference
from course_systems.pfm_hr.devices.arrays import copied, put
from course_systems.pfm_hr.devices.random import generator_beside
from course_systems.pfm_hr.env.control import ActionKind, pd_targets
from course_systems.pfm_hr.env.observation import observe
from course_systems.pfm_hr.env.randomisation import Randomisation, Randomiser
from course_systems.pfm_hr.env.reward import has_failed
from course_systems.pfm_hr.env.simulator import Simulator
from course_systems.pfm_hr.env.starts import StartSampler
from course_systems.pfm_hr.env.step import Step


class TrackingEnvironment:
    """N robots. `observation` (N, O) is always what the policy should act on next.

    `sampler` chooses where episodes start; by default, anywhere on the reference. With a `randomisation`, each
    robot has a body and a delay of its own, is pushed now and then, and senses with noise.

    Given a `WarpSimulator` and `reference.to(device)`, all its arrays are tensors there, and a step has no sync.
    """

    def __init__(
        self,
        reference: Reference,
        count: int,
        actions: ActionKind = "residual",
        simulator: Simulator | None = None,
        seed: int = 0,
        *,
        sampler: StartSampler | None = None,
        randomisation: Randomisation | None = None,
    ) -> None:
        self.reference, self.actions = reference, actions
        self.simulator = (simulator or Simulator()).among(reference.boxes)
        self.sampler = sampler or StartSampler(reference)
        self.draw_from(np.random.default_rng(seed))
        self.blow_ups = 0

        # Each robot's state, the frame that it should be at, and the frame at which its episode began.
        self.state, self.frames, self.starts = self.sampler.draw(count, self.random)
        self.observation = observe(self.state, reference, self.frames)

        self.randomiser = None
        if randomisation:
            self.randomiser = Randomiser(randomisation, self.simulator, self.state, seed)
            self.simulator = self.simulator.with_bodies(self.randomiser.bodies)

    def draw_from(self, random: np.random.Generator) -> None:
        """From now on, all chance comes from `random`."""
        self.random = generator_beside(random, self.reference.clip_of)

    def step(self, actions: np.ndarray) -> Step:
        """Apply `actions` (N, 29) for 1/30 s, then reset the robots whose episodes ended."""
        frames = self.frames + 1
        target = self.reference[frames]
        commands = pd_targets(actions, target, self.actions)
        if self.randomiser:
            self.randomiser.push(self.state, self.random)
            commands = self.randomiser.delay(commands)
        state, blew_up = self.simulator.step(self.state, commands)
        self.blow_ups += blew_up.sum()

        failed = has_failed(state, target) | blew_up
        ended = failed | (frames >= self.reference.episode_end(self.starts))
        observation = observe(state, self.reference, frames)
        step = Step(self.state.joints, state, frames, observation, failed, ended, frames - self.starts)
        self.reset(step)
        return step

    def reset(self, step: Step) -> None:
        """Go on from `step`, with a new start for each robot whose episode it ended."""
        start, ended = self.sampler.restart(self.state, step, self.random), step.ended
        state, frames, observation = step.state.copy(), copied(step.frames), copied(step.observation)
        if len(start.frames):
            state.put(ended, start.state)  # as state[ended] = ..., in a form that also suits a GPU
            put(frames, ended, start.frames)
            put(self.starts, ended, start.first_frames)
            put(observation, ended, observe(start.state, self.reference, start.frames))
        if self.randomiser:
            self.randomiser.reset(ended, start.state)
            observation = observe(self.randomiser.sense(state, self.random), self.reference, frames)
        self.state, self.frames, self.observation = state, frames, observation

    def arrays(self) -> dict[str, np.ndarray]:
        """All that changes from step to step, besides `state`. A stopped run must keep it."""
        arrays = {"starts": self.starts, "frames": self.frames, "observation": self.observation}
        if self.randomiser:
            arrays["commands"] = self.randomiser.commands
        return arrays | self.sampler.arrays()
