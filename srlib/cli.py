"""The ``srlib`` command: its subcommands, and how it reports trouble."""

import argparse
import contextlib
import io
import os
import shlex
import sys
import warnings
from collections.abc import Sequence
from importlib import import_module
from typing import Any, NoReturn

import srlib

COMMANDS = {
    "resolve": "make one sharp picture from a burst or a clip",
    "video": "make a sharper clip from a clip",
    "plan": "how many frames, which shifts and what factor",
}


class _Parser(argparse.ArgumentParser):
    def __init__(self, **settings: Any) -> None:
        super().__init__(**settings, suggest_on_error=True)

    def error(self, message: str) -> NoReturn:
        _say("error", f"{message} (see {self.prog} --help)")
        self.exit(2)


def main(argv: Sequence[str] | None = None) -> int:
    """Run the command, and return its exit status.

    The status is 0 for success, 1 for bad input, 2 for a bad command line and 130 for
    an interruption. A failure prints one line, so warnings wait until the end.
    """
    parser = _Parser(prog="srlib", description=srlib.__doc__)
    parser.add_argument(
        "--version", action="version", version=f"srlib {srlib.__version__}"
    )
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    argv = sys.argv[1:] if argv is None else argv
    for name, summary in COMMANDS.items():
        command = commands.add_parser(name, help=summary)
        if name in argv:  # so that --help and --version need not load SciPy
            import_module(f"srlib.commands.{name}").add_arguments(command)
    if isinstance(sys.stdout, io.TextIOWrapper):  # file names may be in any alphabet
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        args = parser.parse_args(argv)
        args.line = shlex.join(["srlib", *argv])
    except SystemExit as stop:
        return int(stop.code or 0)

    try:
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always", UserWarning)
            args.run(args)
            sys.stdout.flush()
    except KeyboardInterrupt:
        _say("error", "interrupted")
        return 130
    except BrokenPipeError:  # the reader, such as head, has seen enough
        with contextlib.suppress(OSError):
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except MemoryError:
        _say("error", "out of memory; crop the frames, use fewer, or lower the factor")
        return 1
    except (ValueError, OSError, ModuleNotFoundError) as error:
        if isinstance(error, OSError) and error.filename and error.strerror:
            _say("error", f"cannot open {error.filename}: {error.strerror}")
        else:
            _say("error", str(error))
        return 1
    for message in dict.fromkeys(str(warning.message) for warning in caught):
        _say("warning", message)
    return 0


def _say(kind: str, message: str) -> None:
    print(f"srlib: {kind}: {' '.join(message.splitlines())}", file=sys.stderr)
