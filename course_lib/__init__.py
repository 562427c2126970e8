"""The helper library of Machines That Dance. Import the part that you need: nothing heavy loads here."""

from course_lib.errors import CourseError
from course_lib.paths import asset, results
from course_lib.settings import sized

__all__ = ["CourseError", "asset", "results", "sized"]
