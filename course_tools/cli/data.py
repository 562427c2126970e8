"""`course data`."""

from pathlib import Path
from typing import Annotated

import typer

from course_lib import settings
from course_lib.data.catalogue import DataSet, catalogue
from course_lib.errors import CourseError, warn
from course_tools.cli.options import Overwrite

app = typer.Typer(help="See which recordings are here, download them, or pass them on.", no_args_is_help=True)
Names = Annotated[list[str] | None, typer.Argument(help="Data sets; the default is all.")]


@app.command()
def status() -> None:
    """Say where each data set is. Downloads nothing."""
    from course_lib.data.tiers import on_disk

    for data_set in catalogue().values():
        folder = on_disk(data_set)
        where = f"recorded, in {folder}" if folder else "not here: studio data stands in until it is fetched"
        print(f"{data_set.name}: {data_set.about} ({data_set.megabytes:.0f} MB)\n  {where}")


@app.command()
def fetch(names: Names = None) -> None:
    """Download recordings into the cache, and check them."""
    _fetched(names)


@app.command()
def pack(
    archive: Annotated[Path, typer.Argument(metavar="ARCHIVE.zip", help="The file to write.")],
    names: Names = None,
    overwrite: Overwrite = False,
) -> None:
    """Put recordings into one archive for a class, downloading them first if need be."""
    from course_lib.data import archive as archives
    from course_lib.files import refuse_to_overwrite

    if archive.suffix.lower() != ".zip":
        raise CourseError(f"{archive}: the archive's name comes first, and ends in .zip.")
    if not overwrite:
        refuse_to_overwrite(archive)
    archives.pack(_fetched(names), archive)
    print(
        f"Wrote {archive} ({archive.stat().st_size / 1e6:.0f} MB). `course data install` on it needs no network."
    )


@app.command()
def install(archive: Annotated[Path, typer.Argument(help="A zip file from `course data pack`.")]) -> None:
    """Copy the recordings in an archive into the cache, and check them."""
    from course_lib.data import archive as archives

    short = archives.install(archive, catalogue().values(), settings.cache_folder())
    for name in (name for name, count in short.items() if not count):
        print(f"{name}: ready in {settings.cache_folder()}")
    parts = ", ".join(f"{name} lacks {count} files" for name, count in short.items() if count)
    if parts and all(short.values()):
        raise CourseError(
            f"{archive}: it completes no data set ({parts}). Run `course data fetch` for the rest."
        )
    if parts:
        warn(f"{archive}: {parts}. `course data fetch` gets them.")


def _fetched(names: list[str] | None) -> dict[DataSet, Path]:
    """The folder of each named set. One that cannot be had does not keep the others from being fetched."""
    from course_lib.data.download import download
    from course_lib.data.tiers import on_disk

    if unknown := [name for name in names or [] if name not in catalogue()]:
        raise CourseError(
            f"There is no data set called {unknown[0]!r}. Choose from: {', '.join(catalogue())}."
        )
    folders, failures = {}, []
    for data_set in (catalogue()[name] for name in names or catalogue()):
        try:
            if (folder := on_disk(data_set)) is None:
                if settings.offline():
                    raise CourseError(
                        f"{data_set.name}: COURSE_OFFLINE forbids downloads. Unset it and try again."
                    )
                download(data_set, folder := settings.cache_folder())
            folders[data_set] = folder
            print(f"{data_set.name}: ready in {folder}")
        except CourseError as error:
            failures.append(str(error))
    if failures:
        raise CourseError("\n".join(failures))
    return folders
