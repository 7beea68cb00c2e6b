"""How good a model is: the grade, its words, what limits it, and what to do next."""

from dataclasses import dataclass, replace
from typing import Literal

from catclf._support.words import count
from catclf.maths.metrics import CELLS, Metrics, wilson
from catclf.models.record import Evidence, Record

Grade = Literal["unmeasured", "guessing", "unproven", "weak", "good"]

FEWEST_GROUPS = 5  # of each class, to prove anything
FEWEST_TO_COMPARE = 8  # independent pictures, to say whether teaching helped
SMALLEST_TEST = 30  # images that may outrank a larger validation
UNGROUPED = "Add pictures from other occasions; more frames of the same ones prove nothing."
ADVICE = {
    "pixels": "For real photos, train with --features mobilenet (or --features patches, if the "
    "cats are small or the light is poor), or predict with -m builtin.",
    "whole": "Train with --features patches, which also finds a small cat in a scene.",
    "patches": "Check the labels with --report, and add pictures like those that it gets wrong.",
}


@dataclass(frozen=True)
class Verdict:
    grade: Grade
    text: str
    notes: tuple[str, ...] = ()  # whatever limits it
    advice: str | None = None  # the next step

    @property
    def poor(self) -> bool:
        return self.grade in ("guessing", "unproven", "weak")


def of_training(record: Record, features: str) -> Verdict:
    split, notes = _basis(record)
    if repeated := record.repeats:
        notes.insert(
            0,
            f"The test split repeats {count(repeated, 'training image')}, exactly or nearly; "
            "the verdict omits those.",
        )
    metrics, fitted = record.scores.get(split), record.scores.get("train")
    if "before" in record.scores:
        return _of_teaching(record, split, features, notes)
    if metrics is None and fitted and min(fitted.class_sizes) > 1:
        text = "Unproven: the pictures of a class are too alike for any to be held out."
        return Verdict("unproven", text, tuple(notes), UNGROUPED)
    return _completed(metrics, record.evidence.get(split), features, notes)


def _of_teaching(record: Record, split: str, features: str, notes: list[str]) -> Verdict:
    """Corrections are the old model's mistakes, so their scores say little of other pictures."""
    better, worse = (int(record.settings.get(name, 0)) for name in ("improved", "worsened"))
    changes = f"on held-out pictures it put {better:,} right and {worse:,} wrong"
    if sum(record.evidence.get("validation", ())) < FEWEST_TO_COMPARE:
        outcome = "There were too few independent pictures to tell whether it is any better."
    elif better <= worse:
        outcome = f"It is no better than the model that it started from: {changes}."
    elif better - worse <= 2 * (better + worse) ** 0.5:  # a sign test
        outcome = f"It may be better than before, but there were too few to tell: {changes}."
    else:
        outcome = f"It is better than the model that it started from: {changes}."
    if record.load_hessian is None:
        notes.append(
            "The earlier model kept no Hessian, so this one may have lost some of what that knew; "
            "training on the old and new pictures together is safer."
        )
    verdict = _completed(record.scores.get(split), record.evidence.get(split), features, notes)
    if verdict.grade == "good" or split != "validation":
        return replace(verdict, text=f"{verdict.text} {outcome}")
    advice = "To measure it, run `catclf evaluate` on pictures that were not picked as mistakes."
    return replace(verdict, grade="unproven", text=f"Unproven. {outcome}", advice=advice)


def of_evaluation(
    unseen: Metrics | None, evidence: Evidence | None, fitted: int | None, features: str
) -> Verdict:
    """`unseen` scores the images that the model was not fitted on, if there are any."""
    notes = []
    if fitted is None:
        notes.append("This model has no record of its training images; none must be among these.")
    elif fitted:
        notes.append(
            f"The model was trained on {fitted:,} of these images; "
            "the verdict omits those, and any that are nearly the same."
        )
    if unseen is None:
        text = "No verdict: the model has seen all of these pictures."
        return Verdict("unmeasured", text, tuple(notes), "Pass images that it was not trained on.")
    return _completed(unseen, evidence, features, notes)


def judged_by(record: Record) -> str:
    """The split that the verdict rests on, if the model was measured at all."""
    return _basis(record)[0]


