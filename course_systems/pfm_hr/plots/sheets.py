"""Laying out stills side by side, under titles."""

from collections.abc import Mapping, Sequence

import numpy as np
from PIL import Image, ImageDraw

from course_lib.viz.style import INK, font


def side_by_side(pictures: Sequence[Image.Image]) -> Image.Image:
    return Image.fromarray(np.concatenate([np.asarray(picture) for picture in pictures], axis=1))


def titled(picture: Image.Image, title: str) -> Image.Image:
    """The picture, with `title` written across its top."""
    ImageDraw.Draw(picture).text((picture.width / 2, 2), title, fill=INK, font=font(17), anchor="ma")
    return picture


def contact_sheet(rows: Mapping[str, list[Image.Image]], heading: int = 25) -> Image.Image:
    """Rows of stills, each under its title."""
    strips = {title: side_by_side(stills) for title, stills in rows.items()}
    width = max(strip.width for strip in strips.values())
    height = next(iter(strips.values())).height + heading
    sheet = Image.new("RGB", (width, height * len(strips)), "white")
    for index, (title, strip) in enumerate(strips.items()):
        sheet.paste(titled(Image.new("RGB", (width, heading), "white"), title), (0, index * height))
        sheet.paste(strip, (0, index * height + heading))
    return sheet
