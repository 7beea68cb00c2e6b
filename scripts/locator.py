"""The locator of `mobilenet-448`: a logistic regression for whether a cell lies in a cat's box."""

import os

import numpy as np
import safetensors.numpy

from catclf._support.parallel import ordered_map
from catclf.features import graphs
from catclf.features.weights import MOBILENET
from catclf.inputs.items import to_item
from catclf.maths import bags
from catclf.maths.hessian import Hessian

L2 = 3000


def network():
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    import onnxruntime

    g, options = graphs.Graph(None), onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    cells, _ = graphs.mobilenet_layers(g, safetensors.numpy.load(MOBILENET.fetch()))
    return onnxruntime.InferenceSession(g.serialise(cells), options)


def labelled_cells(photo, session):
    """A sample of cells: as many inside a cat's box as outside, and fewer from a made picture."""
    with to_item(photo.path, "").open() as picture:
        [cells] = session.run(None, {"image": picture.view(448, short=320)[None]})
    left, top, right, bottom = photo.box or (0, 0, 0, 0)
    y, x = ((np.arange(n) + 0.5) / n for n in cells.shape[2:])
    inside = np.outer((top < y) & (y < bottom), (left < x) & (x < right))
    count = (24 if photo.box else 8) if photo.kind == "published" else 4
    rng, sides = np.random.default_rng(photo.source), (inside, ~inside)
    chosen = np.concatenate([rng.choice(np.flatnonzero(s), count) for s in sides if s.any()])
    return cells.reshape(960, -1).T[chosen], inside.ravel()[chosen]


def train(photos):
    session = network()
    usable = [photo for photo in photos if photo.box or not photo.is_cat]
    found = list(ordered_map(lambda photo: labelled_cells(photo, session), usable))
    X, y = map(np.concatenate, zip(*found, strict=True))
    [theta] = bags.minimise(
        bags.Bags(X[:, None], 1),
        y * 1.0,
        np.ones((1, len(y))),
        start=np.zeros((1, 961)),
        penalty=Hessian.ridge(960, L2),
    )
    return theta.astype(np.float32)
