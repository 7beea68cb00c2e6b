"""One picture, one answer."""

import io
import resource
import struct
import zlib
from pathlib import Path
from unittest.mock import Mock

import numpy as np
import pillow_heif
import png
import pytest
import simplejpeg
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image, ImageCms, ImageOps
from support import (
    CAT,
    CATS,
    OTHERS,
    logit,
    probabilities,
    put,
    records,
    refusal,
    run,
    run_json,
    scene,
    view,
)

from catclf import ImageError
from catclf.features.sets import SETS
from catclf.inputs.items import to_item

pillow_heif.register_heif_opener()

LOSSLESS = {
    "a.png": {},
    "a.bmp": {},
    "a.ppm": {},
    "a.tif": {},
    "lzw.TIFF": {"compression": "tiff_lzw"},
    "lossless.webp": {"lossless": True},
    "pages.tif": {"save_all": True, "append_images": [scene(seed=1)]},
}
LOSSY = {
    "a.jpg": {"quality": 95},
    "progressive.JPEG": {"quality": 95, "progressive": True},
    "a.mpo": {"quality": 95, "save_all": True, "append_images": [scene(seed=1)]},
    "a.webp": {"quality": 95},
    "a.avif": {"quality": 95},
    "a.HEIC": {"quality": 95},
    "a.gif": {},
}
# What each EXIF orientation asks to be undone.
STORED = {2: 0, 3: 3, 4: 1, 5: 5, 6: 2, 7: 6, 8: 4}


def squeezed(source):
    return view(source).astype(float)


def assert_same(reference, *paths, within=0.0):
    """The same pixels to `within` levels on average, and the same answer from the command line."""
    for path in paths:
        assert np.abs(squeezed(path) - squeezed(reference)).mean() <= within, path
    expected, *found = logit(probabilities(reference, *paths))
    assert found == pytest.approx([expected] * len(paths), abs=0.2 * within + 1e-9)


def test_every_format(model):
    scene().save("reference.png")
    for name, options in (LOSSLESS | LOSSY).items():
        scene().save(name, **options)
    scene().convert("CMYK").save("cmyk.jpg", quality=95)
    put("a.HEIC", "heic.jpg")
    put("a.webp", "webp.jpg", "no-suffix")
    assert_same("reference.png", *LOSSLESS)
    lossy = [*LOSSY, "cmyk.jpg", "heic.jpg", "webp.jpg", "no-suffix"]
    lossy.remove("a.gif")
    assert_same("reference.png", *lossy, within=2)
    assert_same("reference.png", "a.gif", within=5)  # only 256 colours
    assert len(records(".")) == len(LOSSLESS) + len(LOSSY) + 5


@pytest.mark.parametrize("name", ["builtin-fast", "builtin-large"])
def test_networks_see_one_picture_too(name, network):
    network("patches")
    picture, exif = Image.open(CAT).resize((320, 240)), Image.Exif()
    exif[0x0112] = 6
    picture.save("a.png")
    picture.transpose(STORED[6]).save("turned.tif", exif=exif)
    picture.save("a.heic", quality=100, chroma=444)
    picture.save("a.jpg", quality=100, subsampling=0)
    z = logit(probabilities("-m", name, "a.png", "turned.tif", "a.heic", "a.jpg"))
    assert z[1] == z[0]
    assert z[2:] == pytest.approx([z[0]] * 2, abs=0.7)


