"""Next-code prediction, as in Duolando, with ReactDance's data, leader encoder, transformer and budget.

It is not a reproduction: Duolando adds reinforcement learning to a GPT.
"""

from dataclasses import replace
from pathlib import Path
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from course_lib.errors import CourseError
from course_lib.nn.transformer import causal_mask, sinusoidal_positions
from course_lib.training.run import History
from course_systems.reactdance.autoencoder.loading import frozen_autoencoder
from course_systems.reactdance.data.duet_windows import Tokens
from course_systems.reactdance.diffusion.denoiser import Denoiser
from course_systems.reactdance.diffusion.model import DuetModel
from course_systems.reactdance.diffusion.sizes import DuetSizes
from course_systems.reactdance.sampling.follower import conditions, to_follower
from course_systems.reactdance.train_diffusion import Settings, fit_duet, training_conditions

PAST_NOISE = 0.5  # on the codes that it is shown in training, or it would learn only to copy them, and drift
TEMPERATURE = 0.5  # each of a token's 192 digits is drawn by itself, so at 1 they would jitter


class NextCodes(Denoiser):
    """The denoiser's causal transformer, with a head that gives each digit of the next token a distribution."""

    def __init__(self, *sizes: Any) -> None:
        super().__init__(*sizes)
        self.log_variance = nn.Sequential()
        self.unembed[-1] = nn.Linear(self.width, 2 * self.embed.in_features)

    def belief(self, past: Tensor, leader: Tensor, music: Tensor) -> Tensor:
        """A mean and a log variance (B, T, R, D, 2). `past` (B, T, R, D) holds the token before each."""
        steps = torch.arange(past.shape[1], device=past.device)
        context = (
            self.project_leader(leader) + self.music_mlp(music) + sinusoidal_positions(steps, self.width)
        )
        x, mask = self.embed(past.flatten(2)) + context, causal_mask(len(steps)).to(past.device)
        for block in self.blocks:
            x = block(x, context, torch.zeros_like(x[:, 0]), mask)
        return self.unembed(x).reshape(*past.shape, 2).float()


class NextCodeModel(DuetModel):
    denoiser: NextCodes

    def __init__(self, sizes: DuetSizes) -> None:
        super().__init__(sizes, NextCodes)
        codes = sizes.autoencoder
        if not (
            codes.projected and sizes.denoiser == "gated" and sizes.causal and len(set(codes.levels)) == 1
        ):
            raise CourseError("Next-code prediction needs the shipped kind of model, with equal levels.")
        self.levels, self.middle = codes.levels[0], codes.levels[0] // 2  # the digit of a code of zero

    def logits(self, belief: Tensor) -> Tensor:
        """(..., R, D, levels): a bell over each digit's values, since FSQ's neighbouring digits mean alike."""
        digits = torch.arange(self.levels, device=belief.device)[:, None, None]
        grid = self.from_digits(digits.expand(-1, self.stages, self.channels)).permute(1, 2, 0)
        mean, log_variance = belief.split(1, dim=-1)
        return -0.5 * (grid - mean) ** 2 * (-log_variance.clamp(-8, 4)).exp()

    def to_digits(self, latent: Tensor) -> Tensor:
        codes = self.code_norm.inverse(latent.flatten(-2))
        return ((codes + 1) * self.middle).round().long().reshape(latent.shape)

    def from_digits(self, digits: Tensor) -> Tensor:
        return self.code_norm(digits.flatten(-2) / self.middle - 1).reshape(digits.shape)


def next_code_losses(model: NextCodeModel, batch: Tokens, settings: Settings) -> dict[str, Tensor]:
    past = F.pad((batch.latent + PAST_NOISE * torch.randn_like(batch.latent))[:, :-1], (0, 0, 0, 0, 1, 0))
    logits = model.logits(model.denoiser.belief(past, *training_conditions(model, batch, settings)))
    return {"digits": F.cross_entropy(logits.flatten(0, -2), model.to_digits(batch.latent).flatten())}


@torch.no_grad()
def generate_in_turn(model: NextCodeModel, leader: Tensor, seed: int = 0) -> Tensor:
    """A follower (frames, 22, 3), one token after another, each from the block that ends with it."""
    given = conditions(model, leader)
    tokens, generator = given.leader.shape[1], torch.Generator(given.leader.device).manual_seed(seed)
    past = given.leader.new_zeros(1, 1 + tokens, model.stages, model.channels)
    for token in range(tokens):
        seen = slice(max(0, token + 1 - model.sizes.block), token + 1)
        belief = model.denoiser.belief(past[:, seen], given.leader[:, seen], given.music[:, seen])
        logits = model.logits(belief[0, -1])
        digits = torch.multinomial((logits / TEMPERATURE).softmax(-1).flatten(0, 1), 1, generator=generator)
        past[0, token + 1] = model.from_digits(digits.view(model.stages, -1))
    return to_follower(model, past[:, 1:], given.frame)


def train_next_codes(
    settings: Settings, out: Path | None = None, resume: bool = False
) -> tuple[NextCodeModel, History]:
    frozen = frozen_autoencoder(settings.hfsq, out if resume else None)
    settings = replace(settings, model=replace(settings.model, autoencoder=frozen.sizes))
    torch.manual_seed(settings.seed)
    model = NextCodeModel(settings.model)
    model.autoencoder.load_state_dict(frozen.state_dict())
    return model, fit_duet(model, settings, out, resume, next_code_losses, generate_in_turn)
