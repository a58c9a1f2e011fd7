"""The command, as someone at a terminal meets it."""

import subprocess
import sys
import warnings

import numpy as np
import pytest
import tifffile
from astropy.io import fits
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image

import srlib
from srlib.cli import main


@pytest.fixture(scope="module")
def shot():
    scene = srlib.datasets.photograph("coffee", 112)
    return srlib.simulate.burst(scene, 2, 11, psf=0.3, noise=1, rng=0)


@pytest.fixture
def frames(shot, tmp_path, monkeypatch):
    """A burst, saved as burst/f0.png to f10.png in the working folder."""
    monkeypatch.chdir(tmp_path)
    (tmp_path / "burst").mkdir()
    frames = np.rint(shot.frames).clip(0, 255).astype(np.uint8)
    for k, frame in enumerate(frames):
        Image.fromarray(frame).save(f"burst/f{k}.png")
    return frames


@pytest.fixture
def calls(monkeypatch):
    """What reaches the library, which is then asked for its quickest method."""
    seen, real = [], srlib.super_resolve

    def spy(frames, factor, **options):
        seen.append({"frames": frames, "factor": factor, **options})
        return real(frames, factor, method="wiener", motion="translation")

    monkeypatch.setattr(srlib, "super_resolve", spy)
    return seen


def contents(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


def test_the_command_saves_what_the_library_returns(frames, capfd):
    assert main(["resolve", "burst", "-o", "out.png"]) == 0
    out, err = capfd.readouterr()
    expected = np.rint(srlib.super_resolve(frames, 2).image).clip(0, 255)
    assert_array_equal(Image.open("out.png"), expected.astype(np.uint8), strict=True)
    assert "11 frames" in out and "out.png" in out and not err


def test_options_reach_the_library(frames, calls, capfd):
    line = "resolve burst -o out.npy --factor 3 --method wiener --psf 0.4 --quiet"
    line += " --motion translation --reference -1 --frames -9:9 --crop 4:36,:-8 --float"
    assert main(line.split()) == 0
    assert_array_equal(calls[0].pop("frames"), frames[2:9, 4:36, :-8])
    wanted = {"factor": 3, "method": "wiener", "psf": 0.4, "motion": "translation"}
    assert (wanted | {"reference": -1}).items() <= calls[0].items()
    assert np.load("out.npy").dtype.kind == "f"
    assert capfd.readouterr() == ("", "")


def test_a_shell_glob_is_put_in_order_but_a_chosen_order_is_kept(frames, calls):
    names = sorted(f"burst/f{k}.png" for k in range(11))
    assert main(["resolve", *names, "-o", "a.png"]) == 0
    assert main(["resolve", *names[::-1][:6], "-o", "b.png"]) == 0
    assert_array_equal(calls[0]["frames"], frames)
    assert_array_equal(calls[1]["frames"], frames[9:3:-1])


def test_units_and_depth_survive(frames, calls):
    flux = (frames * 1e-7 - 3e-6).astype(np.float32)
    fits.writeto("cube.fits", flux, fits.Header({"BUNIT": "Jy"}))
    assert main(["resolve", "cube.fits", "-o", "out.fits"]) == 0
    image, header = fits.getdata("out.fits", header=True)
    assert (header["BUNIT"], header["BITPIX"]) == ("Jy", -32)
    assert_allclose(image.mean(), flux[0].mean(), rtol=0.01)


def test_what_lies_under_a_transparent_pixel_does_not_matter(frames):
    for hidden in (0, 255):
        pair = np.dstack([frames[3], np.full_like(frames[3], 255)])
        pair[10:20, 10:20] = hidden, 0
        Image.fromarray(pair).save("burst/f3.png")
        assert main(["resolve", "burst", "-o", f"{hidden}.png"]) == 0
    assert_array_equal(Image.open("0.png"), Image.open("255.png"))


def test_results_in_the_input_folder_do_not_spoil_later_runs(frames, calls):
    for name in ("a.png", "b.tif", "c.npy", "d.fits", "a.png"):
        assert main(f"resolve burst -o burst/{name} --factor 1 --force".split()) == 0
        assert_array_equal(calls[-1]["frames"], frames)


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("empty -o out.png", "no frames in empty"),
        ("nowhere -o out.png", "no such file or folder: nowhere"),
        ("burst/*.tif -o out.png", "no files match burst/*.tif"),
        ("burst small.png -o out.png", "differ in size: small.png"),
        ("burst deep.png -o out.png", "differ in bit depth: deep.png"),
        ("burst cut.png -o out.png", "cannot read cut.png"),
        ("burst zero.png -o out.png", "zero.png: the file is empty"),
        *[
            (f"junk.{kind} -o out.png", f"cannot read junk.{kind}")
            for kind in ("png", "jpg", "tif", "gif", "fits", "npy", "mat", "mp4", "doc")
        ],
        ("planes.tif -o out.png", "planes.tif is one colour picture or 3 frames"),
        ("burst -o out.png --factor 0", "--factor must be"),
        ("burst -o out.png --factor -2", "--factor must be"),
        ("burst -o out.png --factor 1.5", "--factor"),
        ("burst -o out.png --factor 99", "factor must be at most"),
        ("burst -o out.png --method best", "wiener"),
        ("burst -o out.png --motion shaky", "--motion"),
        ("burst -o out.png --psf nan", "--psf"),
        ("burst -o out.png --psf 1e9", "--psf"),
        ("burst -o out.png --frames 20:30", "range 20:30 of burst, which has 11"),
        ("burst -o out.png --frames 3", "like 10:40"),
        ("burst -o out.png --crop 0:99,0:9", "cannot crop rows 0:99"),
        ("burst -o out.png --crop 1,2,3,4", "like 10:50,20:80"),
        ("burst -o out.png --reference 11", "one of the 11 frames"),
        ("burst -o out.png --float", "--float needs"),
        ("burst -o out.jpg", "must end in .png"),
        ("burst -o nowhere/out.png", "no such folder: nowhere"),
        ("burst -o empty", "it is a folder"),
        ("burst -o small.png", "small.png already exists; --force"),
        ("burst -o empty/../burst/f9.png --force --frames :4", "one of the inputs"),
        ("burst", "-o/--output"),
    ],
)
def test_bad_input_gets_one_line_before_any_work(
    frames, calls, tmp_path, capfd, line, words
):
    (tmp_path / "empty").mkdir()
    (tmp_path / "zero.png").touch()
    (tmp_path / "cut.png").write_bytes((tmp_path / "burst/f0.png").read_bytes()[:200])
    Image.fromarray(frames[0, :20]).save("small.png")
    Image.fromarray(frames[0].astype(np.uint16)).save("deep.png")
    tifffile.imwrite("planes.tif", frames[:3], photometric="rgb", planarconfig=2)
    if line.startswith("junk"):
        (tmp_path / line.split()[0]).write_text("not a picture\n" * 50)
    before = contents(tmp_path)
    assert main(["resolve", *line.split()]) in (1, 2)
    out, err = capfd.readouterr()
    assert err.startswith("srlib: error: ") and err.count("\n") == 1 and words in err
    assert not out and not calls and contents(tmp_path) == before


