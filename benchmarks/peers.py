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
    from catclf.maths.fitting import fit_gd

    rows, y = labelled(data)
    no_folds, start = np.zeros((len(y), 0), bool), time.perf_counter()
    fitted = fit_gd(rows, 1 / 255, y, no_folds, l2=0, rate=0.005, steps=2000, balanced=False)
    print(json.dumps({"seconds": time.perf_counter() - start, "costs": fitted.costs}))


def onnx_runtime(folder, workers):
    """The network alone: `workers` images at a time on a thread each, or with 0, the defaults."""
    from concurrent.futures import ThreadPoolExecutor

    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = min(1, int(workers))
    session = onnxruntime.InferenceSession(f"{folder}/graph.onnx", options)
    tensors = np.load(f"{folder}/tensors.npy", mmap_mode="r")
    with ThreadPoolExecutor(max(1, int(workers))) as pool:
        list(pool.map(lambda image: session.run(None, {"image": image[None]}), tensors))


def timm_loop(folder):
    import timm
    import torch

    network = timm.create_model("mobilenetv3_large_100.ra_in1k", pretrained=True, num_classes=0)
    network = network.eval().to(memory_format=torch.channels_last)
    mean, std = (torch.tensor(network.pretrained_cfg[key]) for key in ("mean", "std"))
    paths = files(folder)
    with torch.inference_mode():
        for start in range(0, len(paths), 8):
            batch = torch.tensor(np.array([pixels(path, 224) for path in paths[start : start + 8]]))
            network(((batch / 255 - mean) / std).permute(0, 3, 1, 2))


if __name__ == "__main__":
    globals()[sys.argv[1]](*sys.argv[2:])
