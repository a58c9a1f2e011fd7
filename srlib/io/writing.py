"""Saving a picture: checked first, cast with care, and written all or not at all."""

import os
import secrets
import tempfile
import warnings
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

import numpy as np
from numpy.typing import ArrayLike

from srlib._arrays import Array
from srlib.io.pages import MARK, need


@dataclass(frozen=True)
class Saved:
    """How a picture was stored.

    Attributes
    ----------
    dtype : numpy.dtype
    clipped : float
        The share of its values that lay outside that type's range.
    """

    dtype: np.dtype
    clipped: float


@dataclass(frozen=True)
class _Notes:
    """Metadata, for the formats that have a place for it."""

    profile: bytes | None
    unit: str | None
    scale: str | None


def check_output(
    path: str | os.PathLike[str], *, inputs: Iterable[Path] = (), force: bool = False
) -> None:
    """Raise now whatever would stop :func:`write_picture` later.

    The path may never be one of ``inputs``, and may exist only if ``force`` is true.

    Examples
    --------
    >>> check_output("out.jpg")
    Traceback (most recent call last):
    ValueError: cannot write out.jpg: the name must end in .png, .tif, .fits or .npy
    """
    path = Path(path)
    if path.is_dir():
        raise IsADirectoryError(f"cannot write {path}: it is a folder; name a file")
    if path.suffix.lower() not in _ENCODERS:
        raise ValueError(
            f"cannot write {path}: the name must end in .png, .tif, .fits or .npy"
        )
    if _ENCODERS[path.suffix.lower()] is _fits:
        need("astropy.io.fits", "fits", path)
    check_place(path, inputs, force)


def check_place(path: Path, inputs: Iterable[Path], force: bool) -> None:
    """Refuse a path that cannot be written, is one of ``inputs``, or is taken."""
    if not path.parent.is_dir():
        raise FileNotFoundError(f"cannot write {path}: no such folder: {path.parent}")
    if path.exists():
        if any(path.samefile(other) for other in inputs):
            raise ValueError(f"cannot write {path}: it is one of the inputs")
        if not path.is_file():
            raise ValueError(f"cannot write {path}: it is not an ordinary file")
        if not force:
            raise FileExistsError(
                f"{path} already exists; --force (or force=True) replaces it"
            )
    try:
        tempfile.TemporaryFile(dir=path.resolve().parent).close()
    except OSError as error:
        raise OSError(f"cannot write {path}: {error.strerror}") from error


