"""Options that ``srlib resolve`` and ``srlib video`` share."""

import argparse
import math
import re
from collections.abc import Callable

import srlib


def add_reconstruction(add: Callable[..., object]) -> None:
    """Add ``--factor``, ``--method``, ``--psf`` and ``--motion``."""
    add("--factor", type=int, default=2, metavar="N", help="how many times finer (2)")
    add(
        "--method",
        default="auto",
        choices=srlib.METHODS,
        metavar="NAME",
        help="one of %(choices)s (auto)",
    )
    add("--psf", type=size, metavar="SIGMA", help="Gaussian blur, in frame pixels")
    add(
        "--motion",
        type=_model,
        default="auto",
        metavar="MODEL",
        help="motion model (auto)",
    )


def add_reading(add: Callable[..., object]) -> None:
    """Add ``--frames`` and ``--crop``."""
    add("--frames", type=_span, metavar="A:B", help="use frames A to B - 1, from 0")
    add("--crop", type=_crop, metavar="Y0:Y1,X0:X1", help="rows and columns to keep")


def check_psf(psf: float | None, side: int) -> None:
    """Refuse a ``--psf`` that would blur frames of this size away."""
    if psf is not None and psf > side / 4:
        raise ValueError(
            f"--psf {psf:g} is too wide for frames only {side} pixels across"
        )


def _model(text: str) -> str:
    from srlib.motion.registration import MODELS  # too slow to import for --help

    if text not in MODELS:
        raise argparse.ArgumentTypeError(
            f"expected one of {', '.join(MODELS)}, not {text!r}"
        )
    return text


def _span(text: str) -> slice:
    if not re.fullmatch(r"(-?\d+)?:(-?\d+)?(:[1-9]\d*)?", text):
        raise argparse.ArgumentTypeError(f"expected a range like 10:40, not {text!r}")
    return slice(*(int(end) if end else None for end in text.split(":")))


def _crop(text: str) -> tuple[slice, ...]:
    if not re.fullmatch(r"(-?\d+)?:(-?\d+)?, ?(-?\d+)?:(-?\d+)?", text):
        raise argparse.ArgumentTypeError(
            f"expected rows and then columns, like 10:50,20:80, not {text!r}"
        )
    return tuple(_span(part.strip()) for part in text.split(","))


def size(text: str) -> float:
    try:
        sigma = float(text)
    except ValueError:
        sigma = math.nan
    if not 0 <= sigma < math.inf:
        raise argparse.ArgumentTypeError(f"expected a number from 0 up, not {text!r}")
    return sigma
