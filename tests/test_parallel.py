import itertools

import pytest

from catclf import OptionError
from catclf._support import parallel


def test_results_keep_their_order_and_input_is_read_only_a_little_ahead():
    numbers = itertools.count()
    results = parallel.ordered_map(lambda number: -number, numbers)
    assert list(itertools.islice(results, 5000)) == list(range(0, -5000, -1))
    assert (
        next(numbers) <= 5000 + (parallel.BATCHES_AHEAD * parallel.workers() + 1) * parallel.BATCH
    )


def test_items_that_hold_much_memory_do_not_pile_up():
    numbers = itertools.count()
    results = parallel.ordered_map(abs, numbers, lambda _: parallel.MAX_BYTES)
    assert list(itertools.islice(results, 500)) == list(range(500))
    assert next(numbers) <= 502


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ({}, 12),
        ({"cpu.max": "max 100000"}, 12),
        ({"cpu.max": "250000 100000"}, 3),
        ({"cpu/cpu.cfs_quota_us": "-1", "cpu/cpu.cfs_period_us": "100000"}, 12),
        ({"cpu/cpu.cfs_quota_us": "50000", "cpu/cpu.cfs_period_us": "100000"}, 1),
    ],
)
def test_workers_follow_a_container_s_quota_unless_told(files, expected, tmp_path, monkeypatch):
    monkeypatch.setattr(parallel, "CGROUP", tmp_path)
    monkeypatch.setattr("os.sched_getaffinity", lambda _: range(12), raising=False)
    monkeypatch.delenv("CATCLF_JOBS", raising=False)
    (tmp_path / "cpu").mkdir()
    for name, text in files.items():
        (tmp_path / name).write_text(text + "\n")
    assert parallel.workers() == expected
    monkeypatch.setenv("CATCLF_JOBS", "20")
    assert parallel.workers() == 20
    monkeypatch.setenv("CATCLF_JOBS", "0")
    with pytest.raises(OptionError, match="CATCLF_JOBS"):
        parallel.workers()
