"""Sphinx extension that lets the notebooks read well in Jupyter and in the book.

Chapter and figure numbers are written in the notebooks, where Jupyter shows them too.
This gives equations and exercises their chapter's number, and turns a paragraph that
starts with a bold "Figure 2.3." into the caption of the picture above it. Each
notebook's page offers it for download, in the form that `plain` gives it.
"""

import re
from base64 import b64encode
from pathlib import Path
from typing import Any

import nbformat
from docutils import nodes
from plain import plain
from sphinx.application import Sphinx
from sphinx.environment import BuildEnvironment
from sphinx.environment.collectors.toctree import TocTreeCollector


def number_by_chapter(app: Sphinx, env: BuildEnvironment) -> list[str]:
    for name in env.found_docs:
        if match := re.search(r"/(\d\d)-", name):
            env.toc_secnumbers[name] = {"": (int(match[1]),)}
    changed = TocTreeCollector().assign_figure_numbers(env)
    env.toc_secnumbers.clear()  # or the titles would show their number twice
    return changed


def mark_captions(app: Sphinx, tree: nodes.document, name: str) -> None:
    pictures: list[nodes.image] = []
    for node in tree.findall(nodes.Element):
        if isinstance(node, nodes.image):
            pictures.append(node)
        elif isinstance(node, nodes.paragraph) and (
            match := re.match(r"Figure (\w+)\.(\d+)\.\s", node.astext())
        ):
            node["classes"].append("figure-caption")
            node["ids"].append(f"figure-{match[1]}-{match[2]}")
            for picture in pictures:
                picture["alt"] = node.astext()
            pictures.clear()


def drop_widget_state(app: Sphinx, env: BuildEnvironment) -> None:
    """Saved widgets would fetch scripts from other sites; the book has its sliders."""
    for metadata in getattr(env, "nb_metadata", {}).values():
        metadata.pop("js_files", None)


def download(app: Sphinx, name: str) -> bytes:
    """The notebook that a page offers, or nothing if its source is not a notebook."""
    source = Path(app.env.doc2path(name))
    if source.suffix != ".ipynb":
        return b""
    bibliography = Path(app.srcdir, app.config.bibtex_bibfiles[0])
    return nbformat.writes(plain(nbformat.read(source, 4), bibliography)).encode()


def offer_notebook(app: Sphinx, tree: nodes.document, name: str) -> None:
    if name != app.config.root_doc and (notebook := download(app, name)):
        # In a book opened from disk, a browser would show a linked file, not save it.
        address = f"data:application/x-ipynb+json;base64,{b64encode(notebook).decode()}"
        offer = (
            f'<p class="notebook-download"><a download="{Path(name).name}.ipynb" '
            f'href="{address}">Download this page as a notebook</a> to run it wherever '
            "<code>srlib</code> is installed.</p>"
        )
        title = next(tree.findall(nodes.title))
        place = title.parent.index(title) + 1
        title.parent.insert(place, nodes.raw("", offer, format="html"))


def replace_sources(app: Sphinx, error: Exception | None) -> None:
    """Make the theme's own download menu give the same notebooks."""
    for name in [] if error else app.env.found_docs:
        copy = Path(app.outdir, "_sources", f"{name}.ipynb")
        if copy.exists() and (notebook := download(app, name)):
            copy.write_bytes(notebook)


def setup(app: Sphinx) -> dict[str, Any]:
    app.connect("env-updated", drop_widget_state)
    app.connect("env-get-updated", number_by_chapter, priority=900)
    app.connect("doctree-resolved", mark_captions)
    app.connect("doctree-resolved", offer_notebook)
    app.connect("build-finished", replace_sources)
    return {"parallel_read_safe": True}
