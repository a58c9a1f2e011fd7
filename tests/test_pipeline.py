"""super_resolve, end to end, on frames from the independent simulator."""

import subprocess
import sys

import numpy as np
import pytest
from distributed import Client
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import ndimage

import srlib
from srlib import Motion, bicubic, datasets, metrics, simulate, super_resolve
from srlib.tiles import cover

NO_HELP = pytest.mark.filterwarnings("ignore:.*cannot help")


@pytest.fixture(scope="module")
def shot():
    scene = datasets.photograph("coffee", 200)
    return simulate.burst(scene, 2, 12, shape=(61, 74), psf=0.3, noise=2, rng=0)


def gain(shot, image, factor=2, part=np.s_[:]):
    """Decibels above bicubic, with the border counted."""
    plain = bicubic(shot.frames[0], factor)
    errors = [metrics.rmse(shot.truth[part], each[part]) for each in (plain, image)]
    return 20 * np.log10(errors[0] / errors[1])


def test_defaults_beat_bicubic_right_up_to_the_edge(shot):
    before = shot.frames.copy()
    result = super_resolve(shot.frames)
    assert 0 < result.psf <= 0.25
    assert_array_equal(shot.frames, before)
    assert gain(shot, result.image) > 4
    for edge in (np.s_[:3], np.s_[-3:], np.s_[:, :3], np.s_[:, -3:]):
        assert gain(shot, result.image, part=edge) > 2
    assert result.noise == pytest.approx(2, rel=0.1)
    assert_allclose(result.motion.shifts, shot.motion.shifts, atol=0.03)
    assert result.image.mean() == pytest.approx(shot.truth.mean(), abs=0.05)
    assert result.history[-1] < result.history[0]


@pytest.mark.parametrize("name", srlib.METHODS)
def test_every_method_beats_bicubic_with_no_option(shot, name):
    result = super_resolve(shot.frames, 2, method=name)
    assert result.image.shape == shot.truth.shape and result.image.dtype == float
    assert gain(shot, result.image) > 0.5


@settings(max_examples=20)
@given(
    name=st.sampled_from(["chelsea", "gravel", "rocket", "hubble_deep_field"]),
    factor=st.integers(2, 4),
    n=st.integers(1, 20),
    noise=st.sampled_from([0, 1, 5, 20]),
    seed=st.integers(0, 99),
)
@pytest.mark.filterwarnings("ignore::UserWarning")
def test_given_the_blur_it_is_never_worse_than_bicubic(name, factor, n, noise, seed):
    scene = datasets.photograph(name, 56 * factor)
    shot = simulate.burst(scene, factor, n, psf=0.3, noise=noise, rng=seed)
    assert gain(shot, super_resolve(shot.frames, factor, psf=0.3).image, factor) > -0.1


@pytest.mark.parametrize(("scale", "offset"), [(1e-6, 0), (1e6, 0), (1, 1e7), (-3, 9)])
def test_the_result_follows_the_frames_units(shot, scale, offset):
    plain, result = (
        super_resolve(shot.frames * a + b) for a, b in [(1, 0), (scale, offset)]
    )
    assert metrics.rmse(plain.image, (result.image - offset) / scale) < 0.05
    assert result.noise == pytest.approx(abs(scale) * plain.noise, rel=0.01)


def test_integer_frames_are_not_wrapped_or_clipped(shot):
    frames = shot.frames.round().clip(0, 255)
    expected = super_resolve(frames).image
    assert_allclose(super_resolve(frames.astype(np.uint8)).image, expected, atol=0.01)


def test_colour_beats_bicubic_and_grey_stays_grey(shot):
    scene = datasets.photograph("chelsea", 128, colour=True)
    colour = simulate.burst(scene, 2, 9, psf=0.3, noise=3, rng=0)
    assert gain(colour, super_resolve(colour.frames, psf=0.3).image) > 3
    grey = super_resolve(np.stack([shot.frames] * 3, axis=-1)).image
    assert abs(grey - super_resolve(shot.frames).image[..., None]).max() < 0.1


@pytest.mark.parametrize("known", [False, True])
def test_the_picture_covers_the_chosen_reference(shot, known):
    order = [5, 3, 0, *range(6, 12)]
    motion = Motion(shot.motion.shifts[order] + 0.7) if known else "auto"
    result = super_resolve(shot.frames[order], reference=2, motion=motion)
    assert gain(shot, result.image) > 4
    assert not result.motion.shifts[2].any()


def test_bad_pixels_contribute_nothing_however_they_are_marked(shot):
    good = np.random.default_rng(0).random(shot.frames.shape) > 0.05
    good[:4, 20:35, 30:50] = False
    spoilt = np.where(good, shot.frames, 1e9)
    masked = super_resolve(spoilt, mask=good).image
    assert gain(shot, masked) > 4
    for frames in (np.ma.array(spoilt, mask=~good), np.where(good, spoilt, np.nan)):
        assert_allclose(super_resolve(frames).image, masked, atol=1e-3)


