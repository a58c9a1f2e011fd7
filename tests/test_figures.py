"""The export of figures for slides."""

import figures
import nbformat
import numpy as np
from bs4 import BeautifulSoup
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook
from PIL import Image

SETUP = """import matplotlib.pyplot as plt
from srlib import viz
viz.use_style()
def draw(level=100):
    return plt.figure(facecolor=[level / 255] * 3)
"""


def test_every_figure_and_frame_is_saved_under_its_number(tmp_path):
    cells = [
        new_code_cell(SETUP + "viz.panels()\nplt.show()"),
        new_markdown_cell("**Figure 3.1.** Where $a_1 < b_1$.\n\nNot the caption."),
        new_code_cell("viz.explore(draw, level=[0, 100, 200])"),
        new_markdown_cell("**Figure 3.2.** Grey."),
    ]
    nbformat.write(new_notebook(cells=cells), tmp_path / "chapter.ipynb")
    figures.main(folder := tmp_path / "slides", tmp_path / "chapter.ipynb")

    pictures = {p.stem: np.array(Image.open(p)) for p in folder.glob("*.png")}
    assert {picture.shape[1] for picture in pictures.values()} == {1920}
    assert {name: picture[0, 0, 0] for name, picture in pictures.items()} == {
        "figure-03-01": 255,
        "figure-03-02": 100,
        "figure-03-02-frame-01": 0,
        "figure-03-02-frame-02": 100,
        "figure-03-02-frame-03": 200,
    }
    index = BeautifulSoup((folder / "index.html").read_bytes(), "html.parser")
    assert {link["href"] for link in index("a")} == {f"{n}.png" for n in pictures}
    assert "Figure 3.1. Where $a_1 < b_1$." in index.text
    assert "level = 200" in index.text and "Not the caption" not in index.text
