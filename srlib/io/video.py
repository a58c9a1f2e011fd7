"""Video, decoded one frame at a time."""

import os
from collections.abc import Iterator
from contextlib import closing
from fractions import Fraction
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np

from srlib._arrays import Array
from srlib.io.channels import tidy
from srlib.io.pages import Options, Pages, Refusal, decoding, need, upright
from srlib.io.selection import as_slice


def stream_video(
    path: str | os.PathLike[str], *, frames: slice | range = slice(None)
) -> Iterator[Array]:
    """Yield a video's frames in turn, holding only one in memory.

    Parameters
    ----------
    path : str or Path
    frames : slice or range
        Which frames, counted from 0.

    Yields
    ------
    (h, w) or (h, w, 3) array
        Upright, as ``uint8``, or as ``uint16`` on the scale 0 to 65535 if the video has
        more than 8 bits. It is grey only if the video is stored without colour, so all
        the frames of a clip have the same number of channels.

    Examples
    --------
    >>> import tempfile
    >>> from srlib.io.recording import write_video
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     path = f"{folder}/clip.mkv"
    ...     count = write_video(path, [np.full((16, 16), k) for k in range(9)], 25)
    ...     [int(frame.max()) for frame in stream_video(path, frames=slice(3, 6))]
    [3, 4, 5]
    """
    path, frames = Path(path), as_slice(frames)
    with decoding(path):
        pages = video(path, Options())
    pictures = pages.read(range(len(pages.sizes))[frames])
    while True:
        with decoding(path):  # left before each yield: it silences warnings
            picture = next(pictures, None)
        if picture is None:
            return
        yield tidy(picture, "mask")


def frame_rate(path: str | os.PathLike[str]) -> Fraction:
    """A video's mean number of frames a second.

    Examples
    --------
    >>> import tempfile
    >>> from srlib.io.recording import write_video
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     path = f"{folder}/clip.mkv"
    ...     count = write_video(path, np.zeros((9, 16, 16)), 25)
    ...     frame_rate(path)
    Fraction(25, 1)
    """
    with decoding(Path(path)), _open(Path(path)) as file:
        stream = _stream(file)
        return Fraction(stream.average_rate or stream.guessed_rate)


def video(path: Path, options: Options) -> Pages:
    """Frames are counted from the packets, as headers often get the number wrong."""
    count, whole = _count(path, options.enough)
    with closing(_decode(path)) as frames:
        first = next(frames, None)
    if first is None:
        raise ValueError("it has no frames")
    h, w = _pixels(first).shape[:2]

    def read(chosen: range) -> Iterator[Array]:
        if chosen and chosen[-1] >= count:
            raise Refusal(
                f"is cut short or damaged after {count} frames; read those with "
                f"frames=slice({count}) (--frames :{count})"
            )
        with closing(_decode(path)) as frames:
            for frame in islice(frames, chosen.start, chosen.stop, chosen.step):
                if frame.is_corrupt:
                    raise ValueError("a frame has errors")
                yield _pixels(frame)

    # A clip that is cut short gets one more frame, which fails if it is asked for.
    return Pages([(h, w)] * (count + (not whole)), read)


def _open(path: Path) -> Any:
    # FFmpeg would take the start of a relative name such as 12:30.mp4 for a protocol.
    return need("av", "video", path).open(str(path.absolute()))


def _stream(file: Any) -> Any:
    if not file.streams.video:
        raise Refusal("has no video track")
    return file.streams.best("video")


def _count(path: Path, enough: int | None) -> tuple[int, bool]:
    """How many frames there are, and whether they last as long as the header says."""
    with _open(path) as file:
        stream, count, end, timed = _stream(file), 0, 0, True
        for packet in file.demux(stream):
            if count == enough or packet.is_corrupt:
                return count, count == enough
            if packet.size:
                count += not packet.is_discard
                start = (packet.dts or 0) if packet.pts is None else packet.pts
                timed &= bool(packet.duration)
                end = max(end, start + (packet.duration or 0))
        slack = 0.5 if timed else 1.5  # frames
        if file.format.name == "avi":  # FFmpeg shortens its duration to fit the file
            promised = stream.frames
        elif file.format.name == "asf":  # WMV gives only the longest track's duration
            promised = 0
        elif "DURATION" in stream.metadata:  # Matroska
            hours, minutes, seconds = map(float, stream.metadata["DURATION"].split(":"))
            promised = (3600 * hours + 60 * minutes + seconds) / stream.time_base
        else:  # editors round this one
            promised, slack = (stream.start_time or 0) + (stream.duration or 0), 1.5
        return count, promised - end <= slack * end / max(count, 1)


def _decode(path: Path) -> Any:
    with _open(path) as file:
        stream = _stream(file)
        stream.cctx.thread_type = "SLICE"  # frame threads would swallow errors
        yield from file.decode(stream)


def _pixels(frame: Any) -> Array:
    from av.video.reformatter import Interpolation

    parts = frame.format.components
    deep, palette = max(part.bits for part in parts) > 8, frame.format.has_palette
    # Deep colour goes through planes, which PyAV returns as RGB. With these flags,
    # FFmpeg's packed 16-bit formats come out in the wrong colours.
    if palette or any(part.is_alpha for part in parts):
        target = "gbrap16le" if deep else "rgba"
    elif len(parts) == 1:
        target = "gray16le" if deep else "gray"
    else:
        target = "gbrp16le" if deep else "rgb24"
    exact = Interpolation.ACCURATE_RND | Interpolation.FULL_CHR_H_INT
    picture = frame.to_ndarray(
        format=target, interpolation=Interpolation.BILINEAR | exact
    )
    if picture.shape[2:] == (4,) and not picture[..., 3].any():
        picture = picture[..., :3]  # old AVI files pad each pixel with a zero byte
    return upright(picture, _orientation(frame))


def _orientation(frame: Any) -> int:
    """The EXIF orientation that does what the frame's display matrix does."""
    matrix = frame.side_data.get("DISPLAYMATRIX")
    if matrix is None:
        return 1
    (a, b, _), (c, d, _), _ = np.frombuffer(bytes(matrix), np.int32).reshape(3, 3)
    if abs(a) >= abs(b):
        return ((1, 2), (4, 3))[int(d < 0)][int(a < 0)]
    return ((5, 6), (8, 7))[int(b < 0)][int(c < 0)]
