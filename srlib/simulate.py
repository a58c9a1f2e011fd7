"""Bursts with a known truth.

The simulator works in the order of a real camera (move, blur, gather, add noise) with
``scipy.ndimage``, and shares none of the model's numerics. A method tested on its
frames therefore meets a little model error, and a bug in the model cannot cancel out.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import ArrayLike
from scipy import ndimage

from srlib._arrays import Array, Seed, Shape, as_finite, check_count
from srlib.model import Motion, optics


@dataclass(frozen=True, eq=False)
class Burst:
    """Simulated frames, and the truth behind them.

    Attributes
    ----------
    frames : array
    truth : array
        What a perfect method would return, on the output grid.
    motion : Motion

    Examples
    --------
    >>> from srlib import datasets, simulate
    >>> shot = simulate.burst(datasets.bars(48), 3, [[0, 0], [0, 0.5]])
    >>> shot.frames.shape, shot.truth.shape, shot.motion.model
    ((2, 8, 8), (24, 24), 'translation')
    """

    frames: Array = field(repr=False)
    truth: Array = field(repr=False)
    motion: Motion


@dataclass(frozen=True, eq=False)
class Sheet:
    """A flat picture with a motion of its own, for :func:`layered_burst`.

    Attributes
    ----------
    scene : (H, W) or (H, W, 3) array
    motion : Motion or array of shifts
    opacity : float or (H, W) array
        From 0 where the sheet is absent to 1 where it hides what lies behind.

    Examples
    --------
    A pane that lets three quarters of the light through:

    >>> import numpy as np
    >>> from srlib import simulate
    >>> wall = simulate.Sheet(np.full((24, 24), 100), [[0, 0]])
    >>> pane = simulate.Sheet(np.zeros((24, 24)), [[0, 0]], opacity=0.25)
    >>> round(float(simulate.layered_burst([wall, pane], 2).frames.mean()), 6)
    75.0
    """

    scene: ArrayLike = field(repr=False)
    motion: Motion | ArrayLike
    opacity: ArrayLike = field(default=1.0, repr=False)


@dataclass(frozen=True, eq=False)
class LayeredBurst(Burst):
    """A :class:`Burst` whose ``motion`` is the true flow of whichever sheet is seen.

    Attributes
    ----------
    labels : (n, h, w) array
        The foremost sheet that is at least half opaque at each pixel's centre.
    visible : (n, h, w) array
        Whether the point that a pixel sees can be seen in frame 0 as well.

    Examples
    --------
    >>> import numpy as np
    >>> from srlib import simulate
    >>> blank, right_half = np.zeros((24, 24)), np.arange(24) >= 12
    >>> wall = simulate.Sheet(blank, [[0, 0], [0, 0]])
    >>> door = simulate.Sheet(blank, [[0, 0], [0, 1]], right_half)
    >>> shot = simulate.layered_burst([wall, door], 2)
    >>> shot.labels[:, 0].tolist(), shot.visible[1, 0].tolist()
    ([[0, 0, 1, 1], [0, 0, 0, 1]], [True, True, False, True])
    """

    labels: Array = field(repr=False)
    visible: Array = field(repr=False)


def burst(
    scene: ArrayLike,
    factor: int,
    motion: int | Motion | ArrayLike,
    *,
    shape: Shape | None = None,
    psf: optics.Psf = 0,
    fill: float = 1.0,
    noise: float = 0.0,
    rng: Seed = None,
) -> Burst:
    """Photograph the middle of a larger scene, so that nothing is periodic.

    Parameters
    ----------
    scene : (H,), (H, W) or (H, W, 3) array
        Sampled at the output's resolution. Past its edges it is mirrored.
    factor : int
    motion : int, Motion or array of shifts
        A number asks for that many frames, with :func:`random_shifts`.
    shape : tuple of int, optional
        Shape of a frame. The default leaves 4 frame pixels of scene on every side.
    psf : float or array
        A Gaussian's standard deviation in frame pixels, or a kernel on the output grid.
    fill : float
        Share of each pixel's area that gathers light.
    noise : float
        Standard deviation of white Gaussian noise, in the scene's units.
    rng : seed or Generator

    Examples
    --------
    >>> from srlib import datasets, simulate
    >>> shot = simulate.burst(datasets.siemens_star(96), 2, 9, noise=2, rng=0)
    >>> shot.frames.shape, shot.truth.shape
    ((9, 40, 40), (80, 80))
    """
    scene, rng = as_finite(scene, "scene"), np.random.default_rng(rng)
    d, factor = min(scene.ndim, 2), check_count(factor, "factor")
    motion = _as_motion(motion, d, rng)
    shape, start = _field(scene.shape[:d], factor, shape)
    frames = _photograph([(scene, motion, None)], factor, shape, start, psf, fill)
    truth = scene[tuple(slice(a, a + factor * size) for a, size in zip(start, shape))]
    return Burst(frames + rng.normal(0, noise, frames.shape), truth, motion)


def layered_burst(
    sheets: Sequence[Sheet],
    factor: int,
    *,
    shape: Shape | None = None,
    psf: optics.Psf = 0,
    fill: float = 1.0,
    noise: float = 0.0,
    rng: Seed = None,
) -> LayeredBurst:
    """Photograph sheets that slide over one another, listed from back to front.

    The sheets have one shape, and none has moved in frame 0. The first is the
    background, whose opacity is ignored. They are stacked before the lens blurs them,
    so a pixel on an outline mixes two motions. The options are those of :func:`burst`.

    Examples
    --------
    >>> import numpy as np
    >>> from srlib import datasets, simulate
    >>> wall = simulate.Sheet(datasets.photograph("gravel", 96), [[0, 0], [0.5, 0]])
    >>> square = np.pad(np.ones((32, 32)), 32)
    >>> card = simulate.Sheet(datasets.siemens_star(96), [[0, 0], [0, 3]], square)
    >>> shot = simulate.layered_burst([wall, card], 2)
    >>> shot.motion.flow[1, :, 20, 20], shot.visible[1, 20, 10:17]
    (array([0., 3.]), array([ True,  True, False, False, False,  True,  True]))
    """
    factor, rng = check_count(factor, "factor"), np.random.default_rng(rng)
    scenes = [as_finite(sheet.scene, "a sheet's scene") for sheet in sheets]
    motions = [_as_motion(sheet.motion, 2, rng) for sheet in sheets]
    if len({(s.shape, len(m)) for s, m in zip(scenes, motions)}) != 1:
        raise ValueError("give sheets that have one shape and one number of frames")
    size = scenes[0].shape[:2]
    covers = [np.broadcast_to(as_finite(s.opacity, "opacity"), size) for s in sheets]
    if np.min(covers) < 0 or np.max(covers) > 1:
        raise ValueError("opacity must lie between 0 and 1")
    shape, start = _field(size, factor, shape)
    grid = np.indices(shape)
    places = np.array([[m.positions(k, shape) for k in range(len(m))] for m in motions])
    if not np.allclose(places[:, 0], grid):
        raise ValueError("frame 0 is the reference, so no sheet may have moved in it")
    stack = list(zip(scenes, motions, [None, *covers[1:]]))
    frames = _photograph(stack, factor, shape, start, psf, fill)

    def opaque(j: int, at: Array) -> Array:
        fine = [factor * at[:, a] + (factor - 1) / 2 + start[a] for a in range(2)]
        return ndimage.map_coordinates(covers[j], fine, order=1, mode="reflect") >= 0.5

    truth, seen = scenes[0], places[0]
    labels, there = np.zeros((2, len(frames), *shape), int)
    for j in range(1, len(sheets)):
        truth = (truth.T + covers[j].T * (scenes[j] - truth).T).T
        labels[opaque(j, places[j])] = j
        seen = np.where(labels[:, None] == j, places[j], seen)
    for j in range(1, len(sheets)):
        there[opaque(j, seen)] = j
    edge = np.reshape(shape, (2, 1, 1)) - 0.5
    visible = (labels == there) & ((seen >= -0.5) & (seen <= edge)).all(axis=1)
    truth = truth[tuple(slice(a, a + factor * side) for a, side in zip(start, shape))]
    frames += rng.normal(0, noise, frames.shape)
    return LayeredBurst(frames, truth, Motion.from_flow(grid - seen), labels, visible)


def periodic_burst(
    z: ArrayLike,
    factor: int,
    motion: int | Motion | ArrayLike,
    *,
    noise: float = 0.0,
    rng: Seed = None,
) -> Burst:
    """Frames ``D F_k z + noise`` of a periodic picture, with no blur and no detector.

    This is the setting of the frequency methods and of the bounds. For exact shifts,
    give ``z`` nothing at the Nyquist frequency (:func:`srlib.datasets.band_limited`).

    Examples
    --------
    >>> from srlib import simulate
    >>> simulate.periodic_burst([1, 2, 3, 4], 2, [0, 0.5]).frames.round(6)
    array([[1., 3.],
           [4., 2.]])
    """
    z, rng = as_finite(z, "z"), np.random.default_rng(rng)
    motion = _as_motion(motion, z.ndim, rng)
    if any(size % check_count(factor, "factor") for size in z.shape):
        raise ValueError(f"shape {z.shape} is not a multiple of the factor {factor}")
    if motion.model != "translation":
        raise ValueError(f"a periodic burst can only translate; this is {motion.model}")
    spectrum, keep = np.fft.fftn(z), (slice(None, None, factor),) * z.ndim
    moved = (ndimage.fourier_shift(spectrum, factor * s) for s in motion.shifts)
    frames = np.array([np.fft.ifftn(each).real[keep] for each in moved])
    return Burst(frames + rng.normal(0, noise, frames.shape), z, motion)


def random_shifts(
    n: int, spread: float = 2, ndim: int = 2, *, rng: Seed = None
) -> Array:
    """``n`` shifts uniform within ``spread`` frame pixels either way, the first zero.

    Examples
    --------
    >>> from srlib import simulate
    >>> simulate.random_shifts(2, rng=0).round(2)
    array([[ 0.  ,  0.  ],
           [-1.84, -1.93]])
    """
    size = (check_count(n, "the number of frames"), ndim)
    shifts = np.random.default_rng(rng).uniform(-spread, spread, size)
    shifts[0] = 0
    return shifts


def random_flow(
    n: int, shape: Shape, *, size: float = 0.5, reach: float = 12, rng: Seed = None
) -> Motion:
    """Camera shake and a smooth ripple, as through warm air. Frame 0 does not move.

    Each component of the ripple has the standard deviation ``size``, and is white
    noise smoothed by a Gaussian of width ``reach``, both in frame pixels.

    Examples
    --------
    >>> from srlib import simulate
    >>> simulate.random_flow(3, (32, 32), rng=0).flow[1, 0].std().round(3).item()
    0.5
    """
    rng = np.random.default_rng(rng)
    shake = random_shifts(n, rng=rng)
    white = rng.standard_normal((n, 2, *shape))
    ripple = ndimage.gaussian_filter(white, reach, axes=(2, 3))
    ripple -= ripple.mean(axis=(2, 3), keepdims=True)
    ripple *= size / ripple.std(axis=(2, 3), keepdims=True)
    ripple[0] = 0
    return Motion.from_flow(shake[..., None, None] + ripple)


def grid_shifts(steps: int, ndim: int = 2) -> Array:
    """``steps**ndim`` shifts, equally spaced over one frame pixel, the first zero.

    Examples
    --------
    >>> from srlib import simulate
    >>> simulate.grid_shifts(2).tolist()
    [[0.0, 0.0], [0.0, 0.5], [0.5, 0.0], [0.5, 0.5]]
    """
    return np.indices((check_count(steps, "steps"),) * ndim).reshape(ndim, -1).T / steps


def _as_motion(motion: int | Motion | ArrayLike, d: int, rng: Seed) -> Motion:
    if isinstance(motion, int | np.integer):
        motion = random_shifts(int(motion), ndim=d, rng=rng)
    motion = motion if isinstance(motion, Motion) else Motion(np.array(motion))
    if motion.shifts.shape[1] != d:
        raise ValueError(f"the motion is {motion.shifts.shape[1]}-D, the scene {d}-D")
    return motion


def _field(size: Shape, factor: int, shape: Shape | None) -> tuple[Shape, Array]:
    """The shape of a frame, and the scene pixel at which the reference starts."""
    shape = shape or tuple(side // factor - 8 for side in size)
    start = (np.array(size) - factor * np.array(shape)) // 2
    if min(shape) < 1 or start.min() < 0:
        raise ValueError(f"a scene of shape {size} is too small for these frames")
    return shape, start


def _photograph(
    sheets: Sequence[tuple[Array, Motion, Array | None]],
    factor: int,
    shape: Shape,
    start: Array,
    psf: optics.Psf,
    fill: float,
) -> Array:
    """Noise-free frames of (scene, motion, opacity) sheets, from back to front."""
    from scipy import signal

    if sheets[0][0].ndim == 3:
        planes = (
            [(s[..., c], m, o) for s, m, o in sheets]
            for c in range(sheets[0][0].shape[2])
        )
        shots = [_photograph(p, factor, shape, start, psf, fill) for p in planes]
        return np.stack(shots, axis=-1)
    lens = optics.kernel(psf, factor, len(shape))
    rim = max(lens.shape) // 2 + (0 if fill == 1 else 8)  # what the blur reaches into
    sizes = [factor * size + 2 * rim for size in shape]

    def views(picture: Array, motion: Motion) -> Iterator[Array]:
        spline = ndimage.spline_filter(picture, 5, mode="reflect")
        for k in range(len(motion)):
            yield _move(spline, motion, k, factor, start, rim, sizes)

    fronts = [zip(views(s, m), views(o, m)) for s, m, o in sheets if o is not None]
    frames = []
    for light, *nearer in zip(views(*sheets[0][:2]), *fronts):
        for picture, opacity in nearer:
            light += opacity.clip(0, 1) * (picture - light)
        if np.ndim(psf):
            light = signal.convolve(light, lens, mode="same")
        else:  # a Gaussian can be applied one axis at a time
            light = ndimage.gaussian_filter(light, factor * np.asarray(psf).item())
        frames.append(_gather(light, factor, rim, fill))
    return np.array(frames)


def _move(
    spline: Array,
    motion: Motion,
    k: int,
    factor: int,
    start: Array,
    rim: int,
    sizes: list[int],
) -> Array:
    """The scene as frame ``k`` sees it, still at the output's resolution."""
    how = {"order": 5, "mode": "reflect", "prefilter": False}
    if motion.model == "translation":
        offset = start - rim - factor * motion.shifts[k]
        unit = np.ones(spline.ndim)
        return ndimage.affine_transform(spline, unit, offset, sizes, **how)
    centre = (factor - 1) / 2  # of frame pixel 0, on the output grid
    here = (np.indices(sizes).reshape(len(sizes), -1) - rim - centre) / factor
    if motion.matrices is not None:
        seen = motion.matrices[k] @ np.vstack([here, np.ones(here.shape[1])])
        there = seen[:-1] / seen[-1]
    else:
        assert motion.flow is not None
        read = ndimage.map_coordinates
        there = here - [read(f, here, order=1, mode="nearest") for f in motion.flow[k]]
    places = factor * there + centre + start[:, None]
    return ndimage.map_coordinates(spline, places, **how).reshape(sizes)


def _gather(light: Array, factor: int, rim: int, fill: float) -> Array:
    """Average over each detector, as a difference of the light's running total."""
    from scipy.interpolate import make_interp_spline

    if not 0 < fill <= 1:
        raise ValueError(f"fill must be above 0 and at most 1, not {fill}")
    width = factor * fill ** (1 / light.ndim)
    for _ in range(light.ndim):  # each pass gathers the first axis and moves it last
        total = np.cumsum(np.insert(light, 0, 0, axis=0), axis=0)
        spline = make_interp_spline(
            np.arange(len(total)), total, k=1 if fill == 1 else 5
        )
        centres = np.arange(rim + factor / 2, len(light) - rim, factor)
        light = (spline(centres + width / 2) - spline(centres - width / 2)).T / width
    return light
