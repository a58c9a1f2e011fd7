"""Every entry of METHODS, bicubic and PyLops, on the same bursts.

`make bench ONLY=methods` takes three or four minutes. It stores the results that
chapter 19 draws in srlib/benchmark_results.json, and puts setting A's on the page.
"""

import json
import os
import platform
import re
from dataclasses import dataclass, replace
from datetime import date
from functools import cache, partial
from importlib.metadata import version

import numpy as np
from peers import WEIGHTS, pylops_solve
from scipy.optimize import minimize_scalar
from stopwatch import timed
from tables import Table, Target
from work import PICTURES, QUICK, ROOT, SETTINGS, bursts, processor, score

import srlib
from srlib import datasets, simulate

STORE = ROOT / "srlib" / "benchmark_results.json"
FACTOR, PSF = SETTINGS["A"].factor, SETTINGS["A"].psf
PEERS, YARDSTICK = {"PyLops Tikhonov": "tikhonov", "PyLops TV": "tv"}, "PyLops TV"
BTV = 34.96  # dB on setting A from OpenCV 4.6's BTV-L1, which Python cannot call
HOW = (
    "Each burst is registered once, and every srlib method gets that motion, the blur "
    "and no other option, so nothing screens the frames. PyLops registers them itself, "
    "and gets the one weight for each condition that scores best against the truth. "
    "PSNR has a peak of 255 and leaves out a border of 8 pixels. Times are the median "
    "CPU time on one thread, registration included, over that of PyLops TV."
)


@dataclass(frozen=True)
class Condition:
    about: str
    shots: dict[str, simulate.Burst]
    psf: float = PSF  # what the methods are told
    given: bool = False  # whether they are told each burst's `motion` too
    peers: bool = True  # whether PyLops is scored, or only timed
    search: bool = True  # whether it needs other weights than setting A's


def crops(*places):
    """Squares of 128 pixels, each from a picture's name and a top left corner."""
    page = datasets.printed_page(240)
    for name, top, left in places:
        picture = page if name == "page" else datasets.photograph(name)
        yield f"{name} at {top}, {left}", picture[top : top + 128, left : left + 128]


def shoot(scenes, frames=16, noise=2):
    options = {"shape": (48, 48), "psf": PSF, "noise": noise}
    return {
        name: simulate.burst(scene, FACTOR, frames, rng=seed, **options)
        for seed, (name, scene) in enumerate(scenes)
    }


def conditions():
    corners = (96, 208), (48, 160), (192, 192), (22, 160)
    scenes = list(crops(*((name, *at) for name, at in zip(PICTURES, corners))))
    pages = crops(*(("page", top, left) for top in (40, 100) for left in (30, 82)))
    rough = crops(*((name, at, at) for name in ("grass", "gravel") for at in (0, 256)))
    small, slipped, sparked, rng = shoot(scenes), {}, {}, np.random.default_rng(4)
    for name, shot in small.items():
        shifts = shot.motion.shifts.copy()
        shifts[1:] += rng.normal(0, 0.15, shifts[1:].shape)
        slipped[name] = replace(shot, motion=srlib.Motion(shifts))
        sparks = rng.random(shot.frames.shape) < 0.01
        sparked[name] = replace(shot, frames=np.where(sparks, 255, shot.frames))
    # A weight tuned against the truth would make up for a fault that the rest suffer.
    wrong = partial(Condition, peers=False, search=False)
    return {
        "large": Condition(
            "16 frames of 192 by 192, factor 2, blur 0.25, noise 2",
            dict(bursts("A")),
            search=False,
        ),
        "small": Condition("the same, with frames of 48 by 48", small),
        "print": Condition("small, of a printed page", shoot(pages)),
        "texture": Condition("small, of grass and gravel", shoot(rough)),
        "few, noisy": Condition(
            "small, with 4 frames and noise 8", shoot(scenes, 4, 8)
        ),
        "wrong shifts": wrong(
            "small, with errors of 0.15 frame pixels in the shifts", slipped, given=True
        ),
        "wrong blur": wrong("small, with the blur said to be 0.45", small, psf=0.45),
        "outliers": wrong("small, with 1% of the pixels white", sparked),
    }


