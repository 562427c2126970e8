"""What a piece of work costs, in processor time and in memory."""

import time
from collections.abc import Callable

import torch


def cpu_seconds(work: Callable[[], object], repeats: int = 3) -> float:
    """The processor time of the quickest of several tries."""
    times = []
    for _ in range(repeats):
        began = time.process_time()
        work()
        times.append(time.process_time() - began)
    return min(times)


def peak_megabytes(work: Callable[[], object]) -> float:
    """The most memory that the tensors made by `work` hold at one time."""
    with torch.autograd.profiler.profile(profile_memory=True, use_kineto=True) as profile:
        work()
    events = [event for event in profile.kineto_results.events() if event.name() == "[memory]"]  # type: ignore[union-attr]
    changes = torch.tensor([event.nbytes() for event in sorted(events, key=lambda event: event.start_ns())])
    return float(changes.cumsum(0).max()) / 1e6
