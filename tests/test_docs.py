"""The docs against the product."""

import re
import subprocess
import sys
from pathlib import Path

import h5py
import pytest
import typer.main
from support import DRAWINGS, ROOT, code_blocks, doc_section, probabilities, run, run_json

from catclf.cli.app import app
from catclf.scoring import rules, version2

GROUP = typer.main.get_command(app)
COMMANDS = {"catclf": GROUP} | {f"catclf {name}": c for name, c in GROUP.commands.items()}
PAGES = [*ROOT.glob("*.md"), *(ROOT / "docs").glob("*.md"), ROOT / "data" / "README.md"]


def rows(section):
    lines = [line for line in section.splitlines() if line.startswith("| `")]
    return [[cell.strip() for cell in line.split("|")[1:-1]] for line in lines]


def quoted(*cells):
    return set(re.findall("`([^`]+)`", " ".join(cells)))


@pytest.mark.parametrize("name", COMMANDS)
def test_options_and_their_defaults(name):
    documented = {
        frozenset(quoted(row[0])): row[1].strip("`") if len(row) == 3 else ""
        for row in rows(doc_section("commands.md", name).split("\n### ")[0])
    }
    assert documented == {
        frozenset(option.opts): ""
        if option.is_flag or option.default is None
        else str(option.default)
        for option in COMMANDS[name].params
        if option.param_type_name == "option"
    }


def test_no_page_names_an_option_that_does_not_exist():
    known = {word for c in COMMANDS.values() for option in c.params for word in option.opts}
    for page in PAGES:
        for command in re.findall(
            r"catclf (?:train|predict|watch|evaluate|info)[^`|\n]*", page.read_text()
        ):
            assert set(re.findall(r" (--?\w[\w-]*)", command)) <= known, page


def test_json_keys():
    outputs = {
        "train": run_json("train", DRAWINGS),
        "evaluate": run_json("evaluate", DRAWINGS),
        "info": run_json("info"),
    }
    table = rows(doc_section("commands.md", "JSON"))
    for command, output in outputs.items():
        assert quoted(*(row[0] for row in table if command in row[1])) == set(output)


def test_environment_variables():
    source = " ".join(path.read_text() for path in (ROOT / "catclf").rglob("*.py"))
    documented = quoted(*(row[0] for row in rows(doc_section("commands.md", "Environment"))))
    assert documented == set(re.findall(r"CATCLF_\w+|NO_COLOR", source))


def test_the_model_file_s_contents():
    run("train", DRAWINGS, "--solver", "gd")
    documented = quoted(
        *(row[0] for row in rows(doc_section("model-file.md", "Format versions 3 and 4")))
    )
    with h5py.File("catclf.h5") as file:
        found = {*file, *file.attrs}
    with h5py.File(ROOT / "catclf" / "models" / "builtin.h5") as file:
        found |= {*file, *file["stage1"]}
    for path in ROOT / "catclf/models/builtin-fast.h5", ROOT / "tests/reference/v2-builtin.h5":
        with h5py.File(path) as file:
            found |= {*file.get("stage1", file)}
    run("train", DRAWINGS, "--from", "builtin-fast", "--force")
    with h5py.File("catclf.h5") as file:
        assert documented == found | {*file, *file.attrs}


@pytest.mark.parametrize(
    ("section", "kinds"),
    [
        ("Stages", [rules.Rules, rules.BoxRule, rules.Step]),
        ("Format version 2", [version2.Rules, version2.Search, version2.When, version2.Zoom]),
    ],
)
def test_every_rule_of_a_stage_is_explained(section, kinds):
    assert quoted(doc_section("model-file.md", section)) >= {n for k in kinds for n in k._fields}


def test_the_architecture_lists_the_package():
    listed = quoted(*(row[0] for row in rows((ROOT / "docs" / "architecture.md").read_text())))
    found = [path for path in (ROOT / "catclf").iterdir() if not path.name.startswith("__")]
    assert listed == {path.name + "/" * path.is_dir() for path in found}


@pytest.mark.parametrize("page", ["python.md", "model-file.md"])
def test_python_examples_print_what_predict_does(page, model):
    Path("data").symlink_to(ROOT / "data")
    run("train", "data")
    [code] = code_blocks((ROOT / "docs" / page).read_text())
    printed = subprocess.check_output([sys.executable, "-c", code], text=True)
    [expected] = probabilities("data/test/cat/cat-000.png")
    assert pytest.approx(expected) in map(float, re.findall(r"0\.\d+", printed))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_links_lead_somewhere(page):
    for name, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / name if name else page
        assert target.exists()
        if anchor:
            headings = re.findall("^#+ (.+)", target.read_text(), re.MULTILINE)
            assert anchor in [
                re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings
            ]
