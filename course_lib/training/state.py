"""Everything that changes during training, and its passage to and from one flat dict of tensors."""

import copy
import functools
import math
from collections import defaultdict
from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.optim.swa_utils import get_ema_multi_avg_fn

from course_lib.training.checkpoint import Checkpoint
from course_lib.training.devices import compute_dtype
from course_lib.training.muon import Muon
from course_lib.training.run import History
from course_lib.training.settings import LoopSettings


def section(tensors: dict[str, Tensor], prefix: str) -> dict[str, Tensor]:
    """The tensors whose names start with `prefix`, without it."""
    return {name.removeprefix(prefix): tensor for name, tensor in tensors.items() if name.startswith(prefix)}


def optimiser_tensors(optimiser: torch.optim.Optimizer) -> dict[str, Tensor]:
    """What the optimiser remembers of each weight, under names such as "optimiser/0/exp_avg"."""
    return {
        f"optimiser/{index}/{name}": tensor
        for index, moments in optimiser.state_dict()["state"].items()
        for name, tensor in moments.items()
    }


def restore_optimiser(optimiser: torch.optim.Optimizer, tensors: dict[str, Tensor]) -> None:
    """The inverse of `optimiser_tensors`. Other names in `tensors` are passed over."""
    moments: dict[int, dict[str, Tensor]] = defaultdict(dict)
    for path, tensor in section(tensors, "optimiser/").items():
        index, name = path.split("/")
        moments[int(index)][name] = tensor
    optimiser.load_state_dict({**optimiser.state_dict(), "state": moments})


class TrainingState:
    def __init__(
        self,
        model: nn.Module,
        settings: LoopSettings,
        device: torch.device,
        muon: Sequence[nn.Parameter] = (),
    ) -> None:
        self.model, self.device = model.to(device), device
        self.dtype = compute_dtype(settings.precision, device)
        # Float16 loses small gradients, unless the loss is scaled up. The other types need no scaler.
        self.scaler = torch.GradScaler(device.type, enabled=self.dtype == torch.float16)
        self.decay = settings.averaging
        self.result = copy.deepcopy(model) if self.decay else model  # what is validated and kept
        optimiser = functools.partial(Muon, hidden=muon, dtype=self.dtype) if muon else torch.optim.AdamW
        self.optimiser: torch.optim.AdamW = optimiser(
            [parameter for parameter in model.parameters() if parameter.requires_grad],
            betas=settings.betas,
            weight_decay=settings.weight_decay,
            foreach=True,
        )
        self.history: History = []
        self.best: dict[str, Tensor] = {}
        self.best_row: dict[str, float] = {}

    @property
    def step(self) -> int:
        """The steps done at the last record."""
        return int(self.history[-1]["step"]) if self.history else 0

    @torch.no_grad()
    def update_average(self, step: int) -> None:
        if self.decay:
            decay = min(self.decay, step / (step + 9))  # the first weights are soon forgotten
            pairs = zip(self.result.parameters(), self.model.parameters(), strict=True)
            averages, parameters = zip(*(pair for pair in pairs if pair[1].requires_grad), strict=True)
            get_ema_multi_avg_fn(decay)(averages, parameters, step)  # a GPU does them all at once
            for kept, buffer in zip(self.result.buffers(), self.model.buffers(), strict=True):
                kept.copy_(buffer)

    def record(self, row: dict[str, float]) -> None:
        """Log a row, and keep the weights unless an earlier row had a lower "validation" score."""
        self.history.append(row)
        if row.get("validation", -math.inf) <= self.best_row.get("validation", math.inf):
            self.best, self.best_row = copy.deepcopy(self.result.state_dict()), row

    def tensors(self) -> dict[str, Tensor]:
        parts = {"model": self.model.state_dict(), "best": self.best}
        parts["scaler"] = {name: torch.tensor(value) for name, value in self.scaler.state_dict().items()}
        if self.decay:
            parts["average"] = self.result.state_dict()
        flat = {f"{part}/{name}": tensor for part, named in parts.items() for name, tensor in named.items()}
        return flat | optimiser_tensors(self.optimiser)

    def restore(self, saved: Checkpoint) -> None:
        self.model.load_state_dict(section(saved.tensors, "model/"))
        if self.decay:
            self.result.load_state_dict(section(saved.tensors, "average/"))
        restore_optimiser(self.optimiser, saved.tensors)
        if scaler := section(saved.tensors, "scaler/"):
            self.scaler.load_state_dict({name: value.item() for name, value in scaler.items()})
        self.best = section(saved.tensors, "best/")
        self.history, self.best_row = saved.notes["history"], saved.notes["scores"]
