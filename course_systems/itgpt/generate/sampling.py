"""From logits to a token. The nucleus and the repetition penalty are the paper's. `of_one_kind` is ours."""

import torch
from torch import Tensor

from course_lib.exercise import exercise
from course_systems.itgpt.additions.step_kinds import KINDS

NUCLEUS = 0.9
REPEAT_PENALTY = 1.07
REPEAT_WINDOW = 20  # steps


@exercise
def sample_nucleus(logits: Tensor, allowed: Tensor, share: float, uniform: Tensor) -> Tensor:
    """Draw a token (B,) for each row of `logits` (B, K), from those that are `allowed` (B, K).

    Take the softmax over the allowed tokens, and sort it, likeliest first. Keep a token if those before
    it add up to less than `share`. Rescale what is kept to sum to 1, and return the first token at which
    the running sum exceeds `uniform` (B,), which is noise from 0 to just under 1.
    """
    chances, tokens = logits.masked_fill(~allowed, -torch.inf).softmax(dim=1).sort(dim=1, descending=True)
    running = (chances * (chances.cumsum(dim=1) - chances < share)).cumsum(dim=1)
    place = (running / running[:, -1:] <= uniform[:, None]).sum(dim=1, keepdim=True)
    return tokens.gather(1, place)[:, 0]


def of_one_kind(logits: Tensor, allowed: Tensor, uniform: Tensor) -> Tensor:
    """Draw a kind of step for each row, with nothing cut off, and narrow `allowed` (B, 256) to that kind."""
    chances = logits.masked_fill(~allowed, -torch.inf).softmax(dim=1)
    by_kind = torch.zeros(len(logits), int(KINDS.max()) + 1).index_add(1, KINDS, chances)
    kind = sample_nucleus(by_kind.log(), by_kind > 0, 1.0, uniform)
    return allowed & (kind[:, None] == KINDS)


def repetition_penalty(logits: Tensor, history: Tensor) -> Tensor:
    """Lower `logits` (B, 256) once for each recent run of 4 to 8 tokens in `history` (B, T) that would be repeated."""
    recent = history[:, -REPEAT_WINDOW:]
    counts = torch.zeros_like(logits)
    for n in range(4, min(8, recent.shape[1]) + 1):
        ngrams = recent.unfold(1, n, 1)  # (B, n-grams, n)
        same_start = (ngrams[..., :-1] == recent[:, None, 1 - n :]).all(dim=2)
        counts.scatter_add_(1, ngrams[..., -1], same_start.float())
    return logits * REPEAT_PENALTY ** (-counts * logits.sign())