def test_known_affine_motion_is_used():
    rng, matrices = np.random.default_rng(0), np.eye(3) + np.zeros((10, 1, 1))
    matrices[1:, :2] += rng.uniform(-1, 1, (9, 2, 3)) * [0.03, 0.03, 1.5]
    motion, scene = (
        Motion.from_matrices(matrices, (60, 60)),
        datasets.photograph("coffee", 160),
    )
    shot = simulate.burst(scene, 2, motion, shape=(60, 60), psf=0.3, noise=2, rng=0)
    assert gain(shot, super_resolve(shot.frames, motion=motion).image) > 5


@NO_HELP
def test_repeated_frames_count_once(shot):
    once, thrice = (super_resolve(shot.frames[[0] * n]) for n in (1, 3))
    assert_allclose(thrice.image, once.image, atol=0.01)
    assert super_resolve(shot.frames[[0, 1, 1, 2, 2, 2]]).noise > 1.6


@pytest.mark.parametrize("level", [0, 7])
@pytest.mark.filterwarnings("ignore::UserWarning")
def test_flat_frames_give_a_flat_picture(level):
    assert_allclose(super_resolve(np.full((3, 8, 9), level)).image, level, atol=1e-4)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"frames": []}, "no frames"),
        ({"frames": [np.ones((9, 9)), np.ones((9, 8))]}, "frame 1 is"),
        ({"frames": np.ones((9, 9))}, r"\(n, h, w\)"),
        ({"frames": np.ones((20, 20, 3))}, "at least 8x8"),
        ({"frames": np.ones((2, 9, 9, 4))}, r"\(n, h, w, 3\)"),
        ({"frames": np.full((2, 9, 9), np.nan)}, "every pixel"),
        ({"frames": "folder"}, "read_frames"),
        ({"frames": np.broadcast_to(0, (999, 99_999, 99_999))}, "limit"),
        ({"factor": 0}, "factor"),
        ({"factor": 2.5}, "factor"),
        ({"factor": 99}, "at most"),
        ({"method": "magic"}, "choose from"),
        ({"motion": "magic"}, "magic"),
        ({"motion": Motion([[0, 0]])}, "12 frames"),
        ({"motion": np.zeros((12, 2))}, "Motion"),
        ({"reference": 12}, "reference"),
        ({"mask": np.ones((3, 3))}, "mask"),
        ({"psf": -1}, "psf"),
        ({"noise": -1}, "noise"),
    ],
)
def test_bad_input_names_its_cause(shot, options, cause):
    with pytest.raises(ValueError, match=cause):
        super_resolve(**{"frames": shot.frames} | options)


@pytest.mark.parametrize(
    ("name", "psf"), [("grass", 0), ("gravel", 0.15), ("coffee", 0.5), ("rocket", 0.9)]
)
@NO_HELP
def test_an_unknown_blur_is_never_overdone(name, psf):
    shot = simulate.burst(
        datasets.photograph(name, 150), 3, 12, psf=psf, noise=2, rng=0
    )
    result = super_resolve(shot.frames, 3)
    assert result.psf < psf + 0.15
    assert gain(shot, result.image, 3) > 0


@NO_HELP
def test_a_larger_given_noise_gives_a_smoother_picture(shot):
    low, high = (super_resolve(shot.frames, noise=noise) for noise in (2, 20))
    assert high.noise == pytest.approx(20)
    assert np.diff(high.image).std() < 0.95 * np.diff(low.image).std()


def test_exposure_is_matched_to_the_reference(shot):
    gains, offsets = np.linspace(1, 1.5, 12), np.linspace(0, -20, 12)
    frames = gains[:, None, None] * shot.frames + offsets[:, None, None]
    assert gain(shot, super_resolve(frames).image) > 4


@pytest.mark.parametrize(
    ("back", "front"), [("coffee", "gravel"), ("gravel", "chelsea")]
)
def test_a_moving_object_leaves_no_ghost(back, front):
    square = np.pad(np.ones((30, 30)), [(60, 90), (40, 110)])
    sheets = [
        simulate.Sheet(
            datasets.photograph(back, 180), simulate.random_shifts(10, rng=0)
        ),
        simulate.Sheet(
            datasets.photograph(front, 180), np.outer(range(10), [0.4, 2]), square
        ),
    ]
    shot = simulate.layered_burst(sheets, 2, psf=0.25, noise=2, rng=0)
    path = np.zeros(shot.truth.shape, bool)
    path[44:98, 24:106] = True
    image = super_resolve(shot.frames).image
    assert gain(shot, image, part=path) > 0 and gain(shot, image, part=~path) > 3
    with pytest.warns(UserWarning, match="cannot help"):
        ghosted = super_resolve(shot.frames, motion="translation").image
    assert gain(shot, ghosted, part=path) < 0


