"""The variants, what is measured of each, and the summary over seeds."""

import itertools
from collections.abc import Collection
from dataclasses import dataclass, replace
from pathlib import Path
from statistics import fmean, stdev
from typing import Any, NamedTuple, get_args

import torch

from course_lib.motion.couples import Split
from course_lib.motion.street import Solo, street_solos
from course_lib.training.devices import chosen_device
from course_lib.training.harness import Scores, Table, variant_folder
from course_lib.training.run import History
from course_lib.training.settings import as_json
from course_systems.reactdance.autoencoder.networks import FRAMES_PER_TOKEN
from course_systems.reactdance.data.solos import salsa_solos
from course_systems.reactdance.diffusion.model import LatentDiffusion
from course_systems.reactdance.diffusion.sizes import DuetSizes
from course_systems.reactdance.experiments.solo_ablation.autoencoders import (
    AutoencoderSettings,
    Bottleneck,
    train_autoencoder,
)
from course_systems.reactdance.experiments.solo_ablation.dances import excerpts_of, generate_dances, replayed
from course_systems.reactdance.experiments.solo_ablation.denoisers import DenoiserSettings, train_denoiser
from course_systems.reactdance.experiments.solo_ablation.scores import Judge, pca_error, reconstruction_scores

WHOLE: Bottleneck = "HFSQ with masking"  # the paper's method, on which windows and guidance are tested
SIMPLER: tuple[Bottleneck, ...] = ("continuous", "VAE", "one FSQ", "HFSQ")
BLOCK = DuetSizes().block  # tokens
SPARSE = 16  # tokens between the starts of sparse windows: 64 frames, as in the paper
FID_ALLOWED = 2.0  # guidance may raise the validation FID_k to this many times the unguided one

Pair = tuple[float, float]  # guidance strengths, for stage 1 and stage 2
Tables = dict[str, Table]


@dataclass(frozen=True)
class Study:
    autoencoder: AutoencoderSettings = AutoencoderSettings()
    denoiser: DenoiserSettings = DenoiserSettings()
    seeds: tuple[int, ...] = (0, 1, 2)
    strengths: tuple[float, ...] = (0.0, 0.5, 1.2, 2.5)  # that are tried for each stage
    samples: int = 3  # dances for each test excerpt
    clips: int | None = None  # of each split, if not all


LAPTOP = Study()
SMOKE = Study(
    replace(LAPTOP.autoencoder, steps=2, batch=2),
    replace(LAPTOP.denoiser, steps=2, batch=2, width=16, layers=1),
    seeds=(0,),
    strengths=(0.0, 1.2),
    samples=1,
    clips=1,
)
PRESETS = {"smoke": SMOKE, "laptop": LAPTOP}


class Job(NamedTuple):
    """One autoencoder, and the denoisers that learn its codes, by the variant's name. The first names the job."""

    autoencoder: AutoencoderSettings
    denoisers: dict[str, DenoiserSettings]


class Result(NamedTuple):
    tables: Tables
    logs: dict[str, dict[str, History]]  # by network, and then by variant


def jobs_of(study: Study, seed: int) -> list[Job]:
    """The first seed has two more variants, as checks: still sparser windows, and longer training."""
    whole, dense = replace(study.autoencoder, bottleneck=WHOLE, seed=seed), replace(study.denoiser, seed=seed)
    sparse = replace(whole, stride=FRAMES_PER_TOKEN * SPARSE)
    jobs = [Job(whole, {WHOLE: dense}), Job(sparse, {"sparse windows": replace(dense, stride=SPARSE)})]
    jobs += [Job(replace(whole, bottleneck=name), {name: dense}) for name in SIMPLER]
    if seed == study.seeds[0]:
        jobs[1].denoisers["disjoint windows"] = replace(dense, stride=BLOCK)
        longer = replace(whole, steps=2 * whole.steps), replace(dense, steps=2 * dense.steps)
        jobs.append(Job(longer[0], {"twice as long": longer[1]}))
    return jobs


def solos_of(study: Study, split: Split) -> list[Solo]:
    """Without AIST++, the salsa leaders stand in."""
    return (street_solos(split) or salsa_solos(split))[: study.clips]


def choose_strengths(tried: dict[Pair, Scores]) -> dict[str, Pair]:
    """The equal strengths, and the pair, that keep the beat best without raising FID_k more than is allowed."""
    allowed = [pair for pair in tried if tried[pair]["fid_k"] <= FID_ALLOWED * tried[0, 0]["fid_k"]]
    among = {"one strength": [pair for pair in allowed if pair[0] == pair[1]], "two strengths": allowed}
    return {name: max(pairs, key=lambda pair: tried[pair]["beat_share"]) for name, pairs in among.items()}


