"""Which files a source stands for, and in what order."""

import glob
import os
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path

from srlib.io import arrays, pictures, raw, tiff, video
from srlib.io.pages import Options, Pages, is_result

type Name = str | os.PathLike[str]
type Source = Name | Iterable[Name]
type Decoder = Callable[[Path, Options], Pages]

_EXTENSIONS: dict[Decoder, str] = {
    pictures.png: "png apng",
    pictures.photograph: "jpg jpeg jpe jfif bmp",
    pictures.animation: "gif webp mpo",
    tiff.tiff: "tif tiff",
    arrays.fits: "fits fit fts fz fits.gz fit.gz",
    raw.raw: raw.EXTENSIONS,
    arrays.npy: "npy",
    arrays.mat: "mat",
    video.video: "avi mp4 m4v mov mkv webm mpg mpeg mts m2ts wmv 3gp y4m",
}
_DECODERS = {
    f".{extension}": decode
    for decode, extensions in _EXTENSIONS.items()
    for extension in extensions.split()
}
# What a shell's * sweeps up beside the frames. Any other named file must be readable.
_NOTES = ".txt .md .rtf .pdf .html .csv .json .xml .xmp .aae .log .ini .db .yml .yaml"
_READABLE = (
    "srlib reads PNG, JPEG, TIFF, GIF, BMP, WebP, FITS, .npy, .mat, raw and video"
)


@dataclass(frozen=True)
class Sources:
    """The files that a source stands for.

    Attributes
    ----------
    files : list of Path
        Those that hold frames, in order.
    results : list of Path
        Earlier results of srlib among them, which are passed over.
    unknown : list of Path
        Files of other types in a folder, also passed over. Hidden files and notes are
        not listed.
    """

    files: list[Path]
    results: list[Path]
    unknown: list[Path]


def find(source: Source) -> Sources:
    """List the files in a folder, glob, file or list of these, without decoding any.

    Folders and globs are put in natural order (``frame2`` before ``frame10``). A list
    keeps its own order.

    Examples
    --------
    >>> import tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     for name in ("frame10.png", "frame2.png", "notes.txt"):
    ...         Path(folder, name).touch()
    ...     [path.name for path in find(folder).files]
    ['frame2.png', 'frame10.png']
    """
    listed = isinstance(source, Iterable) and not isinstance(source, str)
    names = list(source) if isinstance(source, Iterable) and listed else [source]
    files: list[Path] = []
    others: list[Path] = []
    for name in names:
        if not isinstance(name, str | os.PathLike) or not os.fspath(name):
            what = "an empty name" if isinstance(name, str) else type(name).__name__
            raise ValueError(f"frames are read from a path or paths, not from {what}")
        path = Path(os.path.expanduser(name))
        if path.exists() and not path.is_dir():
            if len(names) > 1 and _is_clutter(path):
                continue
            if decoder(path) is None:
                raise ValueError(f"cannot read {path}: unknown file type; {_READABLE}")
            files.append(path)
            continue
        for member in natural(path.iterdir() if path.is_dir() else _matches(path)):
            if not member.name.startswith("."):
                usable = decoder(member) and not member.is_dir()
                (files if usable else others).append(member)
    if not files:
        where = ", ".join(map(str, names[:3])) or "an empty list"
        if not others:
            raise ValueError(f"no frames in {where}")
        held = ", ".join(p.name + "/" * p.is_dir() for p in others[:3])
        more = f" and {len(others) - 3} more" if len(others) > 3 else ""
        raise ValueError(f"no frames in {where}, only {held}{more}; {_READABLE}")
    results = {path for path in files if is_result(path)}
    if results == set(files):  # nothing else is there, so these were meant
        results = set()
    return Sources(
        files=[path for path in files if path not in results],
        results=natural(results),
        unknown=[path for path in others if path.is_file() and not _is_clutter(path)],
    )


def decoder(path: Path) -> Decoder | None:
    """The function that opens files with this extension."""
    both = "".join(path.suffixes[-2:]).lower()
    return _DECODERS.get(both) or _DECODERS.get(path.suffix.lower())


def natural(paths: Iterable[Path]) -> list[Path]:
    """Sort names as a person would: by their numbers, whatever their case."""
    from natsort import natsorted, ns

    return natsorted(sorted(paths), alg=ns.PATH | ns.IGNORECASE)


def _is_clutter(path: Path) -> bool:
    return path.name.startswith(".") or path.suffix.lower() in ["", *_NOTES.split()]


def _matches(pattern: Path) -> list[Path]:
    """Expand a glob. Folders that exist are taken literally, brackets and all."""
    root = next((folder for folder in pattern.parents if folder.is_dir()), Path())
    rest = str(pattern.relative_to(root))
    found = glob.glob(rest, root_dir=root, recursive=True)
    if not found:
        wild = "*" in rest or "?" in rest
        cause = "no files match" if wild else "no such file or folder:"
        raise FileNotFoundError(f"{cause} {pattern}")
    return [root / name for name in found]
