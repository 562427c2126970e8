"""Pictures for the PFM-HR chapters: geometry, learning curves, and the robot itself."""

from course_systems.pfm_hr.plots.actor import robot_actor, robot_stage
from course_systems.pfm_hr.plots.curves import redraw_curves
from course_systems.pfm_hr.plots.geometry import (
    plot_clouds,
    plot_ellipses,
    plot_histograms,
    plot_landscapes,
    plot_paths,
    plot_steps,
)
from course_systems.pfm_hr.plots.overview import pfm_hr_map
from course_systems.pfm_hr.plots.robot import show_filmstrips, show_robot_poses, watch_robots
from course_systems.pfm_hr.plots.study import plot_seed_bands, plot_seed_curves, plot_seed_dots

__all__ = [
    "pfm_hr_map",
    "plot_clouds",
    "plot_ellipses",
    "plot_histograms",
    "plot_landscapes",
    "plot_paths",
    "plot_seed_bands",
    "plot_seed_curves",
    "plot_seed_dots",
    "plot_steps",
    "redraw_curves",
    "robot_actor",
    "robot_stage",
    "show_filmstrips",
    "show_robot_poses",
    "watch_robots",
]
