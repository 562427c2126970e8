"""Some of what a checkpoint computes from fixed inputs. A release records it, and later versions must agree."""

import torch

from course_lib.motion.couples import studio_couple
from course_lib.training.checkpoint import load_checkpoint
from course_systems import itgpt, pfm_hr, reactdance
from course_systems.itgpt.data import studio_charts
from course_systems.itgpt.selection import next_step_logits
from course_systems.pfm_hr.baselines import load_distance_field
from course_systems.pfm_hr.env import OBSERVATION_SIZE
from course_systems.reactdance.autoencoder import reconstruct


def wave(*shape):
    return torch.arange(torch.Size(shape).numel()).float().sin().reshape(shape)


def couple():
    return studio_couple(201, seconds=3)


def solo(path):
    model, music = reactdance.load_solo(path), wave(90, 54)
    music[:, 53] = torch.arange(90) % 15 == 0  # the beats
    return reactdance.generate_solo(model, music, "salsa", guidance=(1, 0.5), steps=10)


PROBES = {
    "hfsq": lambda path: reconstruct(reactdance.load_autoencoder(path), couple().follower[None])[0],
    "duet": lambda path: reactdance.generate(
        reactdance.load_duet(path), couple().leader, wave(90, 54), guidance=(1, 0.5)
    ),
    "solo": solo,
    "prior": lambda path: pfm_hr.load_prior(path).sample(wave(2, 29)),
    "distance": lambda path: load_distance_field(path)(wave(8, 29)),
    "tracker": lambda path: pfm_hr.load_policy(path)(wave(2, OBSERVATION_SIZE)),
    "placement": lambda path: itgpt.load_placement(path)(
        wave(1, 64, 32, 80, 3), torch.tensor([[5.0]]), torch.tensor([120.0])
    ),
    "selection": lambda path: torch.tensor(
        next_step_logits(itgpt.load_selection(path), studio_charts(0).charts[0])
    ),
}


@torch.no_grad()
def outputs(path):
    """About eight numbers, from all over the output of the model in `path`."""
    made = PROBES[load_checkpoint(path, *PROBES).kind](path)
    return made.flatten()[:: max(made.numel() // 8, 1) | 1].tolist()
