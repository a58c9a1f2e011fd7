"""An assignment's source notebook, and the student's copy of it."""

import re
from copy import deepcopy
from dataclasses import dataclass
from pathlib import Path

import nbformat
from nbformat import NotebookNode
from nbgrader import preprocessors, utils
from nbgrader.nbgraderformat import MetadataValidator

SOURCES = Path(__file__).with_name("assignments")
CHECKS = Path(__file__).with_name("checks.py").read_text(encoding="utf-8")
NO_NAME = "Type your name here"


def role(cell: NotebookNode) -> str:
    """One of text, written, given, answer, test and look."""
    if cell.cell_type != "code":
        return "written" if utils.is_solution(cell) else "text"
    if utils.is_solution(cell):
        return "answer"
    if utils.is_grade(cell):
        return "test"
    return "look" if "look" in cell.metadata.get("tags", []) else "given"


@dataclass(frozen=True)
class Part:
    """A test cell or a written question: something that carries points."""

    id: str
    title: str
    points: float
    source: str  # the tests, or the model answer with its rubric
    prompt: NotebookNode  # the last text cell before it


@dataclass(frozen=True)
class Assignment:
    """A source notebook. The id of each cell is also its nbgrader id."""

    name: str
    notebook: NotebookNode

    @property
    def title(self) -> str:
        return self.notebook.cells[0].source.splitlines()[0].lstrip("# ")

    def parts(self, kind: str) -> list[Part]:
        """The cells whose role is ``kind``, each named by the heading above it."""
        parts, title, prompt = [], self.title, self.notebook.cells[0]
        for cell in self.notebook.cells:
            if role(cell) == "text":
                title = [title, *re.findall(r"^##+ (.+)", cell.source, re.M)][-1]
                prompt = cell
            elif role(cell) == kind:
                points = cell.metadata.nbgrader.points
                parts.append(Part(cell.id, title, points, cell.source, prompt))
        return parts

    def points(self, kind: str) -> float:
        return sum(part.points for part in self.parts(kind))

    def solution(self, student: str = NO_NAME, variant: str = "") -> NotebookNode:
        """The whole notebook with one student's data, needing only srlib to run."""
        notebook = deepcopy(self.notebook)
        cells = {cell.id: cell for cell in notebook.cells}
        if "student" in cells:
            cells["student"].source = f"STUDENT = {student!r}\nVARIANT = {variant!r}"
            cells["checks"].source = CHECKS.strip()
            cells["checks"].metadata["jupyter"] = {"source_hidden": True}
        notebook.metadata.course["assignment"] = self.name
        return notebook

    def student_copy(self, student: str = NO_NAME, variant: str = "") -> NotebookNode:
        """The notebook without its solutions, hidden tests, rubrics and outputs."""
        notebook = self.solution(student, variant)
        for step in (
            preprocessors.ClearOutput,
            preprocessors.LockCells,
            preprocessors.ClearSolutions,
            preprocessors.ClearHiddenTests,
        ):
            notebook, _ = step().preprocess(notebook, {})
        for cell in notebook.cells:
            if cell.id == "student":
                cell.metadata["editable"] = True
        return notebook


def load(folder: Path = SOURCES) -> dict[str, Assignment]:
    """Every assignment in the folder, by name and in order."""
    assignments = {}
    for path in sorted(folder.glob("*.ipynb")):
        notebook = nbformat.read(path, 4)
        MetadataValidator().validate_nb(notebook)
        assignments[path.stem] = Assignment(path.stem, notebook)
    return assignments
