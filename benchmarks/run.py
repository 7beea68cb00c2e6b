"""Measure catclf against its peers, and print the table of docs/performance.md."""

import argparse
import os
import shutil
import statistics
import sys
import tempfile
from functools import cache
from pathlib import Path

from timing import Command, compare, fastest

HERE = Path(__file__).parent
CORES = os.cpu_count()

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument(
    "data", type=Path, help="a folder with catvnoncat/, photos/, scenes/ and camera/"
)
parser.add_argument("--only", nargs="+", metavar="JOB", help="run just these functions of run.py")
parser.add_argument("--detr", metavar="PYTHON", help="an interpreter with transformers and PyTorch")
parser.add_argument("--keep", type=Path, help="keep the generated inputs in this folder")
parser.add_argument("--rounds", type=int, default=3, help="for the long jobs")
parser.add_argument("--minutes", type=int, default=2, help="for the live cameras, 2 or more")
arguments = parser.parse_args()

scratch = tempfile.TemporaryDirectory()
WORK = arguments.keep or Path(scratch.name)
COURSE = arguments.data / "catvnoncat" / "train_catvnoncat.h5"
PHOTOS = arguments.data / "photos" / "train"
CLEAR_PHOTO = min((PHOTOS / "cat").iterdir())
IMPORTS = Command([sys.executable, "-c", "import numpy, h5py, PIL.Image, typer"])
FORGET = Command(["rm", "-rf", WORK / "cache" / "store"])
SCENES = arguments.data / "scenes" / "test"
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


def faster(job, ours, theirs, note=""):
    row(job, ours, theirs, f"{theirs.seconds / ours.seconds:.1f}× as fast{note}")


def against_scikit_learn(job, data, rounds):
    settings = [(1, 1), (1, CORES), (CORES, 1)]
    best = fastest([peer_training(data, threads, jobs) for threads, jobs in settings])
    # A virtual machine may drop idle files from its cache during the other side's long run.
    warm = Command(["find", "-L", data, "-type", "f", "-exec", "cksum", "{}", "+"])
    _, ours, _, theirs = compare([warm, training(data), warm, best], rounds)
    losses = [f"{run.json['validation']['log_loss']:.4f}" for run in (ours, theirs)]
    faster(job, ours, theirs, "; log loss " + " against ".join(losses))


def train_course():
    against_scikit_learn("`train`, catvnoncat's 209", COURSE, 9)


def train_photos():
    against_scikit_learn("`train`, 1,200 photos", PHOTOS, 5)


def train_crops():
    against_scikit_learn("`train`, 12,000 crops", crops(12_000), arguments.rounds)


def train_huge():
    counts = (25_000, 100_000)
    runs = compare([training(crops(count)) for count in counts], arguments.rounds)
    for count, run in zip(counts, runs, strict=True):
        each = f"{1000 * run.seconds / count:.2f} ms an image"
        row(f"`train`, {count:,} crops", run, "", each)


def train_gd():
    plain = fastest([peer("plain_gd", COURSE, threads=n, times_itself=True) for n in (1, CORES)])
    ours, theirs = compare([peer("catclf_gd", COURSE, threads=CORES, times_itself=True), plain], 5)
    gap = max(abs(a - b) for a, b in zip(ours.json["costs"], theirs.json["costs"], strict=True))
    faster("`--solver gd`, the fit alone", ours, theirs, f"; costs within {gap:.0e}")


def train_again():
    command = training(PHOTOS, "--features", "mobilenet")
    command.run()
    _, first, second = compare([FORGET, command, command], 3)
    faster("`train --features mobilenet` again", second, first)


def predict_one():
    for name, model in ("pixels", pixel_model()), ("`builtin`", "builtin"):
        command = catclf("predict", "-m", model, CLEAR_PHOTO)
        _, ours, theirs = compare([FORGET, command, IMPORTS], 21)
        ratio = f"{ours.seconds / theirs.seconds:.2f}× the time"
        row(f"`predict`, one image, {name}", ours, theirs, ratio)


