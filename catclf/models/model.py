"""A trained model, and its answers."""

import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from datetime import datetime
from operator import attrgetter
from typing import Any, Literal, NamedTuple, Self, cast

import numpy as np

from catclf._support.parallel import ordered_map
from catclf.answer_cache import AnswerCache
from catclf.errors import ImageError, OptionError
from catclf.features.sets import FeatureSet
from catclf.frames import dates
from catclf.grading import verdict
from catclf.grading.summary import TrainingSummary
from catclf.images.picture import Box
from catclf.inputs import items
from catclf.maths.metrics import THRESHOLD, Metrics
from catclf.models import file
from catclf.scoring import area, regions
from catclf.scoring.area import BoxInput
from catclf.scoring.stages import Scorer

Label = Literal["cat", "non-cat"]


class _Columns(NamedTuple):
    label: Label
    probability: float  # of a cat
    path: str | None  # None for an image that was not given by path


class Prediction(_Columns):
    """Unpacks as the three columns that `predict` prints. The rest is there by name only."""

    box: Box | None = None  # round the cat, if there is one and the model can place it
    time: float | None = None  # for a clip, the seconds into it of its best frame
    taken: datetime | None = None

    def __new__(
        cls,
        label: Label,
        probability: float,
        path: str | None,
        box: Box | None = None,
        time: float | None = None,
        taken: datetime | None = None,
    ) -> Self:
        self = super().__new__(cls, label, probability, path)
        self.box, self.time, self.taken = box, time, taken
        return self

    def _replace(self, **changes: Any) -> Self:
        return type(self)(**self._asdict() | vars(self) | changes)

    __replace__ = _replace

    def __repr__(self) -> str:
        return f"{super().__repr__()[:-1]}, box={self.box}, time={self.time}, taken={self.taken!r})"


def label_of(is_cat: bool) -> Label:
    return "cat" if is_cat else "non-cat"


def check_threshold(threshold: float) -> None:
    if not 0 <= threshold <= 1:
        raise OptionError(f"--threshold is a probability from 0 to 1, not {threshold:g}")


def check_rotation(degrees: int) -> None:
    if degrees not in (0, 90, 180, 270):
        raise OptionError(f"--rotate is 90, 180 or 270 degrees clockwise, not {degrees}")


@dataclass(frozen=True, eq=False)
class Model:
    scorer: Scorer
    summary: TrainingSummary = field(default_factory=TrainingSummary, repr=False)
    read_version: int | None = field(default=None, repr=False)  # of the file it came from

    @property
    def format_version(self) -> int:
        return self.read_version or file.version_of(self.scorer)

    @property
    def features(self) -> FeatureSet:
        return self.scorer.stages[-1].features

    @property
    def w(self) -> np.ndarray:
        return self.scorer.stages[-1].w

    @property
    def b(self) -> float:
        return self.scorer.stages[-1].b

    @property
    def settings(self) -> dict[str, str | int | float]:
        return self.summary.settings

    @property
    def scores(self) -> dict[str, Metrics]:
        return self.summary.scores

    @property
    def verdict(self) -> verdict.Verdict:
        return verdict.grade_training(self.summary, self.features.name)

    def predict(
        self,
        images: items.ImageInput | Iterable[items.ImageInput],
        threshold: float = THRESHOLD,
        *,
        zone: BoxInput | None = None,
        ignore: Iterable[BoxInput] = (),
        rotate: int = 0,
    ) -> list[Prediction]:
        """One answer for each path, file, Pillow image or array. A bad one raises ImageError."""
        one_array = isinstance(images, np.ndarray) and images.ndim != 4
        one_file = isinstance(images, str | items.Bytes) or hasattr(images, "read")
        single = one_array or one_file or not isinstance(images, Iterable)
        batch = cast("Iterable[items.ImageInput]", [images] if single else images)
        answers = []
        for answer in self.predict_each(batch, threshold, zone=zone, ignore=ignore, rotate=rotate):
            if isinstance(answer, ImageError):
                raise answer
            answers.append(answer)
        return answers

    def predict_each(
        self,
        images: Iterable[items.ImageInput | items.Item],
        threshold: float = THRESHOLD,
        *,
        zone: BoxInput | None = None,
        ignore: Iterable[BoxInput] = (),
        rotate: int = 0,
    ) -> Iterator[Prediction | ImageError]:
        """Stream answers in order. A bad image gives its error in its place, unraised."""
        check_threshold(threshold)
        check_rotation(rotate)
        cache = AnswerCache(replace(self.scorer, area=area.parse(zone, ignore)), threshold)

        def answer(item: items.Item) -> Prediction | ImageError:
            if isinstance(found := cache.answer_or_error(replace(item, rotate=rotate)), ImageError):
                return found
            score, recorded = found
            p = score.probability
            path, is_cat = item.name if item.named else None, p >= threshold
            box = regions.rounded(score.box) if is_cat and score.box else None
            time = score.time and round(score.time, 3)
            taken = dates.taken(path, recorded, is_clip=time is not None)
            return Prediction(label_of(is_cat), p, path, box, time, taken)

        queued = (items.to_item(image, f"image {index}") for index, image in enumerate(images))

        def answers() -> Iterator[Prediction | ImageError]:
            with cache:
                yield from ordered_map(answer, queued, attrgetter("nbytes"))

        return answers()

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model file. Only another catclf model is ever overwritten."""
        file.write(self.scorer, self.summary, path)


def load(path: str | os.PathLike[str]) -> Model:
    """Open a model file, or a ready-trained model by its name."""
    return Model(*file.read(path))
