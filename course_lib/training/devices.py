"""Where a model is trained, and in which precision.

Mixed precision does matrix products in 16 bits, while the weights and the optimiser stay in 32.
"""

import re
import sys
from typing import Any

import torch

from course_lib.errors import CourseError
from course_lib.settings import device_name, in_notebook

DTYPES = {"fp32": torch.float32, "bf16": torch.bfloat16, "fp16": torch.float16}


def chosen_device() -> torch.device:
    """The device that --device or COURSE_DEVICE names; or else CUDA if there is one. MPS has to be asked for."""
    name = device_name()
    if name == "auto":
        return torch.device("cuda" if torch.cuda.is_available() else "cpu")
    counts = {"cpu": 1, "cuda": torch.cuda.device_count(), "mps": int(torch.backends.mps.is_available())}
    named = re.fullmatch(r"(cpu|cuda|mps)(?::(0|[1-9][0-9]?))?", name)
    if not named or int(named[2] or 0) >= counts[named[1]]:
        present = ["cpu", *(f"cuda:{index}" for index in range(counts["cuda"])), *["mps"] * counts["mps"]]
        raise CourseError(
            f"This computer has no device {name!r}. Set --device or COURSE_DEVICE to one of: {', '.join(present)}."
        )
    return torch.device(name)


def say_where(device: torch.device, quiet: bool = False) -> None:
    """Name the device as a script's run begins, so that nobody waits hours for a CPU by mistake."""
    if not (quiet or in_notebook()):
        name = torch.cuda.get_device_name(device) if device.type == "cuda" else device.type.upper()
        print(f"Training on the {name}.", file=sys.stderr)


def compute_dtype(precision: str, device: torch.device) -> torch.dtype:
    """The type for matrix products. "auto" is 16 bits only in a script on CUDA.

    Most CPUs are slower in 16 bits. A notebook runs answers that were checked in 32, and might overflow in 16.
    """
    if precision != "auto":
        return DTYPES[precision]
    if device.type != "cuda" or in_notebook():
        return torch.float32
    return torch.bfloat16 if torch.cuda.is_bf16_supported(including_emulation=False) else torch.float16


def autocast(dtype: torch.dtype, device: torch.device) -> torch.autocast:
    if dtype == torch.float32:
        return torch.autocast("cpu", enabled=False)
    return torch.autocast(device.type, dtype)


def compile_in_place(module: torch.nn.Module) -> None:
    """Run `module` under torch.compile, which fuses its small operations. Its weights keep their names.

    An `@exercise` counts its calls. Were that count guarded, the module would be compiled anew at every call.
    """

    def guarded(guards: list[Any]) -> list[bool]:
        return [not guard.name.endswith(".calls") for guard in guards]

    module.compile(dynamic=False, options={"guard_filter_fn": guarded})
