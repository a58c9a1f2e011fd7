"""The wheel must work away from the checkout. Nothing here uses the network."""

import os
import subprocess
import sys
from importlib.metadata import Distribution
from pathlib import Path

import numpy as np
import pytest
from hatchling.builders.wheel import WheelBuilder
from packaging.requirements import Requirement
from PIL import Image

import srlib

ROOT = Path(__file__).parents[1]


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    """A folder into which the wheel is installed, without its dependencies."""
    folder = tmp_path_factory.mktemp("install")
    [wheel] = WheelBuilder(str(ROOT)).build(
        directory=str(folder), versions=["standard"]
    )
    pip = [sys.executable, "-m", "pip", "--disable-pip-version-check", "install"]
    options = ["--quiet", "--no-index", "--no-deps", "--no-compile"]
    subprocess.run([*pip, *options, "--target", folder / "site", wheel], check=True)
    return folder / "site"


def test_the_wheel_holds_every_module(site):
    def modules(folder):
        return {path.relative_to(folder) for path in (folder / "srlib").rglob("*.py")}

    assert modules(site) == modules(ROOT)


def test_the_installed_command_works_from_another_folder(site, tmp_path):
    scene = srlib.datasets.photograph("coffee", 96)
    frames = srlib.simulate.burst(scene, 2, 8, psf=0.3, noise=1, rng=0).frames
    for k, frame in enumerate(frames.clip(0, 255).astype(np.uint8)):
        Image.fromarray(frame).save(tmp_path / f"{k}.png")

    def run(*command):
        env = os.environ | {"PYTHONPATH": str(site)}
        return subprocess.check_output(command, cwd=tmp_path, env=env, text=True)

    assert str(site) in run(sys.executable, "-c", "import srlib; print(srlib.__file__)")
    [script] = site.glob("*/srlib") if os.name == "posix" else site.glob("*/srlib.exe")
    run(script, "resolve", ".", "-o", "out.png", "--factor", "3")
    with Image.open(tmp_path / "out.png") as image:
        assert image.size == (3 * frames.shape[2], 3 * frames.shape[1])
        assert np.mean(image) == pytest.approx(frames[0].mean(), abs=1.5)


def test_all_holds_every_extra_for_files(site):
    wheel = Distribution.at(next(site.glob("srlib-*.dist-info")))
    needs = [Requirement(line) for line in wheel.requires]

    def packages(extra):
        marked = (n for n in needs if n.marker and not n.marker.evaluate({"extra": ""}))
        return {n.name for n in marked if n.marker.evaluate({"extra": extra})}

    extras = set(wheel.metadata.get_all("Provides-Extra")) - {"all", "bench"}
    assert packages("video") == {"av"} and packages("fits") == {"astropy"}
    assert packages("all") == set().union(*map(packages, extras))
