"""super_resolve beside the peers, registration included.

`python benchmarks/reconstruction.py` scores the peers either side of their weights.
"""

from functools import partial

import numpy as np
from peers import WEIGHTS, drizzle_wiener, pylops_solve
from stopwatch import peak, timed
from tables import Table, Target, figure
from work import SETTINGS, bursts, score

import srlib

PEERS = {
    "drizzle": ("drizzle + Wiener", drizzle_wiener),
    "tikhonov": ("PyLops Tikhonov", partial(pylops_solve, prior="tikhonov")),
    "tv": ("PyLops TV", partial(pylops_solve, prior="tv")),
}
GIVEN, BLIND = "`super_resolve`, given the blur", "`super_resolve`, given nothing"


def rivals(setting):
    """Each way from frames to a picture, by name."""
    M, psf = SETTINGS[setting].factor, SETTINGS[setting].psf
    ways = {"Bicubic, one frame": lambda y: srlib.bicubic(y[0], M)}
    for key, (name, solve) in PEERS.items():
        ways[name] = partial(solve, factor=M, psf=psf, weight=WEIGHTS[setting][key])
    ways[GIVEN] = lambda y: srlib.super_resolve(y, M, psf=psf).image
    ways[BLIND] = lambda y: srlib.super_resolve(y, M).image
    return ways


def measure(method, shots):
    """Mean PSNR, median CPU and wall seconds, and peak bytes."""
    method(shots[0].frames[:2])  # so that imports are not timed
    images, costs = zip(*(timed(method, shot.frames) for shot in shots))
    quality = np.mean([score(*pair) for pair in zip(shots, images)])
    seconds = np.median([(cost.cpu, cost.wall) for cost in costs], axis=0)
    return np.array([quality, *seconds, peak(method, shots[0].frames)])


def run():
    rows = []
    for setting in SETTINGS:
        shots = [shot for _, shot in bursts(setting)]
        found = {name: measure(way, shots) for name, way in rivals(setting).items()}
        peer, ours = found["PyLops TV"], found[GIVEN]
        for name, row in found.items():
            ratios = (row / peer)[1:]
            cells = [f"{row[0]:.2f}", *(f"{value:.3f}" for value in (row[1], *ratios))]
            rows.append([setting, name, *cells])
        gain = partial(Target, unit="dB", least=True)
        about = f"{setting}, given the blur"
        yield gain(f"{about}: gain over PyLops TV", ours[0] - peer[0], 0.5)
        yield Target(f"{about}: time over PyLops TV's", ours[1] / peer[1], 0.2)
        share = ours[1] / found["PyLops Tikhonov"][1]
        yield Target(f"{about}: time over PyLops Tikhonov's", share, 1)
        blind = found[BLIND][0] - peer[0]
        yield gain(f"{setting}, given nothing: gain over PyLops TV", blind, 0)
    header = ["Setting", "Method", "dB", "CPU s", "CPU", "Wall", "Memory"]
    yield Table("reconstruction", header, rows, words=2)


def neighbours(setting, key):
    shots, weight = [shot for _, shot in bursts(setting)], WEIGHTS[setting][key]
    way = rivals(setting)[PEERS[key][0]]
    scores = [
        np.mean([score(s, way(s.frames, weight=weight * step)) for s in shots])
        for step in (2 / 3, 1, 3 / 2)
    ]
    return [setting, PEERS[key][0], figure(weight), *(f"{db:.2f}" for db in scores)]


if __name__ == "__main__":
    rows = [neighbours(setting, key) for setting in SETTINGS for key in PEERS]
    header = ["Setting", "Peer", "Weight", "dB at 2/3 of it", "At it", "At 3/2 of it"]
    print(Table("weights", header, rows, words=2))
