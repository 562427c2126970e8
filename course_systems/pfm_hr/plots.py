"""Pictures for the PFM-HR chapters: geometry, learning curves, and the robot itself."""

import functools
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import mujoco
import numpy as np
import torch
from IPython.display import clear_output
from matplotlib.figure import Figure
from PIL import Image, ImageDraw
from scipy.spatial.transform import Rotation
from torch import Tensor

from course_lib.data.tiers import recorded
from course_lib.files import replacing
from course_lib.training.run import History
from course_lib.viz import bodies
from course_lib.viz.bodies import Actor
from course_lib.viz.painter import font, pictures
from course_lib.viz.plots import diagram, numbers
from course_lib.viz.scene import staged
from course_lib.viz.style import GREEN, GREY, INK, PINK, SERIES, gif_bytes, panels, show, show_picture
from course_lib.viz.viewer import watch_scene
from course_systems.pfm_hr import g1, robot
from course_systems.pfm_hr.clips import Clip, poses_at
from course_systems.pfm_hr.policy import Episode
from course_systems.pfm_hr.robot import CONTROL_HZ, Box

# ------------------------------------------------------------------------------------------------------------
# Pictures for the PFM-HR chapters: the system's map, clouds of points, flows, ellipses and scores.
# ------------------------------------------------------------------------------------------------------------

REACH = 2.7  # every plane shows this far from the origin


def pfm_hr_map(*lit: str) -> None:
    """The whole of PFM-HR, with the named parts lit."""
    boxes = {
        "poses\nin no order": (0, 0),
        "prior\na frozen denoiser": (1.15, 0),
        "PGS\na score per step": (2.4, 0),
        "modulation\ntax the worst steps": (3.8, 0),
        "reference clip": (0, 1.3),
        "policy": (1.15, 1.3),
        "simulated G1\nPD control": (2.4, 1.3),
        "tracking reward\nby hand, or ADD": (3.8, 1.3),
        "PPO\nimproves the policy": (5, 0.65),
    }
    arrows = [
        ("poses", "prior", "PGS", "modulation", "PPO"),
        ("reference clip", "policy", "simulated G1", "tracking reward", "modulation"),
        ("simulated G1", "PGS"),
    ]
    alt = "PFM-HR: a prior on poses scores each step of a simulated robot, and the score scales its reward."
    diagram(boxes, arrows, f"{alt} Lit: {', '.join(lit)}.", lit)


def _planes(titles: Mapping[str, Any], behind: Tensor | None = None) -> tuple[Any, list[Any]]:
    """A square panel for each title, with the points `behind` in grey."""
    side = min(3.6, 9 / len(titles))
    figure, grid = panels(
        len(titles), width=side * len(titles), height=max(side + 0.3, 2.4), squeeze=False, sharey=True
    )
    for axes, title in zip(grid[0], titles, strict=True):
        axes.set(
            title=title, xlim=(-REACH, REACH), ylim=(-REACH, REACH), aspect="equal", xlabel="coordinate 1"
        )
        if behind is not None:
            axes.scatter(*numbers(behind[:1500]).T, s=3, color="#CCCCCC", linewidths=0)
    grid[0, 0].set_ylabel("coordinate 2")
    return figure, list(grid[0])


def plot_clouds(clouds: Mapping[str, Tensor], alt: str, behind: Tensor | None = None) -> None:
    """Each title's points (N, 2), over the points `behind`."""
    figure, planes = _planes(clouds, behind)
    for axes, points in zip(planes, clouds.values(), strict=True):
        axes.scatter(*numbers(points[:800]).T, s=4, color=GREEN, linewidths=0)
    show(figure, alt)


def plot_paths(paths: Mapping[str, Tensor], behind: Tensor, alt: str) -> None:
    """Each title's paths (steps, N, 2), from a hollow dot to a filled one."""
    figure, planes = _planes(paths, behind)
    for axes, path in zip(planes, map(numbers, paths.values()), strict=True):
        axes.plot(path[..., 0], path[..., 1], color=GREEN, linewidth=0.7)
        axes.scatter(*path[0].T, s=12, color="white", edgecolors=GREY, zorder=3)
        axes.scatter(*path[-1].T, s=12, color=INK, zorder=3)
    show(figure, alt)


