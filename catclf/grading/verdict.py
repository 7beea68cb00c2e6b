"""How good a model is: the grade, its words, what limits it, and what to do next."""

import math
from dataclasses import dataclass, replace
from typing import Literal

from catclf._support.words import count
from catclf.grading.summary import EffectiveSize, TrainingSummary
from catclf.maths.metrics import CELLS, Metrics, wilson

Grade = Literal["unmeasured", "guessing", "unproven", "weak", "good"]
Measured = tuple[Metrics, EffectiveSize]

CHANCE, USEFUL, STRONG, GOOD = 0.5, 0.65, 0.8, 0.9  # levels of balanced accuracy
MIN_GAIN = 0.05  # in accuracy over always guessing, for a model that is not STRONG
OVERFIT = 0.1  # by which accuracy on the training images passes that on new ones
MIN_PROVEN = 0.75  # the low end of the accuracy's interval, for a good model
MIN_GROUPS = 5  # of each class, to prove anything
MIN_INDEPENDENT_SHARE = 0.7  # of the images; under this a note says that they are alike
MIN_TEST_IMAGES = 30  # that may outrank a larger validation
MIN_TO_COMPARE = 4  # independent pictures of each class, to say whether teaching helped
MIN_DEVIATIONS = 2  # by which teaching's gain must beat chance, in a sign test
ADD_OCCASIONS = "Add pictures from other days or places. More of the same ones will not help."
ADVICE = {
    "pixels": "For real photos, predict with -m builtin, or train with --features mobilenet. "
    "If the cats are small or the light is poor, use --features patches.",
    "whole": "Train with --features patches, which also finds a small cat in a scene.",
    "mobilenet-patches": "Train with --features patches, which is slower and more often right.",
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


def grade_training(summary: TrainingSummary, features: str) -> Verdict:
    split, notes = _choose_split(summary)
    if repeated := summary.repeats:
        repeats = f"The test set repeats {count(repeated, 'training image')}, exactly or nearly"
        notes.insert(0, f"{repeats}. Repeats do not count in the verdict.")
    metrics, train = summary.scores.get(split), summary.scores.get("train")
    if "before" in summary.scores:
        return _grade_teaching(summary, split, features, notes)
    if metrics is None and train and min(train.class_sizes) > 1:
        text = "Unproven: the pictures of one class are all so alike that none can serve as a test."
        return Verdict("unproven", text, tuple(notes), ADD_OCCASIONS)
    if (
        metrics
        and train
        and train.accuracy - metrics.accuracy >= OVERFIT
        and train.accuracy >= STRONG
    ):
        notes.append(
            f"This is overfitting: the model gets {train.accuracy:.0%} of its training images "
            f"right, but only {metrics.accuracy:.0%} of new ones. It has memorised details of "
            "those images, instead of learning what a cat looks like. More images, a higher --l2 "
            "or better features narrow the gap."
        )
    return _with_advice(metrics, summary.sizes.get(split), features, notes)


def caution(summary: TrainingSummary) -> str | None:
    """For whoever predicts with a model that is not good."""
    if (grade := grade_training(summary, "").grade) == "good":
        return None
    metrics = summary.scores.get(verdict_split(summary))
    said = "this model's accuracy has not been measured"
    if metrics:
        wrong = metrics.confusion["fn"] + metrics.confusion["fp"]
        said = (
            f"this model was wrong on {wrong:,} of {count(metrics.images, 'held-out image')} "
            f"({1 - metrics.accuracy:.0%})"
        )
        said += ", which is hardly better than guessing" * (grade == "guessing")
    if "before" in summary.scores:
        return f"{said}; to measure what teaching did, run catclf evaluate on new pictures"
    return f"{said}. It knows only images like its training set; for photos, use -m builtin"


def _grade_teaching(
    summary: TrainingSummary, split: str, features: str, notes: list[str]
) -> Verdict:
    """Corrections are the old model's mistakes, so their scores say little of other pictures."""
    better, worse = (int(summary.settings.get(name, 0)) for name in ("improved", "worsened"))
    changes = f"on held-out pictures it fixed {count(better, 'mistake')} and made {worse:,} new"
    held_out = [summary.sizes[s] for s in ("validation", "test_unseen") if s in summary.sizes]
    if not any(min(sizes) >= MIN_TO_COMPARE for sizes in held_out):
        outcome = "There were too few different cats or non-cats to tell whether teaching helped."
    elif better <= worse:
        outcome = f"It is no better than the model that it started from: {changes}."
    elif better - worse <= MIN_DEVIATIONS * math.sqrt(better + worse):
        outcome = f"It may be better than before: {changes}, which could be chance."
    else:
        outcome = f"It is better than the model that it started from: {changes}."
    verdict = _with_advice(summary.scores.get(split), summary.sizes.get(split), features, notes)
    if verdict.grade == "good" or split != "validation":
        return replace(verdict, text=f"{verdict.text} {outcome}")
    text = f"{outcome} Its accuracy on other pictures is unproven."
    advice = "To measure that, run catclf evaluate on an ordinary sample, and not only hard cases."
    return replace(verdict, grade="unproven", text=text, advice=advice)


def grade_evaluation(unseen: Measured | None, trained_on: int | None, features: str) -> Verdict:
    """`unseen` scores the images that the model was not fitted on, if there are any."""
    notes = []
    if trained_on is None:
        notes.append(
            "Check that none of these images was used in training: this model has no record."
        )
    elif trained_on:
        notes.append(
            f"The model was trained on {trained_on:,} of these images. "
            "They and their near-copies do not count in the verdict."
        )
    if unseen is None:
        text = "No verdict: the model has seen all of these pictures."
        return Verdict("unmeasured", text, tuple(notes), "Pass images that it was not trained on.")
    return _with_advice(*unseen, features, notes)


def verdict_split(summary: TrainingSummary) -> str:
    """The split that the verdict rests on, if the model was measured at all."""
    return _choose_split(summary)[0]


def _choose_split(summary: TrainingSummary) -> tuple[str, list[str]]:
    """That split, and why it is not the test split."""
    test, validation = summary.scores.get("test_unseen"), summary.scores.get("validation")
    if test is None or test.balanced_accuracy is None:
        return "validation", []
    if validation is None:
        return "test_unseen", []
    if test.images < min(MIN_TEST_IMAGES, validation.images):
        return "validation", [
            f"A test of {count(test.images, 'new image')} is too small, "
            "so the verdict uses cross-validation instead."
        ]
    # A test split that was cut from the same bursts can only flatter.
    tested, validated = (
        judge(summary.scores[split], summary.sizes.get(split)).grade
        for split in ("test_unseen", "validation")
    )
    far_better = test.accuracy_interval[0] > validation.accuracy_interval[1]
    if validated in ("guessing", "weak") and (tested == "good" or far_better):
        return "validation", [
            "The test score is much higher than the cross-validation score. The test images may "
            "be too much like the training images, so the verdict uses cross-validation."
        ]
    return "test_unseen", []


def _with_advice(
    metrics: Metrics | None, sizes: EffectiveSize | None, features: str, notes: list[str]
) -> Verdict:
    verdict = judge(metrics, sizes)
    alike = metrics and sizes and sum(sizes) < MIN_INDEPENDENT_SHARE * metrics.images
    if alike and metrics and sizes:
        classes = zip(sizes, ("cat", "non-cat"), metrics.class_sizes, strict=True)
        separate = " and ".join(
            count(round(size), label) for size, label, given in classes if given
        )
        notes.append(
            f"Many of these {metrics.images:,} images look alike or were shot together, so as a "
            f"test they count as only about {separate}."
        )
    advice = ADVICE.get(features, ADVICE["whole"]) if verdict.poor else None
    if verdict.grade == "unproven" and metrics and (metrics.balanced_accuracy or 0) >= GOOD:
        advice = ADD_OCCASIONS if alike else "Add more pictures of both classes."
    return replace(verdict, notes=tuple(notes), advice=advice)


def judge(metrics: Metrics | None, sizes: EffectiveSize | None = None) -> Verdict:
    """Grade held-out scores by balanced accuracy, which no class sizes can flatter."""
    if metrics is None:
        return Verdict("unmeasured", "Not measured: there were too few images to test it on any.")
    if (balanced := metrics.balanced_accuracy) is None:
        return Verdict("unmeasured", "No verdict: these images are all of one class.")
    sizes = sizes or EffectiveSize(*metrics.class_sizes)
    if round(min(sizes)) < MIN_GROUPS:
        label = "cat" if sizes.cats <= sizes.others else "non-cat"
        few = count(round(min(sizes)), f"different {label} picture")
        return Verdict("unproven", f"Unproven: it was tested on only {few}.")

    tp, fn, fp, tn = (metrics.confusion[cell] for cell in CELLS)
    misses, alarms = fn / (tp + fn), fp / (tn + fp)
    errors = f"missed {fn:,} of {tp + fn:,} cats and took {fp:,} of {tn + fp:,} non-cats for cats"
    gain = metrics.accuracy - metrics.baseline
    # With very unequal classes a useful model can be less accurate than always guessing.
    worst = min(wilson(1 - misses, sizes.cats)[0], wilson(1 - alarms, sizes.others)[0])
    finds_both = balanced >= STRONG and worst > CHANCE
    if balanced < USEFUL or (gain < MIN_GAIN and balanced < STRONG):
        return Verdict("guessing", "Poor: hardly better than guessing. Do not rely on this model.")
    if metrics.accuracy_interval[0] <= metrics.baseline and not finds_both:
        luck = f"on {metrics.images} images this could be luck"
        return Verdict("unproven", f"Not clearly better than guessing: {luck}.")
    if gain <= 0:
        return Verdict(
            "weak", f"Weak: it {errors}. Always giving the more common answer would do as well."
        )
    if balanced < GOOD:
        return Verdict("weak", f"Weak: better than guessing, but it {errors}.")
    if metrics.accuracy_interval[0] < MIN_PROVEN:
        return Verdict("unproven", f"Promising, but {metrics.images} images are too few to tell.")
    return Verdict("good", f"Good on images like these: it {errors}.")
