"""How good a prior is: its loss, its PGS on real and on damaged motion, and its samples."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor

from course_lib.training.harness import compare
from course_systems.pfm_hr import g1
from course_systems.pfm_hr.baselines.gaussian import GaussianDenoiser
from course_systems.pfm_hr.baselines.pdf_hr import nearest_distance
from course_systems.pfm_hr.clips import Clip
from course_systems.pfm_hr.data.jitter import jittered
from course_systems.pfm_hr.data.pose_store import in_memory
from course_systems.pfm_hr.data.poses import PoseSettings, load_poses
from course_systems.pfm_hr.pgs.score import SCORE_TIME, control_poses, pose_geometry_score
from course_systems.pfm_hr.prior.flow import Denoiser, flow_matching_loss, follow_flow
from course_systems.pfm_hr.prior.network import PosePrior
from course_systems.pfm_hr.train_prior import held_out_batch


@torch.no_grad()
def prior_scores(
    prior: PosePrior, clips: Sequence[Clip], data: str = "", others: Mapping[str, Denoiser] | None = None
) -> dict[str, Any]:
    """The prior on held-out `clips`, beside a Gaussian with the covariance of the same training poses.

    `data` is the folder that the prior learned from, if that was not the course's own corpus.
    `others` are further denoisers of poses that are standardised as the prior's are.
    """
    random = torch.Generator().manual_seed(0)
    corpus = in_memory(load_poses(PoseSettings(data=data))[0])
    motions = [control_poses(clip) for clip in clips]
    shaken = [jittered(poses, torch.randn(poses.shape, generator=random)) for poses in motions]
    real, noise = torch.cat(motions), torch.randn(500, corpus.shape[1], generator=random)

    def likeness(poses: Tensor) -> dict[str, float]:
        within = (poses.numpy() > g1.LOWER - 0.05) & (poses.numpy() < g1.UPPER + 0.05)
        return {
            "within_limits": float(within.all(axis=1).mean()),
            "nearest_training_pose_rad": float(nearest_distance(poses, corpus).median()),
        }

    def judged(denoiser: Denoiser) -> dict[str, Any]:
        def scores(motions: list[Tensor]) -> list[Tensor]:
            return [
                pose_geometry_score(denoiser, x[:-1], x[1:], SCORE_TIME)
                for x in map(prior.standardise, motions)
            ]

        clean, noisy = scores(motions), scores(shaken)
        backwards = scores([poses.flip(0) for poses in motions])
        return {
            "loss": float(flow_matching_loss(denoiser, *held_out_batch(prior.standardise(real)))),
            "pgs_real": float(torch.cat(clean).median()),
            "pgs_jittered": float(torch.cat(noisy).median()),
            "pgs_reversed": float(torch.cat(backwards).median()),
            "real_over_jittered": float(torch.cat(clean).median() / torch.cat(noisy).median()),
            "real_over_jittered_by_clip": {
                clip.name: float(a.median() / b.median())
                for clip, a, b in zip(clips, clean, noisy, strict=True)
            },
            "samples": likeness(follow_flow(denoiser, noise, 32) * prior.spread + prior.mean),
        }

    denoisers: dict[str, Denoiser] = {
        "prior": prior,
        "gaussian": GaussianDenoiser(prior.standardise(corpus)),
        **(others or {}),
    }
    return compare(denoisers, judged) | {
        "held_out_poses": likeness(real[np.linspace(0, len(real) - 1, 500).astype(int)]),
    }