def plot_steps(start: Tensor, ends: Mapping[str, Tensor], behind: Tensor, alt: str) -> None:
    """Labelled arrows from the point `start` (2,) to each of `ends`."""
    figure, (axes,) = _planes({"": None}, behind)
    for (label, end), colour in zip(ends.items(), SERIES, strict=False):
        axes.arrow(*start.tolist(), *(end - start).tolist(), color=colour, width=0.03, label=label, zorder=3)
    axes.legend(loc="lower center", ncols=2)
    show(figure, alt)


def plot_ellipses(matrices: Mapping[str, Tensor], places: Tensor, behind: Tensor, alt: str) -> None:
    """At each of `places` (N, 2), a small circle and what each title's matrices (N, 2, 2) make of it."""
    angles = np.linspace(0, 2 * np.pi, 60)
    circle = 0.25 * np.stack([np.cos(angles), np.sin(angles)])
    figure, planes = _planes(matrices, behind)
    for axes, stack in zip(planes, matrices.values(), strict=True):
        for place, matrix in zip(numbers(places), numbers(stack), strict=True):
            axes.plot(*(place[:, None] + circle), color=GREY, linewidth=0.6, linestyle=":")
            axes.plot(*(place[:, None] + matrix @ circle), color=GREEN, linewidth=1.5)
        axes.set(xlim=(-2.2, 2.2), ylim=(-2.2, 2.2))
    show(figure, alt)


def plot_histograms(groups: Mapping[str, Tensor], xlabel: str, alt: str) -> None:
    """Overlaid histograms, each with a dashed line at its median. The highest 1% are left out."""
    figure, axes = panels(width=7)
    edges = np.linspace(0, max(np.quantile(numbers(values), 0.99) for values in groups.values()), 50)
    for (label, values), colour in zip(groups.items(), SERIES, strict=False):
        axes.hist(numbers(values), edges, color=colour, alpha=0.55, label=label)
        axes.axvline(float(values.median()), color=colour, linestyle="--")
    axes.set(xlabel=xlabel, ylabel="count")
    axes.legend()
    show(figure, alt)


@torch.no_grad()
def plot_landscapes(rewards: Mapping[str, Callable[[Tensor], Tensor]], negatives: Tensor, alt: str) -> None:
    """Each title's reward over the plane, as a function of points (N, 2), with some `negatives` on top."""
    line = torch.linspace(-REACH, REACH, 121)
    figure, planes = _planes(rewards)
    for axes, reward in zip(planes, rewards.values(), strict=True):
        heights = reward(torch.cartesian_prod(line, line)).view(121, 121).T
        shades = axes.contourf(line, line, heights, levels=10)
        figure.colorbar(shades, ax=axes, label="reward", shrink=0.7)
        axes.scatter(*numbers(negatives[:120]).T, s=4, color=PINK, linewidths=0)
    show(figure, alt)


# ------------------------------------------------------------------------------------------------------------
# Pictures of the study: every run is drawn, so that the spread between seeds cannot hide.
# ------------------------------------------------------------------------------------------------------------

Arms = Mapping[str, Mapping[str, Any]]  # a label, to an arm of the study's summary


def plot_seed_curves(arms: Arms, alt: str) -> None:
    """A panel for each arm after the first, with a curve for each seed. The first arm is behind, in grey."""
    (base_label, base), *others = arms.items()
    figure, grid = panels(len(others), width=3 * len(others), height=2.9, sharey=True, squeeze=False)
    for axes, (label, arm), colour in zip(grid[0], others, SERIES, strict=False):
        for name, shade, curves in ((base_label, GREY, base["curves"]), (label, colour, arm["curves"])):
            for index, curve in enumerate(curves):
                millions = np.array(curve["samples"]) / 1e6
                axes.plot(millions, curve["seconds"], color=shade, label=None if index else name)
        axes.set(xlabel="samples (millions)", xlim=(0, None), ylim=(0, 1.04 * arm.get("longest", 10)))
        axes.legend(loc="upper left")
    grid[0, 0].set_ylabel("validation episodes' length (s)")
    show(figure, alt)


