"""Box-and-arrow diagrams, drawn by code so that they reach Colab without any file."""

from collections.abc import Collection, Mapping, Sequence

from course_lib.viz.style import AMBER, GREY, INK, panels, show


def diagram(
    boxes: Mapping[str, tuple[float, float]],
    arrows: Sequence[Sequence[str]],
    alt: str,
    lit: Collection[str] = (),
) -> None:
    """Boxes at (column, row), counted from the top left, and an arrow along each chain of boxes in `arrows`.

    A box is known by its first line. Those named in `lit` are coloured.
    """
    columns, rows = (max(place[axis] for place in boxes.values()) + 1 for axis in (0, 1))
    figure, axes = panels(width=min(9.0, 1.9 * columns), height=0.2 + 0.9 * rows)
    axes.set(xlim=(-0.5, columns - 0.5), ylim=(rows - 0.5, -0.5))
    axes.set_axis_off()
    drawn = {}
    for text, place in boxes.items():
        name = text.split("\n")[0]
        fill, edge = ("#FBE8BF", AMBER) if name in lit else ("#F5F5F5", GREY)
        box = {"boxstyle": "round,pad=0.35", "facecolor": fill, "edgecolor": edge}
        drawn[name] = axes.text(*place, text, ha="center", va="center", fontsize=11, color=INK, bbox=box)
    for chain in arrows:
        for start, end in zip(chain, chain[1:], strict=False):
            ends = {"patchA": drawn[start].get_bbox_patch(), "patchB": drawn[end].get_bbox_patch()}
            style = {"arrowstyle": "-|>", "color": INK, "linewidth": 1, **ends}
            axes.annotate(
                "", drawn[end].get_position(), drawn[start].get_position(), arrowprops=style, zorder=4
            )
    show(figure, alt)
