"""Each remedy for a real camera, on frames from the independent simulator."""

import io

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image
from scipy import stats

import srlib
from srlib import Camera, Motion, Problem, cameras, datasets, metrics, simulate, spatial
from srlib.cameras import effects, views
from srlib.cameras.bayer import PATTERNS
from srlib.cameras.jpeg import interval_slopes
from srlib.solvers import QuadraticSolver

pytestmark = pytest.mark.filterwarnings("ignore:.*cannot help")  # the baselines
SCENE = datasets.photograph("coffee", 224, colour=True).reshape(112, 2, 112, 2, 3)
SCENE = SCENE.mean(axis=(1, 3))
GREY, SHIFTS = SCENE.mean(axis=-1), simulate.random_shifts(10, rng=0)
SHOT = simulate.burst(SCENE, 2, SHIFTS, psf=0.3, noise=2, rng=0)
KNOWN = {"psf": 0.3, "motion": SHOT.motion}


def score(shot, result):
    return metrics.psnr(shot.truth, getattr(result, "image", result), peak=255)


def decoded(files):
    return np.array([Image.open(io.BytesIO(file)) for file in files])


def test_views_reach_the_dense_least_squares_solution():
    rng, looks, rows = np.random.default_rng(0), [], []
    for mixture, psf in (([1, 0.5], 0), ([-0.3, 1], 0.4), ([1, 1], 0.2)):
        weights = rng.random((2, 4, 5))
        camera = Camera(
            (4, 5), 2, rng.random((2, 2)), psf=psf, weights=weights, periodic=True
        )
        looks.append(views.View(camera, rng.normal(size=(2, 4, 5)), np.array(mixture)))
        rows.append(np.kron(mixture, camera.matrix()))
    A, u = np.vstack(rows), rng.normal(size=(2, 8, 10))
    y = np.concatenate([v.camera.weigh(v.frames).ravel() for v in looks])
    R = np.diag(np.repeat([0.1, 0.7], 80))
    solvers = [QuadraticSolver(camera, rho) for rho in (0.1, 0.7)]
    found = views.fit(looks, solvers, 0 * u, towards=u, steps=80)
    exact = np.linalg.solve(A.T @ A + R, A.T @ y + R @ u.ravel())
    assert np.allclose(found.ravel(), exact, atol=1e-6)


