"""A trained model, and its answers."""

import io
import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Literal, NamedTuple, cast

import numpy as np

from catclf.errors import ImageError, OptionError
from catclf.features import FeatureSet
from catclf.images import reading
from catclf.maths.logistic import Array, sigmoid
from catclf.maths.metrics import THRESHOLD, Metrics
from catclf.parallel import ordered_map
from catclf.verdict import Verdict, judge

Label = Literal["cat", "non-cat"]


class Prediction(NamedTuple):
    label: Label
    probability: float  # of a cat
    path: str | None  # None for an image that was not given by path


def label_of(is_cat: bool) -> Label:
    return "cat" if is_cat else "non-cat"


def check_threshold(threshold: float) -> None:
    if not 0 <= threshold <= 1:
        raise OptionError(f"--threshold is a probability from 0 to 1, not {threshold:g}")


@dataclass(frozen=True, eq=False)
class Model:
    """P(cat) = σ(wᵀx + b), where x comes from `features`.

    `curve` is the cost by step for gradient descent, or else the validation loss by penalty.
    """

    features: FeatureSet
    w: Array = field(repr=False)
    b: float
    settings: dict[str, str | int | float] = field(default_factory=dict)  # how it was trained
    curve: list[tuple[float, float]] = field(default_factory=list, repr=False)
    scores: dict[str, Metrics] = field(default_factory=dict, repr=False)

    @property
    def judged_by(self) -> str:
        """The key in `scores` that the verdict rests on, if the model was measured at all."""
        test = self.scores.get("test_unseen")
        return "test_unseen" if test and test.balanced_accuracy is not None else "validation"

    @property
    def verdict(self) -> Verdict:
        return judge(self.scores.get(self.judged_by))

    def logits(self, rows: Array) -> Array:
        """z for each row of extracted features. einsum makes no float copy of the rows."""
        z: Array = np.einsum("ij,j->i", rows, self.w) * self.features.scale + self.b
        return z

    def predict(
        self, images: reading.Source | Iterable[reading.Source], threshold: float = THRESHOLD
    ) -> list[Prediction]:
        """One answer for each path, Pillow image or array. A bad image raises ImageError."""
        one_array = isinstance(images, np.ndarray) and images.ndim != 4
        single = (
            one_array or isinstance(images, str | io.IOBase) or not isinstance(images, Iterable)
        )
        batch = cast("Iterable[reading.Source]", [images] if single else images)
        answers = []
        for answer in self.predict_each(batch, threshold):
            if isinstance(answer, ImageError):
                raise answer
            answers.append(answer)
        return answers

    def predict_each(
        self, images: Iterable[reading.Source | ImageError], threshold: float = THRESHOLD
    ) -> Iterator[Prediction | ImageError]:
        """Stream answers in order. A bad image gives its error in its place, unraised."""
        check_threshold(threshold)
        side = self.features.side

        def settle(index: int, image: reading.Source | ImageError) -> str | Array | ImageError:
            """Read what is in memory at once, since the caller may go on to change it."""
            if isinstance(image, str | os.PathLike):
                return os.fspath(image)
            if isinstance(image, ImageError):
                return image
            try:
                return reading.read(image, side, f"image {index}").pixels
            except ImageError as error:
                return error

        def answer(image: str | Array | ImageError) -> Prediction | ImageError:
            if isinstance(image, ImageError):
                return image
            path = None
            if isinstance(image, str):
                try:
                    path, image = image, reading.read(image, side, image).pixels
                except ImageError as error:
                    return error
            p = float(sigmoid(self.logits(self.features.extract(image)[None]))[0])
            return Prediction(label_of(p >= threshold), p, path)

        return ordered_map(answer, (settle(index, image) for index, image in enumerate(images)))

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model file. Only another catclf model is ever overwritten."""
        from catclf import modelfile  # which imports this module, to build a Model

        modelfile.save(self, path)
