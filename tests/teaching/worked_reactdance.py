"""Sets 4 to 6, worked as working.py describes."""

import itertools
import math

import numpy as np
import torch
from scipy.optimize import brentq
from scipy.stats import norm
from working import same, slope, tensor

from course_systems.reactdance.baselines.shared_projection import residual_cascade, snap
from course_systems.reactdance.data.windows import window_starts
from course_systems.reactdance.diffusion.blc_mask import aligned_positions, periodic_causal_mask
from course_systems.reactdance.diffusion.ddim import cosine_schedule, ddim_step
from course_systems.reactdance.metrics.frechet import frechet_distance
from course_systems.reactdance.metrics.rhythm import beat_alignment
from course_systems.reactdance.quantisers.fsq import (
    codes_to_indices,
    fsq,
    round_straight_through,
)
from course_systems.reactdance.sampling.ldcfg import guide, guide_by_stage


def ddim(noisy, guess, alpha, next_alpha):
    """The course's step, between the times at which its schedule has these values of alpha."""

    def time(alpha):
        return tensor(brentq(lambda t: cosine_schedule(tensor(t)).item() - alpha**2, 0, 1))

    return ddim_step(tensor(noisy), tensor(guess), time(alpha), time(next_alpha))


def cloud(*features):
    """Points whose uncorrelated features have exactly these means and standard deviations."""
    signs = tensor(*itertools.product((-1, 1), repeat=max(len(features), 2)))
    means, deviations = tensor(*features, *[(0, 1)] * (signs.shape[1] - len(features))).T
    return means + deviations * signs / signs.std(dim=0)


def set04_1(levels=(7, 5, 3), z=(0.5, -1.2, 0.3)):
    levels, z = torch.tensor(levels), tensor(*z)
    half, code = levels // 2, fsq(z, levels)
    moves = codes_to_indices(torch.eye(3) / half, levels) - codes_to_indices(torch.zeros(3), levels)
    return [
        [levels.prod(), levels.prod().log2()],
        [half * z.tanh(), code, half * code + half, codes_to_indices(code, levels)],
        [moves, moves**2],
    ]


def set04_2(levels=5, target=0.5, places=(0, -3), between=0.2):
    half = levels // 2

    def code(z):  # the course's fsq widens the range by a thousandth, which the problem leaves out
        return round_straight_through(half * z.tanh()) / half

    def estimate(z):
        return slope(lambda z: (code(z) - target) ** 2 / 2, z)

    z, visited = 0.25, []
    for _ in range(2000):
        visited.append(round(half * math.tanh(z)) / half)
        z -= 0.002 * (visited[-1] - between) * (1 - math.tanh(z) ** 2)
    errors = code(tensor(*places)) - target
    return [
        slope(lambda z: ((half * z.tanh()).round() / half - target) ** 2, 0.4),
        same("(q - y) * (1 - tanh(z)**2)", estimate(1.2), q=code(tensor(1.2)), y=target, z=1.2),
        [[estimate(place) for place in places], errors[1] / errors[0]],
        [sorted(set(visited)), math.tanh(z), 100 * np.mean(np.array(visited[1000:]) > between)],
    ]


def set04_3(levels=5, spreads=(1, 0.1), channels=4):
    grid = np.linspace(-1, 1, levels)
    borders = (grid[1:] + grid[:-1]) / 2
    edges = np.arctanh(borders)
    wide, narrow = (np.diff([0, *norm.cdf(edges / spread), 1]) for spread in spreads)
    return borders[2:], edges[2:], wide, narrow.max(), narrow.max() ** channels, levels**channels


def set04_4(levels=5, stages=2):
    e, count = torch.linspace(-1, 1, 3201).double()[:, None], torch.tensor([levels])
    terms = residual_cascade(e, count, stages)
    grid, fine = terms[:, 0].unique(), terms[:, 1].unique()
    residual = e - terms[:, 0]
    sums = (grid[:, None] + fine).unique()
    return [
        same("2/(L - 1), 1/(L - 1)", (grid[1] - grid[0], residual.abs().max()), L=levels),
        (e - terms.sum(dim=1)).abs().max(),
        [len(grid) * len(fine), sums[0], sums[-1], sums[1] - sums[0], len(sums)],
        snap(0.999 * residual, count).abs().max(),
    ]


def set04_5(masked=0.2, stages=2, variances=(9, 1), independent=0.1):
    def dropped(chance):
        kept = np.arange(1, stages + 1)
        return np.array([chance * np.mean(kept <= stage) for stage in range(stages)])

    return [
        [dropped(masked)[1], dropped(masked) @ variances, dropped(masked) @ variances[::-1]],
        [dropped(0) @ variances, independent * sum(variances)],
    ]


def set05_1(spreads=(2, 0.5), calls=10, large=20):
    def snr(t, c):
        alpha_bar = np.cos(np.pi * t / 2) ** 2
        return alpha_bar * c**2 / (1 - alpha_bar)

    def crossing(c):
        return brentq(lambda t: snr(t, c) - 1, 1e-3, 1)

    def clear(c):
        return (snr(np.arange(1, calls + 1) / calls, c) > 1).sum()

    return [
        same("c**2 / tan(pi*t/2)**2, 2/pi * atan(c)", (snr(0.3, 3), crossing(3)), c=3, t=0.3),
        [*map(crossing, spreads), *map(clear, spreads), crossing(large), clear(large)],
    ]


