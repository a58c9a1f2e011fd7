"""The report, as a browser shows it."""

import shlex
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import srlib
from srlib.cli import main

ODD = "<img src=x onerror=alert(1)> & {{ 7 }} 'é' $x$"


@pytest.fixture
def frames(tmp_path, monkeypatch):
    """A folder of eight frames with odd names, of which the fourth is blank."""
    monkeypatch.chdir(tmp_path)
    scene = srlib.datasets.photograph("coffee", 112, colour=True)
    frames = srlib.simulate.burst(scene, 2, 8, psf=0.2, noise=1, rng=0).frames
    frames = frames.round().clip(0, 255).astype(np.uint8)
    frames[3] = 0
    Path(ODD).mkdir()
    for k, frame in enumerate(frames):
        Image.fromarray(frame).save(f"{ODD}/{k} {ODD}.png")
    return frames


def test_the_page_stands_alone_and_keeps_names_as_text(frames, browser):
    line = ["resolve", ODD, "-o", "out.png", "--report", "r.html", "--force"]
    assert main(line) == 0
    page, requests = browser.new_page(viewport={"width": 375, "height": 700}), []
    page.on("request", lambda request: requests.append(request.url))
    page.goto(Path("r.html").resolve().as_uri())
    assert [url for url in requests if not url.startswith("data:")] == [page.url]
    widths = page.eval_on_selector_all("img", "all => all.map(i => i.naturalWidth)")
    assert len(widths) == 6 and widths[:2] == [96, 96] and all(widths)
    assert page.evaluate("document.documentElement.scrollWidth") <= 375
    assert "support a factor of" in page.inner_text(".verdict")
    assert f"3 (3 {ODD}.png)" in page.inner_text(".doubts")
    assert f"3 {ODD}.png\tunknown\tunknown\tdropped" in page.inner_text(".scroll")
    assert shlex.split(page.inner_text("pre")) == ["srlib", *line]

    pair = page.locator(".pair")
    middle = pair.screenshot()
    page.locator("input").fill("90")
    assert pair.screenshot() != middle


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--report", "taken.html"], "already exists"),
        (["--report", "r.png"], "end in .html"),
        (["--report", "nowhere/r.html"], "no such folder"),
        (["--report", "r.html", "--bayer", "RGGB"], "Bayer"),
    ],
)
def test_a_report_that_cannot_be_made_stops_the_run_at_once(
    frames, capfd, options, cause
):
    Path("taken.html").write_text("mine")
    assert main(["resolve", ODD, "-o", "out.png", *options]) == 1
    assert cause in capfd.readouterr().err
    assert not Path("out.png").exists() and Path("taken.html").read_text() == "mine"


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize(
    "case", ["one", "two", "flat", "tiny", "holes", "flow", "given", "small values"]
)
def test_every_kind_of_run_can_be_reported(frames, case):
    grey = np.delete(frames, 3, axis=0).mean(axis=-1)
    holes = np.where(np.random.default_rng(0).random(grey.shape) < 0.1, np.nan, grey)
    values, options = {
        "one": (grey[:1], {}),
        "two": (grey[:2], {"reference": 1, "factor": 3}),
        "flat": (np.zeros((3, 9, 9)), {}),
        "tiny": (grey[:, :8, :9], {"factor": 1}),
        "holes": (holes, {"psf": np.ones((3, 3))}),
        "flow": (grey, {"motion": "flow", "method": "tikhonov"}),
        "given": (grey[:3], {"motion": srlib.Motion(np.eye(3, 2) / 2), "noise": 0}),
        "small values": (1e-9 * grey, {}),
    }[case]
    srlib.write_report("r.html", srlib.super_resolve(values, **options))
    text = Path("r.html").read_text(encoding="utf-8")
    assert "Settings" in text and ">nan" not in text and ">inf" not in text