class TestBayer:
    @pytest.mark.parametrize("pattern", PATTERNS)
    def test_it_beats_demosaicing_first_with_its_own_registration(self, pattern):
        y, how = (
            effects.mosaic(SHOT.frames, pattern),
            {"psf": 0.3, "motion": "translation"},
        )
        joint = cameras.resolve_bayer(y, 2, pattern=pattern, **how)
        apart = srlib.super_resolve(cameras.demosaic(y, pattern), 2, **KNOWN)
        assert score(SHOT, joint) > score(SHOT, apart) + 2
        assert abs(joint.motion.shifts - SHIFTS).max() < 0.08
        assert joint.noise == pytest.approx(2, rel=0.25)

    @pytest.mark.parametrize("pattern", PATTERNS)
    def test_demosaicing_keeps_readings_and_is_exact_on_ramps(self, pattern):
        rows, columns = np.indices((16, 18))
        ramp = (2.0 * rows - columns)[None, ..., None] + [10, 50, 20]
        found = cameras.demosaic(effects.mosaic(ramp, pattern), pattern)
        assert np.allclose((found - ramp)[:, 3:-3, 3:-3], 0)
        y = effects.mosaic(SHOT.frames, pattern)
        assert np.allclose(effects.mosaic(cameras.demosaic(y, pattern), pattern), y)

    def test_packed_planes_scale_and_offset_change_nothing(self):
        y = effects.mosaic(SHOT.frames)
        packed = np.stack([y[:, r::2, c::2] for r, c in np.ndindex(2, 2)], axis=-1)
        plain = cameras.resolve_bayer(y, 2, **KNOWN).image
        scaled = cameras.resolve_bayer(1e-9 * packed + 1e-4, 2, **KNOWN).image
        assert np.allclose((scaled - 1e-4) / 1e-9, plain, atol=0.2)

    def test_it_needs_no_white_balance_and_ignores_bad_pixels(self):
        gains = np.array([0.45, 1, 0.65])
        y = effects.mosaic(SHOT.frames * gains)
        y[np.random.default_rng(0).random(y.shape) < 0.03] = np.nan
        before = y.copy()
        plain = cameras.resolve_bayer(effects.mosaic(SHOT.frames), 2, **KNOWN)
        found = cameras.resolve_bayer(y, 2, **KNOWN).image / gains
        assert score(SHOT, found) > score(SHOT, plain) - 1
        assert np.array_equal(y, before, equal_nan=True)

    def test_it_follows_rotation(self):
        turns = np.linspace(0, 0.06, 10)
        matrices = [
            [[np.cos(t), -np.sin(t), y], [np.sin(t), np.cos(t), x], [0, 0, 1]]
            for t, (y, x) in zip(turns, SHIFTS)
        ]
        motion = Motion.from_matrices(matrices, (48, 48))
        shot = simulate.burst(SCENE, 2, motion, psf=0.3, noise=2, rng=0)
        y = effects.mosaic(shot.frames)
        apart = srlib.super_resolve(cameras.demosaic(y), 2, psf=0.3, motion=motion)
        joint = cameras.resolve_bayer(y, 2, psf=0.3, motion=motion)
        assert score(shot, joint) > score(shot, apart) + 2

    @settings(max_examples=6, deadline=None, derandomize=True)
    @given(st.integers(1, 3), st.integers(2, 9), st.sampled_from([0, 3, 20]))
    def test_odd_sizes_beat_one_frame(self, factor, n, noise):
        shot = simulate.burst(
            SCENE, factor, n, shape=(27, 31), psf=0.3, noise=noise, rng=n
        )
        y = effects.mosaic(shot.frames)
        joint = cameras.resolve_bayer(y, factor, psf=0.3, motion=shot.motion)
        assert score(shot, joint) > score(
            shot, srlib.bicubic(cameras.demosaic(y[0]), factor)
        )

    def test_by_default_an_intruder_leaves_no_ghost(self):
        frames = SHOT.frames.copy()
        frames[3:5, 15:30, 15:30] = [0, 0, 255]
        y = effects.mosaic(frames)
        trusting = cameras.resolve_bayer(y, 2, **KNOWN)
        assert score(SHOT, cameras.resolve_bayer(y, 2)) > score(SHOT, trusting) + 4

    def test_a_flat_colour_comes_back(self):
        y = effects.mosaic(np.ones((4, 16, 16, 3)) * [3, 7, 5])
        result = cameras.resolve_bayer(y, 2, psf=0.3, motion=Motion(SHIFTS[:4]))
        assert np.allclose(result.image, [3, 7, 5])


