import io
import random
import subprocess
from pathlib import Path

import numpy as np
import pytest
from PIL import Image, ImageDraw
from support import CAT, OTHER, classes, put, records, refusal, run, run_json, scene

import catclf
from catclf.images.inputs import item_of
from catclf.images.picture import Picture
from catclf.images.stills import decoded
from catclf.models import sightings
from catclf.models.scorers import Score

pytestmark = pytest.mark.usefixtures("model")

VISIT = "......CCCCC....."
CONTAINERS = {
    "a.mp4": [],
    "streamable.mp4": ["-movflags", "faststart"],
    "fragments.mp4": ["-movflags", "frag_keyframe+empty_moov", "-g", "1000"],
    "hevc.MOV": ["-c:v", "libx265", "-x265-params", "log-level=none", "-tag:v", "hvc1"],
    "a.avi": ["-q:v", "2"],
    "mjpeg.avi": ["-c:v", "mjpeg", "-q:v", "2"],
    "a.mkv": [],
    "live.mkv": ["-live", "1"],
    "a.webm": ["-deadline", "realtime"],
    "a.ts": ["-c:v", "libx264"],
    "a.m2ts": ["-c:v", "libx264"],
}


@pytest.mark.parametrize("name", CONTAINERS)
def test_a_clip_is_one_record_by_name_in_a_folder_on_stdin_and_in_the_api(name, clip, model):
    path = clip(f"f/{name}", VISIT, *CONTAINERS[name])
    [record] = records(path)
    assert (record["label"], 3 <= record["time"] < 5.5) == ("cat", True)
    assert records("f") == [record]
    assert records("-", stdin=path.read_bytes()) == [record | {"path": "-"}]
    [answer] = model.predict(path)
    assert (answer.probability, answer.time) == (record["probability"], record["time"])


@pytest.mark.parametrize("name", [*CONTAINERS, "a.mjpeg"])
def test_a_cut_or_half_copied_clip_is_never_a_non_cat(name, clip, model):
    data = clip(name, "." * 30 + "C.CCCC", *CONTAINERS.get(name, [])).read_bytes()
    for cut in random.Random(0).sample(range(len(data) // 10, len(data)), 20):
        for damaged in (data[:cut], data[:cut].ljust(len(data), b"\0")):
            [answer] = model.predict_each([damaged])
            assert isinstance(answer, catclf.ImageError) or answer.label == "cat", (
                cut,
                len(damaged),
            )


@pytest.mark.parametrize("rate", ["2", "25"])
def test_frames_piped_from_ffmpeg_are_one_clip(rate, clip):
    frames = clip("a.mjpeg", VISIT, "-r", rate, "-q:v", "2").read_bytes()
    assert run("predict", "-", stdin=frames).out.startswith("cat\t")
    lines = run("watch", "-", stdin=frames).out.splitlines()
    assert [line.split("\t")[0] for line in lines] == ["arrived", "left"]


def test_a_photo_with_a_second_picture_appended_is_still_a_photo():
    exif = Image.Exif()
    exif[0x010F] = "Phone"
    Image.open(CAT).save(photo := io.BytesIO(), "JPEG", exif=exif, quality=95)
    Image.new("L", (16, 16)).save(photo, "JPEG")
    Path("a.jpg").write_bytes(photo.getvalue())
    assert [(r["label"], r["time"]) for r in records("a.jpg")] == [("cat", None)]


def test_lucky_frames_and_sheer_length_make_no_cat(clip):
    run("predict", "-q", clip("a.mp4", "....C.....CC..." * 40), status=1)


@pytest.mark.parametrize("degrees", [90, 180, 270])
def test_frames_are_upright_as_ffmpeg_shows_them(degrees, clip):
    command = ["ffmpeg", "-v", "error", "-i"]
    rotation = ["-metadata:s:v", f"rotate={degrees}"]
    if b"display_rotation" in subprocess.check_output(["ffmpeg", "-v", "error", "-h", "full"]):
        command[3:3], rotation = ["-display_rotation", str(degrees)], []
    subprocess.run([*command, clip("a.mp4", "CC"), "-c", "copy", *rotation, "b.mp4"], check=True)
    subprocess.run(["ffmpeg", "-v", "error", "-i", "b.mp4", "-frames", "1", "b.png"], check=True)
    with item_of("b.mp4", "").open() as video, item_of("b.png", "").open() as expected:
        assert np.abs(next(video.frames()).view(64) - 1.0 * expected.view(64)).mean() < 3
    assert records("b.mp4")[0]["probability"] != records("a.mp4")[0]["probability"]


def test_evaluate_scores_clips_and_train_skips_them(clip):
    classes()
    clip("set/cat/a.mp4", VISIT)
    clip("set/noncat/wrong.mp4", VISIT)
    result = run_json("evaluate", "set", "--report", "a.html")
    assert (result["images"], result["confusion"]["fp"]) == (14, 1)
    trained = run_json("train", "set")
    assert (trained["images"], trained["skipped"]) == (12, 2)
    assert "a clip, whose label may not hold" in trained["skipped_files"][0]["error"]


@pytest.mark.parametrize(
    "text",
    ["#EXTM3U\n#EXT-X-TARGETDURATION:8\n#EXTINF:8,\na.ts\n", "ffconcat version 1.0\nfile a.ts\n"],
)
def test_a_playlist_opens_no_other_file(text, clip):
    clip("a.ts", VISIT)
    Path("list.mp4").write_text(text)
    for command in ("predict", "watch"):
        assert "list.mp4: not an image that catclf reads, nor a clip" in refusal(
            command, "list.mp4"
        )


def test_a_frame_has_the_limit_of_a_picture(clip, model, monkeypatch):
    monkeypatch.setattr("catclf.images.faults.MAX_PIXELS", 100 * 100)
    with pytest.raises(catclf.ImageError):
        model.predict(clip("a.mp4", VISIT))


def test_a_card_with_a_clip_of_a_cat_has_a_cat(clip):
    put(OTHER, "card/1.png", "card/2.png")
    clip("card/3.mp4", VISIT)
    assert run("predict", "-q", "card").err == ""


class Counting:
    """Says cat for a dark spot on the right."""

    calls = 0

    def score(self, picture):
        self.calls += 1
        return Score(5.0 if picture.view(64)[:, 32:].min() < 25 else -5.0)


def test_a_still_scene_is_skipped_but_not_a_cat_that_creeps_in_and_sits():
    rng, scorer = np.random.default_rng(0), Counting()
    follower, answers = sightings.Follower(scorer), []
    for step in range(400):
        noisy = (scene() + rng.normal(0, 4, (240, 320, 3))).clip(0, 255).astype(np.uint8)
        draw = ImageDraw.Draw(frame := Image.fromarray(noisy))
        x = 350 - np.clip(step - 200, 0, 100) / 2  # half a pixel a frame
        draw.ellipse((x - 15, 100, x + 15, 130), "black")
        window = follower.see(Picture(lambda frame=frame: decoded(frame), step / 2))
        answers.append(sightings.agreed(window).score.z > 0)
        assert step != 200 or scorer.calls < 8
    assert (any(answers[:225]), all(answers[260:])) == (False, True)


def test_the_real_clips(shared, network):
    network("patches")
    found = records("-m", "builtin", shared / "camera" / "clips")
    assert [record["label"] for record in found] == ["cat", "cat", "non-cat"]
    lines = run("watch", "-m", "builtin", found[0]["path"]).out.splitlines()
    assert [line.split("\t")[1] for line in lines] in [["0:00:00", f"0:00:0{s}"] for s in (4, 5, 6)]
