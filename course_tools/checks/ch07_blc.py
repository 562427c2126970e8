"""Checks for 07_blc."""

import itertools

import torch

from course_lib.classroom import expect
from course_lib.classroom.registry import Answer, checks
from course_systems.reactdance.baselines.ungated import UngatedDenoiser


@checks("window_starts", points=2, minutes=10, level="core")
def check_window_starts(f: Answer) -> None:
    got = f([8, 3, 7], 4, 2)
    mistakes = {
        "the window that ends exactly at a take's end is missing. It fits.": [0, 2, 11, 13],
        "the starts count from each take's own beginning. Add the lengths of the takes before it.": [
            0,
            2,
            4,
            0,
            2,
        ],
        "some windows run from one take into the next, where the dancers would teleport.": list(
            range(0, 15, 2)
        ),
        "a take that is too short for a window still takes up room.": [0, 2, 4, 8, 10],
    }
    expect.tensor(got, getattr(got, "shape", (5,)), torch.int64)
    expect.equal(got, [0, 2, 4, 11, 13], "wrong starts for lengths [8, 3, 7], size 4 and stride 2.", mistakes)
    expect.equal(f([9, 1, 6], 6, 2), [0, 2, 10], "a take far shorter than a window should give no starts.")
    expect.tensor(f([2], 6, 1), (0,), torch.int64, what="when no window fits, the result")
    rng = expect.rng()
    lengths, size, stride = (
        [*rng.integers(1, 30, 5).tolist(), 12],
        int(rng.integers(2, 9)),
        int(rng.integers(1, 5)),
    )
    steps = [(step, length) for length in lengths for step in range(length)]
    wanted = [at for at, (step, length) in enumerate(steps) if step % stride == 0 and step + size <= length]
    expect.equal(
        f(lengths, size, stride), wanted, f"wrong starts for {lengths}, size {size} and stride {stride}."
    )


@checks("periodic_causal_mask", points=2, minutes=8, level="core")
def check_periodic_causal_mask(f: Answer) -> None:
    block = int(torch.randint(3, 7, ()))
    length = 2 * block + 2
    got = expect.tensor(f(length, block), (length, length), torch.bool)
    same = torch.block_diag(*[torch.ones(block, block)] * 3)[:length, :length].bool()
    causal = torch.ones_like(same).tril()
    mistakes = {
        "tokens can see later ones in their block. Require j <= i as well.": same,
        "tokens can see earlier blocks. Require the same block as well.": causal,
        "a token cannot see itself, so a block's first sees nothing at all. Allow j = i.": same.tril(-1),
        "it is transposed. Row i is the token that looks, and column j the token that is seen.": same.triu(),
        "it is inverted. True means that a token may look.": ~same.tril(),
        "that is a sliding window. Blocks are fixed: compare i // block with j // block.": causal.triu(
            1 - block
        ),
    }
    expect.equal(got, same.tril(), f"wrong mask for {length} tokens in blocks of {block}.", mistakes)


@checks("aligned_positions", points=1, minutes=3, level="warm-up")
def check_aligned_positions(f: Answer) -> None:
    mistakes = {
        "those are the blocks' numbers. We want the place within the block.": [0, 0, 0, 1, 1, 1, 2],
        "the positions do not start again with each block.": list(range(7)),
    }
    shapes = {(6,): "The last block may be incomplete, and its tokens need positions too."}
    got = expect.tensor(f(7, 3), (7,), torch.int64, shapes=shapes)
    expect.equal(got, [0, 1, 2, 0, 1, 2, 0], "wrong positions for 7 tokens in blocks of 3.", mistakes)
    length, block = int(torch.randint(20, 40, ())), int(torch.randint(4, 9, ()))
    wanted = list(itertools.islice(itertools.cycle(range(block)), length))
    expect.equal(f(length, block), wanted, f"wrong positions for {length} tokens in blocks of {block}.")


