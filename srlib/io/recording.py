"""Saving a video one frame at a time, all or not at all."""

import os
from collections.abc import Iterable
from fractions import Fraction
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from srlib.io.pages import MARK, need
from srlib.io.writing import cast, check_place, whole_or_nothing

_CONTAINERS = {".mkv": "matroska", ".avi": "avi", ".mp4": "mp4", ".mov": "mov"}
# By bytes a value and number of axes: the layout of an array, and of its lossless copy.
_LAYOUTS = {
    (1, 2): ("gray", "gray"),
    (1, 3): ("rgb24", "bgr0"),
    (2, 2): ("gray16le", "gray16le"),
    (2, 3): ("gbrp16le", "gbrp16le"),
}


def write_video(
    path: str | os.PathLike[str],
    frames: Iterable[ArrayLike],
    rate: float | Fraction,
    *,
    dtype: DTypeLike = np.uint8,
    force: bool = False,
) -> int:
    """Save frames as they arrive, and return how many there were.

    The path is checked before the first frame is asked for, and the file appears whole
    or not at all. It has no sound.

    Parameters
    ----------
    path : str or Path
        ``.mkv`` and ``.avi`` are lossless (FFV1). ``.mp4`` and ``.mov`` play in more
        places, and are nearly lossless 8-bit H.264, with colour at half resolution.
    frames : iterable of (h, w) or (h, w, 3) arrays
    rate : float or Fraction
        Frames a second.
    dtype : {numpy.uint8, numpy.uint16}
        Values are rounded and clipped to its range, whose top is white.
    force : bool
        Replace an existing file.

    Examples
    --------
    >>> import tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     write_video(f"{folder}/out.mkv", np.zeros((4, 16, 16)), 25)
    4
    """
    path, kind = Path(path), np.dtype(dtype)
    if kind not in (np.uint8, np.uint16):
        raise ValueError(f"dtype must be uint8 or uint16, not {kind}")
    if not 1e-3 <= rate < np.inf:
        raise ValueError(f"rate must be a number of frames a second, not {rate}")
    check_video_output(path, force=force)
    av, container = need("av", "video", path), _CONTAINERS[path.suffix.lower()]
    with whole_or_nothing(path, force) as raw:
        try:
            with av.open(raw, "w", format=container) as file:
                file.metadata["comment"] = MARK
                count = _encode(av, file, frames, Fraction(rate), kind)
        except av.FFmpegError as error:
            raise OSError(f"cannot write {path}: {error.strerror}") from error
    return count


def check_video_output(
    path: Path, *, inputs: Iterable[Path] = (), force: bool = False
) -> None:
    """Refuse a name that is no video's, is one of ``inputs``, or is already taken."""
    if path.suffix.lower() not in _CONTAINERS:
        raise ValueError(
            f"cannot write {path}: the name must end in .mkv, .avi, .mp4 or .mov"
        )
    check_place(path, inputs, force)


def _encode(
    av: Any, file: Any, frames: Iterable[ArrayLike], rate: Fraction, kind: np.dtype
) -> int:
    pictures = map(np.asarray, frames)
    first = next(pictures, None)
    if first is None:
        raise ValueError("there are no frames to write")
    if first.ndim < 2 or first.shape[2:] not in ((), (3,)) or not first.size:
        raise ValueError(f"a frame has shape (h, w) or (h, w, 3), not {first.shape}")
    layout, stored = _LAYOUTS[kind.itemsize, first.ndim]
    (h, w), rate = first.shape[:2], rate.limit_denominator(65535)
    if file.format.name in ("matroska", "avi"):
        stream = file.add_stream("ffv1", rate)
    else:
        stream = file.add_stream("libx264", rate, options={"crf": "8"})
        stream.cctx.colorspace = 6  # BT.601, which the conversion uses
        stored = "yuv444p" if h % 2 or w % 2 else "yuv420p"
    stream.cctx.height, stream.cctx.width, stream.cctx.pix_fmt = h, w, stored
    for k, picture in enumerate(chain([first], pictures)):
        if picture.shape != first.shape:
            raise ValueError(
                f"frame {k} has shape {picture.shape}, but frame 0 has {first.shape}"
            )
        if not np.isfinite(picture).all():
            raise ValueError(f"frame {k} holds NaN or infinity, which video cannot")
        frame = av.VideoFrame.from_ndarray(cast(picture, kind), format=layout)
        frame.pts, frame.time_base = k, 1 / rate
        file.mux(stream.encode(frame))
    file.mux(stream.encode())
    return k + 1
