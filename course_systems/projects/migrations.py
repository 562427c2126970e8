"""An entry of format 1 is marked on the task that it was set, and against the figures that its student was shown."""

from dataclasses import replace

from course_systems.projects.entries import Header
from course_systems.projects.task import Project

FORMAT_1_SCORES = {
    "follower": {"the mean pose": 567.5, "a lottery among neighbours": 226.7, "ours": 202.9},
    "robot": {"PD control alone": 1.034, "a policy that knows one dance": 6.951, "ours": 9.669},
    "charts": {"a step on every beat": 0.5909, "slot frequencies": 0.6873, "ours": 0.7742},
}


def as_it_was_set(project: Project, header: Header) -> Project:
    if header.format > 1:
        return project
    if project.name == "robot":
        from course_systems.projects.robot.task import robot_project

        project = replace(robot_project(shove=0.0), measure="mean episode with no shoves (s)")
    return replace(project, set_with=FORMAT_1_SCORES[project.name])
