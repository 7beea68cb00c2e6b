"""What `train`, `evaluate` and `info` print, for people and as JSON."""

from dataclasses import asdict
from typing import Any

from catclf import modelfile, narrative
from catclf.cli.console import coloured
from catclf.escaping import as_utf8, printable, printable_path
from catclf.evaluation import Evaluation, Findings
from catclf.maths.metrics import CELLS, Metrics
from catclf.model import Model, label_of
from catclf.narrative import percent
from catclf.training import Training
from catclf.verdict import Verdict, can_judge_labels, judge

NAMED_SUSPECTS = 5


def training_text(training: Training, path: str) -> list[str]:
    lines = _model_text(training.model, narrative.data_notes(training.findings))
    if training.suspects and can_judge_labels(training.model.scores.get("validation")):
        lines += ["", "Labels worth a second look:"]
        lines += [
            f"  {printable_path(example.path)}  labelled {label_of(example.is_cat)}, P(cat) {p:.4f}"
            for example, p in training.suspects[:NAMED_SUSPECTS]
        ]
    return [*lines, "", f"Saved {printable_path(path)}"]


def training_json(training: Training, path: str) -> dict[str, Any]:
    return info_json(training.model, path) | {
        "costs": training.costs,
        "suspects": [as_utf8(example.path) for example, _ in training.suspects],
        **_findings_json(training.findings),
    }


def evaluation_text(evaluation: Evaluation) -> list[str]:
    metrics = evaluation.scored.metrics
    tp, fn, fp, tn = (metrics.confusion[cell] for cell in CELLS)
    return [
        f"Data       {narrative.classes(metrics.images, tp + fn)}",
        f"Features   {evaluation.model.features.name}",
        f"Threshold  {evaluation.scored.threshold:g}",
        "",
        *_table({"These images": metrics}),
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
        *narrative.data_notes(evaluation.findings),
        *_verdict_text(evaluation.model, judge(metrics)),
    ]


def evaluation_json(evaluation: Evaluation) -> dict[str, Any]:
    return asdict(evaluation.scored.metrics) | {
        "threshold": evaluation.scored.threshold,
        "verdict": asdict(judge(evaluation.scored.metrics)),
        **_findings_json(evaluation.findings),
    }


def info_text(model: Model, path: str) -> list[str]:
    return [
        f"Model      {printable_path(path)} (format version {modelfile.FORMAT_VERSION})",
        f"Revision   {model.features.revision}",
        *_model_text(model, []),
    ]


def info_json(model: Model, path: str) -> dict[str, Any]:
    return model.settings | {
        "model": as_utf8(path),
        **modelfile.identity(model),
        **dict.fromkeys(modelfile.SCORES),
        **{name: asdict(metrics) for name, metrics in model.scores.items()},
        "curve": model.curve,
        "verdict": asdict(model.verdict),
    }


def _model_text(model: Model, notes: list[str]) -> list[str]:
    lines = [
        f"Features   {model.features.name}, {model.features.size:,} values",
        f"Solver     {printable(narrative.solver(model))}",
        "",
    ]
    if train := model.scores.get("train"):
        cats = train.confusion["tp"] + train.confusion["fn"]
        lines.insert(0, f"Trained on {narrative.classes(train.images, cats)}")
        rows = {narrative.TITLES[key]: model.scores[key] for key in narrative.shown_scores(model)}
        lines += [*_table(rows), ""]
    return [*lines, *notes, *narrative.repeat_note(model), *_verdict_text(model, model.verdict)]


def _table(rows: dict[str, Metrics]) -> list[str]:
    width = max(map(len, rows))
    layout = f"{{:{width}}}  {{:>8}}  {{:>11}}  {{:>13}}  {{:>15}}"
    lines = [layout.format("", "accuracy", "correct", "95% interval", "always guessing")]
    for title, metrics in rows.items():
        correct = f"{metrics.confusion['tp'] + metrics.confusion['tn']}/{metrics.images}"
        interval = "-".join(map(percent, metrics.accuracy_interval))
        lines.append(
            layout.format(
                title, percent(metrics.accuracy), correct, interval, percent(metrics.baseline)
            )
        )
    return lines


def _verdict_text(model: Model, verdict: Verdict) -> list[str]:
    colour = {"good": "green", "guessing": "red"}.get(verdict.grade, "yellow")
    return [coloured(verdict.text, colour), *narrative.advice(model, verdict)]


def _findings_json(findings: Findings) -> dict[str, Any]:
    return {
        "skipped": len(findings.skipped),
        "skipped_files": [{"path": as_utf8(e.path), "error": e.reason} for e in findings.skipped],
        "copies": [[as_utf8(example.path) for example in copies] for copies in findings.copies],
    }
