"""Steadier probabilities than one pass of placement gives. The constants were chosen on the validation songs."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import torch
from torch import Tensor
from torch.nn.functional import normalize

from course_systems.itgpt.chart.timing import BAR

if TYPE_CHECKING:
    from course_systems.itgpt.placement.model import Placement

SHARPNESS = 8.0  # the higher, the more alike two bars must sound to count
PULL = 0.5  # the share of the way, in logits, that a chart is moved towards its meter's usual number of steps
BUSY = 10  # a meter whose chart steps wherever there is music


def usual_pace(meter: float) -> float:
    """Steps a second: a curve through the means of the Club Fantastic training charts."""
    return 0.6 + 0.26 * meter + 0.019 * meter**2


def consensus(model: "Placement", audio: Tensor, meters: Sequence[int], bpm: float) -> Tensor:
    """Probabilities (M, T, 48) for one song's `audio` (1, T, 32, 80, 3), at each of `meters`."""
    # Authors disagree about a meter by one or so, so the meters on each side get a say.
    asked = sorted({BUSY} | {meter + step for meter in meters for step in (-1, 0, 1)})
    logits = model(audio, torch.tensor([asked]), torch.tensor([bpm]))[0]
    each = dict(zip(asked, logits.sigmoid(), strict=True))
    chances = torch.stack([(each[m - 1] + each[m] + each[m + 1]) / 3 for m in meters])

    chances = average_similar_bars(chances, model.listen(audio)[0])

    beats_of_music = int((each[BUSY].sum(dim=1) > model.threshold).sum())
    seconds = beats_of_music * 60 / bpm
    usual_counts = [round(usual_pace(meter) * seconds) for meter in meters]
    pairs = zip(chances, usual_counts, strict=True)
    return torch.stack([pull_towards_count(chart, count, model.threshold) for chart, count in pairs])


def average_similar_bars(chances: Tensor, heard: Tensor) -> Tensor:
    """Average the bars of `chances` (M, T, 48) by how alike they sound in `heard` (T, width), as attention would."""
    end = len(heard) // BAR * BAR
    bars = heard[:end].unflatten(0, (-1, BAR)).flatten(1)
    bars = normalize(bars - bars.mean(dim=0), dim=1)
    weights = (SHARPNESS * bars @ bars.T).softmax(dim=1)  # (bars, bars)
    agreed = torch.einsum("ij,mjbs->mibs", weights, chances[:, :end].unflatten(1, (-1, BAR)))
    return torch.cat([agreed.flatten(1, 2), chances[:, end:]], dim=1)


def pull_towards_count(chances: Tensor, steps: int, threshold: float) -> Tensor:
    """`chances` (T, 48) in the same order, moved part of the way to where `steps` of them reach `threshold`."""
    logits = chances.logit(eps=1e-6)
    last = logits.flatten().topk(min(max(steps, 1), logits.numel())).values[-1]
    return (logits + PULL * (torch.tensor(threshold).logit() - last)).sigmoid()