def plot_seed_bands(skills: Mapping[str, Arms], alt: str) -> None:
    """A column for each skill. Each arm's mean over seeds is a line, in its 95% interval; the first is grey."""
    figure, grid = panels(len(skills), rows=2, width=3 * len(skills), height=5, sharex="col", squeeze=False)
    for column, (skill, arms) in zip(grid.T, skills.items(), strict=True):
        for (label, arm), colour in zip(arms.items(), (GREY, *SERIES), strict=False):
            millions = np.array(arm["curves"][0]["samples"]) / 1e6
            for axes, name, most in zip(column, ("seconds", "success"), (arm["longest"], 1), strict=True):
                band = arm["intervals"][name]
                axes.plot(millions, band["mean"], color=colour, label=label)
                if band["low"]:  # one seed gives no interval
                    axes.fill_between(millions, band["low"], band["high"], color=colour, alpha=0.18, lw=0)
                axes.set(xlim=(0, millions[-1]), ylim=(-0.03 * most, 1.03 * most))
        column[0].set_title(skill)
        column[1].set_xlabel("samples (millions)")
    grid[0, 0].set_ylabel(MEASURES["seconds"])
    grid[1, 0].set_ylabel(MEASURES["success"])
    grid[0, 0].legend(loc="lower right")
    show(figure, alt)


def plot_seed_dots(measures: Mapping[str, Mapping[str, Sequence[float]]], alt: str) -> None:
    """A panel for each measure, with a row for each method and a dot for each run. Infinity is a cross."""
    rows = len(next(iter(measures.values())))
    figure, grid = panels(len(measures), width=9, height=0.9 + 0.33 * rows, sharey=True, squeeze=False)
    for axes, (label, methods) in zip(grid[0], measures.items(), strict=True):
        finite = [value for values in methods.values() for value in values if np.isfinite(value)]
        beyond = 1.15 * max(finite, default=1)
        for row, values in enumerate(methods.values()):
            for value, shift in zip(values, np.linspace(-0.15, 0.15, len(values)), strict=True):
                look = ("o", SERIES[0] if row else GREY) if np.isfinite(value) else ("x", INK)
                axes.plot(min(value, beyond), row + shift, marker=look[0], color=look[1], markersize=5)
        axes.set(xlabel=label, yticks=range(rows), yticklabels=list(methods), ylim=(rows - 0.5, -0.5))
        axes.grid(axis="y", color="#EEEEEE")
    show(figure, alt)


# ------------------------------------------------------------------------------------------------------------
# Learning curves for a tracker: live in a notebook, or as the files that `course track` leaves.
# ------------------------------------------------------------------------------------------------------------

VIDEO_FPS = 25  # a GIF counts in hundredths of a second, so it cannot play at 30
MEASURES = {
    "success": "share of episodes finished",
    "seconds": "episode length (s)",
    "joint_error_rad": "mean joint error (rad)",
}


def _curves(history: History, measures: Mapping[str, str]) -> Figure:
    figure, grid = panels(len(measures), width=3 * len(measures), height=2.6, squeeze=False)
    for axes, (name, label) in zip(grid[0], measures.items(), strict=True):
        values = [row[name] for row in history]
        axes.plot([row["samples"] / 1e3 for row in history], values, "o-", markersize=3, clip_on=False)
        top = 1 if name == "success" else 1.1 * max(values)
        axes.set(xlabel="samples (thousands)", ylabel=label, xlim=(0, None), ylim=(0, top))
    return figure


def redraw_curves(history: History, measures: Mapping[str, str], alt: str) -> None:
    """Replace the cell's output with a panel for each measure, which maps to its axis label."""
    clear_output(wait=True)
    show(_curves(history, measures), alt)


def write_curves(path: Path, history: History) -> None:
    with replacing(path) as scratch:
        _curves(history, MEASURES).savefig(scratch, format="png")


