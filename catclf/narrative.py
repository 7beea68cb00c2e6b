"""The sentences about a model and its data that the terminal and the report share."""

from catclf.evaluation import Findings, conflicting
from catclf.model import Model
from catclf.verdict import Verdict

TITLES = {
    "train": "Training images (fitted)",
    "validation": "Validation (out-of-fold)",
    "test": "Test",
    "test_unseen": "Test, without copies",
}


def percent(rate: float | None) -> str:
    """Never 100% or 0% unless it is exactly that."""
    if rate is None:
        return "n/a"
    return f"{min(max(rate, 0.001), 0.999) if 0 < rate < 1 else rate:.1%}"


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def classes(images: int, cats: int) -> str:
    return f"{count(images, 'image')}: {cats:,} cat, {images - cats:,} non-cat"


def solver(model: Model) -> str:
    """How the model was fitted, as far as its file says."""
    settings = {
        name: f"{value:.4g}" if isinstance(value, float) else value
        for name, value in model.settings.items()
    }
    parts = [f"{settings.get('solver', 'not recorded')}"]
    if "learning_rate" in settings:
        parts.append(f"rate {settings['learning_rate']}, {settings.get('iterations')} steps")
    if settings.get("balanced"):
        parts.append("classes weighted equally")
    if "l2" in settings:
        parts.append(f"L2 penalty {settings['l2']}")
    if settings.get("solver") == "auto" and len(model.curve) > 1:
        parts[-1] += f" (best of {len(model.curve)} in {settings.get('folds')} folds)"
    return ", ".join(parts)


def repeats(model: Model) -> int:
    """How many test images are copies of training images."""
    test, unseen = model.scores.get("test"), model.scores.get("test_unseen")
    return (test.images if test else 0) - (unseen.images if unseen else 0)


def shown_scores(model: Model) -> list[str]:
    """The keys of `model.scores` worth a row: the test split once, unless copies change it."""
    return [name for name in model.scores if name != "test_unseen" or repeats(model)]


def repeat_note(model: Model) -> list[str]:
    if not (repeated := repeats(model)):
        return []
    return [f"The test split repeats {count(repeated, 'training image')}; the verdict omits those."]


def data_notes(findings: Findings) -> list[str]:
    notes = []
    if findings.skipped:
        notes.append(f"Skipped {count(len(findings.skipped), 'file')}.")
    if findings.copies:
        conflicts = sum(map(conflicting, findings.copies))
        clash = f", {conflicts:,} with conflicting labels" if conflicts else ""
        notes.append(f"Found copies of {count(len(findings.copies), 'picture')}{clash}.")
    if findings.frames:
        notes.append(
            f"{findings.frames:,} images look like frames of a still scene, "
            "so the scores speak for that scene only."
        )
    return notes


def advice(model: Model, verdict: Verdict) -> list[str]:
    stronger = model.features.stronger
    if not (verdict.poor and stronger):
        return []
    return [f"For real photos, train with --features {stronger}, or predict with -m builtin."]
