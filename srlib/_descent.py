"""SciPy's conjugate gradients, for unknowns of any shape and scale."""

from collections.abc import Callable

import numpy as np

from srlib._arrays import Array

type Operator = Callable[[Array], Array]


def descend(
    x: Array,
    slope: Array,
    normal: Operator,
    precondition: Operator,
    steps: int,
    callback: Callable[[Array], object] | None = None,
    tolerance: float = 0,
) -> Array:
    """Move ``x`` by the solution of ``normal(change) = slope``, in at most ``steps``.

    Solving for the change, at unit scale, makes single precision enough.
    """
    from scipy.sparse.linalg import LinearOperator, cg

    def operator(apply: Operator) -> LinearOperator:
        shape = (x.size, x.size)
        return LinearOperator(shape, lambda v: apply(v.reshape(x.shape)), dtype=x.dtype)

    size = abs(slope).max()
    if size == 0:
        return x
    change, _ = cg(
        operator(normal),
        slope.ravel() / size,
        M=operator(precondition),
        rtol=max(tolerance, 100 * float(np.finfo(x.dtype).eps)),
        maxiter=steps,
        callback=callback and (lambda v: callback(x + size * v.reshape(x.shape))),
    )
    return x + size * change.reshape(x.shape)
