"""What grading hands back: the table, the feedback and the page for the marker."""

import jinja2

from course import marks, tables
from course.grading import Report

HEADER = ["student", "assignment", "code", "written", "total", "out_of", "problems"]
TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader("course"),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    finalize=lambda value: f"{value:g}" if isinstance(value, float) else value,
)


def grades(reports: list[Report]) -> str:
    rows = []
    for r in reports:
        scores = [r.code, r.prose, r.total, r.out_of]
        rows.append([r.student, r.assignment.name, *scores, " ".join(r.problems)])
    return tables.dumps(HEADER, rows)


def feedback(student: str, reports: list[Report]) -> str:
    """Made from marks and hints alone: it holds no test, output or traceback."""
    theirs = [report for report in reports if report.student == student]
    template = TEMPLATES.get_template("feedback.html")
    return template.render(title=f"Feedback for {student}", reports=theirs)


def answers(reports: list[Report]) -> str:
    questions: dict[tuple[str, str], list] = {}
    for report in reports:
        for mark in report.written:
            if mark.answer:
                question = report.assignment.name, mark.part.id
                questions.setdefault(question, []).append((report, mark))
    template = TEMPLATES.get_template("answers.html")
    return template.render(
        title="Written answers", questions=questions.values(), key=marks.key
    )
