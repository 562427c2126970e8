"""The prior's Jacobian-vector product, written out by hand because training needs millions of them.

`torch.func.jvp` works for any function, and pays for that by carrying a nudge of zero for every weight.
Here only the pose is nudged. Beside each value `h` runs its nudge `dh`, so the cost is about two passes.
"""

import torch
import torch.nn.functional as F
from torch import Tensor

from course_lib.humanoid.prior import PosePrior, PriorBlock


def block_tangent(block: PriorBlock, h: Tensor, dh: Tensor, time: Tensor) -> tuple[Tensor, Tensor]:
    """The block's output and that output's nudge, given `h` and its nudge `dh`, all (B, width)."""
    first, second = block.mlp[0], block.mlp[2]
    scale, shift, gate = block.modulation(time)[0].chunk(3)  # one time for all, so these fold into weights
    inner, outer = first.weight * (1 + scale), gate[:, None] * second.weight

    # LayerNorm and SiLU have symmetric Jacobians, so their backward kernels also push a nudge forward.
    normal, mean, slope = torch.native_layer_norm(h, h.shape[1:], None, None, block.norm.eps)
    d_normal = torch.ops.aten.native_layer_norm_backward(
        dh, h, h.shape[1:], mean, slope, None, None, [True, False, False]
    )[0]
    hidden = F.linear(normal, inner, first(shift))
    d_hidden = torch.ops.aten.silu_backward(F.linear(d_normal, inner), hidden)
    return F.linear(F.silu(hidden), outer, gate * second.bias).add_(h), torch.addmm(dh, d_hidden, outer.T)


@torch.no_grad()
def prior_tangent(prior: PosePrior, z: Tensor, t: float, direction: Tensor) -> Tensor:
    """J·direction (B, D), with the prior's J taken at `z` (B, D). It equals `pgs.jacobian_times`."""
    time = prior.embed_time(z.new_full((1, 1), t))
    h, dh = prior.enter(z), F.linear(direction, prior.enter.weight)  # a bias does not move with the nudge
    for block in prior.blocks:
        assert isinstance(block, PriorBlock)
        h, dh = block_tangent(block, h, dh, time)
    nudge = F.linear(dh, prior.leave.weight)
    return nudge if prior.sizes.predicts == "x" else direction + (1 - t) * nudge
