"""A scene and its music as an MP4."""

from pathlib import Path

import av
import numpy as np
from tqdm.auto import tqdm

from course_lib.files import replacing
from course_lib.motion.skeleton import FPS
from course_lib.music.audio import resample
from course_lib.viz.painter import pictures
from course_lib.viz.scene import Scene
from course_lib.viz.stage import RATE, pad_or_trim

VIDEO_SIZE, VIDEO_RATE = (960, 540), 44_100


def write_mp4(path: Path, scene: Scene, samples: np.ndarray | None = None, rate: int = RATE) -> None:
    """H.264 and AAC, which browsers, phones and slides all play."""
    with (
        replacing(path) as scratch,
        av.open(f"file:{scratch.resolve()}", "w", "mp4", container_options={"movflags": "faststart"}) as file,
    ):
        video = file.add_stream("libx264", FPS, {"crf": "20", "preset": "veryfast"})
        assert isinstance(video, av.VideoStream)
        video.width, video.height = VIDEO_SIZE
        if samples is not None:
            audio = file.add_stream("aac", VIDEO_RATE, layout="mono")
            music = pad_or_trim(resample(samples, rate, VIDEO_RATE), VIDEO_RATE, len(scene)).clip(-1, 1)
            sound = av.AudioFrame.from_ndarray(music[None].astype(np.float32), "fltp", "mono")
            sound.sample_rate, sound.pts = VIDEO_RATE, 0
            file.mux(audio.encode(sound) + audio.encode())
        frames = tqdm(range(len(scene)), path.name, unit="frame", leave=False, disable=None)
        for picture in pictures(scene, frames, VIDEO_SIZE, "dark"):
            file.mux(video.encode(av.VideoFrame.from_image(picture)))
        file.mux(video.encode())
