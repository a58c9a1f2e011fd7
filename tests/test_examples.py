"""Every function and class on the API pages has an example that the doctests run."""

import doctest
import inspect
import re
from pathlib import Path
from pkgutil import resolve_name

import pytest

PAGES = (Path(__file__).parents[1] / "book" / "reference").glob("*.md")
DIRECTIVE = re.compile(r"^\.\. auto(module|class|function):: (\S+)", re.MULTILINE)


def documented():
    """The names that Sphinx shows: a module's ``__all__``, or what it defines."""
    for page in PAGES:
        for kind, name in DIRECTIVE.findall(page.read_text(encoding="utf-8")):
            if kind != "module":
                yield name
                continue
            module = resolve_name(name)
            own = [
                member
                for member, value in vars(module).items()
                if getattr(value, "__module__", None) == name and member[0] != "_"
            ]
            for member in getattr(module, "__all__", own):
                value = getattr(module, member)
                if inspect.isfunction(value) or inspect.isclass(value):
                    yield f"{name}.{member}"


NAMES = sorted(set(documented()))


def test_the_pages_are_found():
    assert {"srlib.Problem", "srlib.spatial.pocs", "srlib.metrics.psnr"} <= set(NAMES)


@pytest.mark.parametrize("name", NAMES)
def test_it_has_an_example_that_runs(name):
    examples = doctest.DocTestParser().get_examples(resolve_name(name).__doc__ or "")
    assert any(example.want for example in examples) or len(examples) > 1
    assert not any(doctest.SKIP in example.options for example in examples)
