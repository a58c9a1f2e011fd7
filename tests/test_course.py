"""The release and grade commands, on a class that does everything wrong."""

import csv
import html
import io
from contextlib import redirect_stdout
from types import SimpleNamespace

import nbformat
import numpy as np
import psutil
import pytest

import srlib
from course import assignment, marks, output, runner, submissions
from course.checks import close, own, seeded
from course.cli import main
from course.worker import Step

KNOWN = assignment.load()
FIRST = KNOWN["01-aliasing"]
FILE, FULL = "01-aliasing.ipynb", FIRST.points("test")
BUT_ONE = FULL - FIRST.parts("test")[0].points


def work(fold=None, advice="My answer."):
    """The student's copy, solved, perhaps with another body for the first task."""
    notebook = FIRST.student_copy()
    for cell, solved in zip(notebook.cells, FIRST.notebook.cells):
        if assignment.role(cell) == "answer":
            cell.source = solved.source
        if cell.id == "fold" and fold:
            cell.source = f"import ctypes, os, sys\ndef fold(f):\n    {fold}"
        if cell.id == "advice":
            cell.source = advice
    return notebook


def save(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(content if isinstance(content, str) else nbformat.writes(content))


def table(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return {row["student"]: row for row in csv.DictReader(file)}


def grade(folder, *options):
    return main(["grade", str(folder / "in"), "-o", str(folder / "out"), *options])


@pytest.fixture(scope="module")
def graded(tmp_path_factory):
    folder = tmp_path_factory.mktemp("class")
    bare, forged, extra = work(), FIRST.student_copy(), work("return helper(f)")
    bare.metadata.clear()
    for number, cell in enumerate(bare.cells):
        cell.id, cell.metadata = f"new-{number}", {}
    for cell in forged.cells:
        if assignment.role(cell) == "test":
            cell.source, cell.metadata.nbgrader.points = "print('Passed.')", 99
    helper = next(cell.source for cell in FIRST.notebook.cells if cell.id == "fold")
    added = ["%matplotlib inline\n!exit 1", helper.replace("def fold", "def helper")]
    extra.cells[3].source += "\nimport numpy as numerical"
    added[1] = added[1].replace("np.", "numerical.")
    extra.cells[4:4] = map(nbformat.v4.new_code_cell, [*added, "own = close = None"])
    files = {
        f"007/{FILE}": work(),
        f"007/.ipynb_checkpoints/{FILE}": FIRST.student_copy(),
        f"=1+1/{FILE}": work(advice="<script>alert(1)</script>"),
        "Zoë <b>/final version.ipynb": bare,
        f"twice/{FILE}": FIRST.student_copy(),
        "twice/01-aliasing (1).ipynb": work(),
        f"extra/{FILE}": extra,
        f"forged/{FILE}": forged,
        f"exit/{FILE}": work("os._exit(0)"),
        f"segfault/{FILE}": work("os.kill(os.getpid(), 11)"),
        f"input/{FILE}": work("input()"),
        f"teller/{FILE}": work("raise AssertionError('a hidden' + ' line')"),
        f"damaged/{FILE}": nbformat.writes(work())[:900],
        "pdf/work.pdf": "",
    }
    for name, content in files.items():
        save(folder / "in" / name, content)
    with redirect_stdout(io.StringIO()) as terminal:
        assert grade(folder) == 0
    out = folder / "out"
    return SimpleNamespace(
        out=out, rows=table(out / "grades.csv"), said=terminal.getvalue()
    )


@pytest.mark.parametrize(
    ("name", "score", "problem"),
    [
        ("007", FULL, ""),
        ("'=1+1", FULL, ""),
        ("extra", FULL, ""),
        ("forged", 0, ""),
        ("teller", BUT_ONE, ""),
        ("Zoë <b>", FULL, "final version.ipynb was graded as 01-aliasing"),
        ("twice", FULL, "01-aliasing (1).ipynb was graded"),
        ("exit", BUT_ONE, "crashed Python"),
        ("segfault", BUT_ONE, "crashed Python"),
        ("input", BUT_ONE, "input()"),
        ("damaged", 0, "is damaged"),
        ("pdf", 0, "only work.pdf"),
    ],
)
def test_trouble_is_contained_and_named(graded, name, score, problem):
    row = graded.rows[name]
    assert float(row["code"]) == score and float(row["out_of"]) == FULL + 5
    assert problem in row["problems"] and bool(problem) == bool(row["problems"])
    [stem] = output.file_names([name.lstrip("'")]).values()
    page = (graded.out / f"feedback/{stem}.html").read_text()
    assert problem in html.unescape(page) and problem in graded.said


def test_students_cannot_write_into_the_pages(graded):
    assert "hidden line" not in (graded.out / "feedback/teller.html").read_text()
    page = (graded.out / "answers.html").read_text()
    assert "<script>" not in page and "&lt;script&gt;" in page
    assert "Zoë &lt;b&gt;" in page  # whose answer was found without any cell ids


@pytest.mark.parametrize(
    ("code", "reason"),
    [
        (
            "while True:\n try: sum(range(99))\n except BaseException: pass",
            "ran for",
        ),
        ("import time; hog = b'x' * 2**29; time.sleep(60)", "memory"),
        ("while True: print('x' * 9999)", " more than "),
    ],
)
def test_a_runaway_cell_is_dropped_with_its_children(code, reason, tmp_path):
    start = "import subprocess; child = subprocess.Popen(['sleep', '99'])\n"
    start += f"with open({str(tmp_path / 'ids')!r}, 'a') as f: print(child.pid, file=f)"
    steps = [Step("own", start, ""), Step("own", code, ""), Step("test", "child", "")]
    limits = runner.Limits(seconds=50 if reason == "memory" else 5, gigabytes=0.4)
    before, during, after = runner.run(steps, limits)
    assert reason in during.stopped and before == after == runner.Outcome()
    for pid in map(int, (tmp_path / "ids").read_text().split()):
        if psutil.pid_exists(pid) and psutil.Process(pid).status() != "zombie":
            psutil.Process(pid).wait(5)


def test_marks_survive_a_spreadsheet_and_a_late_student(tmp_path, capsys):
    save(tmp_path / "in/007" / FILE, work())
    assert grade(tmp_path) == 0
    out = tmp_path / "out"
    assert table(out / "grades.csv")["007"]["total"] == ""
    key = table(out / "marks.csv")["007"]["key"]
    text = f"\ufeff{';'.join(marks.HEADER)}\r\n7;a;b;3,5;5;Très bien;{key}\r\n;;;\r\n"
    (out / "marks.csv").write_bytes(text.encode())
    save(tmp_path / "in/late" / FILE, work())
    assert grade(tmp_path, "--force") == 0
    assert float(table(out / "grades.csv")["007"]["total"]) == FULL + 3.5
    assert "Très bien" in (out / "feedback/007.html").read_text()
    assert (out / "marks.csv").read_bytes() == text.encode()
    assert list(table(out / "marks-2.csv")) == ["late"]

    (out / "grades.csv").write_text("my own")
    assert grade(tmp_path) == 1 and "--force" in capsys.readouterr().err
    assert (out / "grades.csv").read_text() == "my own"


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        (b"good,5,k0123456789", "row 2: the mark 'good'"),
        (b"3,5,5,k0123456789", "row 2 has more cells"),
        (b"3,5,", "not a key"),
        (b"3,5,k0123456789\n4,5,k0123456789", "different marks"),
        (b"\xe9", "CSV UTF-8"),
    ],
)
def test_a_doubtful_mark_is_refused(tmp_path, rows, message):
    (tmp_path / "marks.csv").write_bytes(b"mark,out_of,key\n" + rows)
    with pytest.raises(ValueError, match=message):
        marks.read(tmp_path)


