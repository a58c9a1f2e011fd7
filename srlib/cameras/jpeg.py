"""JPEG frames, which give an interval for each DCT coefficient and not a value."""

import io
import os
from collections.abc import Iterable
from dataclasses import dataclass, field

import numpy as np
from scipy import fft, special

from srlib._arrays import Array, Shape, check_memory, check_reference
from srlib.cameras._inputs import as_lens
from srlib.cameras.colour import YCC
from srlib.cameras.views import View, restore
from srlib.choices import choose_motion
from srlib.model import Camera, Motion, Result, optics
from srlib.problem import Problem
from srlib.solvers import Callback, History, QuadraticSolver

type File = str | os.PathLike[str] | bytes


@dataclass(frozen=True, eq=False)
class JpegPlane:
    """One component of a JPEG burst (luma, or a chroma), at its stored size.

    Attributes
    ----------
    frames : (n, h, w) array
        The decoded values less 128, which is what the encoder transforms.
    steps : (n, 8, 8) array
        Each file's quantisation table.

    Examples
    --------
    >>> import numpy as np
    >>> from srlib import cameras
    >>> (luma,) = cameras.read_jpeg(cameras.effects.jpeg(np.full((1, 16, 16), 130), 50))
    >>> float(luma.frames.max()), luma.steps[0, 0, :4].tolist()
    (2.0, [16, 11, 10, 16])
    """

    frames: Array = field(repr=False)
    steps: Array = field(repr=False)


def block_dct(frames: Array) -> Array:
    """JPEG's transform of each whole 8x8 block: ``(n, rows, columns, 8, 8)``.

    Examples
    --------
    >>> import numpy as np
    >>> from srlib import cameras
    >>> cameras.block_dct(np.ones((1, 8, 16)))[..., 0, 0].round(6)
    array([[[8., 8.]]])
    """
    return fft.dctn(_blocks(frames), axes=(3, 4), norm="ortho")


def read_jpeg(files: Iterable[File]) -> list[JpegPlane]:
    """The luma of JPEG files, then their two chromas if they are in colour.

    Files are paths or their contents. They must be grey, 4:4:4 or 4:2:0, and of one
    size. They are not turned upright, since that would move the blocks.

    Examples
    --------
    >>> import numpy as np
    >>> from srlib import cameras
    >>> files = cameras.effects.jpeg(np.zeros((3, 16, 16, 3)), 50)
    >>> [plane.frames.shape for plane in cameras.read_jpeg(files)]
    [(3, 16, 16), (3, 8, 8), (3, 8, 8)]
    """
    if isinstance(files, str | bytes | os.PathLike):
        raise ValueError("give a list of JPEG files, not one name")
    read = [_decode(file, k) for k, file in enumerate(files)]
    if len({tuple(plane.shape for plane, _ in parts) for parts in read}) != 1:
        raise ValueError("give JPEG files that have one size and one chroma sampling")
    return [
        JpegPlane(
            np.array([p for p, _ in part], "f4") - 128, np.array([s for _, s in part])
        )
        for part in zip(*read)
    ]


