"""Gather what the report shows, and fill in its template."""

from typing import Any

import jinja2
import numpy as np

import catclf
from catclf import narrative
from catclf.escaping import printable, printable_path
from catclf.evaluation import Evaluation, Scored, conflicting
from catclf.maths import metrics
from catclf.maths.logistic import sigmoid
from catclf.model import label_of
from catclf.report import pictures
from catclf.training import Training
from catclf.verdict import can_judge_labels, judge

# These keep the page under 3 MB at any data size.
MOST = {"mistakes": 12, "suspects": 24, "sets": 12, "copies": 4, "listed": 100}
LONGEST_PATH = 300


def render(result: Training | Evaluation) -> str:
    model = result.model
    context = _of_training(result) if isinstance(result, Training) else _of_evaluation(result)
    judged: Scored | None = context["judged"]
    verdict = judge(judged.metrics if judged else None)
    weights = model.features.as_picture(model.w)

    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__, "."),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(
        path=_path,
        printable=printable,
        percent=narrative.percent,
        count=narrative.count,
        label=label_of,
    )
    return environment.get_template("page.html").render(
        context,
        version=catclf.__version__,
        data=result.data,
        model=model,
        solver=narrative.solver(model),
        verdict=verdict,
        advice=narrative.advice(model, verdict),
        findings=result.findings,
        data_notes=narrative.data_notes(result.findings),
        conflicting=conflicting,
        cut=_thresholds(context["tuned"]) if context["tuned"] else None,
        pictures=pictures,
        weights=None if weights is None else pictures.weights(weights),
        most=MOST,
    )


def _of_training(training: Training) -> dict[str, Any]:
    model, validation = training.model, training.scored.get("validation")
    on_test = model.judged_by != "validation"
    return {
        "command": "train",
        "judged": training.scored.get(model.judged_by),
        "judged_on": "test images" if on_test else "training images, each scored out-of-fold",
        "scores": {
            narrative.TITLES[key]: model.scores[key] for key in narrative.shown_scores(model)
        },
        "notes": narrative.repeat_note(model),
        "suspects": training.suspects,
        "can_judge": can_judge_labels(model.scores.get("validation")),
        # A threshold is a setting, so it is not chosen on the test split.
        "tuned": validation,
    }


def _of_evaluation(evaluation: Evaluation) -> dict[str, Any]:
    return {
        "command": "evaluate",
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
        "histogram": pictures.histogram(p, y, scored.threshold),
        "rates": pictures.rates(p, y, scored.threshold),
        "options": dict(
            zip(found, zip(found.values(), precision, recall, strict=True), strict=True)
        ),
    }


def _path(path: str) -> str:
    text = printable_path(path)
    return text if len(text) <= LONGEST_PATH else "…" + text[-LONGEST_PATH:]
