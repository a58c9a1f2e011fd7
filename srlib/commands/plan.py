"""``srlib plan``: advice on a capture, from the Cramér-Rao bounds."""

import argparse
import textwrap

import numpy as np

import srlib
from srlib import bounds
from srlib._arrays import Array, check_count, check_size


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Describe the ``plan`` subcommand to its parser."""
    parser.description = (
        "Plan a capture from the Cramér-Rao bounds for shifted frames. "
        "Noise, target and contrast are in grey levels, on any one scale."
    )
    add = parser.add_argument
    add("--noise", type=float, required=True, help="standard deviation in one frame")
    add("--factor", type=int, default=2, help="output pixels per frame pixel (2)")
    add("--target", type=float, help="RMS error wanted before deblurring (the noise)")
    add("--probability", type=float, default=0.95, help="of meeting the target (0.95)")
    add("--frames", type=int, help="plan for this many frames (as many as are needed)")
    add("--picture", metavar="FILE", help="a typical picture, at the output's size")
    add = parser.add_argument_group("for the largest useful factor").add_argument
    add("--contrast", type=float, help="the scene's standard deviation (the picture's)")
    add("--blur", type=float, default=0, help="Gaussian sigma in frame pixels (0)")
    add("--fill", type=float, default=1, help="share of a pixel that sees light (1)")
    add("--pitch", type=float, help="pixel pitch in micrometres, for diffraction")
    add("--f-number", type=float, help="the lens's f-number, for diffraction")
    add("--wavelength", type=float, default=0.55, help="in micrometres (0.55)")
    parser.set_defaults(run=run)


def run(args: argparse.Namespace) -> None:
    """Print the advice. Nothing is printed if any argument is bad."""
    factor, cutoff = check_count(args.factor, "--factor"), _cutoff(args)
    check_size(args.noise, "--noise")
    picture = None if args.picture is None else _read(args.picture, factor)
    sections = []
    if args.frames is None or args.target is not None:
        needed, text = _frames(args, picture)
        sections.append(text)
    n = needed if args.frames is None else check_count(args.frames, "--frames")
    sections += [_shifts(n, args, picture), _factor(n, args, picture, cutoff)]
    print("\n\n".join([*sections, _paragraph(_CAVEAT)]))


_CAVEAT = (
    "These are best cases, for pure shifts and white noise. Errors are those of the "
    "fused picture, and deblurring raises them."
)


def _frames(args: argparse.Namespace, picture: Array | None) -> tuple[int, str]:
    target = args.noise if args.target is None else args.target
    if not 0 < args.probability <= 0.999:
        raise ValueError(f"--probability must be in (0, 0.999], not {args.probability}")
    sets = max(round(10 / (1 - args.probability)), 200)
    how = {"probability": args.probability, "image": picture, "sets": sets, "rng": 0}
    plan = bounds.frames_needed(target, args.factor, args.noise, **how)
    return plan.frames, (
        f"Frames for an error of {target:g} at factor {args.factor}, "
        f"with noise {args.noise:g}\n"
        f"  random motion:     {plan.frames} "
        f"(enough in {plan.probability:.1%} of {sets} simulated bursts)\n"
        f"  controlled motion: {plan.frames_controlled}"
    )


def _shifts(n: int, args: argparse.Namespace, picture: Array | None) -> str:
    title, count = f"With {_count(n)} at factor {args.factor}", args.factor**2
    if n <= count and count > 1:
        return f"{title}\n" + _paragraph(
            f"Too few: {count} are needed if the shifts are known exactly, and "
            f"{count + 1} if they must be measured from the frames.",
            indent="  ",
        )
    best = bounds.best_shifts(n, args.factor)
    sets = np.concatenate([best[None], bounds.random_motion(200, n, rng=0)])
    if picture is None:
        errors, motion = bounds.known_motion(sets, args.factor, args.noise), ""
    else:
        bound = bounds.cramer_rao(picture, sets, args.factor, args.noise)
        if bound.reason[0]:
            raise ValueError(f"{args.picture} cannot be registered: {bound.reason[0]}")
        errors = bound.rmse
        precision = bound.motion_rmse[0]
        motion = f"  shifts can be measured to {precision:.2g} frame pixels\n" * (n > 1)
    typical, bad = np.quantile(errors[1:], [0.5, 0.95], method="higher")
    pairs = "  ".join(f"({dy:.3f},{dx:.3f})" for dy, dx in best)
    return (
        f"{title}\n"
        f"  error with random shifts:   {typical:.3g} "
        f"(1 burst in 20 is worse than {bad:.3g})\n"
        f"  error with the best shifts: {errors[0]:.3g}\n{motion}"
        "  the best shifts, (dy,dx) in frame pixels; whole pixels may be added:\n"
        + _paragraph(pairs, indent="    ")
    )


def _factor(
    n: int, args: argparse.Namespace, picture: Array | None, cutoff: float | None
) -> str:
    if args.contrast is None and picture is None:
        return "For the largest useful factor, give --contrast or --picture."
    contrast = np.asarray(picture).std() if args.contrast is None else args.contrast
    optics = {"blur": args.blur, "cutoff": cutoff, "fill": args.fill}
    plan = bounds.useful_factor(n, args.noise, contrast, **optics)
    beyond = plan.factor + 1
    limit = {
        "frames": f"factor {beyond} needs at least {beyond**2 + 1} frames",
        "blur and noise": f"blur and noise hide most of what factor {beyond} adds",
        "search": "no higher factor was tried",
    }[plan.limit]
    lines = [f"Largest useful factor for {_count(n)}: {plan.factor} ({limit})"]
    if cutoff is not None:
        lines.append(
            f"  diffraction leaves nothing for factors above {np.ceil(2 * cutoff):g}"
        )
    lines.append("  factor  share of its new detail that clears the noise")
    shown = [item for item in plan.recovered.items() if item[0] <= beyond + 1]
    return "\n".join(lines + [f"  {factor:6}  {part:4.0%}" for factor, part in shown])


def _cutoff(args: argparse.Namespace) -> float | None:
    if args.pitch is None and args.f_number is None:
        return None
    given = (args.pitch, args.f_number, args.wavelength)
    if not all(value is not None and 0 < value < np.inf for value in given):
        raise ValueError(
            "diffraction needs --pitch, --f-number and --wavelength, all above 0"
        )
    return args.pitch / (args.wavelength * args.f_number)


def _read(path: str, factor: int) -> Array:
    """The file's first picture, in grey, cropped to a multiple of the factor."""
    picture = np.ma.asarray(srlib.read_frames(path)[0]).astype(float)
    grey = picture.mean(axis=-1) if picture.ndim == 3 else picture
    h, w = (size - size % factor for size in grey.shape)
    return np.ma.filled(grey, grey.mean())[:h, :w]


def _count(n: int) -> str:
    return "1 frame" if n == 1 else f"{n} frames"


def _paragraph(text: str, indent: str = "") -> str:
    return textwrap.fill(text, 80, initial_indent=indent, subsequent_indent=indent)
