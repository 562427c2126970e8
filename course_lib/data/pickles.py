"""Reading other people's pickles without running any code of theirs."""

import io
import math
import pickle
from types import SimpleNamespace
from typing import IO, Any

import numpy as np

ALLOWED = {
    ("numpy", "dtype"),
    ("numpy._core.multiarray", "scalar"),
    ("numpy._core.numeric", "_frombuffer"),
    ("_codecs", "encode"),
    ("builtins", "dict"),
    ("collections", "OrderedDict"),
    ("torch._utils", "_rebuild_tensor_v2"),
}


class _JoblibArray(SimpleNamespace):
    """What joblib pickles in an array's place: its shape, type and order. The array's bytes follow."""


def load_tensors(stream: IO[bytes]) -> Any:
    """What `torch.save` wrote, if it is only tensors and plain values."""
    import torch

    try:
        return torch.load(stream, map_location="cpu", weights_only=True)
    except pickle.UnpicklingError:  # its message advises running the file
        raise pickle.UnpicklingError("it is damaged, or holds more than tensors") from None


_STAND_INS: dict[tuple[str, str], Any] = {
    ("numpy", "ndarray"): None,  # only named, for `_reconstruct`. If called, it could take bytes for pointers
    ("numpy._core.multiarray", "_reconstruct"): lambda *kind: np.empty(0),
    ("joblib.numpy_pickle", "NumpyArrayWrapper"): _JoblibArray,
    ("collections", "defaultdict"): lambda *factory: {},
    ("torch.storage", "_load_from_bytes"): lambda content: load_tensors(io.BytesIO(content)),
}


def _checked_state(target: Any, state: Any) -> Any:
    """What `target` may be built from. NumPy trusts a state, so a damaged one could make it misread memory."""
    if callable(target) or (isinstance(target, np.dtype) and target.isbuiltin == 1):
        raise pickle.UnpicklingError("it would alter a class or a function, and only arrays are loaded")
    if isinstance(target, np.dtype):
        if target.kind in "VMm":
            raise pickle.UnpicklingError("it holds records or dates, and only plain arrays are loaded")
        return target.newbyteorder(state[1]).__reduce__()[2]  # of the file's state, only the byte order
    if isinstance(target, np.ndarray):
        shape, _, _, items = state[-4:]
        if isinstance(items, list) and len(items) != math.prod(shape):
            raise pickle.UnpicklingError("it is damaged")
    return state


class _ArraysOnly(pickle._Unpickler):  # the one written in Python, whose steps can be replaced
    def load_build(self: Any) -> None:
        self.stack[-1] = _checked_state(*self.stack[-2:])
        pickle._Unpickler.dispatch[pickle.BUILD[0]](self)
        if isinstance(note := self.stack[-1], _JoblibArray):
            if getattr(note, "numpy_array_alignment_bytes", None):
                self.read(self.read(1)[0])
            content = self.read(math.prod(note.shape) * note.dtype.itemsize)
            self.stack[-1] = np.frombuffer(content, note.dtype.str).reshape(note.shape, order=note.order)

    dispatch = pickle._Unpickler.dispatch | {pickle.BUILD[0]: load_build}

    def find_class(self, module: str, name: str) -> Any:
        module = module.replace("numpy.core", "numpy._core").replace("__builtin__", "builtins")
        if (module, name) in _STAND_INS:
            return _STAND_INS[module, name]
        if (module, name) not in ALLOWED:
            raise pickle.UnpicklingError(f"it asks for {module}.{name}, and only arrays are loaded")
        return super().find_class(module, name)


def load_arrays(stream: IO[bytes]) -> Any:
    """A pickle can run any code. This reader builds arrays, tensors and plain values, and refuses the rest."""
    return _ArraysOnly(stream, encoding="latin1").load()  # which is how Python 2's arrays are read