def dequantise(problem: Problem, steps: Array, *, callback: Callback = None) -> Result:
    r"""Resolve a problem made from a :class:`JpegPlane`, whose ``steps`` are given.

    A coefficient stored as :math:`q` with step :math:`\Delta` lay within
    :math:`q \pm \Delta / 2`. If the picture predicts :math:`c`, and the noise before
    compression was :math:`\sigma`, the data term is minus the logarithm of

    .. math:: \Phi\Big(\frac{q + \Delta / 2 - c}{\sigma}\Big)
            - \Phi\Big(\frac{q - \Delta / 2 - c}{\sigma}\Big).

    It becomes the hard constraint as :math:`\sigma \to 0`, and least squares as
    :math:`\Delta \to 0`. The result's ``noise`` is the estimate of :math:`\sigma`.
    Blocks that are cut by the edge, masked or clipped keep least squares.

    Examples
    --------
    >>> from srlib import Problem, cameras, datasets, metrics, simulate
    >>> shot = simulate.burst(datasets.photograph("coffee", 96), 2, 9, noise=2, rng=0)
    >>> (luma,) = cameras.read_jpeg(cameras.effects.jpeg(shot.frames, 75))
    >>> result = cameras.dequantise(Problem(luma.frames, 2, shot.motion), luma.steps)
    >>> metrics.rmse(shot.truth, result.image + 128) < 7
    True
    """
    camera, y, noise = problem.camera, problem.frames, problem.noise
    if y.ndim != 3 or np.shape(steps) != (len(y), 8, 8) or np.min(steps) <= 0:
        raise ValueError("steps must be a positive 8x8 table for each grey frame")
    x = QuadraticSolver(camera, problem.stiffness).solve(y, problem.start, steps=4)
    usable = (camera.weights > 0) & (y > -128) & (y < 127)
    sound = np.asarray(_blocks(usable).all(axis=(3, 4)))
    step = np.broadcast_to(np.asarray(steps)[:, None, None], (*sound.shape, 8, 8))[
        sound
    ]
    stored = step * np.round(block_dct(y)[sound] / step)

    # The intervals say more than the decoded values, so the prior can be firmer.
    unit, history = 1.4 * noise, History(x[None], callback)
    linear = QuadraticSolver(camera, problem.spectrum.stiffness(camera.aliases, unit))
    # A solve absorbs some of the noise, and Problem.noise knows how much.
    absorbed = noise / (float(problem.residual(x).std()) or noise)
    for _ in range(2):  # a better picture has less error to pass for noise
        gap = stored - block_dct(camera.predict(history.x[0]))[sound]
        sigma = float(np.clip(absorbed * _spread(gap, step, noise), noise / 4, noise))
        view = _Intervals(camera, y, sound, stored, step, sigma, unit, noise)
        restore([view], [linear], history.x, unit, callback=history)
    image = camera.crop(history.x[0]).astype(float)
    return Result(image, camera.motion, sigma, np.array(history.changes))


def resolve_jpeg(
    files: Iterable[File],
    factor: int = 2,
    *,
    psf: optics.Psf | None = None,
    motion: str | Motion = "auto",
    reference: int = 0,
    callback: Callback = None,
) -> Result:
    """Make one sharp grey or RGB picture from JPEG files, on a scale of 0 to 255.

    Each plane from :func:`read_jpeg` goes through :func:`dequantise`. Subsampled chroma
    is a camera with pixels twice as wide, and so twice the factor. The tone curve is
    not undone. The options are those of :func:`srlib.super_resolve`, but the default
    blur is a Gaussian of 0.25.

    Examples
    --------
    >>> from srlib import cameras, datasets, simulate
    >>> scene = datasets.photograph("coffee", 80, colour=True)
    >>> files = cameras.effects.jpeg(simulate.burst(scene, 2, 6, rng=0).frames, 75)
    >>> cameras.resolve_jpeg(files, 2, psf=0).image.shape
    (64, 64, 3)
    """
    planes = read_jpeg(files)
    luma = planes[0].frames
    shape, reference = luma.shape[1:], check_reference(reference, len(luma))
    check_memory(luma.shape, factor)
    motion = choose_motion(motion, luma, np.ones(luma.shape, bool), factor, reference)
    lens = as_lens(psf, factor)
    results = []
    for plane in planes:
        size, moved = plane.frames.shape[1:], motion
        if size != shape:
            check_memory(plane.frames.shape, 2 * factor)
            moved = _coarser(motion, shape, size)
        problem = Problem(plane.frames, factor * (1 + (size != shape)), moved, psf=lens)
        results.append(dequantise(problem, plane.steps, callback=callback))
    images = [r.image[: factor * shape[0], : factor * shape[1]] for r in results]
    image = (
        np.stack(images, axis=-1) @ np.linalg.inv(YCC).T if images[1:] else images[0]
    )
    return Result(image + 128, motion, results[0].noise, results[0].history)


def interval_slopes(gap: Array, step: Array, noise: float) -> tuple[Array, Array]:
    """Downhill slope and curvature of the cost in :func:`dequantise`; gap is q - c."""
    # Mirror each interval to the left, where the normal tail does not round to 1.
    low, high = (-(abs(gap) + way * step / 2).astype(float) / noise for way in (1, -1))
    share = special.log_ndtr(high)
    share += np.log1p(-np.exp(special.log_ndtr(low) - share))
    a, b = (np.exp(-(end**2) / 2 - share) / np.sqrt(2 * np.pi) for end in (low, high))
    bend = ((b - a) ** 2 + high * b - low * a).clip(0, 1)
    return np.sign(gap) * (b - a) / noise, bend / noise**2


