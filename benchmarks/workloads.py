"""Inputs for the benchmarks, made from a folder of photos. Run by `run.py`, one job a process."""

import random
import sys
from pathlib import Path

import numpy as np
from PIL import Image

from catclf._support.progress import silent
from catclf.datasets import groups, layouts, samples
from catclf.features.sets import by_name
from catclf.images import inputs
from catclf.maths import folds as folding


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
            train.y, groups.of(train, by_name("pixels"), groups.ties(train)).clusters, seed=0
        ),
    )


def tensors(photos: str, target: str) -> None:
    """MobileNet's graph, and every photo as its input."""
    Path(target).mkdir()
    Path(target, "graph.onnx").write_bytes(by_name("mobilenet").network.graph())
    ready = []
    for item in inputs.found_in([photos]):
        with item.open() as picture:
            ready.append(picture.view(224))
    np.save(Path(target, "tensors.npy"), ready)


if __name__ == "__main__":
    globals()[sys.argv[1]](*sys.argv[2:])
