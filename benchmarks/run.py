"""Run the benchmarks, and rewrite the tables of book/reference/benchmarks.md.

A section that does not run keeps its tables. With QUICK=1 in the environment the inputs
are tiny, and the tables are only printed.
"""

import argparse
import time
import warnings
from datetime import date
from functools import partial
from pathlib import Path

import bounds
import explorers
import jobs
import methods
import real
import reconstruction
import registration
import startup
import sweep
from tables import Table, Target, put, rows_in
from work import QUICK, ROOT, machine

PAGE = ROOT / "book/reference/benchmarks.md"
TARGETS = ["Figure", "Target", "Measured", "Holds"]
SECTIONS = {  # each yields tables and targets
    "reconstruction": reconstruction.run,
    "registration": registration.run,
    "kinds": jobs.kinds,
    "scaling": jobs.scaling,
    "startup": startup.run,
    "methods": methods.run,
    "bounds": bounds.run,
    "explorers": explorers.run,
    "sweep": sweep.run,
    "real": real.run,
}


def shared(page, name, header, section, rows):
    """A table to which every section adds, with new rows for one of them."""
    kept = [row for row in rows_in(page, name) if row[0] != section]
    rows = kept + [[section, *row] for row in rows]
    rows.sort(key=lambda row: list(SECTIONS).index(row[0]))
    return Table(name, ["Section", *header], rows, words=len(header))


def record(section, parts, seconds):
    page = PAGE.read_text(encoding="utf-8")
    targets = [part.row() for part in parts if isinstance(part, Target)]
    when = [date.today().isoformat(), machine(), f"{seconds / 60:.1f}"]
    tables = [part for part in parts if isinstance(part, Table)]
    print(*tables, Table("targets", TARGETS, targets, 3), "", sep="\n\n", flush=True)
    for table in [
        *tables,
        shared(page, "targets", TARGETS, section, targets),
        shared(page, "runs", ["Date", "Machine", "Minutes"], section, [when]),
    ]:
        page = put(page, table)
    if not QUICK:
        PAGE.write_text(page, encoding="utf-8")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sections", nargs="*", help=f"some of {', '.join(SECTIONS)}")
    parser.add_argument("--data", type=Path, help="a folder of real bursts")
    args = parser.parse_args()
    if unknown := set(args.sections) - set(SECTIONS):
        parser.error(f"no section {min(unknown)!r}; choose from {', '.join(SECTIONS)}")
    if args.data and not args.data.is_dir():
        parser.error(f"{args.data} is not a folder")
    if "real" in args.sections and not args.data:
        parser.error("the section 'real' needs a folder: DATA=folder, or --data")
    warnings.simplefilter("ignore", UserWarning)  # doubts about the data
    sections = SECTIONS | {"real": partial(real.run, args.data)}
    for name in args.sections or [s for s in SECTIONS if s != "real" or args.data]:
        print(f"## {name}\n", flush=True)
        start, parts = time.monotonic(), list(sections[name]())
        record(name, parts, time.monotonic() - start)


if __name__ == "__main__":
    main()
