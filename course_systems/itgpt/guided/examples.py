"""The guide network's examples: one of a song's charts is hidden, and one or two others guide it.

Axes: B examples, and S sixteenths.
"""

import itertools
from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor

from course_systems.itgpt.chart.song import Chart, in_time_with
from course_systems.itgpt.chart.timing import BAR, SLOTS
from course_systems.itgpt.guided.inputs import Guides, guide_conditions, guide_features, marks

SCALES = (0.7, 0.85, 1.0, 1.0, 1.2, 1.4)  # of a song's meters, as other artists might have rated it


class Example(NamedTuple):
    features: Tensor  # (S, FEATURES)
    conditions: Tensor  # (scales, CONDITIONS)
    targets: Tensor  # (S * 12, 4)


class Examples(NamedTuple):
    each: list[Example]
    weights: Tensor  # (examples,): how often each is drawn


def guide_examples(songs: Sequence[Sequence[Chart]], excerpt: int) -> Examples:
    """Every way of guiding a chart of `songs`, padded by an `excerpt` of beats. Each song weighs the same."""
    each, weights = [], []
    for song in songs:
        charts = in_time_with(song[-1], song)
        beats, ways = max(chart.beats for chart in charts) + excerpt, []
        for index, chart in enumerate(charts):
            targets = torch.from_numpy(marks(chart, beats)).bool()
            sides = itertools.product([None, *charts[:index]], [None, *charts[index + 1 :]])
            for guides in (Guides(*pair) for pair in sides if any(pair)):
                conditions = torch.stack([guide_conditions(guides, chart.meter, scale) for scale in SCALES])
                each.append(Example(guide_features(guides, beats).half(), conditions, targets))
                # Most often it is a hard chart that there is, and an easier one that is wanted.
                ways.append((0.15 if guides.easier else 1) * (2 if guides.harder is charts[-1] else 1))
        weights += [way / sum(ways) for way in ways]
    return Examples(each, torch.tensor(weights))


def draw_example(examples: Examples, beats: int) -> tuple[Tensor, Tensor, Tensor]:
    """`beats` beats of a random example from the start of a bar, on a random scale."""
    features, conditions, targets = examples.each[int(torch.multinomial(examples.weights, 1))]
    first = BAR * int(torch.randint(max((len(features) // 4 - beats * 3 // 2) // BAR, 1), ()))
    return (
        features[4 * first : 4 * (first + beats)].float(),
        conditions[int(torch.randint(len(SCALES), ()))],
        targets[SLOTS * first : SLOTS * (first + beats)].float(),
    )