@contextmanager
def whole_or_nothing(path: Path, force: bool) -> Iterator[BinaryIO]:
    """A file that takes the place of ``path`` only if the block ends without error."""
    target = path.resolve()
    draft = target.with_name(f".srlib-{secrets.token_hex(8)}")
    try:
        with draft.open("wb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        check_place(path, (), force)
        draft.replace(target)
    except OSError as error:
        if error.strerror is None or error.filename not in (None, str(draft)):
            raise  # it is already in words, or is about some other file
        raise OSError(f"cannot write {path}: {error.strerror}") from error
    finally:
        draft.unlink(missing_ok=True)


def write_picture(
    path: str | os.PathLike[str],
    image: ArrayLike,
    *,
    like: Array | None = None,
    profile: bytes | None = None,
    unit: str | None = None,
    force: bool = False,
) -> Saved:
    """Save a picture as PNG, TIFF, FITS or ``.npy``.

    The file appears whole or not at all, and is marked so that :func:`read_frames`
    passes over it when it lies among frames.

    Parameters
    ----------
    path : str or Path
    image : (h, w) or (h, w, 3) array
    like : array, optional
        The frames, whose type the file should have. The default is the picture's own.
        For integers, values are rounded and clipped to the type's range. If a PNG
        cannot hold the frames' values, the picture is stretched over 16 bits, and both
        a warning and the file's comment give the way back.
    profile : bytes, optional
        An ICC colour profile, for PNG and TIFF.
    unit : str, optional
        The unit of brightness, for FITS.
    force : bool
        Replace an existing file.

    Examples
    --------
    >>> frames = np.zeros((4, 8, 8), np.uint16)
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     write_picture(f"{folder}/out.png", np.full((16, 16), 300.4), like=frames)
    Saved(dtype=dtype('uint16'), clipped=0.0)
    """
    path, picture = Path(path), np.asarray(image)
    check_output(path, force=force)
    if picture.ndim < 2 or picture.shape[2:] not in ((), (3,)) or not picture.size:
        raise ValueError(
            f"cannot write {path}: a picture has shape (h, w) or (h, w, 3), "
            f"not {picture.shape}"
        )
    like = picture if like is None else like
    encode, dtype, scale = _ENCODERS[path.suffix.lower()], like.dtype, None
    if (dtype.kind != "f" or encode is _png) and not np.isfinite(picture).all():
        raise ValueError(f"cannot write {path}: integers cannot hold NaN or infinity")
    if encode is _png and dtype not in (np.uint8, np.uint16):
        if dtype.kind == "f" or like.min() < 0 or like.max() > 65535:
            low = float(picture.min())
            step = (float(picture.max()) - low) / 65535 or 1.0
            picture = (picture.astype(float) - low) / step
            scale = f"value = {low:.9g} + {step:.9g} * stored"
        dtype = np.dtype(np.uint16)
    clipped = 0.0
    if dtype.kind in "iu":
        low, high = np.iinfo(dtype).min - 0.5, np.iinfo(dtype).max + 0.5
        clipped = float(np.mean((picture < low) | (picture > high)))
    picture = cast(picture, dtype)
    # A profile is for grey, RGB or CMYK, and says which in its header.
    if profile and profile[16:20] != (b"RGB " if picture.ndim == 3 else b"GRAY"):
        profile = None

    with whole_or_nothing(path, force) as file:
        encode(file, picture, _Notes(profile, unit, scale))
    if scale:
        warnings.warn(
            f"PNG cannot hold these {like.dtype} values, so {path} is stretched over "
            f"16 bits ({scale}); .tif, .fits and .npy keep the units",
            stacklevel=2,
        )
    return Saved(picture.dtype, clipped)


def cast(picture: Array, dtype: np.dtype) -> Array:
    """Round and clip to an integer type, or convert to floats of 32 bits or more."""
    if dtype.kind not in "iu":
        return np.ascontiguousarray(picture, np.promote_types(dtype, np.float32))
    if picture.dtype != dtype:
        limits = np.iinfo(dtype)
        # The largest 64-bit integers round up, out of range, as floats.
        top = limits.max if dtype.itemsize < 8 else np.nextafter(float(limits.max), 0)
        picture = np.clip(picture, limits.min, top, dtype=float)
        np.rint(picture, out=picture)
    return np.ascontiguousarray(picture, dtype)


def _png(file: BinaryIO, picture: Array, notes: _Notes) -> None:
    import imagecodecs
    from PIL.PngImagePlugin import putchunk

    # imagecodecs writes 16-bit colour but no metadata, which goes after the header.
    encoded, header = imagecodecs.png_encode(picture, level=3), 33
    file.write(encoded[:header])
    putchunk(file, b"tEXt", b"Software\0" + MARK.encode())
    if notes.scale:
        putchunk(file, b"tEXt", b"Comment\0" + notes.scale.encode())
    if notes.profile:
        putchunk(file, b"iCCP", b"ICC profile\0\0" + zlib.compress(notes.profile))
    file.write(memoryview(encoded)[header:])


def _tiff(file: BinaryIO, picture: Array, notes: _Notes) -> None:
    import tifffile

    tifffile.imwrite(
        file,
        picture,
        photometric="rgb" if picture.ndim == 3 else "minisblack",
        software=MARK,
        iccprofile=notes.profile,
        metadata=None,
    )


def _fits(file: BinaryIO, picture: Array, notes: _Notes) -> None:
    from astropy.io import fits

    hdu = fits.PrimaryHDU(np.moveaxis(picture, -1, 0) if picture.ndim == 3 else picture)
    hdu.header["CREATOR"] = MARK
    if notes.unit:
        hdu.header["BUNIT"] = notes.unit
    hdu.writeto(file)


def _npy(file: BinaryIO, picture: Array, notes: _Notes) -> None:
    # The format has no metadata, but NumPy stops reading at the end of the array.
    np.save(file, picture)
    file.write(MARK.encode())


_ENCODERS = {
    ".png": _png,
    ".tif": _tiff,
    ".tiff": _tiff,
    ".fits": _fits,
    ".fit": _fits,
    ".fts": _fits,
    ".npy": _npy,
}
