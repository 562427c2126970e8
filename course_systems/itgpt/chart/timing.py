"""From a chart's ticks to the audio's seconds. A tick is 1/48 of a beat, and always a whole number."""

from dataclasses import dataclass

import numpy as np

SLOTS = 48  # ticks a beat
BAR = 4  # beats
Events = tuple[tuple[int, float], ...]  # (tick, value), in order


@dataclass(frozen=True)
class Timing:
    bpms: Events  # the tempo from each tick on; the first also holds before its tick
    offset: float = 0.0  # as in #OFFSET: beat 0 falls at -offset seconds
    stops: Events = ()  # seconds of waiting after the tick's step
    delays: Events = ()  # seconds of waiting before it
    warps: Events = ()  # beats that take no time
    fakes: Events = ()  # beats whose arrows are only for show

    def seconds(self, ticks: np.ndarray) -> np.ndarray:
        """When each of `ticks` (any shape, none negative) falls in the audio. Time never runs backwards."""
        return np.maximum.accumulate(self._clock(int(np.max(ticks, initial=0)) + 1))[ticks]

    def skipped(self, ticks: np.ndarray) -> np.ndarray:
        """Which of `ticks` no player can hit: in a warp, in a fake stretch, or jumped by a negative value."""
        count = int(np.max(ticks, initial=0)) + 1
        clock = self._clock(count)
        waits = _amounts(self.stops, count) + _amounts(self.delays, count)
        warped = (_inside(self.warps, count) | (self._tempos(count) < 0)) & (waits <= 0)
        return (warped | _inside(self.fakes, count) | (clock < np.maximum.accumulate(clock) - 1e-9))[ticks]

    def beat_times(self, beats: int) -> np.ndarray:
        """`(beats + 1,)`: when each beat starts, and when the last one ends."""
        return self.seconds(np.arange(beats + 1) * SLOTS)

    def _tempos(self, count: int) -> np.ndarray:
        starts, tempos = np.array(self.bpms).T
        return tempos[np.maximum(np.searchsorted(starts, np.arange(count), side="right") - 1, 0)]

    def _clock(self, count: int) -> np.ndarray:
        """The time of each of the first `count` ticks. A negative tempo or stop turns this clock back."""
        lengths = 60 / SLOTS / self._tempos(count) * ~_inside(self.warps, count) + _amounts(self.stops, count)
        return np.cumsum(lengths + _amounts(self.delays, count)) - lengths - self.offset


def beats_within(timing: Timing, seconds: float) -> int:
    """How many beats start before `seconds`, and at least one."""
    most = int((seconds + timing.offset) * max(bpm for _, bpm in timing.bpms) / 60) + 1
    return max(int((timing.beat_times(max(most, 1)) < seconds).sum()), 1)


def steady(bpm: float, offset: float = 0.0) -> Timing:
    return Timing(((0, bpm),), offset)


def _amounts(events: Events, count: int) -> np.ndarray:
    amounts = np.zeros(count)
    for tick, seconds in events:
        if 0 <= tick < count:
            amounts[tick] += seconds
    return amounts


def _inside(stretches: Events, count: int) -> np.ndarray:
    inside = np.zeros(count, dtype=bool)
    for tick, beats in stretches:
        inside[max(tick, 0) : max(tick + round(beats * SLOTS), 0)] = True
    return inside
