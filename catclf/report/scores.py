"""The page that `train` and `evaluate` write about a model's scores."""

import html
from typing import Any

import numpy as np

from catclf._support.parallel import ordered_map
from catclf.evaluation import Evaluation, Mistake, ScoredSet, conflicting
from catclf.grading.verdict import verdict_split
from catclf.maths import metrics
from catclf.maths.logistic import sigmoid
from catclf.report import charts, pages, pictures, wording
from catclf.training import Training

# These keep the page under 3 MB at any data size.
MAX_SHOWN = {"mistakes": 12, "suspects": 24, "sets": 12, "copies": 4, "listed": 100}
MISTAKES_BYTES, CARD_BYTES = 1_200_000, 300


def write(result: Training | Evaluation, path: str, model_name: str) -> None:
    model = result.model
    context = _training(result) if isinstance(result, Training) else _evaluation(result)
    context |= {
        "data": result.data,
        "model": model,
        "model_name": model_name,
        "mistakes": _with_thumbnails(context["judged"], context["suspects"]),
        "solver": wording.solver(model),
        "findings": result.findings,
        "data_notes": wording.data_notes(result.findings),
        "conflicting": conflicting,
        "conflicts": result.findings.conflicts,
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
        "judged_on": "training images, by cross-validation"
        if split == "validation"
        else "test images",
        "scores": wording.training_rows(model),
        "suspects": training.suspects,
        "curves": {run.learning_rate: run.curve for run in training.runs if run.curve},
        "rates": wording.rate_rows(training) if len(training.runs) > 1 else None,
        "rate_choice": wording.RATE_CHOICE,
        # A threshold is a setting, so it is not chosen on the test split.
        "tuned": training.scored.get("validation"),
    }


def _evaluation(evaluation: Evaluation) -> dict[str, Any]:
    model = evaluation.model
    rate, curve = float(model.settings.get("learning_rate", 0)), model.summary.descent
    return {
        "command": "evaluate",
        "curves": {rate: curve} if curve else {},
        "rates": None,
        "verdict": evaluation.verdict,
        "judged": evaluation.unseen,
        "judged_on": "images that are new to the model" if evaluation.trained_on else "images",
        "scores": wording.evaluation_rows(evaluation),
        "suspects": evaluation.scored.suspects,
        "tuned": evaluation.unseen,
    }


def _with_thumbnails(
    judged: ScoredSet | None, suspects: list[Mistake]
) -> list[tuple[Mistake, str | None]]:
    """The mistakes that no later section shows, for as long as the page has room."""
    shown = {suspect.example for suspect in suspects[: MAX_SHOWN["suspects"]]}
    mistakes = [m for m in judged.mistakes if m.example not in shown] if judged else []
    thumbnails = ordered_map(lambda m: pictures.thumbnail(m.example.item, m.box, m.time), mistakes)
    found, room = [], MISTAKES_BYTES
    for mistake, thumbnail in zip(mistakes, thumbnails, strict=True):
        name = html.escape(pages.shown_path(mistake.example.path)).encode()
        if (room := room - len(thumbnail or "") - len(name) - CARD_BYTES) < 0:
            break
        found.append((mistake, thumbnail))
    return found


def _thresholds(scored: ScoredSet) -> dict[str, Any]:
    p, y = sigmoid(scored.z), scored.y
    found = metrics.thresholds_for(0.99, p, y) if y.any() and not y.all() else {}
    precision, recall = metrics.precision_recall(p, y, np.array(list(found.values())))
    options = dict(zip(found, zip(found.values(), precision, recall, strict=True), strict=True))
    histogram, rates = (chart(p, y, scored.threshold) for chart in (charts.histogram, charts.rates))
    return {"histogram": histogram, "rates": rates, "options": options}
