"""Alias removal a frame at a time, in memory that does not grow with the burst."""

import numpy as np
from numpy.typing import ArrayLike

from srlib._arrays import Array, as_finite, check_count, check_size
from srlib.frequency._inputs import as_equation
from srlib.frequency.padding import PaddedBurst
from srlib.model import Aliases, Result, optics
from srlib.model.schur import separate
from srlib.problem import Problem
from srlib.solvers import Callback, QuadraticSolver
from srlib.spatial.stopping import smooth_start


class RecursiveLeastSquares:
    r"""The periodic picture ``z`` that best fits the frames so far.

    This is the weighted recursion of Kim, Bose and Valenzuela, as described in section
    2.3 of Borman and Stevenson (1998). Frame :math:`k`, with steering row :math:`a_k`
    and weight :math:`w_k`, corrects every frame frequency by

    .. math:: \hat Z \leftarrow \hat Z + w_k^2\, G^+ a_k^* (Y_k - a_k \hat Z),
              \qquad G = \sum_{j \le k} w_j^2\, a_j^* a_j .

    We keep a square root of :math:`G` in place of its inverse. So no starting guess is
    needed, and the estimate equals the batch solution from the first frame on.

    Parameters
    ----------
    aliases : Aliases
        ``Aliases(frame_shape, factor)``.
    memory : float
        Each new frame multiplies the squared weights of the earlier ones by this.
        Below 1, the estimate follows a scene that changes.

    Attributes
    ----------
    blocks : array
        The estimate's spectrum.
    root : array
        ``root.conj().T @ root`` is :math:`G`.

    Examples
    --------
    >>> from srlib import frequency, model
    >>> running = frequency.RecursiveLeastSquares(model.Aliases((2,), 2))
    >>> running.add([1, 3], 0)
    >>> running.add([4, 2], 0.5)
    >>> running.image.round(6)
    array([1., 2., 3., 4.])
    """

    def __init__(self, aliases: Aliases, *, memory: float = 1.0) -> None:
        if not 0 < memory <= 1:
            raise ValueError(f"memory must be above 0 and at most 1, not {memory}")
        self.aliases, self.memory = aliases, memory
        self.blocks: Array = np.zeros(aliases.frequencies.shape[1:], complex)
        self.root: Array = np.zeros((len(self.blocks),) * 2, complex)
        self._misfit = abs(self.blocks[0])  # squared residual at each frequency

    def add(self, frame: ArrayLike, shift: ArrayLike, *, weight: float = 1.0) -> None:
        """Take in one frame. Its best weight is in inverse proportion to its noise."""
        row, data = as_equation(self.aliases, frame, shift, weight)
        rows = np.vstack([self.memory**0.5 * self.root, row])
        gain = separate(rows)[0][:, -1]
        surprise = data - row @ self.blocks
        self.blocks = self.blocks + np.outer(gain, surprise)
        self.root = np.linalg.qr(rows).R
        unfitted = np.linalg.norm(rows @ gain - np.eye(len(rows))[-1])
        self._misfit = self.memory * self._misfit + abs(unfitted * surprise) ** 2

    @property
    def image(self) -> Array:
        """The estimate of ``z``."""
        return self.aliases.merge(self.blocks)


