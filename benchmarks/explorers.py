"""How long each explorer takes to redraw, as a Markdown table.

Usage: python benchmarks/explorers.py [NOTEBOOK ...]

Each notebook is run, and then its widgets are moved through every combination of their
values. A time is the CPU seconds from moving a slider to having the new PNG. Now and
then a redraw also pays for Python's garbage collection. So a setting that takes half as
long again as the median gets the best of three tries, and the longest first try is
reported too.
"""

import inspect
import json
import re
import sys
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

import nbformat
from nbclient import NotebookClient

ROOT = Path(__file__).resolve().parents[1]


@dataclass
class Row:
    figure: str
    settings: int
    typical: float
    slowest: float
    longest: float
    at: str


def measure(explorer):
    """Time one explorer. This runs in the notebook's kernel, so it imports its own."""
    from itertools import product
    from statistics import median
    from time import process_time

    sliders = explorer.sliders.values()

    def seconds(setting):
        # A reader moves one slider at a time, so only one move is timed.
        *others, last = sliders
        for slider, index in zip(others, setting):
            slider.index = index
        if last.index == setting[-1]:
            last.index = (last.index + 1) % len(last.options)
        start = process_time()
        last.index = setting[-1]
        return process_time() - start

    settings = product(*(range(len(slider.options)) for slider in sliders))
    times = {setting: seconds(setting) for setting in settings}
    typical, longest = median(times.values()), max(times.values())
    for setting, time in times.items():
        if time > 1.5 * typical:
            times[setting] = min(time, seconds(setting), seconds(setting))
    worst = max(times, key=times.get)
    at = [f"{s.description} = {s.options[i][0]}" for s, i in zip(sliders, worst)]
    return [len(times), median(times.values()), times[worst], longest, ", ".join(at)]


def rows(paths=()):
    """A row for each live explorer in the notebooks, by default the whole book's."""
    found = []
    for path in paths or sorted(ROOT.glob("book/*/*.ipynb"), key=lambda p: p.name):
        notebook = nbformat.read(path, as_version=4)
        cells = {
            re.match(r"\*\*Figure (\w+\.\d+)", caption.source)[1]: cell
            for cell, caption in pairwise(notebook.cells)
            if cell.cell_type == "code" and "viz.explore(" in cell.source
        }
        if not cells:
            continue
        counts = [cell.execution_count for cell in cells.values()]
        report = f"import json; print(json.dumps([measure(Out[n]) for n in {counts}]))"
        last = nbformat.v4.new_code_cell(f"{inspect.getsource(measure)}\n{report}")
        notebook.cells.append(last)
        NotebookClient(notebook, coalesce_streams=True).execute()
        [printed] = [out.text for out in last.outputs if out.get("name") == "stdout"]
        found += [Row(name, *row) for name, row in zip(cells, json.loads(printed))]
    return found


def main(paths):
    print("| Figure | Settings | Median (s) | Slowest (s) | Longest try (s) | At |")
    print("|---|--:|--:|--:|--:|---|")
    for row in rows(paths):
        times = f"{row.typical:.2f} | {row.slowest:.2f} | {row.longest:.2f}"
        print(f"| {row.figure} | {row.settings} | {times} | {row.at} |")


if __name__ == "__main__":
    main(sys.argv[1:])
