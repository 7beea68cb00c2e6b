"""The recipes of docs/recipes.md, run as they are written."""

import io
import json
import os
import select
import shlex
import shutil
import signal
import subprocess
from email import message_from_bytes
from pathlib import Path

import pytest
from PIL import Image
from servers import PASSWORD, Subscriber, broker, certificate, free_port, http_camera, serving
from support import (
    CAT,
    CATCLF,
    CATS,
    DRAWINGS,
    OTHER,
    OTHERS,
    code_blocks,
    doc_section,
    need,
    put,
    records,
)

pytestmark = pytest.mark.usefixtures("model")


def start(title, *programs, **options):
    need(*programs)
    [script] = code_blocks(doc_section("recipes.md", title))
    path = f"{CATCLF.parent}{os.pathsep}{os.environ['PATH']}"
    env = os.environ | {"PATH": path, "HOME": os.getcwd(), "CATCLF_MODEL": "catclf.h5"}
    return subprocess.Popen(["bash", "-c", script], stdout=subprocess.PIPE, env=env, **options)


def output(title, *programs):
    return start(title, *programs).communicate(timeout=120)[0].decode()


def test_tag_the_cats():
    put(CAT, "photos/a/1.png", "photos/-odd $(x) *.png")
    put(OTHER, "photos/a/2.png")
    need("exiftool")
    subprocess.run(["exiftool", "-q", "-XMP-dc:Subject=garden", "photos/a/1.png.xmp"], check=True)
    for _ in range(2):
        output("Tag the cats for a photo manager")
    tags = json.loads(subprocess.check_output(["exiftool", "-j", "-r", "-ext", "xmp", "photos"]))
    assert {entry["SourceFile"]: entry["Subject"] for entry in tags} == {
        "photos/a/1.png.xmp": ["garden", "cat"],
        "photos/-odd $(x) *.png.xmp": "cat",
    }
    assert Path("photos/a/1.png").read_bytes() == CAT.read_bytes()


def test_get_an_alert(clip, monkeypatch):
    Path("notify-send").write_text('#!/bin/sh\ntest -s "$2" && echo "$3"\n')
    os.chmod("notify-send", 0o755)
    monkeypatch.setenv("PATH", os.getcwd(), prepend=os.pathsep)
    monkeypatch.setenv("CAMERA", str(clip("a.mp4", "..CCCC..")))
    assert output("Get an alert", "jq") == "A cat is here\n"


def test_a_webhook_gets_the_record_and_the_picture(clip, monkeypatch):
    posts = []

    def answer(request):
        head = f"Content-Type: {request.headers['Content-Type']}\n\n".encode()
        body = request.rfile.read(int(request.headers["Content-Length"]))
        posts.append(
            [
                part.get_payload(decode=True)
                for part in message_from_bytes(head + body).get_payload()
            ]
        )
        request.reply()

    monkeypatch.setenv("CAMERA", str(clip("a;b, $(c).mp4", "..CCCC..")))
    with serving(answer) as server:
        monkeypatch.setenv("WEBHOOK", server.url)
        output("Post the picture to a webhook", "jq", "curl")
    [(record, picture)] = posts
    assert json.loads(record)["event"] == "arrived"
    assert Image.open(io.BytesIO(picture)).size == (128, 128)


def test_a_day_s_visits(clip):
    for day in (1, 2):
        clip(f"card/{day}.MP4", "..CCCC", "-metadata", f"creation_time=2026-05-0{day}T11:00:00Z")
    [line] = output("List a day's visits from a camera's card", "jq").splitlines()
    assert line.split()[1:] == ["card/1.MP4"]


def test_trust_a_camera_s_certificate(monkeypatch):
    own = certificate("/CN=IPC", None)
    with serving(lambda request: request.reply(CAT.read_bytes()), certificate=own) as server:
        monkeypatch.setenv("HOST", server.url.removeprefix("https://"))
        output("Trust a camera's certificate", "openssl")
    assert Image.open("zone.jpg").format == "JPEG"