class TestKernels:
    def test_a_streak_has_the_gain_of_a_line(self):
        length = np.array([1.3, -2.2])
        gain = srlib.model.optics.otf(cameras.streak(length, 2), (32, 32), 2, None)
        fy, fx = np.meshgrid(*[2 * np.fft.fftfreq(32)] * 2, indexing="ij")
        passed = np.maximum(abs(fy), abs(fx)) < 0.65
        assert abs(gain - np.sinc(fy * length[0] + fx * length[1]))[passed].max() < 0.02

    def test_streaks_match_the_simulator_and_the_footprints(self):
        from srlib.model.footprints import Footprints

        motion = Motion(np.outer([0, 1, 2], [0.8, -1.5]))
        paths = cameras.streaks_from_motion(motion, 0.9)
        shot = effects.streaked_burst(GREY, 2, motion.shifts, paths, psf=0.3)
        swept = Camera(
            (48, 48), 2, motion, psf=cameras.streak(paths[1], 2, psf=0.3), margin=12
        )
        still = Camera((48, 48), 2, motion, psf=0.3, margin=12)
        x = np.pad(GREY, 16, "symmetric")
        patti = Footprints(still, aperture=0.9).matrix() @ x.ravel()
        assert (swept.predict(x) - shot.frames).std() < 0.2
        assert (swept.predict(x).ravel() - patti).std() < 1
        assert (still.predict(x) - shot.frames).std() > 2

    @pytest.mark.parametrize(
        "area", [[[1, 0], [1, 1]], [[0, 1, 1], [0, 0, 0], [0, 0, 0]]]
    )
    def test_a_shaped_detector_matches_the_simulator(self, area):
        shot = effects.shaped_burst(GREY, 2, SHIFTS[:3], area, psf=0.3)
        kernel, x = cameras.detector(area, 2, psf=0.3), np.pad(GREY, 16, "symmetric")
        errors = [
            (
                Camera((48, 48), 2, shot.motion, psf=k, fill=0, margin=12).predict(x)
                - shot.frames
            ).std()
            for k in (kernel, kernel[::-1, ::-1])
        ]
        assert errors[0] < 0.4 and errors[1] > 10 * errors[0]

    def test_modelling_each_streak_beats_any_one_blur(self):
        paths = np.random.default_rng(0).normal(0, 1.5, (10, 2))
        shot = effects.streaked_burst(GREY, 2, SHIFTS, paths, psf=0.3, noise=2, rng=0)
        kernels = [cameras.streak(path, 2, psf=0.3) for path in paths]
        told = cameras.resolve_blurred(shot.frames, 2, kernels, motion="translation")
        for psf in (0.3, 0.45, 0.6):
            plain = srlib.super_resolve(shot.frames, 2, psf=psf, motion=shot.motion)
            assert score(shot, told) > score(shot, plain) + 1.5
        assert told.noise == pytest.approx(2, rel=0.25)

    def test_equal_kernels_give_the_default_method(self):
        shot = simulate.burst(GREY, 2, SHIFTS, psf=0.3, noise=2, rng=0)
        told = cameras.resolve_blurred(shot.frames, 2, [0.3] * 10, motion=shot.motion)
        plain = spatial.plug_and_play(Problem(shot.frames, 2, SHIFTS, psf=0.3))
        assert score(shot, told) == pytest.approx(score(shot, plain), abs=0.3)


class TestLight:
    def test_calibration_undoes_the_sensor_and_masks_what_it_cannot(self):
        rng, light = np.random.default_rng(0), SHOT.frames[:3].clip(1)
        flat, dark = rng.uniform(0.7, 1.3, (2, 48, 48, 3))
        flat /= np.median(flat, axis=(0, 1))
        sensor = {"gain": 0, "flat": flat, "dark": 9 * dark, "gamma": 2.2}
        times = [1, 2, 0.5]
        raw = effects.expose(light, exposures=times, white=300, **sensor)
        darks, flats = (
            effects.expose(0 * light + level, **sensor) for level in (0, 99)
        )
        found = cameras.calibrate(
            raw, dark=darks, flat=flats[0], exposures=times, gamma=2.2, white=raw.max()
        )
        assert np.array_equal(found.mask, raw == raw.max()) and found.mask.sum() > 99
        assert np.ma.allclose(found, light)

    def test_a_dead_pixel_is_masked(self):
        found = cameras.calibrate(np.ones((2, 1, 3)), flat=[[5, 0, 5]])
        assert found[0].tolist() == [[1, None, 1]]

    def test_weights_whiten_the_noise(self):
        light = np.geomspace(5, 500, 60) * np.ones((3, 400, 1))
        times = [1, 4, 0.25]
        raw = effects.expose(light, gain=0.5, read=2, exposures=times, rng=0)
        y = cameras.calibrate(raw, exposures=times)
        z = (y - light) * cameras.noise_weights(y, gain=0.5, read=2, exposures=times)
        assert np.allclose(z.reshape(3, 400, 3, 20).std(axis=(1, 3)), 1, atol=0.05)

    def test_weights_pay_on_a_bracketed_burst(self):
        shot, times = (
            simulate.burst(GREY, 2, SHIFTS, psf=0.3),
            np.resize([1, 3, 0.1], 10),
        )
        raw = effects.expose(
            shot.frames, gain=0.3, read=1, exposures=times, white=300, rng=0
        )
        y = cameras.calibrate(raw, exposures=times, white=300)
        weights = cameras.noise_weights(y, gain=0.3, read=1, exposures=times)
        weighted = cameras.resolve_weighted(y, 2, weights, **KNOWN)
        assert (
            score(shot, weighted)
            > score(shot, srlib.super_resolve(y, 2, **KNOWN)) + 1.5
        )


