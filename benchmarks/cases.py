"""Every call and command that the sweep measures, and the inputs that they share.

This needs none of the peers, so that a test can check that nothing is left out.
"""

import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cached_property, partial, wraps
from operator import attrgetter

import numpy as np
import tifffile
from PIL import Image
from scipy import ndimage
from scipy.io import savemat
from work import LUMA, QUICK, ROOT, SETTINGS, middle, moves, score, shoot, unseen

import srlib
from srlib import (
    bounds,
    cameras,
    datasets,
    frequency,
    io,
    metrics,
    model,
    montecarlo,
    motion,
    penalties,
    simulate,
    spatial,
    video,
)
from srlib.cameras import effects
from srlib.io.recording import write_video
from srlib.motion import local, stone

M, PSF, FRAMES, NOISE = SETTINGS["A"].factor, SETTINGS["A"].psf, 9, 2
SIDES = (32, 48) if QUICK else (64, 204)  # of a frame: ten times the pixels
DENSE = (4, 6) if QUICK else (6, 19)  # for the calls that build dense matrices
STILLS = ("png", "jpg", "tif", "bmp", "webp", "dng")  # a file for each frame
STACKS = ("gif", "fits", "npy", "mat", "avi", "mp4")
SRLIB = (sys.executable, "-m", "srlib")


