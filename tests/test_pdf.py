"""A PDF of a few pages of the built book. Run `make book` first."""

import io
import re
from base64 import b64decode

import nbformat
import numpy as np
import pdf
import pytest
from browser import ROOT, contents
from bs4 import BeautifulSoup
from PIL import Image
from pypdf import PdfReader

CHAPTER = "book/foundations/02-sampling-and-aliasing"
NAMES = ["book/front/welcome", CHAPTER, "book/reference/bibliography"]


@pytest.fixture(scope="module")
def book(browser, built, tmp_path_factory):
    file = tmp_path_factory.mktemp("pdf") / "book.pdf"
    pdf.write(browser, built, {name: contents()[name] for name in NAMES}, file)
    return PdfReader(file)


@pytest.fixture(scope="module")
def texts(book):
    """Each page's text, with no white space, by the number that a viewer shows."""
    pages = [squeezed(page.extract_text()) for page in book.pages]
    return dict(zip(book.page_labels, pages))


def squeezed(text):
    return "".join(text.replace("ﬁ", "fi").replace("ﬂ", "fl").split())


def flat(outline):
    for item in outline:
        yield from flat(item) if isinstance(item, list) else [item]


def test_contents_bookmarks_and_page_numbers_agree(book, texts):
    assert texts["i"].startswith("Multi-FrameSuper-Resolution")
    source = nbformat.read(ROOT / f"{CHAPTER}.ipynb", 4)
    prose = "\n".join(c.source for c in source.cells if c.cell_type == "markdown")
    marks = {squeezed(mark.title): mark for mark in flat(book.outline)}
    for heading in [*re.findall(r"^##? (.*)", prose, re.M), "Bibliography"]:
        title = squeezed(heading).replace("'", "’")
        number = book.page_labels[book.get_destination_page_number(marks[title])]
        assert title in texts[number] and f"{title}{number}" in texts["iii"]
    for number in filter(str.isdigit, texts):
        assert re.match(rf"(2.Samplingandaliasing|Preface)?{number}", texts[number])


def test_it_has_solutions_and_set_maths_but_no_plotting_code_or_menus(texts):
    text = "".join(texts.values())
    first_solution = text.index("Bothappearat0.1cyclesperpixel")
    assert text.index("Exercise2.5(") < first_solution
    assert "(2.1)" in text and "defapparent_motion" in text
    for unwanted in ["\\pi", "\\(", "viz.explore", "Skiptomain", "Downloadthispage"]:
        assert unwanted not in text


def test_a_slider_is_printed_at_the_setting_that_its_line_names(book, built, texts):
    html = BeautifulSoup((built / f"{CHAPTER}.html").read_bytes(), "html.parser")
    sliders = html.select(".srlib-slider")
    assert "".join(texts.values()).count("Thesliderat") == len(sliders) + 1
    for slider in sliders:
        [shown] = slider.select("img[style*=block]")
        line = f"The slider at {slider.label.contents[0]} = {shown['data-value']}Figure"
        [page] = [p for p, t in zip(book.pages, texts.values()) if squeezed(line) in t]
        png = Image.open(io.BytesIO(b64decode(shown["src"].split(",")[1])))
        printed = [found.image.convert("RGB") for found in page.images]
        assert any(np.array_equal(image, png.convert("RGB")) for image in printed)


def test_links_stay_in_the_book_and_name_no_file(book, texts):
    links = [link.get_object() for page in book.pages for link in page.annotations]
    addresses = [link["/A"]["/URI"] for link in links if "/A" in link]
    assert addresses and all(re.match(r"https://(?!book\.)", a) for a in addresses)
    pages = [page.indirect_reference for page in book.pages]
    preface = [link.get_object() for link in book.pages[3].annotations]
    cited = {pages.index(link["/Dest"][0]) for link in preface if "/Dest" in link}
    assert len(pages) - 1 in cited  # the bibliography
    data = book.stream.getvalue()
    assert b"file:" not in data and str(ROOT).encode() not in data


def test_what_is_too_wide_is_shrunk_and_not_cut_off(browser, built):
    terms = "+".join(f"x_{{{n}}}" for n in range(24))
    cells = "".join(f"<td>column{n}</td>" for n in range(16))
    body = (
        f'<div class="math">\\[{terms} = 777\\]</div><pre>{"word " * 40}END</pre>'
        f'<div class="table"><table><tr>{cells}</tr></table></div>'
    )
    [page], places = pdf.sheets(browser, built, body).pages, []

    def note(text, outer, inner, font, size):
        places.append(inner[4] * outer[0] + outer[4])

    text = squeezed(page.extract_text(visitor_text=note))
    assert "777" in text and "END" in text and "column15" in text
    assert max(places) < page.mediabox.width - 24 / 25.4 * 72  # the margin is 24 mm