def set05_2(now=(0.28, 0.96), later=(0.8, 0.6)):
    return [(ddim(1, 0, now[0], alpha), ddim(0, 1, now[0], alpha)) for alpha in (later[0], 1)]


def set05_3(steady=2, jitter=(1, -1), fps=30):
    def terms(errors):
        means = [np.abs(np.diff(errors, n)).mean() for n in range(3)]
        return means, sum(means)

    def gain(w):
        return abs(np.exp(1j * w) - 1)

    even = brentq(lambda w: gain(w) - 1, 0, math.pi)
    return [
        [terms([steady] * 20), terms(jitter * 10)],
        same("2 * sin(w/2) * cos(w*n + w/2)", math.sin(0.7 * 4) - math.sin(0.7 * 3), w=0.7, n=3),
        [same("pi/3", even), 2 * math.pi / even, fps * even / (2 * math.pi)],
    ]


def set05_4(token=500, block=60, layers=8, back=59, frames=1800, strides=(240, 4)):
    def earliest(mask):
        reached = mask[token]
        for _ in range(layers - 1):
            reached = mask[reached].any(dim=0)
        return reached.nonzero().min()

    blocks = periodic_causal_mask(token + 1, block)
    sliding = torch.ones_like(blocks).tril().triu(-back)
    seen = blocks[token].nonzero()
    return [
        [seen.min(), seen.max(), aligned_positions(token + 1, block)[token], earliest(blocks)],
        [sliding[token].sum() - 1, token - earliest(sliding), earliest(sliding)],
        [len(window_starts([frames], 4 * block, stride)) for stride in strides],
    ]


def set05_5(spread=5, fps=30, width=8, blocks=15):
    jump = math.hypot(spread, spread)
    place = np.repeat([0, jump / 100], 20)
    smooth = np.convolve(place, np.ones(width) / width, "valid")
    sharp, gentle = (fps * np.diff(path).max() for path in (place, smooth))
    changes = np.diff(list(itertools.product((0, 1), repeat=blocks))) != 0
    return jump, sharp, gentle, sharp, changes.shape[1], changes.mean(), changes.sum(axis=1).mean()


def set06_1(c=(0.8, 0.2), u=(0.3, 0.1), s=1.2, other=(0, 3)):
    c, u = tensor(*c)[:, None], tensor(*u)[:, None]
    weights = slope(lambda both: guide(both[0], both[1], s), 0, 0)
    return [
        [guide_by_stage(c, u, tensor(*strengths)) for strengths in ((s, s), other)],
        [
            same("1 + s", weights[0], s=s),
            weights[0],
            brentq(lambda strength: guide(1, 0, strength) - s, -1, 5),
        ],
        [same("sqrt((1 + s)**2 + s**2)", weights.norm(), s=s), weights.norm()],
    ]


def set06_2(p=0.2, percent=10):
    cases = np.outer([percent / 100, 1 - percent / 100], [p, 1 - p])  # silent or not, by dropped or not
    share = cases[0].sum() / (1 - cases[1, 1])
    return np.convolve([1 - p, p], [1 - p, p]), same("0.1 / (0.1 + 0.9 * 0.2)", share), share


def set06_3(sigma=100, percent=20):
    def error(k):
        x = np.linspace(-10, 10, 4001)
        return sigma * np.trapezoid(abs(x) * norm.pdf(x, scale=math.hypot(1, k)), x)

    best = min(np.linspace(0, 2, 21), key=error)
    k = brentq(lambda k: error(k) / error(1) - 1 + percent / 100, 0, 1)
    return [
        same("s * sqrt(2 * (1 + k**2) / pi)", error(0.4), s=sigma, k=0.4),
        [error(1), error(best), best],
        [same("(1 + k**2)/2, 0.8**2", [(error(k) / error(1)) ** 2] * 2, k=k), k],
    ]


def set06_4(real=((2, 1), (100, 20)), models=(((3, 1), (100, 20)), ((2, 1), (104, 17))), d=66, n=34):
    def standard(points, by):
        return (points - by.mean(dim=0)) / by.std(dim=0)

    real, models = cloud(*real), [cloud(*model) for model in models]
    weights = np.repeat([1 / n, -1 / n], n)  # of each vector, in the difference of the means
    variance = weights @ weights
    return [
        [frechet_distance(model, real) for model in models],
        [frechet_distance(standard(model, real), standard(real, real)) for model in models],
        max(frechet_distance(standard(model, model), standard(real, real)) for model in models),
        same("1/N, 2/N, 2*d/N", (weights[:n] @ weights[:n], variance, d * variance), N=n, d=d),
        d * variance,
    ]


def set06_5(music=(1, 1.5, 2), dancer=(1, 1.6), twitch=0.2, beat=0.5):
    def marks(cues, responses):
        return [beat_alignment(cue[None], responses) for cue in cues], beat_alignment(cues, responses)

    def misses(cues, responses):
        return torch.cdist(cues[:, None], responses[:, None]).amin(dim=1)

    music, dancer = tensor(*music), tensor(*dancer)
    twitches, beats = twitch * torch.arange(6).double(), beat * torch.arange(3).double()
    worst = misses(torch.linspace(0, 1, 21).double(), twitches).max()
    return [
        [marks(music, dancer), marks(dancer, music), worst, beat_alignment(worst[None], twitches)],
        [misses(beats[:-1], twitches), beat_alignment(beats[:-1], twitches)],
        [misses(twitches[:-1], beats), beat_alignment(twitches[:-1], beats)],
    ]
