import os
from pathlib import Path

from support import CAT, OTHER, classes, put, records, refusal, run, run_json

from catclf.inputs import folders


def test_clutter_is_passed_over_and_the_rest_is_sorted(model):
    wanted = ["f/B.PNG", "f/a/deep/er/x.png", "f/b.png", "f/download", "f/photo.jpg_large"]
    put(CAT, *(f"f/{name}/x.png" for name in (".ipynb_checkpoints", "__MACOSX", "@eaDir")))
    put(CAT, *(f"f/{name}/x.png" for name in ("#recycle", "#snapshot", "$Recycle.Bin")))
    put(CAT, *reversed(wanted), "f/._x.jpg")
    Path("f/.DS_Store").write_bytes(b"\0\0\0\1Bud1")
    Path("f/notes.txt").write_text("BMW owners' cats are not in here")
    Path("f/script.ts").write_text("Generic<T>")
    Path("f/memo.m4a").write_bytes(b"\0\0\0\x18ftypM4A " + bytes(60))
    os.mkfifo("f/pipe.jpg")
    assert [record["path"] for record in records("f")] == wanted


def test_links_are_followed_without_looping(model):
    put(CAT, "top/f/a.png", "elsewhere/b.png", "top/beside.png")
    for name, target in {
        "far": "../../elsewhere",
        "self": ".",
        "up": "..",
        "z.png": "a.png",
    }.items():
        Path("top/f", name).symlink_to(target)
    Path("elsewhere/back").symlink_to("../top/f")
    found = [record["path"] for record in records("top/f")]
    assert found == ["top/f/a.png", "top/f/far/b.png", "top/f/z.png"]


def test_a_link_back_up_does_not_mix_the_classes():
    classes()
    Path("set/cat/up").symlink_to("..")
    Path("set/loop").symlink_to(".")
    result = run_json("train", "set")
    assert (result["images"], result["cats"]) == (12, 6)


def test_a_dead_link_and_an_empty_folder_are_errors(model):
    Path("f").mkdir()
    assert "f: no images in this folder" in refusal("predict", "f")
    Path("f/gone.jpg").symlink_to("nowhere")
    assert "f/gone.jpg: no such file" in refusal("predict", "f")


def test_a_folder_that_cannot_be_listed_is_reported_in_its_place(monkeypatch):
    put(CAT, "f/a.png", "f/locked/b.png", "f/z.png")
    listdir = os.listdir

    def guarded(path):  # permissions would not stop root
        if path.endswith(b"locked"):
            raise PermissionError(13, "Permission denied")
        return listdir(path)

    monkeypatch.setattr(os, "listdir", guarded)
    first, error, last = folders.walk("f")
    assert (first, last) == ("f/a.png", "f/z.png")
    assert str(error).startswith("f/locked: permission denied")


def test_what_cannot_be_read_is_named(model):
    put(OTHER, "f/a.png")
    Path("f/2023").symlink_to("missing-drive")
    for name in ("f/old.wmv", "f/raw.NEF"):
        Path(name).write_bytes(b"II*\0" + bytes(60))
    errors = run("predict", "-q", "f", status=2).err.splitlines()
    assert [line.split(": ")[1] for line in errors] == ["f/2023", "f/old.wmv", "f/raw.NEF"]
