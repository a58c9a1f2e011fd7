"""Scenes to experiment on: photographs, and patterns with a formula.

All are floats on a scale of 0 to 255, and none needs a network. Nor do the stored
scores of every method on some of them.
"""

import json
from collections.abc import Callable
from dataclasses import dataclass, field
from importlib import resources

import numpy as np

from srlib._arrays import Array, Seed, Shape, check_count

PHOTOGRAPHS = (
    "astronaut",
    "brick",
    "camera",
    "chelsea",
    "coffee",
    "grass",
    "gravel",
    "hubble_deep_field",
    "rocket",
    "text",
)


def photograph(name: str, size: int | None = None, *, colour: bool = False) -> Array:
    """One of the CC0 or public-domain pictures that ship with scikit-image.

    Parameters
    ----------
    name : str
        One of ``PHOTOGRAPHS``.
    size : int, optional
        Take the central square of this side, mirroring the picture if it is smaller.
    colour : bool
        Return ``(h, w, 3)``; a grey picture is repeated.

    Examples
    --------
    >>> from srlib import datasets
    >>> datasets.photograph("coffee", 128, colour=True).shape
    (128, 128, 3)
    """
    from skimage import color, data

    if name not in PHOTOGRAPHS:
        raise ValueError(
            f"no photograph {name!r}; choose from {', '.join(PHOTOGRAPHS)}"
        )
    image = getattr(data, name)().astype(float)
    if size is not None:
        for axis, side in enumerate(image.shape[:2]):
            short = max(size - side, 0)
            index = np.pad(np.arange(side), (short + 1) // 2, mode="symmetric")
            start = (len(index) - check_count(size, "size")) // 2
            image = image.take(index[start : start + size], axis)
    if image.ndim == 3:
        return image if colour else color.rgb2gray(image)
    return color.gray2rgb(image) if colour else image


def zone_plate(size: int = 256, highest: float = 0.5) -> Array:
    """Rings whose frequency grows with the radius, so the picture maps its spectrum.

    The frequency reaches ``highest`` cycles per pixel at the middle of each edge.

    Examples
    --------
    >>> from srlib import datasets
    >>> datasets.zone_plate(65)[32, 32].item()
    255.0
    """
    y, x = np.indices((size, size)) - (size - 1) / 2
    return 127.5 * (1 + np.cos(2 * np.pi * highest * (y**2 + x**2) / size))


def siemens_star(size: int = 256, spokes: int = 36) -> Array:
    """Black and white wedges that narrow towards the centre.

    At radius ``r`` its frequency is ``spokes / (2 * pi * r)`` cycles per pixel.

    Examples
    --------
    >>> from srlib import datasets
    >>> round(datasets.siemens_star(64, spokes=9).mean().item(), 1)
    127.5
    """
    return _draw(lambda y, x: np.sin(spokes * np.arctan2(y, x)) > 0, size)


def bars(size: int = 256, periods: tuple[float, ...] = (16, 12, 8, 6, 4, 3)) -> Array:
    """Bands of upright bars, one band for each period in pixels, from the top down.

    Examples
    --------
    >>> from srlib import datasets
    >>> datasets.bars(8, periods=(4,))[0]
    array([255., 255.,   0.,   0., 255., 255.,   0.,   0.])
    """

    def white(y: Array, x: Array) -> Array:
        period = np.take(periods, ((y / size + 0.5) * len(periods)).astype(int))
        return (x + size / 2) % period < period / 2

    return _draw(white, size)


def printed_page(size: int = 240) -> Array:
    """Seven lines of black print on white, each smaller than the last.

    Examples
    --------
    >>> from srlib import datasets
    >>> datasets.printed_page(120).shape
    (120, 120)
    """
    from PIL import Image, ImageDraw, ImageFont

    lines = {
        30: "Can you",
        22: "read the small",
        17: "print? One frame",
        13: "cannot. But each frame",
        11: "samples the page in slightly",
        9.5: "different places, and together",
        8: "they hold more than any one of them.",
    }
    page, top = Image.new("L", (1920, 1920), 230), 34.0  # 8 times a page of 240
    for height, line in lines.items():
        font = ImageFont.load_default(8 * height)
        ImageDraw.Draw(page).text((960, 8 * top), line, 25, font, "ma", stroke_width=1)
        top += height + 9
    return np.array(page.convert("F").resize((size, size), Image.Resampling.BOX), float)


def power_law(shape: Shape, exponent: float = 2.0, *, rng: Seed = None) -> Array:
    """A periodic Gaussian random scene whose power falls as ``1 / f**exponent``.

    Its mean is 128 and its standard deviation 40. It has nothing at the Nyquist
    frequency, so it can be shifted exactly.

    Examples
    --------
    >>> from srlib import datasets
    >>> datasets.power_law((150,), rng=0).std().round(6).item()
    40.0
    """
    radius = np.sqrt(sum(f**2 for f in np.ix_(*map(np.fft.fftfreq, shape))))
    amplitude = np.where(radius > 0, radius, np.inf) ** (-exponent / 2)
    white = np.fft.fftn(np.random.default_rng(rng).standard_normal(shape))
    scene = band_limited(np.fft.ifftn(amplitude * white).real)
    return 128 + 40 * (scene - scene.mean()) / scene.std()


def band_limited(scene: Array, cutoff: float = 0.5) -> Array:
    """Remove every frequency of ``cutoff`` cycles a pixel or more, on any axis.

    The default removes only the Nyquist frequency: the one part of a periodic sampled
    scene that cannot be shifted by a fraction of a pixel.

    Examples
    --------
    >>> import numpy as np
    >>> from srlib import datasets
    >>> datasets.band_limited(np.array([3.0, 1, 3, 1]))
    array([2., 2., 2., 2.])
    """
    spectrum = np.fft.fftn(scene)
    for f in np.ix_(*map(np.fft.fftfreq, scene.shape)):
        spectrum *= abs(f) < cutoff - 1e-12
    return np.fft.ifftn(spectrum).real


@dataclass(frozen=True, eq=False)
class Benchmark:
    """Stored scores of every method, of bicubic interpolation and of PyLops.

    Attributes
    ----------
    record : dict of str
        How, when and on what they were measured.
    conditions : dict of str
        The name of each capture condition, and a line about it.
    psnr : dict
        ``psnr[condition][method]`` is an array, in decibels, with one value a burst.
    time : dict
        ``time[condition][method]`` is the CPU time over that of ``"PyLops TV"``.

    Examples
    --------
    >>> from srlib import datasets
    >>> scores = datasets.benchmark_results()
    >>> "large" in scores.conditions, scores.time["large"]["PyLops TV"]
    (True, 1.0)
    """

    record: dict[str, str]
    conditions: dict[str, str]
    psnr: dict[str, dict[str, Array]] = field(repr=False)
    time: dict[str, dict[str, float]] = field(repr=False)


def benchmark_results() -> Benchmark:
    """The results of ``benchmarks/methods.py``, which ship with the package.

    Examples
    --------
    >>> from srlib import datasets
    >>> psnr = datasets.benchmark_results().psnr["large"]
    >>> (psnr["tikhonov"] > psnr["bicubic"]).tolist()
    [True, True, True, True]
    """
    file = resources.files("srlib") / "benchmark_results.json"
    stored = json.loads(file.read_text(encoding="utf-8"))
    runs = stored["conditions"].items()
    return Benchmark(
        record=stored["record"],
        conditions={name: run["about"] for name, run in runs},
        psnr={
            name: {method: np.array(db) for method, db in run["psnr"].items()}
            for name, run in runs
        },
        time={name: run["time"] for name, run in runs},
    )


def _draw(white: Callable[[Array, Array], Array], size: int, fine: int = 6) -> Array:
    """Average a black and white pattern, centred on the picture, over each pixel."""
    steps = (np.arange(size * fine) + 0.5) / fine - size / 2
    pattern = white(steps[:, None], steps[None, :])
    return 255 * pattern.reshape(size, fine, size, fine).mean(axis=(1, 3))
