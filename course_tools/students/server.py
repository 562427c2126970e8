"""The extension with which `course lab` starts JupyterLab. It tells the start page the latest points."""

import asyncio
import functools
from pathlib import Path
from typing import Any

from jupyter_server.base.handlers import JupyterHandler
from jupyter_server.utils import url_path_join
from tornado import web

from course_tools.students.progress import answers_in, progress_of
from course_tools.students.start_page import ROUTE, as_html, as_markdown


@functools.lru_cache(maxsize=1)
def _table(folder: Path, changed: frozenset[tuple[Path, int]]) -> str:
    return as_html(as_markdown(progress_of(folder)))


class ProgressHandler(JupyterHandler):
    @web.authenticated
    async def get(self) -> None:
        folder = Path(self.settings["course_folder"])
        files = [*folder.glob("[!.]*.ipynb"), *folder.glob("*.py"), *answers_in(folder).glob("[!.]*")]
        changed = frozenset((path, path.stat().st_mtime_ns) for path in files if path.exists())
        self.finish(await asyncio.to_thread(_table, folder, changed))


def _load_jupyter_server_extension(server: Any) -> None:
    server.web_app.settings["course_folder"] = server.root_dir
    server.web_app.add_handlers(".*$", [(url_path_join(server.base_url, ROUTE), ProgressHandler)])


def _jupyter_server_extension_points() -> list[dict[str, str]]:
    return [{"module": __name__}]
