"""Dense flow that balances brightness constancy against smoothness."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from srlib._arrays import Array, check_size
from srlib.model import Motion
from srlib.motion.local.matching import (
    Constraint,
    Pair,
    coarse_to_fine,
    estimate,
)

WARPS = 3  # fresh linearisations at each level of the pyramid
STEPS = 30  # of conjugate gradients, for each


def horn_schunck(
    frames: Any,
    *,
    reference: int = 0,
    mask: ArrayLike | None = None,
    smoothness: float = 0.5,
) -> Motion:
    r"""Horn and Schunck's optical flow (section 3.5.1 of the review), on a pyramid.

    With :math:`g` the slope and :math:`r` the frame minus the reference, the flow
    :math:`s` minimises

    .. math:: \sum_p (g_p \cdot s_p + r_p)^2 + \lambda \sum_{p \sim q} \|s_p - s_q\|^2

    over pixels :math:`p` and their neighbours :math:`q`. The reference is warped and
    the problem solved again, from coarse to fine, so the motion need not be small.

    Parameters
    ----------
    frames, reference, mask
        As for :func:`reliability`.
    smoothness : float
        :math:`\lambda`, in units of the frames' mean squared slope.

    Examples
    --------
    >>> from srlib import datasets, simulate
    >>> from srlib.motion.local import horn_schunck
    >>> ripple = simulate.random_flow(2, (64, 64), rng=0)
    >>> shot = simulate.burst(datasets.photograph("gravel", 144), 2, ripple)
    >>> bool(abs(horn_schunck(shot.frames).flow - ripple.flow).mean() < 0.1)
    True
    """
    weight = check_size(smoothness, "smoothness")

    def improve(pair: Pair, flow: Array) -> Array:
        for _ in range(WARPS):
            flow = _relax(pair.linearise(flow), flow, 1, [weight] * 2)
        return flow

    return estimate(frames, reference, mask, lambda p: coarse_to_fine(p, improve))


def huber_flow(
    frames: Any,
    *,
    reference: int = 0,
    mask: ArrayLike | None = None,
    smoothness: float = 0.25,
    threshold: float = 0.1,
) -> Motion:
    """Horn and Schunck's flow with a Huber penalty, which lets it jump at outlines.

    This is Schultz and Stevenson's Bayesian motion, as described in section 3.5.1 of
    the review. A step between neighbours costs its square up to ``threshold``, and
    grows only linearly after that. We solve by reweighting, and also weight each pixel
    by its noise and aliasing, so that occlusions do not pull on the flow.

    Parameters
    ----------
    frames, reference, mask
        As for :func:`reliability`.
    smoothness : float
        As for :func:`horn_schunck`.
    threshold : float
        In pixels of flow.

    Examples
    --------
    >>> from srlib import datasets, simulate
    >>> from srlib.motion.local import huber_flow
    >>> ripple = simulate.random_flow(2, (64, 64), rng=0)
    >>> shot = simulate.burst(datasets.photograph("gravel", 144), 2, ripple)
    >>> bool(abs(huber_flow(shot.frames).flow - ripple.flow).mean() < 0.1)
    True
    """
    weight = check_size(smoothness, "smoothness")
    threshold = check_size(threshold, "threshold")

    def improve(pair: Pair, flow: Array) -> Array:
        # Until an object's motion is roughly known, it would count as an outlier.
        flow = _relax(pair.linearise(flow), flow, 1, [weight] * 2)
        for warp in range(2 * WARPS):
            if warp % 2 == 0:
                constraint = pair.linearise(flow)
            jumps = [np.hypot(*np.diff(flow, axis=a)) for a in (1, 2)]
            links = [weight * threshold / np.maximum(jump, threshold) for jump in jumps]
            flow = _relax(constraint, flow, constraint.weights(flow), links)
        return flow

    return estimate(frames, reference, mask, lambda p: coarse_to_fine(p, improve))


def _relax(
    constraint: Constraint,
    flow: Array,
    weights: Array | int,
    links: list[Any],
) -> Array:
    """Minimise the weighted misfit plus the weighted steps of the flow.

    ``links`` weigh the steps between vertical, and between horizontal, neighbours.
    """
    from scipy.sparse.linalg import LinearOperator, cg

    slopes, pulls = constraint.slopes, weights * constraint.slopes

    def tension(field: Array) -> Array:
        down = links[0] * (field[:, 1:] - field[:, :-1])
        across = links[1] * (field[:, :, 1:] - field[:, :, :-1])
        total = np.zeros_like(field)
        total[:, 1:] += down
        total[:, :-1] -= down
        total[:, :, 1:] += across
        total[:, :, :-1] -= across
        return total

    def normal(vector: Array) -> Array:
        field = vector.reshape(flow.shape)
        return pulls * (slopes[0] * field[0] + slopes[1] * field[1]) + tension(field)

    # A chessboard is pulled at each square by twice the sum of that square's links.
    board = 1 - 2 * (np.indices(flow.shape[1:]).sum(axis=0) % 2).astype(np.float32)
    diagonal = (pulls * slopes + board * tension(board[None]) / 2).ravel()
    downhill = -pulls * constraint.misfit(flow) - tension(flow)
    size = (flow.size, flow.size)
    change, _ = cg(
        LinearOperator(size, normal, dtype=flow.dtype),
        downhill.ravel(),
        M=LinearOperator(size, lambda v: v / diagonal, dtype=flow.dtype),
        rtol=0.02,
        atol=1e-6,
        maxiter=STEPS,
    )
    return flow + change.reshape(flow.shape).clip(-1, 1)  # the slopes hold no further
