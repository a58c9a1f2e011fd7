"""What a reconstruction returns."""

from __future__ import annotations  # Sphinx would evaluate the names below

from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from srlib._arrays import Array
from srlib.model.motion import Motion
from srlib.model.optics import Psf

if TYPE_CHECKING:
    from srlib.diagnostics import Diagnostics
    from srlib.verdict import Verdict


@dataclass(frozen=True, eq=False)
class Result:
    """A reconstructed picture, and what was learnt on the way to it.

    Attributes
    ----------
    image : array
        The picture, as floats in the frames' own units, over the reference's field.
    motion : Motion
        The motion that was used.
    noise : float
        Standard deviation of whatever in a frame pixel the model cannot explain:
        sensor noise, and any error in the motion.
    history : array
        One value a step: the root-mean-square change of the picture.
    psf : float, array or None
        The blur that :func:`~srlib.super_resolve` was given or chose.
    fill : float
        How much of the detector's box was undone with it, as a share of a pixel's area.
    diagnostics : Diagnostics or None
        Checks that need no truth. Only :func:`~srlib.super_resolve` supplies them.

    Examples
    --------
    >>> import srlib
    >>> scene = srlib.datasets.photograph("gravel", 96)
    >>> shot = srlib.simulate.burst(scene, 2, 9, noise=2, rng=0)
    >>> result = srlib.super_resolve(shot.frames)
    >>> result.image.shape, result.motion.model, round(result.noise)
    ((80, 80), 'translation', 2)
    """

    image: Array = field(repr=False)
    motion: Motion = field(repr=False)
    noise: float
    history: Array = field(repr=False)
    psf: Psf | None = field(default=None, repr=False)
    fill: float = field(default=1.0, repr=False)
    diagnostics: Diagnostics | None = field(default=None, repr=False)

    @property
    def uncertainty(self) -> Array | None:
        """Standard deviation of each pixel over repeated captures of the same scene.

        It covers noise and errors in the shifts. It leaves out the prior's bias: detail
        that every capture would lose, or invent, in the same way. It is computed when
        first read, at the cost of eight more reconstructions, and is ``None`` unless
        the result came from :func:`~srlib.super_resolve`.
        """
        return self.diagnostics.uncertainty if self.diagnostics else None

    @property
    def verdict(self) -> Verdict | None:
        """Whether super-resolution could help, and by what factor. Print it."""
        return self.diagnostics.verdict if self.diagnostics else None