@checks("to_blocks", points=2, minutes=12, level="core", batch=(0,), gradient=True)
def check_to_blocks(f: Answer) -> None:
    x = torch.arange(1.0, 11).reshape(2, 5)
    shapes = {
        (2, 2, 3): "Merge the clips' axis and the blocks' axis into one.",
        (2, 3): "The incomplete last block is lost. Fill it with zeros.",
    }
    mistakes = {
        "the zeros are at the start, which moves every edge. Put them at the end.": [
            [0, 1, 2],
            [3, 4, 5],
            [0, 6, 7],
            [8, 9, 10],
        ],
        "the clips' blocks are interleaved. All of clip 0's come first.": [
            [1, 2, 3],
            [6, 7, 8],
            [4, 5, 0],
            [9, 10, 0],
        ],
    }
    got = expect.tensor(f(x, 3), (4, 3), shapes=shapes)
    expect.equal(
        got, [[1, 2, 3], [4, 5, 0], [6, 7, 8], [9, 10, 0]], f"wrong blocks of 3 from {x.tolist()}.", mistakes
    )
    expect.tensor(
        f(x, 5), (2, 5), shapes={(4, 5): "When the length is a multiple of the block, add no zeros."}
    )
    expect.tensor(f(x.half(), 3), (4, 3), torch.float16, "the result for float16 clips")
    x = torch.randn(2, 9, 5, 3)
    got = expect.tensor(f(x, 4), (6, 4, 5, 3))
    expect.equal(got[4], x[1, 4:8], "with more axes, the blocks hold the wrong steps. Cut along axis 1 only.")
    expect.equal(
        got[5], torch.cat([x[1, 8:], torch.zeros(3, 5, 3)]), "a clip's last block should end in zeros."
    )


@checks("denoise_blocks", points=3, minutes=15, level="stretch")
def check_denoise_blocks(f: Answer) -> None:
    net, calls = UngatedDenoiser(stages=2, channels=5, width=8, layers=1, heads=2), []
    for parameter in net.parameters():  # FiLM starts as the identity, which would hide the time and the music
        torch.nn.init.normal_(parameter, std=0.3)

    hook = net.register_forward_pre_hook(lambda *_: calls.append(1))
    noisy, t = torch.randn(2, 10, 2, 5), torch.tensor([0.2, 0.8]) + 0.1 * torch.rand(2)
    leader, music = torch.randn(2, 10, 8), torch.randn(2, 10, 54)
    shapes = {
        (2, 12, 2, 5): "Drop the tokens that only filled the last block.",
        (6, 4, 2, 5): "Join each clip's blocks up again.",
    }
    got = expect.tensor(f(net, noisy, t, leader, music, 4), (2, 10, 2, 5), shapes=shapes)
    hook.remove()
    expect.require(
        len(calls) == 1, f"it calls denoiser(...) {len(calls)} times. One call should do all the blocks."
    )

    def one_by_one(times: list[list[int]]) -> torch.Tensor:
        filled = [torch.cat([part, 0 * part[:, :2]], dim=1) for part in (noisy, leader, music)]
        clips = []
        for clip in range(2):
            x, seen, heard = (part[clip, None].split(4, dim=1) for part in filled)
            clips.append(
                torch.cat([net(x[n], t[times[clip][n], None], seen[n], heard[n]) for n in range(3)], dim=1)
            )
        return torch.cat(clips)[:, :10]

    mistakes = {
        "the blocks have each other's times. `repeat` gives t0 t1 t0 t1; you need t0 t0 t1 t1.": (
            one_by_one([[0, 1, 0], [1, 0, 1]])
        ),
    }
    advice = "the result differs from denoising each block alone. Cut noisy, leader and music alike."
    expect.equal(got, one_by_one([[0] * 3, [1] * 3]), advice, mistakes)
    whole = f(net, noisy[:, :8], t, leader[:, :8], music[:, :8], 4)
    shapes = {(2, 0, 2, 5): "When nothing was added, `[:, :-0]` is empty. Keep the first T tokens instead."}
    expect.tensor(whole, (2, 8, 2, 5), what="the result for two whole blocks", shapes=shapes)