def measure(method, shots, *more):
    """PSNR and CPU seconds of each burst, as two rows."""
    runs = [timed(method, shot.frames, *rest) for shot, *rest in zip(shots, *more)]
    return np.array([(score(s, image), t.cpu) for s, (image, t) in zip(shots, runs)]).T


def peer(prior, condition):
    @cache
    def run(weight):
        options = {"psf": condition.psf, "prior": prior, "weight": weight}
        solve = partial(pylops_solve, factor=FACTOR, **options)
        return measure(solve, condition.shots.values())

    if not condition.search:
        return run(WEIGHTS["A"][prior])
    best = minimize_scalar(
        lambda power: -run(WEIGHTS["A"][prior] * 10**power)[0].mean(),
        bounds=(-1.3, 1.3),
        options={"xatol": 0.2},
    )
    return run(WEIGHTS["A"][prior] * 10**best.x)


def ours(frames, motion, **options):
    return srlib.super_resolve(frames, FACTOR, motion=motion, **options).image


def compare(condition):
    shots = list(condition.shots.values())
    rows = {"bicubic": measure(lambda y: srlib.bicubic(y[0], FACTOR), shots)}
    peers = {name: peer(prior, condition) for name, prior in PEERS.items()}
    unit = np.median(peers[YARDSTICK][1])
    rows |= peers if condition.peers else {}
    register = partial(srlib.register, factor=FACTOR, model="translation")
    motions, costs = zip(*(timed(register, shot.frames) for shot in shots))
    motions = [shot.motion for shot in shots] if condition.given else motions
    for name in srlib.METHODS:
        method = partial(ours, method=name, psf=condition.psf)
        rows[name] = measure(method, shots, motions)
        rows[name][1] += [cost.cpu for cost in costs]
    return {
        "about": condition.about,
        "pictures": list(condition.shots),
        "yardstick_seconds": round(unit, 3),
        "psnr": {name: row[0].round(2).tolist() for name, row in rows.items()},
        "time": {
            name: float(f"{np.median(row[1]) / unit:.3g}") for name, row in rows.items()
        },
    }


def record():
    packages = "numpy", "scipy", "pylops", "opencv-python-headless"
    return {
        "command": "make bench ONLY=methods",
        "how": HOW,
        "date": date.today().isoformat(),
        "processor": processor(),
        "system": f"{platform.system()} {platform.machine()}, {os.cpu_count()} cores",
        "python": platform.python_version(),
        "srlib": srlib.__version__,
    } | {name: version(name) for name in packages}


def report(large):
    psnr = {name: np.mean(scores) for name, scores in large["psnr"].items()}
    time = large["time"]
    labels = {name: f"`{name}`" if name in srlib.METHODS else name for name in psnr}
    rows = [[labels[name], f"{psnr[name]:.2f}", f"{time[name]:.2f}"] for name in psnr]
    yield Table("methods", ["Method", "dB", "Time"], rows)
    gain = partial(Target, limit=0, unit="dB", least=True)
    for name, rival in [
        ("tikhonov", "PyLops Tikhonov"),
        ("total-variation", YARDSTICK),
    ]:
        yield gain(f"`{name}`: gain over {rival}", psnr[name] - psnr[rival])
        yield Target(f"`{name}`: time over {rival}'s", time[name] / time[rival], 0.2)
    yield gain(
        f"`bilateral-tv`: gain over OpenCV's {BTV} dB", psnr["bilateral-tv"] - BTV
    )
    yield Target("`bilateral-tv`: time over PyLops TV's", time["bilateral-tv"], 0.33)
    slowest = max(set(srlib.METHODS) - {"pixel-search"}, key=time.get)
    about = "The slowest method but annealing: time over PyLops TV's"
    yield Target(about, time[slowest], 1, at=labels[slowest])


def run():
    chosen = conditions()
    shot = next(iter(chosen["small"].shots.values()))
    for name in srlib.METHODS:  # so that imports are not timed
        ours(shot.frames[:5], "translation", method=name, psf=PSF)
    names = ["large"] if QUICK else chosen
    results = {name: compare(chosen[name]) for name in names}
    text = json.dumps({"record": record(), "conditions": results}, indent=1)
    text = re.sub(r"\[[^\]]*\]", lambda row: json.dumps(json.loads(row[0])), text)
    if not QUICK:
        STORE.write_text(text + "\n")
    yield from report(results["large"])
