"""Halves the cost of a JVP through a frozen network, and changes no result.

Forward-mode autograd gives a frozen weight a tangent of zeros, and then multiplies by it. Within
`with SkipZeroTangents():`, a linear layer leaves that product out. It serves any denoiser, and anyone's JVP.
"""

from collections.abc import Callable, Sequence
from typing import Any

import torch.nn.functional as F
from torch.autograd.forward_ad import make_dual, unpack_dual
from torch.overrides import TorchFunctionMode


class SkipZeroTangents(TorchFunctionMode):
    def __torch_function__(
        self, function: Callable[..., Any], types: Any, args: Sequence[Any] = (), kwargs: Any = None
    ) -> Any:
        if function is F.linear and not kwargs:
            (x, dx), (weight, d_weight) = unpack_dual(args[0]), unpack_dual(args[1])
            biases = [bias for bias in args[2:] if bias is not None]
            frozen = d_weight is None and all(unpack_dual(bias).tangent is None for bias in biases)
            if frozen and dx is not None:
                return make_dual(F.linear(x, weight, *biases), F.linear(dx, weight))
        return function(*args, **(kwargs or {}))
