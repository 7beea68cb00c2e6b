import csv
import io
import json
from itertools import chain
from pathlib import Path

import pytest
from support import CAT, CATS, OTHER, OTHERS, classes, put, records, refusal, run, run_json

from catclf.cli import file_lists
from catclf.datasets.layouts import discover

SAVED = [
    b"path,label\nsub/caf\xc3\xa9 1.png,cat\nsub/b.png,non-cat\n",
    b"\xef\xbb\xbfLabel;PATH;;\r\n;;;\r\nCAT;sub\\caf\xc3\xa9 1.png;;\r\n\r\nDog;sub\\b.png",
    b'My cats, 2024\n\n"File name","Is cat"\n"sub/caf\xc3\xa9 1.png", TRUE \n sub/b.png ,false\n',
    b"sep=;\rpath;label\rsub/caf\xc3\xa9 1.png;1\rpath;label\rsub/b.png;0\rsub/b.png;no\r",
    "path\tlabel\r\nsub/café 1.png\tyes\r\nsub/b.png\tno\r\n".encode("utf-16"),
    b"sub/cafe\xcc\x81 1.png,cat\nsub/b.png,other\n",
    "path;label\r\nsub\\café 1.png;cat\r\nsub\\b.png;dog\r\n".encode("cp1252"),
    "Mine\nsub/café 1.png,cat,blurry\nsub/b.png,non-cat,\n".encode(),
    "1,sub/café 1.png,cat,dark\n2,sub/b.png,dog,dark\n".encode(),
]


@pytest.mark.parametrize("text", SAVED)
def test_tables_as_spreadsheets_save_them(text):
    put(CAT, "data/sub/café 1.png", "data/sub/b.png")
    Path("data/labels.csv").write_bytes(text)
    assert [example[:2] for example in discover("data/labels.csv").train.examples] == [
        ("data/sub/café 1.png", True),
        ("data/sub/b.png", False),
    ]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (b"title\npath,label\n\na.png,maybe", "row 4: cannot tell whether 'maybe'"),
        (b"path,label\na.png,cat\n./a.png,dog", "row 3: row 2 says otherwise"),
        (b"path,label,split\na.png,cat,train\nb.png,dog,", "row 3: the split is ''"),
        (b"path,label,label\na.png,cat,dog", "row 1: two columns could be the label"),
        (b"path,label\n,cat", "row 2: there is no path"),
        (b"a.png,cat,no\nb.png,dog,yes", "path,label"),
        (b'path,label\n"a.png,cat\nb.png,dog', "row 2: "),
        (b"just words", "path,label"),
    ],
)
def test_what_is_ambiguous_gets_the_row_s_number(text, message):
    Path("a.csv").write_bytes(text)
    assert message in refusal("train", "a.csv")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "cp1252"])
@pytest.mark.parametrize("name", ["Gärten", "año", "Æøå €5", "l\u2019été – ß", "é"])
def test_names_in_each_usual_encoding(name, encoding, model):
    put(CAT, f"{name}.png")
    Path("a.csv").write_bytes(f"{name}.png,cat\r\n".encode(encoding))
    Path("list").write_bytes(f"{name}.png\r\n".encode(encoding))
    assert discover("a.csv").train.examples[0].path == f"{name}.png"
    assert [*chain(*file_lists.batches("list", null=False))] == [f"{name}.png"]


def test_names_that_are_in_no_encoding_come_back_from_predict_s_table(model):
    put(CAT, "f/caf\udce9\udc81.png", "f/猫.png")
    Path("a.csv").write_bytes(run("predict", "f", "--csv").stdout)
    assert run_json("evaluate", "a.csv")["images"] == 2


def test_groups_share_a_fold_and_splits_are_kept():
    rows = [(path, 1, f"cats {n // 10}", "train") for n, path in enumerate(CATS[:30])]
    rows += [(path, 0, f"others {n // 10}", "train") for n, path in enumerate(OTHERS[:30])]
    rows += [(CATS[40], 1, "", "Test"), (OTHERS[40], 0, "others 0", "Test"), (CATS[41], "", "", "")]
    with open("a.csv", "w", newline="") as file:
        csv.writer(file).writerows([("path", "label", "group", "split"), *rows])
    result = run_json("train", "a.csv")
    assert (result["groups"], result["folds"], result["verdict"]["grade"]) == (6, 3, "unproven")
    assert (result["test"]["images"], result["test_unseen"]["images"]) == (2, 1)


def test_predict_s_table_holds_no_formula_and_is_valid_data(model):
    names = [
        "=x.png",
        "+1.png",
        "-2.png",
        "@a.png",
        " lead.png",
        'a;b,"c"\n.png',
        "back\\slash.png",
    ]
    put(CAT, *names)
    put(OTHER, classes(count=2) / "a.png")
    Path("empty.jpg").touch()
    printed = run("predict", "--csv", "--", *names, "set", "empty.jpg", status=2).out
    rows = list(csv.DictReader(io.StringIO(printed, newline="")))
    assert list(rows[0])[:3] == ["path", "label", "probability"]
    assert [row["path"] for row in rows[:7]] == [f"./{n}" for n in names[:5]] + names[5:]
    assert float(rows[0]["probability"]) == pytest.approx(records(CAT)[0]["probability"], abs=1e-6)
    assert (rows[-1]["label"], rows[-1]["error"][:17]) == ("", "the file is empty")
    Path("a.csv").write_text(printed)
    result = run_json("evaluate", "a.csv")
    assert (result["images"], result["accuracy"], result["skipped"]) == (12, 1, 1)


def test_a_time_picks_a_clip_s_frame(clip):
    clip("visit.mp4", "..CC..")
    put(CAT, "cat.png")
    rows = [
        "visit.mp4;cat;1,0",
        "visit.mp4;cat;1.9E+00",
        "visit.mp4;non-cat;0.9",
        "visit.mp4;non-cat;2",
    ]
    rows += ["visit.mp4;cat;60", "cat.png;cat;2026-05-01 10:00"]
    Path("labels.csv").write_text("\n".join(["path;label;time", *rows]))
    result = run("train", "labels.csv", "--json")
    assert "visit.mp4: it has no frame at 60 s" in result.err
    trained = json.loads(result.out)["train"]
    assert (trained["images"], trained["accuracy"]) == (5, 1)