def _basis(record: Record) -> tuple[str, list[str]]:
    """That split, and why it is not the test split."""
    test, validation = record.scores.get("test_unseen"), record.scores.get("validation")
    if test is None or test.balanced_accuracy is None:
        return "validation", []
    if validation is None:
        return "test_unseen", []
    if test.images < min(SMALLEST_TEST, validation.images):
        return "validation", [
            f"A test of {count(test.images, 'new image')} is too small, "
            "so the verdict rests on the validation."
        ]
    # A test split that was cut from the same bursts can only flatter.
    tested, validated = (
        judge(record.scores[split], record.evidence.get(split)).grade
        for split in ("test_unseen", "validation")
    )
    far_better = test.accuracy_interval[0] > validation.accuracy_interval[1]
    if validated in ("guessing", "weak") and (tested == "good" or far_better):
        return "validation", [
            "The test scores better than pictures unlike the training ones do, so it may be "
            "too close to those; the verdict rests on the validation."
        ]
    return "test_unseen", []


def _completed(
    metrics: Metrics | None, evidence: Evidence | None, features: str, notes: list[str]
) -> Verdict:
    verdict = judge(metrics, evidence)
    alike = metrics is not None and evidence is not None and sum(evidence) < 0.7 * metrics.images
    if alike and metrics and evidence:
        notes.append(
            f"Many of these {metrics.images:,} images are alike or were shot together; they are "
            f"worth about {evidence.cats:,.0f} cat and {evidence.others:,.0f} non-cat pictures."
        )
    advice = ADVICE.get(features, ADVICE["whole"]) if verdict.poor else None
    if verdict.grade == "unproven" and metrics and (metrics.balanced_accuracy or 0) >= 0.9:
        advice = UNGROUPED if alike else "Add more pictures of both classes."
    return replace(verdict, notes=tuple(notes), advice=advice)


def judge(metrics: Metrics | None, evidence: Evidence | None = None) -> Verdict:
    """Grade held-out scores by balanced accuracy, which no class sizes can flatter."""
    if metrics is None:
        return Verdict("unmeasured", "Not measured: there were too few images to hold any out.")
    if metrics.balanced_accuracy is None:
        return Verdict("unmeasured", "No verdict: these images are all of one class.")
    evidence = evidence or Evidence(*metrics.class_sizes)
    if round(min(evidence)) < FEWEST_GROUPS:
        label = "cat" if evidence.cats <= evidence.others else "non-cat"
        few = count(round(min(evidence)), f"independent {label} picture")
        return Verdict("unproven", f"Unproven: the scores rest on only {few}.")

    tp, fn, fp, tn = (metrics.confusion[cell] for cell in CELLS)
    misses, alarms = fn / (tp + fn), fp / (tn + fp)
    errors = f"missed {fn:,} of {tp + fn:,} cats and took {fp:,} of {tn + fp:,} non-cats for cats"
    gain = metrics.accuracy - metrics.baseline
    # With very unequal classes a useful model can be less accurate than always guessing.
    finds_both = (
        metrics.balanced_accuracy >= 0.8
        and wilson(1 - misses, evidence.cats)[0] > 0.5
        and wilson(1 - alarms, evidence.others)[0] > 0.5
    )
    if metrics.balanced_accuracy < 0.65 or (gain < 0.05 and metrics.balanced_accuracy < 0.8):
        return Verdict("guessing", "Poor: hardly better than guessing. Do not rely on this model.")
    if metrics.accuracy_interval[0] <= metrics.baseline and not finds_both:
        return Verdict(
            "unproven",
            f"Not clearly better than guessing: on {metrics.images} images this could be luck.",
        )
    if gain <= 0:
        return Verdict("weak", f"Weak: it {errors}; always guessing makes no more mistakes.")
    if metrics.balanced_accuracy < 0.9:
        return Verdict("weak", f"Weak: better than guessing, but it {errors}.")
    if metrics.accuracy_interval[0] < 0.75:
        return Verdict("unproven", f"Promising, but {metrics.images} images are too few to tell.")
    return Verdict("good", f"Good on images like these: it {errors}.")
