"""Print the built book as one PDF.

Usage: python tools/pdf.py [SITE [OUTPUT]]

Chromium (131 or later, for page numbers) prints each page of the site, and pypdf joins
them. `make pdf` builds the site first.
"""

import io
import json
import sys
from collections.abc import Mapping
from html import escape
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import paper
import yaml
from browser import HTML, ROOT, chromium, contents, load
from playwright.sync_api import Browser
from pypdf import PdfReader, PdfWriter
from pypdf.constants import PageLabelStyle
from pypdf.generic import ArrayObject, Fit, NameObject

BOOK = yaml.safe_load((ROOT / "_config.yml").read_text(encoding="utf-8"))
ABOUT = """
<p>This is the printed form of a book of Jupyter notebooks. Its figures and printed
results were computed by running them.</p>
<p>Where the text asks you to move a slider, you will find the figure at one setting,
with smaller pictures of two others beneath it. An animation is shown by one of its
frames. The solutions to a chapter's exercises are gathered at its end.
The folded cells, which draw the figures and set up some of the experiments, are left
out. To read them or to run a chapter, use its notebook, which the web edition offers
at the top of the page.</p>
"""
# Whatever is still wider than the column is made smaller, so that nothing is cut off.
SHRINK = """() => {
    const wide = 'div.math mjx-container, pre, .table';
    for (const box of document.querySelectorAll(wide)) {
        const ratio = box.clientWidth / box.scrollWidth;
        const content = box.querySelector('mjx-math, table');
        if (ratio < 0.995 && content) content.style.zoom = 0.98 * ratio;
        else if (ratio < 0.995) {
            const size = parseFloat(getComputedStyle(box).fontSize);
            box.style.fontSize = `${size * Math.max(0.97 * ratio, 0.8)}px`;
            box.style.whiteSpace = 'pre-wrap';
        }
    }
    document.querySelectorAll('mjx-container').forEach(
        box => box.style.overflow = 'visible');
}"""

type Places = dict[str, tuple[int, float | None]]
"""For each "name#id": its page, counted from 0 after the contents, and its height."""


def sheets(browser: Browser, site: Path, body: str, rules: str = "") -> PdfReader:
    """Print some HTML in the style of the book."""
    static = (site / "_static").resolve().as_uri()
    maths = {"options": {"processHtmlClass": "math", "enableMenu": False}}
    with TemporaryDirectory() as folder, browser.new_page(offline=True) as page:
        file = Path(folder) / "page.html"
        file.write_text(
            f'<!DOCTYPE html><html lang="en-GB" data-theme="light">'
            f'<meta charset="utf-8"><title>{escape(BOOK["title"])}</title>'
            f'<link rel="stylesheet" href="{static}/pygments.css">'
            f'<link rel="stylesheet" href="{(ROOT / "tools/paper.css").as_uri()}">'
            f"<style>{rules}</style><script>MathJax = {json.dumps(maths)}</script>"
            f'<script defer src="{static}/mathjax/tex-chtml.js"></script>{body}',
            encoding="utf-8",
        )
        load(page, file)
        page.evaluate(SHRINK)
        printed = page.pdf(prefer_css_page_size=True, print_background=True)
    return PdfReader(io.BytesIO(printed))


def running(title: str, first: int) -> str:
    """Style rules for a chapter's running head and its page numbers."""
    head = json.dumps(title, ensure_ascii=False)
    return (
        f"@page {{ @top-center {{ content: {head} }} }}"
        f"@page :first {{ counter-set: page {first}; @top-center {{ content: none }} }}"
    )


def front_matter(chapters: list[paper.Chapter], places: Places) -> str:
    def line(kind: str, text: str, target: str) -> str:
        return (
            f'<a class="{kind}" href="{paper.INTERNAL}{target}">'
            f"<span>{escape(text)}</span><i></i>{places[target][0] + 1}</a>"
        )

    lines, part = [], ""
    for chapter in chapters:
        if chapter.part != part:
            part = chapter.part
            lines.append(f'<p class="part">{escape(part)}</p>')
        lines.append(line("chapter", chapter.title, f"{chapter.name}#"))
        for key, heading in chapter.sections.items():
            lines.append(line("section", heading, f"{chapter.name}#{key}"))
    words = [f"<span>{escape(word)}</span>" for word in BOOK["title"].split()]
    author = BOOK["author"][0].upper() + BOOK["author"][1:]
    return (
        f'<div class="cover"><h1>{" ".join(words)}</h1>'
        f"<p>{escape(author)}</p><p>{BOOK['copyright']}</p></div>"
        f'<div class="about"><h2>About this edition</h2>{ABOUT}</div>'
        f'<div class="contents"><h1>Contents</h1>{"".join(lines)}</div>'
    )