class RegularisedRecursion:
    r"""The sharp periodic picture ``x`` that fits the frames so far, near a guess.

    This is Kim and Su's recursion, equations (10) and (11) of Borman and Stevenson
    (1998). At each frame frequency, with the blur included in :math:`\Phi`, it holds

    .. math:: \hat X = P (\Phi^* Y + \lambda c), \qquad
              P = (\Phi^* \Phi + \lambda I)^{-1},

    and updates both for each new row of :math:`\Phi` without inverting a matrix.

    Parameters
    ----------
    aliases : Aliases
        ``Aliases(frame_shape, factor)``.
    weight : float
        :math:`\lambda`, above zero.
    psf, fill
        As for :class:`~srlib.Camera`.
    guess : array, optional
        The picture whose spectrum is :math:`c`; zero by default.

    Examples
    --------
    >>> from srlib import frequency, model
    >>> running = frequency.RegularisedRecursion(model.Aliases((2,), 2), 1, fill=None)
    >>> running.add([1, 3], 0)
    >>> running.add([4, 2], 0.5)
    >>> running.image.round(6)
    array([0.5, 1. , 1.5, 2. ])
    >>> running.recentre()
    >>> running.image.round(6)
    array([0.75, 1.5 , 2.25, 3.  ])
    """

    def __init__(
        self,
        aliases: Aliases,
        weight: float,
        *,
        psf: optics.Psf = 0,
        fill: float | None = 1.0,
        guess: ArrayLike | None = None,
    ) -> None:
        check_size(weight, "weight")
        shape = aliases.image_shape
        guess = np.zeros(shape) if guess is None else as_finite(guess, "guess")
        if guess.shape != shape:
            raise ValueError(f"guess must have shape {shape}, not {guess.shape}")
        self.aliases, self.weight = aliases, weight
        # Here a row is a frame frequency, so that the small matrices come last.
        self._gain = aliases.gather(optics.otf(psf, shape, aliases.factor, fill)).T
        self._estimate = self._guess = aliases.split(guess).T
        count, size = self._gain.shape
        self._inverse = np.tile(np.eye(size, dtype=complex) / weight, (count, 1, 1))

    def add(self, frame: ArrayLike, shift: ArrayLike, *, weight: float = 1.0) -> None:
        """Take in one frame. Its best weight is in inverse proportion to its noise."""
        row, data = as_equation(self.aliases, frame, shift, weight)
        rows = row * self._gain
        doubt = np.einsum("uml,ul->um", self._inverse, rows.conj())
        gain = doubt / (1 + np.einsum("um,um->u", rows, doubt).real[:, None])
        surprise = data - np.einsum("um,um->u", rows, self._estimate)
        self._estimate = self._estimate + gain * surprise[:, None]
        self._inverse -= gain[:, :, None] * doubt.conj()[:, None, :]

    def recentre(self) -> None:
        """Make the estimate the new guess, and solve again with the same frames.

        Each call weakens the regularisation. The limit is plain least squares.
        """
        moved, self._guess = self._estimate - self._guess, self._estimate
        change = np.einsum("uml,ul->um", self._inverse, moved)
        self._estimate = self._estimate + self.weight * change

    @property
    def image(self) -> Array:
        """The estimate of ``x``."""
        return self.aliases.merge(self._estimate.T)


def recursive_least_squares(
    problem: Problem, *, steps: int = 2, callback: Callback = None
) -> Result:
    """Kim, Bose and Valenzuela's method on real frames, followed by deblurring.

    The frames go one by one through :class:`RecursiveLeastSquares` (section 2.3 of
    Borman and Stevenson, 1998), each with the weight of its best pixel. We add the
    padding and truncation of :class:`PaddedBurst`. With equal weights it is equivalent
    to :func:`dealias`.

    Examples
    --------
    >>> from srlib import Problem, datasets, frequency, metrics, simulate
    >>> shot = simulate.burst(datasets.photograph("coffee", 96), 2, 9, rng=0)
    >>> result = frequency.recursive_least_squares(Problem(shot.frames, 2, shot.motion))
    >>> metrics.rmse(shot.truth, result.image) < 3
    True
    """
    burst = PaddedBurst(problem, weighted=True)

    def method(frames: Array) -> Array:
        running = RecursiveLeastSquares(burst.aliases)
        for frame, shift, weight in zip(frames, burst.shifts, burst.weights):
            running.add(frame, shift, weight=weight)
        return burst.restore(running.blocks)

    return burst.solve(method, steps, callback)


def regularised_recursion(
    problem: Problem,
    *,
    weight: float | None = None,
    rounds: int = 3,
    steps: int = 1,
    callback: Callback = None,
) -> Result:
    r"""Kim and Su's method on real frames.

    The frames go one by one through :class:`RegularisedRecursion`, equation (11) of
    Borman and Stevenson (1998). The original's first guess is zero, which leaves a grid
    pattern wherever the shifts leave gaps. Ours is a soft average of the frames.

    Parameters
    ----------
    problem : Problem
    weight : float, optional
        :math:`\lambda`. The default is the noise's variance over the error variance
        that a Wiener filter would leave.
    rounds : int
        Solves with the same frames, each result being the next guess. Many rounds
        would undo the regularisation, so the default stops early.
    steps : int
        Times that the padding is filled (see :class:`PaddedBurst`).
    callback : callable, optional
        Called with ``x``, on the canvas, after each step.

    Examples
    --------
    >>> from srlib import Problem, datasets, frequency, metrics, simulate
    >>> shot = simulate.burst(datasets.photograph("coffee", 96), 2, 9, rng=0)
    >>> result = frequency.regularised_recursion(Problem(shot.frames, 2, shot.motion))
    >>> metrics.rmse(shot.truth, result.image) < 3
    True
    """
    burst, camera = PaddedBurst(problem, weighted=True), problem.camera
    rounds = check_count(rounds, "rounds")
    if weight is None:
        weight = 1 / float(QuadraticSolver(camera, problem.stiffness).variance.mean())

    guess = smooth_start(problem) - burst.level

    def method(frames: Array) -> Array:
        running = RegularisedRecursion(
            burst.aliases, weight, psf=camera.psf, fill=camera.fill, guess=guess
        )
        for frame, shift, share in zip(frames, burst.shifts, burst.weights):
            running.add(frame, shift, weight=share)
        for _ in range(rounds - 1):
            running.recentre()
        return running.image

    return burst.solve(method, steps, callback)
