"""catclf as users get it: installed, and away from the checkout."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from support import CAT, ROOT, classes

OFFLINE = ["--quiet", "--no-deps", "--no-index", "--no-build-isolation"]


def pip(command, *words):
    subprocess.run([sys.executable, "-m", "pip", command, *OFFLINE, *words], check=True)


def wheel():
    pip("wheel", ROOT)
    return next(Path().glob("*.whl"))


def git_url():
    if not ((ROOT / ".git").exists() and shutil.which("git")):
        pytest.skip("needs git, and a git checkout")
    return f"git+{ROOT.as_uri()}"


@pytest.mark.parametrize("source", [wheel, git_url])
def test_an_installed_copy_trains_reports_and_predicts(source, monkeypatch):
    pip("install", "--target", "site", source())
    monkeypatch.setenv("PYTHONPATH", str(Path("site").resolve()))

    def printed(*words):
        return subprocess.check_output(words, text=True)

    location = printed(sys.executable, "-c", "import catclf; print(catclf.__file__)")
    assert Path(location).is_relative_to(Path("site").resolve())
    printed("site/bin/catclf", "train", classes(count=40), "--report", "report.html")
    assert "How good is it?" in Path("report.html").read_text()
    assert printed("site/bin/catclf", "predict", CAT).startswith("cat\t")
    assert printed("site/bin/catclf", "predict", "-m", "builtin-fast", "--threshold", "0", CAT)
    holders = [path.name for path in Path("site").rglob("*") if path.stat().st_size > 2_000_000]
    assert holders == ["builtin-fast.h5"]  # the network ships once
    assert Path("site/catclf/models/builtin-fast.h5").stat().st_size < 8_000_000
    assert "patches" in printed("site/bin/catclf", "info", "-m", "builtin-large")
