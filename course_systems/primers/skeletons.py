"""Chapter 1's pictures of skeletons and skins."""

from collections.abc import Mapping

import numpy as np
import plotly.graph_objects as go
from matplotlib.colors import LinearSegmentedColormap
from torch import Tensor

from course_lib.motion.skeleton import JOINT_NAMES, PARENTS, floored, rest_pose
from course_lib.viz.diagrams import diagram
from course_lib.viz.interactive import layout_for, show_plotly
from course_lib.viz.plots import numbers
from course_lib.viz.style import FOLLOWER, GREEN, INK, PALE, panels, show


def motion_map(*lit: str) -> None:
    """The way from a file or a network to a body's surface, with the named parts lit."""
    boxes = {
        "BVH file": (0, 0),
        "network": (0, 1),
        "Euler angles\n3 numbers a joint": (0.95, 0),
        "6-D form\n6 numbers a joint": (0.95, 1),
        "rotations\n3 × 3 matrices": (2.05, 0.5),
        "forward kinematics\n→ joint positions": (3.25, 0.5),
        "skinning\n→ a surface": (4.4, 0.5),
    }
    arrows = [
        ("BVH file", "Euler angles", "rotations", "forward kinematics", "skinning"),
        ("network", "6-D form", "rotations"),
    ]
    alt = (
        "A file's Euler angles or a network's 6-D form become rotation matrices; forward kinematics turns "
        f"those into joint positions, and skinning into a surface. Lit: {', '.join(lit)}."
    )
    diagram(boxes, arrows, alt, lit)


def plot_skeleton(alt: str) -> None:
    """The course's skeleton at rest, with each joint's number and name: to turn, or as a picture from the front."""
    joints = numbers(floored(rest_pose()[None])[0])  # (22, 3)
    points = joints[:, 1:]
    figure, (axes, key) = panels(2, width=8.5, height=4.2, width_ratios=[5, 4])
    for joint, parent in enumerate(PARENTS[1:], start=1):
        axes.plot(*points[[parent, joint]].T, color=PALE, linewidth=3, zorder=1)
    axes.scatter(*points.T, s=14, color=FOLLOWER, zorder=2)
    shifts = {0: (0, -11), 7: (9, 7), 8: (-9, 7), 9: (9, -5), 10: (13, -1), 11: (-13, -1), 15: (0, 10)}
    shifts |= {16: (5, -11), 17: (-5, -11)}  # in points, so that the numbers keep clear of each other
    crowded = {12: (24, 27), 13: (38, 17), 14: (-38, 17)}  # these stand further off, at the end of a line
    line = {"arrowstyle": "-", "color": INK, "linewidth": 0.8, "shrinkA": 0, "shrinkB": 1}
    centred = {"textcoords": "offset points", "ha": "center", "va": "center", "size": 11}
    for joint, point in enumerate(points):
        shift = (shifts | crowded).get(joint, (0, -11) if joint > 15 else (-9 if point[0] < 0 else 9, 0))
        axes.annotate(str(joint), point, shift, arrowprops=line if joint in crowded else None, **centred)
        place = 0.48 * (joint // 11), 0.95 - joint % 11 / 11.5
        key.text(*place, f"{joint}  {JOINT_NAMES[joint]}", color=INK, size=11)
    axes.set(xlabel="Y, to the dancer's left (m)", ylabel="Z, up (m)", aspect="equal", ylim=(-0.05, 1.6))
    key.set_axis_off()
    show_plotly(_turnable_skeleton(joints), figure, alt)


def _turnable_skeleton(joints: np.ndarray) -> go.Figure:
    figure = go.Figure(layout=layout_for(["X, forwards (m)", "Y, left (m)", "Z, up (m)"]))
    joints = joints.astype(float).round(3)
    for joint, parent in enumerate(PARENTS[1:], start=1):
        x, y, z = joints[[parent, joint]].T.tolist()
        figure.add_scatter3d(x=x, y=y, z=z, mode="lines", line={"color": PALE, "width": 8}, hoverinfo="skip")
    x, y, z = joints.T.tolist()
    figure.add_scatter3d(
        x=x,
        y=y,
        z=z,
        mode="markers",
        marker={"color": FOLLOWER, "size": 4},
        hovertext=[f"{joint}: {name}" for joint, name in enumerate(JOINT_NAMES)],
        hoverinfo="text+x+y+z",
    )
    reach = {"range": [-0.8, 0.8], "dtick": 0.4}
    scene = {"xaxis": reach, "yaxis": reach, "zaxis_range": [0, 1.6], "aspectmode": "cube"}
    return figure.update_layout(
        showlegend=False, scene=scene, scene_camera_eye={"x": 2.2, "y": 0.8, "z": 0.4}
    )


def plot_angles(cases: Mapping[str, np.ndarray], order: str, alt: str) -> None:
    """Euler angles (frames, 3), in degrees, in a panel for each title."""
    figure, grid = panels(rows=len(cases), height=2.1 * len(cases), squeeze=False, sharex=True)
    for axes, (title, angles) in zip(grid[:, 0], cases.items(), strict=True):
        axes.plot(angles, label=[f"about {axis}" for axis in order], linewidth=1.2)
        axes.set(title=title, ylabel="angle (degrees)")
    axes.set_xlabel("frame of the file")
    figure.legend(*axes.get_legend_handles_labels(), loc="outside right center")
    show(figure, alt)


def plot_arms(arms: Mapping[str, tuple[Tensor, Tensor]], alt: str) -> None:
    """Flat arms from above. For each title: posed vertices (V, 3), and their weights on the elbow (V,)."""
    shades = LinearSegmentedColormap.from_list("weight", [INK, GREEN])
    figure, grid = panels(len(arms), width=7.5, height=3.3, squeeze=False, sharex=True, sharey=True)
    for axes, (title, (vertices, weights)) in zip(grid[0], arms.items(), strict=True):
        dots = axes.scatter(
            *numbers(vertices)[:, :2].T, c=numbers(weights), cmap=shades, vmin=0, vmax=1, s=20, linewidths=0
        )
        axes.set(title=title, xlabel="X", aspect="equal")
    grid[0, 0].set_ylabel("Y")
    figure.colorbar(dots, ax=grid[0], label="weight on the elbow", shrink=0.8)
    show(figure, alt)
