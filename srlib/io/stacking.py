"""Making one array of frames, or saying which of them is unlike the others."""

import numpy as np

from srlib._arrays import Array
from srlib.io.channels import is_colour


def common_size(sizes: list[tuple[int, int]], names: list[str]) -> tuple[int, int]:
    """The ``(h, w)`` that every frame must have."""
    h, w = sizes[0]
    for name, size in zip(names, sizes):
        if size != (h, w):
            raise ValueError(
                f"frames differ in size: {name} is {size[1]}x{size[0]}, "
                f"but {names[0]} is {w}x{h}"
            )
    return h, w


def stack_frames(pictures: list[Array], names: list[str]) -> Array:
    """One array from frames that agree. The list is emptied, to halve the memory."""
    model = next((k for k, frame in enumerate(pictures) if is_colour(frame)), None)
    if model is None:
        pictures[:] = [p[..., 0] if p.shape[2:] == (3,) else p for p in pictures]
    shape, dtype = pictures[model or 0].shape, pictures[0].dtype
    for name, frame in zip(names, pictures):
        if frame.shape != shape:
            raise ValueError(
                f"frames differ in colour: {name} is {_colour(frame.shape)}, "
                f"but {names[model or 0]} is {_colour(shape)}"
            )
        # Floats share a scale. 8 and 16 bits may or may not, and no file says which.
        if frame.dtype != dtype and not frame.dtype.kind == dtype.kind == "f":
            raise ValueError(
                f"frames differ in bit depth: {name} is {frame.dtype}, but {names[0]} "
                f"is {pictures[0].dtype}, so their scales may differ too"
            )
        dtype = np.promote_types(dtype, frame.dtype)
    stack = np.empty((len(pictures), *shape), dtype)
    if any(np.ma.is_masked(frame) for frame in pictures):
        stack = np.ma.array(stack, mask=False)
    while pictures:
        k, frame = len(pictures) - 1, pictures.pop()
        np.ma.getdata(stack)[k] = np.ma.getdata(frame)
        if np.ma.is_masked(frame):
            np.ma.getmaskarray(stack)[k] = np.ma.getmaskarray(frame)
    return stack


def _colour(shape: tuple[int, ...]) -> str:
    kinds = ("grey", "grey with alpha", "colour", "colour with alpha")
    return kinds[shape[2] - 1 if len(shape) == 3 else 0]
