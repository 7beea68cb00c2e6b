from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from catclf.scoring import regions


def test_the_box_holds_the_peak_and_leaves_out_a_far_look_alike():
    scores = np.zeros((8, 8))
    scores[1:3, 4:7], scores[2, 5], scores[7, 0] = 5, 9, 8
    assert regions.around_peak(scores, 0.6) == (4 / 8, 1 / 8, 7 / 8, 3 / 8)
    assert regions.around_peak(scores, 1, min_score=99) == (5 / 8, 2 / 8, 6 / 8, 3 / 8)
    rest = regions.without(scores, (0.5, 0, 1, 0.5))
    assert regions.around_peak(rest, 0.6) == (0, 7 / 8, 1 / 8, 1)


@given(row=st.integers(0, 15), column=st.integers(0, 15), width=st.integers(500, 4000))
def test_a_crop_is_square_inside_the_picture_and_round_its_patch(row, column, width):
    box = (column / 16, row / 16, (column + 1) / 16, (row + 1) / 16)
    crop = regions.square_around(box, (width, 1000), 1.8, 0.3)
    wide, high = regions.pixels(crop, (width, 1000))
    assert wide == pytest.approx(high)
    assert 0 <= min(crop) <= max(crop) <= 1
    assert regions.shared_area(crop, box) == pytest.approx(regions.area(box))


@given(st.integers(1, 30_000), st.integers(1, 30_000))
def test_tiles_cover_the_picture_overlap_and_are_few(width, height):
    tiles = regions.tiles((width, height), 1.8)
    spans = [tile[0::2] if width > height else tile[1::2] for tile in tiles]
    assert (spans[0][0], spans[-1][1]) == pytest.approx((0, 1))
    assert all(b - c >= 0.199 * (b - a) for (a, b), (c, _) in pairwise(spans))
    assert len(tiles) <= regions.MAX_TILES
    sides = regions.pixels(tiles[0], (width, height))
    assert max(sides) / min(sides) < 1.801 or len(tiles) == regions.MAX_TILES


def test_a_faint_peak_stands_out_however_low_some_other_patch_is():
    scores = np.random.default_rng(0).normal(-6, 0.3, (20, 20))
    scores[5, 10], scores[19, 0] = -1, -20
    assert regions.area(regions.around_peak(scores, 0.6)) == 1
    assert regions.around_peak(regions.above_background(scores), 0.6) == (0.5, 0.25, 0.55, 0.3)
