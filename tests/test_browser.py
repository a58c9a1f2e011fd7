"""The built book, opened from disk in Chromium. Run `make book` first."""

from pathlib import Path

import nbformat
import pytest
from browser import HTML, ROOT, contents, load

PAGES = list(contents())
PHONE = {"width": 375, "height": 667}
pytestmark = pytest.mark.usefixtures("built")


@pytest.fixture(scope="module", params=PAGES)
def page(browser, request):
    """One page on a phone, with every request and failure noted."""
    context = browser.new_context(viewport=PHONE, offline=True)
    page = context.new_page()
    page.source, page.asked, page.failed, page.errors = request.param, [], [], []
    page.on("request", lambda sent: page.asked.append(sent.url))
    page.on("requestfailed", lambda sent: page.failed.append(sent.url))
    page.on("pageerror", lambda error: page.errors.append(error.message))
    load(page, HTML / f"{request.param}.html")
    yield page
    context.close()


def test_it_asks_for_nothing_outside_and_gets_all_it_asks_for(page):
    assert all(url.startswith((HTML.as_uri(), "data:")) for url in page.asked)
    assert page.failed == []
    assert [error for error in page.errors if "THEBE_JS_URL" not in error] == []


def test_all_maths_is_rendered(page):
    formulas = page.locator("article .math")
    assert page.locator("article .math:has(mjx-container)").count() == formulas.count()
    assert page.locator("mjx-merror, mjx-mtext[style*=red]").count() == 0
    assert formulas.count() or not Path(page.source).name[:2].isdigit()
    leftovers = page.evaluate(
        """() => {
            const text = document.querySelector('article').cloneNode(true);
            text.querySelectorAll('pre, code, .math, script').forEach(n => n.remove());
            return text.textContent.match(/.{0,30}([$]|:::|\\*\\*[A-Z]).{0,30}/g);
        }"""
    )
    assert leftovers is None


def test_it_fits_a_phone(page):
    assert page.evaluate("document.documentElement.scrollWidth") <= PHONE["width"]


def test_each_slider_changes_its_picture(page):
    sliders = page.locator(".srlib-slider")
    notebook = ROOT / f"{page.source}.ipynb"
    stored = notebook.read_text().count('"<Explorer of') if notebook.exists() else 0
    assert sliders.count() == stored
    page.evaluate(
        "document.querySelectorAll('.toggle-hidden .toggle-button')"
        ".forEach(button => button.click())"
    )
    address = page.url
    for slider in sliders.all():
        seen = set()
        for key in ("Home", "ArrowRight", "End"):
            slider.locator("input").press(key)
            picture = slider.locator("img:visible")
            assert picture.evaluate("img => img.decode().then(() => img.naturalWidth)")
            assert slider.locator("output").text_content() == picture.get_attribute(
                "data-value"
            )
            seen.add(picture.get_attribute("src"))
        assert len(seen) == min(3, slider.locator("img").count())
    assert page.url == address  # the theme turns the page on an arrow key


def test_a_notebook_is_offered_under_its_title(page):
    source, link = ROOT / f"{page.source}.ipynb", page.locator("h1 + p a[download]")
    assert link.count() == (source.exists() and page.source != PAGES[0])
    if link.count():
        with page.expect_download() as download:
            link.click()
        assert download.value.suggested_filename == source.name
        offered, own = (
            nbformat.read(file, 4).cells for file in (download.value.path(), source)
        )
        assert [c.source for c in offered if c.cell_type == "code"] == [
            c.source for c in own if c.cell_type == "code"
        ]
        assert not any(":::" in cell.source for cell in offered)


def test_the_phone_menu_opens(browser):
    page = browser.new_page(viewport=PHONE)
    page.goto((HTML / f"{PAGES[1]}.html").as_uri())
    page.locator(".primary-toggle:visible").click()
    page.locator(".bd-docs-nav a:visible").last.click()
    page.wait_for_url(f"**/{PAGES[-1]}.html")
