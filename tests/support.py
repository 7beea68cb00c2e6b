"""Running the real command line, making small data sets, and reading the docs."""

import io
import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import h5py
import numpy as np
import pytest
from PIL import ExifTags, Image

from catclf.inputs import items

ROOT = Path(__file__).parent.parent
STARTER = ROOT / "data"
DRAWINGS = ROOT / "tests" / "drawings"  # plain ones, which even pixels can tell apart
SHARED = ROOT.parent / "shared" / "data"
CATS = sorted((DRAWINGS / "train" / "cat").iterdir())
OTHERS = sorted((DRAWINGS / "train" / "noncat").iterdir())
CAT, OTHER = CATS[0], OTHERS[0]
CATCLF = Path(sys.executable).with_name("catclf")


def run(*words, status=0, env=None, stdin=b"", **options):
    """Run catclf, which must end with that status and no traceback."""
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "timeout": 600} | options
    command = [CATCLF, *(word if isinstance(word, bytes) else str(word) for word in words)]
    result = subprocess.run(command, input=stdin, env=os.environ | (env or {}), **options)
    result.out = (result.stdout or b"").decode(errors="surrogateescape")
    result.err = (result.stderr or b"").decode()
    assert "Traceback" not in result.err
    assert "catclf: unexpected" not in result.err
    assert status is None or result.returncode == status, result.err
    return result


def run_json(*words, **options):
    return json.loads(run(*words, "--json", **options).out)


def records(*words, **options):
    return [
        json.loads(line) for line in run("predict", "--json", *words, **options).stdout.splitlines()
    ]


def events(*words, **options):
    return [json.loads(line) for line in run("watch", "--json", *words, **options).out.splitlines()]


def ffmpeg(*words, **options):
    need("ffmpeg")
    subprocess.run(["ffmpeg", "-v", "error", "-y", *map(str, words)], check=True, **options)


def probabilities(*words, **options):
    return np.array([record["probability"] for record in records(*words, **options)])


def refusal(*words, **options):
    """The one line with which catclf turns this command down."""
    result = run(*words, status=2, **options)
    assert result.out == ""
    [line] = result.err.splitlines()
    return line


def put(source, *targets):
    for target in map(Path, targets):
        target.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(source, target)


def classes(root="set", count=6, names=("cat", "noncat"), start=0):
    for name, sources in zip(names, (CATS, OTHERS), strict=True):
        for source in sources[start : start + count]:
            put(source, Path(root, name, source.name))
    return Path(root)


def pixels(path):
    with Image.open(path) as image:
        return np.asarray(image.convert("RGB"))


def course_file(path, part="train", count=5, start=0, **options):
    sources = CATS[start : start + count] + OTHERS[start : start + count]
    with h5py.File(path, "w") as file:
        file.create_dataset(f"{part}_set_x", data=[pixels(s) for s in sources], **options)
        file[f"{part}_set_y"] = [1] * count + [0] * count
    return Path(path)


def scene(size=(320, 240), seed=0):
    """A smooth, colourful picture with no symmetry."""
    coarse = np.random.default_rng(seed).integers(40, 215, (5, 6, 3), np.uint8)
    return Image.fromarray(coarse).resize(size, Image.Resampling.BICUBIC)


def shoot(source, path, time, camera="", **more):
    """A JPEG with that time in its EXIF."""
    exif = Image.Exif()
    exif[ExifTags.Base.Model] = camera
    fields = {"DateTimeOriginal": f"2024:05:01 {time}", **more}
    exif.get_ifd(ExifTags.IFD.Exif).update({ExifTags.Base[k]: v for k, v in fields.items()})
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    image = source if isinstance(source, Image.Image) else Image.open(source)
    image.save(path, exif=exif, quality=95)


def film(path, frames, rate=2):
    data = io.BytesIO()
    for frame in frames:
        frame.save(data, "JPEG", quality=95)
    ffmpeg("-f", "mjpeg", "-framerate", rate, "-i", "-", "-c", "copy", path, input=data.getvalue())
    return path


def doc_section(page, title):
    text = (ROOT / "docs" / page).read_text()
    return text.split(f"\n## {title}\n")[1].split("\n## ")[0]


def code_blocks(text):
    return re.findall(r"```\w+\n(.*?)```", text, re.DOTALL)


def logit(p):
    return np.log(p) - np.log1p(-p)


def lacking(reason):
    """Skip the test for want of something, except in CI, which must have everything."""
    (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)


def need(*programs):
    if missing := [program for program in programs if not shutil.which(program)]:
        lacking(f"needs {', '.join(missing)}")


def view(source, side=64):
    with items.to_item(source, "test").still() as picture:
        return picture.view(side)