class TestTape:
    def test_without_jitter_the_simulator_is_the_plain_one(self):
        shot = effects.jittered_burst(SCENE, 2, SHIFTS[:2], 0, shape=(48, 48), psf=0.3)
        assert np.allclose(
            shot.frames, simulate.burst(SCENE, 2, SHIFTS[:2], psf=0.3).frames
        )

    @pytest.mark.parametrize(
        ("jitter", "error", "gain"), [(0, 0.03, -0.5), (0.4, 0.16, 2)]
    )
    def test_slips_are_found(self, jitter, error, gain):
        shot = effects.jittered_burst(
            GREY, 2, SHIFTS, jitter, shape=(48, 48), psf=0.3, noise=2, rng=0
        )
        plain = Problem(shot.frames, 2, SHIFTS, psf=0.3)
        motion = cameras.line_jitter(plain)
        assert (motion.flow - shot.motion.flow)[:, 1].std() < error
        steadied = spatial.plug_and_play(Problem(shot.frames, 2, motion, psf=0.3))
        assert score(shot, steadied) > score(shot, spatial.plug_and_play(plain)) + gain

    def test_modelling_smeared_chroma_helps(self):
        y = effects.smear_chroma(SHOT.frames, 1.5)
        told = cameras.resolve_smeared(y, 2, (0, 1.5), **KNOWN)
        assert score(SHOT, told) > score(SHOT, srlib.super_resolve(y, 2, **KNOWN)) + 0.4


class TestJpeg:
    def test_the_original_coefficients_lie_in_the_intervals(self):
        frames = (0.6 * SHOT.frames + 50).round()
        planes = cameras.read_jpeg(effects.jpeg(frames, 60))
        ycc = np.moveaxis(frames @ cameras.colour.YCC.T - [128, 0, 0], -1, 0)
        for plane, original in zip(planes, ycc):
            if plane.frames.shape != original.shape:
                original = original.reshape(10, 24, 2, 24, 2).mean(axis=(2, 4))
            step, c = plane.steps[:, None, None], cameras.block_dct(plane.frames)
            stored = step * np.round(c / step)
            assert (c - stored).std() < 0.4  # only the decoder's rounding
            assert (abs(cameras.block_dct(original) - stored) < step / 2 + 3).all()

    def test_slopes_are_those_of_the_likelihood(self):
        gap, step, h = np.linspace(-12, 12, 49), np.full(49, 9.0), 1e-3
        low, here, high = (
            -np.log(stats.norm.sf(g - 4.5, 0, 2) - stats.norm.sf(g + 4.5, 0, 2))
            for g in (gap - h, gap, gap + h)
        )
        slope, bend = interval_slopes(gap, step, 2)
        assert np.allclose(slope, (high - low) / (2 * h), atol=1e-4)
        assert np.allclose(bend, (high - 2 * here + low) / h**2, atol=1e-4)
        assert np.allclose(
            interval_slopes(np.array([500.0]), step[:1], 1)[0], 495.5, atol=0.01
        )

    @pytest.mark.parametrize(("quality", "gain"), [(40, 0.2), (80, 0.7), (100, -0.3)])
    def test_intervals_beat_decoded_values(self, quality, gain):
        shot = simulate.burst(GREY, 2, SHIFTS, psf=0.3, noise=2, rng=0)
        files = effects.jpeg(shot.frames, quality)
        plain = srlib.super_resolve(decoded(files), 2, **KNOWN)
        assert (
            score(shot, cameras.resolve_jpeg(files, 2, **KNOWN))
            > score(shot, plain) + gain
        )

    @pytest.mark.parametrize("subsampling", ["4:4:4", "4:2:0"])
    def test_colour_files_of_odd_size(self, subsampling, tmp_path):
        shot = simulate.burst(SCENE, 2, SHIFTS, shape=(43, 45), psf=0.3, noise=2, rng=0)
        files = effects.jpeg(shot.frames, 85, subsampling=subsampling)
        paths = [tmp_path / f"{k}.jpg" for k in range(10)]
        for path, file in zip(paths, files):
            path.write_bytes(file)
        told = cameras.resolve_jpeg(paths, 2, psf=0.3, motion="translation")
        assert (
            score(shot, told)
            > score(shot, srlib.super_resolve(decoded(files), 2, **KNOWN)) + 0.3
        )

    def test_subsampled_chroma_follows_a_flow_as_it_does_shifts(self):
        files = effects.jpeg(SHOT.frames[:, :33, :35], 85)
        flow = Motion.from_flow(SHIFTS[..., None, None] + np.zeros((33, 35)))
        one, other = (
            cameras.resolve_jpeg(files, 2, psf=0.3, motion=motion).image
            for motion in (SHOT.motion, flow)
        )
        assert (one - other).std() < 0.5 * (one - SHOT.truth[:66, :70]).std()


