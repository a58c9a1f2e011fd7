"""Settings shared by the unit tests, the doctests and nbval."""

import os
from collections import defaultdict

import matplotlib.pyplot as plt
import pytest
from browser import CHROMIUM, HTML, chromium
from hypothesis import settings
from nbformat.v4 import new_code_cell
from nbval.plugin import IPyNbCell, IPyNbFile

plt.switch_backend("agg")

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, max_examples=25
)
settings.load_profile("seeded")


def pytest_collectstart(collector):
    # nbval compares every printed number. Sliders and warnings are not results.
    if collector.path.suffix == ".ipynb":
        collector.skip_compare += ("text/html", "text/markdown", "stderr")


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report(collector):
    """Give nbval one more cell, which moves every control of every explorer."""
    report = yield
    if isinstance(collector, IPyNbFile) and report.passed:
        outputs = [out for item in report.result for out in item.cell.outputs]
        texts = [out.get("data", {}).get("text/plain", "") for out in outputs]
        if count := sum(text.startswith("<Explorer of") for text in texts):
            script = str(collector.config.rootpath / "tests" / "explorers.py")
            call = f"runpy.run_path({script!r})['exercise_all']({count})"
            cell = new_code_cell(f"import runpy\n{call}")
            where = {"name": "Explorers", "cell_num": len(report.result)}
            report.result.append(
                IPyNbCell.from_parent(
                    collector, cell=cell, options=defaultdict(bool), **where
                )
            )
    return report


def need(found, reason):
    if not found:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)


@pytest.fixture(scope="module")
def browser():
    need(CHROMIUM, "there is no chromium on PATH")
    with chromium() as browser:
        yield browser


@pytest.fixture(scope="session")
def built():
    need(HTML.exists(), "the book is not built: run `make book`")
    return HTML


@pytest.fixture(autouse=True)
def _close_figures():
    yield
    plt.close("all")
