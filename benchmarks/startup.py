"""How much longer srlib takes to start than NumPy and SciPy do."""

import sys
from dataclasses import astuple
from pathlib import Path

import numpy as np
from stopwatch import launched
from tables import Table, Target
from work import QUICK

BASELINE = "import numpy, scipy.fft, scipy.linalg, scipy.ndimage"
COMMANDS = {
    f"`{BASELINE}`": (sys.executable, "-c", BASELINE),
    "`import srlib`": (sys.executable, "-c", "import srlib"),
    "`srlib --help`": (Path(sys.executable).with_name("srlib"), "--help"),
    "`from srlib import super_resolve`": (
        sys.executable,
        "-c",
        "from srlib import super_resolve",
    ),
}


def run():
    # Taking turns spreads any other load on the machine evenly.
    rounds = [
        [astuple(launched(*command)) for command in COMMANDS.values()]
        for _ in range(1 if QUICK else 7)
    ]
    least = dict(zip(COMMANDS, np.min(rounds, axis=0)))
    base, rows = least[f"`{BASELINE}`"], []
    for name, (cpu, wall, memory) in least.items():
        seconds = (f"{value:.2f}" for value in (cpu, wall, cpu - base[0]))
        rows.append([name, *seconds, f"{memory / 1e6:.0f}"])
    yield Table("startup", ["Command", "CPU s", "Wall s", "Extra CPU s", "MB"], rows)
    for name in ("`import srlib`", "`srlib --help`"):
        yield Target(
            f"{name}: time beyond the baseline", least[name][0] - base[0], 0.2, "s"
        )
