"""The midterm and the final, worked as working.py describes."""

import math

import numpy as np
import torch
from scipy import stats
from worked_capstone import damped, interval
from worked_foundations import points, turn
from worked_itgpt import f1, nucleus, rvq
from worked_pfm_hr import advantages, linear_scores, ppo_objective
from worked_reactdance import cloud, ddim
from working import same, slope, tensor

from course_lib.motion.kinematics import forward_kinematics
from course_lib.motion.rotations import matrix_from_6d
from course_lib.nn.transformer import attention, causal_mask
from course_systems.pfm_hr.add import adversarial_reward, gradient_penalty, scale_differences
from course_systems.pfm_hr.baselines.gaussian import gaussian_gain
from course_systems.pfm_hr.prior.flow import velocity_towards
from course_systems.primers.generative.paths import Level
from course_systems.primers.generative.score import posterior_mean, two_scores
from course_systems.reactdance.diffusion.blc_mask import aligned_positions, periodic_causal_mask
from course_systems.reactdance.metrics.frechet import frechet_distance
from course_systems.reactdance.sampling.blc import to_blocks
from course_systems.reactdance.sampling.ldcfg import guide_by_stage


def midterm_1(six=(0, 0, 2, 1, 0, 5), offsets=((0, 0, 1.4), (0.3, 0, 0), (0.25, 0, 0)), headings=(170, -170)):
    shoulder = matrix_from_6d(tensor(*six))
    rotations = torch.stack([shoulder, turn(90), turn(0)])
    joints = forward_kinematics(rotations[None], tensor(offsets), [-1, 0, 1])[0][0]
    x, y = sum(turn(heading)[:2, 0] for heading in headings) / 2
    return shoulder.T, joints[1:], np.mean(headings), x, y, math.degrees(math.atan2(y, x))


def midterm_2(fps=30, lags=(15, 30), odds=(3, 4), values=(8, 4, 2)):
    keys = tensor(1, *odds).log()[:, None]
    weights = [
        attention(tensor([1]), keys, torch.eye(3).double(), mask) for mask in (None, causal_mask(3)[1])
    ]
    return [60 * fps / lag for lag in lags], [(row, row @ tensor(*values)) for row in weights]


def midterm_3(data=(0, 2), chances=(0.25, 0.75), level=(0.6, 0.8), x=0.6, later=0.8):
    mixture, level = points(*data, weights=chances), Level(*level)
    mean = posterior_mean(tensor([x]), mixture, level).item()
    return [
        [level.alpha * mixture.means, mean, (x - level.alpha * mean) / level.sigma],
        [two_scores(tensor([x]), mixture, level)[0], ddim(x, mean, level.alpha, later)],
        posterior_mean(tensor([-2.0]), mixture, Level(0.0, 1.0)),
    ]


def midterm_4(groups=4, stages=2, levels=(5, 5, 5), frames=4, fps=30, tokens=10, block=4, token=6):
    bits, mask = math.log2(math.prod(levels)), periodic_causal_mask(tokens, block)
    return [
        [math.prod(levels), bits, groups * stages, fps / frames, bits * groups * stages * fps / frames],
        [mask[token].nonzero(), aligned_positions(tokens, block)[token]],
        [[rows.sum() for rows in mask.split(block)], mask.sum()],
    ]


def midterm_5(c=(1, 0.4), u=(0.6, 0.5), strengths=(0.5, 2), third=(0.5, 0.5)):
    models = (0, 0), (0, 1), third
    return [
        guide_by_stage(tensor(*c)[:, None], tensor(*u)[:, None], tensor(*strengths)),
        [mean**2 + deviation**2 + 1 for mean, deviation in models],
        [frechet_distance(cloud(model), cloud((0, 1))) for model in models],
    ]


def final_1(t=0.75, z=0.5, clean=0.8, later=0.9):
    noise, velocity = (z - t * clean) / (1 - t), velocity_towards(clean, z, t)
    snr = (t / (1 - t)) ** 2
    alpha_bar = snr / (1 + snr)
    scaled = math.sqrt(alpha_bar) * clean + math.sqrt(1 - alpha_bar) * noise
    return [
        [noise, velocity, z + (later - t) * velocity, same("t*x + (1 - t)*e", z, t=t, x=clean, e=noise)],
        [same("sqrt(t**2 + (1 - t)**2)", z / scaled, t=t), math.sqrt(alpha_bar), scaled],
    ]


def final_2(seconds=16, fps=30, frames=4, block=60, steps=50):
    tokens = seconds * fps // frames
    blocks = len(to_blocks(torch.zeros(1, tokens), block))
    return tokens, blocks, 2 * steps, 2 * steps * blocks


def final_3(u=(0.6, 0.8), t=0.75, steps=((-3, -4), (4, -3), (1, 0))):
    gain, u = gaussian_gain(1, t), tensor(*u)
    return t, t / gain, gain, linear_scores(gain * torch.outer(u, u), steps)


def final_4(rewards=(2, 3), values=(4, 6, 8), gamma=0.5, lam=0.5, advantage=-2, ratios=(0.5, 1.5)):
    return [
        [advantages(rewards, values, fell, gamma, fading) for fell in (False, True) for fading in (0, lam)],
        [ppo_objective(ratio, advantage) for ratio in ratios],
    ]


def final_5(errors=(0.06, 0.1), typical=(0.06, 0.2), weights=(1, 2)):
    def logit(scaled):
        return 1 - scaled**2 @ tensor(*weights)

    scaled, later = (scale_differences(k * tensor(errors), k * tensor(*typical)) for k in (1, 0.5))
    return [
        [scaled, logit(scaled), adversarial_reward(logit(scaled)), adversarial_reward(logit(later))],
        [slope(logit, *scaled[0]), gradient_penalty(logit, scaled)],
        adversarial_reward(logit(tensor((1, 0), (0, 0)))),
    ]


def final_6(human=200, charts=((160, 144), (200, 150)), frames=32, bpm=125, vectors=1536, chunk=96):
    return [
        [[f1(written, human, both) for written, both in charts], 60_000 / bpm / frames],
        [vectors**2, vectors // chunk, vectors // chunk * chunk**2],
    ]


def final_7(codebooks=((-4, 4), (-2, 1), (-0.5, 0.5)), value=2.8, chances=(0.5, 0.3, 0.15, 0.05), share=0.9):
    sums, picks = rvq(value, codebooks)
    masked, cut = (nucleus(chances, kept, forbidden=1) for kept in (1, share))
    return picks, sums[-1], masked, masked[cut > 0].sum(), cut


def final_8(gains=(1, 5, -1, 3), clips=10, p=0.02, level=0.05, jacobian=0.02, miss=0.03, dampings=(0, 0.002)):
    return [
        [np.mean(gains), stats.sem(gains), interval(gains), stats.binom.sf(0, clips, p), level / clips],
        [damped(jacobian, miss, damping) for damping in dampings],
    ]
