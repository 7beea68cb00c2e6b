import subprocess
import sys

import numpy as np
from support import ROOT, STARTER, pixels, probabilities, run_json


def test_the_script_draws_the_set_that_is_kept(tmp_path):
    subprocess.run([sys.executable, ROOT / "scripts" / "draw_starter_set.py", tmp_path], check=True)
    kept, drawn = (sorted(root.rglob("*.png")) for root in (STARTER, tmp_path))
    assert [p.relative_to(STARTER) for p in kept] == [p.relative_to(tmp_path) for p in drawn]
    # Another Pillow may round an edge differently.
    assert (
        max(np.abs(pixels(a) * 1.0 - pixels(b)).mean() for a, b in zip(kept, drawn, strict=True))
        < 1
    )
    assert sum(path.stat().st_size for path in kept) < 2_500_000


def test_pixels_are_weak_and_the_advice_helps(network):
    result = run_json("train", STARTER)
    assert 0.62 < result["test"]["accuracy"] < 0.78
    assert (result["verdict"]["grade"], result["suspects"], result["copies"]) == ("weak", [], [])
    assert "--features mobilenet" in result["advice"]
    network("mobilenet")
    better = run_json("train", STARTER, "--features", "mobilenet")
    assert (better["test"]["accuracy"] > 0.9, better["verdict"]["grade"]) == (True, "good")


def test_its_model_is_seldom_sure_and_wrong_on_photos(shared):
    run_json("train", STARTER)
    cats, others = (probabilities(shared / "photos" / "test" / name) for name in ("cat", "noncat"))
    assert np.r_[cats <= 0.1, others >= 0.9].mean() <= 0.02
