"""TIFF pictures and stacks, including those of ImageJ and OME."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from srlib._arrays import Array
from srlib.io.arrays import Layout, layout
from srlib.io.pages import AXIS_HINT, Options, Pages, Refusal, upright, upright_size
from srlib.io.pictures import ORIENTATION

NO_DATA = 42113  # GDAL's tag for the value that stands for a missing pixel


def tiff(path: Path, options: Options) -> Pages:
    """Every page but thumbnails."""
    with _open(path) as file:
        parts = [(series, _layout(series, options)) for series in _series(file)]
        where = [(s, k) for s, (_, how) in enumerate(parts) for k in range(how.count)]
        turns = [turn for s, how in parts for turn in _orientations(s, how)]
        sizes = [upright_size(*parts[s][1].size, t) for (s, _), t in zip(where, turns)]
        layouts, first = [how for _, how in parts], parts[0][0]
        profile, doubt = first.keyframe.iccprofile, None
        # tifffile saves a stack of three or four grey frames as one colour picture.
        if first.kind == "shaped" and first.axes == "SYX":
            doubt = f"is one colour picture or {first.shape[0]} frames; {AXIS_HINT}"

    def read(chosen: range) -> Iterator[Array]:
        with _open(path) as file:
            every, whole = _series(file), {}
            for (s, k), turn in ((where[index], turns[index]) for index in chosen):
                series, how = every[s], layouts[s]
                page = series.keyframe
                if len(series.pages) == how.count and options.axis is None:
                    stored = series.asarray(key=k).reshape(page.shape)
                    planar = page.axes.startswith("S")
                    picture = np.moveaxis(stored, 0, -1) if planar else stored
                else:
                    if s not in whole:
                        whole[s] = series.asarray(out="memmap").reshape(how.shape)
                    picture = how.frame(whole[s], k)
                yield upright(_shown(picture, page, options), turn)

    return Pages(sizes, read, profile=profile, doubt=doubt)


def _open(path: Path) -> Any:
    import tifffile

    # Each file of an OME set lists all the others, whose frames would be read again.
    return tifffile.TiffFile(path, _multifile=False)


def _series(file: Any) -> list[Any]:
    if not file.series:
        raise ValueError("it has no pages")
    # If ImageJ's header promises more than there is, tifffile ignores the header.
    promised = (file.imagej_metadata or {}).get("images", 1)
    if file.series[0].kind == "generic" and promised > len(file.pages):
        raise ValueError(f"its header promises {promised} pictures")
    return [s for s in file.series if not s.keyframe.is_reduced] or file.series


def _orientations(series: Any, how: Layout) -> list[int]:
    """One for each frame. Pages that merely look alike need not share theirs."""
    separate = series.kind in ("generic", "uniform") and len(series.pages) == how.count
    if not separate:
        return [series.keyframe.tags.valueof(ORIENTATION, 1)] * how.count
    return [page.aspage().tags.valueof(ORIENTATION, 1) for page in series.pages]


def _layout(series: Any, options: Options) -> Layout:
    shape, axes = series.shape, series.axes
    if options.axis is not None:
        return layout(shape, options, usual=0)
    # tifffile keeps the axes of length 1 that an array was saved with.
    kept = [i for i, name in enumerate(axes) if name in "YX" or shape[i] > 1]
    shape, axes = tuple(shape[i] for i in kept), "".join(axes[i] for i in kept)
    long = [i for i, name in enumerate(axes) if name not in "YX"]
    channels = [i for i in long if axes[i] == "S"]
    if not channels and len(long) == 2:
        channels = [i for i in long if axes[i] == "C" and shape[i] == 3]
    stack = [i for i in long if i not in channels]
    if len(stack) > 1:
        raise Refusal(
            f"has axes {axes} of shape {shape}, so it is more than one burst; "
            "save one channel and one depth as a stack of its own"
        )
    if stack and axes[stack[0]] == "C" and shape[stack[0]] <= 4:
        if shape[stack[0]] == 3 and not options.alone and not channels:
            return Layout(shape, None, stack[0])
        raise Refusal(f"has {shape[stack[0]]} channels or frames; {AXIS_HINT}")
    return Layout(shape, stack[0] if stack else None, channels[0] if channels else None)


def _shown(picture: Array, page: Any, options: Options) -> Array:
    """Stored samples as grey or RGB, with any alpha last."""
    from tifffile import COMPRESSION, EXTRASAMPLE, PHOTOMETRIC

    kind, top = page.photometric, 2**page.bitspersample - 1
    if kind == PHOTOMETRIC.YCBCR and page.compression == COMPRESSION.JPEG:
        kind = PHOTOMETRIC.RGB  # the JPEG decoder has converted it
    if kind == PHOTOMETRIC.PALETTE and page.parent.is_imagej:
        kind = PHOTOMETRIC.MINISBLACK  # the palette only tints measured values
    if kind == PHOTOMETRIC.PALETTE and picture.ndim == 2:
        palette = page.colormap.T
        if not (palette % 257).any() or not (palette % 256).any():
            palette = (palette >> 8).astype(np.uint8)
        return palette[picture.astype(np.intp)]
    if kind == PHOTOMETRIC.SEPARATED and picture.shape[2:] == (4,):
        light = (top if picture.dtype.kind == "u" else 1.0) - picture.astype(float)
        if picture.dtype.kind != "u":
            return (light[..., :3] * light[..., 3:]).astype(picture.dtype)
        return np.rint(light[..., :3] * light[..., 3:] / top).astype(picture.dtype)
    if kind not in (PHOTOMETRIC.MINISWHITE, PHOTOMETRIC.MINISBLACK, PHOTOMETRIC.RGB):
        name = getattr(kind, "name", kind)
        raise Refusal(f"has colours of type {name}; save it as grey or RGB")
    # GDAL may write the value with the locale's decimal comma.
    missing = page.tags.valueof(NO_DATA, "").replace(",", ".")
    bad = picture == float(missing) if missing else np.zeros((), bool)
    # ImageJ marks an inverted display in the same way, over unchanged measurements.
    white = kind == PHOTOMETRIC.MINISWHITE and not page.parent.is_imagej
    if white and picture.dtype.kind in "bu" and picture.ndim == 2:
        picture = ~picture if picture.dtype == bool else top - picture
    elif white and picture.dtype.kind == "u" and picture.shape[2:] == (2,):
        picture = np.dstack([top - picture[..., 0], picture[..., 1]])
    if picture.shape[2:] in ((2,), (4,)) and options.alpha == "mask":
        if EXTRASAMPLE.UNSPECIFIED in page.extrasamples:
            raise Refusal(
                f"has {picture.shape[2]} bands, and the last is not marked as alpha; "
                f"leave it out with alpha='ignore' (--alpha ignore), or {AXIS_HINT}"
            )
        if EXTRASAMPLE.ASSOCALPHA in page.extrasamples:  # alpha has dimmed the colour
            bad = bad | (picture[..., -1:] < (top if picture.dtype.kind == "u" else 1))
    if not bad.any():
        return picture
    return np.ma.array(picture, mask=np.broadcast_to(bad, picture.shape))
