"""``srlib resolve``: frames from files in, one sharp picture out."""

import argparse
import re
import sys
import time
import warnings
from pathlib import Path

import numpy as np

import srlib
from srlib import io, report
from srlib._arrays import check_count, check_reference
from srlib.commands import camera, options
from srlib.io.reading import describe
from srlib.io.sources import natural


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Describe the ``resolve`` subcommand to its parser."""
    parser.description = (
        "Make one sharp picture from several frames of the same scene. "
        "Whatever you do not set is chosen from the frames."
    )
    parser.epilog = "example: srlib resolve burst/ -o sharp.png --factor 3"
    add = parser.add_argument
    add("input", nargs="+", metavar="INPUT", help="folder, files, glob, stack or video")
    add("-o", "--output", required=True, help="a .png, .tif, .fits or .npy file")
    add(
        "--report", metavar="FILE.html", help="also save a page of checks on the result"
    )
    add("--float", action="store_true", help="save floats, unrounded and unclipped")
    add("--force", action="store_true", help="replace files that exist")
    add("--quiet", action="store_true", help="print only warnings and errors")

    add = parser.add_argument_group("reconstruction").add_argument
    options.add_reconstruction(add)
    add("--noise", type=options.size, metavar="SIGMA", help="in place of the estimate")
    add(
        "--reference",
        type=int,
        default=0,
        metavar="K",
        help="which of the chosen frames sets the view; -1 is the last (0)",
    )

    add = parser.add_argument_group("reading").add_argument
    options.add_reading(add)
    add("--axis", type=int, metavar="K", help="the axis that counts a stack's frames")
    add("--variable", metavar="NAME", help="the .mat variable or FITS extension")
    add(
        "--alpha",
        default="mask",
        choices=("mask", "ignore"),
        help="whether transparent pixels are left out (mask)",
    )
    camera.add_options(parser)
    parser.set_defaults(run=run)


def run(args: argparse.Namespace) -> None:
    """Check everything that can be checked, then read, resolve and write."""
    start, output = time.perf_counter(), Path(args.output).expanduser()
    check_count(args.factor, "--factor")
    if args.float and output.suffix.lower() == ".png":
        raise ValueError(f"--float needs a .tif, .fits or .npy output, not {output}")
    sources = io.find(_ordered(args.input))
    masters = [m for m in camera.masters(args).values() if isinstance(m, io.Sources)]
    inputs = [path for each in (sources, *masters) for path in each.files]
    io.check_output(output, inputs=inputs, force=args.force)
    page = None if args.report is None else Path(args.report).expanduser()
    if page:
        report.check_report(page, inputs=inputs, force=args.force)
    args.alpha = "data" if args.bayer else args.alpha  # a fourth packed plane
    reading = ("frames", "crop", "axis", "variable", "alpha", "factor")
    frames = io.load(sources, **{name: getattr(args, name) for name in reading})
    if frames.doubt and args.axis is None:
        raise ValueError(frames.doubt)
    if page and (frames.sensor or args.bayer):
        raise ValueError("--report does not apply to raw files or Bayer frames")
    check_reference(args.reference, len(frames.names))
    options.check_psf(args.psf, min(frames.values.shape[1:3]))
    result, doubts = _resolve(frames, args, describe(sources))
    picture, like = camera.finish(result.image, frames, args)
    saved = io.write_picture(
        output,
        picture,
        like=like,
        profile=frames.profile,
        unit=frames.unit,
        force=args.force,
    )
    if page:
        srlib.write_report(
            page,
            result,
            names=[Path(name).name for name in frames.names],
            command=args.line,
            doubts=doubts,
            gamma=args.gamma or 1.0,
            force=args.force,
        )
    if not args.quiet:
        print(_summary(sources, frames, result, args))
        h, w = result.image.shape[:2]
        seconds = time.perf_counter() - start
        print(f"wrote      {output}: {w}x{h}, {saved.dtype}, in {seconds:.1f} s")
        if page:
            print(f"report     {page}")
        if saved.clipped:
            print(
                f"clipped    {100 * saved.clipped:.2g}% of the values to fit "
                f"{saved.dtype}; --float keeps them"
            )


def _resolve(
    frames: io.Frames, args: argparse.Namespace, where: str
) -> tuple[srlib.Result, list[str]]:
    """Call the library, and put file names to the frames that it speaks of."""
    try:
        with warnings.catch_warnings(record=True) as caught:
            result = camera.resolve(
                frames,
                args,
                psf=args.psf,
                noise=args.noise,
                motion=args.motion,
                reference=args.reference,
                progress=not args.quiet and sys.stderr.isatty(),
            )
    except ValueError as error:
        raise ValueError(f"{where}: {_named(str(error), frames.names)}") from error
    doubts = [_named(str(warning.message), frames.names) for warning in caught]
    for message, warning in zip(doubts, caught):
        warnings.warn(message, warning.category, stacklevel=1)
    return result, list(dict.fromkeys(doubts))


def _named(message: str, names: list[str]) -> str:
    """Turn "frames 3 and 5" into "frames 3 (d.png) and 5 (f.png)"."""

    def one(number: re.Match[str]) -> str:
        k = int(number[0])
        return f"{k} ({Path(names[k]).name})" if k < len(names) else number[0]

    index = r"\d+\b(?![.,]?\d|%)"
    mention = rf"\b[Ff]rame {index}|\b[Ff]rames \[?{index}(?:(?:,| and|, and) {index})*"
    return re.sub(mention, lambda found: re.sub(r"\d+", one, found[0]), message)


def _summary(
    sources: io.Sources,
    frames: io.Frames,
    result: srlib.Result,
    args: argparse.Namespace,
) -> str:
    values = frames.values
    n, h, w = values.shape[:3]
    pattern = frames.sensor.pattern if frames.sensor else args.bayer
    kind = f"{pattern} mosaic" if pattern else "colour" if values.ndim == 4 else "grey"
    kind += f", {values.dtype}"
    unit = "in linear light" if args.gamma else frames.unit or "grey levels"
    if np.ma.is_masked(values):
        kind += f", {100 * np.ma.count_masked(values) / values.size:.2g}% masked"
    largest = np.hypot(*result.motion.shifts.T).max()
    rows = [("read", f"{n} frame{'s' * (n > 1)} of {w}x{h}, {kind}")]
    for paths, why in (
        (sources.results, "made by srlib"),
        (sources.unknown, "unknown file type"),
    ):
        if paths:
            more = f" and {len(paths) - 3} more" if len(paths) > 3 else ""
            listed = ", ".join(path.name for path in paths[:3])
            rows.append(("skipped", f"{listed}{more} ({why})"))
    rows += [
        ("reference", frames.names[args.reference]),
        (
            "motion",
            f"{result.motion.model}, with shifts of up to {largest:.2f} frame pixels",
        ),
        ("noise", f"{result.noise:.3g} {unit}"),
    ]
    if result.psf is not None:
        rows.append(("blur", f"{result.psf:.2g} frame pixels"))
    if result.verdict:
        rows += zip(("verdict", "", ""), result.verdict.findings.values())
    return "\n".join(f"{label:<11}{text}" for label, text in rows)


def _ordered(names: list[str]) -> list[str]:
    """Undo a shell's order, in which frame10 comes before frame2. Keep any other."""
    letters = [re.sub(r"[\W_]", "", name).casefold() for name in names]
    if all(names) and (names == sorted(names) or letters == sorted(letters)):
        return [str(path) for path in natural(map(Path, names))]
    return names
