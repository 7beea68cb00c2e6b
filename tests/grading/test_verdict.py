import pytest

from catclf.grading.verdict import judge
from catclf.maths.metrics import CELLS, Metrics, wilson


@pytest.mark.parametrize(
    ("cells", "grade"),
    [
        ((350, 250, 240, 360), "guessing"),
        ((0, 50, 0, 950), "guessing"),  # 95% accurate, by never saying cat
        ((2, 0, 0, 2), "unproven"),
        ((80, 20, 20, 80), "weak"),
        ((46, 4, 70, 880), "weak"),  # finds the rare cats, though guessing errs less
        ((97, 3, 2, 98), "good"),
        ((9, 1, 0, 0), "unmeasured"),
    ],
)
def test_grades(cells, grade):
    interval = wilson((cells[0] + cells[3]) / sum(cells), sum(cells))
    assert (
        judge(Metrics.from_confusion(dict(zip(CELLS, cells, strict=True)), interval, None, 0)).grade
        == grade
    )