@pytest.mark.parametrize("orientation", [1, 6, 7])
def test_a_large_jpeg_is_decoded_once_for_all_its_looks(orientation, monkeypatch):
    picture, exif = scene((3001, 2203)), Image.Exif()
    picture.paste(Image.open(CAT).resize((400, 400)), (2200, 300))
    picture.save("a.bmp")
    exif[0x0112] = orientation
    stored = picture.transpose(STORED[orientation]) if orientation > 1 else picture
    stored.save("a.jpg", exif=exif, quality=98, subsampling=0)
    decode = Mock(wraps=simplejpeg.decode_jpeg)
    monkeypatch.setattr(simplejpeg, "decode_jpeg", decode)
    features, parts = SETS["patches"], [(0, 0, 1, 1), (0.7, 0.1, 0.9, 0.35), (0, 0, 0.5, 0.7)]
    with to_item("a.jpg", "").still() as jpeg, to_item("a.bmp", "").still() as plain:
        for part in parts:
            exact = plain.view(features.side, part).astype(int)
            for own in jpeg, plain:
                assert np.abs(features.source(own).view(features.side, part) - exact).mean() < 1.5
    assert decode.call_count == 1


def test_a_large_jpeg_decoded_small_gives_the_same_answer(model):
    Image.open(CAT).resize((3001, 2003)).save("large.jpg", quality=95)
    Image.open("large.jpg").save("full.bmp")
    assert_same("full.bmp", "large.jpg", within=0.3)


def test_train_evaluate_and_predict_agree():
    for label, sources in ("cat", CATS), ("other", OTHERS):
        for index, (name, options) in enumerate(LOSSY.items()):
            Path("set", label).mkdir(parents=True, exist_ok=True)
            Image.open(sources[index]).resize((320, 240)).save(f"set/{label}/{name}", **options)
    trained, p = run_json("train", "set")["train"], probabilities("set")
    loss = -np.log(np.r_[p[: len(LOSSY)], 1 - p[len(LOSSY) :]]).mean()
    assert trained["log_loss"] == pytest.approx(loss, rel=1e-9)
    assert run_json("evaluate", "set")["log_loss"] == pytest.approx(loss, rel=1e-9)


@pytest.mark.parametrize("suffix", ["png", "tif", "jpg", "webp", "avif", "heic"])
def test_orientation_is_applied_once(suffix, model):
    upright = scene((523, 389))
    upright.save("upright.png")
    for tag, stored in STORED.items():
        exif = Image.Exif()
        exif[0x0112] = tag
        options = {} if suffix == "tif" else {"quality": 95}
        upright.transpose(stored).save(f"{tag}.{suffix}", exif=exif.tobytes(), **options)
    within = 0 if suffix in ("png", "tif") else 1.5
    assert_same("upright.png", *(f"{tag}.{suffix}" for tag in STORED), within=within)


def test_broken_metadata_does_not_spoil_the_picture(model):
    scene().save("clean.jpg")
    scene().save("odd.jpg", exif=b"Exif\0\0nonsense", icc_profile=b"nonsense")
    assert_same("clean.jpg", "odd.jpg")


def test_greys_of_every_depth(model):
    grey = scene().convert("L")
    deep = np.asarray(grey).astype(np.uint16) * 257
    grey.convert("RGB").save("reference.png")
    grey.save("grey.jpg", quality=95)
    for name in ("16.png", "16.tif", "16.pgm"):
        Image.fromarray(deep).save(name)
    Image.fromarray(deep.astype(">u2")).save("big-endian.tif")
    Image.fromarray(deep / np.float32(65535)).save("float.tif")
    colour = np.repeat(deep, 3, axis=1)
    png.from_array(colour, "RGB;16").save("48.png")
    names = ["16.png", "16.tif", "16.pgm", "big-endian.tif", "float.tif", "48.png"]
    assert_same("reference.png", *names)
    assert_same("reference.png", "grey.jpg", within=0.5)


