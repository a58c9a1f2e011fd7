"""The two things that an instructor does."""

from collections import Counter
from pathlib import Path

import nbformat

from course import grading, marks, pages, submissions, tables
from course.assignment import NO_NAME, Assignment
from course.output import Output, file_names
from course.runner import Limits


def release(
    assignments: list[Assignment], output: Output, variant: str, roster: Path | None
) -> None:
    """Write the students' notebooks: one set, or a folder for each on the roster."""
    folders = {NO_NAME: "."}
    if roster:
        names = [row["student"] for row in tables.read(roster, "student").values()]
        if not names or not all(names):
            raise ValueError(f"{roster} must have a student in every row")
        if twice := [name for name, times in Counter(names).items() if times > 1]:
            raise ValueError(f"{roster} lists {twice[0]} more than once")
        folders = file_names(names)
    files = {
        f"{folder}/{a.name}.ipynb": nbformat.writes(a.student_copy(student, variant))
        for student, folder in folders.items()
        for a in assignments
    }
    output.write(files)
    print(f"Notebooks written to {output.folder}: {len(files)}")


def grade(
    assignments: list[Assignment],
    students: list[submissions.Student],
    output: Output,
    variant: str,
    limits: Limits,
) -> None:
    """Grade every student on every assignment, and merge in the marker's marks."""
    names = file_names(student.name for student in students)
    feedback = {student: f"feedback/{name}.html" for student, name in names.items()}
    output.check(["grades.csv", "answers.html", *feedback.values()])
    entries = marks.read(output.folder)
    reports = []
    for student in students:
        for assignment in assignments:
            reports.append(r := grading.grade(student, assignment, variant, limits))
            score = f"{r.code:g} of {assignment.points('test'):g} for code"
            lines = [f"{student.name}, {assignment.name}: {score}", *r.problems]
            print(*map(_printable, lines), sep="\n    ", flush=True)
    for place in marks.merge(reports, entries):
        print(f"{place}: not used, as that answer has changed or was not graded")

    files = {path: pages.feedback(name, reports) for name, path in feedback.items()}
    files["grades.csv"] = pages.grades(reports)
    files["answers.html"] = pages.answers(reports)
    output.write(files)
    marks.request(output.folder, reports, entries)
    print(f"Wrote grades.csv and feedback/ in {output.folder}")
    if waiting := sum(m.score is None for r in reports for m in r.written):
        print(
            f"Written answers to mark: {waiting}. Read answers.html, fill in "
            "marks*.csv, and run this command again."
        )


def _printable(line: str) -> str:
    return "".join(letter if letter.isprintable() else "?" for letter in line)
