"""A damaged picture never gets a label, and a sound one is never refused or blanked."""

import io
import os
import subprocess
from pathlib import Path

import imagecodecs
import numpy as np
import pillow_heif
import png
import pytest
import tifffile
from PIL import Image, PngImagePlugin
from support import CATCLF, records, refusal, scene, view

from catclf import ImageError

pillow_heif.register_heif_opener()

GRAIN = np.random.default_rng(0).normal(0, 12, (240, 320, 3))
PHOTO = Image.fromarray((scene() + GRAIN).clip(0, 255).astype(np.uint8))
END = b"\xff\xd9"


def saved(format, picture=PHOTO, **options):
    picture.save(file := io.BytesIO(), format, **options)
    return file.getvalue()


def tiff(values, **options):
    tifffile.imwrite(file := io.BytesIO(), values, **options)
    return file.getvalue()


def tiled_heic():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(pillow_heif.options, "GRID_TILE_SIZE", 128)
        return saved("HEIF")


def dng(preview, turn=1):
    """A small preview first and then the sensor's data, as cameras lay them out."""
    light = (np.asarray(PHOTO) / 255) ** 2.2 * 65535
    rows, columns = np.indices(light.shape[:2])
    mosaic = light[rows, columns, rows % 2 + columns % 2].astype(np.uint16)
    version, pattern = (50706, "B", 4, b"\1\4\0\0"), (33422, "B", 4, b"\0\1\1\2")
    with tifffile.TiffWriter(file := io.BytesIO()) as writer:
        tags = [version, (271, "s", 0, "Maker"), (272, "s", 0, "Model"), (274, "H", 1, turn)]
        writer.write(
            np.asarray(preview),
            subfiletype=1,
            subifds=1,
            compression="jpeg",
            rowsperstrip=999,
            extratags=tags,
        )
        writer.write(mosaic, photometric="cfa", extratags=[(33421, "H", 2, (2, 2)), pattern])
    return file.getvalue()


WRITERS = {
    "jpeg": lambda: saved("JPEG"),
    "restarts": lambda: saved("JPEG", restart_marker_rows=1),
    "progressive": lambda: saved("JPEG", progressive=True),
    "png": lambda: saved("PNG"),
    "gif": lambda: saved("GIF"),
    "webp": lambda: saved("WEBP"),
    "lossless webp": lambda: saved("WEBP", lossless=True),
    "avif": lambda: saved("AVIF"),
    "heic": lambda: saved("HEIF"),
    "tiled heic": tiled_heic,
    "jxl": lambda: imagecodecs.jpegxl_encode(np.asarray(PHOTO), 90),
    "lzw tiff": lambda: saved("TIFF", compression="tiff_lzw"),
    "tiff": lambda: saved("TIFF"),
    "bmp": lambda: saved("BMP"),
    "ppm": lambda: saved("PPM"),
    "dng": lambda: dng(PHOTO.reduce(10)),
}
UNCOMPRESSED = ("tiff", "bmp", "ppm", "dng")  # where zeros are just black


@pytest.mark.parametrize("name", WRITERS)
@pytest.mark.filterwarnings("ignore")
def test_a_cut_file_gives_an_error_or_the_whole_picture(name):
    data = WRITERS[name]()
    whole, errors = view(data).astype(int), 0
    cuts = np.random.default_rng(0).integers(1, len(data), 25).tolist()
    cuts += [at for at in range(len(data)) if data[at : at + 2] == b"\xff\xda"][:12]
    for cut in [*cuts, len(data) - 1, len(data) - 2, len(data) - 100]:
        zeroed = [] if name in UNCOMPRESSED else [data[:cut].ljust(len(data), b"\0")]
        closed = [data[:cut] + END, zeroed[0] + END] if data.startswith(b"\xff\xd8") else []
        for damaged in (data[:cut], *zeroed, *closed):
            try:
                assert np.abs(view(damaged) - whole).mean() < 0.5, (cut, len(damaged), len(data))
            except ImageError:
                errors += 1
    assert errors >= 25


