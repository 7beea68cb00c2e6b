"""Inputs for the benchmarks, made from a folder of photos. Run by `run.py`, one job a process."""

import random
import subprocess
import sys
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw

from catclf._support.progress import silent
from catclf.datasets import groups, layouts, samples
from catclf.features.sets import by_name
from catclf.maths import folds as folding

FULL_HD = (1920, 1080)
CAMERA = ["-an", "-r", "20", "-c:v", "libx264", "-preset", "veryfast", "-pix_fmt", "yuv420p"]
CAMERA += ["-b:v", "4M", "-g", "40"]


def crops(photos: str, target: str, count: str) -> None:
    """Distinct 96 px crops, shifts and flips, in class folders."""
    rng, paths = random.Random(0), sorted(Path(photos).glob("*/*"))
    for first, path in enumerate(paths):
        folder = Path(target, path.parent.name)
        folder.mkdir(parents=True, exist_ok=True)
        photo = Image.open(path).convert("RGB").resize((192, 192))
        for index in range(first, int(count), len(paths)):
            width, height = rng.uniform(110, 180), rng.uniform(110, 180)
            left, top = rng.uniform(0, 192 - width), rng.uniform(0, 192 - height)
            crop = photo.resize((96, 96), box=(left, top, left + width, top + height))
            if rng.random() < 0.5:
                crop = crop.transpose(Image.Transpose.FLIP_LEFT_RIGHT)
            crop.save(folder / f"{index:06}.jpg", quality=90)


def repeated(photos: str, target: str, count: str) -> None:
    """Links to the photos, in class folders. They take the memory of as many different ones."""
    paths = sorted(Path(photos).resolve().glob("*/*"))
    for index in range(int(count)):
        path = paths[index % len(paths)]
        Path(target, path.parent.name).mkdir(parents=True, exist_ok=True)
        Path(target, path.parent.name, f"{index}.jpg").symlink_to(path)


def namesakes(pattern: str, target: str, count: str) -> None:
    """Small, distinct pictures. `pattern` has {} where their number goes."""
    for index in range(int(count)):
        (path := Path(target, pattern.format(index))).parent.mkdir(parents=True, exist_ok=True)
        Image.new("RGB", (8, 8)).save(path, comment=str(index))


def large(photos: str, target: str) -> None:
    """100 JPEGs of 12 megapixels, with enough grain to be as heavy as a phone's."""
    Path(target).mkdir()
    grain = Image.effect_noise((4000, 3000), 80).convert("RGB")
    for index, path in enumerate(sorted(Path(photos).glob("*/*"))[::12]):
        photo = Image.open(path).convert("RGB").resize(grain.size)
        Image.blend(photo, grain, 0.05).save(Path(target, f"{index}.jpg"), quality=90)


def folds(data: str, target: str) -> None:
    """catclf's own folds, so that the peer's validation loss is comparable."""
    train = samples.load(layouts.discover(data).train, by_name("pixels"), silent)
    np.save(
        target,
        folding.assign(
            train.y, groups.group_similar(train, groups.known_links(train)).clusters, seed=0
        ),
    )


def porch(data: str, target: str, visits: str) -> None:
    """Ten minutes of 1080p H.264 at 20 frames a second: a still, noisy porch, and some visits."""
    camera, parts = Path(data, "camera"), Path(target).with_suffix("")
    parts.mkdir(exist_ok=True)
    empty = ["-loop", "1", "-t", "10", "-i", min((camera / "porch" / "empty").iterdir())]
    _ffmpeg(*empty, "-vf", "scale=1920:1080,noise=alls=8:allf=t", *CAMERA, parts / "still.mp4")
    _ffmpeg("-i", camera / "clips" / "porch-cat.mp4", "-t", "10", *CAMERA, parts / "cat.mp4")
    names = ["cat" if index in (15, 40)[: int(visits)] else "still" for index in range(60)]
    (parts / "list").write_text("".join(f"file {name}.mp4\n" for name in names))
    _ffmpeg("-f", "concat", "-i", parts / "list", "-c", "copy", target)


def leaves(data: str, target: str) -> None:
    """A minute of the same, with leaves that sway in gusts, and a cat from 40 to 40.5 seconds."""
    empty, cat = (
        Image.open(sorted(Path(data, "camera", "porch", label).iterdir())[index]).resize(FULL_HD)
        for label, index in (("empty", 26), ("cat", 10))
    )
    rng = np.random.default_rng(0)
    places = np.concatenate(
        [rng.random((900, 2)) * (1920, 260), rng.random((600, 2)) * (360, 1080)]
    )
    speeds, phases = rng.uniform(2, 9, (2, len(places), 2))
    greens = rng.integers((10, 50, 10), (110, 200, 80), (len(places), 3)).tolist()
    raw = ["-f", "rawvideo", "-pix_fmt", "rgb24", "-s", "1920x1080", "-r", "20", "-i", "-"]
    command = ["ffmpeg", "-v", "error", "-y", *raw, *CAMERA, target]
    with subprocess.Popen(command, stdin=subprocess.PIPE) as encoder:
        for time in np.arange(1200) / 20:
            pen = ImageDraw.Draw(frame := (cat if 40 <= time < 40.5 else empty).copy())
            gust = 6 + 40 * np.sin(time / 2.3) ** 4
            for (x, y), green in zip(
                places + gust * np.sin(speeds * time + phases), greens, strict=True
            ):
                pen.ellipse((x - 26, y - 13, x + 26, y + 13), tuple(green))
            encoder.stdin.write(frame.tobytes())


def looped(data: str, target: str, minutes: str) -> None:
    """A cat's visit to a kitchen, once a minute, at 2 frames a second."""
    once = Path(target).with_suffix(".mkv")
    pause = "tpad=stop_mode=clone:stop_duration=46,fps=2"
    _ffmpeg("-i", Path(data, "camera", "clips", "kitchen-day.mp4"), "-an", "-vf", pause, once)
    _ffmpeg("-stream_loop", int(minutes) - 1, "-i", once, "-c", "copy", target)


def poster(data: str, target: str, minutes: str) -> None:
    """The same kitchen and its cat, with a cat's portrait on the wall."""
    kitchen = Path(target).with_name(f"no-{Path(target).name}")
    looped(data, str(kitchen), minutes)
    portrait = min(Path(data, "photos", "train", "cat").glob("asirra*"))
    hang = "[1]scale=120:120[portrait];[0][portrait]overlay=510:10"
    _ffmpeg("-i", kitchen, "-i", portrait, "-filter_complex", hang, "-preset", "veryfast", target)


def _ffmpeg(*words: object) -> None:
    subprocess.run(["ffmpeg", "-v", "error", "-y", *map(str, words)], check=True)


if __name__ == "__main__":
    globals()[sys.argv[1]](*sys.argv[2:])