def test_something_just_entering_the_view_is_left_out(shot):
    frames = shot.frames.copy()
    frames[8:, 20:40, :2] += 120
    assert gain(shot, super_resolve(frames, psf=0.3).image, part=np.s_[40:80, :8]) > 0


def test_strong_aliasing_is_not_mistaken_for_motion():
    shot = simulate.burst(datasets.photograph("grass", 180), 3, 14, fill=0.1, rng=0)
    trust = super_resolve(shot.frames, 3).motion.reliability
    assert trust is None or trust.mean() > 0.99


@NO_HELP
def test_detail_that_the_spectral_fit_cannot_see_is_kept():
    y, x = np.indices((120, 120))
    shot = simulate.burst(x + 50 * np.sin(y / 40), 2, 8, noise=2, rng=0)
    assert gain(shot, super_resolve(shot.frames, motion=shot.motion).image) > 6


@given(h=st.integers(8, 400), w=st.integers(8, 400), factor=st.integers(1, 3))
def test_tiles_cover_a_frame_exactly_once(h, w, factor):
    total = np.zeros((factor * h, factor * w))
    for tile in cover((h, w), factor, 100):
        assert max(tile.shape) <= 100
        tile.paste(np.ones(factor * np.array(tile.shape)), total, factor)
    assert_allclose(total, 1)


def test_tiles_leave_no_seam_and_do_not_depend_on_the_executor(monkeypatch):
    shifts = simulate.random_shifts(8, 6, rng=0)
    scene = datasets.photograph("gravel", 260)
    shot = simulate.burst(scene, 2, shifts, shape=(90, 110), psf=0.3, noise=2, rng=0)
    whole = super_resolve(shot.frames, psf=0.3).image
    monkeypatch.setattr("srlib.job.TILE", 140)
    tiled = super_resolve(shot.frames, psf=0.3).image
    assert not np.array_equal(tiled, whole)
    for part in (np.s_[:], np.s_[78:102], np.s_[:, 98:122]):  # all, and the two joins
        errors = [metrics.rmse(shot.truth[part], x[part]) for x in (tiled, whole)]
        assert errors[0] < 1.05 * errors[1]
    with Client(n_workers=1, processes=False, dashboard_address=None) as client:
        again = super_resolve(shot.frames, psf=0.3, executor=client.get_executor())
    assert_allclose(again.image, tiled, atol=1e-6)


def test_importing_loads_no_plotting_or_file_library():
    code = "import sys, srlib; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    heavy = "matplotlib ipywidgets skimage PIL imagecodecs tifffile av astropy tqdm"
    assert not set(heavy.split()) & set(loaded)


def test_faint_stars_keep_their_flux_beside_bright_ones():
    rng, sky = np.random.default_rng(0), np.zeros((168, 168))
    rows, columns = np.mgrid[30:150:27, 30:150:27].reshape(2, -1)
    rows, columns = rng.integers(-4, 5, (2, 25)) + np.array([rows, columns])
    sky[rows, columns] = np.where(np.arange(25) % 2, 6e3, 2e5)
    sky = 100 + ndimage.gaussian_filter(sky, 1)
    shot = simulate.burst(sky, 3, 16, psf=0.2, rng=0)
    image = super_resolve(rng.poisson(shot.frames), 3).image
    assert image.mean() == pytest.approx(shot.truth.mean(), rel=0.002)
    flux = 21**2 * ndimage.uniform_filter(image - 100, 21)[rows - 12, columns - 12]
    assert flux[1::2].mean() == pytest.approx(6e3, rel=0.06)


def test_tiles_still_leave_out_a_moving_object_after_a_frame_is_dropped(monkeypatch):
    scene = datasets.photograph("gravel", 260)
    shot = simulate.burst(scene, 2, 8, shape=(90, 110), psf=0.25, noise=2, rng=0)
    shot.frames[3], shot.frames[5, 20:35, 20:35] = 0, 255
    monkeypatch.setattr("srlib.job.TILE", 140)
    with pytest.warns(UserWarning, match=r"frames \[3\] do not match"):
        image = super_resolve(shot.frames, psf=0.25).image
    assert gain(shot, image, part=np.s_[40:70, 40:70]) > 3


def test_a_ripple_all_over_the_picture_is_followed():
    ripple = simulate.random_flow(6, (64, 64), size=0.4, rng=0)
    scene = datasets.photograph("chelsea", 144)
    shot = simulate.burst(scene, 2, ripple, psf=0.25, noise=2, rng=0)
    result = super_resolve(shot.frames)
    assert result.motion.model == "dense" and gain(shot, result.image) > 2
