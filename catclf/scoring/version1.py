"""What a model file of format version 1 leaves out. Saved models need these: never edit them."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from catclf.features.sets import FeatureSet
from catclf.scoring.rules import ANY, BoxRule
from catclf.scoring.version2 import Rules, Search, SearchingStage, When, Zoom

# In a large picture a cat can be clear and yet smaller than two patches.
SMALL, LARGE = (0, 900), (900, ANY)
WIDE = Zoom(top=0.33, margin=1.7, min_share=0.35, weight=0.6)
AGAIN = WIDE._replace(top=0.2, min_pixels=112, max_area=0.99, keep_box=0)
FIRST, SECOND = WIDE._replace(floor=-1), AGAIN._replace(floor=-1, logits=(-3.5, 3))
FURTHER = Search(When((-5, 3), LARGE), (FIRST._replace(top=0), SECOND), min_peak=-2, penalty=0.5)
SEARCHES = (
    Search(When((-3.5, 3), SMALL), (WIDE, AGAIN._replace(weight=0.4, logits=(-2.5, 2)))),
    Search(When((0, 3), LARGE), (FIRST, SECOND)),
    Search(When((-5, 0), LARGE), (FIRST._replace(top=0.2), SECOND)),
    FURTHER,
    FURTHER,
)
PATCHES = Rules(BoxRule(top=0.5, min_score=-ANY, reach=1), SEARCHES, stop_at=3)
ONE_VECTOR = Rules(BoxRule(top=1, min_score=0, reach=2))
SCREEN_WEIGHT, SCREEN_FLOOR = 0.5, -1
LOCATOR = Path(__file__).with_name("version1-locator.npy")


def untrained(features: FeatureSet) -> SearchingStage:
    if features.cells and not features.own_weights:
        features = features.with_own_weights({"locator": np.load(LOCATOR)})
    rules = PATCHES if features.patches > 1 else ONE_VECTOR
    return SearchingStage(features, np.zeros(features.size), 0.0, rules)


def screen(stage: SearchingStage, low: float, high: float, low_if_large: float) -> SearchingStage:
    """The first of two stages, which passes on the logits in that band."""
    go_on = When((low, high), SMALL), When((low_if_large, high), LARGE)
    rules = stage.rules._replace(go_on=go_on, weight=SCREEN_WEIGHT, floor=SCREEN_FLOOR)
    return replace(stage, rules=rules)
