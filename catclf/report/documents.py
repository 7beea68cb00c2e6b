"""What `train`, `evaluate` and `info` print as JSON."""

from dataclasses import asdict
from typing import Any

from catclf._support.escaping import as_utf8
from catclf.evaluation import Evaluation, Findings
from catclf.models import file
from catclf.models.model import Model
from catclf.models.record import SPLITS
from catclf.models.verdict import Verdict
from catclf.training import Training


def of_training(training: Training, path: str) -> dict[str, Any]:
    return of_model(training.model, path) | {
        "costs": training.costs,
        "suspects": [as_utf8(example.path) for example, *_ in training.suspects],
        **_findings(training.findings),
    }


def of_evaluation(evaluation: Evaluation, path: str) -> dict[str, Any]:
    return asdict(evaluation.scored.metrics) | {
        "model": as_utf8(path),
        "fitted": evaluation.fitted,
        "unseen": asdict(evaluation.unseen.metrics) if evaluation.unseen else None,
        "threshold": evaluation.scored.threshold,
        **_verdict(evaluation.verdict),
        **_findings(evaluation.findings),
    }


def of_model(model: Model, path: str) -> dict[str, Any]:
    return model.settings | {
        "model": as_utf8(path),
        **file.identity(model.features, model.record.format_version),
        **dict.fromkeys(SPLITS),
        **{name: asdict(metrics) for name, metrics in model.scores.items()},
        "curve": model.record.descent or model.record.search,
        **_verdict(model.verdict),
    }


def _findings(findings: Findings) -> dict[str, Any]:
    return {
        "skipped": len(findings.skipped),
        "skipped_files": [{"path": as_utf8(e.path), "error": e.reason} for e in findings.skipped],
        "copies": [[as_utf8(example.path) for example in copies] for copies in findings.copies],
    }


def _verdict(verdict: Verdict) -> dict[str, Any]:
    return {
        "verdict": {"grade": verdict.grade, "text": verdict.text},
        "notes": verdict.notes,
        "advice": verdict.advice,
    }
