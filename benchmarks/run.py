"""Measure catclf against its peers, and print the table of docs/performance.md."""

import argparse
import os
import sys
import tempfile
from functools import cache
from pathlib import Path

from timing import Command, compare, fastest

HERE = Path(__file__).parent
CORES = os.cpu_count()

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("data", type=Path, help="a folder with catvnoncat/ and photos/train/")
parser.add_argument("--only", nargs="+", metavar="JOB", help="run just these functions of run.py")
parser.add_argument("--timm", metavar="PYTHON", help="an interpreter that has timm and PyTorch")
parser.add_argument("--keep", type=Path, help="keep the generated inputs in this folder")
arguments = parser.parse_args()

scratch = tempfile.TemporaryDirectory()
WORK = arguments.keep or Path(scratch.name)
COURSE = arguments.data / "catvnoncat" / "train_catvnoncat.h5"
PHOTOS = arguments.data / "photos" / "train"
ONE_PHOTO = min((PHOTOS / "cat").iterdir())
IMPORTS = Command([sys.executable, "-c", "import numpy, h5py, PIL.Image, typer"])
os.environ |= {"CATCLF_CACHE": str(WORK / "cache"), "ORT_DISABLE_TELEMETRY": "1"}


def catclf(*words, **env):
    return Command([Path(sys.executable).with_name("catclf"), *words], env)


def peer(*words, threads=1, python=sys.executable, times_itself=False):
    env = dict.fromkeys(("OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS"), str(threads))
    return Command([python, HERE / "peers.py", *words], env, times_itself)


def workload(job, source, name, *rest):
    if not (WORK / name).exists():
        Command([sys.executable, HERE / "workloads.py", job, source, WORK / name, *rest]).run()
    return WORK / name


def crops(count):
    return workload("crops", PHOTOS, f"crops-{count}", count)


def training(data, *options, **env):
    return catclf("train", data, "-m", WORK / "scratch.h5", "--json", *options, **env)


def peer_training(data, threads=1, jobs=1):
    folds = workload("folds", data, f"folds-{data.stem}.npy")
    return peer("train", data, folds, WORK / "peer.pickle", jobs, threads=threads)


@cache
def pixel_model():
    catclf("train", PHOTOS, "-m", WORK / "pixels.h5").run()
    return WORK / "pixels.h5"


def row(*cells):
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def faster(job, ours, theirs, target, note=""):
    row(job, ours, theirs, f"{theirs.seconds / ours.seconds:.1f}× as fast{note}", target)


def against_scikit_learn(job, data, target, rounds):
    settings = [(1, 1), (1, CORES), (CORES, 1)]
    best = fastest([peer_training(data, threads, jobs) for threads, jobs in settings])
    # A virtual machine may drop idle files from its cache during the other side's long run.
    warm = Command(["find", "-L", data, "-type", "f", "-exec", "cksum", "{}", "+"])
    _, ours, _, theirs = compare([warm, training(data), warm, best], rounds)
    losses = [f"{run.json['validation']['log_loss']:.4f}" for run in (ours, theirs)]
    faster(job, ours, theirs, target, "; log loss " + " against ".join(losses))


def train_course():
    against_scikit_learn("`train`, the course's 209", COURSE, "7×", 9)


def train_photos():
    against_scikit_learn("`train`, 1,200 photos", PHOTOS, "8×", 5)


def train_crops():
    against_scikit_learn("`train`, 12,000 crops", crops(12_000), "5×", 3)


def train_huge():
    counts = (25_000, 100_000)
    runs = compare([training(crops(count)) for count in counts], 3)
    for count, run in zip(counts, runs, strict=True):
        each = f"{1000 * run.seconds / count:.2f} ms an image"
        row(f"`train`, {count:,} crops", run, "", each, f"{1.5 * count * 0.012288 + 500:,.0f} MB")


def train_gd():
    plain = fastest([peer("plain_gd", COURSE, threads=n, times_itself=True) for n in (1, CORES)])
    ours, theirs = compare([peer("catclf_gd", COURSE, threads=CORES, times_itself=True), plain], 5)
    gap = max(abs(a - b) for a, b in zip(ours.json["costs"], theirs.json["costs"], strict=True))
    faster("`--solver gd`, the fit alone", ours, theirs, "10×", f"; costs within {gap:.0e}")


def train_again():
    command = training(PHOTOS, "--features", "mobilenet")
    catclf("predict", "-m", "builtin", ONE_PHOTO).run()
    emptied = Command(["rm", "-rf", WORK / "cache" / "store"])
    _, first, second = compare([emptied, command, command], 3)
    faster("`train --features mobilenet` again", second, first, "5×")


def predict_one():
    for name, model, target in ("pixels", pixel_model(), 1.25), ("`builtin`", "builtin", 2.2):
        ours, theirs = compare([catclf("predict", "-m", model, ONE_PHOTO), IMPORTS], 41)
        ratio = f"{ours.seconds / theirs.seconds:.2f}× the time"
        row(f"`predict`, one image, {name}", ours, theirs, ratio, f"at most {target}×")


def predict_large():
    folder = workload("large", PHOTOS, "large")
    ours = catclf("predict", "-m", pixel_model(), folder)
    runs = compare([ours, peer("pillow_loop", folder, pixel_model())], 3)
    faster("`predict`, 100 12-megapixel JPEGs", *runs, "8×")


def predict_photos():
    peer_training(COURSE).run()
    ours = catclf("predict", "-m", pixel_model(), PHOTOS)
    runs = compare([ours, peer("predict", PHOTOS, WORK / "peer.pickle")], 7)
    faster("`predict`, 1,200 photos, pixels", *runs, "2.5×")


def predict_networks():
    folder, job = workload("tensors", PHOTOS, "tensors"), "`predict`, 1,200 photos, `builtin`"
    ours = catclf("predict", "-m", "builtin", PHOTOS)
    own, *runs = compare([ours, *(peer("onnx_runtime", folder, n) for n in (CORES, 0))], 5)
    for name, run in zip(("an image on each core", "its defaults"), runs, strict=True):
        row(job, own, run, f"{run.seconds / own.seconds:.0%} of ONNX Runtime with {name}", "75%")
    if arguments.timm:
        torch = peer("timm_loop", PHOTOS, threads=CORES, python=arguments.timm)
        faster("The same, against timm", *compare([ours, torch], 3), "")
    catclf("predict", "-m", "builtin-large", ONE_PHOTO).run()
    [large] = compare([catclf("predict", "-m", "builtin-large", PHOTOS)], 3)
    row("The same, `builtin-large`", large, "", f"{1200 / large.seconds:.0f} images a second", "")


def predict_many():
    paths, commands = sorted(map(str, crops(25_000).glob("*/*"))), []
    for count in (100_000, 1000):
        with open(WORK / f"list-{count}", "w") as file:
            file.writelines(paths[index % len(paths)] + "\n" for index in range(count))
        commands.append(catclf("predict", "-m", pixel_model(), "--files-from", file.name))
    many, few = compare(commands, 3)
    growth = f"{many.megabytes / few.megabytes:.2f}× the memory of 1,000"
    row("`predict`, 100,000 paths", many, few, growth, "flat")


JOBS = [train_course, train_photos, train_crops, train_huge, train_gd, train_again]
JOBS += [predict_one, predict_large, predict_photos, predict_networks, predict_many]

WORK.mkdir(exist_ok=True)
row("Job", "catclf", "Peer", "Result", "Target")
row(*["---"] * 5)
for job in JOBS:
    if not arguments.only or job.__name__ in arguments.only:
        job()
