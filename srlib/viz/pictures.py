"""Drawing pictures, spectra, matrices and shifts, always without smoothing."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.image import AxesImage
from matplotlib.patches import Rectangle
from numpy.typing import ArrayLike

from srlib.viz.style import COLOURS, WIDTH, panels


def picture(
    ax: Axes,
    image: ArrayLike,
    title: str = "",
    *,
    limits: tuple[float, float] | None = None,
    scale: float = 1,
    **options: Any,
) -> AxesImage:
    """Draw a grey or colour picture with its axes in pixels.

    ``limits`` are the values shown as black and white, by default the picture's own
    extremes. ``scale`` is the size of a pixel in axis units: give a frame its factor
    to draw it on the output grid. Other options go to ``imshow``.

    Examples
    --------
    >>> from srlib import datasets, viz
    >>> figure, ax = viz.panels()
    >>> viz.picture(ax, datasets.bars(32), "Bars", scale=2).get_extent()
    [-0.5, 63.5, 63.5, -0.5]
    """
    values = np.asarray(image, dtype=float)
    low, high = limits or (np.nanmin(values), np.nanmax(values))
    if values.ndim == 3:
        values = np.clip((values - low) / (high - low or 1), 0, 1)
    bottom, right = scale * np.array(values.shape[:2]) - 0.5
    extent = (-0.5, float(right), float(bottom), -0.5)
    options = {"cmap": "gray", "interpolation": "nearest", "extent": extent} | options
    ax.set(title=title, xlabel="column (pixels)", ylabel="row (pixels)")
    ax.locator_params(nbins=4, integer=True)
    return ax.imshow(values, vmin=low, vmax=high, **options)


def compare(
    images: Mapping[str, ArrayLike],
    *,
    zoom: tuple[int, int, int] | None = None,
    limits: tuple[float, float] | None = None,
) -> Figure:
    """Pictures of one field side by side, on one grey scale and one grid.

    Parameters
    ----------
    images : mapping of title to picture
        Smaller pictures, such as single frames, are drawn with larger pixels.
    zoom : (row, column, side), optional
        Add a second row that enlarges the square with this top left corner, in
        pixels of the largest picture.
    limits : (black, white), optional
        By default, the range of all the pictures but for their extreme 0.1%.

    Examples
    --------
    >>> from srlib import datasets, viz
    >>> star = datasets.siemens_star(64)
    >>> figure = viz.compare({"Fine": star, "Coarse": star[::4, ::4]}, zoom=(8, 8, 16))
    >>> len(figure.axes)
    4
    """
    arrays = {title: np.asarray(image, dtype=float) for title, image in images.items()}
    h, w = max(image.shape[:2] for image in arrays.values())
    if limits is None:
        values = np.concatenate([image.ravel() for image in arrays.values()])
        low, high = np.nanpercentile(values, [0.1, 99.9])
        limits = low, high
    side = min((WIDTH - 0.7) / len(arrays), 3.0)
    heights = [side * min(h / w, 1.5), side][: 2 if zoom else 1]
    figure, grid = panels(
        len(arrays),
        len(heights),
        height=(sum(heights) + 0.45) / len(heights) + 0.22,
        height_ratios=heights,
        sharey="row",
        squeeze=False,
    )
    for column, (title, image) in zip(grid.T, arrays.items()):
        for ax, name in zip(column, [title, ""]):
            picture(ax, image, name, limits=limits, scale=w / image.shape[1])
        if zoom:
            top, left, size = zoom[0] - 0.5, zoom[1] - 0.5, zoom[2]
            box = Rectangle((left, top), size, size, fill=False, ec=COLOURS["orange"])
            column[0].add_patch(box)
            column[0].set_xlabel("")
            column[1].set(xlim=(left, left + size), ylim=(top + size, top))
    for ax in grid[:, 1:].flat:
        ax.set_ylabel("")
    return figure


def spectrum(
    ax: Axes, image: ArrayLike, title: str = "", *, scale: float = 1, span: float = 70
) -> AxesImage:
    """Draw the top ``span`` decibels of a tapered grey picture's spectrum.

    Frequencies are in cycles per frame pixel, where a frame pixel is ``scale`` of this
    picture's pixels.

    Examples
    --------
    >>> from srlib import datasets, viz
    >>> figure, ax = viz.panels()
    >>> viz.spectrum(ax, datasets.bars(32), span=60).get_clim()
    (-60.0, 0.0)
    """
    values = np.asarray(image, dtype=float)
    h, w = values.shape
    tapered = (values - values.mean()) * np.outer(np.hanning(h), np.hanning(w))
    size = np.fft.fftshift(abs(np.fft.fft2(tapered))) + 1e-300
    fy, fx = (scale * (np.array([0, n]) - n // 2 - 0.5) / n for n in (h, w))
    drawn = ax.imshow(
        20 * np.log10(size / size.max()),
        cmap="magma",
        clim=(-span, 0),
        extent=(fx[0], fx[1], fy[1], fy[0]),
        interpolation="nearest",
    )
    unit = "(cycles / frame pixel)"
    ax.set(title=title, xlabel=f"$f_x$ {unit}", ylabel=f"$f_y$ {unit}")
    return drawn


def matrix(ax: Axes, entries: ArrayLike, title: str = "") -> AxesImage:
    """Draw a real matrix: white for zero, red for positive, blue for negative.

    Examples
    --------
    >>> from srlib import viz
    >>> figure, ax = viz.panels()
    >>> viz.matrix(ax, [[1, -2], [0, 1]]).get_clim()
    (-2.0, 2.0)
    """
    top = float(abs(np.asarray(entries)).max()) or 1.0
    drawn = picture(ax, entries, title, limits=(-top, top), cmap="RdBu_r")
    ax.set(xlabel="column", ylabel="row")
    ax.spines[:].set_visible(True)
    return drawn


def shift_map(
    ax: Axes, shifts: ArrayLike, title: str = "", *, factor: int = 1, **options: Any
) -> None:
    """Draw the fractional parts of ``(dy, dx)`` shifts inside one frame pixel.

    Thin lines mark the output grid of ``factor``. Other options go to ``scatter``.

    Examples
    --------
    >>> from srlib import viz
    >>> figure, ax = viz.panels()
    >>> viz.shift_map(ax, [[0, 0], [1.25, -0.25]])
    >>> ax.collections[0].get_offsets().tolist()
    [[0.0, 0.0], [0.75, 0.25]]
    """
    dy, dx = np.asarray(shifts).T % 1
    options = {"clip_on": False, "zorder": 3, "s": 22} | options
    ax.scatter(dx, dy, **options)
    ticks = np.arange(factor + 1) / factor
    labels = [f"{tick:.2g}" for tick in ticks]
    ax.set_xticks(ticks, labels)
    ax.set_yticks(ticks, labels)
    ax.set(xlim=(0, 1), ylim=(1, 0), aspect=1, title=title)
    ax.set(xlabel="dx mod 1 (frame pixels)", ylabel="dy mod 1 (frame pixels)")
    ax.spines[:].set_visible(True)
    ax.grid(True)
