"""`catclf watch`, on files and pipes."""

import csv
import os
import subprocess
import time
from pathlib import Path

import pytest
from PIL import Image
from support import CAT, OTHER, classes, events, records, refusal, run, scene

pytestmark = pytest.mark.usefixtures("model")


def test_visits_in_a_file(clip):
    clip("a.mp4", "....CCCC....CC" + "." * 12 + "....CCC.")
    lines = [line.split("\t") for line in run("watch", "a.mp4").out.splitlines()]
    assert [line[:2] for line in lines] == [
        ["arrived", "0:00:02"],
        ["left", "0:00:07"],
        ["arrived", "0:00:15"],
        ["left", "0:00:16"],
    ]
    assert {line[3] for line in lines} == {"a.mp4"}
    found = events("a.mp4", "--gap", 1)
    assert [(e["event"], e["time"], e["clock"]) for e in found[:2]] == [
        ("arrived", 2, None),
        ("left", 4, None),
    ]
    assert [event["visit"] for event in found] == [1, 1, 2, 2, 3, 3]
    assert [(e["seconds"], e["ended"]) for e in found[1::2]] == [
        (2, "left"),
        (1, "left"),
        (1.5, "end"),
    ]
    assert "0 or more" in refusal("watch", "a.mp4", "--gap", -1)


def test_each_visit_s_best_frame_is_saved_and_nothing_is_overwritten(clip):
    clip("a.mp4", "..CCCC", "-metadata", "creation_time=2024-05-01T10:00:00Z")
    for name in ("a_2024-05-01T10-00-01.jpg", "a_2024-05-01T10-00-01-2.jpg"):
        arrived, left = events("a.mp4", "--save", "kept", env={"TZ": "CET-1"})
        assert arrived["picture"] == left["picture"] == f"kept/{name}"
        assert left["clock"] == "2024-05-01T10:00:03"
    assert [record["label"] for record in records("kept")] == ["cat", "cat"]
    assert len(os.listdir("kept")) == 2


def test_a_bad_recording_is_named_and_the_rest_are_watched(clip):
    Path("card/1.mp4").write_bytes(clip("card/2.mp4", "CCCC").read_bytes()[:200])
    Path("card/3.png").write_bytes(CAT.read_bytes()[:200])
    result = run("watch", "card", "absent.mp4", status=2)
    assert [line.split("\t")[3] for line in result.out.splitlines()] == ["card/2.mp4"] * 2
    names = [line.split(": ")[1] for line in result.err.splitlines()]
    assert names == ["card/1.mp4", "card/3.png", "absent.mp4"]
    assert result.err.count("damaged") == 2


def test_a_table_has_a_row_for_each_visit(clip):
    clip("=a,b.mp4", "..CCCC")
    dated = clip("2024-05-01_10-00-00.mp4", "..CC").name
    printed = run("watch", "=a,b.mp4", dated, "--csv", env={"TZ": "CET-1"}).out
    assert [row[:4] + row[6:] for row in csv.reader(printed.splitlines())] == [
        ["source", "arrived", "left", "seconds", "camera", "ended", "files"],
        ["./=a,b.mp4", "", "", "2.0", "./=a,b.mp4", "end", "1"],
        [dated, "2024-05-01T10:00:01", "2024-05-01T10:00:02", "1.0", dated, "end", "1"],
    ]
    assert ",0:00:01,0:00:03,2.0," in run("watch", "=a,b.mp4", "--csv").out
    assert "choose one" in refusal("watch", "=a,b.mp4", "--csv", "--json")


@pytest.mark.parametrize("name", ["a.ts", "a.mkv", "a.mp4", "a.flv", "a.h264", "a.gif"])
def test_a_recording_poured_into_stdin_loses_no_visit(name, clip):
    data = clip(name, "." * 20 + "CCCC" + "." * 20).read_bytes()
    assert [event["time"] for event in events("-", stdin=data)] == [10, 12]


@pytest.mark.parametrize("piped", [False, True])
def test_a_damaged_recording_gives_its_visits_with_a_notice_or_else_an_error(piped, clip):
    def watched(story, status):
        data = clip("a.ts", story, "-c:v", "libx264").read_bytes()[:-100]
        Path("a.ts").write_bytes(data)
        return run("watch", "-" if piped else "a.ts", stdin=data, status=status)

    seen = watched("..CC....", 0)
    assert (len(seen.out.splitlines()), "but the rest shows a cat" in seen.err) == (2, True)
    assert "damaged or truncated" in watched("........", 2).err


def test_a_slow_pipe_of_jpegs_is_timed_by_its_arrival_and_a_stall_is_reported(watcher):
    watch = watcher("-", "--gap", "1", stdin=subprocess.PIPE)
    for picture in [OTHER] * 10 + [CAT] * 5 + [OTHER] * 12:
        Image.open(picture).save(watch.process.stdin.buffer, "JPEG", quality=95)
        watch.process.stdin.flush()
        time.sleep(0.2)
    arrived, left = watch.event(), watch.event()
    assert left["time"] - arrived["time"] > 0.5  # five frames at the nominal rate would be 0.2
    watch.told("no picture for 8 s; still waiting")
    watch.process.stdin.close()
    assert watch.process.wait(30) == 0


@pytest.mark.parametrize("features", ["patches", "mobilenet-patches"])
def test_a_frame_has_the_probability_of_the_same_photo_on_any_number_of_cores(features, network):
    network("patches")
    run("train", classes(count=20), "--features", features)
    Image.open(CAT).resize((320, 240)).save("a.jpg")
    scene().save("empty.jpg")
    Path("a.mjpeg").write_bytes(Path("empty.jpg").read_bytes() + Path("a.jpg").read_bytes() * 30)
    [photo] = records("a.jpg")
    for jobs in "13":
        words = ["--threshold", 0.1, "a.mjpeg"]
        assert events(*words, env={"CATCLF_JOBS": jobs})[0]["probability"] == photo["probability"]
