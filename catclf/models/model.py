"""A trained model, and its answers."""

import io
import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from operator import attrgetter
from typing import Literal, NamedTuple, cast

import numpy as np

from catclf._support.parallel import ordered_map
from catclf.errors import ImageError, OptionError
from catclf.features.sets import FeatureSet
from catclf.images import inputs
from catclf.maths.logistic import sigmoid
from catclf.maths.metrics import THRESHOLD, Metrics
from catclf.models import file, verdict
from catclf.models.record import Record
from catclf.models.scorers import Linear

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
    scorer: Linear
    record: Record = field(default_factory=Record, repr=False)

    @property
    def features(self) -> FeatureSet:
        return self.scorer.features

    @property
    def w(self) -> np.ndarray:
        return self.scorer.w

    @property
    def b(self) -> float:
        return self.scorer.b

    @property
    def settings(self) -> dict[str, str | int | float]:
        return self.record.settings

    @property
    def scores(self) -> dict[str, Metrics]:
        return self.record.scores

    @property
    def verdict(self) -> verdict.Verdict:
        return verdict.of_training(self.record, self.features.name)

    def predict(
        self, images: inputs.Source | Iterable[inputs.Source], threshold: float = THRESHOLD
    ) -> list[Prediction]:
        """One answer for each path, file, Pillow image or array. A bad one raises ImageError."""
        one_array = isinstance(images, np.ndarray) and images.ndim != 4
        one_file = isinstance(images, str | inputs.Bytes | io.IOBase) or hasattr(images, "read")
        single = one_array or one_file or not isinstance(images, Iterable)
        batch = cast("Iterable[inputs.Source]", [images] if single else images)
        answers = []
        for answer in self.predict_each(batch, threshold):
            if isinstance(answer, ImageError):
                raise answer
            answers.append(answer)
        return answers

    def predict_each(
        self, images: Iterable[inputs.Source | inputs.Item], threshold: float = THRESHOLD
    ) -> Iterator[Prediction | ImageError]:
        """Stream answers in order. A bad image gives its error in its place, unraised."""
        check_threshold(threshold)

        def answer(item: inputs.Item) -> Prediction | ImageError:
            try:
                with item.open() as picture:
                    score = self.scorer.score(picture)
            except ImageError as error:
                return error.detached()
            p = float(sigmoid(np.array(score.z)))
            return Prediction(label_of(p >= threshold), p, item.name if item.named else None)

        items = (inputs.item_of(image, f"image {index}") for index, image in enumerate(images))
        return ordered_map(answer, items, attrgetter("nbytes"))

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model file. Only another catclf model is ever overwritten."""
        file.write(self.scorer, self.record, path)


def load(path: str | os.PathLike[str]) -> Model:
    """Open a model file, or a ready-trained model by its name."""
    return Model(*file.read(path))
