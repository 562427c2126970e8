"""Whether a follower holds her leader's hands when the real one does."""

from torch import Tensor

from course_lib.exercise import exercise
from course_systems.reactdance.losses import TOUCH, hand_distances


@exercise
def hand_contact(leader: Tensor, real: Tensor, follower: Tensor) -> dict[str, float]:
    """How well `follower` holds the hands that the `real` one holds, and when. All are (frames, 22, 3).

    Each of the four pairs of wrists is judged in each frame, and touches if it is nearer than TOUCH. The keys are
    "hand_precision", "hand_recall" and "hand_f1". A share of no touches at all is 0.
    """
    made, true = (hand_distances(dancer, leader) < TOUCH for dancer in (follower, real))
    hits, claimed, wanted = (int(touches.sum()) for touches in (made & true, made, true))
    return {
        "hand_precision": hits / max(claimed, 1),
        "hand_recall": hits / max(wanted, 1),
        "hand_f1": 2 * hits / max(claimed + wanted, 1),
    }
