"""Sets 7 to 9, worked as working.py describes."""

import itertools
import math

import numpy as np
import torch
from scipy.optimize import brentq, minimize_scalar
from torch.distributions import Normal
from torch.nn.functional import softplus
from worked_foundations import points
from working import same, slope, tensor

from course_systems.pfm_hr.ablation.statistics import chance_of_gap, wins
from course_systems.pfm_hr.add import adversarial_reward, discriminator_loss
from course_systems.pfm_hr.env.control import pd_torque
from course_systems.pfm_hr.g1 import Motor
from course_systems.pfm_hr.pgs.score import jacobian_times, pose_geometry_score
from course_systems.pfm_hr.ppo.losses import clipped_surrogate, gae
from course_systems.pfm_hr.prior.flow import follow_flow, velocity_towards
from course_systems.pfm_hr.rewards.modulation import Ramp, percentile, reward_factor
from course_systems.primers.generative.paths import Level
from course_systems.primers.generative.score import posterior_mean


def coin_denoiser(z, t):
    t = float(t)
    return posterior_mean(z, points(1, -1), Level(t, 1 - t))


def linear_scores(jacobian, steps):
    steps = tensor(*steps)
    return pose_geometry_score(lambda z, t: z @ jacobian.T, 0 * steps, steps, 0.75)


def advantages(rewards, values, fell, gamma, lam):
    """Of an episode's last steps. `values` has one more entry than `rewards`."""
    values, ended = tensor(*values), torch.arange(len(rewards)) == len(rewards) - 1
    return gae(tensor(*rewards), values[:-1], values[1:], ended & fell, ended, gamma, lam)


def ppo_objective(ratio, advantage):
    return -clipped_surrogate(tensor(ratio).log(), tensor(0), tensor(advantage), 0.2)


def value(reward, falls, gamma):
    return reward * ((gamma * (1 - falls)) ** np.arange(5000)).sum()


def set07_1(start=0.5, steps=2, other=2):
    z, rows = tensor([start]), []
    for t in np.arange(steps) / steps:
        clean = coin_denoiser(z, t)
        velocity = velocity_towards(clean, z, t)
        z = z + velocity / steps
        rows.append((clean, velocity, z))
    end = follow_flow(coin_denoiser, tensor([other]), steps)
    return rows, end, same("tanh(z)", end, z=other)


def set07_2(t=0.75, poses=(1, 0)):
    def jacobian(z):
        return slope(lambda z: coin_denoiser(z[None], t), z)

    mean = coin_denoiser(tensor([0.1]), t).item()
    variance = (1 + mean) / 2 * (1 - mean) ** 2 + (1 - mean) / 2 * (1 + mean) ** 2
    return [
        [same("x**2, 1", [1, 1], x=-1), same("1 - F**2", variance, F=mean), jacobian(0.1) / variance],
        [coin_denoiser(tensor([t * poses[0]]), t).atanh(), [jacobian(t * pose) for pose in poses]],
    ]


def set07_3(
    jacobian=((0.8, 0.5), (0.5, 0.8)),
    steps=((0.02, 0.02), (0.03, -0.03), (-0.05, 0)),
    counts=(6, 23),
    gains=(1.3, 0.3),
    sigma=0.02,
    lengths=(0.1, 0),
):
    large = np.diag(np.repeat(gains, counts))
    noise = sigma**2 * np.eye(len(large))

    def typical(a):
        moments = noise + np.diag([a**2] + [0] * (len(large) - 1))
        return np.trace(large @ moments @ large.T) / np.trace(moments)

    symbols = {"a": 0.07, "g": gains[0], "s": sigma, "S": (large**2).sum(), "D": len(large)}
    return [
        [np.linalg.eigvalsh(jacobian)[::-1], linear_scores(tensor(*jacobian), steps)],
        same("s**2", noise[0, 0], s=sigma),
        same("(a**2 * g**2 + s**2 * S) / (a**2 + s**2 * D)", typical(0.07), **symbols),
        [symbols["S"], *map(typical, lengths)],
    ]


