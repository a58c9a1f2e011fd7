"""From files to one array of frames: headers first, then pixels."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from srlib._arrays import Array, check_memory
from srlib.io.channels import ALPHA, check_alpha, tidy
from srlib.io.pages import Options, Pages, Refusal, decoding
from srlib.io.raw import Sensor, raw
from srlib.io.selection import Crop, as_slice, window
from srlib.io.sources import Source, Sources, decoder, find
from srlib.io.stacking import common_size, stack_frames

MAX_PIXELS = 175e6  # in a stored frame, which is decoded whole before it is cropped


@dataclass(frozen=True, eq=False)
class Frames:
    """Frames, with what their files say about them.

    Attributes
    ----------
    values : array
        What :func:`read_frames` returns.
    names : list of str
        Each frame's file, with its place there if the file holds several, as in
        ``clip.avi[12]``.
    profile : bytes or None
        The first file's ICC colour profile.
    unit : str or None
        The first file's unit of brightness (``BUNIT`` in FITS).
    doubt : str or None
        Set if the one frame that was read could also be a stack of grey frames.
    sensor : Sensor or None
        Set if the frames are mosaics from camera raw files.
    """

    values: Array = field(repr=False)
    names: list[str]
    profile: bytes | None = field(default=None, repr=False)
    unit: str | None = None
    doubt: str | None = None
    sensor: Sensor | None = None


def read_frames(
    source: Source,
    *,
    frames: slice | range | None = None,
    crop: Crop | None = None,
    axis: int | None = None,
    variable: str | None = None,
    alpha: str = "mask",
) -> Array:
    """Read a burst from a folder, a glob, a list of files, a stack or a video.

    The formats are PNG, JPEG, TIFF, GIF, BMP, WebP, FITS, ``.npy``, ``.mat`` and video,
    told apart by extension. Folders and globs are read in natural order, passing over
    hidden files, notes and earlier results of srlib. Pictures are turned upright.

    Parameters
    ----------
    source : str, Path, or a list of them
    frames : slice or range, optional
        Which frames to read, counted from 0 across all the files.
    crop : (slice, slice), optional
        Rows and columns to keep of each upright frame, such as ``np.s_[10:50, 20:80]``.
    axis : int, optional
        The axis that counts frames in a TIFF, FITS, ``.npy`` or ``.mat`` stack. It is
        needed only where the shape is ambiguous.
    variable : str, optional
        The ``.mat`` variable or FITS extension to read, where there are several.
    alpha : {"mask", "ignore", "data"}
        Whether alpha hides the pixels where it is zero, is dropped, or is kept as a
        last channel, to give 2 or 4 channels.

    Returns
    -------
    (n, h, w) or (n, h, w, 3) array
        In the files' own type and values. Colour with three equal channels comes back
        grey. It is a masked array only if the files mark some pixel as bad.

    Raises
    ------
    ValueError
        If the files are unreadable, ambiguous, unlike each other or too large.
    OSError
        If a file is missing or cannot be opened.

    Examples
    --------
    >>> import tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     for k in (10, 2, 1):
    ...         np.save(f"{folder}/frame{k}.npy", np.full((24, 32), k))
    ...     frames = read_frames(folder, crop=np.s_[:16, 8:])
    >>> frames.shape, frames[:, 0, 0].tolist()
    ((3, 16, 24), [1, 2, 10])
    """
    sources = find(source)
    if all(decoder(path) is raw for path in sources.files):
        raise ValueError(
            f"{describe(sources)}: raw files hold mosaics; use srlib.io.read_raw, "
            "and then srlib.cameras.resolve_bayer"
        )
    return load(
        sources,
        frames=frames,
        crop=crop,
        axis=axis,
        variable=variable,
        alpha=alpha,
    ).values


def read_raw(
    source: Source, *, frames: slice | range | None = None, crop: Crop | None = None
) -> Frames:
    """Read camera raw files as upright Bayer mosaics, with their ``sensor``.

    The values are floats with the black level taken off. This needs the ``raw`` extra.
    The options are those of :func:`read_frames`. Give the values and the sensor's
    pattern to :func:`srlib.cameras.resolve_bayer`, and its picture to
    :meth:`Sensor.develop`.

    Examples
    --------
    The least that makes a TIFF into a DNG is its pattern and a version.

    >>> import tempfile, tifffile
    >>> tags = [(33421, "H", 2, (2, 2)), (33422, "B", 4, (1, 0, 2, 1))]
    >>> tags += [(50706, "B", 4, (1, 4, 0, 0))]
    >>> mosaic = np.ones((32, 48), np.uint16)
    >>> with tempfile.TemporaryDirectory() as tmp:
    ...     tifffile.imwrite(f"{tmp}/a.dng", mosaic, photometric="cfa", extratags=tags)
    ...     shot = read_raw(f"{tmp}/*.dng")
    >>> shot.values.shape, shot.sensor.pattern
    ((1, 32, 48), 'GRBG')
    """
    sources = find(source)
    if decoder(sources.files[0]) is not raw:
        raise ValueError(f"{sources.files[0]} is not a raw file; use read_frames")
    return load(sources, frames=frames, crop=crop)


def load(
    sources: Sources,
    *,
    frames: slice | range | None = None,
    crop: Crop | None = None,
    axis: int | None = None,
    variable: str | None = None,
    alpha: str = "mask",
    factor: int = 1,
) -> Frames:
    """Read the files that :func:`find` listed, and keep each frame's name.

    The options are those of :func:`read_frames`. A burst too large to resolve at
    ``factor`` is refused from its headers, before it is decoded.

    Examples
    --------
    >>> import tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     np.save(f"{folder}/stack.npy", np.zeros((20, 24, 32)))
    ...     frames = load(find(folder), frames=slice(10, 12))
    >>> [Path(name).name for name in frames.names]
    ['stack.npy[10]', 'stack.npy[11]']
    """
    if alpha not in ALPHA:
        raise ValueError(f"alpha must be one of {', '.join(ALPHA)}, not {alpha!r}")
    if axis is not None and not isinstance(axis, int | np.integer):
        raise ValueError(f"axis must be a whole number, not {axis!r}")
    options = Options(axis, variable, alpha, alone=len(sources.files) == 1)
    parts = _survey(sources.files, options, as_slice(frames))
    sensor = _sensor(parts)
    names = [part.name(k) for part in parts for k in part.chosen]
    sizes = [part.pages.sizes[k] for part in parts for k in part.chosen]
    first, size = names[0], common_size(sizes, names)
    if size[0] * size[1] > MAX_PIXELS:
        raise ValueError(
            f"{first} is too large: {size[1]}x{size[0]} is past the limit of "
            f"{MAX_PIXELS / 1e6:.0f} megapixels a frame"
        )
    rows, columns = window(crop, size, first)
    try:
        shape = (len(sizes), rows.stop - rows.start, columns.stop - columns.start)
        check_memory(shape, factor, tiled=True)
    except ValueError as error:
        raise ValueError(f"{describe(sources)}: {error}") from None

    pictures = []
    for part in parts:
        with decoding(part.path):
            for name, picture in part.read():
                if picture.shape[:2] != size:
                    raise Refusal(f"changes size part of the way through, at {name}")
                if alpha == "mask":
                    check_alpha(picture)
                pictures.append(tidy(picture[rows, columns], alpha))
    pages = parts[0].pages
    doubt = f"{first} {pages.doubt}" if pages.doubt and len(names) == 1 else None
    sensor = sensor and sensor.cropped(rows.start, columns.start)
    values = stack_frames(pictures, names)
    return Frames(values, names, pages.profile, pages.unit, doubt, sensor)


def describe(sources: Sources) -> str:
    """The files in a few words, for a message."""
    first, *others = sources.files
    return f"{first} to {others[-1].name}" if others else str(first)


@dataclass(frozen=True)
class _Part:
    """One file's share of the burst."""

    path: Path
    pages: Pages
    chosen: range

    def name(self, k: int) -> str:
        return f"{self.path}[{k}]" if len(self.pages.sizes) > 1 else str(self.path)

    def read(self) -> Iterator[tuple[str, Array]]:
        pictures = self.pages.read(self.chosen)
        for k in self.chosen:
            picture = next(pictures, None)
            if picture is None:
                raise Refusal(
                    f"is cut short or damaged: frame {k} will not decode; read those "
                    f"before it with frames=slice({k}) (--frames :{k})"
                )
            yield self.name(k), picture