def score(study: Study, name: str, model: LatentDiffusion, validation: Judge, test: Judge) -> Tables:
    """One variant's rows. All are of the test clips, but for the grid from which guidance is chosen."""

    def on_test(pair: Pair = (0, 0), stagger: bool = True) -> Scores:
        return test(generate_dances(model, study.samples * test.excerpts, pair[: model.stages], stagger))

    real = torch.stack([excerpt.joints for excerpt in test.excerpts])
    tables = {"reconstruction": {name: reconstruction_scores(model, real)}}
    model.to(chosen_device())
    tables["generation"] = {name: on_test()}
    if name == WHOLE or name.endswith("windows"):
        tables["fixed_edges"] = {name: on_test(stagger=False)}
    if name == WHOLE:
        tried = {
            pair: validation(generate_dances(model, validation.excerpts, pair))
            for pair in itertools.product(study.strengths, study.strengths)
        }
        tables["guidance"] = {
            choice: {"stage_1": pair[0], "stage_2": pair[1]} | on_test(pair)
            for choice, pair in choose_strengths(tried).items()
        }
        tables["guidance_on_validation"] = {
            f"{coarse:g} {fine:g}": {metric: scores[metric] for metric in ("fid_k", "beat_share")}
            for (coarse, fine), scores in tried.items()
        }
    model.cpu()
    return tables


def run_job(study: Study, job: Job, validation: Judge, test: Judge, runs: Path) -> list[Result]:
    """Train a job's networks, or finish doing so, and score each variant."""
    solos, held_out = solos_of(study, "train"), solos_of(study, "validation")
    first, seed = next(iter(job.denoisers)), job.autoencoder.seed
    folder = variant_folder(runs, "solo autoencoder", f"{first} {seed}")
    autoencoder, autoencoder_log = train_autoencoder(job.autoencoder, solos, held_out, folder)
    results = []
    for name, settings in job.denoisers.items():
        folder = variant_folder(runs, "solo denoiser", f"{name} {seed}")
        model, log = train_denoiser(settings, autoencoder, solos, held_out, folder)
        tables = score(study, name, model, validation, test)
        logs = {"autoencoder": {name: autoencoder_log} if name == first else {}, "denoiser": {name: log}}
        results.append(Result(tables, logs))
    return results


def over_seeds(tables: list[Table]) -> dict[str, dict[str, Any]]:
    """Each row's scores as their mean, standard deviation and values, over the `tables` that have the row."""
    summary: dict[str, dict[str, Any]] = {}
    for name in dict.fromkeys(name for table in tables for name in table):
        rows, summary[name] = [table[name] for table in tables if name in table], {}
        for metric in rows[0]:
            values = [row[metric] for row in rows]
            deviation = stdev(values) if len(values) > 1 else None
            summary[name][metric] = {"mean": fmean(values), "std": deviation, "seeds": values}
    return summary


def validation_curves(results: list[Result], network: str) -> dict[str, dict[str, Any]]:
    """For each variant that trained its own `network`: the steps, and each seed's validation scores at them."""
    curves: dict[str, dict[str, Any]] = {}
    for result in results:
        for name, log in result.logs[network].items():
            curve = curves.setdefault(name, {"steps": [row["step"] for row in log], "seeds": []})
            curve["seeds"].append([row["validation"] for row in log])
    return curves


def ablate_solo(runs: Path, preset: str, only: Collection[str] = ()) -> dict[str, Any]:
    """Every variant, or `only` those named."""
    study = PRESETS[preset]
    known = excerpts_of(solos_of(study, "train"))
    validation = Judge(excerpts_of(solos_of(study, "validation")), known, BLOCK)
    test = Judge(excerpts_of(solos_of(study, "test")), known, BLOCK)

    jobs = [job for seed in study.seeds for job in jobs_of(study, seed)]
    jobs = [job for job in jobs if not only or set(job.denoisers) <= set(only)]
    results = [result for job in jobs for result in run_job(study, job, validation, test, runs)]

    scored = [result.tables for result in results]
    for seed in study.seeds:
        scored.append(
            {"generation": {"training clips": test(replayed(known, study.samples * test.excerpts, seed))}}
        )
    names = dict.fromkeys(name for tables in scored for name in tables)
    real, sizes = [excerpt.joints for excerpt in test.excerpts], study.autoencoder.model
    numbers = sizes.groups * sizes.stages * len(sizes.levels)
    return {
        "settings": as_json(study),
        "test_excerpts": len(real),
        "real dancers": test(real),
        "pca_error": pca_error(torch.stack([one.joints for one in known]), torch.stack(real), numbers),
        **{name: over_seeds([tables.get(name, {}) for tables in scored]) for name in names},
        "curves": {network: validation_curves(results, network) for network in ("autoencoder", "denoiser")},
    }


def ablate_hfsq(runs: Path, preset: str) -> dict[str, Any]:
    """The part of the study that tests the autoencoder's bottleneck."""
    return ablate_solo(runs, preset, only=get_args(Bottleneck))


def ablate_duet(runs: Path, preset: str) -> dict[str, Any]:
    """The part that tests the ideas of the duet's generator, dense windows and guidance. It too trains on solos."""
    return ablate_solo(runs, preset, only=(WHOLE, "sparse windows", "disjoint windows"))
