"""Find out who handed in what."""

import re
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

import nbformat
from nbformat import NotebookNode

from course.assignment import Assignment

LEARNING_PLATFORMS = [
    r"(?P<name>.+)_(?P<id>\d+)_assignsubmission_",  # Moodle
    r".+?_(?P<name>[^_]+)_attempt_\d{4}-",  # Blackboard
    r"(?P<name>[^_]+)_(?:LATE_|late_)?(?P<id>\d+)_\d+_",  # Canvas
]


@dataclass
class Student:
    """The notebooks found for each assignment, and what was amiss with the rest."""

    name: str
    notebooks: dict[str, dict[Path, NotebookNode]] = field(default_factory=dict)
    problems: list[tuple[str, str]] = field(default_factory=list)  # (assignment, text)


def find(folder: Path, assignments: dict[str, Assignment]) -> list[Student]:
    """Read a folder that holds a folder for each student, or files named after them."""
    if not folder.is_dir():
        raise ValueError(f"{folder} is not a folder; if it is an archive, unpack it")
    students: dict[str, Student] = {}
    others: dict[str, list[str]] = {}
    for path in sorted(folder.rglob("*")):
        parts = [p for p in path.relative_to(folder).parts if p not in assignments]
        if not parts or any(p.startswith((".", "__MACOSX")) for p in parts):
            continue
        loose = len(parts) == 1 and not path.is_dir()
        name = _owner(parts[0], assignments, loose)
        student = students.setdefault(name, Student(name))
        if ".ipynb" in path.name.lower() and not path.is_dir():
            _add(student, path, assignments)
        elif not path.is_dir():
            others.setdefault(name, []).append(path.name)
    for student in students.values():
        if not student.notebooks and not student.problems:
            found = ", ".join(others.get(student.name, ["an empty folder"])[:5])
            student.problems.append(("", f"There is no .ipynb file, only {found}."))
    return list(students.values())


def _owner(entry: str, assignments: Iterable[str], loose: bool) -> str:
    entry = unicodedata.normalize("NFC", entry.encode(errors="replace").decode())
    for pattern in LEARNING_PLATFORMS:
        if match := re.match(pattern, entry):
            number = match.groupdict().get("id")  # tells namesakes apart
            return f"{match['name']} ({number})" if number else match["name"]
    if not loose:
        return entry
    stem = Path(entry).stem
    names = "|".join(map(re.escape, assignments))
    rest = re.sub(rf"({names})( ?\(\d+\))?", "", stem, flags=re.I)
    return rest.strip(" _-") or stem


def _add(student: Student, path: Path, assignments: dict[str, Assignment]) -> None:
    named = next((name for name in assignments if name in path.name.lower()), "")
    if path.is_symlink() or not path.is_file():
        student.problems.append((named, f"{path.name} is not an ordinary file."))
        return
    try:
        notebook = _read(path)
    except Exception:  # nbformat raises many kinds, and none may stop the others
        problem = f"{path.name} is damaged: it cannot be read as a notebook."
        student.problems.append((named, problem))
        return
    if name := _recognise(notebook, assignments) or named:
        student.notebooks.setdefault(name, {})[path] = notebook
    else:
        student.problems.append(("", f"{path.name} is not one of the assignments."))


def _read(path: Path) -> NotebookNode:
    """What grading needs of a notebook. Outputs and points are never trusted."""
    stored = nbformat.convert(nbformat.reader.reads(path.read_text("utf-8-sig")), 4)
    cells = [
        {
            "id": str(c.metadata.get("nbgrader", {}).get("grade_id") or c.get("id")),
            "cell_type": c.cell_type,
            "source": c.source.encode(errors="replace").decode(),
        }
        for c in stored.cells
    ]
    name = str(stored.metadata.get("course", {}).get("assignment"))
    return nbformat.from_dict({"cells": cells, "assignment": name})


def _recognise(notebook: NotebookNode, assignments: dict[str, Assignment]) -> str:
    if notebook.assignment in assignments:
        return notebook.assignment
    text = "\n".join(cell.source for cell in notebook.cells)
    return next((a.name for a in assignments.values() if f"# {a.title}" in text), "")