def _survey(files: list[Path], options: Options, frames: slice) -> list[_Part]:
    """Read headers, as far as the range needs, and share the range among the files."""
    forwards = frames.stop is not None and min(frames.start or 0, frames.stop) >= 0
    last = max(frames.stop, (frames.start or 0) + 1) if forwards else None
    found, total = [], 0
    for path in files:
        if last is not None and total >= last:
            break
        if path.stat().st_size == 0:
            raise ValueError(f"cannot read {path}: the file is empty")
        decode = decoder(path)
        assert decode is not None
        # One frame more than is needed shows that the file holds several.
        enough = None if last is None else last - total + 1
        with decoding(path):
            pages = decode(path, replace(options, enough=enough))
        found.append((path, pages, total))
        total += len(pages.sizes)
    wanted = range(total)[frames]
    if not wanted:
        ends = ":".join(
            "" if k is None else str(k) for k in (frames.start, frames.stop)
        )
        held = "" if last is not None and total >= last else f", which has {total}"
        where = files[0] if len(files) == 1 else files[0].parent
        raise ValueError(f"no frames in the range {ends} of {where}{held}")
    parts = []
    for path, pages, before in found:
        start = wanted.start - before
        start = start if start >= 0 else start % wanted.step
        chosen = range(start, min(wanted.stop - before, len(pages.sizes)), wanted.step)
        if chosen:
            parts.append(_Part(path, pages, chosen))
    return parts


def _sensor(parts: list[_Part]) -> Sensor | None:
    """The first file's sensor, whose pattern the others must share."""
    kinds = [p.pages.sensor.pattern if p.pages.sensor else "not raw" for p in parts]
    for part, kind in zip(parts, kinds):
        if kind != kinds[0]:
            raise ValueError(
                f"frames differ in their mosaic: {part.path} is {kind}, but "
                f"{parts[0].path} is {kinds[0]}; pick one kind, as '*.dng' does"
            )
    return parts[0].pages.sensor
