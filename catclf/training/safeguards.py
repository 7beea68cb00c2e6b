"""Runs that would do harm, and are refused unless the user forces them."""

import os

import numpy as np

from catclf.datasets import scenes
from catclf.datasets.fingerprints import among
from catclf.datasets.groups import KnownLinks
from catclf.datasets.samples import Samples
from catclf.errors import DataError, ModelError, WriteError
from catclf.models import file
from catclf.models.model import Model
from catclf.scoring.stages import Score

SURE = 4.0  # a logit this far on the right side teaches next to nothing


def check_nothing_is_lost(target: str, start: Model | None, digests: np.ndarray | None) -> None:
    """A taught model is replaced only by one that has seen all of its pictures."""
    if not os.path.isfile(target):
        return
    try:
        scorer, old, _ = file.read(target)
    except ModelError:  # it holds nothing that could be used
        return
    if "before" not in old.scores or (start and start.scorer.digest() == scorer.digest()):
        return
    if old.digests is None or digests is None or not among(old.digests, digests).all():
        raise WriteError(
            f"{target}: it holds corrections that this run would lose; "
            f"keep them with --from {target}, save elsewhere with -m, or pass --force"
        )


def check_scenes(
    data: str, train: Samples[None], found: list[np.ndarray], links: KnownLinks, before: list[Score]
) -> None:
    """A fixed scene that has anything to teach must be shown with and without a cat."""
    teaches = np.where(train.y, 1, -1) * [score.z for score in before] < SURE
    for frames in found:
        labels = set(train.y[scenes.may_show(train.fingerprints, frames)].tolist())
        pictures = set(links.copies[frames].tolist())
        if len(labels) == 1 and len(pictures) >= scenes.MIN_FRAMES and teaches[frames].any():
            kind, other = ("cats", "no cat") if True in labels else ("non-cats", "a cat")
            raise DataError(
                f"{data}: all {len(frames)} frames like {train.examples[frames[0]].path} are "
                f"{kind}, so the model would learn their background; add a few of that scene "
                f"with {other}, in the same light"
            )
