"""The front door of motion estimation: checks, dispatch and warnings."""

import warnings
from collections.abc import Callable, Collection
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from srlib._arrays import Array, as_burst, check_count, check_reference
from srlib.model import Motion
from srlib.motion.global_motion import global_motion
from srlib.motion.gradient import GENERATORS
from srlib.motion.local import ESTIMATORS

type Estimator = Callable[[Array, Array, int, int], Motion]
GLOBAL = (*GENERATORS, "auto")


def _local(
    name: str, values: Array, good: Array, reference: int, factor: int
) -> Motion:
    return ESTIMATORS[name](values, reference=reference, mask=good)


MODELS: dict[str, Estimator] = {
    **{name: partial(global_motion, model=name) for name in GLOBAL},
    **{name: partial(_local, name) for name in ESTIMATORS},
}
"""The estimator behind each ``model`` of :func:`register`.

It is called as ``estimator(values, good, reference, factor)`` on two or more distinct
frames, none of them flat. It gives infinite errors to a frame that it cannot place.
"""

UNSURE = 0.5  # pixels; a larger standard error earns a warning


def register(
    frames: Any,
    *,
    factor: int = 2,
    model: str = "translation",
    reference: int = 0,
    mask: ArrayLike | None = None,
) -> Motion:
    """Find how every frame lies on the reference, with standard errors.

    Each frame is first matched to the reference, by correlation and then by robust
    Gauss-Newton steps. Translations are then refined all together, with the aliases
    in the model, as Tsai and Huang (1984) proposed. Changes of exposure, hot pixels, a
    pattern fixed to the sensor and a moving object that covers up to a quarter of the
    picture are all allowed for, and a frame that is noisier or softer than most counts
    for less. If every frame has a blur of its own, expect errors of 0.01 to 0.07 pixel,
    several times those reported; :func:`gauss_newton` may then do better.

    Parameters
    ----------
    frames : (n, h, w) or (n, h, w, 3) array
        NaNs and masked values are ignored.
    factor : int
        How much finer than the frames the scene is expected to be. This is a hint:
        the joint fit models 3 or 4 aliases on each axis, as the frames require.
    model : str
        ``"translation"``, ``"rigid"``, ``"similarity"``, ``"affine"``,
        ``"projective"``, or ``"auto"`` for the simplest of them that fits. For a shift
        at every pixel, ``"flow"`` or another key of ``srlib.motion.local.ESTIMATORS``.
    reference : int
    mask : (h, w) or (n, h, w) array, optional
        True where a pixel is good.

    Returns
    -------
    Motion
        A frame that is blank, or shows another scene, has a zero shift, infinite
        ``shift_errors`` and zero ``reliability``. A shift that the scene leaves open,
        such as that along a lone edge, has an error as large as the doubt. Each case
        gives one warning that lists the frames.

    Raises
    ------
    ValueError
        If the other frames match each other but not the reference.

    Examples
    --------
    >>> from srlib import datasets, simulate
    >>> from srlib.motion import register
    >>> shifts = [[0, 0], [0.5, -1.25], [7.8, 0.3]]
    >>> shot = simulate.burst(datasets.photograph("gravel", 200), 2, shifts, noise=1)
    >>> motion = register(shot.frames)
    >>> bool(abs(motion.shifts - shifts).max() < 0.01)
    True
    """
    _check_model(model, MODELS)
    return _run(MODELS[model], frames, check_count(factor, "factor"), reference, mask)


def gauss_newton(
    frames: Any,
    *,
    model: str = "translation",
    reference: int = 0,
    mask: ArrayLike | None = None,
) -> Motion:
    """Fit each frame to the reference alone: :func:`register` without its joint step.

    Aliasing then biases the shifts, and their errors allow for that only roughly.

    Examples
    --------
    >>> from srlib import Motion, datasets, simulate
    >>> from srlib.motion import gauss_newton
    >>> maps = [[[z, 0, 0], [0, z, 0], [0, 0, 1]] for z in (1, 0.95)]
    >>> zoom = Motion.from_matrices(maps, (92, 92))
    >>> shot = simulate.burst(datasets.photograph("gravel", 200), 2, zoom)
    >>> gauss_newton(shot.frames, model="similarity").matrices[1].diagonal().round(3)
    array([0.95, 0.95, 1.  ])
    """
    _check_model(model, GLOBAL)
    estimator = partial(global_motion, model=model, joint=False)
    return _run(estimator, frames, 1, reference, mask)


