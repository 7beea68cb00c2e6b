import itertools

from catclf import parallel


def test_results_keep_their_order_and_input_is_read_only_a_little_ahead():
    numbers = itertools.count()
    results = parallel.ordered_map(lambda number: -number, numbers)
    assert list(itertools.islice(results, 5000)) == list(range(0, -5000, -1))
    assert next(numbers) <= 5000 + (parallel.AHEAD + 1) * parallel.BATCH
