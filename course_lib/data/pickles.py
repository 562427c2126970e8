"""Reading other people's pickles without running any code of theirs."""

import pickle
from typing import IO, Any

ALLOWED = {
    ("numpy", "ndarray"),
    ("numpy", "dtype"),
    ("numpy._core.multiarray", "_reconstruct"),
    ("numpy._core.multiarray", "scalar"),
    ("numpy._core.numeric", "_frombuffer"),
    ("_codecs", "encode"),
}


class _ArraysOnly(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        module = module.replace("numpy.core", "numpy._core")
        if (module, name) not in ALLOWED:
            raise pickle.UnpicklingError(f"it asks for {module}.{name}, and only arrays are loaded")
        return super().find_class(module, name)


def load_arrays(stream: IO[bytes]) -> Any:
    """A pickle can run any code. This reader builds NumPy arrays and plain values, and refuses the rest."""
    return _ArraysOnly(stream).load()
