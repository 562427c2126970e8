"""`course ablate placement`: ITGPT, and ITGPT without one part, on the same short training.

All see the same excerpts from three seeds, and choose their weights and their thresholds on the validation
songs. None is told a chart's game.
"""

from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from scipy import stats

from course_lib.training.harness import mean_scores, variant_folder
from course_lib.training.run import Run
from course_systems.itgpt import train_placement
from course_systems.itgpt.data.corpus import heard_takes
from course_systems.itgpt.data.other_games.arcade import arcade_takes
from course_systems.itgpt.metrics.placement import placed_by, placement_scores, pooled_f1
from course_systems.itgpt.placement.model import Placement
from course_systems.itgpt.train_placement import train_network

SHORT_STEPS = 500


def ablate_placement(runs: Path, preset: str) -> dict[str, Any]:
    full = train_placement.PRESETS[preset]
    steps, sizes = min(full.steps, SHORT_STEPS), replace(full.model, games=False, dropout=0.0)
    short = replace(
        full, steps=steps, validate_every=steps, averaging=0.98, batch=min(full.batch, 2), model=sizes
    )
    variants = {
        "ITGPT": short,
        "no hierarchy": replace(short, model=replace(short.model, hierarchy=False)),
        "no diagnostic": replace(short, diagnostic_weight=0.0),
    }
    scores, by_song = {}, {}
    dance, arcade = heard_takes("test"), arcade_takes("test", short.songs if short.arcade_share else 0)
    for name, settings in variants.items():
        rows, songs = [], []
        for seed in range(1 if preset == "smoke" else 3):
            seeded = replace(settings, seed=seed)
            run = Run(variant_folder(runs, "placement", f"{name} {seed}"), "placement", seeded, resume=True)
            model, history = train_network(partial(Placement, seeded.model), seeded, run)
            last, charts = history[-1], [placed_by(model, [take]) for take in dance + arcade]
            songs.append([pooled_f1(song, last["threshold"]) for song in charts])
            rows.append(
                placement_scores([c for song in charts[: len(dance)] for c in song], last["threshold"])
                | {"validation F1": 1 - last["validation"], "CPU seconds": last["cpu_seconds"]}
            )
        by_song[name] = np.mean(songs, axis=0)
        gaps = by_song[name] - by_song["ITGPT"]
        scores[name] = mean_scores(rows) | {
            "parameters": sum(parameter.numel() for parameter in model.parameters()),
            "F1, all songs": float(by_song[name].mean()),
            "against ITGPT": float(gaps.mean()),
            "give or take": float(stats.t.ppf(0.975, len(gaps) - 1) * stats.sem(gaps)),  # 95%, over songs
        }
    return {"steps": short.steps, "scores": scores}
