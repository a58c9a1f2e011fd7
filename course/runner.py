"""Run cells in another process, and carry on past any that hang or kill it."""

import builtins
import json
import multiprocessing
import os
import signal
import tempfile
import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from multiprocessing.connection import Connection

import psutil

from course.worker import Step, work

# A fork of a process that has these loaded starts far sooner than a Jupyter kernel.
PRELOAD = ["course.worker", "srlib.viz", "scipy.signal", "skimage.data"]


@dataclass(frozen=True)
class Limits:
    seconds: float = 30  # for each cell
    gigabytes: float = 2


@dataclass(frozen=True)
class Outcome:
    """How a cell ended. Student code can choose ``message``, so never publish it."""

    error: str = ""  # the name of a built-in exception
    message: str = ""
    line: int = 0
    stopped: str = ""  # why the process ended, if it did


def run(steps: list[Step], limits: Limits) -> list[Outcome]:
    """One outcome a step. When a step stops the process, start again without it."""
    outcomes: dict[int, Outcome] = {}
    while len(outcomes) < len(steps):
        due = [
            index
            for index, step in enumerate(steps)
            if index not in outcomes
            or (step.role != "test" and not outcomes[index].stopped)
        ]
        outcomes.update(zip(due, list(_attempt([steps[i] for i in due], limits))))
    return [outcomes[index] for index in range(len(steps))]


def _attempt(steps: list[Step], limits: Limits) -> Iterator[Outcome]:
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(PRELOAD)
    reader, writer = context.Pipe(duplex=False)
    with reader, tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        child = context.Process(
            target=work, args=(steps, folder, limits.seconds, writer)
        )
        with writer:
            child.start()
        family = [psutil.Process(child.pid)]
        try:
            for _ in steps:
                yield (outcome := _wait(reader, family, limits))
                if outcome.stopped:
                    break
        finally:
            _add_children(family)
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(family[0].pid, signal.SIGKILL)
            for process in family:
                with suppress(psutil.Error):
                    process.kill()
            child.join()


def _wait(reader: Connection, family: list[psutil.Process], limits: Limits) -> Outcome:
    deadline = time.monotonic() + limits.seconds
    while not reader.poll(0.1):
        _add_children(family)
        if time.monotonic() > deadline:
            return Outcome(stopped=f"ran for more than {limits.seconds:g} s")
        if sum(map(_memory, family)) > limits.gigabytes * 2**30:
            return Outcome(stopped=f"used more than {limits.gigabytes:g} GB of memory")
    try:
        error, message, line = json.loads(reader.recv_bytes(20_000))
        known = not error or hasattr(builtins, error)
        return Outcome(error if known else "Exception", str(message), int(line))
    except EOFError, OSError, TypeError, ValueError:
        return Outcome(stopped="crashed Python")


def _add_children(family: list[psutil.Process]) -> None:
    with suppress(psutil.Error):
        family += set(family[0].children(recursive=True)) - set(family)


def _memory(process: psutil.Process) -> int:
    try:
        return process.memory_info().rss
    except psutil.Error:
        return 0
