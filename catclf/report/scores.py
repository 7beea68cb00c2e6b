"""The page that `train` and `evaluate` write about a model's scores."""

from typing import Any

import numpy as np

from catclf.evaluation import Evaluation, ScoredSet, conflicting
from catclf.grading.verdict import verdict_split
from catclf.maths import metrics
from catclf.maths.logistic import sigmoid
from catclf.report import charts, pages, pictures, wording
from catclf.training import Training

# These keep the page under 3 MB at any data size.
MAX_SHOWN = {"mistakes": 12, "suspects": 24, "sets": 12, "copies": 4, "listed": 100}


def write(result: Training | Evaluation, path: str) -> None:
    model = result.model
    context = _training(result) if isinstance(result, Training) else _evaluation(result)
    context |= {
        "data": result.data,
        "model": model,
        "solver": wording.solver(model),
        "findings": result.findings,
        "data_notes": wording.data_notes(result.findings),
        "conflicting": conflicting,
        "cut": _thresholds(context["tuned"]) if context["tuned"] else None,
        "charts": charts,
        "thumbnail": pictures.thumbnail,
        "weights": None if model.features.network else pictures.weights(model.w),
        "most": MAX_SHOWN,
    }
    pages.write(path, "scores.html", context)


def _training(training: Training) -> dict[str, Any]:
    model, split = training.model, verdict_split(training.model.summary)
    return {
        "command": "train",
        "verdict": model.verdict,
        "judged": training.scored.get(split),
        "judged_on": "training images, each held out" if split == "validation" else "test images",
        "scores": wording.training_rows(model),
        "suspects": training.suspects,
        # A threshold is a setting, so it is not chosen on the test split.
        "tuned": training.scored.get("validation"),
    }


def _evaluation(evaluation: Evaluation) -> dict[str, Any]:
    return {
        "command": "evaluate",
        "verdict": evaluation.verdict,
        "judged": evaluation.unseen,
        "judged_on": "images that are new to the model" if evaluation.trained_on else "images",
        "scores": wording.evaluation_rows(evaluation),
        "suspects": evaluation.scored.suspects,
        "tuned": evaluation.unseen,
    }


def _thresholds(scored: ScoredSet) -> dict[str, Any]:
    p, y = sigmoid(scored.z), scored.y
    found = metrics.thresholds_for(0.99, p, y) if y.any() and not y.all() else {}
    precision, recall = metrics.precision_recall(p, y, np.array(list(found.values())))
    options = dict(zip(found, zip(found.values(), precision, recall, strict=True), strict=True))
    histogram, rates = (chart(p, y, scored.threshold) for chart in (charts.histogram, charts.rates))
    return {"histogram": histogram, "rates": rates, "options": options}
