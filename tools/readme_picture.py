"""Draw the README's before-and-after picture.

Usage: python tools/readme_picture.py
"""

from pathlib import Path

import srlib
from srlib import datasets, simulate, viz

viz.use_style()
shot = simulate.burst(datasets.printed_page(240), 4, 30, psf=0.2, noise=1, rng=0)
pictures = {
    "One of 30 simulated frames": shot.frames[0],
    "super_resolve(frames, 4)": srlib.super_resolve(shot.frames, 4).image,
}
figure = viz.compare(pictures, limits=(0, 255))
figure.savefig(Path(__file__).parents[1] / "book/_static/before-after.png", dpi=110)
