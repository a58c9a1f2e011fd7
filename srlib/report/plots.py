"""The report's pictures and plots, each as a ``data:`` address."""

import base64
from io import BytesIO

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator
from PIL import Image

from srlib._arrays import Array
from srlib.metrics import RingCorrelation
from srlib.viz.pictures import shift_map
from srlib.viz.style import COLOURS, WIDTH

BLUE, RED, GREY = (COLOURS[name] for name in ("blue", "red", "grey"))


def picture(image: Array, low: float, high: float) -> str:
    """A lossless picture, with ``low`` as black and ``high`` as white."""
    levels = 255 * ((image - low) / (high - low or 1)).clip(0, 1)
    file = BytesIO()
    Image.fromarray(levels.round().astype(np.uint8)).save(file, "png")
    return _address(file)


def rings(curve: RingCorrelation, factor: int) -> str:
    """The split-half correlation, against cycles a frame pixel."""
    figure = _figure(2.5)
    ax = figure.subplots()
    ax.plot(factor * curve.frequency, curve.correlation, color=BLUE)
    ax.axhline(1 / 7, color=RED, linestyle=":", label="threshold, 1/7")
    ax.axvline(0.5, color=GREY, linestyle="--", label="limit of one frame")
    ax.set(xlim=(0, factor / 2), ylim=(min(curve.correlation.min(), 0) - 0.05, 1.05))
    ax.set(xlabel="frequency (cycles a frame pixel)", ylabel="correlation")
    figure.legend(loc="outside upper center", ncols=2, frameon=False)
    return _saved(figure)


def shifts(places: Array, bars: Array, factor: int) -> str:
    """Shifts with their error bars, and their fractional parts."""
    figure = _figure(3.2)
    left, right = figure.subplots(1, 2, width_ratios=(3, 2))
    left.errorbar(*places.T[::-1], *bars.T, "o", color=BLUE, ecolor=RED, markersize=3)
    left.set(xlabel="dx (frame pixels)", ylabel="dy (frame pixels)")
    left.invert_yaxis()
    shift_map(right, places, factor=min(factor, 4), color=BLUE)
    return _saved(figure)


def frames(weights: Array, misfits: Array) -> str:
    """One bar a frame for its weight, and one for its RMS residual."""
    figure = _figure(2.2)
    pairs = zip((weights, misfits), ("weight", "RMS residual"))
    for ax, (values, label) in zip(figure.subplots(1, 2), pairs):
        ax.bar(range(len(values)), values, color=np.where(weights > 0.5, BLUE, RED))
        ax.set(xlabel="frame", ylabel=label)
        ax.xaxis.set_major_locator(MaxNLocator(integer=True))
    return _saved(figure)


def residuals(maps: dict[str, Array], limit: float) -> str:
    """Residuals side by side, on one scale. Pixels that have none are grey."""
    figure = _figure(2.6)
    axes = figure.subplots(1, len(maps), squeeze=False)[0]
    for ax, (title, values) in zip(axes, maps.items()):
        drawn = ax.imshow(values, cmap="RdBu_r", vmin=-limit, vmax=limit)
        ax.set(xticks=[], yticks=[], facecolor="0.7")
        ax.set_title(title, fontsize=10)
    figure.colorbar(drawn, ax=axes, label="residual", shrink=0.8)
    return _saved(figure)


def _figure(height: float) -> Figure:
    return Figure((WIDTH, height), dpi=140, layout="constrained")


def _saved(figure: Figure) -> str:
    file = BytesIO()
    figure.savefig(file, format="png")
    return _address(file)


def _address(png: BytesIO) -> str:
    return "data:image/png;base64," + base64.b64encode(png.getvalue()).decode()
