"""`course dance`."""

from __future__ import annotations

import math
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from course_lib.errors import CourseError, warn
from course_tools.cli.duet import LONGEST, check_options
from course_tools.cli.options import Gltf, Mp4, Overwrite, takeaways
from course_tools.cli.outputs import claimed

if TYPE_CHECKING:
    from torch import Tensor

    from course_lib.motion.importing import Imported

USUAL_STYLE = "la-hip-hop"
SHORTEST_EDIT = 1  # seconds


def dance(
    song: Annotated[Path, typer.Argument(metavar="SONG", help="The music, as for `course chart`.")],
    out: Annotated[Path, typer.Option(help="The dancer's .bvh or .npz. The preview goes beside it.")],
    style: Annotated[
        str | None,
        typer.Option(
            help="break, pop, lock, middle-hip-hop, la-hip-hop, house, waack, krump or salsa. "
            f"The default is {USUAL_STYLE}, or the style of the solo to --keep."
        ),
    ] = None,
    bpm: Annotated[float | None, typer.Option(help="The tempo, if the one that is found is wrong.")] = None,
    guidance: Annotated[
        tuple[float, float] | None,
        typer.Option(metavar="COARSE FINE", help="Guidance for structure and detail."),
    ] = None,
    seed: Annotated[int, typer.Option(help="Another seed gives another dance.")] = 0,
    keep: Annotated[
        Path | None, typer.Option(metavar="SOLO", help="A solo to this song, to keep but for --redo.")
    ] = None,
    redo: Annotated[
        tuple[float, float] | None,
        typer.Option(metavar="FROM TO", help="The passage to make again, in seconds."),
    ] = None,
    weights: Annotated[
        Path | None, typer.Option(help="A solo run's model.safetensors, not the shipped one.")
    ] = None,
    overwrite: Overwrite = False,
    mp4: Mp4 = False,
    gltf: Gltf = False,
) -> None:
    """Make a solo to the whole of a song: centimetres, Y up, 30 fps. A salsa solo can lead `course duet`."""
    check_options(out, song, "the song's file", guidance)
    if bpm is not None and not 40 <= bpm <= 400:
        raise CourseError("--bpm takes a tempo from 40 to 400. Leave it out to have the tempo found.")
    if (keep is None) != (redo is None):
        raise CourseError("--keep and --redo go together, as in --keep solo.bvh --redo 12 20.")
    if keep:
        check_options(out, keep, "the solo to keep", guidance)
        if out.suffix.lower() != keep.suffix.lower():
            raise CourseError(
                f"{keep}: an edit keeps its file's format. End --keep and --out alike, in .bvh or .npz."
            )
    extras = [out.with_suffix(".html"), *takeaways(out, mp4, gltf, song)]
    with claimed([out, *extras], overwrite):
        _make_solo(song, out, extras, style, bpm, guidance, seed, keep, redo, weights)


