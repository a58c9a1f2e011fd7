"""The first steps of every ``resolve_*`` function."""

from typing import Any

from numpy.typing import ArrayLike

from srlib._arrays import Array, as_burst, check_memory
from srlib.choices import GOOD_LENS
from srlib.model import optics


def as_grey(frames: Any, factor: int, mask: ArrayLike | None) -> tuple[Array, Array]:
    """The values and good pixels of a grey burst that fits in memory."""
    values, good = as_burst(frames, mask)
    if values.ndim != 3:
        raise ValueError("frames must be grey; resolve each colour plane in turn")
    check_memory(values.shape, factor)
    return values, good


def as_lens(psf: optics.Psf | None, factor: int) -> Array:
    """The kernel for ``psf``. It is not estimated: the default is a good lens's."""
    return optics.kernel(GOOD_LENS if psf is None else psf, factor)
