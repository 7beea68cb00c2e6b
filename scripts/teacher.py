"""What DINOv2-base sees in each photo: a vector for each patch, and where the animal is."""

from typing import NamedTuple

import numpy as np
import safetensors.numpy

from catclf._support.parallel import ordered_map
from catclf.features import graphs
from catclf.features.mobilenet import PATCH_SIZE
from catclf.features.networks import start_session
from catclf.features.weights import Checkpoint
from catclf.inputs.items import to_item
from catclf.maths import bags
from catclf.maths.hessian import Hessian
from catclf.maths.logistic import sigmoid

DINOV2_BASE = Checkpoint(
    "facebook/dinov2-base",
    revision="f9e44c814b77203eaa57a6bdbbd535f21ede1415",
    sha256="d73036b56966966d07975d696bde331762f37297e2f095de8cea0040c3aa0841",
    size=346_345_912,
)
GRID = 20  # patches on a side
SAMPLE = 40  # patches of a photo that a fit uses
L2 = 20_000


class Lesson(NamedTuple):
    vectors: np.ndarray  # (GRID, GRID, PATCH_SIZE)
    animal: np.ndarray  # (GRID, GRID): the probability that a patch shows an animal


def _tokens(photos):
    weights = safetensors.numpy.load(DINOV2_BASE.fetch())
    session = start_session(graphs.dinov2_tokens(weights, GRID))

    def run(photo):
        with to_item(photo.path, "").open() as picture:
            return session.run(None, {"image": picture.view(14 * GRID)[None]})[0][1:]

    return np.array(list(ordered_map(run, photos)))


def lessons(photos):
    tokens = _tokens(photos)
    # A token also tells where its patch lies, which says nothing of what it shows.
    place = tokens[[photo.subject == "other" for photo in photos]].mean(axis=0, dtype=np.float32)
    place /= 2  # the rest is that subjects are mostly in the middle
    rng = np.random.default_rng(0)
    sample = [rng.choice(own - place, SAMPLE // 2) for own in tokens]
    mean, axes = _principal_axes(np.concatenate(sample))
    theta = _fit_animal(photos, (own - place for own in tokens), rng)
    return [
        Lesson(
            ((x - mean) @ axes).reshape(GRID, GRID, -1).astype(np.float16),
            sigmoid(x @ theta[:-1] / 8 + theta[-1]).reshape(GRID, GRID).astype(np.float32),
        )
        for x in (own - place for own in tokens)
    ]


def _principal_axes(sample):
    """Partly whitened, so that the first few do not drown the rest, to a mean variance of 1."""
    variances, axes = np.linalg.eigh(np.cov(sample.T))
    variances, axes = variances[::-1][:PATCH_SIZE], axes[:, ::-1][:, :PATCH_SIZE]
    scaled = axes * variances**-0.25 / np.sqrt(np.sqrt(variances).mean())
    return sample.mean(axis=0), scaled.astype(np.float32)


def _fit_animal(photos, tokens, rng):
    """A logistic regression for whether a patch lies well inside a cat's box, or outside it.

    It is shown no other animal as a counter-example, so it outlines those too.
    """
    centres = (np.indices((GRID, GRID)).reshape(2, -1)[::-1].T + 0.5) / GRID
    X, y = [], []
    for photo, own in zip(photos, tokens, strict=True):
        if photo.box and not photo.held_out:
            low, high = np.reshape(photo.box, (2, 2))
            distance = np.abs((centres - (low + high) / 2) / ((high - low) / 2))
            for label, where in (1, np.hypot(*distance.T) < 0.6), (0, distance.max(axis=1) > 1):
                chosen = rng.permutation(np.flatnonzero(where))[: SAMPLE * (3 - 2 * label)]
                X.append(own[chosen])
                y += [label] * len(chosen)
    size = X[0].shape[-1]
    [theta] = bags.minimise(
        bags.Bags(np.concatenate(X)[:, None], 1 / 8),
        np.array(y, float),
        np.ones((1, len(y))),
        start=np.zeros((1, size + 1)),
        penalty=Hessian.ridge(size, L2),
    )
    return theta
