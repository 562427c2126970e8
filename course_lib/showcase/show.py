"""One act through all three systems: a step chart, a follower, and the G1 dancing her part."""

from dataclasses import dataclass

from course_lib.charts.chart import Song
from course_lib.charts.features import analyse
from course_lib.charts.generate import make_charts
from course_lib.charts.placement import load_placement
from course_lib.charts.selection import load_selection
from course_lib.charts.tempo import find_pulse
from course_lib.charts.timing import steady
from course_lib.duet.model import load_duet
from course_lib.errors import CourseError
from course_lib.humanoid.clips import Clip
from course_lib.humanoid.episodes import Episode, play
from course_lib.humanoid.policy import Policy, load_policy
from course_lib.humanoid.reference import Reference
from course_lib.humanoid.retarget import retarget_dancer
from course_lib.motion.couples import Couple
from course_lib.showcase.acts import Act, follower_for

METERS = (3, 6, 9)


@dataclass(frozen=True, eq=False)
class Show:
    """Frame 0 of the couple and of the robot is the start of the act's song."""

    act: Act
    song: Song
    couple: Couple
    robot: Episode


def chart_act(act: Act, seed: int = 0) -> Song:
    """ITGPT's charts for the act's song, with the tempo found from its sound."""
    mel, power = analyse(act.samples)
    bpm, offset, _ = find_pulse(mel)
    charts = make_charts(load_placement(), load_selection(), mel, power, steady(bpm, offset), METERS, seed)
    if not charts:
        raise CourseError(f"{act.name}: no beat of its song falls where there is sound. Choose another song.")
    return Song("Machines That Dance", act.name, charts)


def dance_through(policy: Policy | None, clip: Clip) -> Episode:
    """The robot's one try at the whole clip, from its first frame."""
    return play(policy, Reference([clip], clip.seconds), count=1)[0]


def put_on(act: Act, seed: int = 0) -> Show:
    """Run the shipped weights of all three systems."""
    follower = follower_for(load_duet(), act, seed)
    robot = dance_through(load_policy("capstone"), retarget_dancer(follower))
    return Show(act, chart_act(act, seed), Couple(act.name, act.leader, follower), robot)
