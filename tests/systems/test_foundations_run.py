"""The answers of Foundations run inside the shipped systems. Each system's own tests show this of its chapters."""

from collections import Counter

from course_lib.classroom.registry import chapter_checks
from course_lib.exercise import EXERCISES
from course_lib.motion.couples import studio_couple
from course_lib.motion.exporting import to_bvh
from course_lib.motion.importing import import_motion
from course_lib.music.features import music_features
from course_lib.music.studio import studio_song
from course_systems import reactdance

CHAPTERS = ("01_motion", "02_music", "03_attention")
ONLY_IN_ITS_CHAPTER = {"animate", "echo_network", "train_echo"}  # a picture, and the echo game


def test_every_core_answer_runs_on_the_way_from_a_clip_and_a_song_to_a_follower(monkeypatch, studio_only):
    clip, song, calls = to_bvh(studio_couple(201, seconds=3).leader), studio_song(0, 4), Counter()

    def counting(name):
        def answer(*args, **kwargs):
            calls[name] += 1
            return EXERCISES[name].reference(*args, **kwargs)

        return answer

    core = {name for one in CHAPTERS for name, check in chapter_checks(one).items() if check.level == "core"}
    for name in core:
        monkeypatch.setattr(EXERCISES[name], "answer", counting(name))
    leader = import_motion(clip).joints
    to_bvh(reactdance.generate(reactdance.load_duet(), leader, music_features(song.samples, song.rate)))
    assert core - set(calls) == ONLY_IN_ITS_CHAPTER
