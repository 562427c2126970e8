"""One song and one leader through all three systems."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from torch import Tensor

from course_lib.errors import CourseError
from course_lib.motion import studio
from course_lib.motion.bvh_file import read_bvh
from course_lib.motion.couples import Couple
from course_lib.motion.importing import import_motion
from course_lib.motion.skeleton import FPS
from course_lib.music.audio import load_audio
from course_lib.music.features import beat_features, music_features
from course_lib.music.studio import STUDIO_RATE, play_on_beats
from course_systems.itgpt.chart import Song
from course_systems.itgpt.features import analyse
from course_systems.itgpt.generate import make_charts
from course_systems.itgpt.placement import load_placement
from course_systems.itgpt.selection import load_selection
from course_systems.itgpt.simfiles import load_song_audio, title_and_artist
from course_systems.itgpt.timing import find_timing
from course_systems.pfm_hr.clips import Clip, at_control_rate
from course_systems.pfm_hr.policy import Episode, Policy, dance_through, load_policy
from course_systems.pfm_hr.retarget import retarget_dancer
from course_systems.reactdance.additions.cleanup import cleaned_up
from course_systems.reactdance.additions.solo.model import load_solo
from course_systems.reactdance.additions.solo.sampling import danceable, generate_solo
from course_systems.reactdance.conditions import tempo_of
from course_systems.reactdance.data import soundtrack
from course_systems.reactdance.diffusion import DuetModel, load_duet
from course_systems.reactdance.sampling import generate

# ------------------------------------------------------------------------------------------------------------
# What the three systems start from: one song, and one leader who dances to it.
# ------------------------------------------------------------------------------------------------------------

RATE = STUDIO_RATE
DEMO_LEADER, DEMO_SECONDS = 203, 20  # a studio leader of the test split, whose follower the robot can finish
SHORTEST = 11  # seconds: the capstone chooses ten


@dataclass(frozen=True, eq=False)
class DemoInput:
    name: str
    leader: Tensor  # (frames, 22, 3)
    samples: np.ndarray  # (n,) mono, at RATE, starting with the first frame
    about: str = "given, as motion capture or synthetic steps."  # where the leader is from

    def excerpt(self, start: int, stop: int) -> "DemoInput":
        """The frames from `start` up to `stop`, with their music."""
        heard = slice(start * RATE // FPS, stop * RATE // FPS)
        return replace(self, leader=self.leader[start:stop], samples=self.samples[heard])


def studio_input(seed: int, seconds: float) -> DemoInput:
    """A synthetic leader, and synthetic salsa at his tempo."""
    beats = np.arange(0, seconds, 60 / studio.tempo(seed))
    song = play_on_beats(beats, seconds, seed)
    return DemoInput(
        f"studio couple {seed}",
        studio.dance(seed, seconds)[0],
        song.samples,
        "synthetic steps, to a synthetic song.",
    )


def input_of(couple: Couple) -> DemoInput:
    """A couple's leader. The recordings are silent, so the studio plays salsa on his steps."""
    return DemoInput(couple.name, couple.leader, soundtrack(couple.leader).samples)


def own_input(leader: Path, song: Path) -> DemoInput:
    """A user's BVH file and song, cut to the shorter of the two."""
    act = DemoInput(leader.stem, import_motion(read_bvh(leader)).joints, load_audio(song, RATE))
    frames = min(len(act.leader), len(act.samples) * FPS // RATE)
    if frames < SHORTEST * FPS:
        short = leader if frames == len(act.leader) else song
        raise CourseError(f"{short}: lasts {frames / FPS:.1f} s. Give one of at least {SHORTEST} s.")
    return act.excerpt(0, frames)


def song_input(song: Path, start: float = 0, seconds: float = 45, seed: int = 0) -> DemoInput:
    """Part of a user's song, and a leader whom the solo model makes for it."""
    whole = load_song_audio(song)
    samples = whole[round(start * RATE) :][: round(seconds * RATE)]
    if len(samples) < 5 * RATE:
        raise CourseError(
            f"{song}: it ends at {len(whole) / RATE:.1f} s. Give a --start at least 5 s before that."
        )
    music = beat_features(samples, RATE)
    if not tempo_of(music):
        raise CourseError(f"{song}: no beat can be found in that part of it. Give another --start.")
    leader = cleaned_up(generate_solo(load_solo(), music, "salsa", seed))
    return DemoInput(
        " · ".join(filter(None, title_and_artist(song))),
        leader,
        samples,
        "a generated salsa solo, from your song.",
    )


def follower_for(model: DuetModel, act: DemoInput, seed: int = 0) -> Tensor:
    """A generated follower (frames, 22, 3), with her feet steadied and on the floor."""
    music = (music_features if model.hears_timbre else beat_features)(act.samples, RATE)
    return cleaned_up(generate(model, act.leader, danceable(music, "salsa"), seed))


# ------------------------------------------------------------------------------------------------------------
# One input through all three systems: a step chart, a follower, and the G1 dancing her part.
# ------------------------------------------------------------------------------------------------------------

METERS = (3, 6, 9)
PAUSE = 15  # frames for which a fallen robot lies still


@dataclass(frozen=True, eq=False)
class Demo:
    """Frame 0 of the couple and of the robot is the start of the input's song."""

    act: DemoInput
    song: Song
    couple: Couple
    robot: Episode
    falls: tuple[float, ...] = ()  # the seconds at which the robot fell, and was stood up again


def chart_input(act: DemoInput, seed: int = 0) -> Song:
    """ITGPT's charts for the input's song, with the tempo found from its sound."""
    mel, power = analyse(act.samples)
    timing = find_timing(mel).timing
    charts = make_charts(load_placement(), load_selection(), mel, power, timing, METERS, seed)
    if not charts:
        raise CourseError(f"{act.name}: no beat of its song falls where there is sound. Choose another song.")
    return Song("Machines That Dance", act.name, charts)


def dance_to_the_end(policy: Policy, clip: Clip) -> tuple[Episode, tuple[float, ...]]:
    """The robot's attempt at all of a clip, and when it fell. Half a second after a fall it starts afresh."""
    target, falls = at_control_rate(clip).qpos, []
    tries: list[np.ndarray] = []
    while (done := sum(map(len, tries))) < len(target) - PAUSE:
        episode = dance_through(policy, Clip(clip.name, target[done:], FPS))
        tries.append(np.pad(episode.qpos, ((0, PAUSE * episode.failed), (0, 0)), mode="edge"))
        falls += [(done + len(episode.qpos) - 1) / FPS] * episode.failed
    qpos = np.concatenate(tries)[: len(target)]
    return Episode(qpos, target[: len(qpos)], bool(falls)), tuple(falls)


def run_demo(act: DemoInput, seed: int = 0) -> Demo:
    """Run the shipped weights of all three systems."""
    song, follower = chart_input(act, seed), follower_for(load_duet(), act, seed)
    robot, falls = dance_to_the_end(load_policy("general"), retarget_dancer(follower))
    return Demo(act, song, Couple(act.name, act.leader, follower), robot, falls)
