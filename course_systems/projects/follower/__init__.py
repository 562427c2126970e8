"""The first project: a small ReactDance of one's own. Set in chapter 9b, which takes these names from here."""

from course_systems.projects.follower.baselines import lottery_for
from course_systems.projects.follower.data import Example
from course_systems.projects.follower.sampling import dance_for
from course_systems.projects.follower.task import PROJECT
from course_systems.reactdance.conditions.leader import leader_features
from course_systems.reactdance.data.couples import at_speed
from course_systems.reactdance.diffusion.ddim import add_noise, ddim_sample
from course_systems.reactdance.quantisers.fsq import fsq

__all__ = [
    "PROJECT",
    "Example",
    "add_noise",
    "at_speed",
    "dance_for",
    "ddim_sample",
    "fsq",
    "leader_features",
    "lottery_for",
]
