"""Blocks in a batch against one masked sequence, and against sampling one window after another."""

from functools import partial
from typing import Any

import torch

from course_lib.motion.couples import studio_couple
from course_systems.reactdance.baselines.long_dances import autoregressive
from course_systems.reactdance.conditions.tokens import in_tokens
from course_systems.reactdance.diffusion.loading import load_duet
from course_systems.reactdance.sampling.blc import denoise_blocks, denoise_masked
from course_systems.reactdance.sampling.follower import conditions, draw_noise, generate
from course_tools.bench.timing import compared, require_agreement, take_turns


@torch.no_grad()
def run(frames: int = 20_000, rounds: int = 3) -> dict[str, Any]:
    """The shipped model, in silence."""
    model, take = load_duet(), studio_couple(0, seconds=8).leader
    leader = take[torch.arange(frames) % len(take)]
    given = conditions(model, leader)
    inputs = draw_noise(model, len(in_tokens(leader)), 0), torch.ones(1) / 2, given.leader, given.music
    guess: dict[str, Any] = {
        name: partial(denoise, model.denoiser, *inputs, model.sizes.block)
        for name, denoise in (("ours", denoise_blocks), ("peer", denoise_masked))
    }
    difference = require_agreement("BLC's guesses", guess["ours"](), guess["peer"]())
    # These two draw different dances, so there is nothing to compare but their times.
    dance: dict[str, Any] = {
        "ours": partial(generate, model, leader),
        "peer": partial(autoregressive, model, leader),
    }
    return compared(take_turns(guess, rounds)) | {
        "frames": frames,
        "difference": difference,
        "autoregressive": compared(take_turns(dance, min(rounds, 2))),
    }
