import subprocess
import sys

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_score
from support import CATS, OTHERS, STARTER, pixels


def test_the_script_draws_the_set_that_is_kept(tmp_path):
    subprocess.run([sys.executable, STARTER / "draw.py", tmp_path], check=True)
    kept, drawn = (sorted(root.rglob("*.png")) for root in (STARTER, tmp_path))
    assert [p.relative_to(STARTER) for p in kept] == [p.relative_to(tmp_path) for p in drawn]
    # Another Pillow may round an edge differently.
    assert (
        max(np.abs(pixels(a) * 1.0 - pixels(b)).mean() for a, b in zip(kept, drawn, strict=True))
        < 1
    )
    assert sum(path.stat().st_size for path in kept) < 1_500_000


def test_colour_alone_does_not_separate_the_classes():
    colours = [pixels(path).mean(axis=(0, 1)) / 255 for path in CATS + OTHERS]
    labels = [1] * len(CATS) + [0] * len(OTHERS)
    assert cross_val_score(LogisticRegression(C=100), colours, labels).mean() < 0.7