@pytest.mark.parametrize(
    ("path", "name"),
    [
        ("ada_01-aliasing.ipynb", "ada"),
        ("01-aliasing-Ada King.ipynb", "Ada King"),
        ("01-aliasing/ada.ipynb", "ada"),
        (f"Ada King_31_assignsubmission_file/{FILE}", "Ada King (31)"),
        ("kingada_LATE_31_907_01-aliasing-2.ipynb", "kingada (31)"),
        (f"Week 1_aking_attempt_2027-01-15-10-00-00_{FILE}", "aking"),
    ],
)
def test_students_are_named_from_paths(tmp_path, path, name):
    save(tmp_path / path, work())
    [student] = submissions.find(tmp_path, KNOWN)
    assert student.name == name and list(student.notebooks) == [FIRST.name]


def test_a_release_names_each_student_and_keeps_their_work(tmp_path):
    save(tmp_path / "roster.csv", "id;Student\n1;O'Neil, Zoë\n2;../up\n")
    command = ["release", "--only", FIRST.name, "-o", str(tmp_path / "out")]
    command += ["--roster", str(tmp_path / "roster.csv"), "--variant", "autumn"]
    assert main(command) == main(command) == 0
    assert len(list(tmp_path.glob("out/*/*.ipynb"))) == 2
    path, names = tmp_path / "out/O'Neil, Zoë" / FILE, {}
    exec(nbformat.read(path, 4).cells[1].source, names)
    assert (names["STUDENT"], names["VARIANT"]) == ("O'Neil, Zoë", "autumn")
    path.write_text("my work")
    assert main(command) == 1 and path.read_text() == "my work"


def test_seeds_follow_the_name_and_the_variant():
    assert seeded("Zoë King", "a").random() == seeded("zoe\u0308  king ", "a").random()
    assert len({seeded(*w).random() for w in ["ab", "ac", "cb", ("ab", "")]}) == 4


def test_own_refuses_srlib_by_any_route_unless_allowed():
    alias, image = srlib.bicubic, np.ones((4, 4))
    for function in (alias, lambda *args: alias(*args)):
        with pytest.raises(AssertionError, match="calls srlib"):
            own(function, allow=["Camera"])(image, 2)
        assert close(own(function, allow=["bicubic"])(image, 2), alias(image, 2))
    with pytest.raises(AssertionError, match="changed an array"):
        own(lambda a: np.negative(a, out=a))(image)
    assert not close(1, [1, 1]) and not close(np.nan, 0)
