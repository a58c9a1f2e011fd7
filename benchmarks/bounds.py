"""Speed, memory and accuracy of the bounds, and the paper's Monte Carlo experiments.

Usage: python benchmarks/bounds.py [random] [estimators]

That prints the experiments, with the counts of Robinson and Milanfar (2006): 1000
motion sets and 500 bursts a point. They take a quarter of an hour, so they are no part
of `make bench`.
"""

import sys
from functools import partial

import numpy as np
from scipy import fft, ndimage
from stopwatch import best, peak, timed
from tables import Table, Target, figure
from work import QUICK, ROOT

from srlib import bounds, datasets, frequency, metrics, montecarlo, simulate

SETS, RUNS = 1000, 500


def table(title, header, rows):
    print(f"\n### {title}\n\n{Table(title, header, list(rows), words=0)}", flush=True)


def run():
    z = datasets.photograph("gravel", 256 if QUICK else 2048)
    sets, scene = bounds.random_motion(200, 36, rng=0), bounds.Scene(z, 4)
    jobs = {
        "One `scipy.fft.fft2`": lambda: fft.fft2(z),
        "The scalar bound": lambda: bounds.cramer_rao(z, sets[0], 4, 1),
        f"{len(sets)} further sets of shifts": lambda: scene.bound(sets, 1),
        "The map of every pixel": lambda: bounds.cramer_rao(z, sets[0], 4, 1).per_pixel,
    }
    cpu = [best(partial(timed, job), 3)[1].cpu for job in jobs.values()]
    used = [peak(job) / 1e9 for job in jobs.values()]
    rows = [
        [name, *map(figure, [seconds, seconds / cpu[0], gigabytes])]
        for name, seconds, gigabytes in zip(jobs, cpu, used)
    ]
    yield Table("bounds", ["Job", "CPU s", "FFTs", "GB"], rows)
    yield Target("The scalar bound", cpu[1] / cpu[0], 8, "FFTs")
    yield Target("Each further set of shifts", 1e3 * cpu[2] / len(sets), 1, "ms")
    yield Target("The map of every pixel", used[3], 2, "GB")
    yield Target("Relative difference from a dense Fisher matrix", inaccuracy(), 1e-8)


def inaccuracy():
    """The worst over factors 1 to 5, odd and even sizes, with and without a blur."""
    sys.path.append(str(ROOT / "tests"))
    from test_bounds import dense, lopsided, random_case

    def worst(frame, factor, blurred):
        image, shifts, rng = random_case(frame, factor)
        kernel = lopsided(rng, len(frame)) if blurred else None
        bound = bounds.Scene(image, factor, psf=kernel).bound(shifts, 1)
        truths = vars(dense(image, shifts, factor, 1, kernel)).items()
        return max(
            np.max(abs(getattr(bound, k) - v) / (v + (v == 0))) for k, v in truths
        )

    frames = [(9,), (12,), (31,), (3, 5), (4, 3), (6, 6)]
    factors = range(1, 3 if QUICK else 6)
    return max(worst(f, m, blur) for f in frames for m in factors for blur in (0, 1))


def random():
    signal = datasets.band_limited(datasets.photograph("camera")[200, 180:324])

    def conditional(factor, ratio):
        n, scene = factor * ratio, bounds.Scene(signal, factor)
        found = scene.bound(bounds.random_motion(SETS, n, 1, rng=0), 1).rmse
        even = scene.bound(simulate.grid_shifts(n, 1), 1).rmse
        sizes = [even, np.median(found), found.mean(), np.quantile(found, 0.95)]
        chances = [f"{np.mean(found < target):.1%}" for target in (1, 0.5)]
        return [factor, n, *(f"{size:.3g}" for size in sizes), *chances]

    header = ["Factor", "Frames", "Equally spaced", "Median", "Mean", "95th centile"]
    rows = (
        conditional(m, ratio) for m in (2, 3, 4) for ratio in (2, 3, 4, 5, 6, 8, 10)
    )
    title = f"Figs. 5 and 6: the bound over {SETS} random motion sets"
    table(title, [*header, "Under 1", "Under 1/2"], rows)

    def bayesian(n, weight):
        prior = bounds.laplacian_prior(signal.shape, weight)
        sets = bounds.random_motion(SETS, n, 1, rng=0)
        return f"{bounds.bayesian(prior, sets, 4, 1).rmse.mean():.3g}"

    weights = [1e-8, 1e-4, 1e-3, 1e-2, 1e-1]
    rows = ([n, *(bayesian(n, w) for w in weights)] for n in (4, 5, 6, 8, 10, 14, 20))
    title = f"Fig. 8: mean Bayesian bound over {SETS} sets, by the prior's weight"
    table(title, ["Frames", *(f"{w:g}" for w in weights)], rows)


def errors(rng, z, shifts, clean, noise):
    """Picture and motion errors of both estimators on one burst."""
    frames = clean + rng.normal(0, noise, clean.shape)
    results = [frequency.two_stage(frames, 2), frequency.joint_ml(frames, 2)]
    return [metrics.rmse(z, result.image) for result in results] + [
        metrics.rmse(shifts[1:], result.motion.shifts[1:]) for result in results
    ]


def estimators():
    sharp = datasets.photograph("chelsea", 150)
    z = datasets.band_limited(ndimage.gaussian_filter(sharp, 0.8, mode="wrap"))

    def row(steps, snr):
        shifts, noise = simulate.grid_shifts(steps), z.std() / 10 ** (snr / 20)
        clean = simulate.periodic_burst(z, 2, shifts).frames
        trial = partial(errors, z=z, shifts=shifts, clean=clean, noise=noise)
        runs = montecarlo.run(trial, RUNS, rng=100 * steps + snr, progress=False)
        bound = bounds.cramer_rao(z, shifts, 2, noise)
        least = np.repeat([bound.rmse, bound.motion_rmse], 2)
        ratios = zip(runs.rms / least, runs.rms_error / least)
        return [steps**2, snr, *(f"{mean:.3f} ± {error:.3f}" for mean, error in ratios)]

    header = [
        f"{a}, {b}" for a in ("Picture", "Motion") for b in ("two-stage", "joint")
    ]
    rows = (row(steps, snr) for steps in (3, 4, 5, 6) for snr in (30, 40, 50, 60))
    title = f"Figs. 11 and 12: error over bound in {RUNS} bursts (joint: 3% and 15%)"
    table(title, ["Frames", "SNR (dB)", *header], rows)


if __name__ == "__main__":
    parts = {part.__name__: part for part in (random, estimators)}
    if set(sys.argv[1:]) - set(parts):
        sys.exit(__doc__)
    for name in sys.argv[1:] or parts:
        parts[name]()
