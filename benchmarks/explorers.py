"""How long each explorer takes to redraw.

`python benchmarks/explorers.py NOTEBOOK ...` tries every setting of those notebooks'
explorers. `make bench` tries the ends and the middle of the controls, book-wide.
"""

import json
import re
import sys
from itertools import pairwise, product
from statistics import median

import nbformat
from nbclient import NotebookClient
from stopwatch import timed
from tables import Table, Target
from work import QUICK, ROOT


def measure(explorer, every):
    """Time one explorer. This runs in the notebook's kernel."""
    sliders = explorer.sliders.values()

    def seconds(setting):
        # A reader moves one slider at a time, so only one move is timed.
        *others, last = sliders
        for slider, index in zip(others, setting):
            slider.index = index
        if last.index == setting[-1]:
            last.index = (last.index + 1) % len(last.options)
        return timed(setattr, last, "index", setting[-1])[1].cpu

    counts = [len(slider.options) for slider in sliders]
    settings = list(product(*(range(n) if every else (0, n - 1) for n in counts)))
    settings.append(tuple(n // 2 for n in counts))
    times = {setting: seconds(setting) for setting in settings}
    typical = median(times.values())
    for setting, time in times.items():
        if time > 1.5 * typical:  # it may have paid for Python's garbage collection
            times[setting] = min(time, seconds(setting), seconds(setting))
    worst = max(times, key=times.get)
    at = [f"{s.description} = {s.options[i][0]}" for s, i in zip(sliders, worst)]
    return [", ".join(at), median(times.values()), times[worst]]


def explorers(path, every):
    """Run a notebook as far as its last explorer, and measure each of them."""
    notebook = nbformat.read(path, as_version=4)
    cells = {
        re.match(r"\*\*Figure (\w+\.\d+)", caption.source)[1]: cell
        for cell, caption in pairwise(notebook.cells)
        if cell.cell_type == "code" and "viz.explore(" in cell.source
    }
    if not cells:
        return []
    counts = [cell.execution_count for cell in cells.values()]
    last = nbformat.v4.new_code_cell(
        f"import json, sys; sys.path.insert(0, {str(ROOT / 'benchmarks')!r})\n"
        "from explorers import measure\n"
        f"print(json.dumps([measure(Out[n], {every}) for n in {counts}]))"
    )
    notebook.cells[notebook.cells.index([*cells.values()][-1]) + 1 :] = [last]
    NotebookClient(notebook, coalesce_streams=True).execute()
    [printed] = [out.text for out in last.outputs if out.get("name") == "stdout"]
    return [[name, *row] for name, row in zip(cells, json.loads(printed))]


def run(paths=()):
    book = sorted(ROOT.glob("book/*/*.ipynb"), key=lambda path: path.name)
    rows = [
        row
        for path in paths or (book[:1] if QUICK else book)
        for row in explorers(path, every=bool(paths))
    ]
    cells = [[name, at, f"{mid:.2f}", f"{most:.2f}"] for name, at, mid, most in rows]
    header = ["Figure", "Slowest at", "Median, s", "Slowest, s"]
    yield Table("explorers", header, cells, words=2)
    if rows:
        name, *_, most = max(rows, key=lambda row: row[-1])
        yield Target("The slowest redraw", most, 0.5, "s", at=f"Figure {name}")


if __name__ == "__main__":
    print(next(run(sys.argv[1:])))
