import io
import random
import struct
import subprocess
from pathlib import Path

import av
import numpy as np
import pytest
from PIL import Image
from support import CAT, OTHER, classes, events, ffmpeg, put, records, refusal, run, run_json, view

import catclf
from catclf.inputs.items import to_item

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
    "b-frames.avi": ["-c:v", "libx264", "-metadata", b"title=caf\xe9"],
    "packed.avi": ["-q:v", "2", "-bf", "2"],
    "PICT.ASF": ["-c:v", "msmpeg4", "-q:v", "2", "-f", "asf"],
    "a.wmv": ["-c:v", "wmv2", "-q:v", "2"],
    "a.flv": ["-c:v", "libx264"],
    "program-stream.mp4": ["-c:v", "libx264", "-f", "vob"],
    "a.mxf": ["-vf", "fps=30", "-r", "30", "-q:v", "2"],
    "a.ogv": ["-q:v", "9"],
}
# FFmpeg gives no length for these once they are cut, so a cut may leave no sign.
OF_NO_LENGTH = {"live.mkv", "PICT.ASF", "a.wmv", "program-stream.mp4", "a.ogv"}
# A cut between two frames of these cannot be seen.
UNFRAMED = {
    "a.MOD": ["-vf", "fps=30", "-r", "30", "-c:v", "mpeg2video", "-q:v", "2", "-f", "vob"],
    "a.264": ["-f", "h264"],
    "no-suffix": ["-c:v", "libx265", "-x265-params", "log-level=none", "-f", "hevc"],
}
ANIMATIONS = {"a.gif": [], "a.png": ["-f", "apng", "-pix_fmt", "rgb24"], "a.webp": ["-q:v", "95"]}
FORMATS = CONTAINERS | UNFRAMED | ANIMATIONS
H264 = ["-c:v", "libx264", "-g", "10"]


def times(*words, **options):
    return [event["time"] for event in events(*words, **options)]


@pytest.mark.parametrize("name", FORMATS)
def test_a_clip_is_one_record_by_name_in_a_folder_on_stdin_and_in_the_api(name, clip, model):
    path = clip(f"f/{name}", VISIT, *FORMATS[name])
    assert times(path) == pytest.approx([3, 5.5], abs=0.05)
    [record] = records(path)
    assert (record["label"], 3 <= record["time"] < 5.5) == ("cat", True)
    assert records("f") == [record]
    assert records("-", stdin=path.read_bytes()) == [record | {"path": "-"}]
    [answer] = model.predict(path)
    assert (answer.probability, answer.time) == (record["probability"], record["time"])


