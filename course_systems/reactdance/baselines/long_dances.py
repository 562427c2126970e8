"""Other ways to make a long dance from a model of short ones, to compare with BLC. Taught in chapter 7."""

import torch
from torch import Tensor

from course_systems.reactdance.autoencoder.networks import FRAMES_PER_TOKEN
from course_systems.reactdance.diffusion.ddim import add_noise, ddim_sample
from course_systems.reactdance.diffusion.model import DuetModel
from course_systems.reactdance.sampling.follower import STEPS, conditions, draw_noise, generate, to_follower


def stitched(model: DuetModel, leader: Tensor, seed: int = 0) -> Tensor:
    """Cut the leader (frames, 22, 3) into blocks, make a whole follower for each, and join them end to end."""
    pieces = leader.split(model.sizes.block * FRAMES_PER_TOKEN)
    return torch.cat([generate(model, piece, seed=1000 * seed + n) for n, piece in enumerate(pieces)])


@torch.no_grad()
def autoregressive(model: DuetModel, leader: Tensor, seed: int = 0) -> Tensor:
    """Slide a window along by half a block. Its first half is already decided, and it continues from that."""
    given, block = conditions(model, leader), model.sizes.block
    noise = draw_noise(model, given.leader.shape[1], seed)
    latent, done = torch.zeros_like(noise), 0  # the tokens before `done` are decided
    while done < noise.shape[1]:
        start = max(0, done - block // 2)
        window, known = slice(start, start + block), slice(start, done)

        def predict(noisy: Tensor, t: Tensor, window: slice = window, known: slice = known) -> Tensor:
            past = add_noise(latent[:, known], noise[:, known], t)
            noisy = torch.cat([past, noisy[:, past.shape[1] :]], dim=1)
            return model.denoiser(noisy, t, given.leader[:, window], given.music[:, window])

        latent[:, done : window.stop] = ddim_sample(predict, noise[:, window], STEPS)[:, done - start :]
        done = window.stop
    return to_follower(model, latent, given.frame)
