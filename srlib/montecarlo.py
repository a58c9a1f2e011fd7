"""Repeating a random experiment, with seeds that do not depend on who runs it."""

from collections.abc import Callable
from concurrent.futures import Executor
from dataclasses import dataclass, field
from functools import partial
from itertools import chain

import numpy as np
from numpy.typing import ArrayLike

from srlib._arrays import Array, Seed, check_count

type Trial = Callable[[np.random.Generator], ArrayLike]


@dataclass(frozen=True, eq=False)
class Runs:
    """The outcomes of an experiment. Each summary has the shape of one outcome.

    Attributes
    ----------
    values : (runs, ...) array

    Examples
    --------
    >>> import numpy as np
    >>> from srlib.montecarlo import Runs
    >>> runs = Runs(np.array([1.0, 3.0]))
    >>> float(runs.mean), float(runs.mean_error)
    (2.0, 1.0)
    """

    values: Array = field(repr=False)

    @property
    def mean(self) -> Array:
        """The mean over the runs."""
        return self.values.mean(axis=0)

    @property
    def mean_error(self) -> Array:
        """Standard error of the mean; NaN where some outcome is not finite."""
        with np.errstate(invalid="ignore"):
            return self.values.std(axis=0, ddof=1) / np.sqrt(len(self.values))

    @property
    def rms(self) -> Array:
        """Root mean square. If each outcome is an RMSE, this is the overall RMSE."""
        return np.sqrt(Runs(self.values**2).mean)

    @property
    def rms_error(self) -> Array:
        """Standard error of the root mean square, to first order."""
        return Runs(self.values**2).mean_error / np.where(self.rms > 0, 2 * self.rms, 1)


def run(
    trial: Trial,
    runs: int,
    *,
    rng: Seed = None,
    executor: Executor | None = None,
    progress: bool = True,
) -> Runs:
    """Call ``trial(generator)`` many times, each with a random stream of its own.

    A run's stream depends only on ``rng`` and on the run's number. So the outcomes are
    the same on any executor, and a longer experiment begins with a shorter one's.

    Parameters
    ----------
    trial : callable
        Takes a NumPy generator, and returns a number or an array of fixed shape.
    runs : int
        At least 2, so that there is an error bar.
    rng : seed or Generator
    executor : concurrent.futures.Executor, optional
        A thread pool, a process pool or Dask's ``client.get_executor()``, say. It is
        left open. Processes need a ``trial`` that they can unpickle.
    progress : bool
        Show a progress bar on standard error.

    Examples
    --------
    >>> from srlib import montecarlo
    >>> runs = montecarlo.run(lambda rng: rng.normal(0, 3), 400, rng=0, progress=False)
    >>> bool(abs(runs.rms - 3) < 3 * runs.rms_error < 0.4)
    True
    """
    from tqdm import tqdm

    runs = check_count(runs, "runs", least=2)
    entropy = np.random.default_rng(rng).integers(2**63, size=2).tolist()
    size = -(-runs // 100)  # at most 100 tasks, since sending one has its cost
    batches = [range(start, min(start + size, runs)) for start in range(0, runs, size)]
    done = (executor.map if executor else map)(partial(_batch, trial, entropy), batches)
    values = list(tqdm(chain.from_iterable(done), total=runs, disable=not progress))
    if len(shapes := {value.shape for value in values}) > 1:
        raise ValueError(f"trial must always return one shape, not {sorted(shapes)}")
    return Runs(np.array(values))


def _batch(trial: Trial, entropy: list[int], numbers: range) -> list[Array]:
    seeds = (np.random.SeedSequence(entropy, spawn_key=(i,)) for i in numbers)
    return [np.array(trial(np.random.default_rng(seed)), float) for seed in seeds]
