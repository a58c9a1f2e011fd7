"""The pictures and bursts that the benchmarks share, and how a result is scored."""

import os
import platform
import re
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
from skimage import data

from srlib import Motion, datasets, metrics, simulate

ROOT = Path(__file__).resolve().parents[1]
QUICK = os.environ.get("QUICK", "") not in ("", "0")  # a trial, which stores nothing
PICTURES = ("camera", "astronaut", "brick", "text")
SIDE = 96 if QUICK else 384
LUMA = np.array([0.299, 0.587, 0.114])


@dataclass(frozen=True)
class Setting:
    factor: int
    frames: int
    psf: float  # in frame pixels


SETTINGS = {"A": Setting(2, 16, 0.25), "B": Setting(3, 25, 0.25)}


def bursts(setting, noise=2, seed=0):
    """The middle of each picture, shifted by up to 2 frame pixels."""
    chosen, rng = SETTINGS[setting], np.random.default_rng(seed)
    options = {"shape": (SIDE // chosen.factor,) * 2, "psf": chosen.psf, "noise": noise}
    for name in PICTURES:
        scene = datasets.photograph(name, SIDE + 64)
        shot = simulate.burst(scene, chosen.factor, chosen.frames, rng=rng, **options)
        yield name, shot


@cache
def unseen(name):
    """A colour picture to which no default was fitted: "motorcycle" or "tissue"."""
    if name == "motorcycle":
        return data.stereo_motorcycle()[0].astype(float)
    return data.immunohistochemistry().astype(float)


def middle(picture, side):
    """The central square of a picture, which is mirrored if it is too small."""
    for axis, length in enumerate(picture.shape[:2]):
        index = np.pad(np.arange(length), side, mode="symmetric")
        start = (len(index) - side) // 2
        picture = picture.take(index[start : start + side], axis)
    return picture


def moves(kind, frames, side):
    """Shake alone ("translation"), with a slight "affine" map, or with a "flow"."""
    rng, shape = np.random.default_rng(2718), (side, side)
    if kind == "flow":
        return simulate.random_flow(frames, shape, rng=rng)
    shifts = simulate.random_shifts(frames, rng=rng)
    if kind == "translation":
        return Motion(shifts)
    maps = np.tile(np.eye(3), (frames, 1, 1))
    bend = rng.normal(0, 2 / side, (frames - 1, 2, 2))  # a pixel or so at the edge
    maps[1:, :2, :2] += bend
    maps[1:, :2, 2] = -shifts[1:] - bend.sum(axis=2) * side / 2
    return Motion.from_matrices(maps, shape)


def shoot(picture, motion, side):
    """Square frames of a picture's middle, through the camera of setting A."""
    camera = SETTINGS["A"]
    scene = middle(picture, camera.factor * (side + 16))
    options = {"shape": (side, side), "psf": camera.psf, "noise": 2, "rng": 31415}
    return simulate.burst(scene, camera.factor, motion, **options)


def score(burst, image):
    return metrics.psnr(burst.truth, image, peak=255, border=8)


def processor():
    info = Path("/proc/cpuinfo")
    model = re.search(r"model name\s*: (.*)", info.read_text() if info.exists() else "")
    return model[1] if model else platform.processor()


def machine():
    return f"{processor()}, {os.cpu_count()} cores, Python {platform.python_version()}"
