"""How far a dance is from the one that was really danced."""

from torch import Tensor

from course_lib.exercise import exercise
from course_lib.motion.skeleton import centred


@exercise
def mpjpe(guess: Tensor, real: Tensor) -> float:
    """Mean per-joint position error: the mean distance between matching joints, in millimetres.

    Both motions are (..., 22, 3), in metres. They are compared as given, without centring.
    """
    return 1000 * (guess - real).norm(dim=-1).mean().item()


def mpjve(guess: Tensor, real: Tensor) -> float:
    """Mean per-joint velocity error of pelvis-centred motions (frames, 22, 3), in millimetres per frame."""
    return mpjpe(centred(guess).diff(dim=0), centred(real).diff(dim=0))
