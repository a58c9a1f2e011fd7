"""Build one page of the book alone, and save it as screenshots to look through.

Usage: python tools/preview.py PAGE FOLDER

Links to other pages stay unresolved; `make book` checks those.
"""

import shutil
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from browser import ROOT, chromium, load

WIDTH, HEIGHT = 820, 1500


def build(page: Path, copy: Path) -> Path:
    """Build a book in ``copy`` whose only chapter is ``page``; return its HTML file."""
    name = page.resolve().relative_to(ROOT)
    shutil.copytree(ROOT / "book", copy / "book")
    shutil.copy(ROOT / "_config.yml", copy)
    (copy / "index.md").write_text("# Preview\n\n```{bibliography}\n```\n")
    toc = f"format: jb-book\nroot: index\nchapters:\n- file: {name.as_posix()}\n"
    (copy / "_toc.yml").write_text(toc)
    builder = Path(sys.executable).with_name("jupyter-book")
    subprocess.run(
        [builder, "build", "-q", copy], check=True, stdout=subprocess.DEVNULL
    )
    return copy / "_build" / "html" / name.with_suffix(".html")


def photograph(html: Path, folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    with chromium() as browser:
        page = browser.new_page(viewport={"width": WIDTH, "height": HEIGHT})
        load(page, html)
        page.evaluate("document.querySelectorAll('.solution .toggle-button')"
                      ".forEach(button => button.click())")  # fmt: skip
        page.wait_for_timeout(500)
        height = page.evaluate("document.documentElement.scrollHeight")
        for number, top in enumerate(range(0, height, HEIGHT)):
            path = folder / f"{html.stem}-{number:02}.png"
            clip = {"x": 0, "y": top, "width": WIDTH, "height": HEIGHT}
            page.screenshot(path=path, full_page=True, clip=clip)  # type: ignore[arg-type]
            print(path)


if __name__ == "__main__":
    with TemporaryDirectory() as scratch:
        photograph(build(Path(sys.argv[1]), Path(scratch)), Path(sys.argv[2]))
