"""What one stage is taught: its looks at the new examples, and those at earlier corrections."""

import numpy as np

from catclf._support.progress import Progress
from catclf.grading.summary import KeptLook, Memory
from catclf.maths import bags
from catclf.scoring.stages import Stage
from catclf.training import fitting

Crops = dict[int, list[np.ndarray]]  # by example, the rows of its closer looks

SLACK, SAFE = 0.15, 4.0  # a kept look's logit may slip by the first, or down to the second
BOOST, ROUNDS, FIRST_WEIGHT = 3.0, 10, 3.0  # for a kept look that slips further
MAX_CROPS = 6  # of one example
MAX_KEPT = 1000  # looks of one stage; past that the oldest go, and only the Hessian holds them


class Lesson:
    def __init__(
        self, stage: Stage, memory: Memory, rows: np.ndarray, y: np.ndarray, digests: np.ndarray
    ) -> None:
        self.stage, self._crops = stage, Crops()
        self.corrected_earlier = np.array([look.digest for look in memory.kept], np.uint64)
        self._rows, self._y, self._digests = rows, y, digests.tolist()
        self._old, self._hessian = np.append(stage.w, stage.b), memory.hessian
        # What the user says of a picture now replaces what they said before.
        again = set(self._digests)
        self._kept = [look for look in memory.kept if look.digest not in again]
        self._kept_weight = np.zeros(len(self._kept))

    def add(self, crops: Crops) -> None:
        """A closer look moves as w changes, so those from before must stay right too."""
        for example, rows in crops.items():
            distinct = {row.tobytes(): row for row in self._crops.get(example, []) + rows}
            self._crops[example] = list(distinct.values())[-MAX_CROPS:]

    def fit(self, weight: np.ndarray, progress: Progress) -> Stage:
        """With these weights for the examples, and so that no earlier correction slips."""
        for _ in range(ROUNDS):
            [self.stage] = self.fit_folds(weight[None], progress)
            slips = [self._margin(look) < look.margin for look in self._kept]
            if not any(slips):
                break
            self._kept_weight[slips] = np.maximum(FIRST_WEIGHT, BOOST * self._kept_weight[slips])
        return self.stage

    def fit_folds(self, weights: np.ndarray, progress: Progress) -> list[Stage]:
        """A stage for each row of weights."""
        if not len(weights):
            return []
        rows, owners = self._all_rows()
        held = [self._kept[i] for i in np.flatnonzero(self._kept_weight)]
        X = np.concatenate([self.stage.features.vectors(rows), *(k.patches[None] for k in held)])
        firmly = np.tile(self._kept_weight[self._kept_weight > 0], (len(weights), 1))
        with progress("Fitting", None) as tick:
            thetas = bags.minimise(
                bags.Bags(X, self.stage.features.scale),
                np.r_[self._y[owners], [look.is_cat for look in held]].astype(float),
                np.hstack([weights[:, owners], firmly]),
                start=np.tile(self._old, (len(weights), 1)),
                penalty=self._hessian,
                anchor=self._old,
                tick=tick,
            )
        return list(map(self.stage.with_weights, thetas))

    def memory(self, weight: np.ndarray, corrected: np.ndarray, crops: Crops) -> Memory:
        rows, owners = self._all_rows()
        hessian = fitting.kept_hessian(self.stage, rows, weight[owners], self._hessian)
        self.add(crops)
        looks = ((i, row) for i in corrected for row in (self._rows[i], *self._crops.get(i, [])))
        new = [self._keep(row, i) for i, row in looks]
        return Memory(hessian, (*self._kept, *new)[-MAX_KEPT:])

    def _all_rows(self) -> tuple[np.ndarray, np.ndarray]:
        """And the example that each is of."""
        crops = [(i, row[None]) for i, own in self._crops.items() for row in own]
        rows = np.concatenate([self._rows, *(row for _, row in crops)]) if crops else self._rows
        return rows, np.array([*range(len(self._rows)), *(i for i, _ in crops)])

    def _keep(self, row: np.ndarray, example: int) -> KeptLook:
        [patches] = self.stage.features.vectors(row[None])
        look = KeptLook(self._digests[example], bool(self._y[example]), 0.0, patches)
        return look._replace(margin=min(self._margin(look) - SLACK, SAFE))

    def _margin(self, look: KeptLook) -> float:
        theta = np.append(self.stage.w, self.stage.b)[None]
        z: float = bags.Bags(look.patches[None], self.stage.features.scale).logits(theta).item()
        return z if look.is_cat else -z