def test_the_systemd_template_s_command_watches_one_camera_by_its_name():
    unit, settings = code_blocks(doc_section("recipes.md", "Watch for weeks with systemd"))
    camera, port = free_port(), free_port()
    settings = settings.replace("rtsp://admin@camera.local", f"http://admin@127.0.0.1:{camera}")
    settings = settings.replace("catclf@homeassistant.local", f"127.0.0.1:{port}")
    settings = settings.replace("secret", PASSWORD).replace("0,0.3,1,1", "0,0.01,1,1")
    env = os.environ | dict(line.split("=", 1) for line in settings.splitlines())
    [command] = [line for line in unit.splitlines() if line.startswith("ExecStart=")]
    words = command.partition(" ")[2].replace("%i", "porch")
    os.rename("catclf.h5", "porch.h5")
    with http_camera(camera, CAT), broker(port):
        home = Subscriber(port)
        with subprocess.Popen(
            f"exec {shlex.quote(str(CATCLF))} {words}", shell=True, env=env
        ) as run:
            try:
                arrival = json.loads(home.wait("catclf/porch/arrival"))
            finally:
                run.terminate()
    assert (Path(arrival["picture"]).parent, run.returncode) == (Path("visits/porch"), 143)


def test_no_cat_or_an_error():
    answers = []
    for content in (CAT.read_bytes(), OTHER.read_bytes(), CAT.read_bytes()[:100]):
        Path("door.jpg").write_bytes(content)
        answers.append(output('Tell "no cat" from an error'))
    assert answers == ["a cat\n", "no cat\n", "could not tell\n"]


def test_watch_a_folder():
    Path("camera").mkdir()
    options = {"stderr": subprocess.PIPE, "start_new_session": True, "bufsize": 0}
    with start("Watch a folder", "inotifywait", **options) as process:
        try:
            assert any(b"established" in line for line in process.stderr)
            for source, label, name in (CAT, b"cat", b"a.JPG"), (OTHER, b"non-cat", b"b.jpeg"):
                put(source, "camera/frame.tmp")
                os.rename("camera/frame.tmp", b"camera/" + name)
                assert select.select([process.stdout], [], [], 60)[0]
                assert process.stdout.readline().split()[::2] == [label, b"camera/" + name]
        finally:
            os.killpg(process.pid, signal.SIGTERM)


def test_rank_with_jq():
    for source in CATS[:4] + OTHERS[:4]:
        put(source, f"photos/{source.name}")
    best = sorted(records("photos"), key=lambda record: -record["probability"])[:3]
    Path("photos/empty.jpg").touch()
    lines = output("Rank with jq", "jq").splitlines()
    assert [json.loads(line)["path"] for line in lines] == [record["path"] for record in best]


def test_keep_only_a_good_model():
    title, kept = "Keep a new model only if it is good", Path("catclf.h5").read_bytes()
    for index, source in enumerate(CATS):
        put(source, f"labelled/{'cat' if index % 2 else 'noncat'}/{source.name}")
    assert output(title, "jq") == "false\n"
    assert Path("catclf.h5").read_bytes() == kept

    shutil.rmtree("labelled")
    assert output(title, "jq") == ""  # training fails, and the rejected new.h5 is still there
    assert Path("catclf.h5").read_bytes() == kept

    Path("labelled").symlink_to(DRAWINGS / "train")
    assert output(title, "jq") == "true\n"
    assert Path("catclf.h5").read_bytes() != kept


def test_spread_an_archive():
    # Long names, so that the list is cut into several jobs.
    for index in range(600):
        put((CAT, OTHER)[index % 2], f"archive/{index}\n{'x' * 200}.jpg")
    Path("machines.txt").write_text(":\n")
    output("Spread an archive over machines", "parallel")
    found = map(json.loads, Path("answers.jsonl").read_text().splitlines())
    assert sorted(found, key=lambda record: record["path"]) == records(Path("archive").resolve())
