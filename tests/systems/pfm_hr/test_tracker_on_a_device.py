"""The task on tensors, as it runs beside MuJoCo Warp. tests/environments/warp_physics.py has Warp itself."""

from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

from course_lib.exercise import EXERCISES
from course_systems.pfm_hr import studio
from course_systems.pfm_hr.add import tracking_features
from course_systems.pfm_hr.additions.lenient_reward import lenient_reward
from course_systems.pfm_hr.additions.starts import AdaptiveSampler, start_sampler
from course_systems.pfm_hr.clips import Reference, reference_joints
from course_systems.pfm_hr.devices.arrays import to_host
from course_systems.pfm_hr.devices.random import DeviceGenerator
from course_systems.pfm_hr.env import Simulator, TrackingEnvironment, has_failed, observe, tracking_reward
from course_systems.pfm_hr.env.randomisation import Randomisation, random_pushes
from course_systems.pfm_hr.env.warp import quaternion_to_matrix
from course_systems.pfm_hr.ppo import Learner, LearnerSettings
from course_systems.pfm_hr.ppo.settings import DiscriminatorSettings, PPOSettings
from course_systems.pfm_hr.rewards import Guide, make_modulator
from course_systems.pfm_hr.robot import State

CPU = torch.device("cpu")


@pytest.fixture(scope="module")
def reference():
    return Reference([studio.walk(), replace(studio.squat(), cyclic=False)], 2)


class Sinking(Simulator):
    """No physics: every robot goes down by 1 cm a step, and so fails in under a second."""

    def advance(self, start, controls):
        end = start.clone()
        end[:, 0] += 1 / 30
        end[:, 3] -= 0.01
        return end

    def state_of(self, qpos, qvel):
        return State(qpos, qvel, quaternion_to_matrix(qpos[:, 3:7]), qpos.new_zeros(len(qpos), 4, 3))


class NoSync(TorchDispatchMode):
    """Refuses what would make a host wait for a GPU."""

    def __torch_dispatch__(self, function, types, args=(), kwargs=None):
        name = function.__name__.partition(".")[0]
        assert name not in ("_local_scalar_dense", "nonzero", "masked_select", "_unique2"), name
        if name in ("index", "index_put_"):
            assert not any(index is not None and index.dtype == torch.bool for index in args[1])
        return function(*args, **(kwargs or {}))


@pytest.mark.parametrize("judge", [tracking_reward, lenient_reward, has_failed])
def test_robots_are_judged_alike_as_arrays_and_as_tensors(reference, judge):
    state, target = reference[np.arange(0, 120, 3)], reference[np.arange(0, 160, 4)]
    wanted = judge(state, target)
    assert to_host(judge(state.to(CPU), target.to(CPU))) == pytest.approx(wanted, abs=1e-3)
    assert len(set(wanted)) > 1


def test_robots_are_seen_alike_as_arrays_and_as_tensors(reference):
    state, frames = reference[np.arange(20)], np.arange(0, 100, 5)
    seen = observe(state.to(CPU), reference.to(CPU), torch.from_numpy(frames))
    assert seen.numpy() == pytest.approx(observe(state, reference, frames), abs=1e-5)
    assert torch.equal(tracking_features(state.to(CPU)), tracking_features(state))


def test_the_guide_ranks_a_step_within_its_own_clip_on_a_device(reference):
    modulator, frames = make_modulator(Guide("pgs"), reference), torch.arange(len(reference.states))
    before = reference_joints(reference)
    step = 0.01 * torch.randn(before.shape, generator=torch.Generator().manual_seed(0))
    given, on_device = (torch.ones(len(frames)), before, before + step, frames), modulator.to(CPU)
    with NoSync():
        rewards = on_device(*given)
    assert torch.equal(rewards, modulator(*given)) and rewards.min() < 1


def test_failures_are_blamed_once_on_each_frame_and_starts_follow_them(reference):
    frames, failed = np.array([3, 40, 50, reference.starts[1][9]]), np.array([True, True, False, True])
    samplers = AdaptiveSampler(reference, 1), AdaptiveSampler(reference.to(CPU), 1)
    random = DeviceGenerator(np.random.default_rng(0), CPU)
    assert set(samplers[1].draw_frames(5000, random).tolist()) == set(np.concatenate(reference.starts))

    samplers[0].count_failures(frames, failed)
    samplers[1].count_failures(torch.from_numpy(frames), torch.from_numpy(failed))
    failures = samplers[0].failures
    assert samplers[1].failures.tolist() == failures.tolist()
    assert failures[reference.starts[1][:6]].tolist() == [1, 1, 1, 1, 1, 0]
    drawn = np.bincount(samplers[1].draw_frames(20_000, random), minlength=len(failures))
    assert drawn / 20_000 == pytest.approx(failures / failures.sum(), abs=0.005)


