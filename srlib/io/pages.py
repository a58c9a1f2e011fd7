"""What every decoder takes and returns, and the little that they share."""

import importlib
import logging
import os
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING

from srlib._arrays import Array

if TYPE_CHECKING:
    from srlib.io.raw import Sensor

MARK = "srlib result"  # in the metadata of every file that we write
AXIS_HINT = "say which axis counts the frames with axis= (--axis)"


@dataclass(frozen=True)
class Options:
    """What a decoder may need to know besides the path."""

    axis: int | None = None
    variable: str | None = None
    alpha: str = "mask"
    alone: bool = True  # no other file adds frames, so this one may be a whole burst
    enough: int | None = None  # frames past this many will not be asked for


@dataclass(frozen=True)
class Pages:
    """The pictures in one file, as its header describes them.

    ``sizes`` has the upright ``(h, w)`` of each. ``read`` decodes those in a range, one
    at a time. A last axis of 2 or 4 ends in alpha.
    """

    sizes: list[tuple[int, int]]
    read: Callable[[range], Iterator[Array]]
    profile: bytes | None = None
    unit: str | None = None
    doubt: str | None = None  # why this one picture could be a burst instead
    sensor: Sensor | None = None  # set if the pictures are raw mosaics


def upright(picture: Array, orientation: int) -> Array:
    """Turn and mirror a picture as its EXIF or TIFF orientation, 1 to 8, asks."""
    if orientation in (5, 6, 7, 8):
        picture = picture.swapaxes(0, 1)
    down = -1 if orientation in (3, 4, 7, 8) else 1
    across = -1 if orientation in (2, 3, 6, 7) else 1
    return picture[::down, ::across]


def upright_size(h: int, w: int, orientation: int) -> tuple[int, int]:
    return (w, h) if orientation in (5, 6, 7, 8) else (h, w)


def is_result(path: Path) -> bool:
    """Whether we wrote this file. The mark is near its start, or at its very end."""
    with path.open("rb") as file:
        start = file.read(2880)
        if start.startswith(b"RIFF"):  # AVI's comment follows 4 kB kept for an index
            start += file.read(2880)
        file.seek(max(file.seek(0, os.SEEK_END) - len(MARK), 0))
        return MARK.encode() in start or file.read() == MARK.encode()


def need(module: str, extra: str, path: Path) -> ModuleType:
    """Import an optional library, or say how to install it."""
    try:
        return importlib.import_module(module)
    except ModuleNotFoundError as error:
        raise ModuleNotFoundError(
            f"{path} needs the {module.partition('.')[0]} package, which is in the "
            f'{extra} extra: pip install "srlib[{extra}]"',
            name=module,
        ) from error


@contextmanager
def decoding(path: Path) -> Iterator[None]:
    """Turn whatever a file library raises into one error that names the file.

    Its remarks on harmless quirks are dropped. tifffile only logs a broken chain of
    pages, and carries on with fewer frames, so the errors that it logs are raised.
    """
    faults: list[str] = []

    def sift(record: logging.LogRecord) -> bool:
        if record.levelno >= logging.ERROR:
            faults.append(record.getMessage().rpartition("> ")[2])
        return False

    loggers = [logging.getLogger(name) for name in ("tifffile", "imagecodecs")]
    for logger in loggers:
        logger.addFilter(sift)
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
        if faults:
            raise ValueError(faults[0])
    except ImportError, MemoryError, FileNotFoundError, PermissionError:
        raise
    except Refusal as error:
        raise ValueError(f"{path} {error}") from None
    except Exception as error:  # each library has exceptions of its own
        detail = getattr(error, "strerror", None) or str(error) or type(error).__name__
        kind = path.suffix[1:].upper()
        raise ValueError(
            f"cannot read {path}: it is damaged, cut short or not really {kind} "
            f"({detail})"
        ) from error
    finally:
        for logger in loggers:
            logger.removeFilter(sift)


class Refusal(Exception):
    """Why a file is not read, as the rest of a sentence that starts with its name."""
