"""Files as people save them must read to the values that went in, or say why not."""

import logging
import sys
import tracemalloc
from fractions import Fraction

import av
import imagecodecs
import numpy as np
import pytest
import scipy.io
import tifffile
from astropy.io import fits
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image, ImageCms, ImageOps

from srlib import io, read_frames
from srlib.io.recording import write_video


def noise(*shape, dtype=np.uint8):
    top = np.iinfo(dtype).max if np.dtype(dtype).kind in "iu" else 1
    return (np.random.default_rng(shape).random(shape) * top).astype(dtype)


def save_png(path, picture):
    path.write_bytes(imagecodecs.png_encode(np.ascontiguousarray(picture)))
    return path


def save_folder(folder, frames):
    folder.mkdir(exist_ok=True)
    return [save_png(folder / f"f{k}.png", frame) for k, frame in enumerate(frames)]


def save_video(path, frames, codec="ffv1", pixels="bgr0", given="rgb24", **settings):
    turn, options = settings.pop("turn", None), settings.pop("options", None)
    with av.open(str(path), "w", options=options) as file:
        stream = file.add_stream(codec, rate=Fraction(30000, 1001))
        stream.cctx.height, stream.cctx.width = frames[0].shape[:2]
        stream.cctx.pix_fmt = pixels
        for name, value in settings.items():
            setattr(stream.cctx, name, value)
        if turn:
            stream.set_display_rotation(turn[0], hflip=turn[1])
        for frame in frames:
            file.mux(stream.encode(av.VideoFrame.from_ndarray(frame, format=given)))
        file.mux(stream.encode())
    return path


def save_animation(path, frames, **options):
    first, *others = map(Image.fromarray, frames)
    first.save(path, save_all=True, append_images=others, **options)


def save_extensions(path, frames):
    images = [fits.ImageHDU(frame, name="SCI", ver=k) for k, frame in enumerate(frames)]
    fits.HDUList([fits.PrimaryHDU(), *images]).writeto(path)


def save_pages(path, frames, **options):
    with tifffile.TiffWriter(path) as file:
        for frame in frames:
            file.write(frame, metadata=None, **options)


def same(found, expected):
    assert type(found) is np.ndarray
    assert_array_equal(found, expected, strict=True)


STACKS = {
    "a.npy": np.save,
    "a.mat": lambda p, x: scipy.io.savemat(p, {"x": np.moveaxis(x, 0, -1), "fps": 8}),
    "a.tif": tifffile.imwrite,
    "pages.tif": save_pages,
    "lzw.tif": lambda p, x: save_pages(p, x, compression="lzw"),
    "big-endian.tif": lambda p, x: tifffile.imwrite(p, x, byteorder=">"),
    "imagej.tif": lambda p, x: tifffile.imwrite(p, x, imagej=True),
    "one-header.tif": lambda p, x: tifffile.imwrite(p, x, imagej=True, truncate=True),
    "a.ome.tif": tifffile.imwrite,
    "a.fits": fits.writeto,
    "a.fits.gz": fits.writeto,
    "extensions.fits": save_extensions,
    "a.gif": save_animation,
    "a.png": save_animation,
    "a.webp": lambda p, x: save_animation(p, x, lossless=True),
    "a.mkv": lambda p, x: save_video(p, x, "ffv1", "gray", "gray"),
    "a.avi": lambda p, x: save_video(p, x, "rawvideo", "bgr24", "gray"),
    "a.mov": lambda p, x: save_video(
        p, x, "png", "rgb24", "gray", options={"movflags": "faststart"}
    ),
}


# Stacks


@pytest.mark.parametrize("name", STACKS)
def test_every_kind_of_stack_gives_the_same_array(tmp_path, name):
    frames, path = noise(6, 20, 28), tmp_path / name
    STACKS[name](path, frames)
    same(read_frames(path), frames)
    part = read_frames(str(path), frames=slice(1, 6, 2), crop=np.s_[2:12, -9:])
    same(part, frames[1::2, 2:12, -9:])


