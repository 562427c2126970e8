"""The sizes of a selection network."""

from dataclasses import dataclass

from course_lib.errors import CourseError
from course_lib.training.settings import BelowOne, Count, Natural, check_multiple, check_ranges


@dataclass(frozen=True)
class SelectionSizes:
    """The defaults are the shipped network's."""

    filters: tuple[Count, Count, Count, Count] = (8, 8, 16, 16)
    stages: Count = 4
    codes: Count = 16
    width: Count = 64
    heads: Count = 4
    token_width: Count = 64
    audio_layers: Natural = 1
    token_layers: Natural = 2
    cross_layers: Natural = 1
    final_layers: Natural = 1
    dropout: BelowOne = 0.0

    # Switches for ablations
    echo: bool = True  # the repetition prior
    accents: bool = True  # a head that hears where jumps and holds belong

    def __post_init__(self) -> None:
        check_ranges(self)
        check_multiple(self, "width", of="heads")
        check_multiple(self, "token_width", of="heads")
        if self.accents and not self.cross_layers:
            raise CourseError(
                "Accents hear through cross-attention. Set cross_layers to 1, or accents to false."
            )
