"""Bare arrays, whose axes have no labels: NumPy, MATLAB and FITS files."""

import warnings
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from srlib._arrays import Array, Shape
from srlib.io.pages import AXIS_HINT, Options, Pages, Refusal, is_result, need

VARIABLE_HINT = "choose one with variable= (--variable)"
NOT_FRAMES = {"ERR", "DQ", "VAR", "IVAR", "WHT", "WEIGHT", "MASK", "UNCERT"}


@dataclass(frozen=True)
class Layout:
    """Which axes of an array, if any, count its frames and its channels."""

    shape: Shape
    stack: int | None = None
    channel: int | None = None

    @property
    def count(self) -> int:
        return 1 if self.stack is None else self.shape[self.stack]

    @property
    def size(self) -> tuple[int, int]:
        others = (self.stack, self.channel)
        h, w = (n for i, n in enumerate(self.shape) if i not in others)
        return h, w

    def frame(self, array: Any, k: int) -> Array:
        """Frame ``k``, with its channels last. Nothing else in the array is touched."""
        index = [k if i == self.stack else slice(None) for i in range(len(self.shape))]
        picture = array[tuple(index)]
        if self.channel is None:
            return picture
        moved = self.stack is not None and self.stack < self.channel
        return np.moveaxis(picture, self.channel - moved, -1)


def layout(shape: Shape, options: Options, usual: int) -> Layout:
    """Tell the axes apart. The format's own habit is frames on axis ``usual``."""
    ndim, axis = len(shape), options.axis
    if not 2 <= ndim <= 4 or 0 in shape:
        raise Refusal(f"holds an array of shape {shape}, which is not a set of frames")
    if ndim == 2:
        return Layout(shape)
    if axis is not None and not -ndim <= axis < ndim:
        raise Refusal(f"has shape {shape}, so it has no axis {axis}")
    axis = None if axis is None else axis % ndim
    if ndim == 3:
        if axis is not None:
            return Layout(shape, axis)
        if shape[2] == 1:
            return Layout(shape, 2)
        if shape[2] in (3, 4) and not options.alone:
            return Layout(shape, None, 2)
        if shape[2] in (3, 4):
            raise Refusal(
                f"has shape {shape}, which is ambiguous: one colour picture or "
                f"{shape[2]} frames; {AXIS_HINT}"
            )
        return Layout(shape, _stack_axis(shape, shape, usual))
    places = (2, 3, 1) if usual else (3, 1, 2)
    channels = [i for i in places if i != axis and shape[i] in (1, 3, 4)]
    if not channels:
        raise Refusal(f"has shape {shape}, with four axes but none for colour")
    if axis is None and channels[0] == 3:
        axis = _stack_axis(shape[:3], shape, 0)
    elif axis is None:
        axis = 3 if channels[0] == 2 else 0
    return Layout(shape, axis, channels[0])


def _stack_axis(sides: Shape, shape: Shape, usual: int) -> int:
    """The usual end, unless the shape speaks for the other."""
    other = 2 - usual
    ours, middle, theirs = sides[usual], sides[1], sides[other]
    if ours == middle > theirs:  # few square frames, counted at the other end
        return other
    if ours != middle and theirs >= min(ours, middle):
        return usual
    raise Refusal(
        f"has shape {shape}, so its stack axis is ambiguous: {sides[0]} frames on "
        f"axis 0, or {sides[2]} on axis 2; {AXIS_HINT}"
    )


def npy(path: Path, options: Options) -> Pages:
    """Mapped from the disk, so that a frame range reads no more than it needs."""
    options = replace(options, alone=options.alone and not is_result(path))
    how = layout(np.lib.format.open_memmap(path, "r").shape, options, usual=0)

    def read(chosen: range) -> Iterator[Array]:
        array = np.asarray(np.lib.format.open_memmap(path, "r"))
        return (how.frame(array, k) for k in chosen)

    return Pages([how.size] * how.count, read)


