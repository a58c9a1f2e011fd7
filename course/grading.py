"""Mark one student's work on one assignment."""

from dataclasses import dataclass, field
from itertools import takewhile
from pathlib import Path

from nbformat import NotebookNode

from course.assignment import Assignment, Part, role
from course.hints import explain, mishap
from course.runner import Limits, run
from course.submissions import Student
from course.worker import Step


@dataclass
class Mark:
    part: Part
    score: float | None  # None until a person has marked it
    comment: str = ""
    answer: str = ""


@dataclass
class Report:
    student: str
    assignment: Assignment
    path: Path | None = None
    tasks: list[Mark] = field(default_factory=list)
    written: list[Mark] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)

    @property
    def code(self) -> float:
        return sum(mark.score or 0 for mark in self.tasks)

    @property
    def prose(self) -> float | None:
        scores = [mark.score for mark in self.written if mark.score is not None]
        return sum(scores) if len(scores) == len(self.written) else None

    @property
    def total(self) -> float | None:
        return None if self.prose is None else self.code + self.prose

    @property
    def out_of(self) -> float:
        return sum(mark.part.points for mark in self.tasks + self.written)


def grade(
    student: Student, assignment: Assignment, variant: str, limits: Limits
) -> Report:
    """Run the student's own cells among the source's tests, and collect answers."""
    report = Report(student.name, assignment)
    report.problems = [p for n, p in student.problems if n in ("", assignment.name)]
    found = student.notebooks.get(assignment.name, {})
    if not found:
        report.problems.append("No notebook could be graded for this assignment.")
        report.tasks = [Mark(part, 0) for part in assignment.parts("test")]
        report.written = [Mark(part, 0) for part in assignment.parts("written")]
        return report

    blank = assignment.student_copy()
    report.path = path = _choose(found, blank)
    if len(found) > 1:
        report.problems.append(f"Of {len(found)} notebooks, {path.name} was graded.")
    elif assignment.name not in path.name:
        report.problems.append(f"{path.name} was graded as {assignment.name}.")
    cells = _identify(found[path], blank)
    _test(report, _steps(cells, assignment, student.name, variant), limits)
    for part in assignment.parts("written"):
        answer = _answer(cells, part, blank)
        comment = "" if answer else "No answer was found."
        report.written.append(Mark(part, None if answer else 0, comment, answer))
    return report


def _choose(found: dict[Path, NotebookNode], blank: NotebookNode) -> Path:
    """The copy with the fewest untouched answers, and of those the newest."""
    stubs = {c.source for c in blank.cells if role(c) in ("answer", "written")}

    def merit(path: Path) -> tuple[int, float]:
        return -sum(c.source in stubs for c in found[path].cells), path.stat().st_mtime

    return max(found, key=merit)


def _identify(notebook: NotebookNode, blank: NotebookNode) -> list[NotebookNode]:
    """The cells, with ids restored where an editor lost them or copied them."""
    locked = {c.source: c.id for c in blank.cells if not c.metadata.nbgrader.solution}
    taken = {locked[c.source] for c in notebook.cells if c.source in locked}
    cells = []
    for cell in notebook.cells:
        name = locked.get(cell.source, "" if cell.id in taken else cell.id)
        taken.add(name)
        cells.append(NotebookNode(cell, id=name))
    return cells


def _steps(
    cells: list[NotebookNode], assignment: Assignment, student: str, variant: str
) -> list[Step]:
    source = assignment.solution(student, variant).cells
    # A given cell that was edited, say to add an import, also runs as the student's.
    given = {cell.source for cell in source if role(cell) == "given"}
    skipped = {"student"} | {cell.id for cell in source if role(cell) == "look"}
    tests = {p.id: Step("test", p.source, p.id) for p in assignment.parts("test")}
    if not tests:
        return []
    steps = [
        Step("given", c.source, "A given cell") for c in source if role(c) == "given"
    ]
    for number, cell in enumerate(cells, 1):
        if cell.id in tests:
            steps.append(tests.pop(cell.id))
        elif cell.id in skipped or cell.source in given:
            continue
        elif cell.cell_type == "code":
            start = cell.source.strip().partition("\n")[0][:40]
            steps.append(Step("own", cell.source, f"Cell {number} ({start})"))
    return steps + list(tests.values())


def _test(report: Report, steps: list[Step], limits: Limits) -> None:
    results = list(zip(steps, run(steps, limits)))
    for step, outcome in results:
        failed = mishap(outcome) or outcome.error not in ("", "NotImplementedError")
        if step.role != "test" and failed:
            what = mishap(outcome) or f"raised {outcome.error}"
            report.problems.append(f"{step.label} {what}.")
    tested = {step.label: outcome for step, outcome in results if step.role == "test"}
    for part in report.assignment.parts("test"):
        hint = explain(tested[part.id], part.source)
        report.tasks.append(Mark(part, 0 if hint else part.points, hint))
        if what := mishap(tested[part.id]):
            report.problems.append(f"{part.title}: the code {what}.")


def _answer(cells: list[NotebookNode], part: Part, blank: NotebookNode) -> str:
    """The answer cell, with any cells that the student put before or after it."""
    ids = [cell.id for cell in cells]
    others = {cell.id for cell in blank.cells} - {part.id, part.prompt.id}
    stub = next(cell.source for cell in blank.cells if cell.id == part.id)
    texts = {}
    for start in (ids.index(i) for i in (part.prompt.id, part.id) if i in ids):
        for i in takewhile(lambda i: ids[i] not in others, range(start, len(ids))):
            if cells[i].source != part.prompt.source:
                texts[i] = cells[i].source.replace(stub, "").strip()
    return "\n\n".join(text for text in texts.values() if text)