def connect(book: PdfWriter, places: Places, offset: int) -> None:
    """Point each marked link at its place, or drop it if that is not in this PDF."""
    for page in book.pages:
        kept = ArrayObject()
        for reference in page.annotations or []:
            link = reference.get_object()
            address = link["/A"].get("/URI", "") if "/A" in link else ""
            if address.startswith(paper.INTERNAL):
                target = address.removeprefix(paper.INTERNAL)
                place = places.get(target) or places.get(f"{target.split('#')[0]}#")
                if place is None:
                    continue
                view, there = Fit.xyz(top=place[1]), book.pages[offset + place[0]]
                del link["/A"]
                link[NameObject("/Dest")] = ArrayObject(
                    [there.indirect_reference, view.fit_type, *view.fit_args]
                )
            kept.append(reference)
        page[NameObject("/Annots")] = kept


def bookmark(
    book: PdfWriter, chapters: list[paper.Chapter], places: Places, offset: int
) -> None:
    def add(title: str, target: str, parent: Any, is_open: bool = False) -> Any:
        page, top = places[target]
        return book.add_outline_item(
            title=title,
            page_number=offset + page,
            parent=parent,
            fit=Fit.xyz(top=top),
            is_open=is_open,
        )

    book.add_outline_item(title="Contents", page_number=2)
    parts: dict[str, Any] = {"": None}
    for chapter in chapters:
        if chapter.part not in parts:
            parts[chapter.part] = add(chapter.part, f"{chapter.name}#", None, True)
        parent = add(chapter.title, f"{chapter.name}#", parts[chapter.part])
        for key, heading in chapter.sections.items():
            add(heading, f"{chapter.name}#{key}", parent)


def write(browser: Browser, site: Path, parts: Mapping[str, str], output: Path) -> int:
    """Print the pages that are the keys of ``parts``; return the PDF's length."""
    chapters = [paper.read(site, name, part) for name, part in parts.items()]
    places: Places = {}
    pages: list = []
    for chapter in chapters:
        start = len(pages)
        printed = sheets(browser, site, chapter.body, running(chapter.title, start + 1))
        places[f"{chapter.name}#"] = (start, float(printed.pages[0].mediabox.top))
        for key, place in printed.named_destinations.items():
            number = start + (printed.get_destination_page_number(place) or 0)
            places[f"{chapter.name}#{key.lstrip('/')}"] = (number, place.top)
        pages += printed.pages
    front = sheets(browser, site, front_matter(chapters, places)).pages

    book, offset = PdfWriter(), len(front)
    for page in [*front, *pages]:
        book.add_page(page)
    connect(book, places, offset)
    bookmark(book, chapters, places, offset)
    book.set_page_label(0, offset - 1, PageLabelStyle.LOWERCASE_ROMAN)
    book.set_page_label(offset, len(book.pages) - 1, PageLabelStyle.DECIMAL)
    book.add_metadata({"/Title": BOOK["title"], "/Author": BOOK["author"]})
    book.page_mode = "/UseOutlines"
    output.parent.mkdir(parents=True, exist_ok=True)
    book.write(output)
    return len(book.pages)


def main(site: Path = HTML, output: Path = ROOT / "_build" / "book.pdf") -> None:
    parts = contents()
    if missing := [name for name in parts if not (site / f"{name}.html").exists()]:
        sys.exit(f"{site} has no page {missing[0]}: run `make book` first")
    with chromium() as browser:
        if int(browser.version.split(".")[0]) < 131:
            sys.exit(f"page numbers need Chromium 131 or later, not {browser.version}")
        print(f"{output}: {write(browser, site, parts, output)} pages")


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
