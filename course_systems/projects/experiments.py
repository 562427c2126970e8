"""`course eval projects`: train our three solutions afresh, and score them beside the baselines."""

import time
from pathlib import Path
from typing import Any

from torch import nn

from course_lib.errors import CourseError
from course_systems.pfm_hr.policy.loading import load_policy
from course_systems.projects import charts, follower, robot
from course_systems.projects.charts import solution as charts_solution
from course_systems.projects.follower import solution as follower_solution
from course_systems.projects.robot import solution as robot_solution
from course_systems.projects.robot.task import lasts
from course_systems.projects.task import PUBLIC, Project

SOLUTIONS = (
    (follower.PROJECT, follower_solution.solve),
    (robot.PROJECT, robot_solution.solve),
    (charts.PROJECT, charts_solution.solve),
)
SPLITS = ("validation", "test")
PRIVATE_SEEDS = (1, 2, 3)


def evaluate(weights: Path | None = None, data: Path | None = None) -> dict[str, Any]:
    if weights or data:
        raise CourseError(
            "A project's weights are handed in with its notebook. Score them with `course grade`."
        )
    measured: dict[str, Any] = {"scores": {}}
    for project, solve in SOLUTIONS:
        start = time.process_time()
        model = solve()
        own = measured[project.name] = {"cpu_seconds": time.process_time() - start}
        own |= {split: _scores(project, model, split) for split in SPLITS}
        own["private"] = {str(seed): _scores(project, model, "test", seed) for seed in PRIVATE_SEEDS}
        own["controls"] = {"ours": project.measured(model, "validation").controls}
        for role, score in zip(("trivial", "pass mark", "ours"), own["test"].values(), strict=True):
            measured["scores"].setdefault(role, {})[f"{project.name}: {project.measure}"] = score

    deaf = charts_solution.solve(deaf=True)
    measured["charts"]["trained on silence"] = {split: charts.PROJECT.scored(deaf, split) for split in SPLITS}
    measured["charts"]["controls"]["trained on silence"] = charts.PROJECT.measured(
        deaf, "validation"
    ).controls
    measured["robot"]["the shipped general policy"] = {
        split: lasts(load_policy("general"), robot.PROJECT.inputs(split, PUBLIC)) for split in SPLITS
    }
    return measured


def _scores(project: Project, model: nn.Module, split: str, seed: int = PUBLIC) -> dict[str, float]:
    return project.baselines(split, seed) | {"ours": project.measured(model, split, seed).score}
