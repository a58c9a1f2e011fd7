"""``srlib video``: a clip in, a sharper clip out."""

import argparse
import sys
import time
from collections.abc import Iterator
from itertools import chain
from pathlib import Path

from srlib import io
from srlib._arrays import Array, check_count
from srlib.commands import options
from srlib.io.pages import Options, decoding
from srlib.io.recording import check_video_output, write_video
from srlib.io.selection import window
from srlib.io.sources import decoder
from srlib.io.video import video
from srlib.video import sliding_window


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Describe the ``video`` subcommand to its parser."""
    parser.description = (
        "Sharpen every frame of a video with the help of its neighbours. "
        "The frame rate is kept, and the sound is not."
    )
    parser.epilog = "example: srlib video clip.mp4 -o sharp.mkv --factor 2"
    add = parser.add_argument
    add("input", metavar="INPUT", help="a video file")
    add("-o", "--output", required=True, help=".mkv or .avi (lossless), .mp4 or .mov")
    add("--force", action="store_true", help="replace OUTPUT if it exists")
    add("--quiet", action="store_true", help="print only warnings and errors")

    add = parser.add_argument_group("reconstruction").add_argument
    options.add_reconstruction(add)
    add("--radius", type=int, default=3, metavar="R", help="frames on each side (3)")

    add = parser.add_argument_group("reading").add_argument
    options.add_reading(add)
    parser.set_defaults(run=run)


def run(args: argparse.Namespace) -> None:
    """Check everything that can be checked, then stream from one file to the other."""
    from tqdm import tqdm

    start, span = time.perf_counter(), args.frames or slice(None)
    source, output = (Path(name).expanduser() for name in (args.input, args.output))
    check_count(args.factor, "--factor")
    check_count(args.radius, "--radius", 0)
    source.stat()
    if decoder(source) is not video:
        raise ValueError(f"{source} is not a video; srlib resolve takes other frames")
    check_video_output(output, inputs=[source], force=args.force)
    with decoding(source):
        sizes = video(source, Options()).sizes
    if not sizes[span]:
        raise ValueError(f"no frames in that range of {source}, which has {len(sizes)}")
    crop = window(args.crop, sizes[0], str(source))
    h, w = (part.stop - part.start for part in crop)
    options.check_psf(args.psf, min(h, w))
    rate = io.frame_rate(source) / (span.step or 1)
    stream = io.stream_video(source, frames=span)
    first = next(stream)
    settings = ("radius", "method", "psf", "motion")
    results = sliding_window(
        (frame[crop] for frame in chain([first], stream)),
        args.factor,
        **{name: getattr(args, name) for name in settings},
    )
    hidden = args.quiet or not sys.stderr.isatty()
    with tqdm(total=len(sizes[span]), unit="frame", disable=hidden) as bar:

        def pictures() -> Iterator[Array]:
            for result in results:
                yield result.image
                bar.update()

        n = write_video(output, pictures(), rate, dtype=first.dtype, force=args.force)
    if not args.quiet:
        clip = f"{n} frame{'s' * (n > 1)}"
        print(f"read       {clip} of {w}x{h}, at {float(rate):.5g} a second")
        print(
            f"wrote      {output}: {args.factor * w}x{args.factor * h}, "
            f"in {time.perf_counter() - start:.1f} s"
        )