def test_transparency_of_any_kind_lies_on_white(model):
    values = np.asarray(scene().convert("L")).copy()
    hole = np.zeros(values.shape, bool)
    hole[50:150, 40:200] = True
    Image.fromarray(np.where(hole, np.uint8(255), values)).save("reference.png")
    values[hole] = 0
    grey, alpha = Image.fromarray(values), Image.fromarray(~hole).convert("L")
    Image.merge("LA", [grey, alpha]).save("la.png")
    for name in ("rgba.png", "rgba.tif", "rgba.webp"):
        Image.merge("RGBA", [grey, grey, grey, alpha]).save(name, lossless=True)
    grey.save("key.png", transparency=0)
    grey.convert("RGB").save("key-rgb.png", transparency=(0, 0, 0))
    grey.convert("P").save("key.gif", transparency=0)
    grey.convert("P").save("palette.png", transparency=0)
    Image.fromarray(values.astype(np.uint16) * 257).save("key-16.png", transparency=0)
    assert_same("reference.png", *(path for path in Path().glob("*.*") if path.suffix != ".h5"))


def matrix_profile(primaries, gamma):
    """An ICC profile from the D50 XYZ of its red, green and blue."""

    def xyz(values):
        return b"XYZ \0\0\0\0" + struct.pack(">3i", *(round(v * 65536) for v in values))

    curve = b"curv\0\0\0\0" + struct.pack(">IH2x", 1, round(gamma * 256))
    tags = dict(zip([b"rXYZ", b"gXYZ", b"bXYZ"], map(xyz, primaries), strict=True))
    tags |= {b"wtpt": xyz([0.9642, 1, 0.8249]), b"rTRC": curve, b"gTRC": curve, b"bTRC": curve}
    table, body = struct.pack(">I", len(tags)), b""
    for name, data in tags.items():
        table += name + struct.pack(">II", 132 + 12 * len(tags) + len(body), len(data))
        body += data
    header = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()[4:128]
    return struct.pack(">I", 128 + len(table) + len(body)) + header + table + body


@pytest.mark.parametrize(
    "primaries",
    [
        [(0.5151, 0.2412, -0.001), (0.292, 0.6922, 0.0419), (0.1571, 0.0666, 0.7841)],
        [(0.6097, 0.3111, 0.0195), (0.2053, 0.6257, 0.0609), (0.1492, 0.0632, 0.7446)],
    ],
    ids=["P3 primaries", "Adobe RGB"],
)
def test_profiles_are_converted_to_srgb(primaries, model):
    profile = matrix_profile(primaries, 2.2)
    wide = ImageCms.profileToProfile(scene(), ImageCms.createProfile("sRGB"), io.BytesIO(profile))
    scene().save("reference.png")
    names = ["wide.png", "wide.jpg", "wide.heic", "wide.avif", "wide.webp"]
    for name in names:
        wide.save(name, icc_profile=profile, quality=98)
    assert np.abs(squeezed(np.asarray(wide)) - squeezed("reference.png")).mean() > 3
    assert_same("reference.png", *names, within=1.5)


def test_single_pixels_and_panoramas(model):
    sizes = {"reference.png": (64, 64), "dot.png": (1, 1), "wide.png": (60000, 2)}
    for name, size in (sizes | {"tall.jpg": (3, 30000)}).items():
        Image.new("RGB", size, (120, 120, 120)).save(name)
    assert_same(*sizes, "tall.jpg")


def test_pngsuite_against_an_independent_decoder(shared, model):
    paths = sorted((shared / "formats" / "pngsuite").glob("*.png"))
    expected = []
    for path in paths:
        reader = png.Reader(bytes=path.read_bytes())
        reader.preamble()
        reader.sbit = None  # a hint, which viewers do not apply
        width, height, rows, info = reader.asRGBA()
        rgba = np.array(list(rows)).reshape(height, width, 4) / (2 ** info["bitdepth"] - 1)
        flat = rgba[..., :3] * rgba[..., 3:] + 1 - rgba[..., 3:]
        assert np.abs(squeezed(path) - squeezed(flat)).max() <= 3, path.name
        expected.append(model.predict(flat)[0].probability)
    assert len(paths) > 150
    assert probabilities(paths[0].parent) == pytest.approx(expected, abs=0.02)


