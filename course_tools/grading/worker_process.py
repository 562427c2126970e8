"""The grader's side of `worker.py`: starting it, sending it a task, watching that, and clearing up afterwards."""

import contextlib
import json
import os
import queue
import secrets
import shutil
import signal
import subprocess
import sys
import tempfile
import threading
import time
from dataclasses import asdict
from pathlib import Path
from typing import IO, Any

import psutil

from course_tools.grading import sandbox
from course_tools.grading.conditions import Conditions
from course_tools.grading.limits import POLL, Limits, Watch
from course_tools.grading.scratch import ComputerFault, require_room, scratch_faults

START_UP = Limits(seconds=600, megabytes=8000)  # for importing a chapter, which no answer is charged for
LONGEST_REPLY = 2**23  # bytes
CRASHED = "it ended the process that was running it."


class Stopped(Exception):
    """A task gave no result. The message is advice for the student."""


class Raised(Stopped):
    """The same, where the message has the words of an error, which the student's code may have chosen."""


class Interrupted(Exception):
    """The whole batch is ending."""


class WorkerProcess:
    """Whatever comes from the worker is only ever read as JSON."""

    def __init__(self, conditions: Conditions) -> None:
        self.ending, self.gone = conditions.ending, threading.Event()
        self.user, self.forks = conditions.user, conditions.forks
        self.chapter, self.last_words, self.sound = "", "", True
        self.used = False  # whether a student's code has run in the worker itself
        self.imported: set[str] = set()  # the chapters of which it has all the imports
        self.own: set[psutil.Process] = set()  # the worker, and what it runs inside
        self.resting_memory = 0
        require_room()
        with scratch_faults():
            self.folder = Path(tempfile.mkdtemp(prefix="course-grade-"))
        if self.user is not None:
            os.chown(self.folder, self.user, self.user)
        self.process = psutil.Popen(
            sandbox.python(self.folder, conditions.sandboxed, "-m", f"{__package__}.worker"),
            env=sandbox.environment(self.folder),
            cwd=self.folder,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            start_new_session=True,  # Ctrl-C is the grader's to deal with, and must not fail an answer
            creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
        )
        self.lines: queue.Queue[bytes] = queue.Queue(maxsize=8)
        self.reader = threading.Thread(target=self._listen, args=(self.process.stdout,), daemon=True)
        self.reader.start()

    def load(self, chapter: str, task: str, arguments: dict[str, Any]) -> None:
        """Run a task that loads `chapter` into the worker itself, and take note of the worker as it then is."""
        reply = self._exchange(task, arguments, START_UP, fork=False, user=None)
        self.forks = self.forks and reply["threads"] == 1
        self.chapter, self.own = chapter, set(self._family())
        with contextlib.suppress(psutil.Error):
            self.resting_memory = max(process.memory_info().rss for process in self.own)

    def run(self, task: str, arguments: dict[str, Any], limits: Limits) -> Any:
        """The result of a task that has a student's code in it."""
        try:
            return self._exchange(task, arguments, limits, self.forks, self.user)["result"]
        finally:
            self.used = not self.forks

    def _exchange(
        self, task: str, arguments: dict[str, Any], limits: Limits, fork: bool, user: int | None
    ) -> dict[str, Any]:
        ticket, content = secrets.token_hex(8), json.dumps(arguments).encode()
        request = {
            "ticket": ticket,
            "task": task,
            "size": len(content),
            "fork": fork,
            "user": user,
            "limits": asdict(limits),
        }
        self.sound = False
        with contextlib.suppress(OSError):  # a worker that has gone is noticed below
            self.process.stdin.write(json.dumps(request).encode() + b"\n" + content)
            self.process.stdin.flush()
        reply, breach = self._await(ticket, Watch(limits, self.folder, self.resting_memory), fork)
        left_running = fork and set(self._family()) - self.own
        self.sound = self._emptied() and bool(reply.get("sound")) and not left_running
        require_room()  # without which the task may have failed through no fault of its own
        if self.chapter and not (self.used or breach or "started" in reply):
            raise ComputerFault(
                "A process for an answer could not be started, so nothing more is marked. "
                "Free some memory and some space in the temporary folder, or give a smaller --jobs."
            )
        if "result" in reply and not breach:
            return {"threads": 0} | reply
        if "error" in reply and not breach:
            raise Raised(f"it raised {reply['error']}")
        raise Stopped(breach or CRASHED)

    def close(self) -> None:
        if self.sound:
            with contextlib.suppress(OSError):
                self.process.stdin.close()  # which asks it to leave
            self.gone.wait(timeout=5)
        _kill(self._family())
        if sys.platform != "win32":
            with contextlib.suppress(OSError):
                os.killpg(self.process.pid, signal.SIGKILL)  # the group that the worker was started as
        self.process.wait()
        self.gone.set()
        with contextlib.suppress(OSError):
            self.process.stdin.close()
        self._emptied()
        shutil.rmtree(self.folder, ignore_errors=True)

    def _await(self, ticket: str, watch: Watch, fork: bool) -> tuple[dict[str, Any], str]:
        """The task's replies, merged, and the cap that it broke, if any."""
        reply: dict[str, Any] = {}
        breach, patience, next_look = "", 50, time.monotonic() + POLL
        while "ended" not in reply and patience and not (self.gone.is_set() and self.lines.empty()):
            if self.ending.is_set():
                raise Interrupted
            with contextlib.suppress(queue.Empty):
                reply |= self._decoded(self.lines.get(timeout=max(0, next_look - time.monotonic())), ticket)
            if time.monotonic() >= next_look:
                working = [process for process in self._family() if not fork or process not in self.own]
                if breach := breach or watch.look(working):
                    _kill(working)
                    patience -= 1
                next_look = time.monotonic() + POLL
        return reply, breach

    def _decoded(self, line: bytes, ticket: str) -> dict[str, Any]:
        with contextlib.suppress(ValueError, RecursionError):
            message = json.loads(line)
            return message if isinstance(message, dict) and message.get("ticket") == ticket else {}
        self.last_words = (self.last_words + line.decode(errors="replace"))[-500:]
        return {}

    def _listen(self, replies: IO[bytes]) -> None:
        with replies:
            while not self.gone.is_set() and (line := replies.readline(LONGEST_REPLY)):
                while line.strip() and not self.gone.is_set():
                    with contextlib.suppress(queue.Full):
                        self.lines.put(line, timeout=POLL)
                        break
        self.gone.set()

    def _family(self) -> list[psutil.Process]:
        try:
            return [self.process, *self.process.children(recursive=True)]
        except psutil.Error:
            return []

    def _emptied(self) -> bool:
        """Clear the worker's folder, and say whether nothing is left for the next task to find."""
        with contextlib.suppress(OSError, RecursionError):
            self.folder.chmod(0o700)
            for path in self.folder.iterdir():
                shutil.rmtree(path) if path.is_dir() and not path.is_symlink() else path.unlink()
            return True
        return False


def _kill(processes: list[psutil.Process]) -> None:
    for process in processes:
        with contextlib.suppress(psutil.Error):
            process.kill()
