"""Checks for 09b_follower_project. They hold an answer to its interface, and leave its design to the student."""

from typing import Any

import torch
from torch import Tensor, nn

from course_lib.classroom import expect
from course_lib.classroom.registry import Answer, checks
from course_lib.motion.couples import Couple
from course_lib.motion.skeleton import PARENTS, rest_pose
from course_systems.reactdance.conditions.leader import leader_features
from course_systems.reactdance.data.frame import follower_in_frame, leader_frame
from course_systems.reactdance.diffusion.ddim import cosine_schedule
from course_tools.checks import networks


class _Tiny(nn.Module):
    """A model of the right interface. Its latent is the mean of four frames, times a weight. It notes its inputs."""

    def __init__(self) -> None:
        super().__init__()
        self.narrow, self.widen, self.guess = (nn.Parameter(torch.tensor(value)) for value in (1.0, 0.5, 0.0))
        self.denoised: list[tuple[Tensor, Tensor, Tensor]] = []

    def encode(self, follows: Tensor) -> Tensor:
        return self.narrow * follows.unflatten(1, (-1, 4)).mean(dim=2)

    def decode(self, latent: Tensor) -> Tensor:
        return self.widen * latent.repeat_interleave(4, dim=1)

    def denoise(self, noisy: Tensor, t: Tensor, leads: Tensor) -> Tensor:
        expect.tensor(t, (len(noisy),), what="t")
        expect.tensor(leads, (len(noisy), 4 * noisy.shape[1], 69), what="the leads that `denoise` is given")
        self.was_training = self.training
        self.denoised.append((noisy.detach(), t, leads))
        return self.guess * leads[:, ::4, :66] + 0.01 * noisy


@checks("duet_examples", points=1, minutes=15, level="warm-up")
def check_duet_examples(f: Answer) -> None:
    drift = torch.linspace(0, 1, 60)[:, None, None] * torch.tensor([1.0, 0.5, 0])
    couple = Couple("a couple", rest_pose() + drift, rest_pose() + torch.tensor([0.8, 0.3, 0]) - drift)
    examples = f([couple, couple.swapped()])
    expect.require(isinstance(examples, list) and examples, "return a list of pairs.")
    for example in examples:
        lead, follow = expect.several(example, 2, "a lead and a follow")
        expect.tensor(lead, (len(lead), 69), what="a lead")
        expect.tensor(
            follow, (len(lead), 66), what="a follow", shapes={(len(lead), 22, 3): "Flatten each pose."}
        )
    versions = {
        "a couple as it is": couple,
        "its mirror image": couple.mirrored(),
        "the second couple": couple.swapped(),
    }
    for name, one in versions.items():
        lead, follow = (
            leader_features(one.leader, leader_frame(one.leader)),
            follower_in_frame(one).flatten(1),
        )
        found = any(expect.close(a, lead, 1e-2) and expect.close(b, follow, 1e-2) for a, b in examples)
        expect.require(found, f"no example is {name}, with both dancers seen from that leader's frame.")
    expect.require(any(len(lead) != 60 for lead, _ in examples), "no example is at another speed.")


@checks("draw_duets", points=1, minutes=15, level="core")
def check_draw_duets(f: Answer) -> None:
    counts = [start + torch.arange(length)[:, None] for start, length in ((0.0, 5), (100.0, 3), (200.0, 9))]
    leads, follows = expect.several(
        f([(c.expand(-1, 69), -c.expand(-1, 66)) for c in counts], 4, 1200), 2, "two batches"
    )
    leads, follows = (
        expect.tensor(leads, (1200, 4, 69))[..., 0],
        expect.tensor(follows, (1200, 4, 66))[..., 0],
    )
    expect.equal(follows, -leads, "a lead and its follow must be the same frames of the same example.")
    expect.require(
        (leads.diff(dim=1) == 1).all(), "a window should be frames that follow one another in one example."
    )
    expect.equal(
        leads[:, 0].unique(), [0, 1, *range(200, 206)], "some window is never drawn. Is it the last?"
    )
    advice = "a long example has more windows, so it should be drawn more often."
    expect.equal((leads[:, 0] < 100).float().mean(), 0.25, advice, tolerance=0.06)