@pytest.mark.parametrize("name", STACKS)
def test_a_stack_that_is_cut_short_is_never_read_as_a_shorter_one(tmp_path, name):
    frames, path = noise(6, 40, 48), tmp_path / name
    STACKS[name](path, frames)
    whole = path.read_bytes()
    for share in np.linspace(0, 0.93, 14):
        path.write_bytes(whole[: int(share * len(whole))])
        try:
            found = read_frames(path)
        except ValueError as error:
            assert name in str(error)
        else:  # only padding or an index was lost
            same(found, frames)


@pytest.mark.parametrize("kind", ["png", "jpg", "bmp", "tif"])
def test_a_picture_that_is_cut_short_is_named(tmp_path, kind):
    for name in "abc":
        Image.fromarray(noise(40, 48)).save(tmp_path / f"{name}.{kind}")
    path = tmp_path / f"b.{kind}"
    path.write_bytes(path.read_bytes()[:900])
    with pytest.raises(ValueError, match=rf"b\.{kind}.*cut short"):
        read_frames(tmp_path)


@pytest.mark.parametrize(
    ("suffix", "shape", "order"),
    [
        ("npy", (100, 16, 16), (0, 1, 2)),
        ("npy", (20, 12, 30), (0, 1, 2)),
        ("npy", (3, 12, 30), (0, 1, 2)),
        ("npy", (16, 16, 6), (2, 0, 1)),
        ("npy", (6, 12, 16, 3), (0, 1, 2, 3)),
        ("npy", (6, 3, 12, 16), (0, 2, 3, 1)),
        ("mat", (16, 16, 100), (2, 0, 1)),
        ("mat", (6, 16, 16), (0, 1, 2)),
        ("mat", (12, 16, 3, 4), (3, 0, 1, 2)),
        ("mat", (6, 12, 16, 3), (0, 1, 2, 3)),
        ("npy", (30, 20, 10), None),
        ("npy", (16, 16, 16), None),
        ("npy", (12, 16, 3), None),
        ("mat", (10, 20, 30), None),
        ("fits", (3, 12, 16), None),
    ],
)
def test_the_stack_axis_is_found_or_asked_for(tmp_path, suffix, shape, order):
    array, path = noise(*shape), tmp_path / f"a.{suffix}"
    if suffix == "mat":
        scipy.io.savemat(path, {"x": array})
    else:
        STACKS[path.name](path, array)
    if order:
        same(read_frames(path), array.transpose(order))
    else:
        with pytest.raises(ValueError, match=rf"a\.{suffix}.*ambiguous.*--axis"):
            read_frames(path)
        same(read_frames(path, axis=0), array)
        same(read_frames(path, axis=-1), np.moveaxis(array, -1, 0))


def test_three_planes_are_colour_when_each_file_is_a_frame(tmp_path):
    frames = noise(2, 12, 16, 3)
    for k, frame in enumerate(frames):
        np.save(tmp_path / f"{k}.npy", frame)
        fits.writeto(tmp_path / f"{k}.fits", np.moveaxis(frame, -1, 0))
    same(read_frames(tmp_path / "*.npy"), frames)
    same(read_frames(tmp_path / "*.fits"), frames)


def test_a_mat_file_with_two_stacks_needs_a_name(tmp_path):
    stack, path = noise(12, 16, 5), tmp_path / "a.mat"
    scipy.io.savemat(path, {"dark": 0 * stack, "light": stack})
    with pytest.raises(ValueError, match=r"dark.*light.*--variable"):
        read_frames(path)
    same(read_frames(path, variable="light"), np.moveaxis(stack, -1, 0))
    path.write_bytes(b"MATLAB 7.3".ljust(124) + b"\0\2IM" + bytes(400))
    with pytest.raises(ValueError, match="again with -v7"):
        read_frames(path)


@pytest.mark.parametrize("array", [np.zeros(9), np.zeros((9, 9), complex), [[None]]])
def test_arrays_that_are_not_pictures_are_refused(tmp_path, array):
    np.save(tmp_path / "a.npy", array)
    with pytest.raises(ValueError, match=r"a\.npy"):
        read_frames(tmp_path)


# Pictures


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16])
@pytest.mark.parametrize("channels", [(), (3,)])
def test_png_keeps_its_bits(tmp_path, dtype, channels):
    frames = noise(3, 9, 11, *channels, dtype=dtype)
    save_folder(tmp_path, frames)
    same(read_frames(tmp_path), frames)


