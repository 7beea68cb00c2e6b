import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from catclf.maths import folds


def test_folds_are_stratified_and_follow_the_seed():
    y, groups = np.arange(100) < 20, np.arange(100)
    held_out = folds.assign(y, groups, seed=0)
    assert held_out[y].sum(axis=0).tolist() == [4] * 5
    assert held_out[~y].sum(axis=0).tolist() == [16] * 5
    assert (held_out == folds.assign(y, groups, seed=0)).all()
    assert (held_out != folds.assign(y, groups, seed=1)).any()


@given(st.lists(st.tuples(st.booleans(), st.integers(0, 12)), max_size=40))
def test_groups_stay_whole_and_every_fold_leaves_both_classes(images):
    y, groups = map(np.array, zip((True, 0), (False, 1), *images, strict=True))
    held_out = folds.assign(y, groups, seed=0)
    assert (held_out.sum(axis=1) == bool(held_out.size)).all()
    for held in held_out.T:
        assert not set(groups[held]) & set(groups[~held])
        assert set(y[~held]) == {True, False}
