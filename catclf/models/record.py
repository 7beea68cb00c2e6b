"""What a model remembers of its training."""

from dataclasses import dataclass, field

from catclf.maths.metrics import Metrics

SPLITS = ("train", "validation", "test", "test_unseen")
Points = list[tuple[float, float]]


@dataclass(frozen=True, eq=False)
class Record:
    settings: dict[str, str | int | float] = field(default_factory=dict)
    scores: dict[str, Metrics] = field(default_factory=dict)  # by split
    descent: Points = field(default_factory=list)  # the cost by step of gradient descent
    search: Points = field(default_factory=list)  # the validation loss by penalty

    @property
    def repeats(self) -> int:
        """How many test images are copies of training images."""
        test, unseen = self.scores.get("test"), self.scores.get("test_unseen")
        return (test.images if test else 0) - (unseen.images if unseen else 0)
