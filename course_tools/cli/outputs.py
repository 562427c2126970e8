"""Keeping two commands from writing the same files."""

import hashlib
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from course_lib.errors import CourseError
from course_lib.files import refuse_to_overwrite
from course_lib.settings import cache_folder


@contextmanager
def claimed(paths: Sequence[Path], overwrite: bool) -> Iterator[None]:
    """Hold `paths` for this command alone. Files that exist are refused, unless they are to be overwritten.

    The locks lie in the cache, so that nothing is left among the user's files.
    """
    locks = cache_folder() / "locks"
    with ExitStack() as held:
        for path in paths:
            name = hashlib.sha256(bytes(path.resolve())).hexdigest()[:32]
            try:
                locks.mkdir(parents=True, exist_ok=True)
                held.enter_context(FileLock(locks / name, timeout=0))
            except Timeout:
                raise CourseError(f"{path}: another command is making it. Choose another --out.") from None
            except OSError as error:
                raise CourseError(
                    f"{locks}: cannot be used ({error.strerror}). Set COURSE_CACHE to a folder that you can write to."
                ) from error
        if not overwrite:
            refuse_to_overwrite(*paths)
        yield


def kinds_left_by_last_run(page: Path, name: Path, overwrite: bool) -> list[str]:
    """The suffixes of the optional outputs, called as `name` is, that lie beside a `page` that is to be replaced.

    They are made again with it, or they would go on showing the earlier run.
    """
    if not (overwrite and page.exists()):
        return []
    return [suffix for suffix in (".gif", ".mp4", ".glb") if name.with_suffix(suffix).exists()]