class Inputs:
    """The sweep's inputs at one size, each made when first needed."""

    def __init__(self, side, folder):
        self.side, self.folder = side, folder / str(side)
        self.folder.mkdir()
        self.shape, self.fine = (side, side), (M * side, M * side)
        self.scene = middle(unseen("motorcycle") @ LUMA, M * (side + 16))
        self.grey = self._shoot("translation")
        self.frames, self.shifts = self.grey.frames, self.grey.motion.shifts
        self.streaks = np.random.default_rng(5).normal(0, 1, (FRAMES, 2))

    def _shoot(self, kind, colour=False):
        picture = unseen("motorcycle") if colour else self.scene
        return shoot(picture, moves(kind, FRAMES, self.side), self.side)

    affine = cached_property(lambda self: self._shoot("affine"))
    flow = cached_property(lambda self: self._shoot("flow"))
    colour = cached_property(lambda self: self._shoot("translation", colour=True))
    mosaics = cached_property(lambda self: effects.mosaic(self.colour.frames))
    jpegs = cached_property(lambda self: effects.jpeg(self.colour.frames, 80))
    prior = cached_property(lambda self: bounds.power_law_prior(self.fine, 0.01))

    @cached_property
    def periodic(self):
        z = datasets.band_limited(self.grey.truth)
        return simulate.periodic_burst(z, M, self.shifts, noise=NOISE, rng=6)

    @cached_property
    def streaked(self):
        options = {"shape": self.shape, "noise": NOISE, "rng": 7}
        return effects.streaked_burst(
            self.scene, M, self.shifts, self.streaks, **options
        )

    @cached_property
    def jittered(self):
        return _jittered(self.scene, self.shifts, self.shape)

    def sheets(self, glass=False):
        """A card that slides over the scene, or a reflection that does."""
        side = len(self.scene)
        card = np.zeros((side, side))
        card[side // 3 : -side // 3, side // 3 : -side // 3] = 1
        front = middle(unseen("tissue") @ LUMA, side)
        slide = np.arange(FRAMES)[:, None] * [0.4, 1.1]
        return [
            simulate.Sheet(self.scene, self.shifts),
            simulate.Sheet(front, slide, 0.3 if glass else card),
        ]

    def _layers(self, glass):
        options = {"shape": self.shape, "psf": PSF, "noise": NOISE, "rng": 9}
        return simulate.layered_burst(self.sheets(glass), M, **options)

    layered = cached_property(lambda self: self._layers(False))
    glazed = cached_property(lambda self: self._layers(True))

    def problem(self, frames=None):
        """A new one each time, since a problem remembers what it has worked out."""
        frames = self.frames if frames is None else frames
        return srlib.Problem(frames, M, self.grey.motion, psf=PSF)

    def result(self):
        return srlib.super_resolve(self.frames, M, psf=PSF, motion=self.grey.motion)

    def saved(self, extension):
        """The grey burst in a format: a folder of files, or one file."""
        path = self.folder / (extension if extension in STILLS else f"in.{extension}")
        if not path.exists():
            _save(path, extension, self.frames.clip(0, 255).round().astype(np.uint8))
        return path


def _save(path, extension, frames):
    pictures = [Image.fromarray(frame) for frame in frames]
    if extension in STILLS:
        path.mkdir()
        for k, picture in enumerate(pictures):
            if extension == "dng":
                sys.path.append(str(ROOT / "tests"))
                from test_raw import write_dng

                write_dng(path / f"{k}.dng", 50.0 * frames[k])
            elif extension == "tif":
                tifffile.imwrite(path / f"{k}.tif", frames[k], compression="lzw")
            else:
                picture.save(path / f"{k}.{extension}", quality=95)
    elif extension == "gif":
        pictures[0].save(path, save_all=True, append_images=pictures[1:])
    elif extension == "fits":
        from astropy.io import fits

        fits.writeto(path, frames)
    elif extension == "npy":
        np.save(path, frames)
    elif extension == "mat":
        savemat(path, {"frames": np.moveaxis(frames, 0, -1)})
    else:
        write_video(path, frames, 25)


def decibels(burst="grey", pick=lambda result: getattr(result, "image", result)):
    """A judge of a picture: its PSNR against the truth of one of the inputs."""
    return lambda d, result: f"{score(getattr(d, burst), pick(result)):.1f} dB"


def pixels(burst="grey"):
    """A judge of a motion: the RMS error of where it puts each pixel, on each axis."""

    def judge(d, found):
        found = found if isinstance(found, srlib.Motion) else srlib.Motion(found)
        pair = getattr(d, burst).motion, found
        places = [[m.positions(k, d.shape) for k in range(1, len(found))] for m in pair]
        return f"{metrics.rmse(*np.array(places)):.2g} px"

    return judge


def pair_pixels(d, shift):
    return pixels()(d, [[0, 0], shift])


@dataclass(frozen=True)
class Call:
    """`function(*arguments(inputs), **options)`, and whatever `then` does with it."""

    name: str
    function: Callable
    arguments: Callable
    judge: Callable | None = None
    then: Callable | None = None
    sides: tuple = SIDES
    options: dict = field(default_factory=dict)

    def __call__(self, *arguments):
        result = self.function(*arguments, **self.options)
        result = list(result) if isinstance(result, Iterator) else result
        return self.then(result) if self.then else result


@dataclass(frozen=True)
class Command:
    """`srlib` and these words, in which IN is the burst and OUT.x is a new file."""

    words: str
    source: str = "png"
    sides: tuple = SIDES[:1]

    @property
    def name(self):
        return f"`{self.words.replace('IN', f'IN.{self.source}')}`"

    def arguments(self, d):
        def fill(word):
            if word == "PICTURE":
                np.save(d.folder / "picture.npy", d.grey.truth)
                return d.folder / "picture.npy"
            if word.startswith("OUT"):
                (d.folder / word).unlink(missing_ok=True)
                return d.folder / word
            return d.saved(self.source) if word == "IN" else word

        return [*SRLIB, *map(fill, self.words.split())]

    def judge(self, d, _):
        pictures = [word for word in self.words.split() if word.startswith("OUT")]
        if not pictures or self.source == "dng":
            return ""
        image = srlib.read_frames(d.folder / pictures[0])[0]
        return decibels()(d, image @ LUMA if image.ndim == 3 else image)


def call(
    function, arguments, judge=None, *, note="", then=None, sides=SIDES, **options
):
    name = f"`{function.__name__}`{note and ', '}{note}"
    return Call(name, function, arguments, judge, then, sides, options)


def frames_of(burst="grey", *more, count=FRAMES):
    return lambda d: (getattr(d, burst).frames[:count], *more)


def problem(*more):
    return lambda d: (d.problem(), *more)


def periodic(d):
    return d.periodic.frames, d.shifts, M


def known(d):
    return d.periodic.truth, d.shifts, M, NOISE


def _given(frames, motion, **options):
    return srlib.super_resolve(frames, M, psf=PSF, motion=motion, **options)


def _moved(d):
    return d.frames, d.grey.motion


def _recursion(kind, *more, **options):
    """A call that builds a recursive solver and feeds it the frames one by one."""

    @wraps(kind, updated=())
    def feed(frames, shifts, factor):
        running = kind(model.Aliases(frames.shape[1:], factor), *more, **options)
        for frame, shift in zip(frames, shifts):
            running.add(frame, shift)
        return running.image

    return call(feed, periodic, decibels("periodic"))


def _channels(d):
    """The periodic burst, with each shift written as a filter."""
    spectra = [ndimage.fourier_shift(np.ones(d.fine, complex), M * s) for s in d.shifts]
    return d.periodic.frames, np.fft.ifft2(spectra).real, M


def _toy_clip(d):
    camera = srlib.Camera(d.shape, M, [[0, 0]], periodic=True).matrix()
    return d.frames.reshape(FRAMES, -1), camera, [np.eye(camera.shape[1])] * FRAMES


@wraps(video.exact_kalman)
def _exact_kalman(frames, camera, warps):
    prior = video.Belief(np.zeros(len(warps[0])), 1e4 * warps[0])
    options = {"prior": prior, "change": warps[0], "noise": NOISE}
    return video.exact_kalman(frames, camera, warps, **options)


@wraps(effects.jittered_burst)
def _jittered(scene, shifts, shape):
    return effects.jittered_burst(
        scene, M, shifts, 0.3, shape=shape, noise=NOISE, rng=8
    )


def _luma_plane(d):
    (luma,) = cameras.read_jpeg(effects.jpeg(d.frames, 80))
    return d.problem(luma.frames), luma.steps


def methods():
    for name in srlib.METHODS:
        yield Call(f"`{name}`", _given, _moved, decibels(), options={"method": name})
    huber = penalties.Penalty(penalties.Huber(5))
    yield call(spatial.map_estimate, problem(huber), decibels())
    yield call(spatial.multi_aperture, problem(), decibels())
    yield call(spatial.choose_weight, problem())
    yield call(spatial.predicted_weight, problem())
    yield call(spatial.deblur, lambda d: (p := d.problem(), p.start))


def front_door():
    resolve = partial(call, srlib.super_resolve)
    yield call(srlib.bicubic, lambda d: (d.frames[0], M), decibels())
    for burst in ("grey", "colour", "affine", "flow", "layered"):
        yield resolve(frames_of(burst), decibels(burst), note=burst)
    for check in ("uncertainty", "held_out", "ring_correlation", "bound"):
        yield Call(
            f"`diagnostics.{check}`",
            attrgetter(check),
            lambda d: [d.result().diagnostics],
        )
    yield call(
        srlib.write_report, lambda d: (d.folder / "report.html", d.result()), force=True
    )
    yield call(
        srlib.Problem,
        lambda d: (d.frames, M, d.grey.motion),
        note="with its noise and start",
        then=attrgetter("noise", "start"),
    )
    for burst in ("grey", "affine", "flow"):
        yield call(
            srlib.Camera,
            lambda d, burst=burst: (d.shape, M, getattr(d, burst).motion),
            note=f"{burst}, there and back",
            then=lambda c: c.adjoint(
                c.forward(c.extend(np.ones(np.multiply(c.shape, M))))
            ),
            psf=PSF,
        )


def estimators():
    for name in motion.MODELS:
        if name not in local.ESTIMATORS:
            burst = "affine" if name in ("affine", "projective", "auto") else "grey"
            yield call(
                srlib.register, frames_of(burst), pixels(burst), note=name, model=name
            )
    yield call(motion.gauss_newton, frames_of(), pixels())
    yield call(stone.masked_phase, frames_of("periodic"), pixels())
    yield call(motion.match_exposure, _moved)
    for function in (
        motion.kaltenbacher_hardie,
        motion.normalised_correlation,
        motion.phase_correlation,
    ):
        yield call(function, lambda d: d.frames[:2], pair_pixels)
    yield call(
        motion.keren_peleg_brada,
        lambda d: d.frames[:2],
        lambda d, map: pixels()(
            d, srlib.Motion.from_matrices([np.eye(3), map], d.shape)
        ),
    )
    for name, function in local.ESTIMATORS.items():
        burst = "layered" if name == "layers" else "flow"
        yield call(function, frames_of(burst, count=3), pixels(burst))
    yield call(local.reliability, _moved)
    yield call(local.with_reliability, _moved)
    yield call(local.segment, frames_of("layered", count=3))
    yield call(local.segment_transparent, frames_of("glazed"))


def limits():
    yield call(bounds.cramer_rao, known)
    yield call(bounds.cramer_rao, known, note="per pixel", then=attrgetter("per_pixel"))
    yield call(bounds.restoration, lambda d: (*known(d), 0.1))
    yield call(bounds.fisher, known, sides=DENSE)
    sets = bounds.random_motion(100, FRAMES, rng=10)
    yield call(
        bounds.Scene,
        lambda d: (d.periodic.truth, M),
        note="100 sets",
        then=lambda scene: scene.bound(sets, NOISE),
    )
    yield call(bounds.bayesian, lambda d: (d.prior, d.shifts, M, NOISE), psf=PSF)
    yield call(bounds.laplacian_prior, lambda d: (d.fine, 0.01))
    yield call(bounds.power_law_prior, lambda d: (d.fine, 0.01))
    yield call(bounds.learned_prior, lambda d: ([d.scene], d.fine))
    yield call(
        bounds.known_motion,
        lambda d: (bounds.random_motion(d.side**2 // 10, FRAMES, rng=11), M, NOISE),
        note="a set for 10 pixels",
    )
    yield call(bounds.frames_needed, lambda d: (1.0, M, NOISE), sides=SIDES[:1], rng=12)
    yield call(bounds.best_shifts, lambda d: (11, 3), sides=SIDES[:1])
    yield call(bounds.useful_factor, lambda d: (30, NOISE, 50), sides=SIDES[:1])


def frequencies():
    judge = decibels("periodic")
    yield call(frequency.remove_aliases, periodic, judge)
    yield call(frequency.remove_aliases_total, periodic, judge, ratio=1e-4)
    yield call(frequency.restore_aliases, periodic, judge, fill=None)
    yield call(frequency.merge_channels, periodic, judge)
    yield call(frequency.synthesis_filters, lambda d: (d.shape, d.shifts, M))
    yield call(frequency.two_stage, frames_of("periodic", M), judge)
    yield call(frequency.joint_ml, frames_of("periodic", M), judge)
    yield call(frequency.joint_em, frames_of("periodic", M), judge, fill=None)
    yield call(frequency.generalised_sampling, _channels, judge)
    yield _recursion(frequency.RecursiveLeastSquares)
    yield _recursion(frequency.RecursiveTotalLeastSquares, ratio=1e-4)
    yield _recursion(frequency.RegularisedRecursion, 1e-3, fill=None)


def clips():
    # Only frame 0 has a truth, so the filters get the clip backwards and end on it.
    first, last = (decibels(pick=lambda clip, k=k: clip[k]) for k in (0, -1))

    def backwards(d):
        return d.frames[4::-1], M

    clip = partial(frames_of, "grey", count=5)
    slid = decibels(pick=lambda results: results[0].image)
    yield call(video.sliding_window, clip(M), slid, psf=PSF)
    yield call(video.simultaneous, clip(M), first, psf=PSF)
    yield call(video.kalman, backwards, last, psf=PSF)
    yield call(video.lms, backwards, last, psf=PSF)
    yield call(video.multiframe_wiener, problem(), first)
    yield call(_exact_kalman, _toy_clip, sides=DENSE)
    yield call(video.windows, clip())
    yield call(video.retime, clip(1.2))
    yield call(video.interlace, clip())
    yield call(video.deinterlace, lambda d: [list(video.interlace(d.frames[:5]))])
    yield call(video.is_cut, lambda d: d.frames[:2])
    yield call(video.shots, clip())


def real_cameras():
    colour, given = decibels("colour"), {"psf": PSF}
    yield call(cameras.resolve_bayer, lambda d: (d.mosaics, M), colour, **given)
    yield call(cameras.resolve_jpeg, lambda d: (d.jpegs, M), colour, **given)
    yield call(
        cameras.resolve_smeared,
        lambda d: (effects.smear_chroma(d.colour.frames, 1.5), M, (0, 1.5)),
        colour,
        **given,
    )
    yield call(
        cameras.resolve_blurred,
        lambda d: (d.streaked.frames, M, [cameras.streak(s, M) for s in d.streaks]),
        decibels(),
    )
    yield call(
        cameras.resolve_weighted,
        lambda d: (d.frames, M, cameras.noise_weights(d.frames, gain=0.001, read=2)),
        decibels(),
        **given,
    )
    yield call(cameras.dequantise, _luma_plane, decibels(pick=lambda r: r.image + 128))
    yield call(
        cameras.line_jitter,
        lambda d: [d.problem(d.jittered.frames)],
        pixels("jittered"),
    )
    yield call(cameras.read_jpeg, lambda d: [d.jpegs])
    yield call(cameras.block_dct, lambda d: [cameras.read_jpeg(d.jpegs)[0].frames])
    yield call(cameras.demosaic, lambda d: [d.mosaics])
    yield call(cameras.unpack, lambda d: [np.stack([d.frames] * 4, axis=-1)])
    yield call(cameras.calibrate, frames_of(), dark=4, gamma=2.2, white=255)
    yield call(cameras.linearise, frames_of("grey", 2.2))
    yield call(cameras.noise_weights, frames_of(), gain=0.1, read=2)


def simulators():
    def moving(*more):
        return lambda d: (d.scene, M, d.shifts, *more)

    yield call(simulate.burst, moving(), psf=PSF)
    yield call(simulate.periodic_burst, moving())
    yield call(simulate.layered_burst, lambda d: (d.sheets(), M), psf=PSF)
    yield call(simulate.random_flow, lambda d: (FRAMES, d.shape), rng=13)
    yield call(effects.streaked_burst, lambda d: moving(d.streaks)(d))
    yield call(_jittered, lambda d: (d.scene, d.shifts, d.shape))
    yield call(effects.shaped_burst, moving([[1, 0], [1, 1]]))
    yield call(effects.mosaic, frames_of("colour"))
    yield call(effects.smear_chroma, frames_of("colour", 1.5))
    yield call(effects.jpeg, frames_of("colour", 80))
    yield call(effects.expose, lambda d: [abs(d.frames)], gain=0.1, rng=15)
    for function in (
        metrics.rmse,
        metrics.psnr,
        metrics.ssim,
        metrics.ring_correlation,
    ):
        yield call(function, lambda d: (d.grey.truth, d.periodic.truth))
    yield call(
        montecarlo.run,
        lambda d: (lambda rng: rng.random(), d.side**2 // 10),
        note="a Monte Carlo trial for 10 pixels",
        rng=16,
        progress=False,
    )


def files():
    for kind in (*STILLS, *STACKS):
        reader = io.read_raw if kind == "dng" else io.read_frames
        yield call(reader, lambda d, kind=kind: [d.saved(kind)], note=kind)
    yield call(io.load, lambda d: [io.find(d.saved("png"))], note="png")
    yield call(io.stream_video, lambda d: [d.saved("mp4")], note="mp4")
    for kind in ("png", "tif", "fits", "npy"):
        yield call(
            io.write_picture,
            lambda d, kind=kind: (d.folder / f"written.{kind}", d.grey.truth),
            note=kind,
            like=np.zeros(1, np.uint8),
            force=True,
        )
    for kind in ("mkv", "mp4"):
        yield call(
            write_video,
            lambda d, kind=kind: (d.folder / f"written.{kind}", d.frames, 25),
            note=kind,
            force=True,
        )


def commands():
    resolve = "resolve IN -o OUT.png"
    yield Command(resolve, sides=SIDES)
    yield Command(f"{resolve} --report OUT.html", sides=SIDES)
    yield Command(resolve, "dng", SIDES)
    yield Command("video IN -o OUT.mkv --frames 0:5", "avi", SIDES)
    yield Command("plan --noise 2")
    yield Command("plan --noise 2 --picture PICTURE", sides=SIDES)
    # The calls above show how these grow, so the command gets the small input only.
    variants = [
        *(Command(resolve, kind) for kind in (*STILLS[1:-1], *STACKS)),
        *(Command(f"{resolve} --method {name}") for name in list(srlib.METHODS)[1:]),
        *(Command(f"{resolve} --motion {name}") for name in motion.MODELS),
    ]
    yield from variants[::20] if QUICK else variants


FAMILIES = {
    "front-door": list(front_door()),
    "methods": list(methods()),
    "motion": list(estimators()),
    "bounds": list(limits()),
    "frequency": list(frequencies()),
    "video": list(clips()),
    "cameras": list(real_cameras()),
    "simulation": list(simulators()),
    "files": list(files()),
    "commands": list(commands()),
}