def set07_4(a=((1, 2), (-1, 1), (2, -1)), b=((1, 1, 0), (0, 1, 2)), z=(2, 1), d=(0.6, 0.8)):
    a, b, point, d = tensor(*a), tensor(*b), tensor(z), tensor(d)

    def hidden(z, t=None):
        return (z @ a.T).relu()

    forward = jacobian_times(lambda z, t: hidden(z) @ b.T, point, 0.75, d)
    backward = slope(lambda z: d @ b @ hidden(z), *z)
    return [
        [point @ a.T, d @ a.T, jacobian_times(hidden, point, 0.75, d), forward, forward.square().sum()],
        [[slope(lambda z, row=row: row @ hidden(z), *z) for row in b], backward, backward.square().sum()],
    ]


def set07_5(t=0.75, gains=(1.2, 0), percent=20):
    gains, kept = tensor(*gains), 1 - percent / 100
    k = slope(lambda z: velocity_towards(gains * z, z, t), 1, 1)
    return [
        same("z + (1 - t) * v", 0.9, z=0.2, t=t, v=velocity_towards(0.9, 0.2, t)),
        same("I + (1 - t) * K", gains, I=1, t=t, K=k),
        [k, k**2, kept * gains, 1 + (1 - t) * kept * k],
    ]


def set08_1(rewards=(3, 1), p=0.25):
    def policy(theta):
        return torch.cat([theta.sigmoid(), (-theta).sigmoid()])

    theta, rewards, chances = math.log(p / (1 - p)), tensor(*rewards), tensor(p, 1 - p)
    scores = torch.autograd.functional.jacobian(lambda theta: policy(theta).log(), tensor(theta))[:, 0]
    true = slope(lambda theta: policy(theta) @ rewards, theta)

    def variance(b):
        return (chances @ ((rewards - b) * scores - true) ** 2).item()

    best = minimize_scalar(variance).x
    return [
        [same("p * (1 - p) * gap", true, p=p, gap=rewards[0] - rewards[1]), true],
        same("0.75 * (3 - b), -0.25 * (1 - b)", (rewards - 0.7) * scores, b=0.7),
        chances @ ((rewards - 0.7) * scores),
        [variance(0), chances @ rewards, variance(chances @ rewards), best, variance(best)],
    ]


def set08_2(policies=((0.6, 0), (0.9, 0.02)), gammas=(0.99, 0.9), shift=1, faller=(0, 1)):
    symbols = {"r": 0.7, "f": 0.1, "g": 0.9, "V": value(0.7, 0.1, 0.9)}
    return [
        same("r + g * (1 - f) * V, r / (1 - g * (1 - f))", [symbols["V"]] * 2, **symbols),
        [value(*policy, gamma) for gamma in gammas for policy in policies],
        [value(r - shift, f, gammas[0]) for r, f in (*policies, faller)],
    ]


def set08_3(rewards=(1, 1, 0), values=(5, 6, 4), gamma=0.9, lam=0.5):
    def found(lam, rise=0):
        return advantages(rewards, (values[0], values[1] + rise, values[2], 99), True, gamma, lam)

    def change(lam):
        return (found(lam, 2) - found(lam))[0].item()

    return [
        [found(0), found(lam), found(0)[0], found(1)[0]],
        [same("g * (1 - lam) * c", change(0.3), g=gamma, lam=0.3, c=2), brentq(change, 0, 2)],
    ]


def set08_4(cases=((1.3, 1), (0.7, 1), (1.3, -1), (0.7, -1)), sigma=0.05, sizes=(1, 29), top=1.2):
    def log_ratio(noise, shift):
        return (Normal(shift, sigma).log_prob(sigma * noise) - Normal(0, sigma).log_prob(sigma * noise)).sum()

    def room(size):  # the log-ratio is linear in the noise, and its slope in the shift
        return math.log(top) / slope(lambda noise: log_ratio(noise, 1.0), *[0] * size).norm()

    u, noise = tensor(0.3, -0.2), tensor(1.1, 0.4)
    return [
        [ppo_objective(*case) for case in cases],
        same("u @ e - u.norm()**2 / 2", log_ratio(noise, sigma * u), u=u, e=noise),
        [same("s * log(1.2) / sqrt(D)", room(5), s=sigma, D=5), *map(room, sizes)],
    ]


