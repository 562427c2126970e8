"""The density that classifier-free guidance aims at."""

from torch import Tensor

from course_lib.exercise import exercise
from course_systems.primers.generative.mixture import Mixture
from course_systems.primers.generative.paths import Level
from course_systems.primers.generative.score import noisy_log_density


@exercise
def tilted_density(grid: Tensor, wanted: Mixture, everything: Mixture, strength: float) -> Tensor:
    """The density (N,) that guidance aims at, on an evenly spaced `grid` (N, 1) of clean points.

    It is in proportion to p(x | wanted) ** (1 + strength) / p(x) ** strength, and its area on the grid is 1.
    """
    conditional, unconditional = (
        noisy_log_density(grid, one, Level(1.0, 0.0)) for one in (wanted, everything)
    )
    shares = ((1 + strength) * conditional - strength * unconditional).softmax(dim=0)
    return shares / (grid[1, 0] - grid[0, 0])
