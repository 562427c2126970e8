"""A pickle's arrays come back as they were, and a damaged one cannot make NumPy misread memory."""

import io
import pickle

import numpy as np
import pytest

from course_lib.data.pickles import load_arrays


class Recipe:
    """Is pickled as the call, and the state, that it is given."""

    def __init__(self, *parts):
        self.parts = parts

    def __reduce__(self):
        return self.parts


def reread(value, protocol=2):
    return load_arrays(io.BytesIO(pickle.dumps(value, protocol)))


def with_state(value, changes):
    call, arguments, state = value.__reduce__()
    return Recipe(call, arguments, tuple(changes.get(index, part) for index, part in enumerate(state)))


@pytest.mark.parametrize("protocol", [0, 2, 4, 5])
@pytest.mark.parametrize("kind", ["<f4", ">f8", "i1", "?", "U3", "S2", "O"])
def test_arrays_and_scalars_come_back_as_they_were(kind, protocol):
    array = np.asfortranarray(np.arange(6).reshape(2, 3).astype(kind))
    read, scalar = reread([array, array[1, 2]], protocol)
    assert np.array_equal(read, array) and read.dtype.kind == array.dtype.kind and scalar == array[1, 2]


@pytest.mark.parametrize(("kind", "flags"), [("f4", 63), ("O", 0)])
def test_a_type_keeps_its_own_flags_whatever_the_file_says(kind, flags):
    assert reread(with_state(np.dtype(kind), {7: flags})).flags == np.dtype(kind).flags


@pytest.mark.parametrize(
    "damaged",
    [
        with_state(np.array([1, None]), {1: (1000,)}),
        Recipe(np.dtype, ("f4", False, False), np.dtype(">f4").__reduce__()[2]),
        np.zeros(2, dtype=[("a", "f4")]),
    ],
    ids=["too few items", "NumPy's own float32", "records"],
)
def test_a_state_that_cannot_be_trusted_is_refused(damaged):
    with pytest.raises(pickle.UnpicklingError):
        reread(damaged)


def test_bytes_are_never_taken_for_objects():
    with pytest.raises(TypeError, match="not callable"):
        reread(Recipe(np.ndarray, ((1,), "O", bytes(8))))
