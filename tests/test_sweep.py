"""The benchmark sweep leaves nothing out, and its page has a place for every table."""

import dataclasses
import importlib
import inspect
import pkgutil
from pathlib import Path

import pytest

import srlib
from srlib import commands, motion
from srlib.io import recording, sources

ROOT = Path(__file__).parents[1]
SWEPT = {"bounds", "cameras", "cameras.effects", "frequency", "io", "metrics"}
SWEPT |= {"montecarlo", "motion", "motion.local", "motion.stone"}
SWEPT |= {"simulate", "spatial", "video"}
# These are timed within the methods, or make their inputs.
PARTS = {"constraints", "datasets", "denoisers", "model", "penalties", "solvers"}
# These handle a few numbers or a file's name, or are timed within another call.
SLIGHT = {"PaddedBurst", "check_output", "detector", "filters", "find", "frame_rate"}
SLIGHT |= {"grid_shifts", "random_motion", "random_shifts", "solvability"}
SLIGHT |= {"streak", "streaks_from_motion"}


@pytest.fixture
def bench(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "benchmarks")
    return importlib.import_module


def public(module):
    """Its functions and classes, but for the dataclasses that only hold results."""
    names = getattr(module, "__all__", None) or [
        name
        for name, item in vars(module).items()
        if name[0] != "_" and getattr(item, "__module__", "") == module.__name__
    ]
    items = (getattr(module, name) for name in names)
    return {
        item for item in items if callable(item) and not dataclasses.is_dataclass(item)
    }


def test_the_sweep_makes_every_public_call(bench):
    calls = [c for f in bench("cases").FAMILIES.values() for c in f if callable(c)]
    made = {inspect.unwrap(call.function) for call in calls}
    made |= {srlib.METHODS.get(call.options.get("method")) for call in calls}
    modules = [srlib, *(importlib.import_module(f"srlib.{name}") for name in SWEPT)]
    wanted = {recording.write_video}.union(*map(public, modules))
    missed = {item.__name__ for item in wanted if inspect.unwrap(item) not in made}
    assert missed == SLIGHT, "add the call to benchmarks/cases.py"
    packages = {n for n in srlib.__all__ if inspect.ismodule(getattr(srlib, n))}
    assert packages <= SWEPT | PARTS


def test_the_sweep_runs_every_command_method_motion_and_reader(bench):
    runs = [c for c in bench("cases").commands()]
    words = {word for run in runs for word in run.words.split()}
    modules = (module.name for module in pkgutil.iter_modules(commands.__path__))
    names = {
        name
        for name in modules
        if hasattr(importlib.import_module(f"srlib.commands.{name}"), "run")
    }
    assert len(names) >= 3 and names | {*srlib.METHODS, *motion.MODELS} <= words
    readers = {sources.decoder(Path(f"in.{run.source}")) for run in runs}
    assert readers == set(sources._DECODERS.values())


def test_a_table_replaces_only_its_own_place_on_the_page(bench):
    tables = bench("tables")
    page = before = (ROOT / "book/reference/benchmarks.md").read_text(encoding="utf-8")
    rows = [["`a`, b", "", "1.5"], ["c", "2", ""]]
    for family in bench("cases").FAMILIES:
        page = tables.put(page, tables.Table(f"sweep-{family}", ["x", "y", "z"], rows))
        assert tables.rows_in(page, f"sweep-{family}") == rows
    assert page.split("<!-- sweep-front")[0] == before.split("<!-- sweep-front")[0]
    assert page.endswith(before.split("<!-- /sweep-commands -->")[1])
