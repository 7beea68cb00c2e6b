import os
import resource
from pathlib import Path

import pytest
from support import CAT, CATS, OTHER, put, refusal, run

pytestmark = pytest.mark.usefixtures("model")


def files(folder):
    return {
        str(p.relative_to(folder)): p.read_bytes() for p in Path(folder).rglob("*") if p.is_file()
    }


def write(*names):
    for name in names:
        Path(name).write_text(name)


def test_cats_are_copied_with_their_folders_dates_and_companions(clip):
    put(CAT, "Photos/2024/IMG_1.HEIC", "Photos/-odd\n$(x) name.png", "Photos/a(1).jpg")
    put(OTHER, "Photos/2024/IMG_10.HEIC")
    clip("Photos/2024/IMG_1.MOV", "....")
    sidecars = ["IMG_1.AAE", "IMG_O1.aae", "IMG_1.xmp", "IMG_1.HEIC.supplemental-met.json"]
    write(*(f"Photos/2024/{name}" for name in [*sidecars, "IMG_10.xmp"]), "Photos/a.jpg(1).json")
    os.utime("Photos/2024/IMG_1.HEIC", (1e9, 1e9))
    before = files("Photos")
    for _ in range(2):
        run("predict", "Photos", "--copy-to", "Album")
        assert files("Album") == {name: data for name, data in before.items() if "_10" not in name}
    assert os.path.getmtime("Album/2024/IMG_1.HEIC") == 1e9
    assert files("Photos") == before
    run("predict", "Photos/2024/IMG_10.HEIC", "--only", "non-cat", "--copy-to", "Rest")
    assert files("Rest").keys() == {"Photos/2024/IMG_10.HEIC", "Photos/2024/IMG_10.xmp"}


def test_clashing_names_keep_both_and_their_pairs():
    put(CATS[0], "a/1.jpg")
    put(CATS[1], "b/1.jpg")
    write("b/1.xmp")
    for _ in range(2):
        run("predict", "a", "b", "--copy-to", "Album")
        assert files("Album") == {
            "1.jpg": CATS[0].read_bytes(),
            "1-2.jpg": CATS[1].read_bytes(),
            "1-2.xmp": b"b/1.xmp",
        }


def test_copies_stay_inside_and_are_no_input(tmp_path, monkeypatch):
    put(CAT, "far/a.png", "near/here/b.png", "near/sub/c.png")
    monkeypatch.chdir("near")
    command = ("predict", "-m", "../catclf.h5", "--copy-to", "here/Album")
    for _ in range(2):
        printed = run(*command, "../far/a.png", tmp_path / "far", "here", "here/Album").out
        assert (len(printed.splitlines()), files("here/Album").keys()) == (3, {"a.png", "b.png"})
    Path("here/Album/sub").symlink_to(tmp_path / "far")
    assert "leads out of" in run(*command, "sub/c.png", status=2).err
    assert os.listdir(tmp_path / "far") == ["a.png"]
    assert "inputs are in there" in refusal(*command, "here/Album")
    assert "not stdin" in refusal(*command, "-")


def test_a_full_disk_leaves_no_half_copy():
    put(CAT, "f/a.png")

    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))

    assert (
        "cannot write" in run("predict", "f", "--copy-to", "Album", preexec_fn=limit, status=2).err
    )
    assert os.listdir("Album") == []
