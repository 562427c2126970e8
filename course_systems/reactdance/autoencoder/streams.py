"""The follower as three streams: upper body, lower body and travel. Taught in chapter 5."""

from torch import Tensor

from course_lib.exercise import exercise

UPPER = [3, 6, 9, 12, 13, 14, 15, 16, 17, 18, 19, 20, 21]  # spine, head and arms
LOWER = [0, 1, 2, 4, 5, 7, 8, 10, 11]  # pelvis and legs
STREAM_CHANNELS = {"up": 3 * len(UPPER), "down": 3 * len(LOWER), "tr": 3}


@exercise
def split_streams(joints: Tensor) -> dict[str, Tensor]:
    """Split a follower (..., 22, 3), given in the leader's frame, into three streams.

    "up" (..., 39) and "down" (..., 27): the UPPER and LOWER joints, each minus the pelvis (joint 0), flattened.
    "tr" (..., 3): the pelvis itself.
    """
    pelvis = joints[..., 0, :]
    local = joints - pelvis[..., None, :]
    return {"up": local[..., UPPER, :].flatten(-2), "down": local[..., LOWER, :].flatten(-2), "tr": pelvis}


def join_streams(streams: dict[str, Tensor]) -> Tensor:
    """The inverse of `split_streams`: joints (..., 22, 3) in the leader's frame."""
    local = streams["tr"].new_zeros(*streams["tr"].shape[:-1], 22, 3)
    local[..., UPPER, :] = streams["up"].unflatten(-1, (-1, 3))
    local[..., LOWER[1:], :] = streams["down"].unflatten(-1, (-1, 3))[..., 1:, :]  # the pelvis stays at 0
    return local + streams["tr"][..., None, :]