def test_only_the_robots_that_ended_start_again_and_nothing_syncs(reference):
    on_device, simulator = reference.to(CPU), Sinking()
    sampler = start_sampler(on_device, 16, 0.5, 0.5, simulator.state_of)
    environment = TrackingEnvironment(
        on_device, 16, simulator=simulator, sampler=sampler, randomisation=Randomisation()
    )
    fresh = retried = 0
    for _ in range(60):
        starts = environment.starts.clone()
        with NoSync():
            step = environment.step(torch.zeros(16, 29))
        going = ~step.ended
        assert torch.equal(environment.state.qpos[going], step.state.qpos[going])
        assert torch.equal(environment.frames[going], step.frames[going])
        new = step.ended & (environment.frames == environment.starts)
        assert torch.equal(environment.state.qpos[new], on_device.placed_at(environment.frames[new]).qpos)
        again = step.ended & ~new
        assert step.failed[again].all() and torch.equal(environment.starts[~new], starts[~new])
        assert (environment.state.position[again, 2] > step.state.position[again, 2] + 0.09).all()
        fresh, retried = fresh + new.sum(), retried + again.sum()
    assert fresh > 0 and retried > 0


def test_an_answer_in_numpy_is_given_numpy_and_gives_tensors(reference, monkeypatch):
    def reward(state, target):
        return np.linalg.norm(state.joints.copy() - target.joints, axis=1)

    monkeypatch.setattr(EXERCISES["tracking_reward"], "answer", reward)
    monkeypatch.setattr(EXERCISES["random_pushes"], "answer", lambda n, _, random: random.normal(size=(n, 2)))
    state, target = reference[np.arange(4)], reference[np.arange(4) + 5]
    got = tracking_reward(state.to(CPU), target=target.to(CPU))
    assert got.dtype == torch.float32 and got.numpy() == pytest.approx(reward(state, target), abs=1e-6)
    assert isinstance(tracking_reward(state, target), np.ndarray)
    pushes = random_pushes(3, Randomisation(), DeviceGenerator(np.random.default_rng(0), CPU))
    assert isinstance(pushes, torch.Tensor) and pushes.shape == (3, 2)


class NothingOnTheHost(TorchDispatchMode):
    def __torch_dispatch__(self, function, types, args=(), kwargs=None):
        result = function(*args, **(kwargs or {}))
        tensors = [leaf for leaf in tree_leaves((args, result)) if isinstance(leaf, torch.Tensor)]
        assert not any(tensor.is_cpu and tensor.ndim for tensor in tensors), function
        return result


@pytest.mark.parametrize(("guide", "reward"), [("pgs", "add"), ("fm_recon", "lenient")])
def test_a_whole_iteration_needs_no_value_from_the_device(reference, guide, reward, monkeypatch):
    """Tensors on "meta" have shapes and no values, so reading one is an error."""
    meta = torch.device("meta")
    shapes = {"time": (), "qpos": (36,), "qvel": (35,), "ctrl": (29,), "warm_start": (), "positions": (30, 3)}
    views = {name: torch.zeros(4, *shape, device=meta) for name, shape in shapes.items()}
    worlds = SimpleNamespace(step=lambda: None, kinematics=lambda: None, **views)
    monkeypatch.setattr("course_systems.pfm_hr.env.warp.Worlds", lambda *given: worlds)
    monkeypatch.setattr("course_systems.pfm_hr.ppo.learner.warp_device", lambda: meta)
    monkeypatch.setattr("course_lib.training.distributed.device", lambda: meta)
    monkeypatch.setattr(
        DeviceGenerator, "__init__", lambda self, *_: vars(self).update(device=meta, generator=None)
    )
    settings = LearnerSettings(
        physics="warp",
        robots=4,
        steps=1,
        hidden=(8,),
        reward=reward,
        randomise=True,
        hard_starts=0.5,
        retries=0.5,
        averaging=0.9,
        ppo=PPOSettings(epochs=1),
        discriminator=DiscriminatorSettings(replay_size=4),
    )
    learner = Learner(reference, settings, make_modulator(Guide(guide), reference))
    learner.optimiser.step = lambda: None  # fused Adam does not run there
    learner.figures = lambda rollout, plain, rewards: rewards
    learner.iterate()  # it sends the constants
    with NothingOnTheHost():
        assert learner.iterate().is_meta
