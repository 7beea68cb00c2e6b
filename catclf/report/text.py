"""What `train`, `evaluate` and `info` print for people."""

from catclf._support.escaping import printable, printable_path
from catclf._support.words import percent
from catclf.evaluation import Evaluation
from catclf.grading.verdict import Verdict
from catclf.maths.metrics import CELLS, Metrics
from catclf.models.model import Model, label_of
from catclf.report import wording
from catclf.training import Training

MAX_SUSPECTS = 5


def training_text(training: Training, path: str) -> list[str]:
    lines = [f"Cost after iteration {100 * n}: {cost:.6f}" for n, cost in enumerate(training.costs)]
    lines += [""] if lines else []
    if len(training.runs) > 1:
        layout = "{:13}  {:>10}  {:>8}  {:>10}  {:>15}  {}"
        lines += [layout.format(*row).rstrip() for row in wording.rate_rows(training)]
        lines += [wording.RATE_CHOICE, ""]
    lines += _training_lines(training.model, wording.data_notes(training.findings))
    if training.suspects:
        lines += ["", "Labels worth a second look:"]
        lines += [
            f"  {printable_path(example.path)}  labelled {label_of(example.is_cat)}, P(cat) {p:.4f}"
            for example, p, *_ in training.suspects[:MAX_SUSPECTS]
        ]
    return [*lines, "", f"Saved {printable_path(path)}"]


def evaluation_text(evaluation: Evaluation, path: str) -> list[str]:
    metrics = evaluation.scored.metrics
    tp, fn, fp, tn = (metrics.confusion[cell] for cell in CELLS)
    return [
        f"Model      {printable_path(path)}",
        f"Data       {wording.classes(metrics.images, tp + fn)}",
        f"Features   {wording.features(evaluation.model)}",
        f"Threshold  {evaluation.scored.threshold:g}",
        "",
        *_table(wording.evaluation_rows(evaluation)),
        "",
        f"Balanced accuracy {percent(metrics.balanced_accuracy)}, "
        f"precision {percent(metrics.precision)}, recall {percent(metrics.recall)}, "
        f"AUC {'n/a' if metrics.auc is None else f'{metrics.auc:.3f}'}, "
        f"log loss {metrics.log_loss:.3f}",
        "",
        f"{'':9}{'called cat':>12}{'called non-cat':>16}",
        f"{'cat':9}{tp:12,}{fn:16,}",
        f"{'non-cat':9}{fp:12,}{tn:16,}",
        "",
        *wording.data_notes(evaluation.findings),
        *_verdict_text(evaluation.verdict),
    ]


def model_text(model: Model, path: str) -> list[str]:
    return [
        f"Model      {printable_path(path)} (format version {model.format_version})",
        f"Revision   {model.features.revision}",
        *_training_lines(model, []),
    ]


def _training_lines(model: Model, notes: list[str]) -> list[str]:
    lines = [
        f"Features   {wording.features(model)}",
        f"Solver     {printable(wording.solver(model))}",
        "",
    ]
    if train := model.scores.get("train"):
        cats = train.confusion["tp"] + train.confusion["fn"]
        lines.insert(0, f"Trained on {wording.classes(train.images, cats)}")
        lines += [*_table(wording.training_rows(model)), ""]
    return [*lines, *notes, *_verdict_text(model.verdict)]


def _table(rows: dict[str, Metrics]) -> list[str]:
    width = max(map(len, rows))
    layout = f"{{:{width}}}  {{:>8}}  {{:>11}}  {{:>13}}  {{:>15}}"
    lines = [layout.format("", "accuracy", "correct", "95% interval", "always guessing")]
    for title, metrics in rows.items():
        correct = f"{metrics.confusion['tp'] + metrics.confusion['tn']}/{metrics.images}"
        interval = "-".join(map(percent, metrics.accuracy_interval))
        accuracy, baseline = percent(metrics.accuracy), percent(metrics.baseline)
        lines.append(layout.format(title, accuracy, correct, interval, baseline))
    return lines


def _verdict_text(verdict: Verdict) -> list[str]:
    return [*verdict.notes, verdict.text, *filter(None, [verdict.advice])]
