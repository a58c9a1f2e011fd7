"""What counts as valid input, decided in one place."""

from numbers import Integral, Real
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

type Array = NDArray[Any]
type Shape = tuple[int, ...]
type Seed = int | np.random.Generator | np.random.SeedSequence | None

MAX_FACTOR = 8
MAX_BYTES = 16e9
TILE = 1280  # the most output pixels a side that are solved in one piece


def check_count(value: Any, name: str, least: int = 1) -> int:
    """Return ``value`` as an int, or say why it is not a whole number >= least."""
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < least:
        raise ValueError(
            f"{name} must be a whole number of at least {least}, not {value!r}"
        )
    return int(value)


def check_size(value: Any, name: str, *, zero: bool = False) -> float:
    """Return ``value`` as a float, or say why it is not a finite, positive number."""
    value = value.item() if getattr(value, "shape", None) == () else value
    if isinstance(value, Real) and (0 < float(value) < np.inf or (zero and value == 0)):
        return float(value)
    wanted = "0 or more" if zero else "above 0"
    raise ValueError(f"{name} must be a finite number, {wanted}, not {value!r}")


def check_reference(reference: Any, n: int) -> int:
    """Return the index of the reference among ``n`` frames; -1 is the last."""
    if not isinstance(reference, Integral) or not -n <= int(reference) < n:
        raise ValueError(
            f"reference must be the index of one of the {n} frames, not {reference!r}"
        )
    return int(reference) % n


def check_memory(shape: Shape, factor: Any, *, tiled: bool = False) -> None:
    """Refuse a factor, or a burst of this shape, that is past the limits."""
    if check_count(factor, "factor") > MAX_FACTOR:
        raise ValueError(f"factor must be at most {MAX_FACTOR}, not {factor}")
    if len(shape) in (3, 4):
        (n, h, w), channels = shape[:3], 3 if len(shape) == 4 else 1
        # The frames and their copies, the picture, and the part being worked on.
        tile = min(h * w, 4 * (TILE // max(factor, 2)) ** 2) if tiled else h * w
        needed = h * w * channels * (5 * n + 10 * factor**2)
        needed += tile * (
            40 * n + 30 * n * channels + factor**2 * (130 + 4 * factor**2)
        )
        if needed > MAX_BYTES:
            raise ValueError(
                f"{n} frames of {w}x{h} at factor {factor} would need about "
                f"{needed / 1e9:.0f} GB of memory, past the limit of "
                f"{MAX_BYTES / 1e9:.0f} GB; crop them, use fewer, or lower the factor"
            )


def as_finite(values: ArrayLike, name: str) -> Array:
    """Return a float64 copy of ``values``, which must all be finite."""
    array = np.array(values, dtype=float)
    if not np.isfinite(array).all():
        raise ValueError(f"{name} must be finite, but some values are NaN or infinite")
    return array


def as_signals(frames: ArrayLike) -> Array:
    """A float copy of a burst of 1-D or 2-D grey frames, with no pixel missing."""
    if np.ma.is_masked(frames) or np.iscomplexobj(frames):
        raise ValueError("this method needs real frames with no masked pixels")
    values = as_finite(frames, "frames")
    if values.ndim not in (2, 3) or values.size == 0:
        raise ValueError(
            f"frames must have shape (n, w) or (n, h, w), not {values.shape}; "
            "pass a colour burst one channel at a time"
        )
    return values


def as_burst(frames: Any, mask: ArrayLike | None = None) -> tuple[Array, Array]:
    """Check a burst, and return its values with a map of its good pixels.

    A pixel is bad where ``mask`` is false, where a masked array hides it, or where it
    is not finite; in colour, where any channel is. The values keep their type and may
    share memory with the input. The map has shape ``(n, h, w)``.
    """
    if isinstance(frames, list | tuple):
        for k, frame in enumerate(frames):
            if np.shape(frame) != np.shape(frames[0]):
                raise ValueError(
                    f"frames differ in size: frame {k} is {np.shape(frame)}, "
                    f"but frame 0 is {np.shape(frames[0])}"
                )
    stack = np.ma.asarray(frames)
    if stack.size == 0:
        raise ValueError("there are no frames")
    if stack.dtype.kind not in "buif":
        raise ValueError(
            f"frames must hold real numbers, not {stack.dtype}; "
            "to load files, call read_frames first"
        )
    colour = stack.ndim == 4 and stack.shape[-1] == 3
    if stack.ndim != 3 and not colour:
        raise ValueError(
            f"frames must have shape (n, h, w) or (n, h, w, 3), not {stack.shape}"
        )
    if min(stack.shape[1:3]) < 8:
        raise ValueError(
            f"frames must be at least 8x8, but shape {stack.shape} holds "
            f"{len(stack)} frames of {stack.shape[1]}x{stack.shape[2]}"
        )
    values = np.asarray(stack.data)
    good = np.isfinite(values) & ~np.ma.getmask(stack)
    good = good.all(axis=-1) if colour else good
    if mask is not None:
        if np.shape(mask) not in (good.shape, good.shape[1:]):
            raise ValueError(
                f"mask must have shape {good.shape} or {good.shape[1:]}, "
                f"not {np.shape(mask)}"
            )
        good &= np.asarray(mask, dtype=bool)
    if not good.any():
        raise ValueError("every pixel is masked or not finite")
    return values, good