def set08_5(inertia=0.25, load=15, kp=100, angle=0.5, speed=3):
    kd = brentq(lambda kd: kd**2 - 4 * inertia * kp, 0, 100)
    motor = Motor(torque=math.inf, armature=0, kp=kp, kd=kd)
    target = brentq(lambda target: pd_torque(target, angle, 0, motor) - load, 0, 2)
    lag = brentq(lambda lag: pd_torque(lag, 0, speed, motor), 0, 2)
    root = -kd / (2 * inertia)
    symbols = {"I": inertia, "s": root, "kd": kd, "kp": kp}
    return [
        [target - angle, target, same("I * s**2 + kd * s + kp", 0, **symbols), pd_torque(0, 0, 0, motor)],
        [same("2 * sqrt(kp * I)", kd, **symbols), kd, lag, lag / speed],
    ]


def set09_1(pairs=((-1, 0), (-8, -7))):
    logit = tensor(0.4)
    return [
        same("2 * softplus(x)", adversarial_reward(logit), softplus=softplus, x=logit),
        same("2 * D", slope(adversarial_reward, 0.4), D=logit.sigmoid()),
        adversarial_reward(tensor(*pairs)).diff(),
    ]


def set09_2(beta=2, centimetres=1):
    def loss(b, w, m):
        return discriminator_loss(lambda delta: b - w * delta[:, 0], tensor([m]), beta).item()

    def best(m):  # with softplus replaced by its tangent, as the problem says
        return minimize_scalar(lambda w: -w * m / 4 + beta * w**2, tol=1e-12).x

    b = minimize_scalar(loss, args=(0.8, 1.5)).x
    symbols = {"w": tensor(0.8), "m": 1.5, "beta": beta}
    small = symbols | {"w": 1e-4}
    return [
        same("w*m/2", b, **symbols),
        same("softplus(-w*m/2) + beta * w**2", loss(b, 0.8, 1.5), softplus=softplus, **symbols),
        same("beta * w**2 - w*m/4", loss(0, 1e-4, 1.5) - math.log(2), **small),
        same("m/(8*beta), m**2/(8*beta)", (best(1.5), 1.5 * best(1.5)), **symbols),
        [m * best(m) for m in (centimetres, centimetres / 100)],
    ]


def set09_3(steps=200, ranks=(1, 4, 150), still=30):
    ramp, calibration = Ramp(), torch.arange(1, steps + 1).double()
    u = percentile(tensor(*ranks), calibration)
    factors = reward_factor(u, ramp)
    losing = (reward_factor(percentile(calibration, calibration), ramp) < 1 - 1e-6).sum()
    mean = reward_factor(torch.linspace(0, 1, 100_001).double(), ramp).mean()
    least = percentile(tensor(0), calibration * (calibration > still))
    return [
        [u, -factors.log() / ramp.alpha, factors, losing, 100 * losing / steps],
        [same("0.01 * exp(-0.5) + 0.04 * (1 - exp(-0.5)) / 0.5 + 0.95", mean), mean],
        [least, reward_factor(least, ramp)],
    ]


def set09_4(reward=0.1, gamma=0.99, bonus=0.2):
    factor = reward_factor(tensor(0), Ramp()).item()
    designs = reward, reward * factor, reward - (1 - factor), reward + bonus / math.e
    return same("r / (1 - g)", value(reward, 0, gamma), r=reward, g=gamma), [
        value(r, 0, gamma) for r in designs
    ]


def set09_5(first=(4, 5, 8), second=(6, 9, 10), level=0.05):
    def least(a, b):
        return chance_of_gap(range(a), range(a, a + b))

    second = (*second, math.inf)
    runs = {*first, *second}
    deals = sorted(wins(chosen, runs - set(chosen)) for chosen in itertools.combinations(runs, len(first)))
    p, sizes = chance_of_gap(first, second), (len(first), len(second))
    enough = next(n for n in itertools.count(1) if least(n, n) < level)
    return [
        [wins(first, second), math.prod(sizes), len(deals), deals[-1], deals[-2], p * len(deals), p],
        [same("2/35", least(*sizes)), least(*sizes), enough],
        [same("2/70", least(enough, enough)), least(enough, enough)],
    ]
