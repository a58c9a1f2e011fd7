"""The process in which a submission runs. It reports on each cell as that ends."""

import json
import math
import os
import signal
import traceback
from dataclasses import dataclass
from multiprocessing.connection import Connection
from typing import Any

import matplotlib
from IPython.core.interactiveshell import InteractiveShell
from traitlets.config import Config


@dataclass(frozen=True)
class Step:
    """A cell to run. Its role is given, test, or own for one that the student wrote."""

    role: str
    source: str
    label: str


class Shell(InteractiveShell):
    """IPython with no windows, tracebacks or shell commands such as pip install."""

    def _ignore(self, *args: Any, **options: Any) -> None:
        pass

    enable_gui = showtraceback = system = _ignore


def work(steps: list[Step], folder: str, seconds: float, pipe: Connection) -> None:
    os.setsid()
    os.chdir(folder)
    for stream in range(3):
        os.dup2(os.open(os.devnull, os.O_RDWR), stream)
    matplotlib.use("agg")
    config = Config({"HistoryManager": {"enabled": False}})
    shell = Shell.instance(config=config, ipython_dir=folder)
    given: dict[str, Any] = {}  # out of the student's namespace, for the tests' use
    for step in steps:
        signal.alarm(math.ceil(seconds) + 10)  # in case the grader itself is killed
        try:
            if step.role == "own":
                shell.run_cell(step.source).raise_error()
            elif step.role == "given":
                exec(step.source, given)
                shell.push(given)
            else:
                exec(compile(step.source, "<test>", "exec"), shell.user_ns | given)
            report = ["", "", 0]
        except BaseException as error:
            frames = traceback.extract_tb(error.__traceback__)
            line = next((f.lineno for f in frames if f.filename == "<test>"), 0)
            kind = next(c for c in type(error).__mro__ if c.__module__ == "builtins")
            report = [kind.__name__, str(error)[:1000], line]
        pipe.send_bytes(json.dumps(report).encode())
    signal.pause()  # so that the grader can still find this process's children
