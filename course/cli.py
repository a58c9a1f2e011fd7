"""Release the book's assignments to students, and grade what they hand in."""

import argparse
import math
import sys
from collections.abc import Sequence
from pathlib import Path

from course import assignment, commands, submissions
from course.output import Output
from course.runner import Limits

WARNING = (
    "Grading RUNS STUDENTS' CODE with your rights: it can read your files and use your "
    "network. The limits contain accidents, not attacks. Grade in a spare account, a "
    "container or a virtual machine with no network; see book/reference/grading.md."
)


def positive(text: str) -> float:
    if not 0 < float(text) < math.inf:
        raise ValueError(text)
    return float(text)


def parser(names: Sequence[str]) -> argparse.ArgumentParser:
    main = argparse.ArgumentParser(
        "python -m course", description=__doc__, epilog=WARNING
    )
    actions = main.add_subparsers(dest="command", required=True)
    release = actions.add_parser("release", help="write the students' notebooks")
    release.add_argument(
        "--roster",
        type=Path,
        metavar="CSV",
        help="a table with a 'student' column: write a folder for each of them",
    )
    grade = actions.add_parser(
        "grade", help="mark a folder of submissions", description=WARNING
    )
    grade.add_argument(
        "submissions",
        type=Path,
        help="holds a folder for each student, or notebooks named after them",
    )
    for flag, default, unit, meaning in [
        ("--timeout", Limits.seconds, "SECONDS", "time allowed for each cell"),
        ("--memory", Limits.gigabytes, "GB", "memory allowed for each notebook"),
    ]:
        meaning += " (default: %(default)s)"
        grade.add_argument(
            flag, type=positive, default=default, metavar=unit, help=meaning
        )
    for action, folder in [(release, "release"), (grade, "graded")]:
        add = action.add_argument
        add("-o", "--output", type=Path, default=folder, help=f"(default: {folder})")
        add("--variant", default="", metavar="WORD", help="each word gives new data")
        add("--force", action="store_true", help="replace edited files, but not marks")
        add(
            "--only",
            action="append",
            choices=names,
            metavar="NAME",
            help="this assignment alone, such as 01-aliasing; may be repeated",
        )
    return main


def main(arguments: Sequence[str] | None = None) -> int:
    known = assignment.load()
    options = parser(list(known)).parse_args(arguments)
    try:
        if options.command == "release":
            output = Output(options.output, options.variant, force=options.force)
            chosen = [a for a in known.values() if a.name in (options.only or known)]
            commands.release(chosen, output, options.variant, options.roster)
        else:
            _grade(options, known)
    except (OSError, ValueError) as error:
        print(f"error: {error}", file=sys.stderr)
        return 1
    return 0


def _grade(
    options: argparse.Namespace, known: dict[str, assignment.Assignment]
) -> None:
    folder = options.submissions.resolve()
    if options.output.resolve().is_relative_to(folder):
        raise ValueError(f"choose an output folder (-o) outside {folder}")
    students = submissions.find(folder, known)
    names = options.only or {
        name for s in students for name in [*s.notebooks, *dict(s.problems)] if name
    }
    if not students or not names:
        raise ValueError(f"{folder} holds no notebook of any assignment")
    chosen = [a for a in known.values() if a.name in names]
    output = Output(options.output, f"{folder} {options.only}", force=options.force)
    limits = Limits(options.timeout, options.memory)
    commands.grade(chosen, students, output, options.variant, limits)
