"""A song's folder as the games keep it: simfiles, and the audio beside them."""

from course_systems.itgpt.simfiles.audio import load_song_audio, title_and_artist
from course_systems.itgpt.simfiles.reading import read_pack, read_song
from course_systems.itgpt.simfiles.writing import note_text, plain_name, simfile_text

__all__ = [
    "load_song_audio",
    "note_text",
    "plain_name",
    "read_pack",
    "read_song",
    "simfile_text",
    "title_and_artist",
]
