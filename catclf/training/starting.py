"""The stage that a fit starts from: its network, and the rules of its closer look."""

import numpy as np

from catclf.features.sets import FeatureSet
from catclf.models import file
from catclf.scoring.rules import Rules, Step
from catclf.scoring.stages import Stage

READY_TRAINED = {"mobilenet-patches": "builtin-fast", "patches": "builtin"}
UNSURE = -3, 3.5  # a new model has not learnt from crops, so none may overrule a surer logit


def untrained(features: FeatureSet) -> Stage:
    rules = Rules()
    if name := READY_TRAINED.get(features.name):
        ready = file.read(name)[0].stages[-1]
        if features.network and not features.network.checkpoint:  # its weights are our own
            features = ready.features
        rules = ready.rules._replace(steps=tuple(map(_as_mean, ready.rules.steps)))
    return Stage(features, np.zeros(features.size), 0.0, rules)


def _as_mean(step: Step) -> Step:
    """The fitted gain and bias suit only that model. The ratio of the two looks carries over."""
    so_far, crop, _ = step.weights
    (low, high), both = step.logits, so_far + crop
    logits = max(low, UNSURE[0]), min(high, UNSURE[1])
    return step._replace(logits=logits, weights=(so_far / both, crop / both, 0))
