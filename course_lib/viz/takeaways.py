"""What a command leaves for you to watch and to share: a page that needs no other file, an MP4 and a glTF."""

from pathlib import Path

import numpy as np

from course_lib.files import replacing, write_text
from course_lib.viz.gltf import glb_bytes
from course_lib.viz.page import stage_page
from course_lib.viz.scene import Scene
from course_lib.viz.stage import RATE, pack


def write_takeaways(
    paths: list[Path],
    scene: Scene,
    title: str,
    about: str,
    samples: np.ndarray | None = None,
    rate: int = RATE,
) -> None:
    """Write the scene, with its mono music `samples` (n,), as each path's suffix asks: .html, .glb or .mp4."""
    for path in paths:
        if path.suffix == ".html":
            write_text(path, stage_page(pack(scene, title, samples, rate), title, about))
        elif path.suffix == ".glb":
            with replacing(path) as scratch:
                scratch.write_bytes(glb_bytes(scene))
        else:
            from course_lib.viz.video import write_mp4  # it alone needs FFmpeg

            write_mp4(path, scene, samples, rate)