@checks("energy_score", points=1, minutes=10, level="warm-up")
def check_energy_score(f: Answer) -> None:
    along = torch.tensor([1.0, 0, 0]).expand(2, 22, 3)
    samples = torch.tensor([-0.1, 0.1, 0.4])[:, None, None, None] * along
    mistakes = {
        "a sample is paired with itself. Take pairs of different samples.": 200 - 1000 / 9,
        "subtract half of their distance apart.": 200 - 1000 / 3,
    }
    got = expect.number(f(samples, 0 * along))
    expect.equal(got, 200 - 500 / 3, "wrong, for samples at -0.1, 0.1 and 0.4 m.", mistakes, tolerance=1e-3)
    expect.equal(expect.number(f(samples[2:], 0 * along)), 400, "one sample's score is its distance.")


@checks("lottery_follower", points=1, minutes=15, level="core")
def check_lottery_follower(f: Answer) -> None:
    places = torch.arange(20.0)
    seen = torch.tensor([5.1] * 290 + [18.9] * 10)[:, None].expand(-1, 3)
    got = f(places[:, None].expand(-1, 3), places[:, None, None].expand(-1, 22, 3), seen, 3, 5)
    got = expect.tensor(got, (5, 300, 22, 3), shapes={(300, 5, 22, 3): "The samples come first."})[..., 0, 0]
    expect.equal(got[:, :290].unique(), [4, 5, 6], "draw from the `count` nearest rows.")
    expect.require(got[:, 290:].min() >= 17, "the last frames get the poses of other frames' neighbours.")
    afresh = (got[0] != got[1]).any() and len(got[0, :200].unique()) == 3
    expect.require(afresh, "draw afresh for every sample and every frame.")


@checks("linear_follower", points=2, minutes=20, level="core")
def check_linear_follower(f: Answer) -> None:
    def follow_of(lead: Tensor) -> Tensor:
        steps = torch.arange(len(lead))
        return 5 + lead[(steps - 10).clamp(min=0), :66] - 2 * lead[(steps + 10).clamp(max=len(lead) - 1), 3:]

    examples = [(lead, follow_of(lead)) for lead in 1 + torch.randn(60, 30, 69)]
    follower, lead = f(examples, 1e-6), 1 + torch.randn(25, 69)
    expect.require(
        callable(follower), f"it returned {expect.describe(follower)}, where a function is expected."
    )
    advice = "it misses an exactly linear rule. Take the frames around t from one example, held at its ends."
    expect.equal(expect.tensor(follower(lead), (25, 66)), follow_of(lead), advice, tolerance=0.02)
    mean = torch.cat([follow for _, follow in examples]).mean(dim=0)
    advice = "under a huge penalty it should give the mean follow. The bias is not penalised."
    expect.equal(f(examples, 1e6)(lead)[0], mean, advice, tolerance=0.02)
    examples = [(sign * torch.ones(1, 69), sign * torch.ones(1, 66)) for sign in (1, -1) * 5]
    advice = "the penalty has the wrong size. It stands beside the mean over the frames, and not their sum."
    expect.equal(f(examples, 207.0)(torch.ones(1, 69))[0, 0], 0.5, advice, tolerance=0.01)


