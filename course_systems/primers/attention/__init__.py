"""Chapter 3's echo game, in which a follower repeats a leader's moves after a delay."""

from course_systems.primers.attention.maps import attention_weights, plot_attention, watch_echo

__all__ = ["attention_weights", "plot_attention", "watch_echo"]
