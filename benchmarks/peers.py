"""The best pipelines that other Python libraries offer, set up to do their best."""

import cv2
import numpy as np
import pylops
from drizzle.resample import Drizzle
from pylops.optimization.leastsquares import regularized_inversion
from pylops.optimization.sparsity import splitbregman
from pylops.signalprocessing import Convolve2D, Shift
from pystackreg import StackReg
from scipy import ndimage, signal
from skimage.registration import phase_cross_correlation
from skimage.restoration import wiener

from srlib import bicubic
from srlib._arrays import Array
from srlib.model import optics

cv2.setNumThreads(1)  # its own pool is beyond the stopwatch's reach

# The weights that score best against the truth: `python benchmarks/reconstruction.py`.
WEIGHTS = {
    "A": {"drizzle": 0.01, "tikhonov": 0.042, "tv": 0.3},
    "B": {"drizzle": 0.005, "tikhonov": 0.015, "tv": 0.15},
}


def ecc_shifts(frames: Array) -> Array:
    """OpenCV's ECC from a phase-correlation start, after a Gaussian prefilter."""
    blurred = (cv2.GaussianBlur(np.float32(frame), (0, 0), 1.5) for frame in frames)
    smooth = [frame[4:-4, 4:-4].copy() for frame in blurred]  # without the spoilt rim
    stop = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 50, 1e-6)
    shifts = [(0.0, 0.0)]
    for frame in smooth[1:]:
        (dx, dy), _ = cv2.phaseCorrelate(smooth[0].copy(), frame.copy())
        warp = np.float32([[1, 0, dx], [0, 1, dy]])
        _, warp = cv2.findTransformECC(
            smooth[0], frame, warp, cv2.MOTION_TRANSLATION, stop, None, 1
        )
        shifts.append((warp[1, 2], warp[0, 2]))
    return np.array(shifts, float)


def stackreg_shifts(frames: Array) -> Array:
    """pystackreg, after a Gaussian prefilter, and without the rim that this spoils."""
    smooth = ndimage.gaussian_filter(frames, (0, 1, 1))[:, 4:-4, 4:-4]
    matrices = StackReg(StackReg.TRANSLATION).register_stack(smooth, reference="first")
    return matrices[:, 1::-1, 2]


def skimage_shifts(frames: Array) -> Array:
    found = [phase_cross_correlation(f, frames[0], upsample_factor=100) for f in frames]
    return np.array([shift for shift, *_ in found])


def drizzled(frames: Array, factor: int, drop: float) -> Array:
    """Register, drizzle, and fill any holes from the enlarged reference."""
    start = bicubic(frames[0], factor)
    canvas = Drizzle(out_shape=start.shape, disable_ctx=True)
    grid = np.indices(frames.shape[1:]).transpose(1, 2, 0)
    for frame, shift in zip(frames, ecc_shifts(frames)):
        places = factor * (grid - shift) + (factor - 1) / 2
        canvas.add_image(np.float32(frame), 1, places[..., ::-1].copy(), pixfrac=drop)
    return np.where(canvas.out_wht > 0, canvas.out_img, start)


def sharpened(
    image: Array, factor: int, psf: float, weight: float, drop: float
) -> Array:
    """scikit-image's Wiener filter for lens, detector and drop, penalising slope."""
    padded, lens = np.pad(image, 24, mode="symmetric"), optics.gaussian(psf, factor)
    taps = np.arange(len(lens)) - len(lens) // 2

    def response(f: Array) -> Array:
        boxes = np.sinc(factor * f) * np.sinc(drop * factor * f)
        return boxes * (np.cos(2 * np.pi * np.outer(f, taps)) @ lens.sum(axis=0))

    fy, fx = np.fft.fftfreq(len(padded)), np.fft.rfftfreq(padded.shape[1])
    blur = np.outer(response(fy), response(fx)) + 0j  # complex marks it as a spectrum
    slope = 2 * np.pi * np.hypot(fy[:, None], fx) + 0j
    return wiener(padded, blur, weight, slope, clip=False)[24:-24, 24:-24]


def drizzle_wiener(
    frames: Array, factor: int, psf: float, weight: float = 0.01, drop: float = 0.3
) -> Array:
    return sharpened(drizzled(frames, factor, drop), factor, psf, weight, drop)


def pylops_solve(
    frames: Array, factor: int, psf: float, prior: str, weight: float
) -> Array:
    """Register, then 10 CG steps of "tikhonov" or 8 x 5 split-Bregman steps of "tv"."""
    margin = {2: 8, 3: 18}[factor]
    start = np.pad(bicubic(frames[0], factor), margin, mode="symmetric")
    box = np.pad(np.full((factor, factor), factor**-2.0), (0, factor - 1))
    kernel = signal.convolve2d(optics.gaussian(psf, factor), box)
    blur = Convolve2D(start.shape, kernel, offset=np.array(kernel.shape) // 2)
    rows = []
    for shift in ecc_shifts(frames):
        shape, row = list(start.shape), None
        for axis in (0, 1):
            keep = margin + factor * np.arange(frames.shape[1 + axis])
            move = Shift(
                tuple(shape), factor * shift[axis], axis, real=True, dtype="f8"
            )
            step = pylops.Restriction(tuple(shape), keep, axis) * move
            shape[axis], row = len(keep), step if row is None else step * row
        rows.append(row)
    camera, data = pylops.VStack(rows) * blur, frames.ravel()
    slopes = [
        pylops.FirstDerivative(start.shape, axis, kind="forward") for axis in (0, 1)
    ]
    if prior == "tikhonov":
        options = {"epsRs": [weight**0.5] * 2, "iter_lim": 10}
        x = regularized_inversion(camera, data, slopes, x0=start.ravel(), **options)[0]
    else:
        options = {"niter_outer": 8, "niter_inner": 1, "iter_lim": 5, "mu": 4 / weight}
        x = splitbregman(
            camera, data, slopes, x0=start.ravel(), epsRL1s=[2, 2], **options
        )[0]
    return x.reshape(start.shape)[margin:-margin, margin:-margin]
