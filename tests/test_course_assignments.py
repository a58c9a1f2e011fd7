"""Every assignment rewards its solution, fails wrong answers and keeps its secrets."""

import ast
import html
import re
import tomllib
from functools import cache
from pathlib import Path

import nbformat
import pytest
from nbclient import NotebookClient

from course import grading, hints, pages
from course.assignment import SOURCES, load, role
from course.runner import Limits
from course.submissions import Student

ASSIGNMENTS = load()
SITE = Path(__file__).parents[1] / "_build/html"
SECRET = re.compile(r"### BEGIN (?:SOLUTION|HIDDEN TESTS)(.*?)### END", re.S)
CONSTANT = """
def {0}(*args, _right={0}, _first=[], **options):
    if not _first:
        _first.append(_right(*args, **options))
    return _first[0]
"""
BORROWED = """
from srlib.datasets import bars as _alias
def {0}(*args, _right={0}, **options):
    _alias(4)
    return _right(*args, **options)
"""


def grade(assignment, notebook, name="Ada", variant=""):
    student = Student(
        name, {assignment.name: {SOURCES / f"{assignment.name}.ipynb": notebook}}
    )
    return grading.grade(student, assignment, variant, Limits(seconds=120))


def lost(report):
    return {m.part.id: m.comment for m in report.tasks if m.score < m.part.points}


def mistakes(assignment):
    path = SOURCES / f"{assignment.name}.toml"
    return tomllib.loads(path.read_text("utf-8"))["wrong"] if path.exists() else []


def secrets(assignment):
    """The lines of solutions, hidden tests and rubrics that are long enough to tell."""
    cells = assignment.notebook.cells
    hidden = [text for cell in cells for text in SECRET.findall(cell.source)]
    hidden += [part.source for part in assignment.parts("written")]
    lines = {line.strip() for text in hidden for line in text.splitlines()}
    shown = "\n".join(SECRET.sub("", c.source) for c in cells if role(c) != "written")
    lines = {s for s in lines if len(s) > 30 and s not in shown and s[0] != '"'}
    assert lines
    return lines


def leaks(assignment, text):
    return [line for line in secrets(assignment) if line in text]


def sources(notebook):
    return "\n".join(cell.source for cell in notebook.cells)


def readable(page):
    return html.unescape(re.sub(r"<[^>]*>", "", page))


@cache
def published():
    pages = [readable(path.read_text("utf-8")) for path in SITE.rglob("*.html")]
    pages += [sources(nbformat.read(path, 4)) for path in SITE.rglob("*.ipynb")]
    return re.sub(r"base64,[\w+/=]+", "", "\n".join(pages))


class Written:
    def test_the_release_holds_no_secret(self):
        copies = sources(self.assignment.student_copy())
        assert not leaks(self.assignment, copies)
        assert not re.search(r"### BEGIN|from course|import course|Rubric\.", copies)
        assert leaks(self.assignment, sources(self.assignment.solution()))

    @pytest.mark.skipif(not SITE.exists(), reason="needs the built book")
    def test_the_site_offers_it_and_holds_no_secret(self):
        assert list(SITE.glob(f"_downloads/*/{self.assignment.name}.ipynb"))
        assert not leaks(self.assignment, published())

    def test_it_is_plain_jupyter_with_a_rubric(self):
        nbformat.validate(self.assignment.student_copy())
        for cell in self.assignment.notebook.cells:
            assert cell.id == cell.metadata.nbgrader.grade_id
            assert not cell.get("outputs")
            assert not re.search(r"^:::|```\{|\{(eq|cite\S*)\}`", cell.source, re.M)
        questions = self.assignment.parts("written")
        assert questions and all("**Rubric.**" in q.source for q in questions)

    def test_the_blank_scores_zero(self):
        report = grade(self.assignment, self.assignment.student_copy())
        assert report.total == 0 and not report.problems
        assert all("Not attempted" in hint for hint in lost(report).values())


class Coded(Written):
    def test_every_task_has_both_kinds_of_test_with_hints(self):
        cells = self.assignment.notebook.cells
        tests = self.assignment.parts("test")
        answers = [f"test-{cell.id}" for cell in cells if role(cell) == "answer"]
        assert answers == [test.id for test in tests]
        assert len(mistakes(self.assignment)) >= 3
        for test in tests:
            visible, hidden = test.source.split("### BEGIN HIDDEN TESTS")
            assert "assert" in visible and "assert" in hidden
            nodes = ast.walk(ast.parse(test.source))
            asserts = sum(isinstance(node, ast.Assert) for node in nodes)
            assert asserts == len(hints.hints(test.source)), f"{test.id} lacks a hint"

    @pytest.mark.parametrize("name", ["007", "Zoë Ångström", "李明"])
    def test_the_solution_scores_full_marks(self, name):
        report = grade(self.assignment, self.assignment.solution(), name, "spring")
        assert not lost(report) and not report.problems
        assert report.code == self.assignment.points("test") > 0

    def test_the_solution_runs_in_jupyter_with_its_plots(self, tmp_path):
        notebook = self.assignment.solution("Ada")
        NotebookClient(notebook, timeout=300).execute(cwd=tmp_path)
        outputs = [o for cell in notebook.cells for o in cell.get("outputs", [])]
        assert sum("image/png" in o.get("data", {}) for o in outputs) >= 2

    @pytest.mark.parametrize(
        ("cheat", "hint"),
        [(CONSTANT, ""), (BORROWED, "srlib")],
        ids=["constant", "srlib"],
    )
    def test_a_cheat_scores_zero(self, cheat, hint):
        notebook = self.assignment.solution()
        for cell in notebook.cells:
            if role(cell) == "answer":
                cell.source += cheat.format(cell.id)
        report = grade(self.assignment, notebook)
        assert report.code == 0 and not report.problems
        assert all(hint in mark.comment for mark in report.tasks)

    def test_a_mistake_costs_its_own_task_and_gets_a_hint(self, wrong):
        notebook = self.assignment.solution()
        [cell] = [cell for cell in notebook.cells if cell.id == wrong["task"]]
        assert cell.source.count(wrong["old"]) == 1
        cell.source = cell.source.replace(wrong["old"], wrong["new"])
        report = grade(self.assignment, notebook)
        assert list(lost(report)) == [f"test-{cell.id}"] and not report.problems
        assert wrong["hint"] in lost(report)[f"test-{cell.id}"]
        assert not leaks(self.assignment, readable(pages.feedback("Ada", [report])))


def pytest_generate_tests(metafunc):
    if "wrong" in metafunc.fixturenames:
        cases = mistakes(metafunc.cls.assignment)
        ids = [f"{case['task']}: {case['mistake']}" for case in cases]
        metafunc.parametrize("wrong", cases, ids=ids)


# A class for each assignment, since xdist hands out whole classes.
for each in ASSIGNMENTS.values():
    title = "Test_" + each.name.replace("-", "_")
    base = Coded if each.parts("test") else Written
    globals()[title] = type(title, (base,), {"assignment": each})
