"""Scores of a model's logits against the labels. Cat is the positive class."""

import math
from dataclasses import dataclass

import numpy as np

from catclf.maths.logistic import Array, cross_entropy, sigmoid

THRESHOLD = 0.5
FALSE_SUSPECTS = 0.1  # right labels in a set that would be suspected, if logits were normal
CELLS = ("tp", "fn", "fp", "tn")  # cats found, cats missed, false alarms, non-cats passed


@dataclass(frozen=True)
class Metrics:
    """Rates are fractions. One that these images leave undefined is None."""

    images: int
    accuracy: float
    accuracy_interval: tuple[float, float]
    balanced_accuracy: float | None
    precision: float | None
    recall: float | None
    auc: float | None
    log_loss: float
    baseline: float
    confusion: dict[str, int]

    @property
    def class_sizes(self) -> tuple[int, int]:
        tp, fn, fp, tn = (self.confusion[cell] for cell in CELLS)
        return tp + fn, tn + fp

    @staticmethod
    def from_confusion(
        confusion: dict[str, int], interval: tuple[float, float], auc: float | None, log_loss: float
    ) -> Metrics:
        """With the rates that follow from the confusion matrix."""
        tp, fn, fp, tn = (confusion[cell] for cell in CELLS)
        cats, others = tp + fn, tn + fp
        return Metrics(
            images=cats + others,
            accuracy=(tp + tn) / (cats + others),
            accuracy_interval=interval,
            balanced_accuracy=(tp / cats + tn / others) / 2 if cats and others else None,
            precision=tp / (tp + fp) if tp + fp else None,
            recall=tp / cats if cats else None,
            auc=auc,
            log_loss=log_loss,
            baseline=max(cats, others) / (cats + others),
            confusion=confusion,
        )


def measure(z: Array, y: Array, groups: Array, threshold: float = THRESHOLD) -> Metrics:
    """Score logits z against boolean labels y. A group is one piece of evidence."""
    wrong = (sigmoid(z) >= threshold) != y
    counts = [y & ~wrong, y & wrong, ~y & wrong, ~y & ~wrong]
    return Metrics.from_confusion(
        {cell: int(count.sum()) for cell, count in zip(CELLS, counts, strict=True)},
        wilson(1 - float(wrong.mean()), effective_size(groups)),
        _auc(z[y], z[~y]) if 0 < y.sum() < len(y) else None,
        float(cross_entropy(z, y).mean()),
    )


def log_odds(p: float) -> float:
    """The logit of a probability, kept finite at 0 and 1."""
    return math.log(max(p, 1e-300)) - math.log(max(1 - p, 1e-16))


def effective_size(groups: Array) -> float:
    """How many independent images these amount to, if those of a group all agree (Kish)."""
    return float(len(groups) ** 2 / (np.bincount(groups) ** 2).sum()) if len(groups) else 0.0


def wilson(rate: float, n: float) -> tuple[float, float]:
    """Wilson's 95% interval for a rate seen in n trials."""
    c = 1.959964**2 / n
    middle, half = rate + c / 2, math.sqrt(c * rate * (1 - rate) + c * c / 4)
    low, high = (middle - half) / (1 + c), (middle + half) / (1 + c)
    return low if rate > 0 else 0.0, high if rate < 1 else 1.0


def _auc(cats: Array, others: Array) -> float:
    """The chance that a cat outscores a non-cat. A tie counts half."""
    others = np.sort(others)
    beaten = np.searchsorted(others, cats, "left") + np.searchsorted(others, cats, "right")
    return float(beaten.mean() / (2 * len(others)))


def precision_recall(p: Array, y: Array, thresholds: Array) -> tuple[Array, Array]:
    """Both rates at each threshold on probabilities p; NaN where undefined."""
    found = y.sum() - np.searchsorted(np.sort(p[y]), thresholds)
    called = len(p) - np.searchsorted(np.sort(p), thresholds)
    with np.errstate(invalid="ignore"):
        return found / called, found / y.sum()


def thresholds_for(rate: float, p: Array, y: Array) -> dict[str, float]:
    """The lowest threshold with that precision, and the highest with that recall, if any."""
    candidates = np.sort(p)
    precision, recall = precision_recall(p, y, candidates)
    best = {
        "precision": candidates[precision >= rate][:1],
        "recall": candidates[recall >= rate][-1:],
    }
    return {
        name: _shortest(float(p[p < top[0]].max(initial=0)), float(top[0]))
        for name, top in best.items()
        if len(top)
    }


def _shortest(above: float, at_most: float) -> float:
    """The number in this range with the fewest decimals. All of them split the images alike."""
    rounded = (round((above + at_most) / 2, digits) for digits in range(1, 18))
    return next((value for value in rounded if above < value <= at_most), at_most)


def mistakes(z: Array, y: Array, threshold: float = THRESHOLD) -> Array:
    """The indices of the images on the wrong side of the threshold, most confident first."""
    wrong = np.flatnonzero((sigmoid(z) >= threshold) != y)
    return wrong[np.argsort(np.where(y, z, -z)[wrong], kind="stable")]


def suspect_labels(z: Array, y: Array) -> Array:
    """The indices of the labels that held-out logits give strong evidence against, worst first.

    Such a logit is ordinary for the other class, and lies further from its own class than chance
    would put any right label. A model that errs on over a fifth of them names none.
    """
    margin = np.where(y, z, -z)  # positive where the label agrees with the logit
    if min(y.sum(), (~y).sum()) < 5 or np.mean([np.mean(margin[c] < 0) for c in (y, ~y)]) > 0.2:
        return np.zeros(0, int)
    # How many standard deviations from the mean such a rare logit lies.
    rarity = math.log(len(y) / FALSE_SUSPECTS)
    spreads = math.sqrt(2 * rarity - math.log(4 * math.pi * rarity))
    strong = np.zeros(len(y), bool)
    for own in (y, ~y):
        low, middle, high = _quantiles(margin[own], 0.25, 0.5, 0.75)
        outlying = middle - spreads * (high - low) / 1.349
        [ordinary] = -_quantiles(margin[~own], 0.05)
        strong[own] = margin[own] < min(0, outlying, ordinary)
    found = np.flatnonzero(strong)
    return found[np.argsort(margin[found], kind="stable")]


def _quantiles(values: Array, *shares: float) -> Array:
    """np.quantile would import numpy.ma, which takes longer than a small fit."""
    return np.asarray(np.interp(shares, np.linspace(0, 1, len(values)), np.sort(values)))