@pytest.mark.parametrize("kind", ["png", "jpg", "tif", "webp"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_pictures_are_turned_upright(tmp_path, kind, orientation):
    path, plain, exif = tmp_path / f"a.{kind}", tmp_path / f"b.{kind}", Image.Exif()
    exif[274] = orientation
    Image.fromarray(noise(12, 20, 3)).save(path, exif=exif)
    Image.fromarray(noise(12, 20, 3)).save(plain)
    with Image.open(plain) as stored:
        expected = stored.convert("RGB")
    expected.getexif()[274] = orientation
    same(read_frames(path)[0], np.asarray(ImageOps.exif_transpose(expected)))


@pytest.mark.parametrize(
    ("name", "mode"),
    [(f"a.{kind}", "P") for kind in ("png", "tif", "gif", "bmp")]
    + [("a.tif", "CMYK"), ("a.jpg", "CMYK"), ("a.tif", "1"), ("a.png", "1")],
)
def test_indirect_colours_read_as_they_are_shown(tmp_path, name, mode):
    image = Image.frombytes("CMYK", (16, 12), noise(12, 16, 4).tobytes())
    image = image if mode == "CMYK" else image.convert("RGB").convert(mode)
    image.save(tmp_path / name)
    with Image.open(tmp_path / name) as saved:
        shown = np.asarray(saved.convert("L" if mode == "1" else "RGB"))
    found = read_frames(tmp_path / name)[0]
    assert found.dtype == np.uint8
    assert_allclose(found, shown.astype(int), atol=int(mode == "CMYK"))


def test_a_phone_jpeg_gives_only_its_main_picture(tmp_path):
    save_animation(tmp_path / "a.jpg", [noise(16, 24), noise(8, 12)], format="MPO")
    save_animation(tmp_path / "b.mpo", noise(2, 16, 24))
    assert read_frames(tmp_path / "a.jpg").shape == (1, 16, 24)
    assert read_frames(tmp_path / "b.mpo").shape == (2, 16, 24)


def test_tiff_layouts(tmp_path):
    colour, path = noise(5, 12, 16, 3, dtype=np.uint16), tmp_path / "a.tif"
    planes, grey = np.moveaxis(colour, -1, 1), colour[..., 0]
    tifffile.imwrite(path, planes, photometric="rgb", planarconfig="separate")
    same(read_frames(path), colour)
    tifffile.imwrite(path, planes, imagej=True, metadata={"axes": "TCYX"})
    same(read_frames(path), colour)
    tifffile.imwrite(path, grey, photometric="miniswhite")
    same(read_frames(path), 65535 - grey)
    tifffile.imwrite(path, grey[0])
    tifffile.imwrite(path, grey[0, ::2, ::2], append=True, subfiletype=1)
    same(read_frames(path), grey[:1])
    tifffile.imwrite(path, planes, imagej=True, metadata={"axes": "TZYX"})
    with pytest.raises(ValueError, match=r"TZYX.*more than one burst"):
        read_frames(path)
    save_pages(path, [grey[0], grey[1], grey[2, :8]])
    with pytest.raises(ValueError, match=r"a\.tif\[2\] is 16x8, but .*\[0\] is 16x12"):
        read_frames(path)
    same(read_frames(path, frames=range(2)), grey[:2])


def test_fits_scaling_and_compression(tmp_path):
    counts, path = noise(12, 16, dtype=np.uint16), tmp_path / "a.fits"
    fits.writeto(path, counts)
    assert fits.getheader(path)["BZERO"] == 32768
    same(read_frames(path)[0], counts)
    fits.CompImageHDU(counts).writeto(path, overwrite=True)
    same(read_frames(path)[0], counts)
    hdu = fits.PrimaryHDU(stored := (counts // 4).astype(np.int16))
    hdu.header.update(BSCALE=0.25, BZERO=-100)
    hdu.writeto(path, overwrite=True)
    assert_array_equal(read_frames(path)[0], stored * 0.25 - 100)


def test_fits_extensions_that_are_not_frames(tmp_path):
    frame, path = noise(12, 16, dtype=np.int16), tmp_path / "a.fits"
    flags = (frame > 30000).astype(np.int16)
    named = {"SCI": frame, "ERR": frame // 9, "DQ": flags}
    images = [fits.ImageHDU(data, name=name) for name, data in named.items()]
    fits.HDUList([fits.PrimaryHDU(), *images]).writeto(path)
    found = read_frames(path)
    assert_array_equal(found.data, [frame])
    assert_array_equal(found.mask, [flags])
    images[0].name, images[1].name = "RED", "BLUE"
    fits.HDUList([fits.PrimaryHDU(), *images[:2]]).writeto(path, overwrite=True)
    with pytest.raises(ValueError, match=r"RED, BLUE.*--variable"):
        read_frames(path)
    same(read_frames(path, variable="blue")[0], frame // 9)


# Bad pixels


@pytest.mark.parametrize("channels", [2, 4])
def test_alpha_is_a_mask_only_where_it_is_clear(tmp_path, channels):
    frames = noise(3, 9, 11, channels, dtype=np.uint16)
    frames[..., -1] = 65535
    values = frames[..., 0] if channels == 2 else frames[..., :3]
    save_folder(tmp_path, frames)
    same(read_frames(tmp_path), values)
    frames[1, 2, 3:5, -1] = 0, 30000
    save_folder(tmp_path, frames)
    found, bad = read_frames(tmp_path), np.zeros(values.shape, bool)
    bad[1, 2, 3] = True
    same(found.data, values)
    same(found.mask, bad)
    same(read_frames(tmp_path, alpha="ignore"), values)


def test_alpha_that_is_a_measurement_is_not_dropped(tmp_path):
    planes = 512 + noise(2, 9, 11, 4, dtype=np.uint16) // 8
    save_folder(tmp_path, planes)
    with pytest.raises(ValueError, match=r"f0\.png.*alpha='data'"):
        read_frames(tmp_path)
    same(read_frames(tmp_path, alpha="data"), planes)


@pytest.mark.parametrize("how", ["nan", "blank", "unsigned", "scaled", "no-data"])
def test_missing_values_are_masked(tmp_path, how):
    frame = noise(12, 16).astype(np.int16)
    frame[3, 4] = -999
    if how == "nan":
        np.save(tmp_path / "a.npy", np.where(frame < 0, np.nan, frame))
    elif how == "no-data":
        tifffile.imwrite(tmp_path / "a.tif", frame, extratags=[(42113, 2, 0, "-999")])
    else:
        hdu = fits.PrimaryHDU(frame)
        cards = {"unsigned": {"BZERO": 32768}, "scaled": {"BSCALE": 0.1, "BZERO": 7}}
        hdu.header.update(BLANK=-999, **cards.get(how, {}))
        hdu.writeto(tmp_path / "a.fits")
    same(read_frames(tmp_path).mask[0], frame < 0)


# Folders


def test_a_real_folder(tmp_path):
    folder, frames = tmp_path / "été [2] (copy)", noise(4, 9, 11)
    (folder / "old.png").mkdir(parents=True)
    names = ["Frame é 1.png", "frame é 2.PNG", "FRAME é 10.png", "frame é 11.Png"]
    paths = [save_png(folder / name, frame) for name, frame in zip(names, frames)]
    for name in ("Thumbs.db", "._frame é 2.PNG", ".DS_Store", "notes.txt", "a.heic"):
        (folder / name).write_text("not a picture")
    for source in (folder, str(folder), f"{folder}/*", folder / "*.[pP]*", iter(paths)):
        same(read_frames(source), frames)
    same(read_frames([*paths[::-1], folder / "notes.txt"]), frames[::-1])
    assert io.find(folder).unknown == [folder / "a.heic"]
    with pytest.raises(ValueError, match=r"a\.heic: unknown file type"):
        read_frames([*paths, folder / "a.heic"])


def test_no_frames(tmp_path):
    for source in (tmp_path, [], "", np.zeros((2, 8, 8)), None):
        with pytest.raises(ValueError, match=r"no frames in|from a path"):
            read_frames(source)
    for source in (tmp_path / "nowhere", tmp_path / "*.png"):
        with pytest.raises(FileNotFoundError, match=tmp_path.name):
            read_frames(source)


@pytest.mark.parametrize(
    ("odd", "cause"),
    [
        (noise(9, 12), r"size: .*f2\.png is 12x9, but .*f0\.png is 11x9"),
        (noise(9, 11, dtype=np.uint16), r"bit depth: .*f2\.png is uint16, but .*f0"),
        (noise(9, 11, 3), r"colour: .*f0\.png is grey, but .*f2\.png is colour"),
    ],
)
def test_frames_that_disagree_are_named(tmp_path, odd, cause):
    save_folder(tmp_path, [*noise(2, 9, 11), odd])
    with pytest.raises(ValueError, match=cause):
        read_frames(tmp_path)


def test_grey_is_grey_however_it_was_saved(tmp_path):
    grey = noise(3, 40, 11)
    colour = np.stack([grey] * 3, axis=-1)
    save_folder(tmp_path, [grey[0], *colour[1:]])
    same(read_frames(tmp_path), grey)
    colour[2, 7, 5, 2] ^= 1
    save_folder(tmp_path, colour)
    same(read_frames(tmp_path), colour)


@pytest.fixture(scope="module")
def mixed(tmp_path_factory):
    folder, frames = tmp_path_factory.mktemp("mixed"), noise(12, 20, 28)
    np.save(folder / "a.npy", frames[:5])
    save_png(folder / "b.png", frames[5])
    STACKS["a.avi"](folder / "c.avi", frames[6:])
    names = [f"a.npy[{k}]" for k in range(5)] + ["b.png"]
    names += [f"c.avi[{k}]" for k in range(6)]
    return folder, frames, [str(folder / name) for name in names]


@given(*[st.none() | st.integers(-14, 14)] * 2, st.integers(1, 7))
def test_a_range_runs_across_files_as_a_slice_would(mixed, start, stop, step):
    (folder, frames, names), span = mixed, slice(start, stop, step)
    if names[span]:
        found = io.load(io.find(folder), frames=span)
        same(found.values, frames[span])
        assert found.names == names[span]
    else:
        with pytest.raises(ValueError, match="no frames in the range"):
            read_frames(folder, frames=span)


@pytest.mark.parametrize(
    "options",
    [
        {"crop": np.s_[:21, :]},
        {"crop": np.s_[5:5, :]},
        {"crop": (0, 0, 8, 8)},
        {"frames": 3},
        {"frames": slice(None, None, -1)},
        {"axis": 3},
        {"alpha": True},
    ],
)
def test_bad_options_are_named(mixed, options):
    with pytest.raises(ValueError, match=next(iter(options))):
        read_frames(mixed[0], **options)


def test_too_much_is_refused_before_decoding(tmp_path, monkeypatch):
    Image.new("1", (4000, 3000)).save(path := tmp_path / "a.png")
    monkeypatch.setattr(imagecodecs, "png_decode", None)
    with pytest.raises(ValueError, match=r"a\.png.*5000 frames of 4000x3000.*limit"):
        read_frames([path] * 5000)
    Image.new("1", (20000, 10000)).save(path)
    with pytest.raises(ValueError, match=r"a\.png is too large"):
        read_frames(path, crop=np.s_[:9, :9])


def test_libraries_keep_their_remarks_to_themselves(tmp_path, caplog):
    path = save_png(tmp_path / "a.png", frame := noise(9, 11))
    whole = path.read_bytes()  # a comment with a bad checksum, which libpng reports
    path.write_bytes(whole[:-12] + b"\0\0\0\3tEXta\0b\0\0\0\0" + whole[-12:])
    same(read_frames(path)[0], frame)
    assert not caplog.records and not logging.getLogger("imagecodecs").filters


@pytest.mark.parametrize(
    ("name", "module", "extra"),
    [("a.avi", "av", "video"), ("a.fits", "astropy.io.fits", "fits")],
)
def test_a_missing_extra_is_named(tmp_path, monkeypatch, name, module, extra):
    STACKS[name](tmp_path / name, noise(2, 20, 28))
    monkeypatch.setitem(sys.modules, module, None)
    with pytest.raises(ImportError, match=rf'{name}.*pip install "srlib\[{extra}\]"'):
        read_frames(tmp_path)


# Video


@pytest.mark.parametrize("mirror", [False, True])
@pytest.mark.parametrize("turns", range(4))
def test_video_is_turned_upright(tmp_path, turns, mirror):
    frames, path = noise(2, 16, 24, 3), tmp_path / "a.mov"
    save_video(path, frames, "png", "rgb24", turn=(90 * turns, mirror))
    turned = np.rot90(frames, turns, axes=(1, 2))
    same(read_frames(path), turned[:, :, ::-1] if mirror else turned)


@pytest.mark.parametrize(
    ("bits", "space", "full", "red", "blue"),
    [
        (8, 1, False, 0.2126, 0.0722),
        (8, 5, True, 0.299, 0.114),
        (10, 9, False, 0.2627, 0.0593),
    ],
)
def test_video_colour_follows_its_standard(tmp_path, bits, space, full, red, blue):
    colour, path = np.array([0.8, 0.45, 0.2]), tmp_path / "a.mkv"
    luma = colour @ [red, 1 - red - blue, blue]
    u, v = (colour[2] - luma) / (2 - 2 * blue), (colour[0] - luma) / (2 - 2 * red)
    black, white, swing = (0, 255, 255) if full else (16, 219, 224)
    codes = np.array([black + white * luma, 128 + swing * u, 128 + swing * v])
    pixels, kind = ("yuv420p", "u1") if bits == 8 else ("yuv420p10le", "<u2")
    frame = av.VideoFrame(64, 32, pixels)
    frame.colorspace, frame.color_range = space, 1 + full
    for plane, code in zip(frame.planes, np.rint(codes * 2 ** (bits - 8))):
        plane.update(np.full(plane.buffer_size // int(kind[-1]), code, kind))
    with av.open(str(path), "w") as file:
        stream = file.add_stream("ffv1", rate=8, width=64, height=32, pix_fmt=pixels)
        stream.cctx.colorspace = space
        stream.cctx.color_range = 1 + full
        file.mux(stream.encode(frame) + stream.encode())
    found = read_frames(path)
    assert found.dtype == kind
    assert abs(found / np.iinfo(kind).max - colour).max() < 0.006


def test_a_video_whose_tags_are_not_utf8_is_read(tmp_path):
    frames = noise(3, 16, 16)
    path = save_video(tmp_path / "a.avi", frames, "ffv1", "gray", "gray")
    assert b"Lavf" in path.read_bytes()
    path.write_bytes(path.read_bytes().replace(b"Lavf", "café".encode("latin-1")))
    same(read_frames(path), frames)


@pytest.mark.parametrize("pixels", ["rgba64be", "rgb48be"])
def test_deep_video_keeps_its_bits(tmp_path, pixels):
    frames = noise(2, 16, 24, 4, dtype=np.uint16)
    frames[..., 3] = 65535
    path = save_video(tmp_path / "a.mov", frames, "png", pixels, "rgba64le")
    same(read_frames(path), frames[..., :3])


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv", "a.avi", "a.mts", "12:30.mov"])
def test_reordered_frames_come_back_in_order(tmp_path, monkeypatch, name):
    levels = np.arange(20, 240, 10, dtype=np.uint8)
    frames = np.tile(levels[:, None, None, None], (1, 32, 48, 3))
    save_video(tmp_path / name, frames, "libx264", "yuv420p", max_b_frames=3)
    monkeypatch.chdir(tmp_path)
    assert_allclose(read_frames(name).mean(axis=(1, 2)), levels, atol=3)
    part = read_frames(name, frames=slice(7, 12))
    assert_allclose(part.mean(axis=(1, 2)), levels[7:12], atol=3)


def test_the_good_part_of_a_broken_clip_can_be_read(tmp_path):
    frames, path = noise(10, 40, 48), tmp_path / "a.avi"
    STACKS["a.avi"](path, frames)
    path.write_bytes(path.read_bytes()[: -5 * frames[0].size * 3])
    with pytest.raises(ValueError, match=r"cut short.*--frames :5"):
        read_frames(path)
    same(read_frames(path, frames=slice(5)), frames[:5])


def test_a_long_clip_is_never_held_whole(tmp_path):
    frames = noise(200, 48, 64, 3)
    path = save_video(tmp_path / "a.avi", frames, "rawvideo", "bgr24")
    assert io.frame_rate(path) == Fraction(30000, 1001)
    same(read_frames(path, frames=slice(-3, None)), frames[-3:])
    tracemalloc.start()
    matches = [np.array_equal(a, b) for a, b in zip(io.stream_video(path), frames)]
    read_frames(path, frames=slice(190, 193))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert matches == [True] * 200
    assert peak < frames.nbytes / 5


# Writing

OTHER_READERS = {
    "png": lambda path: imagecodecs.png_decode(path.read_bytes()),
    "tif": tifffile.imread,
    "npy": np.load,
    "fits": lambda path: np.moveaxis(x := fits.getdata(path), 0, -1 * (x.ndim == 3)),
}


@pytest.mark.parametrize("kind", OTHER_READERS)
@pytest.mark.parametrize("dtype", [np.uint8, np.uint16])
@pytest.mark.parametrize("channels", [(), (3,)])
def test_integers_are_rounded_and_clipped(tmp_path, kind, dtype, channels):
    expected, path = noise(10, 10, *channels, dtype=dtype), tmp_path / f"a.{kind}"
    expected[0, :2].T[..., :] = 0, np.iinfo(dtype).max
    image = expected - 0.4
    image[0, 0], image[0, 1] = -7, 1e5
    assert io.write_picture(path, image, like=expected).clipped == pytest.approx(0.02)
    assert_array_equal(OTHER_READERS[kind](path), expected)
    same(read_frames(path)[0], expected)


@pytest.mark.parametrize("kind", ["tif", "fits", "npy"])
@pytest.mark.parametrize("dtype", [np.int16, np.int64, np.float32, np.float64])
def test_other_types_are_kept(tmp_path, kind, dtype):
    picture, path = -noise(9, 11, dtype=dtype), tmp_path / f"a.{kind}"
    io.write_picture(path, picture.astype(float), like=picture)
    same(read_frames(path)[0], picture)


def test_png_says_how_it_stretched_what_it_cannot_hold(tmp_path):
    picture, path = 1e-6 * noise(9, 11, dtype=float) - 3e-7, tmp_path / "a.png"
    with pytest.warns(UserWarning, match="stretched over 16 bits"):
        io.write_picture(path, picture)
    with Image.open(path) as saved:
        _, _, low, _, step, _, _ = saved.info["Comment"].split()
        assert_allclose(float(low) + float(step) * np.array(saved), picture, atol=1e-11)
    counts = noise(9, 11, dtype=np.int16)  # these fit, so they keep their units
    io.write_picture(path, counts, force=True)
    assert_array_equal(read_frames(path)[0], counts)


@pytest.mark.parametrize("kind", OTHER_READERS)
def test_an_earlier_result_is_passed_over(tmp_path, kind):
    frames = noise(3, 90, 110, 3)
    paths = save_folder(tmp_path, frames)
    profile = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    io.write_picture(result := tmp_path / f"a.{kind}", frames[0], profile=profile)
    for source in (tmp_path, tmp_path / "*", [result, *paths]):
        same(read_frames(source), frames)
    kept = io.load(io.find(result)).profile
    assert kept == (profile if kind in ("png", "tif") else None)


@pytest.mark.parametrize("fault", [KeyboardInterrupt(), OSError(28, "No space left")])
def test_a_failed_write_leaves_the_old_file_and_no_other(tmp_path, monkeypatch, fault):
    def fail(descriptor):
        raise fault

    (path := tmp_path / "a.png").write_text("old")
    monkeypatch.setattr("os.fsync", fail)
    with pytest.raises(type(fault)):
        io.write_picture(path, noise(9, 11), force=True)
    assert list(tmp_path.iterdir()) == [path] and path.read_text() == "old"


@pytest.mark.parametrize("compression", [None, "zlib"])
@pytest.mark.parametrize(
    "shape",
    [
        (1, 24, 32),
        (24, 32, 1),
        (1, 24, 32, 3),
        (5, 24, 32, 1),
        (5, 1, 24, 32),
        (1, 5, 24, 32),
        (1, 5, 1, 24, 32, 3),
    ],
)
def test_tiff_axes_of_length_one_are_passed_over(tmp_path, shape, compression):
    array = noise(*shape)
    tifffile.imwrite(tmp_path / "a.tif", array, compression=compression)
    wanted = array.reshape(-1, 24, 32, *[3] * (shape[-1] == 3))
    assert_array_equal(read_frames(tmp_path / "a.tif"), wanted, strict=True)


@pytest.mark.parametrize("count", [2, 12])
def test_each_tiff_page_has_its_own_orientation(tmp_path, count):
    frames = noise(count, 24, 32)
    with tifffile.TiffWriter(tmp_path / "a.tif") as file:
        for k, frame in enumerate(frames):
            stored, turn = (frame[::-1, ::-1], 3) if k % 2 else (frame, 1)
            file.write(stored, metadata=None, extratags=[(274, "H", 1, turn)])
    assert_array_equal(read_frames(tmp_path / "a.tif"), frames)


def test_white_is_zero_beside_alpha_and_missing_values(tmp_path):
    path, grey = tmp_path / "a.tif", noise(24, 32)
    pair, white = np.dstack([grey, 0 * grey + 255]), {"photometric": "miniswhite"}
    tifffile.imwrite(path, pair, extrasamples=["unassalpha"], **white)
    assert_array_equal(read_frames(path)[0], 255 - grey)
    tifffile.imwrite(path, grey, extratags=[(42113, "s", 0, str(grey[0, 0]))], **white)
    assert_array_equal(read_frames(path)[0].mask, grey == grey[0, 0])


@pytest.mark.parametrize(("text", "count"), [("-0,5", 24), ("", 0)])
def test_odd_no_data_tags_are_not_damage(tmp_path, text, count):
    tags = [(42113, "s", 0, text)]
    tifffile.imwrite(tmp_path / "a.tif", 0.5 - np.eye(24), extratags=tags)
    assert np.ma.count_masked(read_frames(tmp_path / "a.tif")) == count


def test_the_still_before_a_png_animation_is_not_a_frame(tmp_path):
    frames = noise(4, 24, 32, 3)
    save_animation(tmp_path / "a.png", frames, default_image=True)
    assert_array_equal(read_frames(tmp_path / "a.png"), frames[1:])


def test_mat_files_mean_the_same_alone_and_together(tmp_path):
    marks, paths = noise(24, 32) > 99, [tmp_path / "a.mat", tmp_path / "b.mat"]
    for path in paths:
        scipy.io.savemat(path, {"marks": marks, "waves": marks * (1 + 1j)})
    for source in (paths, paths[0]):
        assert_array_equal(read_frames(source, variable="marks")[0], 255 * marks)
        with pytest.raises(ValueError, match="not real numbers"):
            read_frames(source, variable="waves")


def test_a_fits_unit_without_its_quotes(tmp_path):
    path = tmp_path / "a.fits"
    fits.writeto(path, noise(24, 32), fits.Header({"BUNIT": "adu"}))
    path.write_bytes(path.read_bytes().replace(b"'adu     '", b"adu       "))
    assert io.load(io.find(path)).unit == "adu"


@pytest.mark.parametrize("kind", ["mkv", "avi", "mp4", "mov"])
@pytest.mark.parametrize("shape", [(2, 24, 32), (2, 24, 32, 3)])
def test_an_earlier_video_is_passed_over(tmp_path, kind, shape):
    clip = save_video(tmp_path / "clip.avi", noise(2, 24, 32, 3))
    write_video(tmp_path / f"sharp.{kind}", noise(*shape), 25)
    assert io.find(tmp_path).files == [clip]


def test_a_stream_takes_the_same_ranges_as_a_burst(tmp_path):
    frames = noise(4, 24, 32, 3)
    clip = save_video(tmp_path / "clip.avi", frames)
    assert_array_equal(list(io.stream_video(clip, frames=range(1, 3))), frames[1:3])
    with pytest.raises(ValueError, match="must run forwards"):
        next(io.stream_video(clip, frames=slice(None, None, -1)))
