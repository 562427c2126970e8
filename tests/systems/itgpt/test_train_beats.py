import numpy as np
import torch

from course_lib.music.tracker import track
from course_systems.itgpt import train_beats
from course_systems.itgpt.data.beat_examples import Example, draw_excerpt
from course_systems.itgpt.experiments.tempo import load_network


def test_the_targets_follow_the_hits_however_an_excerpt_is_stretched():
    beats, mel = np.arange(1, 39, 0.5), np.zeros((4000, 80, 3), np.float16)
    for frames in (-1, 0, 1):
        mel[np.round(100 * beats).astype(int) + frames] = 1
    for seed in range(20):
        batch = draw_excerpt(Example(mel, beats, 3, True), 1200, np.random.default_rng(seed))
        beat, downbeat, off_beat = (batch.targets * batch.known)[0].T > 0.9
        hit = batch.mel[0, ::2, 0, 0] == 1
        assert beat.any() and hit[beat].all() and not hit[off_beat].any() and beat[downbeat].all()


def test_a_run_is_kept_and_can_track(tmp_path):
    network, history = train_beats.train(train_beats.PRESETS["smoke"], tmp_path / "run")
    loaded = load_network(tmp_path / "run")
    assert 0 < history[-1]["validation"] <= 1
    assert all(
        torch.allclose(tensor, loaded.state_dict()[name], atol=1e-3)
        for name, tensor in network.state_dict().items()
    )
    assert len(track(np.zeros((300, 80, 3), np.float16), network=loaded).times) >= 2