def _spread(gap: Array, step: Array, sigma: float) -> float:
    """The likeliest noise before compression, by expectation-maximisation."""
    some = np.s_[:: len(gap) // 200 + 1]
    for _ in range(20 if len(gap) else 0):
        slope, bend = interval_slopes(gap[some], step[some], sigma)
        sigma *= np.sqrt(max(1 + sigma**2 * np.mean(slope**2 - bend), 0.5))
    return sigma


class _Intervals(View):
    """The cost of :func:`dequantise` times ``unit**2``, for Newton's method."""

    def __init__(
        self,
        camera: Camera,
        frames: Array,
        sound: Array,
        stored: Array,
        step: Array,
        sigma: float,
        unit: float,
        noise: float,
    ) -> None:
        super().__init__(camera, frames)
        self.sound, self.stored, self.step, self.sigma = sound, stored, step, sigma
        self.scale, self.plain = unit**2, (unit / noise) ** 2

    def misfit(self, predicted: Array) -> Array:
        gap = self.stored - block_dct(predicted)[self.sound]
        slope, self.bend = interval_slopes(gap, self.step, self.sigma)
        return self._patched(self.frames - predicted, slope)

    def curvature(self, change: Array) -> Array:
        return self._patched(change, self.bend * block_dct(change)[self.sound])

    def _patched(self, others: Array, coefficients: Array) -> Array:
        frames = np.ascontiguousarray(self.plain * others)
        blocks = fft.idctn(coefficients, axes=(1, 2), norm="ortho")
        _blocks(frames)[self.sound] = self.scale * blocks
        return frames


def _coarser(motion: Motion, shape: Shape, half: Shape) -> Motion:
    """The motion of frames of shape ``half``, with one pixel for each 2x2 cell."""
    if motion.model == "translation":
        errors = motion.shift_errors
        return Motion(motion.shifts / 2, None if errors is None else errors / 2)
    flows = [np.indices(shape) - motion.positions(k, shape) for k in range(len(motion))]
    spare = [(0, 0), (0, 0), *((0, 2 * a - b) for a, b in zip(half, shape))]
    cells = np.pad(flows, spare, "edge").reshape(-1, 2, half[0], 2, half[1], 2)
    return Motion.from_flow(cells.mean(axis=(3, 5)) / 2)


def _blocks(frames: Array) -> Array:
    """A view of the whole 8x8 blocks."""
    n, rows, columns = len(frames), frames.shape[1] // 8, frames.shape[2] // 8
    whole = frames[:, : 8 * rows, : 8 * columns]
    return whole.reshape(n, rows, 8, columns, 8).swapaxes(2, 3)


def _decode(file: File, k: int) -> list[tuple[Array, Array]]:
    """Each component of one file, with its quantisation table."""
    from PIL import Image, JpegImagePlugin, UnidentifiedImageError

    def opened() -> Image.Image:
        try:
            return Image.open(io.BytesIO(file) if isinstance(file, bytes) else file)
        except UnidentifiedImageError:
            raise ValueError(f"frame {k} is not a JPEG file") from None

    with opened() as image, opened() as small:
        if not isinstance(image, JpegImagePlugin.JpegImageFile):
            raise ValueError(f"frame {k} is not a JPEG file")
        sampling = JpegImagePlugin.get_sampling(image)
        if image.mode != "L" and (image.mode != "RGB" or sampling not in (0, 2)):
            raise ValueError(
                f"frame {k} is not grey, 4:4:4 or 4:2:0; use super_resolve"
            )
        if image.info.get("adobe_transform") == 0 and image.mode == "RGB":
            raise ValueError(f"frame {k} holds RGB, not luma; use super_resolve")
        if min(image.size) < 16:
            raise ValueError(f"frame {k} is smaller than 16x16")
        tables = [np.reshape(image.quantization[c[3]], (8, 8)) for c in image.layer]
        image.draft("YCbCr", None)
        try:
            image.load()
        except OSError as error:
            raise ValueError(f"frame {k} is damaged or cut short ({error})") from error
        planes = list(np.moveaxis(np.atleast_3d(np.asarray(image)), -1, 0))
        if sampling == 2:  # at half size the decoder leaves the chroma as it was stored
            small.draft("YCbCr", (image.width // 2, image.height // 2))
            planes[1:] = np.moveaxis(np.asarray(small), -1, 0)[1:]
    return list(zip(planes, tables))
