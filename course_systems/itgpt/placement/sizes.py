"""The sizes of a placement network. The defaults are the shipped network's."""

from dataclasses import dataclass

from course_lib.training.settings import BelowOne, Count, Natural, check_multiple, check_ranges

THRESHOLD = 0.5  # the paper's: a slot with a higher probability gets a step


@dataclass(frozen=True)
class PlacementSizes:
    filters: tuple[Count, Count, Count, Count] = (8, 8, 16, 16)
    slice_width: Count = 24
    slice_heads: Count = 1
    width: Count = 64
    heads: Count = 4
    expansion: Count = 2  # of the feed-forward layers
    global_layers: Natural = 2
    dropout: BelowOne = 0.0  # the training script sets it

    # Switches for ablations
    hierarchy: bool = True
    deaf: bool = False  # the no-audio baseline
    games: bool = True  # it can be told which game a chart is for

    def __post_init__(self) -> None:
        check_ranges(self)
        check_multiple(self, "width", of="heads")
        check_multiple(self, "slice_width", of="slice_heads")
