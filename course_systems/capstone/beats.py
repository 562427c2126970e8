"""The course's first exercise. Music counts in beats, and motion in frames."""

from torch import Tensor

from course_lib.exercise import exercise


@exercise
def beat_to_frame(beats: Tensor, bpm: float, fps: float) -> Tensor:
    """The nearest frame to each of `beats` (N,), as integers (N,) of type torch.long.

    Beat 0 falls on frame 0. There are `bpm` beats in a minute, and `fps` frames in a second.
    """
    return (beats * 60 / bpm * fps).round().long()