def write_video(path: Path, episode: Episode) -> None:
    """A GIF of the robot and its reference."""
    times = np.arange(0, (len(episode.qpos) - 1) / CONTROL_HZ, 1 / VIDEO_FPS)
    qpos, target = (poses_at(Clip("", poses, CONTROL_HZ), times) for poses in (episode.qpos, episode.target))
    with replacing(path) as scratch:
        scratch.write_bytes(
            gif_bytes(draw_frames(qpos, target, (320, 240), 15, None, episode.boxes), VIDEO_FPS)
        )


# ------------------------------------------------------------------------------------------------------------
# The G1 on the stage. It is silver, and its reference is a translucent green.
# ------------------------------------------------------------------------------------------------------------

Motion = Episode | np.ndarray  # an episode, or just poses (T, 36) at 30 Hz
AZIMUTH = np.radians(-42)  # where the camera stands for stills, seen from a robot that faces +X


def robot_actor(qpos: np.ndarray) -> Actor:
    """The G1 in the poses (T, 36): with its real shape if that can be had, and as the simulated capsules if not."""
    model = _robot_model(recorded("g1_meshes", "Drawing the robot as capsules, without its meshes"))
    qpos = np.nan_to_num(qpos)
    hinges = Rotation.from_rotvec((qpos[:, 7:, None] * _at_rest().xaxis[1:]).reshape(-1, 3)).as_quat()
    pelvis = Rotation.from_quat(qpos[:, 3:7] + [1e-9, 0, 0, 0], scalar_first=True).as_quat()
    offsets = np.tile(model.joints - model.joints[model.parents], (len(qpos), 1, 1))
    offsets[:, 0] = qpos[:, :3]
    return Actor(model, np.concatenate([pelvis[:, None], hinges.reshape(len(qpos), -1, 4)], axis=1), offsets)


def robot_stage(motion: Motion) -> dict[str, Actor]:
    """A stage for `watch`: the robot and, for an episode, its reference and its boxes."""
    if not isinstance(motion, Episode):
        return {"robot": robot_actor(motion)}
    return {"robot": robot_actor(motion.qpos), "reference": robot_actor(motion.target)} | _boxes(motion.boxes)


def _boxes(boxes: Sequence[Box]) -> dict[str, Actor]:
    return {f"box {index + 1}": bodies.box(*box) for index, box in enumerate(boxes)}


@functools.cache
def _at_rest() -> mujoco.MjData:
    data = mujoco.MjData(robot.model())
    mujoco.mj_kinematics(robot.model(), data)
    return data


@functools.cache
def _robot_model(folder: Path | None) -> bodies.Model:
    def assemble() -> bodies.Model:
        parts = _capsules() if folder is None else _meshes(folder / "g1_meshes")
        return bodies.rigid(list(parts), _at_rest().xpos[1:], robot.model().body_parentid[1:] - 1, g1.BODIES)

    return assemble() if folder is None else bodies.cached("g1-1", assemble)


def _meshes(folder: Path) -> Iterator[tuple[Any, int, float]]:
    """Unitree's meshes, with a tenth of their triangles. mjlab's file lists the links in our order."""
    import trimesh

    description, rest = ElementTree.parse(folder / "g1.xml"), _at_rest()
    files = {mesh.get("name"): mesh.attrib["file"] for mesh in description.iter("mesh")}
    for index, link in enumerate(description.iter("body")):
        for shape in link.findall("geom[@mesh]"):
            mesh = trimesh.load_mesh(folder / "assets" / files[shape.get("mesh")])
            mesh = mesh.simplify_quadric_decimation(face_count=round(400 + 7000 * mesh.area))
            points = mesh.vertices + np.array(shape.get("pos", "0 0 0").split(), float)
            mesh.vertices = points @ rest.xmat[index + 1].reshape(3, 3).T + rest.xpos[index + 1]
            yield mesh, index, 0.06 if shape.get("material") == "black" else 1.0


