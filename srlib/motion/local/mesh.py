"""Flow carried by the corners of a mesh of quadrilaterals."""

from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from srlib._arrays import Array, Shape, check_count, check_size
from srlib.model import Motion
from srlib.motion.local.matching import (
    Match,
    Pair,
    coarse_to_fine,
    estimate,
)

SPACING, STIFFNESS = 8, 0.1
WARPS = 3  # most fresh linearisations at each level of the pyramid
# Weights of the corners' differences, by their orders down and across. Bending costs
# most; the rest keep the mesh near the dominant shift where the frame shows nothing.
PENALTY = {(2, 0): 1, (1, 1): 2, (0, 2): 1, (1, 0): 0.05, (0, 1): 0.05, (0, 0): 1e-3}


def deformable_mesh(
    frames: Any,
    *,
    reference: int = 0,
    mask: ArrayLike | None = None,
    spacing: int = SPACING,
    stiffness: float = STIFFNESS,
) -> Motion:
    """Fit a mesh of quadrilaterals, whose corners carry the flow between them.

    This is the motion of Nakazawa, Komatsu and Saito, which section 3.2 of the review
    names. The fit is ours: bilinear cells, robust Gauss-Newton steps on all corners at
    once from coarse to fine, and a penalty on bending. A mesh has few unknowns and
    cannot tear, so it suits smooth deformation and not separate objects.

    Parameters
    ----------
    frames, reference, mask
        As for :func:`reliability`.
    spacing : int
        Rough distance between corners, in pixels.
    stiffness : float
        Weight of the bending, in units of the frames' mean squared slope.

    Examples
    --------
    >>> from srlib import datasets, simulate
    >>> from srlib.motion.local import deformable_mesh
    >>> ripple = simulate.random_flow(2, (64, 64), rng=0)
    >>> shot = simulate.burst(datasets.photograph("gravel", 144), 2, ripple)
    >>> bool(abs(deformable_mesh(shot.frames).flow - ripple.flow).mean() < 0.1)
    True
    """
    spacing = check_count(spacing, "spacing", 2)
    stiffness = check_size(stiffness, "stiffness")
    return estimate(frames, reference, mask, mesh_solver(spacing, stiffness))


def mesh_solver(
    spacing: int = SPACING, stiffness: float = STIFFNESS
) -> Callable[[list[Pair]], Match]:
    """A function that fits a mesh to one frame's pyramid."""
    from scipy.sparse.linalg import spsolve

    @cache
    def mesh(shape: Shape) -> tuple[Any, Any, Any]:
        """Matrices from corners to each axis and to some pixels, and their penalty.

        Smoothing has made neighbours alike, so every other row and column is enough.
        """
        counts = [max(round((size - 1) / spacing), 2) + 1 for size in shape]
        penalty = 0
        for orders, share in PENALTY.items():
            bend = sparse.kron(*map(_differences, counts, orders), format="csr")
            penalty += stiffness * share * (bend.T @ bend)
        hats = list(map(_hats, shape, counts))
        some = sparse.kron(hats[0][::2], hats[1][::2], format="csr")
        return hats, some, sparse.block_diag([penalty] * 2)

    def improve(pair: Pair, flow: Array) -> Array:
        (down, across), some, penalty = mesh(flow.shape[1:])
        for _ in range(WARPS):
            constraint = pair.linearise(flow)
            root = 2 * np.sqrt(constraint.weights(flow))
            slopes = (root * constraint.slopes)[:, ::2, ::2].reshape(2, -1)
            design = sparse.hstack([sparse.diags_array(s) @ some for s in slopes])
            wanted = -(root * constraint.misfit(pair.dominant))[::2, ::2].ravel()
            normal = (design.T @ design + penalty).tocsc()
            corners = spsolve(normal, design.T @ wanted, "MMD_AT_PLUS_A")
            parts = corners.reshape(2, down.shape[1], -1)
            last = flow
            flow = pair.dominant + np.array([down @ p @ across.T for p in parts], "f4")
            if np.mean((flow - last) ** 2) < 0.05**2:
                break
        return flow

    return lambda levels: coarse_to_fine(levels, improve)


def _differences(count: int, order: int) -> sparse.csr_array:
    return sparse.csr_array(np.diff(np.eye(count), order, axis=0))


def _hats(size: int, count: int) -> sparse.csr_array:
    """Linear interpolation from ``count`` evenly spaced corners to ``size`` pixels."""
    place = np.linspace(0, count - 1, size)[:, None]
    return sparse.csr_array(np.maximum(1 - abs(place - np.arange(count)), 0))