def predict_large():
    folder = workload("large", PHOTOS, "large")
    ours = catclf("predict", "-m", pixel_model(), folder)
    runs = compare([ours, peer("pillow_loop", folder, pixel_model())], 3)
    faster("`predict`, 100 12-megapixel JPEGs", *runs)


def predict_photos():
    peer_training(COURSE).run()
    ours = catclf("predict", "-m", pixel_model(), PHOTOS)
    runs = compare([ours, peer("predict", PHOTOS, WORK / "peer.pickle")], 7)
    faster("`predict`, 1,200 photos, pixels", *runs)


@cache
def dinov2_model():
    catclf("train", HERE.parent / "data", "--features", "dinov2", "-m", WORK / "dinov2.h5").run()
    # This runs both networks, so that no row includes building a graph.
    catclf("predict", "-m", "builtin-large", min((PHOTOS / "noncat").iterdir())).run()
    return WORK / "dinov2.h5"


def against_dinov2(job, folder, names):
    models = [*names, dinov2_model()]
    commands = [c for m in models for c in (FORGET, catclf("predict", "-m", m, folder))]
    *runs, plain = compare(commands, arguments.rounds)[1::2]
    for name, run in zip(names, runs, strict=True):
        faster(f"`predict`, {job}, `{name}`", run, plain)


def predict_scenes():
    against_dinov2("715 scenes", SCENES, ["builtin-fast", "builtin", "builtin-large"])


def predict_taught():
    porch, taught = arguments.data / "camera" / "porch", WORK / "taught.h5"
    catclf("train", porch, "--cat", "cat", "--from", "builtin", "-m", taught, "--force").run()
    commands = [
        c for m in (taught, "builtin") for c in (FORGET, catclf("predict", "-m", m, SCENES))
    ]
    ours, theirs = compare(commands, arguments.rounds)[1::2]
    share = f"{ours.seconds / theirs.seconds:.2f}× the time"
    row("`predict`, 715 scenes, a taught `builtin`", ours, theirs, share)


def predict_frames():
    frames = arguments.data / "camera" / "test"
    against_dinov2("524 camera frames", frames, ["builtin-fast", "builtin"])


def predict_large_with_network():
    folder = workload("large", PHOTOS, "large")
    against_dinov2("100 12-megapixel JPEGs", folder, ["builtin-fast", "builtin"])


def predict_detr():
    if arguments.detr:
        FORGET.run()
        detr = peer("detr", SCENES, threads=CORES, python=arguments.detr)
        ours, theirs = compare([catclf("predict", "-m", "builtin", SCENES), detr], 1)
        faster("The same, `builtin` against DETR", ours, theirs, f"; DETR: {theirs.output.strip()}")


def predict_again():
    folder = WORK / "library"
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()
    photos = sorted(arguments.data.glob("[ps]*/train/*/*"))[:3050]
    command, runs = catclf("predict", "-m", "builtin", folder), []
    FORGET.run()
    for part in (photos[:3000], photos[3000:]):
        for photo in part:
            (folder / f"{photo.parents[2].name}-{photo.name}").symlink_to(photo.resolve())
        runs.append(command.run())
    share = f"{runs[1].seconds / runs[0].seconds:.1%} of the time"
    row("`predict` again, 3,000 photos and 50 new", runs[1], runs[0], share)


def copy_album():
    empty = Command(["rm", "-rf", album := WORK / "album"])
    for job, pattern in ("one name in many folders", "{}/IMG_1.jpg"), ("`cat.N.jpg`", "cat.{}.jpg"):
        commands = []
        for count in 8000, 4000:
            folder = workload("namesakes", pattern, f"namesakes-{len(job)}-{count}", count)
            options = ["-m", pixel_model(), "--threshold", 0, "--copy-to", album]
            commands += [empty, catclf("predict", *options, *folder.iterdir())]
        many, half = compare(commands, arguments.rounds)[1::2]
        growth = f"{many.seconds / half.seconds:.2f}× the time of 4,000"
        row(f"`--copy-to`, 8,000 files, {job}", many, half, growth)


