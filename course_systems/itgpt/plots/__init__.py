"""Showing charts: the page that plays them, and pictures for the chapters."""

from course_systems.itgpt.plots.arrows import scroll_frame
from course_systems.itgpt.plots.page import arrows_of, chart_page

__all__ = ["arrows_of", "chart_page", "scroll_frame"]
