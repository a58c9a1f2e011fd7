"""Export the book's figures for slides.

Usage: python tools/figures.py FOLDER NOTEBOOK...

Each notebook is run, and its figures are drawn 1920 pixels wide. Figure 2.3 becomes
figure-02-03.png. A slider also gives figure-02-03-frame-01.png and so on, one for each
of its values. index.html shows every figure in the folder, with its caption.
"""

import json
import re
import sys
from base64 import b64decode
from html import escape
from itertools import pairwise
from pathlib import Path

import nbformat
from bs4 import BeautifulSoup
from markdown_it import MarkdownIt
from mdit_py_plugins.dollarmath import dollarmath_plugin
from nbclient import NotebookClient

from srlib.viz import WIDTH

DPI = 1920 / WIDTH
SETUP = f"""
%matplotlib inline
%config InlineBackend.print_figure_kwargs = dict(dpi={DPI}, bbox_inches=None)
import matplotlib
matplotlib.rcParams["savefig.dpi"] = {DPI}
"""
CAPTION = re.compile(r"\*\*Figure (\w+)\.(\d+)\.\*\* .*?(?=\n\n|\Z)", re.S)


def export(path: Path, folder: Path) -> dict[str, dict]:
    """Save one notebook's figures; return the caption and frames of each, by file."""
    notebook = nbformat.read(path, as_version=4)
    notebook.cells.insert(0, nbformat.v4.new_code_cell(SETUP))
    NotebookClient(notebook).execute()
    figures = {}
    for cell, following in pairwise(notebook.cells):
        if not (caption := CAPTION.match(following.source)):
            continue
        chapter = caption[1].zfill(2) if caption[1].isdigit() else caption[1]
        stem, frames = f"figure-{chapter}-{caption[2]:0>2}", {}
        for data in (output.get("data", {}) for output in cell.outputs):
            if "image/png" in data:
                (folder / f"{stem}.png").write_bytes(b64decode(data["image/png"]))
            elif "srlib-slider" in data.get("text/html", ""):
                frames = save_slider(data["text/html"], folder, stem)
        figures[f"{stem}.png"] = {"caption": caption[0], "frames": frames}
    return figures


def save_slider(html: str, folder: Path, stem: str) -> dict[str, str]:
    """Save each frame, and the opening one as the figure; return their settings."""
    slider, frames = BeautifulSoup(html, "html.parser"), {}
    control = slider.select("label")[0].contents[0]
    for index, image in enumerate(slider.select("img")):
        png = b64decode(str(image["src"]).partition(",")[2])
        name = f"{stem}-frame-{index + 1:02}.png"
        (folder / name).write_bytes(png)
        frames[name] = f"{control} = {image['data-value']}"
        if slider.select("input")[0]["value"] == str(index):
            (folder / f"{stem}.png").write_bytes(png)
    return frames


def as_latex(formula: str, options: object) -> str:
    return escape(f"${formula}$")


def index(figures: dict[str, dict]) -> str:
    markdown = MarkdownIt().use(dollarmath_plugin, renderer=as_latex)
    lines = [
        '<!DOCTYPE html><html lang="en-GB"><meta charset="utf-8"><title>Figures</title>'
        '<body style="font-family:sans-serif;max-width:50em;margin:auto;padding:1em">'
        "<h1>Figures</h1><p>Formulas in the captions are left as LaTeX, to paste.</p>"
    ]
    for name, figure in sorted(figures.items()):
        links = [
            f'<a href="{file}">{escape(text)}</a>'
            for file, text in {name: name, **figure["frames"]}.items()
        ]
        lines.append(
            f'<hr><img src="{name}" alt="" loading="lazy" width="100%">'
            f"{markdown.render(figure['caption'])}<p>{' · '.join(links)}</p>"
        )
    return "\n".join(lines)


def main(folder: Path, *paths: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    record = folder / "index.json"  # so that one chapter can be exported again alone
    figures = json.loads(record.read_text()) if record.exists() else {}
    for path in paths:
        figures |= (new := export(path, folder))
        record.write_text(json.dumps(figures, indent=1))
        (folder / "index.html").write_text(index(figures), encoding="utf-8")
        print(f"{path}: {len(new)} figures")
    print(f"Open {folder / 'index.html'}")


if __name__ == "__main__":
    if len(sys.argv) < 3:
        sys.exit(__doc__)
    main(*map(Path, sys.argv[1:]))
