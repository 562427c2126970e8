"""`course chart`."""

import functools
import itertools
import shutil
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, NamedTuple

import typer
from typer.core import TyperCommand

from course_lib.errors import CourseError, warn
from course_tools.cli.options import Overwrite

if TYPE_CHECKING:
    import numpy as np

    from course_systems.itgpt.chart import Chart, Timing

SONG_SUFFIXES = ".aac .aif .aiff .flac .m4a .mkv .mov .mp3 .mp4 .oga .ogg .opus .wav .webm .wma".split()  # noqa: SIM905


class ManyMeters(TyperCommand):
    """Lets one --meter take several numbers, as in `--meter 3 6 9`."""

    def parse_args(self, ctx, args):  # type: ignore[no-untyped-def]  # noqa: ANN001, ANN201
        spread: list[str] = []
        for arg in args:
            follows_a_meter = spread[-2:-1] == ["--meter"] and arg.lstrip("-").replace(".", "").isdigit()
            spread += ["--meter", arg] if follows_a_meter else [arg]
        return super().parse_args(ctx, spread)


class Request(NamedTuple):
    """The options that hold for every song."""

    meters: list[int]  # rising
    bpm: float | None
    offset: float | None
    seed: int
    placement: Path | None
    selection: Path | None
    overwrite: bool
    crossovers: bool


def chart(
    song: Annotated[
        Path,
        typer.Argument(metavar="SONG", help="A song or a video that FFmpeg reads, or a folder of songs."),
    ],
    meter: Annotated[
        list[int], typer.Option(metavar="N...", help="A difficulty from 1 to 20 for each chart.")
    ],
    out: Annotated[Path, typer.Option(help="The song folder to write; for a folder of songs, the pack.")],
    bpm: Annotated[float | None, typer.Option(help="The tempo, if you know it.")] = None,
    offset: Annotated[
        float | None, typer.Option(help="As in #OFFSET: minus the seconds to beat 0. Needs --bpm.")
    ] = None,
    seed: Annotated[int, typer.Option(min=0, max=2**32, help="Another seed gives other arrows.")] = 0,
    placement: Annotated[Path | None, typer.Option(help="A placement run's model.safetensors.")] = None,
    selection: Annotated[Path | None, typer.Option(help="A selection run's model.safetensors.")] = None,
    overwrite: Overwrite = False,
    crossovers: Annotated[bool, typer.Option(help="Let hard charts cross one foot over the other.")] = True,
) -> None:
    """Write step charts for a song: a folder for StepMania or ITGmania, with a preview to play in a browser."""
    request = Request(sorted(set(meter)), bpm, offset, seed, placement, selection, overwrite, crossovers)
    _check_options(request)
    if not song.is_dir():
        _chart_song(song, out, request)
        return
    if bpm is not None:
        raise CourseError(
            f"{song}: is a folder, and --bpm is for one song. Leave it out, or chart that song alone."
        )
    _check_folder(out, overwrite)
    folders, failed = _song_folders(song, out), 0
    for file, folder in folders.items():
        try:
            _chart_song(file, folder, request)
        except CourseError as error:
            print(f"Skipped {error}", file=sys.stderr)
            failed += 1
    if failed:
        raise CourseError(
            f"{song}: {failed} of its {len(folders)} songs were skipped, for the reasons above."
        )


def _song_folders(songs: Path, pack: Path) -> dict[Path, Path]:
    """For each song in a folder, its own folder in the pack. Names that would clash are numbered."""
    from course_systems.itgpt.simfiles import plain_name

    folders: dict[Path, Path] = {}
    for file in sorted(songs.iterdir()):
        if file.suffix.lower() in SONG_SUFFIXES and file.is_file() and not file.name.startswith("."):
            taken, name = {folder.name.casefold() for folder in folders.values()}, plain_name(file.stem)
            names = itertools.chain([name], (f"{name} ({number})" for number in itertools.count(2)))
            folders[file] = pack / next(one for one in names if one.casefold() not in taken)
    if not folders:
        raise CourseError(f"{songs}: holds no song. Give a song, or a folder of files such as .mp3 and .ogg.")
    return folders


def _chart_song(song: Path, out: Path, request: Request) -> None:
    from course_systems.itgpt.simfiles.output_folder import PREVIEW
    from course_tools.cli.outputs import claimed

    _check_folder(out, request.overwrite)
    with claimed([out / PREVIEW], request.overwrite):
        _write_song(song, out, request)


