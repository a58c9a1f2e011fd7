"""Which frames to read, and which part of each."""

import numpy as np

type Crop = tuple[slice, slice]


def as_slice(frames: slice | range | None) -> slice:
    """The choice of frames as a slice that runs forwards."""
    if frames is None:
        return slice(None)
    if isinstance(frames, range):
        frames = slice(frames.start, frames.stop, frames.step)
    if not _is_whole(frames) or (frames.step is not None and frames.step < 1):
        raise ValueError(
            f"frames must run forwards, as slice(10, 40) does, not {frames!r}"
        )
    return frames


def _is_whole(span: object) -> bool:
    return isinstance(span, slice) and all(
        isinstance(end, int | np.integer | None)
        for end in (span.start, span.stop, span.step)
    )


def window(crop: Crop | None, size: tuple[int, int], name: str) -> Crop:
    """The crop with plain ends, which must lie inside the frame."""
    crop = (slice(None), slice(None)) if crop is None else crop
    pair = isinstance(crop, tuple | list) and len(crop) == 2
    if not pair or not all(_is_whole(s) and s.step in (None, 1) for s in crop):
        raise ValueError(
            f"crop must be rows and columns, such as np.s_[10:50, 20:80], not {crop!r}"
        )
    for span, side, what in zip(crop, size, ("rows", "columns")):
        ends = (span.start or 0, side if span.stop is None else span.stop)
        if max(map(abs, ends)) > side or not range(side)[span]:
            raise ValueError(
                f"cannot crop {what} {ends[0]}:{ends[1]} from {name}, "
                f"which has {side} {what}"
            )
    rows, columns = (slice(*s.indices(side)) for s, side in zip(crop, size))
    return rows, columns
