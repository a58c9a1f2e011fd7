"""Markdown tables, and the marked places in a page that hold them."""

import re
from dataclasses import dataclass


@dataclass(frozen=True)
class Table:
    name: str  # of its markers
    header: list
    rows: list
    words: int = 1  # how many columns, from the left, hold words and not numbers

    def __str__(self):
        rule = ["---" if k < self.words else "--:" for k in range(len(self.header))]
        lines = [self.header, rule, *self.rows]
        return "\n".join(f"| {' | '.join(map(str, line))} |" for line in lines)


@dataclass(frozen=True)
class Target:
    """A limit on a measured figure, which is a ceiling unless `least` is set."""

    about: str
    value: float
    limit: float
    unit: str = ""
    least: bool = False
    at: str = ""  # where the figure was found, if it is the worst of many

    def row(self):
        holds = self.value >= self.limit if self.least else self.value <= self.limit
        return [
            self.about,
            f"{'≥' if self.least else '≤'} {self.limit:g} {self.unit}".strip(),
            f"{figure(self.value)} {self.unit}".strip() + (self.at and f" ({self.at})"),
            "yes" if holds else "**no**",
        ]


def figure(value):
    """Three significant digits, with no exponent for a large number."""
    return f"{value:.0f}" if abs(value) >= 100 else f"{value:.3g}"


def _place(page, name):
    found = re.search(rf"<!-- {name} -->(.*?)<!-- /{name} -->", page, re.DOTALL)
    if not found:
        raise ValueError(f"the page has no markers for the table {name!r}")
    return found


def put(page, table):
    """The page, with the table between its markers."""
    start, end = _place(page, table.name).span(1)
    return f"{page[:start]}\n\n{table}\n\n{page[end:]}"


def rows_in(page, name):
    """The rows that a table now has on the page."""
    lines = _place(page, name)[1].strip().splitlines()[2:]
    return [line[2:-2].split(" | ") for line in lines]
