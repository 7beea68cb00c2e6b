"""From DATA to a model, with honest scores."""

import os
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from catclf._support.progress import Progress, silent
from catclf._support.version import __version__
from catclf.datasets import groups, layouts, samples, scenes
from catclf.datasets.examples import Example
from catclf.errors import DataError
from catclf.evaluation import DataFindings, Mistake, ScoredSet
from catclf.features.sets import PIXELS, by_name
from catclf.maths import folds
from catclf.models.model import Model, label_of
from catclf.scoring.clips import score_media
from catclf.training import descents, fitting, safeguards, starting
from catclf.training.options import Options


@dataclass(frozen=True)
class Training:
    model: Model
    data: str
    costs: list[float]
    scored: dict[str, ScoredSet]  # by split
    findings: DataFindings
    runs: list[descents.Run]  # of gradient descent, one for each learning rate

    @property
    def suspects(self) -> list[Mistake]:
        """The training images whose labels their held-out scores give strong evidence against."""
        validation = self.scored.get("validation")
        return validation.suspects if validation else []


def run(
    data: str | os.PathLike[str],
    options: Options,
    progress: Progress = silent,
    target: str | None = None,
) -> Training:
    """`target` is where the model will be saved."""
    start, name = options.start, options.features or PIXELS.name
    stage = start.scorer.stages[-1] if start else starting.untrained(by_name(name))
    features = stage.features
    dataset = layouts.discover(os.fspath(data), options.cat)
    if dataset.train is None:
        raise DataError(f"{data}: has no train/ split; add one, or pass the folder to be fitted")
    if not start:
        _check_both_classes(dataset.train.path, dataset.train.examples)
    train = samples.load(dataset.train, features, progress)

    digests = _digests(train, start)
    if target and not options.force:
        safeguards.check_nothing_is_lost(target, start, digests)

    links = groups.known_links(train)
    grouping = groups.group_similar(train, links)
    if start:
        from catclf.training import teaching

        before = teaching.scores_of(start, train.examples, progress)
        fixed = scenes.find(train.fingerprints)
        if not options.force:
            safeguards.check_scenes(dataset.train.path, train, fixed, links, before)
        held_out = folds.assign_unstratified(grouping.clusters, options.seed)
        fit = teaching.teach(train, start, before, fixed, held_out, progress)
    else:
        _check_both_classes(dataset.train.path, train.examples)
        held_out = folds.assign(train.y, grouping.clusters, options.seed)
        fit = fitting.fit(stage, train, held_out, options, progress)
    scorer = fit.scorer
    scored = {"train": ScoredSet(train.examples, fit.train_scores, grouping.groups)}
    if fit.held_out_scores:
        scored["validation"] = ScoredSet(train.examples, fit.held_out_scores, grouping.groups)

    if dataset.test:
        score = partial(score_media, scorer=scorer)
        test = samples.score_all(dataset.test, score, features, features, progress)
        both = groups.known_links(train, test)  # unlike `links`, which must not depend on the test
        own = groups.group_similar(test, both.last(len(test.y))).groups
        scored["test"] = ScoredSet(test.examples, test.results, own)
        if (unseen := ~groups.repeats_training(test, train, both)).any():
            scored["test_unseen"] = scored["test"].only(unseen)
        findings = DataFindings.collect(both, train, test)
    else:
        findings = DataFindings.collect(links, train)

    settings: dict[str, str | int | float] = {
        "catclf_version": __version__,
        "images": len(train.y),
        "cats": int(train.y.sum()),
        "solver": options.solver,
        "seed": options.seed,
        "folds": held_out.shape[1],
        "groups": int(grouping.clusters.max()) + 1,
    }
    if start:
        settings |= teaching.compare(start, scored, before, progress)
    summary = replace(
        fit.summary,
        settings=settings | fit.summary.settings,
        scores={split: part.metrics for split, part in scored.items()},
        sizes={split: part.sizes for split, part in scored.items()},
        digests=digests,
    )
    return Training(Model(scorer, summary), os.fspath(data), fit.costs, scored, findings, fit.runs)


def _digests(train: samples.Samples[None], start: Model | None) -> np.ndarray | None:
    """Of every picture that the model will have been fitted on, if that can be known."""
    if (earlier := start.summary.digests if start else np.zeros(0, np.uint64)) is None:
        return None
    return np.array(sorted({*earlier.tolist(), *train.fingerprints["digest"].tolist()}), np.uint64)


def _check_both_classes(path: str, examples: list[Example]) -> None:
    for is_cat in (True, False):
        if not any(example.is_cat == is_cat for example in examples):
            raise DataError(
                f"{path}: no usable {label_of(is_cat)} images; training needs both classes, "
                "so add some, or teach a model that knows both, with --from builtin"
            )
