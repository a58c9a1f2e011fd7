"""What colour, general motion and more pixels cost, beside grey translation."""

from stopwatch import best, peak, timed
from tables import Table, Target, figure
from work import LUMA, SETTINGS, SIDE, moves, score, shoot, unseen

import srlib

A = SETTINGS["A"]
USUAL = SIDE // A.factor
KINDS = {  # the motion, and the colour planes
    "Grey translation": ("translation", 1),
    "Colour": ("translation", 3),
    "Affine": ("affine", 1),
    "Dense flow": ("flow", 1),
}


def burst(kind, planes, side):
    picture = unseen("tissue") if planes == 3 else unseen("tissue") @ LUMA
    return shoot(picture, moves(kind, A.frames, side), side)


def resolve(frames, motion):
    return srlib.super_resolve(frames, A.factor, psf=A.psf, motion=motion).image


def measure(shot, motion):
    image, cost = best(lambda: timed(resolve, shot.frames, motion), 2)
    return score(shot, image), cost


def kinds():
    ways, rows, unit = ("given", "named", "auto"), [], {}
    for name, (kind, planes) in KINDS.items():
        shot = burst(kind, planes, USUAL)
        found = [measure(shot, motion) for motion in (shot.motion, kind, "auto")]
        unit = unit or {way: cost.cpu for way, (_, cost) in zip(ways, found)}
        ratios = {way: cost.cpu / unit[way] for way, (_, cost) in zip(ways, found)}
        scores = [f"{db:.2f}" for db, _ in found]
        rows.append([name, *(f"{r:.2f}" for r in ratios.values()), *scores])
        if planes > 1:
            each = [f"{r / planes:.2f}" for r in ratios.values()]
            rows.append([f"{name}, per plane", *each, *[""] * 3])
        for way, ratio in ratios.items() if len(rows) > 1 else ():
            yield Target(
                f"{name}, motion {way}: time over grey translation's", ratio, 3
            )
    rows.append(["Grey translation, CPU s", *map(figure, unit.values()), *[""] * 3])
    header = [f"{what}: {way}" for what in ("Time", "dB") for way in ways]
    yield Table("kinds", ["Job", *header], rows)


def scaling():
    rows = []
    for side in (USUAL, round(USUAL * 10**0.5)):
        shot = burst("translation", 1, side)
        db, cost = measure(shot, "auto")
        used = peak(resolve, shot.frames, "auto") / 1e6
        rows.append([f"{side} by {side}", db, cost.cpu, cost.wall, used])
    growth = [large / small for small, large in zip(rows[0][2:], rows[1][2:])]
    rows = [[name, *map(figure, values)] for name, *values in rows]
    rows.append(["Growth", "", *map(figure, growth)])
    yield Table("scaling", ["Frames", "dB", "CPU s", "Wall s", "MB"], rows)
    yield Target("Growth of CPU time, for ten times the pixels", growth[0], 12)