@pytest.mark.parametrize("options", [{}, {"progressive": True}, {"restart_marker_rows": 1}])
def test_a_jpeg_s_harmless_oddities_pass_and_hide_no_cut(options):
    data = saved("JPEG", **options)
    tables = data.index(b"\xff\xdb")
    strayed = data[:tables] + b"\1\2\3" + data[tables:]
    sound = [data[:-2], data[:-2] + bytes(5000), data + b"trailer", data[:-2] + bytes(40) + END]
    sound += [data[:-2] + b"SEF trailer \xff\xe3\xff\x80" * 20, data[:-2] + b"junk" * 9 + END]
    sound += [strayed, data.replace(b"JFIF\0\1", b"JFIF\0\7")]
    for odd in sound:
        assert np.array_equal(view(odd), view(data))
    with pytest.raises(ImageError, match="damaged or truncated"):
        view(strayed[: len(data) // 2] + END)


@pytest.mark.parametrize("mode", ["L", "RGB", "CMYK"])
@pytest.mark.parametrize("scale", [1, 2, 4, 8])
def test_a_jpeg_has_the_pixels_that_stored_models_were_trained_on(mode, scale):
    size = (141 * scale + 1, 133 * scale + 3)
    data = saved("JPEG", PHOTO.resize(size).convert(mode))
    image = Image.open(io.BytesIO(data))
    _, box = image.draft(None, (128, 128))
    assert np.array_equal(view(data), image.convert("RGB").resize((64, 64), box=box))


@pytest.mark.parametrize("format", ["JPEG", "PNG", "WEBP", "AVIF", "HEIF"])
@pytest.mark.parametrize("colour", ["black", "white"])
def test_a_blank_picture_is_not_taken_for_a_half_copy(format, colour):
    picture = Image.new("RGB", (1600, 1200), colour)
    picture.paste(PHOTO)
    for options in (
        {},
        {"lossless": True, "optimize": True, "exif": b"Exif\0\0" + b"II*\0" + bytes(900)},
    ):
        assert np.abs(view(saved(format, picture, **options)) - 1.0 * view(picture)).mean() < 2


def test_sound_files_that_decoders_stumble_on():
    history = PngImagePlugin.PngInfo()
    history.add_itxt("XML:com.adobe.xmp", "<li>an edit</li>" * 200_000, zip=True)
    commented = b"P6\n320 # wide\n240\n255\n" + PHOTO.tobytes()
    rgb = np.asarray(PHOTO)
    colours = [saved("PNG", pnginfo=history), saved("PNG")[:-12], commented]
    colours += [tiff(rgb.astype(t), photometric="rgb") for t in ("f4", "f8", "u4")]
    colours += [tiff(np.moveaxis(rgb / 255, 2, 0), photometric="rgb", planarconfig="separate")]
    colours += [imagecodecs.jpegxl_encode(rgb, lossless=True, usecontainer=c) for c in (0, 1)]
    for data in colours:
        assert np.array_equal(view(data), view(PHOTO))
    grey = np.asarray(PHOTO.convert("L"))
    greys = [grey.astype(t) for t in ("f4", "f8", "i4", "u4", "u2")]
    greys += [grey * np.float32(257), grey * np.uint32(0x01010101)]
    for values in greys:
        assert np.array_equal(view(tiff(values)), view(grey))


def test_raw_is_read_from_a_full_picture_and_never_its_thumbnail(model):
    other = scene(seed=5)
    assert np.corrcoef(view(dng(other.reduce(10))).ravel(), view(PHOTO).ravel())[0, 1] > 0.9
    assert np.abs(view(dng(other)) - 1.0 * view(other)).mean() < 3
    assert np.abs(view(dng(other, turn=6)) - 1.0 * view(other.rotate(-90, expand=True))).mean() < 3
    Path("f").mkdir()
    for name, writer in ("a.DNG", "dng"), ("b.jxl", "jxl"), ("scan 2023.05.01", "tiff"):
        Path("f", name).write_bytes(WRITERS[writer]())
    assert len(records("f")) == 3


def test_a_jpeg_xl_is_refused_from_its_header(model):
    side = "11" + f"{20_000 - 1:030b}"[::-1]
    bits = "0" + side + "100"  # not small, that height, and square
    Path("a.jxl").write_bytes(b"\xff\x0a" + int(bits[::-1], 2).to_bytes(12, "little"))
    assert "20000x20000 is over" in refusal("predict", "a.jxl")


def peak_bytes(*paths):
    """Under a small parent, since a child's peak counts its parent's."""
    code = (
        "import resource, subprocess, sys; subprocess.run(sys.argv[1:], check=True);"
        "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
    )
    command = [CATCLF.with_name("python"), "-c", code, CATCLF, "predict", *paths]
    return 1024 * int(
        subprocess.check_output(command, env=os.environ | {"CATCLF_JOBS": "16"}).split()[-1]
    )


def test_huge_files_take_16_bytes_a_pixel_and_take_turns(model):
    exif, side = Image.Exif(), 5100
    exif[0x0112] = 6
    Image.new("RGBA", (side, side), (9, 9, 9, 9)).save(
        "turned.webp", exif=exif, lossless=True, method=0
    )
    Image.new("L", (1, side * side)).save("narrow.png")
    with open("keyed.png", "wb") as file:
        writer = png.Writer(
            side, side, greyscale=False, bitdepth=16, transparent=(0, 0, 0), compression=1
        )
        writer.write_packed(file, [bytes(6 * side)] * side)
    PHOTO.save("small.png")
    floor = peak_bytes("small.png")
    for name in ("turned.webp", "narrow.png", "keyed.png"):
        assert peak_bytes(name) - floor < 16.5 * side * side, name
    assert peak_bytes(*["keyed.png"] * 8) < 1.4 * peak_bytes("keyed.png")