@pytest.mark.parametrize("name", [*CONTAINERS, *ANIMATIONS, "a.mjpeg"])
def test_a_cut_or_half_copied_clip_is_never_a_non_cat(name, clip, model):
    data = clip(name, "." * 30 + "C.CCCC", *FORMATS.get(name, [])).read_bytes()
    for cut in random.Random(0).sample(range(len(data) // 10, len(data)), 20):
        half_copied = data[:cut].ljust(len(data), b"\0")
        for damaged in [half_copied] if name in OF_NO_LENGTH else [half_copied, data[:cut]]:
            [answer] = model.predict_each([damaged])
            assert isinstance(answer, catclf.ImageError) or answer.label == "cat", (
                cut,
                len(damaged),
            )


def test_a_half_copied_matroska_file_is_damaged_however_little_is_missing(clip, model):
    data = clip("live.mkv", "." * 30 + "C.CCCC", "-live", "1").read_bytes()
    for missing in range(3000, 4500, 25):  # about as much as the cat's frames take
        [answer] = model.predict_each([data[:-missing].ljust(len(data), b"\0")])
        assert isinstance(answer, catclf.ImageError) or answer.label == "cat", missing


@pytest.mark.parametrize("muxer", ["vob", "mpeg", "vcd", "dvd"])
def test_a_whole_program_stream_is_not_called_damaged(muxer, clip, model):
    data = clip("a.mpg", "." * 8, "-c:v", "libx264", "-f", muxer).read_bytes()
    whole = [data, data + b"\0\0\1\xb9", b"IMKH".ljust(40, b"\2") + data]
    assert [answer.label for answer in model.predict(whole)] == ["non-cat"] * 3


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


@pytest.mark.parametrize("name", FORMATS)
def test_a_sound_clip_with_no_cat_is_a_non_cat_and_one_with_a_zeroed_cat_is_not(name, clip, model):
    assert model.predict(clip(name, "." * 8, *FORMATS[name]))[0].label == "non-cat"
    grainy = [] if name in ANIMATIONS else ["-vf", "noise=alls=12:allf=t", "-g", "10"]
    data = clip(name, "." * 20 + "CC" + "." * 20, *FORMATS[name], *grainy).read_bytes()
    start, end = (len(data) * share // 100 // 188 * 188 for share in (30, 70))
    [answer] = model.predict_each([data[:start] + bytes(end - start) + data[end:]])
    assert isinstance(answer, catclf.ImageError) or answer.label == "cat"


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv", "a.ts", "a.flv", "a.avi"])
def test_frames_left_out_beside_sound_are_no_damage_and_the_last_one_stands(name, clip):
    kept = ["-vf", "select='lt(n,12)+between(n,20,22)+gte(n,620)'", "-fps_mode", "vfr"]
    sound = ["-f", "lavfi", "-i", "sine", "-shortest", "-c:a", "mp3", "-bf", "0"]
    for story, expected in ("." * 130, []), ("...." + "C" * 120 + "......", [2, 62]):
        ffmpeg("-i", clip("all.mp4", story), *sound, *kept, *H264, name)
        assert times(name) == pytest.approx(expected, abs=0.11)


def test_events_an_hour_apart_are_two_visits(clip):
    later = ["-vf", "setpts='PTS+gte(N,30)*3600/TB'", "-fps_mode", "passthrough"]
    for name in "b.mkv", "b.mp4", "b.ts":
        ffmpeg("-i", clip("a.mp4", "..CCCCCCCC"), *later, *H264, name)
        assert times(name) == pytest.approx([1, 3, 3603, 3605], abs=0.11)


def test_recorders_oddities(clip):
    stream = clip("a.ts", VISIT, *H264).read_bytes()
    Path("f").mkdir()
    Path("f/mid-packet.ts").write_bytes(stream[1000:])
    Path("f/joined.ts").write_bytes(clip("empty.ts", "....", *H264).read_bytes() * 2 + stream)
    Path("f/old.mov").write_bytes(clip("a.mov", VISIT).read_bytes().replace(b"ftyp", b"free", 1))
    Path("f/dahua.dav").write_bytes(dav(clip("a.h264", VISIT, *H264, "-bf", "0")))
    lost = next(at for at in range(188 * 30, len(stream), 188) if stream[at:].startswith(b"G\1\0"))
    Path("f/lost-packet.ts").write_bytes(stream[:lost] + stream[lost + 188 :])
    Path("f/power-cut.ts").write_bytes(stream[:-100])
    result = run("predict", "f")
    assert [line.split("\t")[0] for line in result.out.splitlines()] == ["cat"] * 6
    noticed = sorted(line.split(": ")[1] for line in result.err.splitlines())
    assert noticed == ["f/lost-packet.ts", "f/power-cut.ts"]
    assert times("f/joined.ts", "f/dahua.dav") == pytest.approx([7, 9.5, 3, 5.5], abs=0.11)


def dav(raw):
    """Dahua's frames, of 128×128 H.264 at 10 a second."""
    parts = []
    with av.open(str(raw)) as container:
        for number, packet in enumerate(p for p in container.demux() if p.size):
            extra = bytes([0x80, 0, 16, 16, 0x81, 0, 8, 10]) if packet.is_keyframe else b""
            size, date = 32 + len(extra) + packet.size, 26 << 26 | 5 << 22 | 1 << 17 | number // 10
            kind = 0xFD if packet.is_keyframe else 0xFC
            head = struct.pack(
                "<4sB3xIIIHBx", b"DHAV", kind, number, size, date, number * 100, len(extra)
            )
            parts += [head, extra, bytes(packet), b"dhav", struct.pack("<I", size)]
    return b"".join(parts)


def test_a_damaged_clip_s_answer_depends_on_the_threshold(clip, model):
    data = clip("a.ts", VISIT, *H264).read_bytes()[:-100]
    assert model.predict(data)[0].label == "cat"
    with pytest.raises(catclf.ImageError, match="damaged or truncated"):
        model.predict(data, threshold=0.9999)


def test_sound_alone_is_passed_over_in_a_folder_and_refused_by_name(clip):
    put(OTHER, "f/a.png")
    for name in "memo.mp4", "memo.3gp", "memo.webm", "radio.ts", "song.wma", "song.mp3":
        ffmpeg("-f", "lavfi", "-i", "sine=d=1", *["-c:a", "aac"] * ("3gp" in name), f"f/{name}")
    cover = ["-i", CAT, "-map", "0", "-map", "1", "-c:v", "png", "-disposition:v", "attached_pic"]
    ffmpeg("-i", "f/memo.mp4", *cover, "f/album.mp4")
    Path("f/archive.bin").write_bytes(random.Random(0).randbytes(300_000))
    assert [record["path"] for record in records("f")] == ["f/a.png"]
    assert "memo.mp4: it has no video" in refusal("predict", "f/memo.mp4")


def first_frame(path):
    with to_item(path, "").open() as video:
        picture = next(video.frames).picture
        return picture.size, picture.view(64)


@pytest.mark.parametrize("degrees", [0, 90, 180, 270])
@pytest.mark.parametrize("mirrored", [False, True])
def test_frames_are_upright_as_ffmpeg_shows_them(degrees, mirrored, clip):
    data = bytearray(clip("a.mp4", "CC").read_bytes())
    cos, sin = {0: (1, 0), 90: (0, 1), 180: (-1, 0), 270: (0, -1)}[degrees]
    side = -1 if mirrored else 1
    matrix = np.array([side * cos, sin, 0, side * -sin, cos]) << 16
    struct.pack_into(">5i", data, data.rindex(b"tkhd") + 44, *matrix)
    Path("b.mp4").write_bytes(data)
    ffmpeg("-i", "b.mp4", "-frames", "1", "b.png")
    assert np.abs(first_frame("b.mp4")[1] - 1.0 * view("b.png")).mean() < 3
    assert np.array_equal(first_frame("b.mp4")[1], first_frame("a.mp4")[1]) == (
        not degrees and not mirrored
    )


def test_pixels_that_are_not_square_are_made_so(clip):
    [arrived, _] = events(clip("a.mp4", "CC", "-aspect", "2:1"), "--save", "kept")
    assert Image.open(arrived["picture"]).size == (256, 128)


@pytest.mark.parametrize("suffix", ["gif", "webp", "png", "avif"])
def test_an_animation_s_frame_stands_for_its_delay_and_a_single_one_is_a_photo(suffix, model):
    cat, other = Image.open(CAT), Image.open(OTHER)
    frames = {"save_all": True, "append_images": [cat, other], "duration": [1000, 3000, 1000]}
    other.save(f"a.{suffix}", quality=95, **frames)
    assert times(f"a.{suffix}") == [1, 4]
    assert model.predict(Image.open(f"a.{suffix}"))[0].label == "non-cat"  # the frame it is on
    cat.save(f"still.{suffix}", quality=95)
    assert [(r["label"], r["time"]) for r in records(f"a.{suffix}", f"still.{suffix}")] == [
        ("cat", 1),
        ("cat", None),
    ]


def test_an_animated_png_s_placeholder_is_not_one_of_its_frames():
    frames = [Image.open(OTHER), Image.open(OTHER).rotate(2)]
    Image.open(CAT).save(
        "a.png", save_all=True, default_image=True, append_images=frames, duration=900
    )
    run("predict", "-q", "a.png", status=1)


def test_an_endless_pipe_of_something_else_is_refused():
    with subprocess.Popen(["cat", "/dev/zero"], stdout=subprocess.PIPE) as zeros:
        line = refusal(
            "predict", f"/dev/fd/{zeros.stdout.fileno()}", pass_fds=[zeros.stdout.fileno()]
        )
        zeros.kill()
    assert "not an image that catclf reads" in line


def test_evaluate_scores_clips_and_train_skips_them(clip):
    classes()
    clip("set/cat/a.mp4", VISIT)
    clip("set/noncat/wrong.mp4", VISIT)
    result = run_json("evaluate", "set", "--report", "a.html")
    assert (result["images"], result["confusion"]["fp"]) == (14, 1)
    trained = run_json("train", "set")
    assert (trained["images"], trained["skipped"]) == (12, 2)
    assert "not every frame may fit its label" in trained["skipped_files"][0]["error"]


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


def test_the_real_clips(shared, network):
    network("patches")
    found = records("-m", "builtin", shared / "camera" / "clips")
    assert [record["label"] for record in found] == ["cat", "cat", "non-cat"]
    lines = run("watch", "-m", "builtin", found[0]["path"]).out.splitlines()
    assert [line.split("\t")[1] for line in lines] in [["0:00:00", f"0:00:0{s}"] for s in (4, 5, 6)]


def test_a_real_cat_for_half_a_second_or_five_frames(shared, network):
    network("patches")
    porch = shared / "camera" / "porch"
    cat, empty = (
        sorted((porch / c).iterdir())[n].read_bytes() for c, n in (("cat", 10), ("empty", 26))
    )
    for rate, frames in (2, 1), (30, 5), (600, 5):
        story = empty * 21 + cat * frames + empty * 22
        ffmpeg("-f", "mjpeg", "-framerate", rate, "-i", "-", *H264, f"{rate}.mp4", input=story)
    found = times("-m", "builtin", "2.mp4", "30.mp4", "600.mp4")
    assert found == pytest.approx([10.5, 11, 21 / 30, 26 / 30, 21 / 600, 26 / 600], abs=1e-3)
