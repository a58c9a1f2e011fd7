"""Registration errors and times beside pystackreg, OpenCV and scikit-image."""

import numpy as np
from peers import ecc_shifts, skimage_shifts, stackreg_shifts
from stopwatch import timed
from tables import Table, Target
from work import QUICK, SETTINGS, bursts

from srlib import Motion, register
from srlib.motion import gauss_newton

SEEDS = range(1 if QUICK else 3)
OURS, PEER, CLAIMED = "`register`", "pystackreg", "The error that `register` reports"
METHODS = {
    OURS: lambda frames, factor: register(frames, factor=factor),
    "`motion.gauss_newton`": lambda frames, _: gauss_newton(frames),
    PEER: lambda frames, _: Motion(stackreg_shifts(frames)),
    "OpenCV ECC": lambda frames, _: Motion(ecc_shifts(frames)),
    "scikit-image": lambda frames, _: Motion(skimage_shifts(frames)),
}


def rms(parts):
    """Over every frame but the reference."""
    return float(np.sqrt(np.mean(np.concatenate([p[1:] for p in parts]) ** 2)))


def compare(cases, factor):
    """Each method's error and CPU seconds, on pairs of frames and true shifts."""
    errors, seconds, truths = {}, {}, [truth for _, truth in cases]
    for name, method in METHODS.items():
        method(cases[0][0][:3], factor)  # so that imports are not timed
        motions, costs = zip(*(timed(method, frames, factor) for frames, _ in cases))
        errors[name] = rms([m.shifts - truth for m, truth in zip(motions, truths)])
        seconds[name] = sum(cost.cpu for cost in costs)
        if name == OURS:
            claimed = rms([m.shift_errors for m in motions])
    return errors | {CLAIMED: claimed}, seconds


def table(name, errors, seconds):
    """Columns of errors, then columns of times over pystackreg's."""
    rows = [
        [method]
        + [f"{column[method]:.5f}" for column in errors.values()]
        + [
            f"{s[method] / s[PEER]:.2f}" if method in s else ""
            for s in seconds.values()
        ]
        for method in [*METHODS, CLAIMED]
    ]
    return Table(name, ["Method", *errors, *seconds], rows)


def run():
    errors, seconds = {}, {}
    for name, setting in SETTINGS.items():
        for noise, share in [(0.5, 0.33), (2, 0.7)]:
            shots = [shot for seed in SEEDS for _, shot in bursts(name, noise, seed)]
            cases = [(shot.frames, shot.motion.shifts) for shot in shots]
            found, spent = compare(cases, setting.factor)
            errors[column := f"{name}, noise {noise}"] = found
            ratio = found[OURS] / found[PEER]
            yield Target(f"{column}: error over pystackreg's", ratio, share)
        seconds[f"Time, {name}"] = spent
        yield Target(f"{name}: time over pystackreg's", spent[OURS] / spent[PEER], 2)
    yield table("registration", errors, seconds)
