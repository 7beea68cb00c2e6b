"""The page that `train` and `evaluate` write about a model's scores."""

from typing import Any

import numpy as np

from catclf.evaluation import Evaluation, Scored, conflicting
from catclf.maths import metrics
from catclf.maths.logistic import sigmoid
from catclf.models.verdict import can_judge_labels, judged_by
from catclf.report import charts, pages, pictures, wording
from catclf.training import Training

# These keep the page under 3 MB at any data size.
MOST = {"mistakes": 12, "suspects": 24, "sets": 12, "copies": 4, "listed": 100}


def write(result: Training | Evaluation, path: str) -> None:
    model = result.model
    context = _of_training(result) if isinstance(result, Training) else _of_evaluation(result)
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
        "most": MOST,
    }
    pages.write(path, "scores.html", context)


def _of_training(training: Training) -> dict[str, Any]:
    model, validation = training.model, training.scored.get("validation")
    on_test = judged_by(model.record) != "validation"
    return {
        "command": "train",
        "verdict": model.verdict,
        "judged": training.scored.get(judged_by(model.record)),
        "judged_on": "test images" if on_test else "training images, each scored out-of-fold",
        "scores": {wording.TITLES[key]: model.scores[key] for key in wording.shown_scores(model)},
        "notes": model.verdict.notes,
        "suspects": training.suspects,
        "can_judge": can_judge_labels(model.scores.get("validation")),
        # A threshold is a setting, so it is not chosen on the test split.
        "tuned": validation,
    }


def _of_evaluation(evaluation: Evaluation) -> dict[str, Any]:
    return {
        "command": "evaluate",
        "verdict": evaluation.verdict,
        "judged": evaluation.scored,
        "judged_on": "images",
        "scores": {"These images": evaluation.scored.metrics},
        "notes": ["The score is honest only if the model was not trained on these images."],
        "suspects": evaluation.scored.mistakes,
        "can_judge": can_judge_labels(evaluation.scored.metrics),
        "tuned": evaluation.scored,
    }


def _thresholds(scored: Scored) -> dict[str, Any]:
    p, y = sigmoid(scored.z), scored.y
    found = metrics.thresholds_for(0.99, p, y) if y.any() and not y.all() else {}
    precision, recall = metrics.precision_recall(p, y, np.array(list(found.values())))
    return {
        "histogram": charts.histogram(p, y, scored.threshold),
        "rates": charts.rates(p, y, scored.threshold),
        "options": dict(
            zip(found, zip(found.values(), precision, recall, strict=True), strict=True)
        ),
    }
