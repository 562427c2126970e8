"""What the networks learn from: the course's songs, a user's packs, and the batches that are cut from them."""

from course_systems.itgpt.data.corpus import chart_songs, heard_takes
from course_systems.itgpt.data.excerpts import augment, draw_excerpt, whole_take
from course_systems.itgpt.data.other_games.arcade import arcade_takes
from course_systems.itgpt.data.synthetic.charts import studio_charts
from course_systems.itgpt.data.takes import Take, band_take

__all__ = [
    "Take",
    "arcade_takes",
    "augment",
    "band_take",
    "chart_songs",
    "draw_excerpt",
    "heard_takes",
    "studio_charts",
    "whole_take",
]