def mat(path: Path, options: Options) -> Pages:
    """The one variable that looks like a stack or, failing that, like a picture."""
    from scipy import io

    try:
        listed = io.whosmat(path, appendmat=False)
    except NotImplementedError:
        raise Refusal("is a version 7.3 MAT-file; save it again with -v7") from None
    others = ("cell", "struct", "char", "object", "sparse", "function", "opaque")
    shapes = {name: shape for name, shape, kind in listed if kind not in others}
    if options.variable is None:
        names = [name for name in shapes if sum(n > 4 for n in shapes[name]) > 1]
        names = [name for name in names if len(shapes[name]) > 2] or names
    else:
        names = [name for name in shapes if name == options.variable]
    if len(names) != 1:
        held = ", ".join(f"{name} ({kind} {shape})" for name, shape, kind in listed)
        if names:
            raise Refusal(f"is ambiguous, as it holds {held}; {VARIABLE_HINT}")
        wanted = f"called {options.variable}" if options.variable else "of frames"
        raise Refusal(f"has no numeric array {wanted}; it holds {held or 'nothing'}")
    how = layout(shapes[names[0]], options, usual=2)

    declared = next(kind for name, _, kind in listed if name == names[0])

    def read(chosen: range) -> Iterator[Array]:
        array = io.loadmat(path, appendmat=False, variable_names=names)[names[0]]
        # MATLAB stores whole numbers in the smallest type that fits. A lone file keeps
        # that type; among several it would vary, so they take the declared one.
        # SciPy's own mat_dtype would do that by dropping any imaginary part.
        if declared == "logical":
            array = array.astype(bool)
        elif not options.alone and array.dtype.kind != "c":
            array = array.astype(declared, copy=False)
        return (how.frame(array, k) for k in chosen)

    return Pages([how.size] * how.count, read)


def fits(path: Path, options: Options) -> Pages:
    """The science images, scaled by BSCALE and BZERO, with rows in the file's order."""
    library = need("astropy.io.fits", "fits", path)
    options = replace(options, alone=options.alone and not is_result(path))
    with (
        warnings.catch_warnings(record=True, action="always") as caught,
        library.open(path, lazy_load_hdus=False) as file,
    ):
        # Astropy only warns, and drops the images from there on. A lone image that
        # lacks its padding is common and harmless.
        for remark in (str(warning.message) for warning in caught):
            if "validating header" in remark or ("truncated" in remark and file[1:]):
                raise ValueError(f"after {len(file)} of its parts")
        images = _science(file, options.variable)
        layouts = {
            file.index(hdu): _cube(hdu.shape, options, len(images)) for hdu in images
        }
        header = images[0].header
        if "BUNIT" in header:  # astropy will not read a string that lacks its quotes
            header.cards["BUNIT"].verify("silentfix+ignore")
        unit = header.get("BUNIT")
    where = [(i, k) for i, how in layouts.items() for k in range(how.count)]

    def read(chosen: range) -> Iterator[Array]:
        with library.open(path, memmap=False, ignore_blank=True) as file:
            flags = {hdu.ver: hdu for hdu in file if hdu.name == "DQ"}
            for i, k in (where[index] for index in chosen):
                hdu, how = file[i], layouts[i]
                # A section reads one frame alone, but only along the slowest axis.
                picture = how.frame(hdu.data if how.stack else hdu.section, k)
                bad = _blank(picture, hdu.header)
                if getattr(flags.get(hdu.ver), "shape", None) == hdu.shape:
                    bad = bad | (how.frame(flags[hdu.ver].section, k) != 0)
                yield np.ma.array(picture, mask=bad) if np.any(bad) else picture

    return Pages([layouts[i].size for i, _ in where], read, unit=unit)


def _science(file: Any, variable: str | None) -> list[Any]:
    images = [hdu for hdu in file if hdu.is_image and len(hdu.shape) > 1]
    held = ", ".join(dict.fromkeys(hdu.name or "unnamed" for hdu in images))
    if variable is not None:
        images = [hdu for hdu in images if hdu.name == variable.upper()]
    else:
        named = [hdu for hdu in images if hdu.name == "SCI"]
        images = named or [hdu for hdu in images if hdu.name not in NOT_FRAMES]
    if not images:
        wanted = f"called {variable}" if variable else "that could be a frame"
        raise Refusal(f"has no image {wanted}; its images are: {held or 'none'}")
    if len({hdu.name.rstrip("0123456789") or "PRIMARY" for hdu in images}) > 1:
        raise Refusal(f"is ambiguous, as it holds images {held}; {VARIABLE_HINT}")
    return images


def _cube(shape: Shape, options: Options, images: int) -> Layout:
    """FITS counts planes on its slowest axis, be they frames or colours."""
    if len(shape) != 3 or options.axis is not None:
        return layout(shape, options, usual=0)
    if shape[0] != 3:
        return Layout(shape, 0)
    if options.alone and images == 1:
        raise Refusal(
            f"has shape {shape}, which is ambiguous: one colour picture or 3 frames; "
            + AXIS_HINT
        )
    return Layout(shape, None, 0)


def _blank(picture: Array, header: Any) -> Array | bool:
    """Where the stored integer was the header's BLANK."""
    if "BLANK" not in header or header["BITPIX"] < 0:
        return False
    scale = header.get("BSCALE", 1)
    blank = float(header["BLANK"] * scale + header.get("BZERO", 0))
    return abs(picture.astype(float) - blank) < abs(scale) / 2
