"""What a user would write instead of catclf. Each job imports only what it needs."""

import json
import sys
import time
from pathlib import Path

import numpy as np


def files(folder):
    return sorted(path for path in Path(folder).rglob("*") if path.is_file())


def pixels(path, side=64):
    from PIL import Image

    return np.asarray(Image.open(path).convert("RGB").resize((side, side)))


def labelled(data):
    if data.endswith(".h5"):
        import h5py

        with h5py.File(data) as file:
            return file["train_set_x"][()].reshape(-1, 12288), file["train_set_y"][()] == 1
    paths = files(data)
    rows = np.array([pixels(path).ravel() for path in paths])
    return rows, np.array([path.parent.name == "cat" for path in paths])


def train(data, folds, model, jobs):
    """scikit-learn on centred float32, with catclf's folds and its first nine penalties."""
    import pickle

    from sklearn.linear_model import LogisticRegressionCV

    rows, y = labelled(data)
    X = rows.astype(np.float32)
    X /= 255
    mean = X.mean(axis=0)
    X -= mean
    fitted = LogisticRegressionCV(
        Cs=np.logspace(0, 4, 9) / np.einsum("ij,ij->i", X, X).sum(),
        cv=[(np.flatnonzero(~held), np.flatnonzero(held)) for held in np.load(folds).T],
        class_weight="balanced",
        scoring="neg_log_loss",
        l1_ratios=(0,),
        n_jobs=int(jobs),
        use_legacy_attributes=False,
    ).fit(X, y)
    Path(model).write_bytes(pickle.dumps((fitted, mean)))
    scores = np.average(fitted.scores_, axis=0, weights=np.load(folds).sum(axis=0))
    print(json.dumps({"validation": {"log_loss": -float(scores.max())}}))


def predict(folder, model):
    import pickle

    fitted, mean = pickle.loads(Path(model).read_bytes())
    paths = files(folder)
    X = np.array([pixels(path).ravel() for path in paths], np.float32) / 255 - mean
    for path, p in zip(paths, fitted.predict_proba(X)[:, 1], strict=True):
        print(p, path)


def pillow_loop(folder, model):
    import h5py

    with h5py.File(model) as file:
        w, b = file["w"][()], file["b"][()]
    for path in files(folder):
        print(1 / (1 + np.exp(-(w @ (pixels(path).ravel() / 255) + b))), path)


def plain_gd(data):
    rows, y = labelled(data)
    X, costs, start = rows / 255, [], time.perf_counter()
    w, b = np.zeros(X.shape[1]), 0.0
    for step in range(2000):
        z = X @ w + b
        if step % 100 == 0:
            costs.append(np.mean(np.logaddexp(0, z) - y * z))
        dz = 1 / (1 + np.exp(-z)) - y
        w -= 0.005 * (X.T @ dz) / len(y)
        b -= 0.005 * dz.mean()
    print(json.dumps({"seconds": time.perf_counter() - start, "costs": costs}))


def catclf_gd(data):
    """Not a peer: catclf's side of that row, which is the fit with no validation folds."""
    from catclf.maths.linear import fit_gd

    rows, y = labelled(data)
    no_folds, start = np.zeros((len(y), 0), bool), time.perf_counter()
    fitted = fit_gd(rows, 1 / 255, y, no_folds, l2=0, rate=0.005, steps=2000, balanced=False)
    print(json.dumps({"seconds": time.perf_counter() - start, "costs": fitted.costs}))


def detr(folder):
    """A detector at its published settings. A photo is a cat if any box says so at 0.5 or more."""
    import torch
    from PIL import Image
    from transformers import DetrForObjectDetection

    network = DetrForObjectDetection.from_pretrained("facebook/detr-resnet-50").eval()
    mean, std = torch.tensor([0.485, 0.456, 0.406]), torch.tensor([0.229, 0.224, 0.225])
    called = {"cat": 0, "noncat": 0}
    for path in files(folder):
        photo = Image.open(path).convert("RGB")
        scale = min(800 / min(photo.size), 1333 / max(photo.size))
        photo = photo.resize(
            [round(side * scale) for side in photo.size], Image.Resampling.BILINEAR
        )
        x = ((torch.tensor(np.array(photo)) / 255 - mean) / std).permute(2, 0, 1)
        with torch.inference_mode():
            p = network(x[None]).logits.softmax(-1)[0, :, network.config.label2id["cat"]]
        called[path.parent.name] += bool(p.max() >= 0.5)
    print(f"{called['cat']} cats and {called['noncat']} false alarms")


if __name__ == "__main__":
    globals()[sys.argv[1]](*sys.argv[2:])
