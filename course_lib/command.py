"""Running a command line: how it reports a mistake, and how it stops."""

import _thread
import contextlib
import io
import os
import signal
import sys
import threading
from collections.abc import Iterator
from typing import Any

import typer

from course_lib.errors import CourseError, each_warning_once


def run_app(app: typer.Typer, name: str | None = None) -> None:
    """Run a command line. A mistake that the user can mend is a message, not a traceback."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="replace")  # a name that the console cannot show is no reason to stop
    try:
        with _insistent_ctrl_c(), _orderly_termination(), each_warning_once():
            app(prog_name=name)
    except CourseError as error:
        print(f"error: {error}", file=sys.stderr)
        sys.exit(1)


@contextlib.contextmanager
def _insistent_ctrl_c() -> Iterator[None]:
    """Ctrl-C ends the command with status 130, even where a library's import or a callback from C swallows it."""
    pressed, over, usual_hook = threading.Event(), threading.Event(), sys.unraisablehook

    class CtrlC(KeyboardInterrupt):
        def __del__(self) -> None:
            if not over.is_set():  # it was dropped. Press again, from a thread, so that it lands elsewhere
                _thread.start_new_thread(_thread.interrupt_main, ())

    def stop(*_: Any) -> None:
        pressed.set()
        if not over.is_set():
            raise CtrlC

    usual_handler = signal.getsignal(signal.SIGINT)
    if usual_handler is signal.default_int_handler:  # a job in the background goes on ignoring it
        signal.signal(signal.SIGINT, stop)
    sys.unraisablehook = lambda lost: None if lost.exc_type is CtrlC else usual_hook(lost)
    try:
        yield
    finally:
        over.set()
        sys.unraisablehook = usual_hook
        signal.signal(signal.SIGINT, usual_handler)
        if pressed.is_set():
            sys.exit(130)


@contextlib.contextmanager
def _orderly_termination() -> Iterator[None]:
    """SIGTERM and a closed terminal unwind the command, as Ctrl-C does, so that no half-written file stays."""
    command = os.getpid()

    def stop(number: int, _: Any) -> None:
        signal.signal(number, signal.SIG_DFL)  # a second one ends it at once
        if os.getpid() != command:  # a forked worker has nothing of its own to unwind
            signal.raise_signal(number)
        sys.exit(128 + number)

    endings = [getattr(signal, name) for name in ("SIGTERM", "SIGHUP") if hasattr(signal, name)]
    handled = [number for number in endings if signal.getsignal(number) == signal.SIG_DFL]
    for number in handled:
        signal.signal(number, stop)
    try:
        yield
    finally:
        for number in handled:
            signal.signal(number, signal.SIG_DFL)
