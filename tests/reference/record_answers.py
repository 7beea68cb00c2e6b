"""Record stored models' answers on the collages: `python -m reference.record_answers NAME...`.

Run it from tests/, once, with the release that wrote the model. Recorded answers never change.
"""

import json
import sys
from pathlib import Path

from reference.pictures import collage

import catclf

FOLDER = Path(__file__).parent
# Between them, those of version 1 notice a change of 30% in any one number that decides an answer.
SEEDS = {
    "patches": [
        0,
        2,
        4,
        5,
        6,
        10,
        14,
        15,
        18,
        25,
        37,
        40,
        42,
        46,
        67,
        69,
        95,
        96,
        130,
        140,
        168,
        236,
    ],
    "two-stage": [0, 1, 2, 3],
    "builtin": [0, 1, 2, 3, 6, 9, 11, 13, 94, 2000, 2001],
    "both-networks": [*range(16), 1000, 1001, 1002, 1003, 2000, 2001],
    "hidden-layer": [0, 2, 4, 5, 6, 1000, 2000, 2001],
    "mobilenet-448": [0, 1, 2, 507],
}


def answers(model, seeds):
    """At the threshold 0 every answer has its box."""
    found = model.predict(map(collage, seeds), threshold=0)
    return {str(seed): [a.probability, *a.box] for seed, a in zip(seeds, found, strict=True)}


if __name__ == "__main__":
    for name in sys.argv[1:]:
        recorded = answers(catclf.load(FOLDER / f"{name}.h5"), SEEDS[name.partition("-")[2]])
        lines = ",\n".join(f"{json.dumps(k)}: {json.dumps(v)}" for k, v in recorded.items())
        (FOLDER / f"{name}.json").write_text(f"{{\n{lines}\n}}\n")
