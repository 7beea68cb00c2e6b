"""`--rotate`: a camera that hangs upside down or on its side gives what an upright one does."""

import io
import os
from pathlib import Path

import numpy as np
import pytest
from PIL import Image, ImageOps
from servers import serving
from support import (
    CAT,
    CATS,
    OTHERS,
    events,
    ffmpeg,
    pixels,
    records,
    refusal,
    run,
    run_json,
    scene,
)

import catclf
from catclf.inputs.items import Item

ANGLES = [90, 180, 270]


def hang(source, path, degrees):
    """Pillow turns anticlockwise, so that `--rotate` with the same angle undoes it."""
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Image.open(source).rotate(degrees, expand=True).save(path)
    return path


@pytest.mark.parametrize("degrees", ANGLES)
@pytest.mark.parametrize("orientation", range(1, 9))
def test_a_picture_is_turned_clockwise_after_its_exif_has_been_obeyed(degrees, orientation):
    exif = Image.Exif()
    exif[0x112] = orientation
    scene((60, 40)).save("a.png", exif=exif)
    expected = ImageOps.exif_transpose(Image.open("a.png")).rotate(-degrees, expand=True)
    with Item("a.png", "a.png", rotate=degrees).still() as picture:
        assert picture.size == expected.size
        assert np.array_equal(picture.whole(), expected)


@pytest.mark.parametrize("degrees", ANGLES)
def test_boxes_and_zones_are_in_the_turned_picture_and_the_cache_tells_turns_apart(degrees):
    upright = scene((300, 200))
    upright.paste(Image.open(CAT).resize((120, 120)), (160, 20))
    upright.save("upright.png")
    hang("upright.png", "hung.png", degrees)
    words = "-m", "builtin-fast", "--threshold", 0, "--zone", "0.4,0,1,0.8"
    [expected], [unturned] = records("upright.png", *words), records("hung.png", *words)
    [turned] = records("hung.png", "--rotate", degrees, *words)
    assert turned == expected | {"path": "hung.png"}
    assert turned["probability"] != unturned["probability"]


def test_evaluate_and_python_turn_pictures_and_take_a_zone(model):
    for label, sources in ("cat", CATS[:9]), ("noncat", OTHERS[:9]):
        for source in sources:
            hang(source, f"upright/{label}/{source.stem}.png", 0)
            hang(source, f"hung/{label}/{source.stem}.png", 90)
    for area in {}, {"zone": "0,0,0.7,1", "ignore": ["0,0,0.2,0.2"]}:
        expected = catclf.evaluate(model, "upright", **area)
        assert catclf.evaluate(model, "hung", rotate=90, **area) == expected
    assert expected != catclf.evaluate(model, "upright")
    printed = run_json(
        "evaluate", "hung", "--rotate", 90, "--zone", "0,0,0.7,1", "--ignore", "0,0,0.2,0.2"
    )
    assert printed["log_loss"] == expected.log_loss
    turned = model.predict(np.rot90(pixels(CAT)), rotate=90)
    assert turned == model.predict(pixels(CAT))


def test_a_file_a_pipe_and_a_camera_are_turned_and_so_are_the_frames_kept(model, clip, watcher):
    lossless = "-c:v", "libx264", "-qp", "0"
    upright = clip("upright.ts", "..CCCC..", *lossless)
    ffmpeg("-i", upright, "-vf", "transpose=cclock", *lossless, "hung.ts")

    def visit(found):
        return [(event["time"], pytest.approx(event["probability"], abs=1e-3)) for event in found]

    expected, turn = visit(events(upright, "--save", "upright")), ("--rotate", "90")
    assert visit(events("hung.ts", *turn, "--save", "hung")) == expected != []
    assert visit(events("-", *turn, stdin=Path("hung.ts").read_bytes())) == expected
    with serving(lambda request: request.relay("-i", "hung.ts", "-c", "copy", "-f", "mpegts")) as s:
        watch = watcher(f"{s.url}/live", *turn, "--gap", "1")
        assert visit([watch.event(), watch.event()]) == expected

    Image.open(CAT).rotate(90).save(snapshot := io.BytesIO(), "PNG")
    with serving(lambda request: request.reply(snapshot.getvalue())) as server:
        arrived = watcher(f"{server.url}/a.png", *turn).event()
    assert arrived["probability"] == model.predict(CAT)[0].probability
    kept = [pixels(Path(folder, *os.listdir(folder))).astype(int) for folder in ("upright", "hung")]
    assert np.abs(kept[0] - kept[1]).mean() < 3


def test_a_real_cat_is_found_upside_down_and_a_raccoon_is_none(shared, network):
    network("patches")
    for name in "cat", "raccoon":
        clip = shared / f"camera/clips/porch-{name}.mp4"
        ffmpeg("-i", clip, "-t", 10, "-an", "-vf", "fps=4,scale=640:360,hflip,vflip", f"{name}.mp4")
    arrived, left = events("-m", "builtin", ".", "--rotate", 180)
    assert arrived["source"] == "./cat.mp4"
    assert np.reshape(left["box"], (2, 2)).mean(axis=0) == pytest.approx((0.51, 0.47), abs=0.04)


def test_the_review_page_shows_the_turned_picture(model):
    scene((90, 60)).save("upright.png")
    hang("upright.png", "hung.png", 90)
    run("predict", "upright.png", "--report", "upright.html")
    run("predict", "hung.png", "--rotate", 90, "--report", "hung.html")
    thumbnail = Path("upright.html").read_text().split("data:image/jpeg;base64,")[1][:2000]
    assert thumbnail.partition('"')[0] in Path("hung.html").read_text()


@pytest.mark.parametrize("command", ["predict", "watch", "evaluate"])
def test_any_other_angle_is_refused(command, model):
    assert "90, 180 or 270" in refusal(command, CAT.parent.parent, "--rotate", 45)