def _check_model(model: str, names: Collection[str]) -> None:
    if not isinstance(model, str) or model not in names:
        raise ValueError(f"model must be one of {', '.join(names)}, not {model!r}")


def _run(
    estimator: Estimator,
    frames: Any,
    factor: int,
    reference: int,
    mask: ArrayLike | None,
) -> Motion:
    """Give an estimator the distinct frames, and report those it cannot place."""
    values, good = as_burst(frames, mask)
    n, reference = len(values), check_reference(reference, len(values))

    def estimate(rows: Array, first: int) -> Motion:
        chosen = slice(None) if len(rows) == n else rows
        place = int(np.searchsorted(rows, first))
        return estimator(values[chosen], good[chosen], place, factor)

    # A copy is no new evidence, and would make the noise look smaller than it is.
    original = originals(values, good, reference)
    flat = np.array([_is_flat(*pair) for pair in zip(values, good)])
    rows = np.unique(original[~flat])
    if flat.all():  # any motion fits, and none matters
        errors = np.outer(np.arange(n) != reference, good.shape[1:]).astype(float)
        return Motion(np.zeros((n, 2)), errors)
    if flat[reference]:
        raise ValueError(
            f"the reference, frame {reference}, is blank; try reference={rows[0]}"
        )
    alone = Motion(np.zeros((1, 2)), np.zeros((1, 2)))
    motion = estimate(rows, reference) if len(rows) > 1 else alone
    if len(rows) > 2 and _placed(motion).sum() == 1:
        others = rows[rows != reference][:4]
        for first in others[:2]:
            if _placed(estimate(others, first)).sum() > 1:
                raise ValueError(
                    f"the reference, frame {reference}, does not match the other "
                    f"frames, which match each other; try reference={first}"
                )
    row = np.searchsorted(rows, np.where(flat, reference, original))
    lost = flat | ~_placed(motion)[row]
    motion = _spread(motion, np.where(lost, row[reference], row), lost)
    if lost.any():
        warnings.warn(
            f"frames {np.flatnonzero(lost).tolist()} do not match the reference "
            "(blank, noise or another scene?), and are given no weight",
            stacklevel=3,
        )
    if motion.shift_errors is not None:
        unsure = ~lost & (motion.shift_errors > UNSURE).any(axis=1)
        if unsure.any():
            warnings.warn(
                f"the shifts of frames {np.flatnonzero(unsure).tolist()} are uncertain "
                "(too little detail, or a scene that repeats?); see shift_errors",
                stacklevel=3,
            )
    return motion


def originals(values: Array, good: Array, reference: int) -> Array:
    """For each frame, the first of which it is a copy, counting from the reference."""
    original, step = np.arange(len(values)), max(good.shape[1:]) // 64 + 1
    alike: dict[bytes, list[int]] = {}
    for k in np.roll(original, -reference).tolist():
        earlier = alike.setdefault(values[k, ::step, ::step].tobytes(), [])
        for j in earlier:
            if (good[j] == good[k]).all() and (values[j] == values[k])[good[k]].all():
                original[k] = j
                break
        else:
            earlier.append(k)
    return original


def _is_flat(frame: Array, good: Array) -> bool:
    for step in (8, 1):  # a glance usually settles it
        seen = frame[::step, ::step][good[::step, ::step]]
        if (seen != seen[:1]).any():
            return False
    return True


def _placed(motion: Motion) -> Array:
    if motion.shift_errors is None:
        return np.ones(len(motion), bool)
    return np.isfinite(motion.shift_errors.sum(axis=1))


def _spread(motion: Motion, row: Array, lost: Array) -> Motion:
    """The motion of the whole burst, from that of its distinct frames."""
    parts = {name: part[row] for name, part in vars(motion).items() if part is not None}
    if lost.any():
        parts.setdefault("shift_errors", np.zeros((len(row), 2)))[lost] = np.inf
        parts.setdefault("reliability", np.ones((len(row), 1, 1)))[lost] = 0
    return Motion(**parts)
