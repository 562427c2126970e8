"""Pictures of what the dance metrics look at."""

from collections.abc import Mapping

import numpy as np
from torch import Tensor

from course_lib.motion.skeleton import FPS
from course_lib.viz.plots import numbers
from course_lib.viz.style import FOLLOWER, GREY, INK, LEADER, PALE, panels, show
from course_systems.reactdance.metrics.rhythm import body_speed, motion_beats


def plot_clouds(clouds: Mapping[str, Tensor], real: Tensor, xlabel: str, ylabel: str, alt: str) -> None:
    """Each cloud (N, 2) over the `real` one, with the ellipses at two standard deviations of their Gaussians."""
    figure, grid = panels(len(clouds), width=min(9, 3 * len(clouds)), height=3.2, squeeze=False)
    angles = np.linspace(0, 2 * np.pi, 100)
    circle = np.stack([np.cos(angles), np.sin(angles)])
    for axes, (title, cloud) in zip(grid[0], clouds.items(), strict=True):
        for label, points, colour in [("real", numbers(real), GREY), ("judged", numbers(cloud), FOLLOWER)]:
            variances, directions = np.linalg.eigh(np.cov(points.T))
            ellipse = points.mean(0)[:, None] + directions * 2 * variances.clip(min=0) ** 0.5 @ circle
            axes.plot(*points.T, ".", color=colour, markersize=3, alpha=0.5)
            axes.plot(*ellipse, color=colour, label=label)
        axes.set(title=title, xlabel=xlabel)
    grid[0, 0].set_ylabel(ylabel)
    grid[0, 0].legend()
    show(figure, alt)


def plot_motion_beats(
    leader: Tensor, follower: Tensor, music_beats: Tensor, seconds: tuple[float, float], alt: str
) -> None:
    """Both dancers' speeds during `seconds`, with a dot at each motion beat and a line at each beat of the music."""
    figure, axes = panels(width=8)
    axes.vlines(numbers(music_beats), 0, 1, PALE, transform=axes.get_xaxis_transform(), label="music beat")
    for label, joints, colour in [("leader", leader, LEADER), ("follower", follower, FOLLOWER)]:
        speed, beats = numbers(body_speed(joints)), numbers(motion_beats(joints))
        times = (np.arange(len(speed)) + 0.5) / FPS
        axes.plot(times, speed, color=colour, label=label)
        axes.plot(beats, np.interp(beats, times, speed), "o", color=colour)
    axes.plot([], [], "o", color=INK, label="motion beat")
    axes.set(xlim=seconds, ylim=(0, None), xlabel="time (s)", ylabel="mean joint speed (m/s)")
    figure.legend(loc="outside upper center", ncols=4)
    show(figure, alt)
