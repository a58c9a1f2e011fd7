"""A chapter as a notebook that reads well in any Jupyter, with no MyST extension.

Boxes become quotations, exercises become headings with their solutions folded, and
citations and references are written out with the numbers that they have in the book.
"""

import re
from copy import deepcopy
from pathlib import Path

from nbformat import NotebookNode
from nbformat.v4 import new_markdown_cell
from pybtex.database import parse_file

BOX = re.compile(r"^(:::+)\{([\w-]+)\} *(.*)\n((?::\w+:.*\n)*)((?:.*\n)*?)\1$", re.M)
EQUATION = re.compile(r"\s*\$\$ \(([\w-]+)\)$", re.M)
EXERCISE = re.compile(r"\{exercise\}.*\n:label: (\S+)")
ROLE = re.compile(r"\{(eq|ref|cite:[tp])\}`([^`]+)`")
RELATIVE_LINK = re.compile(r"\[([^\]\n]+)\]\((?!\w+:)[^)\s]+\.(?:md|ipynb)[^)\s]*\)")
SOLUTION = "#### Solution"


def plain(notebook: NotebookNode, bibliography: Path) -> NotebookNode:
    notebook = deepcopy(notebook)
    text = "\n".join(c.source for c in notebook.cells if c.cell_type == "markdown")
    chapter = f"{match[1]}." if (match := re.match(r"# (\d+)\. ", text)) else ""
    numbers = {
        label: f"{chapter}{number}"
        for pattern in (EQUATION, EXERCISE)
        for number, label in enumerate(pattern.findall(text), 1)
    }
    works = parse_file(bibliography).entries

    def cite(key: str, form: str) -> str:
        names = [" ".join(p.last_names) for p in works[key].persons["author"]]
        who = " and ".join(names) if len(names) < 3 else f"{names[0]} et al."
        return re.sub("[{}]", "", form.format(who, works[key].fields["year"]))

    def role(match: re.Match) -> str:
        kind, key = match.groups()
        if kind.startswith("cite"):
            form = "{} ({})" if kind == "cite:t" else "{}, {}"
            cited = "; ".join(cite(one.strip(), form) for one in key.split(","))
            return cited if kind == "cite:t" else f"({cited})"
        if key not in numbers:  # it is on another page
            number = re.search(r"-(\d+)-", key)
            return f"(see chapter {number[1]})" if number else "(see the book)"
        return f"({numbers[key]})" if kind == "eq" else f"Exercise {numbers[key]}"

    def box(match: re.Match) -> str:
        kind, title, body = match[2], match[3], match[5].strip()
        if kind == "exercise":
            number = numbers[EXERCISE.findall(match[0])[0]]
            return f"\0### Exercise {number}. {title}\n\n{body}"
        if kind.startswith("solution-"):
            return f"\0{SOLUTION}\0" if kind == "solution-start" else "\0"
        lines = [f"**{title or kind.title()}**", "", *body.splitlines()]
        return "\n".join(f"> {line}".rstrip() for line in lines)

    cells = []
    for cell in notebook.cells:
        if cell.cell_type != "markdown":
            # The stored outputs have no pictures, so they would only mislead.
            cells.append(cell)
            if cell.cell_type == "code":
                cell.update(outputs=[], execution_count=None)
            continue
        source = EQUATION.sub(lambda m: f" \\tag{{{numbers[m[1]]}}}\n$$", cell.source)
        source = BOX.sub(box, ROLE.sub(role, RELATIVE_LINK.sub(r"\1", source)))
        for piece in filter(None, map(str.strip, source.split("\0"))):
            folded = {"jp-MarkdownHeadingCollapsed": True} if piece == SOLUTION else {}
            cells.append(new_markdown_cell(piece, metadata=folded))
    for number, cell in enumerate(cells):
        cell.id = f"cell-{number}"
    notebook.cells = cells
    return notebook
