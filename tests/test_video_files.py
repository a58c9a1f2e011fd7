"""Writing video, the ``srlib video`` command, and the player."""

import shutil
from fractions import Fraction

import numpy as np
import pytest

import srlib
from srlib import cli, datasets, io, metrics, simulate, viz
from srlib.io.recording import write_video

NTSC = Fraction(30000, 1001)


def read(path):
    return np.array(list(io.stream_video(path)))


@pytest.mark.parametrize("suffix", ["mkv", "avi"])
@pytest.mark.parametrize("dtype", [np.uint8, np.uint16])
@pytest.mark.parametrize("shape", [(3, 17, 23), (3, 17, 23, 3)])
def test_lossless_video_comes_back_exactly(tmp_path, suffix, dtype, shape):
    frames = np.random.default_rng(0).integers(np.iinfo(dtype).max, size=shape)
    path = tmp_path / f"a.{suffix}"
    assert write_video(path, iter(frames), NTSC, dtype=dtype) == 3
    assert np.array_equal(read(path), frames)
    assert io.frame_rate(path) == NTSC


@pytest.mark.parametrize(("side", "colour"), [(64, True), (63, True), (64, False)])
def test_mp4_is_nearly_lossless(tmp_path, side, colour):
    picture = datasets.photograph("chelsea", side, colour=colour)
    write_video(tmp_path / "a.mp4", [picture] * 3, NTSC)
    back = read(tmp_path / "a.mp4")[-1]
    assert metrics.rmse(picture, back if colour else back[..., 1]) < 2.5
    assert io.frame_rate(tmp_path / "a.mp4") == NTSC


@pytest.mark.parametrize("trouble", [KeyboardInterrupt, ValueError])
def test_a_failure_leaves_the_old_file_and_nothing_else(tmp_path, trouble):
    def frames():
        yield np.zeros((16, 16))
        raise trouble

    path = tmp_path / "a.mkv"
    path.write_text("old")
    with pytest.raises(trouble):
        write_video(path, frames(), 25, force=True)
    assert list(tmp_path.iterdir()) == [path] and path.read_text() == "old"


@pytest.fixture
def shot(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    scene = datasets.photograph("coffee", 96, colour=True)
    shot = simulate.burst(scene, 2, 5, noise=1, rng=0)
    write_video("in.mkv", shot.frames, NTSC)
    return shot


def test_the_command_sharpens_and_keeps_the_rate(shot, capsys):
    assert cli.main(["video", "in.mkv", "-o", "out.mkv"]) == 0
    sharp, said = read("out.mkv"), capsys.readouterr()
    assert sharp.shape == (5, 80, 80, 3) and io.frame_rate("out.mkv") == NTSC
    baseline = metrics.rmse(shot.truth, srlib.bicubic(shot.frames[0], 2))
    assert metrics.rmse(shot.truth, sharp[0]) < 0.9 * baseline
    assert "5 frames of 40x40" in said.out and said.err == ""


def test_skipping_frames_keeps_the_speed(shot, capsys, monkeypatch):
    monkeypatch.setattr("sys.stderr.isatty", lambda: True)
    options = "--frames 1:5:2 --crop :24,8: --factor 1"
    assert cli.main(f"video in.mkv -o out.avi {options}".split()) == 0
    assert read("out.avi").shape == (2, 24, 32, 3)
    assert io.frame_rate("out.avi") == NTSC / 2
    assert "2/2" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("gone.mp4 -o out.mkv", "cannot open gone.mp4"),
        ("junk.mp4 -o out.mkv", "damaged"),
        ("still.png -o out.mkv", "not a video"),
        ("in.mkv -o in.mkv --force", "one of the inputs"),
        ("in.mkv -o junk.mp4", "already exists"),
        ("in.mkv -o out.png", "must end in"),
        ("in.mkv -o gone/out.mkv", "no such folder"),
        ("in.mkv -o out.mkv --frames 9:", "no frames"),
        ("in.mkv -o out.mkv --crop 0:99,:", "cannot crop"),
        ("in.mkv -o out.mkv --crop 0:4,:", "at least 8x8"),
        ("in.mkv -o out.mkv --factor 99", "at most 8"),
        ("in.mkv -o out.mkv --motion wobbly", "--motion: expected one of"),
    ],
)
def test_bad_input_gives_one_line_and_no_file(shot, tmp_path, capsys, words, message):
    for name in ("junk.mp4", "still.png"):
        (tmp_path / name).write_text("junk")
    before = set(tmp_path.iterdir())
    assert cli.main(["video", *words.split()]) == (2 if "--motion" in words else 1)
    (line,) = capsys.readouterr().err.splitlines()
    assert message in line and set(tmp_path.iterdir()) == before


def test_the_player_plays_loops_and_pauses_offline():
    from playwright.sync_api import sync_playwright

    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if not chromium:
        pytest.skip("there is no chromium on PATH")
    film = viz.animate(lambda k: viz.compare({"A": np.eye(k + 2)}), range(3), rate=10)
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=chromium).new_page(
            offline=True
        )
        page.clock.install(time=0)
        page.clock.pause_at(1000)
        page.set_content(film.html())
        shown = []
        for click in (True, False, False, False, True):
            if click:
                page.locator("button").dispatch_event("click")
            page.clock.run_for(100)
            shown.append(page.locator("img:visible").get_attribute("data-value"))
    assert shown == ["1", "2", "0", "1", "1"]
