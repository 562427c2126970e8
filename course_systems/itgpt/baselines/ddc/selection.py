"""DDC's selection: two LSTM layers over the row before and the seconds on each side of the step. No audio."""

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import one_hot

from course_systems.itgpt.baselines.ddc.weights import Weights
from course_systems.itgpt.chart.song import Chart
from course_systems.itgpt.chart.tokens import TOKENS, tokens_to_rows

# DDC's output for each of our tokens. Its output 0 is the start, and its left panel is the highest digit.
OUTPUTS = 1 + tokens_to_rows(np.arange(TOKENS)) @ 4 ** np.arange(3, -1, -1)


@torch.no_grad()
def next_step_scores(weights: Weights, chart: Chart) -> np.ndarray:
    """Logits (steps, 256) for each of the chart's steps, given the true steps before it (teacher forcing)."""
    rows = one_hot(torch.tensor(tokens_to_rows(chart.tokens[:-1])).long(), 4).flatten(1).float()
    previous = torch.block_diag(torch.ones(1, 1), rows)  # (steps, 17): a flag for the start, then the states
    seconds = chart.seconds
    gaps = torch.tensor(np.diff(seconds, prepend=seconds[0], append=seconds[-1]), dtype=torch.float32)

    x = previous @ weights["model_ss/rnn_proj/W"] + weights["model_ss/rnn_proj/b"]
    x = x + gaps.unfold(0, 2, 1) @ weights["model_ss/rnn_proj/nosym_W"]  # the gaps before and after
    for layer in range(2):
        cell = f"model_ss/rnn_unroll/MultiRNNCell/Cell{layer}/BasicLSTMCell/Linear"
        x = lstm_from_tensorflow(weights[f"{cell}/Matrix"], weights[f"{cell}/Bias"])(x)[0]
    logits = x @ weights["model_ss/sym_rnn_output/softmax_w"] + weights["model_ss/sym_rnn_output/softmax_b"]
    return logits.numpy()[:, OUTPUTS]


def lstm_from_tensorflow(matrix: Tensor, bias: Tensor) -> nn.LSTM:
    """One layer, from a `matrix` (input and state, 4 * width) and a `bias` (4 * width,).

    TensorFlow's gates are input, candidate, forget and output, and it adds 1 to the forget gate.
    PyTorch has the middle two the other way round.
    """
    width, order = len(bias) // 4, [0, 2, 1, 3]
    for_input, for_state = matrix.T.unflatten(0, (4, width))[order].flatten(0, 1).split(width, dim=1)
    lstm = nn.LSTM(width, width, device="meta")  # which draws no random weights
    layer = {
        "weight_ih_l0": for_input,
        "weight_hh_l0": for_state,
        "bias_ih_l0": bias.view(4, width)[order].flatten(),
        "bias_hh_l0": torch.tensor([0.0, 1, 0, 0]).repeat_interleave(width),
    }
    lstm.load_state_dict(layer, assign=True)
    return lstm
