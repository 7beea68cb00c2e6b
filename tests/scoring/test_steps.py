"""Tiles, closer looks and joins, on a stand-in network whose patches show their brightness."""

from itertools import pairwise
from types import SimpleNamespace

import numpy as np
import pytest
from PIL import Image

from catclf.features.sets import FeatureSet
from catclf.inputs.items import to_item
from catclf.scoring import regions
from catclf.scoring.rules import Rules, Step
from catclf.scoring.stages import Scorer, Stage

CROP_ALONE = Step(
    (-9, 9), deeper=0, top=0.2, margin=1.5, min_share=0.2, min_pixels=0, places=1, weights=(0, 1, 0)
)


def stage(b=-4.0, **rules):
    """A white patch scores 10, and a black one 0. Its `views` are what it was shown."""
    views = []

    def run(view):
        views.append(view)
        cells = np.asarray(Image.fromarray(view[..., 0]).reduce(8), np.float32)
        return cells[None, ..., None] / 255

    network = SimpleNamespace(run=run, version=f"bright{b}", views=views)
    features = FeatureSet("bright", 96, 1, network, patches=12 * 9, short=72, crop_side=80)
    return Stage(features, np.array([10.0]), b, Rules(**rules))


def score(size, spots, *stages):
    """Of a black picture with squares on it: x, y, share of the short side, and brightness."""
    image = Image.new("L", size)
    for x, y, side, level in spots:
        x, y, half = x * size[0], y * size[1], side * min(size) / 2
        image.paste(level, tuple(map(round, (x - half, y - half, x + half, y + half))))
    with to_item(image, "").open() as picture:
        return Scorer(stages).score(picture)


@pytest.mark.parametrize("size", [(400, 300), (300, 400), (2400, 300), (300, 1500)])
def test_the_box_is_round_the_subject_whatever_the_picture_s_shape(size):
    found = score(size, [(0.7, 0.3, 0.25, 255)], stage(max_aspect=1.8, steps=(CROP_ALONE,)))
    left, top, right, bottom = found.box
    assert ((left + right) / 2, (top + bottom) / 2) == pytest.approx((0.7, 0.3), abs=0.03)
    assert regions.pixels(found.box, size) == pytest.approx((75, 75), abs=30)


def test_a_wide_frame_is_not_squeezed():
    spot = [(0.4, 0.5, 0.25, 255)]
    usual, wide = (score(size, spot, stage(max_aspect=1.8)).z for size in ((540, 300), (2400, 300)))
    assert wide > usual - 0.7 > 0
    assert score((2400, 300), spot, stage()).z < 0


def test_looks_are_joined_by_their_weights():
    picture = (400, 300), [(0.5, 0.5, 0.15, 200)]
    first, crop = score(*picture, stage()).z, score(*picture, stage(steps=(CROP_ALONE,))).z
    step = CROP_ALONE._replace(weights=(0.3, 0.6, -1))
    assert crop > first + 1
    assert score(*picture, stage(steps=(step,))).z == pytest.approx(0.3 * first + 0.6 * crop - 1)


def test_the_next_stage_sees_only_the_crop_and_only_when_the_answer_is_unsure():
    first, second = stage(go_on=(CROP_ALONE._replace(logits=(-3, 3)),)), stage(b=-5.0)
    assert score((400, 300), [], first, second).z == pytest.approx(-4)
    assert second.features.network.views == []
    assert score((400, 300), [(0.2, 0.7, 0.15, 200)], first, second).z > 0
    [view] = second.features.network.views
    assert view.shape == (80, 80, 3)
    assert view.mean() > 40  # in the whole picture it is 3


def test_more_pixels_bring_more_looks_and_no_size_is_a_cliff():
    """A dim blot wins the first look. The bright speck shows what it is only in its own crop."""
    spots = [(0.25, 0.3, 0.2, 120), (0.75, 0.75, 0.06, 255), (0.8, 0.15, 0.1, 40)]
    model = stage(steps=(CROP_ALONE,))
    views, found = model.features.network.views, {}
    for height in (round(480 * 2 ** (n / 16)) for n in range(28)):
        views.clear()
        found[height] = score((height * 4 // 3, height), spots, model).probability, len(views)
    p, looks = zip(*found.values(), strict=True)
    assert (looks[0], looks[-1], list(looks)) == (2, 4, sorted(looks))
    assert p[0] < 0.5 < p[-1]
    assert max(abs(a - b) for a, b in pairwise(p)) < 0.15


def test_a_large_picture_gets_a_closer_look_at_a_lower_logit():
    model = stage(steps=(CROP_ALONE._replace(logits=(-3, 3), deeper=1),))
    assert [model.is_final(-4.5, (side, side)) for side in (320, 640, 1280)] == [True, True, False]
