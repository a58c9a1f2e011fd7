"""The notebooks that the site offers read well, and run outside the checkout."""

import re
import sys
import tomllib
from importlib.metadata import packages_distributions

import nbformat
import pytest
from browser import ROOT
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook
from packaging.requirements import Requirement
from plain import plain

BIBLIOGRAPHY = ROOT / "book/reference/references.bib"
NOTEBOOKS = sorted(ROOT.glob("book/*/*.ipynb"))
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
PROVIDERS = packages_distributions() | {"srlib": ["srlib"]}
# srlib imports these packages itself, when it is given such a file.
INDIRECT = {
    "av": r"\b(stream|write)_video\(|\.(mp4|mkv)\"",
    "rawpy": r"\bread_raw\(|\.dng\"",
    "astropy": r"\.fits\"",
}
each = pytest.mark.parametrize("path", NOTEBOOKS, ids=[path.stem for path in NOTEBOOKS])


def joined(notebook, kind):
    return "\n".join(cell.source for cell in notebook.cells if cell.cell_type == kind)


def names(requirements):
    return {Requirement(line).name for line in requirements}


@each
def test_it_needs_only_srlib_or_says_first_what_to_install(path):
    notebook = nbformat.read(path, 4)
    code = joined(notebook, "code")
    modules = set(re.findall(r"^\s*(?:from|import) (\w+)", code, re.M))
    needs = {PROVIDERS[name][0].lower() for name in modules - sys.stdlib_module_names}
    needs |= set(re.findall(r'distribution\("(.+?)"\)', code))
    needs |= {name for name, sign in INDIRECT.items() if re.search(sign, code)}
    needs -= names(PROJECT["dependencies"]) | {"srlib", "ipython"}  # Jupyter has that

    told = re.search(r"`pip install ([\w -]+)`", notebook.cells[0].source[:400])
    assert needs == set(told[1].split() if told else [])
    extras = PROJECT["optional-dependencies"]
    [everything] = map(Requirement, extras["all"])
    assert needs <= names(line for name in everything.extras for line in extras[name])
    assert not re.search(r"""["']\.\.?/|__file__|sys\.path|^\s*(%run|!)""", code, re.M)


@each
def test_no_markup_is_left_that_plain_jupyter_would_show(path):
    source = nbformat.read(path, 4)
    offered = plain(source, BIBLIOGRAPHY)
    nbformat.validate(offered)
    assert joined(offered, "code") == joined(source, "code")
    markup = r":::.*|```\{.*|\{[\w:]+\}`.*|^:\w+:.*|\$\$ \(.*|^\(\S+\)=|\]\(\.\./.*"
    assert re.findall(markup, joined(offered, "markdown"), re.M) == []


def test_numbers_citations_and_solutions_are_written_out():
    text = (
        "# 7. Title\n\nBy {eq}`eq-7-b`, {ref}`ex-7-a` and {cite:t}`robinson2006`.\n\n"
        "$$\na\n$$ (eq-7-a)\n\n$$\nb\n$$ (eq-7-b)\n\n"
        ":::{admonition} Predict\n:class: tip\nWhich?\n:::\n\n"
        ":::{exercise} Derive\n:label: ex-7-a\nDo it.\n:::\n\n"
        ":::{solution-start} ex-7-a\n:class: dropdown\n:::\n\nSo."
    )
    end = new_markdown_cell(":::{solution-end}\n:::")
    notebook = new_notebook(cells=[new_markdown_cell(text), new_code_cell("1"), end])
    cells = plain(notebook, BIBLIOGRAPHY).cells
    assert [cell.source for cell in cells] == [
        "# 7. Title\n\nBy (7.2), Exercise 7.1 and Robinson and Milanfar (2006).\n\n"
        "$$\na \\tag{7.1}\n$$\n\n$$\nb \\tag{7.2}\n$$\n\n> **Predict**\n>\n> Which?",
        "### Exercise 7.1. Derive\n\nDo it.",
        "#### Solution",
        "So.",
        "1",
    ]
    assert cells[2].metadata == {"jp-MarkdownHeadingCollapsed": True}
