"""The built book's pages, and the Chromium that opens them."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import yaml
from playwright.sync_api import Browser, Page, sync_playwright

ROOT = Path(__file__).resolve().parents[1]
HTML = ROOT / "_build" / "html"
CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")


def contents() -> dict[str, str]:
    """Each page's name, without a suffix, and its part's, in the order of the book."""
    toc = yaml.safe_load((ROOT / "_toc.yml").read_text(encoding="utf-8"))

    def names(entries: list[dict]) -> Iterator[str]:
        for entry in entries:
            yield entry["file"]
            yield from names(entry.get("sections", []))

    return {toc["root"]: ""} | {
        name: part["caption"]
        for part in toc["parts"]
        for name in names(part["chapters"])
    }


@contextmanager
def chromium() -> Iterator[Browser]:
    """The Chromium on the path, or else the one from `playwright install chromium`."""
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM)


def load(page: Page, file: Path) -> None:
    """Open a file, and wait until its maths is set."""
    page.goto(file.resolve().as_uri(), timeout=120_000)
    page.evaluate("window.MathJax?.startup?.promise")
    page.evaluate("document.fonts.ready.then(() => null)")
