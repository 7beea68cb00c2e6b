import os
import resource
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from support import CAT, CATS, OTHER, put, refusal, run

from catclf.inputs.items import Item
from catclf.saving import ledger
from catclf.saving.album import Album
from catclf.saving.ledger import FILE

pytestmark = pytest.mark.usefixtures("model")


def files(folder):
    found = (path for path in Path(folder).rglob("*") if path.is_file() and path.name != FILE)
    return {str(path.relative_to(folder)): path.read_bytes() for path in found}


def write(*names):
    for name in names:
        Path(name).write_text(name)


def cats(*names, start=0):
    for source, name in zip(CATS[start:], names, strict=False):
        put(source, name)


def test_cats_are_copied_with_their_folders_dates_and_companions(clip):
    cats("Photos/2024/IMG_1.HEIC", "Photos/-odd\n$(x) name.png", "Photos/a(1).jpg")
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
    cats("far/a.png", "near/here/b.png", "near/sub/c.png")
    monkeypatch.chdir("near")
    command = ("predict", "-m", "../catclf.h5", "--copy-to", "here/Album")
    for _ in range(2):
        printed = run(*command, "../far/a.png", tmp_path / "far", "here").out
        assert (len(printed.splitlines()), files("here/Album").keys()) == (3, {"a.png", "b.png"})
    Path("here/Album/sub").symlink_to(tmp_path / "far")
    assert "leads out of" in run(*command, "sub/c.png", status=2).err
    assert os.listdir(tmp_path / "far") == ["a.png"]
    assert "not stdin" in refusal(*command, "-")


def test_an_input_inside_the_album_is_answered_and_not_copied():
    put(CAT, "Album/old/a.png")
    put(OTHER, "b.png")
    for inside in "Album/old/a.png", "Album":
        run("predict", "-q", inside, "b.png", "--copy-to", "Album")
    assert files("Album").keys() == {"old/a.png"}


def test_each_picture_is_copied_once_and_what_was_deleted_stays_so():
    cats("f/a.jpg", "f/b.jpg")
    put(CATS[0], "f/copy of a.jpg", "f/sub/a.jpg")
    write("f/a.xmp", "f/b.xmp")
    run("predict", "f", "--copy-to", "Album")
    assert sorted(files("Album")) == ["a.jpg", "a.xmp", "b.jpg", "b.xmp"]
    for name in "a.xmp", "b.jpg", "b.xmp":
        Path("Album", name).unlink()
    write("f/a.aae", "f/b.aae")
    cats("f/c.jpg", start=2)
    run("predict", "f", "--copy-to", "Album")
    assert sorted(files("Album")) == ["a.aae", "a.jpg", "c.jpg"]


def test_an_album_with_no_record_is_taken_up():
    cats("f/a.jpg", "f/b.jpg")
    write("f/a.xmp")
    shutil.copytree("f", "Album")
    os.rename("Album/b.jpg", "Album/renamed.jpg")
    before = files("Album")
    assert run("predict", "f", "--copy-to", "Album").err == ""
    assert files("Album") == before


def test_a_companion_never_lands_beside_another_picture():
    cats(
        "a/IMG_1.jpg", "b/IMG_1.jpg", "c/IMG_1.png", "c/IMG_1.gif", "d/IMG_1-edited.jpg", "e/2.jpg"
    )
    write("a/IMG_1.xmp", "c/IMG_1.xmp", "d/IMG_1.jpg.json")
    run("predict", "a", "--copy-to", "Album")
    write("Album/2.xmp")
    Path("a/IMG_1.xmp").write_text("edited")
    told = run("predict", *"abcde", "--copy-to", "Album").err
    assert "a/IMG_1.xmp: not copied, because Album/IMG_1.xmp differs" in told
    assert set(files("Album")) == {
        *("IMG_1.jpg", "IMG_1.xmp", "IMG_1-2.jpg", "IMG_1-3.png", "IMG_1-3.gif", "IMG_1-3.xmp"),
        *("IMG_1-4-edited.jpg", "IMG_1-4.jpg.json", "2.xmp", "2-2.jpg"),
    }
    assert files("Album")["IMG_1.xmp"] == b"a/IMG_1.xmp"


def test_google_s_companions_come_too():
    long = "Screenshot_2024-05-01-10-00-00-123_com.app.name"
    cats("f/PXL_1.MP.jpg", "f/IMG_2-edited.jpg", f"f/{long}(1).jpg")
    write("f/PXL_1.MP", "f/IMG_2.jpg.supplemental-metadata.json", f"f/{long[:46]}(1).json")
    expected = files("f")
    write(f"f/{long[:46]}.json", "f/IMG_2.jpg(1).json")
    run("predict", "f", "--copy-to", "Album")
    assert files("Album") == expected


@pytest.mark.parametrize("pattern", ["f/{}/IMG_1.jpg", "f/cat.{}.jpg"])
def test_a_file_is_read_a_fixed_number_of_times_however_many_share_its_name(pattern, monkeypatch):
    read, digest = [], ledger.files.digest
    monkeypatch.setattr(
        ledger.files, "digest", lambda f, name: read.append(name) or digest(f, name)
    )
    album = Album("Album")
    for name in (pattern.format(number) for number in range(100, 300)):
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        write(name)
        album.add(Item(name, name, folder=os.path.dirname(name)))
    assert len(files("Album")) == len(read) == 200


def test_a_killed_run_s_temporary_file_is_cleared_and_a_live_one_s_is_not():
    put(CAT, "f/a.png")
    os.makedirs("Album/sub")
    script = "with atomic.new_file('Album/sub/b'): print(flush=True); input()"
    command = [sys.executable, "-c", f"from catclf._support import atomic\n{script}"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as writer:
        writer.stdout.readline()
        run("predict", "f", "--copy-to", "Album")
        assert len(os.listdir("Album/sub")) == 1
        writer.kill()
    run("predict", "f", "--copy-to", "Album")
    assert os.listdir("Album/sub") == []


def test_a_full_disk_leaves_no_half_copy():
    put(CAT, "f/a.png")

    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))

    assert (
        "cannot write" in run("predict", "f", "--copy-to", "Album", preexec_fn=limit, status=2).err
    )
    assert os.listdir("Album") == []