def _make_solo(
    song: Path,
    out: Path,
    extras: list[Path],
    style: str | None,
    bpm: float | None,
    guidance: tuple[float, float] | None,
    seed: int,
    keep: Path | None,
    redo: tuple[float, float] | None,
    weights: Path | None,
) -> None:
    from course_systems.itgpt.simfiles.audio import RATE, load_song_audio

    samples = load_song_audio(song)
    edit = _solo_and_passage(keep, redo, song, len(samples) / RATE) if keep and redo else None

    from course_lib.motion.exporting import tips_out_of_the_floor
    from course_lib.motion.files import write_motion
    from course_lib.music.features import tracked_features
    from course_lib.music.tracker import UNSURE
    from course_lib.viz.scene import staged
    from course_lib.viz.takeaways import write_takeaways
    from course_systems.reactdance.additions.solo.choreography import dance_to_song
    from course_systems.reactdance.additions.solo.editing import inpainted, likeliest_style
    from course_systems.reactdance.additions.solo.listening import song_energy
    from course_systems.reactdance.additions.solo.model import load_solo
    from course_systems.reactdance.conditions.music import tempo_of
    from course_systems.reactdance.sampling.solo import cues_for, danceable

    model = load_solo(weights)
    if style is not None or not edit:
        style = model.style_called(USUAL_STYLE if style is None else style)
    if edit and not model.sizes.inpainting:
        raise CourseError(f"{weights}: it was not trained to fill in a passage. Leave out --weights to edit.")
    music, sure = tracked_features(samples, RATE, model.hears_timbre, bpm)
    if not (heard := tempo_of(music)):
        raise CourseError(f"{song}: no beat can be found in it. Check that it is music.")
    if not sure:
        warn(f"{song}: {UNSURE}, so the dance may miss the beat. If you know the tempo, give --bpm.")

    if edit and keep:
        (solo, passage), energy = edit, song_energy(samples, RATE)
        style = style or likeliest_style(model, solo.joints, music, energy)
        dancer = inpainted(model, solo.joints, cues_for(model, music, style, energy), passage, seed, guidance)
        dancer = _write_edit(out, keep, solo, dancer, passage)
    else:
        assert style is not None
        dancer = tips_out_of_the_floor(dance_to_song(model, samples, RATE, music, style, seed, guidance))
        write_motion(out, dancer)
    scene, about = staged({"": {"dancer": dancer}}), "The dancer is generated from your song."
    write_takeaways(extras, scene, f"{song.stem}: {style}", about, samples, RATE)
    danced = tempo_of(danceable(music, model.fastest(style)))
    pace = "" if danced == heard else f", danced at {danced:.0f}"
    print(f"{song}: {len(samples) / RATE:.1f} s at {heard:.0f} BPM{pace}, in the style {style}.")
    print(f"Wrote {out} and {' and '.join(map(str, extras))}")


def _write_edit(out: Path, keep: Path, solo: Imported, dancer: Tensor, passage: range) -> Tensor:
    """Write `keep` to `out` with the moves of `dancer` (frames, 22, 3) in `passage`, and return what was written."""
    from course_lib.motion.bvh_file import write_bvh
    from course_lib.motion.exporting import tips_out_of_the_floor
    from course_lib.motion.files import read_motion
    from course_lib.motion.smpl import write_smplx
    from course_systems.reactdance.additions.solo.splicing import spliced_bvh, spliced_smplx
    from course_systems.reactdance.cleanup import cleaned_up

    dancer = tips_out_of_the_floor(cleaned_up(dancer))
    if out.suffix.lower() == ".npz":
        write_smplx(out, spliced_smplx(keep, solo, dancer, passage))
    else:
        write_bvh(out, spliced_bvh(solo, dancer, passage))
    return read_motion(out, up=solo.up).joints


def _solo_and_passage(
    keep: Path, redo: tuple[float, float], song: Path, seconds: float
) -> tuple[Imported, range]:
    """The solo in `keep`, and its frames to make again, to a song of so many `seconds`."""
    from course_lib.motion.files import read_motion
    from course_lib.motion.skeleton import FPS

    solo = read_motion(keep, longest=LONGEST)
    lasts = len(solo.joints) / FPS
    if abs(lasts - seconds) > 1:
        raise CourseError(
            f"{keep}: it lasts {lasts:.1f} s, and {song} lasts {seconds:.1f} s. Give the song that it was made to."
        )
    start, end = redo[0], min(redo[1], lasts)
    if not (start >= 0 and end - start >= SHORTEST_EDIT - 1e-6):
        raise CourseError(
            f"--redo {redo[0]:g} {redo[1]:g}: {keep} lasts {lasts:.1f} s. "
            f"Give a start and an end within it, in seconds, at least {SHORTEST_EDIT} s apart."
        )
    return solo, range(math.ceil(round(start * FPS, 3)), math.floor(round(end * FPS, 3)))
