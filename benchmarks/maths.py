"""Evidence for docs/method.md: why the step is vectorized, and why the loss is cross-entropy."""

import math
import timeit
from pathlib import Path

import numpy as np

from catclf._support.progress import silent
from catclf.datasets import layouts, samples
from catclf.features.sets import by_name
from catclf.maths.logistic import gradient, logits, sigmoid


def looped_gradient(X, y, w, b):
    m, n = len(X), len(w)
    dw, db = [0.0] * n, 0.0
    for i in range(m):
        z = b
        for j in range(n):
            z += w[j] * X[i][j]
        dz = 1 / (1 + math.exp(-z)) - y[i]
        for j in range(n):
            dw[j] += X[i][j] * dz / m
        db += dz / m
    return dw, db


def loops_against_vectors():
    split = layouts.discover(str(Path(__file__).parent.parent / "data")).train
    train = samples.load(split, by_name("pixels"), silent)
    X, y, w = train.rows / 255, train.y * 1.0, np.random.default_rng(0).normal(0, 0.01, 12288)
    lists = X.tolist(), y.tolist(), w.tolist()
    steps = [lambda: looped_gradient(*lists, 0.1), lambda: gradient(X, logits(X, w, 0.1), y, w)]
    slow, fast = (np.median(timeit.repeat(step, number=1, repeat=9)) for step in steps)
    gap = np.abs(steps[0]()[0] - steps[1]()[0]).max()
    print(f"One gradient on {len(X)} images: loops {slow * 1e3:.0f} ms, NumPy {fast * 1e3:.1f} ms")
    print(f"That is {slow / fast:.0f} times as fast, and the two differ by {gap:.0e}\n")


def losses_from_a_wrong_start():
    """One cat with x = 1, scored z = −10 at first. Both losses descend at rate 1."""
    slopes = {"cross-entropy": lambda a: a - 1, "squared error": lambda a: (a - 1) * a * (1 - a)}
    shown = (0, 10, 100, 1000, 10_000)
    print("P(cat) after step", *(f"{step:>8}" for step in shown))
    for name, slope in slopes.items():
        z = [-10.0]
        for _ in range(shown[-1]):
            z.append(z[-1] - slope(sigmoid(z[-1])))
        print(f"{name:17}", *(f"{sigmoid(z[step]):8.5f}" for step in shown))


if __name__ == "__main__":
    loops_against_vectors()
    losses_from_a_wrong_start()
