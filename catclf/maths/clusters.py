"""Clusters of similar vectors, by average linkage on cosines, in about linear time.

A cluster is kept as the mean of its unit vectors. The dot product of two such means is the average
cosine between their members, which is what average linkage asks for.
"""

from dataclasses import dataclass
from functools import cache

import numpy as np

from catclf.maths.logistic import Array

CLUSTERS = 25
MAX_SHARE = 0.25  # of a class, in a cluster of pictures that are not versions of one
EXACT_LIMIT = 1500  # past this many, nearest neighbours are joined first
DIMENSIONS = 192  # that a large set is projected to
LEAF, TREES = 512, 3  # the search for nearest neighbours


@dataclass(frozen=True)
class Grouping:
    """For each image, the number of its group and of its cluster. A group lies in one cluster."""

    groups: Array  # versions of one picture, or one visit: a single piece of evidence
    clusters: Array  # what is held out together


def shortened(vectors: Array, m: int) -> Array:
    """Some of a set of m vectors. In a large set they are projected, which about keeps cosines."""
    size = vectors.shape[-1]
    return vectors @ _projection(size) if m > EXACT_LIMIT and size > DIMENSIONS else vectors


@cache
def _projection(size: int) -> Array:
    planes = np.random.default_rng(0).standard_normal((size, DIMENSIONS))
    return np.linalg.qr(planes)[0].astype(np.float32)


def directions(vectors: Array, y: Array) -> Array:
    """Unit vectors from a centre midway between the classes, which a rare class cannot skew."""
    vectors = vectors.astype(np.float32, copy=False)
    centred = vectors - np.mean([vectors[c].mean(axis=0) for c in (y, ~y) if c.any()], axis=0)
    unit: Array = centred / (np.linalg.norm(centred, axis=1, keepdims=True) + 1e-20)
    return unit


def find(unit: Array, y: Array, joined: Array, has_occasion: Array, alike: float) -> Grouping:
    """Images with one number in `joined` stay together.

    Those with a cosine of `alike` or more are versions of one picture, unless both are marked
    `has_occasion`, as known to come from different occasions.
    """
    _, cluster = np.unique(joined, return_inverse=True)
    groups = cluster
    while True:
        first, means, counts = _summarise(unit, y, cluster)
        known = np.bincount(cluster, has_occasion) > 0
        exact = len(first) <= EXACT_LIMIT
        a, b, cosine = _agglomerate(means, counts, known, alike) if exact else _neighbours(means)
        same = (cosine >= alike) & ~(known[a] & known[b])
        groups = components(groups, first[a[same]], first[b[same]])
        cluster = components(cluster, first[a], first[b])
        if exact:
            return Grouping(groups, cluster)


def closest(unit: Array, others: Array) -> Array:
    """Each vector's largest cosine with any of the others."""
    step = max(1, (1 << 22) // len(others))
    blocks = (unit[start : start + step] for start in range(0, len(unit), step))
    return np.concatenate([(block @ others.T).max(axis=1) for block in blocks])


def components(labels: Array, first: Array, second: Array) -> Array:
    """New labels from 0 up, in which each image of `first` shares one with its `second`."""
    root, first, second = np.arange(labels.max() + 1), labels[first], labels[second]
    while (root[first] != root[second]).any():
        a, b = root[first], root[second]
        np.minimum.at(root, np.maximum(a, b), np.minimum(a, b))
        while (root[root] != root).any():
            root = root[root]
    return np.unique(root[labels], return_inverse=True)[1]


def _summarise(unit: Array, y: Array, cluster: Array) -> tuple[Array, Array, Array]:
    """Each cluster's first image, its mean vector, and its counts of the two classes."""
    counts = np.stack([np.bincount(cluster, y), np.bincount(cluster, ~y)], axis=1)
    order, sizes = np.argsort(cluster, kind="stable"), counts.sum(axis=1).astype(int)
    starts = np.cumsum(sizes) - sizes
    means = unit[order[starts]]
    for index in np.flatnonzero(sizes > 1).tolist():
        means[index] = unit[order[starts[index] : starts[index] + sizes[index]]].mean(axis=0)
    return order[starts], means, counts


def _agglomerate(
    means: Array, counts: Array, known: Array, alike: float
) -> tuple[Array, Array, Array]:
    """The merges, as two clusters and their cosine, closest first.

    Versions of one picture always merge. Others merge until few clusters are left, unless that
    would put so much of a class in one that holding it out left too little to learn from.
    """
    cosine = means @ means.T
    np.fill_diagonal(cosine, -np.inf)
    # A merge only lowers cosines, so a stale `best` is an upper bound, checked when it leads.
    best, alive = cosine.max(axis=1), np.zeros(len(means), np.float32)
    cats, others, known = counts[:, 0].copy(), counts[:, 1].copy(), known.copy()
    most_cats, most_others = np.maximum(1, MAX_SHARE * counts.sum(axis=0))
    wanted = min(CLUSTERS, max(10, int(counts.sum()) // 8))
    merges: list[tuple[int, int, float]] = []
    while (bound := best[a := int(best.argmax())]) > -np.inf:
        if (enough := len(means) - len(merges) <= wanted) and bound < alike:
            break
        row = cosine[a] + alive
        b = int(row.argmax())
        if enough or cats[a] + cats[b] > most_cats or others[a] + others[b] > most_others:
            barred = _overfull(cats, a, most_cats) | _overfull(others, a, most_others) | enough
            row[barred & ((row < alike) | (known & known[a]))] = -np.inf
            b = int(row.argmax())
        if row[b] < bound:
            best[a] = row[b]
            continue
        merges.append((a, b, float(row[b])))
        share = (cats[a] + others[a]) / (cats[a] + others[a] + cats[b] + others[b])
        cosine[a] = cosine[:, a] = share * cosine[a] + (1 - share) * cosine[b]
        cats[a], others[a], known[a] = cats[a] + cats[b], others[a] + others[b], known[a] & known[b]
        best[b] = alive[b] = -np.inf
    first, second, closeness = np.array(merges).reshape(-1, 3).T
    return first.astype(int), second.astype(int), closeness


def _overfull(counts: Array, a: int, most: float) -> Array:
    overfull: Array = (counts[a] + counts > most) & (counts > 0) & (counts[a] > 0)
    return overfull


def _neighbours(means: Array) -> tuple[Array, Array, Array]:
    """Each cluster, with the closest other that shares a leaf with it in a few random trees.

    Only the closer part of these pairs is given, so that an outlier is not joined to anything.
    """
    rng, n = np.random.default_rng(0), len(means)
    nearest, cosine = np.zeros(n, int), np.full(n, -np.inf)
    parts = [np.arange(n)] * TREES
    while parts:
        own = means[part := parts.pop()]
        if len(part) > LEAF:
            order = np.argsort(own @ np.subtract(*own[rng.choice(len(part), 2, replace=False)]))
            parts += np.array_split(part[order], 2)
            continue
        products = own @ own.T
        np.fill_diagonal(products, -np.inf)
        found = products.argmax(axis=1)
        closeness = products[np.arange(len(part)), found]
        better = closeness > cosine[part]
        nearest[part[better]], cosine[part[better]] = part[found[better]], closeness[better]
    kept = np.argsort(-cosine, kind="stable")[: n * 3 // 4]
    return kept, nearest[kept], cosine[kept]
