"""Every public call and command, on a small input and on ten times the pixels.

`python benchmarks/sweep.py WORD ...` prints the rows whose name or family has a word.
"""

import sys
import tempfile
import warnings
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

from cases import (
    DENSE,
    FAMILIES,
    FRAMES,
    PSF,
    SIDES,
    Command,
    Inputs,
    M,
    call,
    frames_of,
)
from peers import drizzle_wiener
from stopwatch import best, launched, peak, timed
from tables import Table, Target, figure

HEADER = ["Call", "Quality", "CPU, small", "CPU", "Wall", "Memory"]
HEADER += ["Growth: CPU", "Growth: memory"]
YARDSTICK = call(drizzle_wiener, frames_of("grey", M, PSF))
GROWTH = 15  # ten times the pixels, with room for an FFT's logarithm and for the cache
BRIEF = 0.02  # seconds, under which growth says more about the cache than the code


@dataclass(frozen=True)
class Row:
    """The costs of a case at each of its sizes, or why it failed."""

    case: object
    costs: tuple = ()
    quality: str = ""
    failure: str = ""

    def growth(self, what):
        return getattr(self.costs[-1], what) / getattr(self.costs[0], what)

    def cells(self, unit):
        if self.failure:
            return [self.case.name, f"**fails:** {self.failure}", *[""] * 6]
        side, small, last = self.case.sides[-1], self.costs[0], self.costs[-1]
        first, peer = unit(self.case.sides[0]), unit(side)
        ratios = [small.cpu / first.cpu, last.cpu / peer.cpu, last.wall / peer.wall]
        ratios.append(last.memory / (8 * FRAMES * side**2))
        cells = [self.case.name, self.quality, *map(figure, ratios)]
        if len(self.costs) == 1:
            return [*cells[:3], "", *cells[4:], "", ""]
        return [*cells, *(figure(self.growth(what)) for what in ("cpu", "memory"))]


def cost_of(case, inputs):
    if isinstance(case, Command):
        return None, launched(*case.arguments(inputs))
    result, cost = best(lambda: timed(case, *case.arguments(inputs)), 0.15, 3)
    return result, replace(cost, memory=peak(case, *case.arguments(inputs)))


def measure(case, inputs):
    try:
        if not isinstance(case, Command):  # so that imports are not timed
            case(*case.arguments(inputs(case.sides[0])))
        results, costs = zip(*(cost_of(case, inputs(side)) for side in case.sides))
        quality = case.judge and case.judge(inputs(case.sides[-1]), results[-1])
        return Row(case, costs, quality or "")
    except Exception as error:
        reason = str(error).replace(str(inputs(case.sides[0]).folder.parent), "")
        return Row(case, failure=" ".join(reason.replace("|", "/").split()))


def targets(rows):
    failed = [row.case.name for row in rows if row.failure]
    yield Target("Calls that fail", len(failed), 0, at=", ".join(failed))
    rows = [r for r in rows if len(r.costs) == 2 and r.case.sides != DENSE]
    rows = [r for r in rows if r.costs[-1].cpu > BRIEF]
    for what, label in [("cpu", "CPU time"), ("memory", "memory")] if rows else []:
        worst = max(rows, key=lambda row: row.growth(what))
        about = f"Largest growth of {label}, for ten times the pixels"
        yield Target(about, worst.growth(what), GROWTH, at=worst.case.name)


def run(words=("",)):
    with tempfile.TemporaryDirectory() as folder:
        inputs = cache(lambda side: Inputs(side, Path(folder)))

        @cache
        def unit(side):
            arguments = YARDSTICK.arguments(inputs(max(side, SIDES[0])))
            return best(lambda: timed(YARDSTICK, *arguments), most=9)[1]

        everything = []
        for family, cases in FAMILIES.items():
            chosen = [c for c in cases if any(w in f"{family} {c.name}" for w in words)]
            rows = [measure(case, inputs) for case in chosen]
            everything += rows
            if rows:
                yield Table(f"sweep-{family}", HEADER, [r.cells(unit) for r in rows])
        yield Table(
            "sweep-yardstick",
            ["Input", "Yardstick: CPU s", "Wall s", "Burst: MB"],
            [
                [
                    f"{FRAMES} frames of {side} by {side}",
                    *map(
                        figure,
                        [unit(side).cpu, unit(side).wall, 8e-6 * FRAMES * side**2],
                    ),
                ]
                for side in SIDES
            ],
        )
        yield from targets(everything)


if __name__ == "__main__":
    warnings.simplefilter("ignore", UserWarning)
    for part in run(sys.argv[1:] or [""]):
        if isinstance(part, Table):
            print(part, end="\n\n", flush=True)
