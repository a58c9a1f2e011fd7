"""Marks that a person gives to written answers. Their files are never rewritten."""

import hashlib
import re
from dataclasses import dataclass
from itertools import count
from pathlib import Path

from course import tables
from course.grading import Mark, Report

HEADER = ["student", "assignment", "question", "mark", "out_of", "comment", "key"]


@dataclass(frozen=True)
class Entry:
    score: float | None
    comment: str
    place: str


def key(report: Report, mark: Mark) -> str:
    """Names one answer in a way that no spreadsheet takes for a number or a date."""
    words = [report.student, report.assignment.name, mark.part.id, mark.answer]
    return "k" + hashlib.sha256("\n".join(words).encode()).hexdigest()[:10]


def read(folder: Path) -> dict[str, Entry]:
    """The rows of every ``marks*.csv`` in the folder, by key."""
    entries: dict[str, Entry] = {}
    for path in sorted(folder.glob("marks*.csv")):
        for number, row in tables.read(path, "mark", "out_of", "key").items():
            place, name = f"{path}, row {number}", row["key"].lower()
            if not name and not row["mark"]:
                continue
            if not re.fullmatch(r"k[0-9a-f]{10}", name):
                raise ValueError(
                    f"{place}: {name!r} is not a key; copy it from answers.html, and "
                    "put quotes round any value that has a comma in it"
                )
            entry = Entry(_score(row["mark"], place), row.get("comment", ""), place)
            earlier = entries.get(name)
            if earlier is None or earlier.score is None:
                entries[name] = entry
            elif entry.score not in (None, earlier.score):
                raise ValueError(f"{place} and {earlier.place} give different marks")
    return entries


def _score(text: str, place: str) -> float | None:
    if text and not re.fullmatch(r"\d+([.,]\d*)?|[.,]\d+", text):
        raise ValueError(f"{place}: the mark {text!r} is not a number such as 2.5")
    return float(text.replace(",", ".")) if text else None


def merge(reports: list[Report], entries: dict[str, Entry]) -> list[str]:
    """Give the reports their marks. Returns the places of marks that fit no answer."""
    unused = dict(entries)
    for report in reports:
        for mark in report.written:
            if entry := unused.pop(key(report, mark), None):
                if (entry.score or 0) > mark.part.points:
                    raise ValueError(
                        f"{entry.place}: the mark {entry.score:g} is more than the "
                        f"question's {mark.part.points:g} points"
                    )
                mark.score, mark.comment = entry.score, entry.comment
    return [entry.place for entry in unused.values() if entry.score is not None]


def request(folder: Path, reports: list[Report], entries: dict[str, Entry]) -> None:
    """Start a new file for the answers that no file lists yet."""
    rows = [
        [r.student, r.assignment.name, m.part.id, "", m.part.points, "", key(r, m)]
        for r in reports
        for m in r.written
        if m.answer and key(r, m) not in entries
    ]
    if rows:
        paths = (folder / f"marks{f'-{n}' if n > 1 else ''}.csv" for n in count(1))
        path = next(path for path in paths if not path.exists())
        path.write_bytes(tables.dumps(HEADER, rows).encode())
