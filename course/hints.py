"""Words for a failure. All come from the course, so no hidden test can leak."""

import ast

from course.assignment import CHECKS
from course.runner import Outcome

MISHAPS = {
    "EOFError": "waited for input(), which nobody can answer during grading",
    "MemoryError": "asked for more memory than there is",
    "SystemExit": "tried to exit Python",
}


def hints(source: str) -> list[tuple[int, str]]:
    """The last line and the message of each ``assert`` that has a plain one."""
    return sorted(
        (node.end_lineno or node.lineno, str(node.msg.value))
        for node in ast.walk(ast.parse(source))
        if isinstance(node, ast.Assert) and isinstance(node.msg, ast.Constant)
    )


def mishap(outcome: Outcome) -> str:
    """What went wrong, if it was more than a wrong answer."""
    return outcome.stopped or MISHAPS.get(outcome.error, "")


def explain(outcome: Outcome, test: str) -> str:
    """The hint for the outcome of a test cell, which is empty if it passed."""
    if mishap(outcome):
        return (
            f"Your code {mishap(outcome)}. Try it on a small input: check that every "
            "loop ends, and that no array is far larger than the answer."
        )
    if not outcome.error:
        return ""
    if outcome.error == "NotImplementedError":
        return "Not attempted: the code still raises NotImplementedError."
    if outcome.message in [hint for _, hint in hints(test) + hints(CHECKS)]:
        return outcome.message
    if outcome.error == "NameError":
        return (
            "A name was not defined. Keep the function's name, then restart the kernel "
            "and run all the cells, to find what depends on one that fails or is gone."
        )
    ahead = [hint for line, hint in hints(test) if line >= outcome.line]
    return (
        f"The test ended in {outcome.error}. Check the shape of what you return, and "
        "take all sizes from the arguments." + (f" Also: {ahead[0]}" if ahead else "")
    )
