"""Camera raw files, through rawpy: the sensor's own Bayer mosaic."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from srlib._arrays import Array
from srlib.io.pages import Options, Pages, Refusal, need, upright

EXTENSIONS = "dng arw cr2 cr3 nef nrw orf pef raf rw2 srw"
_ORIENTATIONS = (1, 2, 4, 3, 5, 8, 6, 7)  # EXIF's number for each of LibRaw's flips


@dataclass(frozen=True, eq=False)
class Sensor:
    """What a raw file says about the colours of its mosaic.

    Attributes
    ----------
    pattern : str
        The colours of the top left 2x2 cell of the frames as read, row by row.
    white : float
        The reading, above black, at which a pixel saturates.
    balance : (3,) array
        Gains that make the light of the scene white. The least is 1.
    to_srgb : (3, 3) array
        From balanced camera colours to linear sRGB.
    """

    pattern: str
    white: float
    balance: Array
    to_srgb: Array = field(repr=False)

    def cropped(self, top: int, left: int) -> Sensor:
        """The sensor of frames that start at this row and column."""
        cell = np.roll(np.reshape(list(self.pattern), (2, 2)), (top, left), (0, 1))
        return replace(self, pattern="".join(cell.flat))

    def develop(self, image: ArrayLike) -> Array:
        """Turn camera RGB into sRGB from 0 to 1: balance, clip, mix and tone curve.

        Examples
        --------
        >>> sensor = Sensor("RGGB", 1000, np.array([2, 1, 1.25]), np.eye(3))
        >>> sensor.develop([100, 200, 160]).round(2)
        array([0.48, 0.48, 0.48])
        """
        # Clip before mixing, so that a saturated highlight is white and not pink.
        balanced = np.minimum(np.asarray(image) * self.balance / self.white, 1)
        light = (balanced @ self.to_srgb.T).clip(0, 1)
        curve = 1.055 * light ** (1 / 2.4) - 0.055
        return np.where(light > 0.0031308, curve, 12.92 * light)


def raw(path: Path, options: Options) -> Pages:
    """One upright mosaic, as floats with the black level taken off."""
    rawpy = need("rawpy", "raw", path)

    def turned(file: Any, picture: Array) -> Array:
        return upright(picture, _ORIENTATIONS[file.sizes.flip])

    def read(chosen: range) -> Iterator[Array]:
        with path.open("rb") as stream, rawpy.imread(stream) as file:
            black = np.array(file.black_level_per_channel, np.float32)
            yield turned(file, file.raw_image_visible - black[file.raw_colors_visible])

    with path.open("rb") as stream, rawpy.imread(stream) as file:
        if file.raw_type != rawpy.RawType.Flat or np.shape(file.raw_pattern) != (2, 2):
            raise Refusal("holds no Bayer mosaic; develop it to TIFF, and read that")
        colours = turned(file, file.raw_colors_visible)
        pattern = "".join(chr(file.color_desc[c]) for c in colours[:2, :2].flat)
        if sorted(pattern) != list("BGGR"):
            raise Refusal(f"has the filters {pattern}, not Bayer's; develop it to TIFF")
        gains = (file.camera_whitebalance[:3], file.daylight_whitebalance[:3], [1] * 3)
        balance = np.array(next(g for g in gains if min(g) > 0), float)
        white = float(file.white_level - max(file.black_level_per_channel))
        sensor = Sensor(pattern, white, balance / balance.min(), _to_srgb(file))
    return Pages([(colours.shape[0], colours.shape[1])], read, sensor=sensor)


def _to_srgb(file: Any) -> Array:
    """The file's own colour matrix, or else LibRaw's for that model of camera."""
    from skimage.color import rgb2xyz

    if file.color_matrix.any():
        return np.array(file.color_matrix[:, :3], float)
    if not file.rgb_xyz_matrix.any():
        return np.eye(3)
    from_srgb = file.rgb_xyz_matrix[:3] @ rgb2xyz(np.eye(3)).T
    return np.linalg.inv(from_srgb / from_srgb.sum(axis=1, keepdims=True))
