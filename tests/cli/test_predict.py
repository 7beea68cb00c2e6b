import json
import os
import select
import subprocess
from pathlib import Path

import pytest
from support import CAT, CATCLF, OTHER, probabilities, put, records, refusal, run

NAMES = {
    b"two words [1].png": "two words [1].png",
    "café 猫.png".encode(): "café 猫.png",
    b"-dash.png": "-dash.png",
    b"tab\there.png": r"tab\there.png",
    b"x\ncat\t1.0000\tforged.png": r"x\ncat\t1.0000\tforged.png",
    b"back\\n.png": r"back\\n.png",
    b"\x1b[2Jescape.png": r"\x1b[2Jescape.png",
    b"latin\xe9\x9b.png": r"latin\xe9\x9b.png",
    "c1\x9b\u2028.png".encode(): r"c1\xc2\x9b\xe2\x80\xa8.png",
}
LOCALES = [{}, {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}]


@pytest.fixture(autouse=True)
def _images(model):
    put(CAT, "cat.png")
    put(OTHER, "other.png")
    Path("empty.jpg").touch()


def test_one_line_an_image_in_input_order():
    p, q = probabilities("other.png", "cat.png")
    result = run("predict", "other.png", "cat.png")
    assert (result.out, result.err) == (f"non-cat\t{p:.4f}\tother.png\ncat\t{q:.4f}\tcat.png\n", "")


def test_a_bad_input_is_named_and_the_rest_are_answered():
    inputs = ["cat.png", "empty.jpg", "absent.jpg", "other.png"]
    result = run("predict", *inputs, status=2)
    assert [line.split("\t")[2] for line in result.out.splitlines()] == ["cat.png", "other.png"]
    assert [line.split(": ")[1] for line in result.err.splitlines()] == inputs[1:3]
    found = records(*inputs, status=2)
    assert [record["path"] for record in found] == inputs
    assert [record.keys() == {"path", "error"} for record in found] == [False, True, True, False]


@pytest.mark.parametrize(
    ("inputs", "status"), [("other.png cat.png", 0), ("other.png", 1), ("cat.png empty.jpg", 2)]
)
def test_quiet(inputs, status):
    assert run("predict", "-q", *inputs.split(), status=status).out == ""


def test_only_and_threshold():
    both = ("predict", "cat.png", "other.png")
    assert run(*both, "--only", "cat").out == "cat.png\n"
    assert run(*both, "--only", "non-cat", "-0").out == "other.png\0"
    assert run(*both, "--only", "cat", "--threshold", 0).out == "cat.png\nother.png\n"
    [p] = probabilities("cat.png")
    assert records("cat.png", "--threshold", p)[0]["label"] == "cat"
    assert records("cat.png", "--threshold", p + 1e-9)[0]["label"] == "non-cat"
    for bad in ("1.5", "-0.1", "nan"):
        assert "from 0 to 1" in refusal(*both, "--threshold", bad)


def test_image_bytes_on_stdin():
    found = records("other.png", "-", "other.png", stdin=CAT.read_bytes())
    assert found[1] == records("cat.png")[0] | {"path": "-"}
    assert [record["label"] for record in found] == ["non-cat", "cat", "non-cat"]
    assert "-: the file is empty" in refusal("predict", "-")
    assert "only once" in refusal("predict", "-", "--files-from", "-")
    assert "nothing to predict" in refusal("predict")


@pytest.mark.parametrize(
    "text",
    [
        b"cat.png\nother.png\n",
        b"cat.png \rother.png\r",
        b"\xef\xbb\xbfcat.png\r\n \r\nother.png",
        b"cat.png\0other.png\0",
    ],
)
def test_lists_as_people_save_them(text):
    Path("list").write_bytes(text)
    null = ["-0"] if b"\0" in text else []
    expected = run("predict", "cat.png", "other.png", *null).out
    assert run("predict", "--files-from", "list", *null).out == expected
    assert run("predict", "--files-from", "-", *null, stdin=text).out == expected


def test_lists_that_cannot_be_read():
    assert "UTF-16" in refusal("predict", "--files-from", "-", stdin="cat.png".encode("utf-16"))
    assert "space around the name" in refusal("predict", "cat.png ")
    assert "absent: no such file" in refusal("predict", "--files-from", "absent")
    assert "over 64 KB" in refusal("predict", "--files-from", "-", stdin=b"a" * 200_000)


def test_each_listed_name_is_answered_before_the_next_arrives():
    command = [CATCLF, "predict", "--files-from", "-"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0) as p:
        for name, label in [(b"cat.png", b"cat"), (b"other.png", b"non-cat")] * 2:
            p.stdin.write(name + b"\n")
            assert select.select([p.stdout], [], [], 60)[0]
            assert p.stdout.readline().split()[::2] == [label, name]
        p.stdin.close()
        assert p.wait() == 0


def test_the_model_comes_from_the_option_then_the_environment():
    Path("catclf.h5").rename("mine.h5")
    assert "no such model" in refusal("predict", "cat.png")
    assert records("cat.png", env={"CATCLF_MODEL": "mine.h5"})[0]["label"] == "cat"
    assert records("cat.png", "-m", "mine.h5", env={"CATCLF_MODEL": "absent"})[0]["label"] == "cat"
    put("mine.h5", "catclf.h5")
    assert "absent: no such model" in refusal("predict", "cat.png", env={"CATCLF_MODEL": "absent"})


@pytest.mark.parametrize("env", LOCALES, ids=["UTF-8", "ASCII"])
def test_any_name_is_one_safe_record(env):
    put(CAT, *map(os.fsdecode, NAMES))
    [p] = probabilities("cat.png")
    lines = run("predict", "--", *NAMES, env=env).stdout.decode().splitlines()
    assert lines == [f"cat\t{p:.4f}\t{shown}" for shown in NAMES.values()]

    exact = b"".join(name + b"\0" for name in NAMES)
    command = ("predict", "-0", "--only", "cat", "--files-from", "-")
    assert run(*command, stdin=exact, env=env).stdout == exact

    lines = run("predict", "--json", "--", *NAMES, env=env).stdout.decode("ascii").splitlines()
    assert [json.loads(line)["path"].encode(errors="surrogateescape") for line in lines] == [*NAMES]

    errors = run("predict", *(b"absent/" + name for name in NAMES), status=2, env=env).err
    assert len(errors.splitlines()) == len(NAMES)
    assert "\x1b" not in errors
