"""Everyday pictures and animations: PNG, JPEG, GIF, BMP and WebP."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from srlib._arrays import Array
from srlib.io.pages import Options, Pages, Refusal, upright, upright_size

ORIENTATION = 274  # the tag's number, in EXIF and in TIFF


def png(path: Path, options: Options) -> Pages:
    """Pixels come from imagecodecs, as Pillow cuts 16-bit colour to 8 bits."""
    import imagecodecs

    with _open(path, "PNG") as image:
        # An animation may begin with a still, for viewers that cannot play it.
        first = int(image.n_frames > 1 and image.info.get("default_image", False))
        pages = _pages(path, image, image.n_frames - first, first)
        orientation = _orientation(image)
        if image.n_frames > 1:
            if ";16" in image.tile[0][3]:
                raise Refusal("is a 16-bit animation; save its frames one to a file")
            return pages

    def read(chosen: range) -> Iterator[Array]:
        yield upright(imagecodecs.png_decode(path.read_bytes()), orientation)

    return replace(pages, read=read)


def photograph(path: Path, options: Options) -> Pages:
    """The main picture only: a phone's JPEG may also hold a preview or a gain map."""
    with _open(path, "JPEG", "BMP", "WEBP") as image:
        return _pages(path, image, 1)


def animation(path: Path, options: Options) -> Pages:
    """Every picture, as a viewer would show it."""
    with _open(path, "GIF", "WEBP", "JPEG") as image:
        return _pages(path, image, getattr(image, "n_frames", 1))


def _open(path: Path, *formats: str) -> Any:
    from PIL import Image

    try:
        return Image.open(path, formats=formats)
    except Image.DecompressionBombError as error:
        raise Refusal(f"is too large: {str(error).partition(',')[0]}") from None
    except Image.UnidentifiedImageError:
        raise ValueError("its header is not recognised") from None


def _orientation(image: Any) -> int:
    from PIL import Image

    # The PNG class would decode every pixel in search of a misplaced EXIF block.
    return Image.Image.getexif(image).get(ORIENTATION, 1)


def _pages(path: Path, image: Any, count: int, first: int = 0) -> Pages:
    orientation = _orientation(image)

    def read(chosen: range) -> Iterator[Array]:
        with _open(path, "PNG", "JPEG", "GIF", "BMP", "WEBP") as image:
            for k in chosen:
                image.seek(first + k)
                grey = count == 1 and image.mode == "L"
                mode = "RGBA" if image.has_transparency_data else "L" if grey else "RGB"
                shown = image if image.mode == mode else image.convert(mode)
                yield upright(np.asarray(shown), orientation)

    size = upright_size(image.height, image.width, orientation)
    return Pages([size] * count, read, profile=image.info.get("icc_profile"))
