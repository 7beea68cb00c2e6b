"""Stratified cross-validation folds that keep copies of one picture together."""

import numpy as np

from catclf.maths.logistic import Array

FOLDS = 5


def assign(y: Array, groups: Array, seed: int) -> Array:
    """An (m, k) mask of the images that each fold holds out.

    Images with one group number share a fold. k is FOLDS, or less if a class has fewer groups,
    or 0 if no split leaves both classes to fit on.
    """
    _, group = np.unique(groups, return_inverse=True)
    cats, others = np.bincount(group, y), np.bincount(group, ~y)
    k = min(FOLDS, int(np.count_nonzero(cats)), int(np.count_nonzero(others)))

    # Largest group first, each to the fold that has least of its class.
    order = np.random.default_rng(seed).permutation(len(cats))
    order = order[np.argsort(-(cats + others)[order], kind="stable")]
    shares = np.stack([cats / cats.sum(), others / others.sum()], axis=1)
    filled = [(0.0, 0.0)] * k
    fold = np.empty(len(cats), int)
    for index, (cat, other) in zip(order.tolist(), shares[order].tolist(), strict=True):
        _, _, best = min((cat * c + other * o, c + o, f) for f, (c, o) in enumerate(filled))
        filled[best] = (filled[best][0] + cat, filled[best][1] + other)
        fold[index] = best

    held_out: Array = fold[group][:, None] == np.arange(k)
    lacks_a_class = held_out[y].all(axis=0) | held_out[~y].all(axis=0)
    return held_out[:, :0] if lacks_a_class.any() else held_out


def weights(y: Array, used: Array, *, balanced: bool) -> Array:
    """Weights for an (m, k) mask of the images that each model fits: 0 if unused, mean 1.

    With `balanced`, each class has half of the total.
    """
    cats = used & y[:, None]
    parts = [cats, used & ~cats] if balanced else [used]
    weight: Array = np.mean([part / part.mean(axis=0) for part in parts], axis=0)
    return weight


def assign_unstratified(groups: Array, seed: int) -> Array:
    """The same for a model that already knows both classes, so that no fold needs them."""
    _, group = np.unique(groups, return_inverse=True)
    count = int(group.max()) + 1
    fold = np.random.default_rng(seed).permutation(count) % FOLDS
    held_out: Array = fold[group][:, None] == np.arange(min(FOLDS, count) if count > 1 else 0)
    return held_out
