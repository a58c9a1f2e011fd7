"""Sphinx extension that puts the students' notebooks, and a table of them, in the book.

The notebooks are made from their sources at each build, so none is ever stale.
"""

import os
import sys
from pathlib import Path
from typing import Any

import nbformat
from sphinx.application import Sphinx

MARKER = "<!-- table of assignments -->"


def insert_table(app: Sphinx, name: str, source: list[str]) -> None:
    if MARKER not in source[0]:
        return
    sys.path.append(str(Path(__file__).parents[2]))
    from course.assignment import load

    app.env.note_reread()
    folder = Path(app.doctreedir) / "assignments"
    folder.mkdir(parents=True, exist_ok=True)
    rows = ["| Notebook | Chapters | Hours | Points |", "|---|---|---|---|"]
    for assignment in load().values():
        path = folder / f"{assignment.name}.ipynb"
        nbformat.write(assignment.student_copy(), path)
        facts = assignment.notebook.metadata.course
        target = Path(os.path.relpath(path, app.srcdir)).as_posix()
        link = f"{{download}}`{assignment.title} </{target}>`"
        points = assignment.points("test") + assignment.points("written")
        rows.append(f"| {link} | {facts.chapters} | {facts.hours} | {points:g} |")
    source[0] = source[0].replace(MARKER, "\n".join(rows))


def setup(app: Sphinx) -> dict[str, Any]:
    app.connect("source-read", insert_table)
    return {"parallel_read_safe": True}
