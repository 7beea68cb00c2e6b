"""How good a model is, in plain words."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

from catclf._support.words import count
from catclf.maths.metrics import CELLS, Metrics, wilson
from catclf.models.record import Record

Grade = Literal["unmeasured", "guessing", "unproven", "weak", "good"]


@dataclass(frozen=True)
class Verdict:
    grade: Grade
    text: str
    notes: tuple[str, ...] = ()  # whatever limits it
    advice: str | None = None  # the next step

    @property
    def poor(self) -> bool:
        return self.grade in ("guessing", "unproven", "weak")


def judged_by(record: Record) -> str:
    """The split that the verdict rests on, if the model was measured at all."""
    test = record.scores.get("test_unseen")
    return "test_unseen" if test and test.balanced_accuracy is not None else "validation"


def of_training(record: Record, features: str) -> Verdict:
    notes = []
    if repeated := record.repeats:
        notes.append(
            f"The test split repeats {count(repeated, 'training image')}; the verdict omits those."
        )
    return advised(judge(record.scores.get(judged_by(record))), features, notes)


def advised(verdict: Verdict, features: str, notes: Sequence[str] = ()) -> Verdict:
    advice = "For real photos, train with --features mobilenet, or predict with -m builtin."
    poor = verdict.poor and features == "pixels"
    return replace(verdict, notes=tuple(notes), advice=advice if poor else None)


def judge(metrics: Metrics | None) -> Verdict:
    """Grade held-out scores by balanced accuracy, which no class sizes can flatter."""
    if metrics is None:
        return Verdict("unmeasured", "Not measured: there were too few images to hold any out.")
    if metrics.balanced_accuracy is None:
        return Verdict("unmeasured", "No verdict: these images are all of one class.")

    tp, fn, fp, tn = (metrics.confusion[cell] for cell in CELLS)
    misses, alarms = fn / (tp + fn), fp / (tn + fp)
    errors = f"missed {fn:,} of {tp + fn:,} cats and took {fp:,} of {tn + fp:,} non-cats for cats"
    gain = metrics.accuracy - metrics.baseline
    # With very unequal classes a useful model can be less accurate than always guessing.
    finds_both = (
        metrics.balanced_accuracy >= 0.8
        and wilson(1 - misses, tp + fn)[0] > 0.5
        and wilson(1 - alarms, tn + fp)[0] > 0.5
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


def can_judge_labels(metrics: Metrics | None) -> bool:
    """A poor model's disputes say more about the model than about the labels."""
    proven = judge(metrics).grade in ("weak", "good")
    return proven and metrics is not None and (metrics.balanced_accuracy or 0) >= 0.8
