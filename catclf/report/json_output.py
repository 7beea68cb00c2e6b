"""What `train`, `evaluate` and `info` print as JSON."""

from dataclasses import asdict
from typing import Any

from catclf._support.escaping import as_utf8
from catclf.evaluation import DataFindings, Evaluation
from catclf.grading.summary import SPLITS
from catclf.grading.verdict import Verdict
from catclf.models import file
from catclf.models.model import Model
from catclf.training import Training


def training_json(training: Training, path: str) -> dict[str, Any]:
    return model_json(training.model, path) | {
        "costs": training.costs,
        "learning_rates": [run._asdict() | {"diverged": not run.curve} for run in training.runs],
        "suspects": [as_utf8(example.path) for example, *_ in training.suspects],
        **_findings(training.findings),
    }


def evaluation_json(evaluation: Evaluation, path: str) -> dict[str, Any]:
    return asdict(evaluation.scored.metrics) | {
        "model": as_utf8(path),
        "fitted": evaluation.trained_on,
        "unseen": asdict(evaluation.unseen.metrics) if evaluation.unseen else None,
        "threshold": evaluation.scored.threshold,
        **_verdict(evaluation.verdict),
        **_findings(evaluation.findings),
    }


def model_json(model: Model, path: str) -> dict[str, Any]:
    return model.settings | {
        "model": as_utf8(path),
        **file.identity(model.features, model.format_version),
        **dict.fromkeys(SPLITS),
        **{name: asdict(metrics) for name, metrics in model.scores.items()},
        "curve": model.summary.descent or model.summary.search,
        **_verdict(model.verdict),
    }


def _findings(findings: DataFindings) -> dict[str, Any]:
    return {
        "skipped": len(findings.skipped),
        "skipped_files": [{"path": as_utf8(e.path), "error": e.reason} for e in findings.skipped],
        "copies": [[as_utf8(example.path) for example in copies] for copies in findings.copies],
    }


def _verdict(verdict: Verdict) -> dict[str, Any]:
    grade = {"grade": verdict.grade, "text": verdict.text}
    return {"verdict": grade, "notes": verdict.notes, "advice": verdict.advice}