def _write_song(song: Path, out: Path, request: Request) -> None:
    from course_lib.files import read_bytes, refuse_to_overwrite
    from course_lib.music.audio import encode_audio
    from course_systems.itgpt.chart import Song
    from course_systems.itgpt.features import RATE
    from course_systems.itgpt.simfiles import load_song_audio, plain_name, simfile_text, title_and_artist
    from course_systems.itgpt.simfiles.audio import convert_for_game, game_suffix
    from course_systems.itgpt.simfiles.output_folder import PREVIEW, Writer, write_song_folder

    samples, suffix = load_song_audio(song), game_suffix(song)
    name = plain_name(song.stem)
    music = out / f"{name}{suffix or '.wav'}"
    in_place = music.exists() and music.samefile(song)
    if in_place and not suffix:  # the user's own file is never replaced by its conversion
        music, in_place = out / f"{name} (16 bit).wav", False
    if not (request.overwrite or in_place):
        refuse_to_overwrite(music)

    from course_systems.itgpt.plots import chart_page  # slow to import, so it comes after the refusals

    made = Song(*title_and_artist(song), _make_charts(song, samples, request), music)
    made_by = "ITGPT with own weights" if request.placement or request.selection else "ITGPT"
    files: dict[str, Writer] = {
        f"{name}{kind}": functools.partial(Path.write_bytes, data=simfile_text(made, kind, made_by).encode())
        for kind in (".sm", ".ssc")
    }
    if not in_place:
        files[music.name] = functools.partial(shutil.copyfile if suffix == ".ogg" else convert_for_game, song)
    sound = read_bytes(song) if suffix == ".ogg" else encode_audio(samples, RATE, "ogg")
    set_aside = write_song_folder(out, files, chart_page(made, sound, "ogg"), song)

    print(f"{made.title}: {_in_words(made.charts[0].timing)}")
    for one in made.charts:
        print(f"  meter {one.meter:2}: {len(one.ticks)} steps")
    for path in set_aside:
        print(f"A file that may be your work was in the way. It is now {path}.")
    print(f"Wrote {out}. Open {out / PREVIEW} to play.")


def _make_charts(song: Path, samples: "np.ndarray", request: Request) -> tuple["Chart", ...]:
    from course_lib.music.tracker import UNSURE
    from course_systems.itgpt import analyse, find_timing, load_placement, load_selection, steady
    from course_systems.itgpt.generate.charts import HARDEST_TRAINED, make_charts, without_crossovers

    if request.meters[-1] > HARDEST_TRAINED:
        warn(
            f"the training charts stop at meter {HARDEST_TRAINED}, so harder ones will be easier than they say."
        )
    placement, selection = load_placement(request.placement), load_selection(request.selection)
    mel, power = analyse(samples)
    if request.offset is None:
        timing, sure = find_timing(mel, request.bpm)
    else:
        timing, sure = steady(request.bpm, request.offset), True
    if not sure:
        warn(f"{song}: {UNSURE}, so steps may miss the beat. Try --bpm and --offset.")
    charts = make_charts(placement, selection, mel, power, timing, request.meters, request.seed)
    if not charts:
        raise CourseError(f"{song}: no beat falls where there is sound. Check the song, --bpm and --offset.")
    return charts if request.crossovers else without_crossovers(selection, charts, mel, request.seed)


def _in_words(timing: "Timing") -> str:
    tempos = [tempo for _, tempo in timing.bpms]
    if len(tempos) == 1:
        return f"{tempos[0]:.3f} BPM, offset {timing.offset:.3f} s"
    return f"{min(tempos):.1f} to {max(tempos):.1f} BPM in {len(tempos)} parts, offset {timing.offset:.3f} s"


def _check_options(request: Request) -> None:
    bpm, offset = request.bpm, request.offset
    if not 1 <= request.meters[0] <= request.meters[-1] <= 20:
        raise CourseError("--meter takes whole numbers from 1 to 20. Try --meter 2 4 6 8 10.")
    if bpm is not None and not 40 <= bpm <= 400:
        raise CourseError("--bpm takes a tempo from 40 to 400. Leave it out to have the tempo found.")
    if offset is not None and (bpm is None or not -600 <= offset <= 600):
        raise CourseError(
            "--offset takes seconds, from -600 to 600, and needs --bpm. Leave it out to have it found."
        )


def _check_folder(out: Path, overwrite: bool) -> None:
    if out.exists() and not out.is_dir():
        raise CourseError(f"{out}: is a file, and --out names a folder. Choose another --out.")
    # The games read one simfile from a folder, so a new one would also hide one of another name.
    simfiles = [path for path in out.glob("*") if path.suffix.lower() in (".sm", ".ssc")]
    if simfiles and not overwrite:
        raise CourseError(f"{simfiles[0]}: already exists. Choose another --out, or add --overwrite.")
