"""Multi-frame super-resolution: several coarse frames in, one fine picture out."""

from srlib import (
    bounds,
    cameras,
    constraints,
    datasets,
    frequency,
    metrics,
    montecarlo,
    penalties,
    simulate,
    spatial,
    video,
)
from srlib.io import read_frames
from srlib.methods import METHODS
from srlib.model import Camera, Motion, Result
from srlib.motion import register
from srlib.pipeline import super_resolve
from srlib.problem import Problem
from srlib.report import write_report
from srlib.resize import bicubic

__version__ = "0.1.0"

__all__ = [
    "METHODS",
    "Camera",
    "Motion",
    "Problem",
    "Result",
    "bicubic",
    "bounds",
    "cameras",
    "constraints",
    "datasets",
    "frequency",
    "metrics",
    "montecarlo",
    "penalties",
    "read_frames",
    "register",
    "simulate",
    "spatial",
    "super_resolve",
    "video",
    "write_report",
]
