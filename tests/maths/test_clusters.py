import numpy as np
import pytest
from scipy.cluster.hierarchy import fcluster, linkage
from sklearn.metrics import adjusted_rand_score

from catclf.maths import clusters


def find(vectors, y):
    unit = clusters.directions(clusters.shortened(vectors, len(y)), y)
    return unit, clusters.find(unit, y, np.arange(len(y)), np.zeros(len(y), bool), 0.8)


def test_it_is_scipy_s_average_linkage():
    rng = np.random.default_rng(0)
    unit, found = find(rng.normal(size=(400, 30)), rng.random(400) < 0.5)
    expected = fcluster(linkage(unit, "average", "cosine"), 25, "maxclust")
    assert adjusted_rand_score(expected, found.clusters) == 1


@pytest.mark.parametrize("pictures", [100, 2000])
def test_versions_of_a_picture_stay_together_at_any_size(pictures):
    rng, source = np.random.default_rng(0), np.repeat(np.arange(pictures), 4)
    vectors = rng.normal(size=(pictures, 300))[source] + rng.normal(0, 0.3, (len(source), 300))
    _, found = find(vectors, source % 2 == 0)
    assert np.mean(np.ptp(found.clusters.reshape(-1, 4), axis=1) == 0) > 0.97
    assert found.groups.max() == pytest.approx(pictures, rel=0.1)
    assert found.clusters.max() + 1 == 25


def test_no_cluster_takes_most_of_a_class_of_different_pictures():
    rng, y = np.random.default_rng(0), np.arange(600) < 300
    _, found = find(rng.normal(0, np.where(y, 1, 3)[:, None], (600, 100)) + 2 * y[:, None], y)
    assert np.bincount(found.clusters[y]).max() <= 75