def watch_card():
    frames = arguments.data / "camera" / "test" / "feeder"
    commands = [
        c for job in ("watch", "predict") for c in (FORGET, catclf(job, "-m", "builtin", frames))
    ]
    ours, theirs = compare(commands, arguments.rounds)[1::2]
    row(
        "`watch`, a card of 378 photos",
        ours,
        theirs,
        f"{ours.seconds / theirs.seconds:.2f}× the time",
    )


def train_patches():
    FORGET.run()
    run = training(workload("repeated", PHOTOS, "repeated", 10_000), "--features", "patches").run()
    row("`train --features patches`, 10,000 images", run, "", "")


def watch_file():
    for visits, job in (0, "ten minutes of still 1080p"), (2, "the same with two visits"):
        clip = workload("porch", arguments.data, f"porch-{visits}.mp4", visits)
        decode = Command(["ffmpeg", "-v", "error", "-i", clip, "-f", "null", "-"])
        ours, theirs = compare([catclf("watch", "-m", "builtin", clip), decode], arguments.rounds)
        row(f"`watch`, {job}", ours, theirs, f"{ours.seconds / theirs.seconds:.2f}× the time")


def watch_busy():
    command = catclf("watch", "-m", "builtin", workload("leaves", arguments.data, "leaves.mp4"))
    [run] = compare([Command(["taskset", "-c", "0", *command.words])], arguments.rounds)
    found = "finds" if run.output.startswith("arrived\t0:00:40") else "misses"
    result = f"{60 / run.seconds:.1f}× real time, and {found} the cat"
    row("`watch`, a minute of moving leaves, on one core", run, "", result)


def watch_long():
    for scene, job in ("looped", "an hour of frames"), ("poster", "the same with a poster in view"):
        clips = [workload(scene, arguments.data, f"{scene}-{n}.mp4", n) for n in (60, 5)]
        long, short = (catclf("watch", "-m", "builtin", clip).run() for clip in clips)
        growth = f"{long.megabytes / short.megabytes:.2f}× the memory of five minutes"
        row(f"`watch`, {job}", long, short, growth)


def watch_delay():
    delays = Command([sys.executable, HERE / "delay.py", arguments.data]).run().json
    result = f"{statistics.median(delays):.2f} s, from {min(delays):.2f} to {max(delays):.2f}"
    row("`watch`, from a live cat to `arrived`", "", "", result)


def watch_cameras():
    run = Command([sys.executable, HERE / "cameras.py", arguments.data, arguments.minutes]).run()
    delays, memory = run.json["delays"], run.json["megabytes"]
    result = f"{statistics.median(delays):.2f} s, and at most {max(delays):.2f}, in {len(delays)}"
    row("`watch`, four live 720p cameras, to `arrived`", "", "", result)
    early, late = (statistics.median(part) for part in (memory[1:11], memory[-10:]))
    growth = f"{late / early:.2f}× the memory of its first ten minutes"
    row(f"The same, after {arguments.minutes} minutes", f"{late:.0f} MB", f"{early:.0f} MB", growth)


def predict_many():
    paths, commands = sorted(map(str, crops(25_000).glob("*/*"))), []
    for count in (100_000, 1000):
        with open(WORK / f"list-{count}", "w") as file:
            file.writelines(paths[index % len(paths)] + "\n" for index in range(count))
        commands.append(catclf("predict", "-m", pixel_model(), "--files-from", file.name))
    many, few = compare(commands, arguments.rounds)
    growth = f"{many.megabytes / few.megabytes:.2f}× the memory of 1,000"
    row("`predict`, 100,000 paths", many, few, growth)


JOBS = [train_course, train_photos, train_crops, train_huge, train_gd, train_again]
JOBS += [predict_one, predict_large, predict_photos, predict_scenes, predict_frames]
JOBS += [predict_large_with_network, predict_taught, predict_many, predict_again]
JOBS += [predict_detr, train_patches, watch_file, watch_busy, watch_long, watch_delay]
JOBS += [watch_cameras, watch_card, copy_album]

WORK.mkdir(exist_ok=True)
row("Job", "catclf", "Peer", "Result")
row(*["---"] * 4)
for job in JOBS:
    if not arguments.only or job.__name__ in arguments.only:
        job()
