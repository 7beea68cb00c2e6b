"""The sentences about a model and its data that the terminal and the report share."""

from catclf._support.words import count, percent
from catclf.evaluation import DataFindings, Evaluation
from catclf.maths.metrics import Metrics
from catclf.models.model import Model
from catclf.training import Training

TITLES = {
    "train": "Training images",
    "before": "Before teaching",
    "validation": "Validation (held out)",
    "test_before": "Test, before teaching",
    "test": "Test",
    "test_unseen": "Test, without repeats",
}
RATE_CHOICE = "The learning rate with the lowest validation loss was saved."


def classes(images: int, cats: int) -> str:
    return f"{count(images, 'image')}: {cats:,} cat, {images - cats:,} non-cat"


def solver(model: Model) -> str:
    """How the model was fitted, as far as its file says."""
    settings = {
        name: f"{value:.4g}" if isinstance(value, float) else value
        for name, value in model.settings.items()
    }
    parts = [f"{settings.get('solver', 'not recorded')}"]
    if "before" in model.scores:
        parts.append("taught from an earlier model")
    if "learning_rate" in settings:
        parts.append(f"rate {settings['learning_rate']}, {settings.get('iterations')} steps")
    if settings.get("balanced"):
        parts.append("classes weighted equally")
    if "l2" in settings:
        parts.append(f"L2 penalty {settings['l2']}")
    if len(model.summary.search) > 1:
        parts[-1] += f" (chosen by {settings.get('folds')}-fold cross-validation)"
    return ", ".join(parts)


def training_rows(model: Model) -> dict[str, Metrics]:
    """The scores worth a row: the test split once, unless repeats change it."""
    taught = {"validation": "After teaching (held out)"} if "before" in model.scores else {}
    return {
        title: model.scores[split]
        for split, title in (TITLES | taught).items()
        if split in model.scores and (split != "test_unseen" or model.summary.repeats)
    }


def rate_rows(training: Training) -> list[list[str]]:
    """A header, and a row for each learning rate."""
    rows = [["Learning rate", "final cost", "training", "validation", "validation loss", ""]]
    for rate, curve, fitted, validated, loss in training.runs:
        cells = ["diverged", "", "", "", ""]
        if curve:
            is_saved = rate == training.model.settings["learning_rate"]
            cells = [f"{curve[-1][1]:.4f}", percent(fitted), percent(validated)]
            cells += ["n/a" if loss is None else f"{loss:.3f}", "saved" * is_saved]
        rows.append([f"{rate:g}", *cells])
    return rows


def evaluation_rows(evaluation: Evaluation) -> dict[str, Metrics]:
    rows = {"These images": evaluation.scored.metrics}
    if evaluation.trained_on and evaluation.unseen:
        rows["Those new to the model"] = evaluation.unseen.metrics
    return rows


def data_notes(findings: DataFindings) -> list[str]:
    notes = []
    if findings.skipped:
        notes.append(f"Skipped {count(len(findings.skipped), 'file')}.")
    if findings.copies:
        clash = f", {findings.conflicts:,} with conflicting labels" if findings.conflicts else ""
        notes.append(f"Found copies of {count(len(findings.copies), 'picture')}{clash}.")
    return notes


def features(model: Model) -> str:
    *screens, last = (stage.features for stage in model.scorer.stages)
    if screens:
        first = ", then ".join(screen.name for screen in screens)
        return f"{first} on every picture, then {last.name} on the doubtful ones"
    each = f"each of a picture's {last.patches} patches" if last.patches > 1 else "each picture"
    return f"{last.name}: {last.size:,} values for {each}"