FLAT, STILL = np.full((3, 24, 24), 90.0), Motion(SHIFTS[:3])


@pytest.mark.parametrize(
    "call",
    [
        lambda: cameras.resolve_blurred(FLAT, 2, [0, 0.3, 0.5], motion=STILL),
        lambda: cameras.resolve_weighted(FLAT, 2, 1.0, psf=0.3, motion=STILL),
        lambda: cameras.resolve_jpeg(effects.jpeg(FLAT, 100), 2, psf=0.3, motion=STILL),
        lambda: cameras.resolve_smeared(
            np.stack([FLAT] * 3, -1), 2, (0, 1), motion=STILL
        ),
    ],
)
def test_flat_frames_stay_flat(call):
    assert np.allclose(call().image, 90, atol=0.1)


def test_flat_frames_have_no_jitter():
    found = cameras.line_jitter(Problem(FLAT, 2, STILL))
    assert np.allclose(found.flow, SHIFTS[:3, :, None, None], atol=0.05)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: cameras.resolve_bayer(FLAT, pattern="RGBG"), "pattern must be"),
        (lambda: cameras.resolve_bayer(SHOT.frames), "already in colour"),
        (lambda: cameras.resolve_bayer(FLAT[:, :9]), "at least 16x16"),
        (lambda: cameras.resolve_bayer(FLAT, 0), "factor"),
        (lambda: cameras.resolve_bayer([]), "no frames"),
        (
            lambda: cameras.resolve_bayer(
                FLAT, mask=~cameras.filters("RGGB", (24, 24))[0]
            ),
            "masked",
        ),
        (lambda: cameras.resolve_blurred(FLAT, 2, [0.3]), "3 frames, but 1 kernels"),
        (lambda: cameras.resolve_blurred(SHOT.frames, 2, [0.3] * 10), "grey"),
        (lambda: cameras.resolve_weighted(FLAT, 2, 0, motion=STILL), "any weight"),
        (lambda: cameras.resolve_smeared(SHOT.frames, 2, 1.5), "down, across"),
        (lambda: cameras.detector([[0]], 2), "positive somewhere"),
        (lambda: cameras.streaks_from_motion(STILL, 2), "aperture"),
        (lambda: cameras.calibrate(FLAT, dark=np.ones((2, 2))), "dark has shape"),
        (lambda: cameras.calibrate(FLAT, dark=5, flat=4), "brighter"),
        (lambda: cameras.calibrate(FLAT, exposures=[1, 0, 1]), "positive"),
        (lambda: cameras.calibrate(FLAT, gamma=0), "gamma"),
        (lambda: cameras.noise_weights(FLAT, gain=1, read=0), "read > 0"),
        (lambda: cameras.read_jpeg([b"not a picture"]), "frame 0 is not a JPEG"),
        (
            lambda: cameras.read_jpeg(
                effects.jpeg(SHOT.frames, 80, subsampling="4:2:2")
            ),
            "4:2:0",
        ),
        (lambda: cameras.read_jpeg([]), "one size"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises(ValueError, match=message):
        call()


def test_jpeg_files_that_will_not_serve_are_explained():
    picture = np.random.default_rng(0).integers(0, 255, (1, 24, 32, 3))
    (file,) = effects.jpeg(picture, 90, subsampling="4:4:4")
    with pytest.raises(ValueError, match="frame 1 is damaged or cut short"):
        cameras.read_jpeg([file, file[:-200]])
    # Adobe's marker, in place of JFIF's, can say that the components are plain RGB.
    adobe = b"\xff\xee\0\x0eAdobe\0\x64\0\0\0\0\0"
    with pytest.raises(ValueError, match="frame 0 holds RGB"):
        cameras.read_jpeg([file[:2] + adobe + file[20:]])
