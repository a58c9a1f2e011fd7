"""Turn a page of the built site into a plain document for paper."""

import posixpath
import re
from dataclasses import dataclass
from html import escape
from pathlib import Path
from urllib.parse import urlsplit

from bs4 import BeautifulSoup, Tag

INTERNAL = "https://book.invalid/"
"""Links within the book carry this mark until the pages are joined."""

LEFT_OUT = "details.hide, .headerlink, .toctree-wrapper, .notebook-download, script"


@dataclass
class Chapter:
    name: str
    part: str
    title: str
    sections: dict[str, str]  # id to heading
    body: str


def read(site: Path, name: str, part: str) -> Chapter:
    file = site / f"{name}.html"
    soup = BeautifulSoup(file.read_text(encoding="utf-8"), "html.parser")
    [article] = soup.select("article.bd-article")
    for element in article.select(LEFT_OUT):
        element.decompose()
    set_figures(soup, article)
    gather_solutions(soup, article)
    keep_together(soup, article)
    for image in article.select("img:not([src^='data:'])"):
        image["src"] = (file.parent / str(image["src"])).resolve().as_uri()
    for link in article.select("a[href]"):
        redirect(link, name)

    [heading] = article.select("h1")
    if not part:  # the home page, whose heading is the book's title
        heading.string = "Preface"
    sections = {
        str(section["id"]): title.text
        for section in article.select("section[id]")
        for title in section.find_all("h2", recursive=False)
    }
    # Chromium records where an element is printed only if something links to it.
    marks = [f'<a href="#{escape(str(e["id"]))}"></a>' for e in article.select("[id]")]
    body = f'<p class="part">{escape(part)}</p>{article}<nav>{"".join(marks)}</nav>'
    return Chapter(name, part, heading.text, sections, body)


def set_figures(soup: BeautifulSoup, article: Tag) -> None:
    """Put stills in place of sliders, and join each picture to its caption."""
    for slider in article.select(".srlib-slider"):
        slider.replace_with(BeautifulSoup(stills(slider), "html.parser"))
    for caption in article.select(".cell + .figure-caption"):
        cell = caption.find_previous_siblings()[0]
        figure = caption.wrap(soup.new_tag("figure"))
        for picture in cell.select(".cell_output > img, .cell_output > :has(img)"):
            caption.insert_before(picture)
        # These may go over the page, so that a tall figure leaves less of a gap.
        for row in figure.select(".range"):
            figure.insert_after(row.extract())
            for line in row.select("p"):
                line.insert(0, caption.select("strong")[0].text.rstrip("."))
    for cell in article.select(".cell:not(:has(pre, img, p, table))"):
        cell.decompose()


def gather_solutions(soup: BeautifulSoup, article: Tag) -> None:
    """Paper cannot fold a solution away, so they all go after the last exercise."""
    if solutions := article.select(".solution"):
        section = soup.new_tag("section", id="printed-solutions")
        section.extend([soup.new_tag("h2", string="Solutions"), *solutions])
        article.append(section)


def keep_together(soup: BeautifulSoup, article: Tag) -> None:
    """Mark what is long enough to be split, and tie punctuation to its formula."""
    for listing in article.select("pre"):
        listing["class"] = "long" if listing.text.count("\n") > 14 else ""
    for table in article.select("table"):
        size = "long" if len(table.select("tr")) > 9 or len(table.text) > 900 else ""
        table.wrap(soup.new_tag("div", attrs={"class": f"table {size}"}))
        del table["class"]
    for formula in article.select("span.math"):
        after = formula.next_sibling
        if isinstance(after, str) and (tail := re.match(r"\S+", after)):
            tied = formula.wrap(soup.new_tag("span", attrs={"class": "tied"}))
            tied.append(tail[0])
            after.replace_with(after[tail.end() :])


def stills(slider: Tag) -> str:
    """The setting that a slider opens at, and smaller pictures of its range.

    The captions say what changes as the slider moves, which one picture cannot show.
    An animation's frames are nearly alike, so it gets only its middle one.
    """
    images = slider.select("img")
    control = escape(str(slider.select("label")[0].contents[0]))

    def still(index: int, line: str) -> str:
        source, value = images[index]["src"], escape(str(images[index]["data-value"]))
        return f'<div class="still"><img src="{source}"><p>{line} {value}</p></div>'

    last, middle = len(images) - 1, len(images) // 2
    if slider.select("button"):
        return still(middle, "A still from the animation, at frame")
    chosen = int(str(slider.select("input")[0]["value"]))
    others = [i for i in dict.fromkeys([0, last, middle]) if i != chosen][:2]
    small = "".join(still(index, f" at {control} =") for index in sorted(others))
    large = still(chosen, f"The slider at {control} =")
    return f'{large}<div class="range">{small}</div>'


def redirect(link: Tag, name: str) -> None:
    """Mark a link to a page of the book, and drop one to any other file of the site."""
    url = urlsplit(str(link["href"]))
    if url.scheme in ("http", "https", "mailto"):
        return
    path = posixpath.join(posixpath.dirname(name), url.path) if url.path else ""
    if path and not path.endswith(".html"):
        link.unwrap()
    else:
        target = posixpath.normpath(path).removesuffix(".html") if path else name
        link["href"] = f"{INTERNAL}{target}#{url.fragment}"
