"""The one training loop, for one process or many.

The random numbers of a batch depend only on the seed, the step's number and the batch's place in the step.
That makes resuming exact, as there is no data loader's position and no generator's state to save. It also
makes a step the same whether one process works through its batches or several share them out.
"""

import contextlib
import dataclasses
import math
import sys
import time
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import numpy as np
import torch
from accelerate.utils import send_to_device
from torch import Tensor, nn

from course_lib.errors import CourseError
from course_lib.progress import progress_bar
from course_lib.training import distributed
from course_lib.training.devices import autocast, say_where
from course_lib.training.extending import own_code
from course_lib.training.pausing import Place, pausable
from course_lib.training.run import History, Run
from course_lib.training.settings import LoopSettings
from course_lib.training.state import TrainingState

Model = TypeVar("Model", bound=nn.Module)
Losses = Callable[[Any, Any], dict[str, Tensor]]  # a model and a batch, to named scalar terms


def learning_rate(step: int, settings: LoopSettings) -> float:
    """A linear warm-up over the first 5% of the steps, then a cosine decay towards zero."""
    progress = (step + 1) / (settings.steps + 1)
    return settings.learning_rate * min(1, progress / 0.05) * (1 + math.cos(math.pi * progress)) / 2


def fit(
    model: Model,
    losses: Callable[[Model, Any], dict[str, Tensor]],
    draw_batch: Callable[[int], Any],
    settings: LoopSettings,
    validate: Callable[[Model], dict[str, float]] | None = None,
    run: Run | None = None,
    device: torch.device | None = None,
    muon: Sequence[nn.Parameter] = (),
) -> History:
    """Train `model`, leave it on the CPU in evaluation mode with its best weights, and return the log.

    losses(model, batch): named scalar terms, already weighted. Their sum is minimised.
    draw_batch(step): tensors, in any nesting, drawn with torch's global generator.
    validate(model): named scores. The weights with the lowest "validation" score are the ones kept.
    run: where to keep checkpoints and the log, and whether to resume. A run takes the chosen device,
        and shares its work with the other processes if a launcher started several.
    device: where to train without a run. The default is the CPU, beside a notebook's other tensors.
    muon: the matrices of `model` that Muon trains. AdamW trains all the others.
    """
    rank, count = (distributed.rank(), distributed.count()) if run else (0, 1)
    if run and settings.accumulate % count:
        settings = _with_a_batch_for_each(settings, count)
        run = dataclasses.replace(
            run, settings=dataclasses.replace(run.settings, accumulate=settings.accumulate)
        )
    state = TrainingState(
        model, settings, distributed.device() if run else device or torch.device("cpu"), muon
    )
    if run:
        run = dataclasses.replace(run, own=own_code(model) | run.own)
    barrier = distributed.barrier if run else contextlib.nullcontext

    with torch.random.fork_rng(devices=[]), contextlib.ExitStack() as stack:
        if run:
            if saved := stack.enter_context(run.opened()):
                state.restore(saved)
            place = Place(state.step)
            say_where(device_of(model), quiet=rank > 0)
        else:
            place = stack.enter_context(pausable(state, settings))
        steps = range(place.step, settings.steps)
        bar = stack.enter_context(
            progress_bar(steps, quiet=rank > 0, initial=place.step, total=settings.steps)
        )
        began = time.process_time() - (state.history[-1]["cpu_seconds"] if state.history else 0)

        def record_if_due() -> None:
            if not place.recent or (place.step % settings.validate_every and place.step < settings.steps):
                return
            row = {name: float(np.mean([terms[name] for terms in place.recent])) for name in place.recent[0]}
            with barrier(), torch.no_grad():
                scores = validate(state.result.eval()) if validate and rank == 0 else {}  # type: ignore[arg-type]
                if not math.isfinite(scores.get("validation", 0)):
                    raise _not_finite("validation score", place.step - 1, state, run)
                state.record(
                    {"step": place.step, **row, **scores, "cpu_seconds": time.process_time() - began}
                )
                place.recent.clear()
                bar.set_postfix(loss=row["loss"], **scores)
                if run:
                    run.save(state.tensors(), state.best, state.history, state.best_row)

        record_if_due()  # an interrupt may have come during validation
        for step in bar:
            terms = _gradient(
                state, losses, draw_batch, settings, step, range(rank, settings.accumulate, count)
            )
            if count > 1:
                distributed.average_gradients(model.parameters())
                distributed.average(terms.values())
                distributed.broadcast(model.buffers())
            state.scaler.unscale_(state.optimiser)
            norm = nn.utils.clip_grad_norm_(model.parameters(), settings.clip)
            # Reading from a GPU waits for all of its work, so everything is read at once.
            length, *values = torch.stack([norm, *(t.reshape(()).to(norm) for t in terms.values())]).tolist()
            row = dict(zip(terms, values, strict=True))
            # In float16 a gradient may overflow. The scaler then skips the step, and lowers its scale.
            if not (math.isfinite(row["loss"]) and (math.isfinite(length) or state.scaler.is_enabled())):
                raise _not_finite("loss", step, state, run)
            for group in state.optimiser.param_groups:
                group["lr"] = learning_rate(step, settings)
            state.scaler.step(state.optimiser)
            state.scaler.update()
            state.update_average(step)
            place.recent.append(row)
            place.step = step + 1
            record_if_due()
        if run and not steps:  # a finished run may have been cut off between its files
            with barrier():
                run.save(state.tensors(), state.best, state.history, state.best_row)
    model.load_state_dict(state.best or model.state_dict())
    model.cpu().eval()
    return state.history


def _gradient(
    state: TrainingState,
    losses: Losses,
    draw_batch: Callable[[int], Any],
    settings: LoopSettings,
    step: int,
    places: range,
) -> dict[str, Tensor]:
    """Leave in the model the mean gradient of the step's batches at `places`, and return their mean losses.

    Running statistics, such as a codebook, meet every batch as they were at the step's start, and keep what
    they learn from batch 0. That is why it goes last.
    """
    model = state.model.train()
    model.zero_grad()
    opening = [buffer.clone() for buffer in model.buffers()] if len(places) > 1 else []
    means: dict[str, Tensor] = {}
    for place in reversed(places):
        for buffer, value in zip(model.buffers(), opening, strict=False):
            buffer.copy_(value)
        torch.manual_seed(int(np.random.SeedSequence([settings.seed, step, place]).generate_state(1)[0]))
        batch = send_to_device(draw_batch(step), state.device)
        with autocast(state.dtype, state.device):
            terms = losses(model, batch)
        loss = torch.as_tensor(sum(terms.values()))
        state.scaler.scale(loss / len(places)).backward()
        for name, term in {"loss": loss, **terms}.items():
            means[name] = means.get(name, 0) + term.detach().float() / len(places)
    return means


def _with_a_batch_for_each(settings: LoopSettings, count: int) -> LoopSettings:
    batches = math.ceil(settings.accumulate / count) * count
    if distributed.rank() == 0:
        print(f"accumulate is raised to {batches}, to share evenly among {count} processes.", file=sys.stderr)
    return dataclasses.replace(settings, accumulate=batches)


def _not_finite(what: str, step: int, state: TrainingState, run: Run | None) -> CourseError:
    kept = f" The checkpoints in {run.folder} are from step {state.step}." if run and state.step else ""
    return CourseError(f"The {what} is not finite at step {step + 1}. Try a lower learning rate.{kept}")


def device_of(model: nn.Module) -> torch.device:
    """Where a model's weights are, which is where `validate` must put its inputs."""
    return next(model.parameters()).device
