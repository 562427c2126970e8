"""Selection, the second stage: given when the steps fall, which arrows each one has. Axes: B charts, T steps."""

from collections.abc import Callable
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from course_lib.paths import asset
from course_lib.training.checkpoint import load_checkpoint, with_weights
from course_lib.training.settings import updated
from course_systems.itgpt.additions.repetition import repetition_bonus
from course_systems.itgpt.additions.stance import STANCES
from course_systems.itgpt.chart.tokens import TOKENS, tokens_to_rows
from course_systems.itgpt.features.frames import step_frames
from course_systems.itgpt.features.rhythm import PACES, PLACES
from course_systems.itgpt.layers.attention import Cache, cached_steps
from course_systems.itgpt.layers.blocks import Block, CrossBlock, EncoderMemory, GapEncoder
from course_systems.itgpt.selection.ablations import accents_head, trust_head, vote_embedding
from course_systems.itgpt.selection.audio_encoder import StepAudioEncoder
from course_systems.itgpt.selection.inputs import Steps
from course_systems.itgpt.selection.sizes import SelectionSizes

AHEAD = 4  # head k predicts step t + k


class Selection(nn.Module):
    """An encoder reads the sound of all the steps, and a causal decoder predicts their tokens."""

    states: Tensor

    def __init__(self, sizes: SelectionSizes) -> None:
        super().__init__()
        width, token_width, heads, dropout = sizes.width, sizes.token_width, sizes.heads, sizes.dropout

        self.listener = StepAudioEncoder(sizes.filters, sizes.stages, sizes.codes, width)
        self.unheard = nn.Parameter(0.3 * torch.randn(width))  # stands for a step's sound when there is none
        self.audio_gaps, self.token_gaps = GapEncoder(width), GapEncoder(token_width)
        self.audio_blocks = nn.ModuleList(
            Block(width, heads, dropout, causal=False, film=True) for _ in range(sizes.audio_layers)
        )
        self.audio_norm = nn.LayerNorm(width)

        # Most tokens are rare, so a token is embedded as the sum of its four panels' states.
        states = torch.from_numpy(tokens_to_rows(np.arange(TOKENS))) + 4 * torch.arange(4)
        self.register_buffer("states", states, persistent=False)  # (256, 4)
        self.state = nn.Embedding(16, token_width)
        self.held = nn.Embedding(16, token_width)
        self.stance = nn.Embedding(STANCES, token_width)
        self.place = nn.Embedding(PLACES, token_width)
        self.pace = nn.Embedding(PACES, token_width)
        self.voted_state = vote_embedding(sizes)
        for embedding in (self.stance, self.place, self.pace):
            embedding.weight.data *= 0.5

        self.token_blocks = nn.ModuleList(
            Block(token_width, heads, dropout, film=True) for _ in range(sizes.token_layers)
        )
        self.project_out = nn.Linear(token_width, width)
        self.cross_blocks = nn.ModuleList(CrossBlock(width, heads) for _ in range(sizes.cross_layers))
        self.blocks = nn.ModuleList(
            Block(width, heads, dropout) for _ in range(sizes.cross_layers + sizes.final_layers)
        )
        self.norm = nn.LayerNorm(width)
        self.to_tokens = nn.Linear(width, AHEAD * TOKENS)
        self.trust = trust_head(sizes)  # how far to follow the repetition prior
        self.accents = accents_head(sizes)

    def forward(self, steps: Steps, survey: EncoderMemory, cache: Cache | None = None) -> Tensor:
        """The decoder: logits (B, T, 4, 256). With a `cache`, `steps` are only the ones that it does not yet hold."""
        start = cached_steps(cache)
        x = self.embed(steps)
        gaps = self.token_gaps(steps.gaps)
        for block in self.token_blocks:
            x = block(x, gaps, cache=cache)
        x = self.project_out(x)
        for index, block in enumerate(self.blocks):
            if index < len(self.cross_blocks):
                x = self.cross_blocks[index](x, start, survey.memories[index], survey.padding)
            x = block(x, cache=cache)
        x = self.norm(x)
        logits = self.to_tokens(x).unflatten(-1, (AHEAD, TOKENS))
        logits[:, :, 0] += repetition_bonus(self.trust(x), steps.votes)
        return logits

    def embed(self, steps: Steps) -> Tensor:
        """One vector (B, T, token_width) for what is known at each step."""
        x = self.state(self.states[steps.previous]).sum(dim=2)
        x = x + self.held(steps.held) + self.stance(steps.stance)
        x = x + self.place(steps.place) + self.pace(steps.pace)
        x = x + steps.votes @ self.voted_state(self.states).sum(dim=1)
        return x / 3

    def survey(self, heard: Tensor, gaps: Tensor, real: Tensor) -> EncoderMemory:
        """The encoder: read `heard` (B, T, width) and `gaps` (B, T, 2) both ways. `real` (B, T) is False on padding."""
        padding = torch.where(real, 0.0, -1e9)[:, None, None]
        condition = self.audio_gaps(gaps)
        for block in self.audio_blocks:
            heard = block(heard, condition, padding)
        heard = self.audio_norm(heard)
        return EncoderMemory([block.attention.remember(heard) for block in self.cross_blocks], padding)  # type: ignore

    def hear(self, mel: np.ndarray | None, seconds: np.ndarray) -> Tensor:
        """A vector (steps, width) for the sound at each of `seconds`. `mel` is None if there is no audio."""
        if mel is None:
            return self.unheard.expand(len(seconds), -1)
        sounds = []
        for piece in np.array_split(seconds, 1 + len(seconds) // 256):  # to bound the memory
            windows = torch.from_numpy(step_frames(mel, piece)).to(self.unheard.device)
            sounds.append(self.listener(windows)[0])
        return torch.cat(sounds)


def load_selection(path: Path | None = None, model: Callable[..., Selection] | None = None) -> Selection:
    """A trained network, ready to use. The default is the shipped one. `model` is your class, if any."""
    path = path or asset("weights/selection.safetensors")
    saved = load_checkpoint(path, "selection")
    sizes = updated(SelectionSizes(), saved.settings["model"])
    return with_weights((model or Selection)(sizes), saved, path).eval()