def test_real_exif_orientations(shared, model):
    paths = sorted((shared / "formats" / "exif-orientation").glob("*.jpg"))
    assert len(paths) == 9
    assert_same(*paths, within=1)
    assert np.abs(squeezed(ImageOps.flip(Image.open(paths[1]))) - squeezed(paths[1])).mean() > 20


def test_250_megapixels_work(model):
    Image.new("1", (20000, 12500), 1).save("large.tif", compression="group4")
    Image.new("L", (20000, 12500), 255).save("large.jpg")
    Image.new("L", (20000, 12500), 255).save("large.gif", disposal=2)
    Image.new("L", (8, 8), 255).save("small.png")
    for large in ("large.tif", "large.jpg", "large.gif"):
        expected, found = probabilities("small.png", large)
        assert found == expected


def test_a_larger_image_is_refused_from_its_header(model):
    data = bytearray(CAT.read_bytes())
    data[16:24] = struct.pack(">II", 20000, 12501)
    data[29:33] = struct.pack(">I", zlib.crc32(data[12:29]))
    Path("huge.png").write_bytes(data)

    def cap():
        resource.setrlimit(resource.RLIMIT_AS, (10**9, 10**9))

    assert "is over the 250 megapixel" in refusal("predict", "huge.png", preexec_fn=cap)

    scene().save("huge.webp")
    data = bytearray(Path("huge.webp").read_bytes())
    data[26:30] = struct.pack("<HH", 16383, 16383)
    Path("huge.webp").write_bytes(data)
    assert "over the 250 megapixel" in refusal("predict", "huge.webp", preexec_fn=cap)


@pytest.mark.parametrize("suffix", ["eps", "pdf", "tga", "ico"])
def test_unlisted_formats_are_not_opened(suffix, model):
    scene().save(f"a.{suffix}")
    put(f"a.{suffix}", "a.jpg")
    assert "a.jpg: not an image that catclf reads" in refusal("predict", "a.jpg")


@pytest.fixture(scope="module")
def samples(tmp_path_factory):
    folder = tmp_path_factory.mktemp("samples")
    for name, options in (LOSSLESS | LOSSY).items():
        more = {"append_images": [scene((48, 32), 1)]} if "append_images" in options else {}
        scene((48, 32)).save(folder / name, **options | more)
    return {path.name: path.read_bytes() for path in sorted(folder.iterdir())}


def test_a_truncated_file_is_an_error_and_never_a_label(samples, model):
    for name, data in samples.items():
        Path(name).write_bytes(data[: len(data) // 3])
    result = run("predict", *samples, status=2)
    assert result.out == ""
    assert [line.split(": ")[1] for line in result.err.splitlines()] == list(samples)


@settings(max_examples=400)
@given(data=st.data())
@pytest.mark.filterwarnings("ignore")
def test_damaged_images_give_an_error_or_a_probability(samples, model, data):
    damaged = bytearray(samples[data.draw(st.sampled_from(list(samples)))])
    places = st.integers(0, len(damaged) - 1)
    for place, value in data.draw(st.lists(st.tuples(places, st.integers(0, 255)), max_size=4)):
        damaged[place] = value
    [answer] = model.predict_each([io.BytesIO(damaged[: data.draw(st.none() | places)])])
    assert isinstance(answer, ImageError) or 0 <= answer.probability <= 1


def test_each_damaged_image_gets_exactly_one_line(samples, model):
    rng = np.random.default_rng(0)
    Path("damaged").mkdir()
    for name, data in samples.items():
        for index in range(25):
            damaged = np.frombuffer(data, np.uint8).copy()
            damaged[rng.integers(len(data), size=3)] = rng.integers(256, size=3)
            Path("damaged", f"{index}-{name}").write_bytes(damaged.tobytes())
    result = run("predict", "damaged", status=2)
    assert len(result.out.splitlines()) + len(result.err.splitlines()) == 25 * len(samples)
    assert "nan" not in result.out
