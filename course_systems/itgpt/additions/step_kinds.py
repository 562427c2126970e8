"""What each of the 256 tokens does, as tables for the sampler."""

import numpy as np
import torch

from course_systems.itgpt.chart.tokens import HOLD, RELEASE, TAP, TOKENS, jumps_and_holds, tokens_to_rows

_ROWS = tokens_to_rows(np.arange(TOKENS))
_COUNTS = np.stack([np.sum(state == _ROWS, axis=1) for state in (TAP, HOLD, RELEASE)], axis=1)

# A token's kind is how many taps, holds and releases it has, on whichever panels.
KINDS = torch.from_numpy(np.unique(_COUNTS, axis=0, return_inverse=True)[1].ravel())
JUMPS, HOLDS = torch.from_numpy(jumps_and_holds(np.arange(TOKENS)).T.copy())

# The panels on which a token starts a hold, and those that it releases, as four bits
HOLD_BITS = torch.from_numpy((_ROWS == HOLD) @ 2 ** np.arange(4))
RELEASE_BITS = torch.from_numpy((_ROWS == RELEASE) @ 2 ** np.arange(4))