def _capsules() -> Iterator[tuple[Any, int, float]]:
    import trimesh

    model, rest = robot.model(), _at_rest()
    for shape in map(model.geom, range(1, model.ngeom)):
        is_box = shape.type[0] == mujoco.mjtGeom.mjGEOM_BOX
        radius, half, _ = shape.size
        mesh = (
            trimesh.creation.box(2 * shape.size)
            if is_box
            else trimesh.creation.capsule(2 * half, radius, [16, 16])
        )
        mesh.vertices = mesh.vertices @ rest.geom_xmat[shape.id].reshape(3, 3).T + rest.geom_xpos[shape.id]
        is_dark = is_box or not half or shape.bodyid[0] == 1 or shape.bodyid[0] - 1 in g1.HANDS
        yield mesh, shape.bodyid[0] - 1, 0.08 if is_dark else 1.0


def draw_frames(
    qpos: np.ndarray,
    ghost: np.ndarray | None = None,
    size: tuple[int, int] = (240, 240),
    follow: float = 6.0,
    azimuth: float | None = AZIMUTH,
    boxes: Sequence[Box] = (),
) -> list[Image.Image]:
    """A picture of each pose (T, 36), with the `ghost` (T, 36) as its reference.

    The camera stands in the direction `azimuth`, and follows the robot, smoothed over `follow` frames.
    """
    cast = {"robot": robot_actor(qpos)} | ({} if ghost is None else {"reference": robot_actor(ghost)})
    scene = staged({"": cast | _boxes(boxes)}, azimuth=azimuth, follow=follow)
    return list(pictures(scene, range(len(qpos)), size, legend=size[0] > 200))


def watch_robots(motions: Mapping[str, Motion], alt: str, seconds: float = 4.0) -> None:
    """Play the first `seconds` of each motion under its title. One that ends early holds its last frame."""
    stages = {title: robot_stage(motion) for title, motion in motions.items()}
    longest = max(len(stage["robot"]) for stage in stages.values())
    watch_scene(staged(stages, min(round(seconds * CONTROL_HZ), longest), follow=10), alt)


def show_filmstrips(motions: Mapping[str, Motion], alt: str, every: float = 0.2, count: int = 6) -> None:
    """A row of `count` stills for each motion, `every` so many seconds apart, up to where it ends."""
    rows, wanted = {}, np.round(np.arange(count) * every * CONTROL_HZ).astype(int)
    stages = {title: robot_stage(motion) for title, motion in motions.items()}
    scene = staged(stages, wanted[-1] + 1, follow=0)
    for panel in scene.panels:
        frames = np.unique(wanted.clip(max=len(panel.actors[0]) - 1))
        stills = pictures(replace(scene, panels=[panel._replace(title="")]), frames, (145, 190), legend=False)
        rows[panel.title] = [
            titled(still, f"{at / CONTROL_HZ:.1f} s") for still, at in zip(stills, frames, strict=True)
        ]
    show_picture(contact_sheet(rows), alt)


def show_robot_poses(rows: Mapping[str, Any], alt: str) -> None:
    """A row of standing robots for each title's joint angles (N, 29)."""
    stills = {
        title: draw_frames(robot.stand(numbers(joints)), None, (125, 180), 0)
        for title, joints in rows.items()
    }
    show_picture(contact_sheet(stills), alt)


def side_by_side(pictures: Sequence[Image.Image]) -> Image.Image:
    return Image.fromarray(np.concatenate([np.asarray(picture) for picture in pictures], axis=1))


def titled(picture: Image.Image, title: str) -> Image.Image:
    """The picture, with `title` written across its top."""
    ImageDraw.Draw(picture).text((picture.width / 2, 2), title, fill=INK, font=font(12), anchor="ma")
    return picture


def contact_sheet(rows: Mapping[str, list[Image.Image]], heading: int = 20) -> Image.Image:
    """Rows of stills, each under its title."""
    strips = {title: side_by_side(stills) for title, stills in rows.items()}
    width, height = (
        max(strip.width for strip in strips.values()),
        next(iter(strips.values())).height + heading,
    )
    sheet = Image.new("RGB", (width, height * len(strips)), "white")
    for index, (title, strip) in enumerate(strips.items()):
        sheet.paste(titled(Image.new("RGB", (width, heading), "white"), title), (0, index * height))
        sheet.paste(strip, (0, index * height + heading))
    return sheet