@pytest.mark.parametrize(
    ("fault", "status", "words"),
    [
        (KeyboardInterrupt(), 130, "interrupted"),
        (MemoryError(), 1, "out of memory"),
        (ValueError("frame 2 is\nblank"), 1, "frame 2 (f2.png) is blank"),
    ],
)
def test_a_failure_part_way_leaves_one_line_and_nothing_else(
    frames, monkeypatch, tmp_path, capfd, fault, status, words
):
    def fail(*args, **options):
        warnings.warn("an early doubt", stacklevel=1)
        raise fault

    monkeypatch.setattr(srlib, "super_resolve", fail)
    before = contents(tmp_path)
    assert main(["resolve", "burst", "-o", "out.png"]) == status
    err = capfd.readouterr().err
    assert err.count("\n") == 1 and words in err and contents(tmp_path) == before


def test_warnings_name_the_files(frames, calls, monkeypatch, capfd):
    def doubt(*args, real=srlib.super_resolve, **options):
        for _ in range(2):
            warnings.warn("frames 0, 2 and 3 moved 4 frame pixels", stacklevel=1)
            warnings.warn("frame 1, 2 pixels off, is one of 5 frames", stacklevel=1)
        return real(*args, **options)

    monkeypatch.setattr(srlib, "super_resolve", doubt)
    assert main(["resolve", "burst", "-o", "out.png", "--frames", "4:", "--quiet"]) == 0
    assert capfd.readouterr().err.splitlines() == [
        "srlib: warning: frames 0 (f4.png), 2 (f6.png) and 3 (f7.png) "
        "moved 4 frame pixels",
        "srlib: warning: frame 1 (f5.png), 2 pixels off, is one of 5 frames",
    ]


def test_a_terminal_gets_a_progress_bar(frames, monkeypatch, capsys):
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    assert main(["resolve", "burst", "-o", "out.png", "--method", "wiener"]) == 0
    assert "100%" in capsys.readouterr().err


def test_help_loads_no_plotting_or_file_library():
    command = [sys.executable, "-X", "importtime", "-m", "srlib", "--help"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    loaded = {line.split("|")[-1].strip() for line in done.stderr.splitlines()}
    heavy = "matplotlib PIL imagecodecs imageio tifffile av astropy scipy.io skimage"
    assert "resolve" in done.stdout and "srlib.cli" in loaded
    assert not loaded & set(heavy.split())
