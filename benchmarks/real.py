"""Scores and times on a folder of real bursts. The benchmark page gives its layout."""

from itertools import product

import numpy as np
import registration
import tifffile
from peers import drizzle_wiener, drizzled, sharpened
from stopwatch import timed
from tables import Table, Target, figure
from work import LUMA

import srlib
from srlib import io, metrics

BORDER = 40
OWN_TABLES = ("bridge", "handheld")
NOT_BURSTS = ("formats", "handheld-raw")  # unrelated files, and packed Bayer planes


def grey(frames):
    return np.asarray(frames @ LUMA if frames.ndim == 4 else frames, float)


def fitted(truth, image):
    """PSNR after the best gain and offset, since another lens took the truth."""
    inner = (slice(BORDER, -BORDER),) * 2
    truth, image = truth[inner].ravel(), image[inner].ravel()
    line = np.polynomial.Polynomial.fit(image, truth, 1)
    return metrics.psnr(truth, line(image), peak=255)


def handheld(folders):
    rows = []
    for folder in folders:
        frames = grey(srlib.read_frames(folder / "frames"))
        (truth,) = grey(srlib.read_frames(folder / "truth.png"))
        M = len(truth) // frames.shape[1]
        fused = {drop: drizzled(frames, M, drop) for drop in (0.3, 0.6, 1)}
        peer, psf, weight, drop = max(
            (
                fitted(truth, sharpened(fused[drop], M, psf, weight, drop)),
                psf,
                weight,
                drop,
            )
            for psf, weight, drop in product(
                (0, 0.25, 0.5), 10.0 ** np.arange(-2, 3), fused
            )
        )
        unit = timed(drizzle_wiener, frames, M, psf, weight, drop)[1].cpu
        result, cost = timed(srlib.super_resolve, frames, M)
        plain, ours = (
            fitted(truth, srlib.bicubic(frames[0], M)),
            fitted(truth, result.image),
        )
        scores = (f"{db:.2f}" for db in (plain, peer, ours))
        rows.append([f"`{folder.name}`", *scores, figure(cost.cpu / unit)])
        about = f"`{folder.name}`: gain over drizzle + Wiener"
        yield Target(about, ours - peer, 0, "dB", least=True)
    header = ["Burst", "Bicubic", "drizzle + Wiener", "`super_resolve`", "Time"]
    yield Table("handheld", header, rows)


def bridge(folder):
    frames = tifffile.imread(folder / "bridge_sequence_fig1.tif").astype(float)
    shifts = -np.loadtxt(folder / "shifts_fig1.txt")[:, ::-1]
    errors, seconds = registration.compare([(frames, shifts - shifts[0])], 2)
    yield registration.table("bridge", {"Error": errors}, {"Time": seconds})
    ratio = errors[registration.OURS] / errors[registration.PEER]
    yield Target("`bridge`: registration error over pystackreg's", ratio, 0.5)


def sources(data):
    """Each file in the folder or in its `clips`, and each other folder in it."""
    for path in sorted(data.iterdir()):
        if path.name == "clips":
            yield from sources(path)
        elif path.name not in OWN_TABLES + NOT_BURSTS and (
            path.is_dir() or io.sources.decoder(path)
        ):
            yield path


def clip(path):
    name = f"`{path.name}`"
    try:
        frames = srlib.read_frames(path)
        result, cost = timed(srlib.super_resolve, frames)
    except (OSError, ValueError) as error:
        reason = str(error).replace(f"{path.parent}/", "").replace("|", "/")
        return [name, f"refused: {reason}", *[""] * 5]
    held, size = result.diagnostics.held_out, " x ".join(map(str, frames.shape))
    errors = [figure(held.error), figure(held.bicubic)] if held else ["", ""]
    times = cost.cpu, 1e6 * cost.cpu / frames.size
    return [name, size, result.motion.model, *map(figure, times), *errors]


def run(data):
    srlib.super_resolve(np.random.default_rng(0).random((1, 32, 32)))  # for the imports
    if folders := sorted(path.parent for path in data.glob("handheld/*/truth.png")):
        yield from handheld(folders)
    if (data / "bridge").is_dir():
        yield from bridge(data / "bridge")
    header = ["Burst", "Shape", "Motion", "CPU s", "µs a value", "Held out", "Bicubic"]
    if rows := [clip(path) for path in sources(data)]:
        yield Table("clips", header, rows, words=3)