@checks("follower_model", points=4, minutes=60, level="stretch")
def check_follower_model(f: Answer) -> None:
    networks.module(model := f(), "the model")
    for method in ("measure", "encode", "decode", "denoise"):
        expect.require(callable(getattr(model, method, None)), f"the model has no method `{method}`.")
    networks.small_enough(model)
    leads, follows = torch.randn(2, 8, 69), 5 + 0.3 * torch.randn(2, 8, 66)
    leads[..., 2] = 1  # as real features can be
    model.measure(leads.flatten(0, 1), follows.flatten(0, 1))

    def through(model: Any, frames: int) -> tuple[Tensor, Tensor]:
        latent = networks.called(model.encode, follows[:, :frames])
        expect.tensor(latent, (2, frames // 4, latent.shape[-1]), what="the latent")
        guess = networks.called(model.denoise, latent.detach(), torch.tensor([0.2, 0.9]), leads[:, :frames])
        expect.tensor(guess, latent.shape, what="the guess")
        return expect.tensor(
            networks.called(model.decode, latent), (2, frames, 66), what="the decoded follow"
        ), guess

    advice = "a new model's follows are far from the data's mean. `decode` should undo the standardising."
    expect.require((through(model, 4)[0].mean() - 5).abs() < 2, advice)
    networks.learns(model, lambda: sum(part.sum() for part in through(model, 8)))  # type: ignore[arg-type, return-value]
    networks.jumble(model)
    (twin := f().eval()).load_state_dict(model.state_dict())
    advice = (
        "a new model with its state_dict gives other results. Keep the statistics with `register_buffer`."
    )
    for ours, theirs in zip(through(model, 8), through(twin, 8), strict=True):
        expect.equal(theirs, ours, advice)
    noisy, t = model.encode(follows), torch.tensor([0.2, 0.9])
    changed = {
        "the noisy latent": (-noisy, t, leads),
        "the time": (noisy, 1 - t, leads),
        "the lead": (noisy, t, -leads),
    }
    for name, inputs in changed.items():
        expect.require(
            not expect.close(model.denoise(*inputs), model.denoise(noisy, t, leads)), f"it ignores {name}."
        )


@checks("train_autoencoder", points=2, minutes=15, level="core")
def check_train_autoencoder(f: Answer) -> None:
    model, follows = _Tiny(), torch.randn(6, 1, 66).expand(6, 8, 66)
    with networks.training(model):
        networks.losses(f(model, lambda: (torch.zeros(6, 8, 69), follows), 20), 20)
    expect.require(model.narrow != 1 and model.widen != 0.5, "both the encoder and the decoder should learn.")
    expect.require(
        model.narrow * model.widen > 0.5, "it gets worse at giving the follows back. Check the loss's sign."
    )
    expect.require(not model.training, "leave the model in evaluation mode.")


def _mixed_as_told(noisy: Tensor, t: Tensor, clean: Tensor) -> None:
    """Require that each row of `noisy` (B, M) is `clean` at the time that the denoiser was told."""
    alpha_bar, told = cosine_schedule(t)[:, None], t > 0.05
    noise = ((noisy - alpha_bar.sqrt() * clean) / (1 - alpha_bar).sqrt())[told]
    advice = "the latent's noise is not that of the time which the denoiser is told."
    expect.equal([noise.mean(), noise.std()], [0, 1], advice, tolerance=0.1)
    expect.require(
        t.min() >= 0 and t.max() <= 1 and t.max() - t.min() > 0.5, "times should spread from 0 to 1."
    )


@checks("mended_diffusion_loss", points=2, minutes=15, level="core")
def check_mended_diffusion_loss(f: Answer) -> None:
    given, weight, clean = [], torch.ones((), requires_grad=True), torch.full((200, 3, 10), 4.0)

    def denoise(noisy: Tensor, t: Tensor) -> Tensor:
        given.append((noisy, t))
        return weight * torch.ones_like(noisy)

    loss = expect.tensor(f(denoise, clean), ())
    expect.equal(loss, 9, "the mean squared error of the guess was right as it stood.")
    expect.require(expect.gradient(loss, weight), "the gradient no longer reaches the denoiser.")
    _mixed_as_told(given[0][0].flatten(1), given[0][1], clean.flatten(1))


@checks("train_follower", points=2, minutes=20, level="core")
def check_train_follower(f: Answer) -> None:
    model, leads = _Tiny().eval(), torch.full((16, 4, 69), 3.0)
    with networks.training(model):
        networks.losses(f(model, lambda: (leads, leads[..., :66]), 20), 20)
    expect.require(
        model.narrow == 1 and model.widen == 0.5, "the autoencoder has changed. Encode with no gradient."
    )
    noisy, t, _ = (torch.cat(part) for part in zip(*model.denoised, strict=True))
    _mixed_as_told(noisy.flatten(1), t, torch.tensor(3.0))
    expect.require(model.was_training, "it arrives in evaluation mode, with dropout off. Call model.train().")
    expect.require(model.guess > 0, "the guess does not move towards the clean latent.")
    expect.require(not model.training, "leave the model in evaluation mode.")


@checks("sample_follower", points=2, minutes=20, level="core")
def check_sample_follower(f: Answer) -> None:
    model, lead = _Tiny().eval(), torch.randn(12, 69)
    model.guess.data.fill_(2)
    got = expect.tensor(f(model, lead, 3), (12, 66), shapes={(1, 12, 66): "Drop the batch's axis."})
    times = [float(t[0]) for _, t, _ in model.denoised]
    expect.require(
        len(times) > 1 and times[0] > 0.9 > times[-1], "start from pure noise, and take several steps."
    )
    advice = "it is not the decoded guess for this lead."
    expect.equal(got, lead[::4, :66].repeat_interleave(4, dim=0), advice, tolerance=0.2)
    expect.require(torch.equal(f(model, lead, 3), got), "the same seed should give the same dance.")
    expect.require(not torch.equal(f(model, lead, 4), got), "another seed should give another dance.")
    for frames in (1, 10):
        expect.tensor(f(model, lead[:frames], 3), (frames, 66), what=f"the follow for {frames} frames")


@checks("continue_follower", points=2, minutes=20, level="stretch")
def check_continue_follower(f: Answer) -> None:
    model, lead, begun = _Tiny().eval(), torch.randn(16, 69), torch.full((8, 66), 30.0)
    model.guess.data.fill_(2)
    got = expect.tensor(
        f(model, lead, begun, 3), (16, 66), shapes={(8, 66): "Return the frames of `begun` too."}
    )
    expect.equal(
        got[:8], begun / 2, "its first frames should be `begun`, encoded and decoded.", tolerance=0.02
    )
    advice = "its later frames are not the decoded guess for this lead."
    expect.equal(got[8:], lead[8::4, :66].repeat_interleave(4, dim=0), advice, tolerance=0.2)
    advice = (
        "the denoiser never sees how she began. Replace the guess at every step, and not only at the end."
    )
    expect.require(model.denoised[-1][0][0, :2].mean() > 15, advice)
    expect.require(torch.equal(f(model, lead, begun, 3), got), "the same seed should give the same dance.")
    expect.require(not torch.equal(f(model, lead, begun, 4), got), "another seed should give another dance.")


@checks("follow_live", points=2, minutes=15, level="core")
def check_follow_live(f: Answer) -> None:
    model, lead = _Tiny().eval(), torch.arange(28.0)[:, None].expand(28, 69).clone()
    model.guess.data.fill_(2)
    got = expect.tensor(f(model, lead, 8, 4, 0), (28, 66))
    firsts = [call for call in model.denoised if call[1][0] == model.denoised[0][1][0]]
    seen = [(int(leads[0, 0, 0]), int(leads[0, -1, 0]) + 1) for _, _, leads in firsts]
    advice = (
        f"blocks of 8 that overlap by 4 should see frames 0 to 8, 4 to 16, 12 to 24 and 20 to 28, not {seen}."
    )
    expect.require(seen == [(0, 8), (4, 16), (12, 24), (20, 28)], advice)
    advice = "frames are out of step with the lead. Keep what she has danced, and add only the new frames."
    expect.equal(got[:, 0], lead[::4, 0].repeat_interleave(4), advice, tolerance=0.1)
    advice = "a block should go on from the last frames that she has danced."
    expect.equal(model.denoised[-1][0][0, 0].mean(), 20, advice, tolerance=0.12)
    expect.require(not torch.equal(firsts[1][0], firsts[2][0]), "two blocks start from the same noise.")


@checks("polish_follower", points=2, minutes=20, level="core")
def check_polish_follower(f: Answer) -> None:
    def bones(joints: Tensor) -> Tensor:
        return (joints[:, 1:] - joints[:, list(PARENTS[1:])]).norm(dim=2)

    true = rest_pose() + torch.linspace(0, 1, 30)[:, None, None] * torch.tensor([1.0, 0.5, 0])
    rough, lengths = 1.1 * true + 0.01 * torch.randn_like(true), bones(true)[0]
    got = expect.tensor(f(rough, lengths, 200), (30, 22, 3))
    expect.require(not got.requires_grad, "detach the result.")
    stretch = [(bones(one) - lengths).abs().mean() for one in (got, rough)]
    expect.require(stretch[0] < stretch[1] / 2, "halve the error in the bones' lengths, at least.")
    jerk = [one.diff(n=3, dim=0).norm(dim=2).mean() for one in (got, rough)]
    expect.require(
        jerk[0] < jerk[1] / 3, "cut the jerk, which is the third difference in time, to under a third."
    )
    expect.require((got - rough).norm(dim=2).mean() < 0.08, "she has moved over 8 cm from where she was.")
