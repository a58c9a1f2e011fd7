"""Filling in the report's template, and saving it."""

import os
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

import srlib
from srlib._arrays import Array
from srlib.diagnostics import Diagnostics
from srlib.io.writing import check_place, whole_or_nothing
from srlib.model import Result


def check_report(
    path: str | os.PathLike[str], *, inputs: Iterable[Path] = (), force: bool = False
) -> None:
    """Raise now whatever would stop :func:`write_report` later.

    Examples
    --------
    >>> from srlib import report
    >>> report.check_report("report.pdf")
    Traceback (most recent call last):
    ValueError: cannot write report.pdf: the name must end in .html
    """
    if Path(path).suffix.lower() != ".html":
        raise ValueError(f"cannot write {path}: the name must end in .html")
    check_place(Path(path), inputs, force)


def write_report(
    path: str | os.PathLike[str],
    result: Result,
    *,
    names: Sequence[str] | None = None,
    command: str = "",
    doubts: Sequence[str] = (),
    gamma: float = 1.0,
    force: bool = False,
) -> None:
    """Save the verdict and every check on a result as one page that needs no network.

    The page holds the picture, and any file names that it is given.

    Parameters
    ----------
    path : str or Path
    result : Result
        From :func:`~srlib.super_resolve`.
    names : list of str, optional
        One for each frame.
    command : str, optional
        How to repeat the run.
    doubts : list of str, optional
        Warnings to show under the verdict.
    gamma : float
        A tone curve that was undone in the frames, and is put back for display.
    force : bool
        Replace an existing file.

    Examples
    --------
    >>> import tempfile, srlib
    >>> scene = srlib.datasets.photograph("gravel", 80)
    >>> result = srlib.super_resolve(srlib.simulate.burst(scene, 2, 8, rng=0).frames)
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     srlib.write_report(f"{folder}/report.html", result)
    """
    import jinja2

    check_report(path, force=force)
    checks, count = result.diagnostics, len(result.motion)
    if checks is None:
        raise ValueError("only a result of super_resolve has the checks for a report")
    if names is not None and len(names) != count:
        raise ValueError(f"there are {count} frames, but {len(names)} names")
    jinja = jinja2.Environment(
        loader=jinja2.PackageLoader("srlib.report", "."),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
    )
    jinja.filters["figure"] = _figure
    page = jinja.get_template("template.html").render(
        verdict=checks.verdict,
        held_out=checks.held_out,
        bound=checks.bound,
        factor=checks.settings["factor"],
        model=result.motion.model,
        colour=result.image.ndim == 3,
        command=command,
        doubts=[doubt for doubt in doubts if doubt != str(checks.verdict)],
        settings=_settings(result, checks),
        **_pictures(result, checks, gamma),
        **_frames(result, checks, names or [""] * count),
    )
    with whole_or_nothing(Path(path), force) as file:
        file.write(page.encode(errors="backslashreplace"))


def _pictures(result: Result, checks: Diagnostics, gamma: float) -> dict[str, Any]:
    from srlib.report import plots

    pair, factor = [checks.before, checks.after], checks.settings["factor"]
    if gamma != 1:
        pair = [srlib.cameras.linearise(image, 1 / gamma) for image in pair]
    low, high = np.quantile(pair[0], [0.001, 0.999])
    curve, whole = checks.ring_correlation, pair[1].shape == result.image.shape
    return {
        "before": plots.picture(pair[0], low, high),
        "after": plots.picture(pair[1], low, high),
        "aspect": pair[1].shape[1] / pair[1].shape[0],
        "region": None if whole else checks.region,
        "rings": curve and plots.rings(curve, factor),
        "cutoff": curve and factor * curve.cutoff(),
    }


def _frames(
    result: Result, checks: Diagnostics, names: Sequence[str]
) -> dict[str, Any]:
    from srlib.report import plots

    shifts, errors = result.motion.shifts, result.motion.shift_errors
    weights, used = checks.weights, checks.weights > 0
    left = np.ma.masked_invalid(checks.residuals)
    misfits = np.sqrt(np.ma.filled(np.mean(left**2, axis=(1, 2)), 0))
    order = np.flatnonzero(used)[misfits[used].argsort()]
    shown = {"best": order[0], "typical": order[len(order) // 2], "worst": order[-1]}
    maps = {f"{kind}: frame {k}": left[k] for kind, k in shown.items()}

    bars = 2 * np.nan_to_num(0 * shifts if errors is None else errors, posinf=0)[used]
    room = np.ptp(shifts[used]) / (10 * bars.max()) if bars.any() else 1
    stretch = 10 ** int(np.log10(max(room, 1)))

    def cells(k: int) -> list[str]:
        lost = errors is not None and not np.isfinite(errors[k]).all()
        spread = ["", ""] if errors is None else [f" ± {e:.4f}" for e in errors[k]]
        places = [f"{s:z.4f}{e}" for s, e in zip(shifts[k], spread)]
        weight = f"{weights[k]:.2f}" if used[k] else "dropped"
        return [*(["unknown"] * 2 if lost else places), weight, _figure(misfits[k])]

    return {
        "shifts": plots.shifts(shifts[used], stretch * bars, checks.settings["factor"]),
        "stretch": stretch,
        "bars": plots.frames(weights, np.where(used, misfits, 0)),
        "maps": plots.residuals(maps, 3 * misfits[shown["typical"]] or 1),
        "rows": [{"name": name, "cells": cells(k)} for k, name in enumerate(names)],
    }


def _settings(result: Result, checks: Diagnostics) -> dict[str, str]:
    given, psf = checks.settings, np.asarray(result.psf)
    blur = f"{psf:.3g} frame pixels" if psf.ndim == 0 else f"a kernel of {psf.shape}"
    if result.fill < 1:
        blur += ", and less than the whole detector's box"

    def origin(name: str) -> str:
        return "(estimated)" if given[name] is None else "(given)"

    return {
        "Factor": str(given["factor"]),
        "Method": given["method"],
        "Reference": f"frame {given['reference']}",
        "Motion": result.motion.model,
        "Blur (psf)": f"{blur} {origin('psf')}",
        "Noise": f"{_figure(result.noise)} {origin('noise')}",
        "Version": f"srlib {srlib.__version__}, NumPy {np.__version__}",
    }


def _figure(value: float | Array) -> str:
    return f"{float(f'{value:.3g}'):g}"
