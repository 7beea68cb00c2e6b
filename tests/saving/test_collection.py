"""`watch --collect`, and the loop from it to a taught model."""

import os
from collections import Counter
from pathlib import Path

import numpy as np
from PIL import Image
from support import CAT, events, film, put, records, run, scene

from catclf.frames.clock import Frame
from catclf.images.picture import Picture
from catclf.images.stills import decoded
from catclf.saving import collection
from catclf.scoring.area import Area
from catclf.scoring.sampling import ScoredFrame, ScoredPicture
from catclf.scoring.stages import Score
from catclf.visits.visit import Recording, Viewpoint


def offer(kept, image, seconds, z=-9, *, moving=True):
    scored = ScoredPicture(Score(z), Picture(decoded(image)))
    door = Recording("door", "live", Viewpoint(0, "door"))
    kept.offer(door, ScoredFrame(Frame(None, seconds, seconds), scored, moving))


def kinds():
    return Counter(name.split("_")[-1].removesuffix(".jpg") for name in os.listdir("frames"))


def test_each_kind_is_kept_and_no_near_copy_even_after_a_restart():
    for _ in range(2):
        kept = collection.Collection("frames", 0.5, Area())
        for hour, (z, moving) in enumerate([(5, True), (-2, True), (-9, True), (-9, False)] * 3):
            noise = Image.effect_noise((320, 240), 60).convert("RGB")
            offer(
                kept, Image.blend(scene(seed=hour % 4), noise, 0.05), 3600 * hour, z, moving=moving
            )
        offer(kept, scene(seed=3).point(lambda level: level // 4), 86_400, moving=False)
        assert kinds() == {"visit": 1, "near-miss": 1, "movement": 1, "still": 2}


def test_a_busy_scene_fills_its_share_slowly_and_leaves_room_for_the_rest():
    kept = collection.Collection("frames", 0.5, Area())
    for second in range(3600):
        offer(kept, scene((48, 48), second), second)
    assert 20 < kinds()["movement"] < 60
    for day in range(1, 400):
        offer(kept, scene((48, 48), 5000 + day), 86_400 * day)
    offer(kept, scene(seed=9999), 0, z=-1)
    assert kinds() == {"movement": collection.SHARES["movement"], "near-miss": 1}


def test_a_full_folder_stops_growing_and_loses_nothing(clip, model):
    put(CAT, *(f"frames/{number}.png" for number in range(collection.MAX_FILES)))
    result = run("watch", clip("a.mp4", "....CCCC"), "--collect", "frames")
    assert (result.err.count("it is full"), len(result.out.splitlines())) == (1, 2)
    assert len(os.listdir("frames")) == collection.MAX_FILES


def test_only_the_zone_is_kept(clip, model):
    run("watch", clip("a.mp4", "....CCCC"), "--collect", "frames", "--zone", "0,0,0.5,1")
    assert {Image.open(path).size for path in Path("frames").iterdir()} == {(64, 128)}


def test_the_learning_loop_finds_a_missed_cat_and_leaves_the_empty_scene_empty(shared, network):
    """The cat is tiny and upside down, so that the model misses it."""
    network("patches")
    empty = Image.open(sorted(shared.glob("camera/porch/empty/*"))[26])
    cat = (
        Image.open(sorted(shared.glob("photos/train/cat/asirra*"))[6]).resize((50, 50)).rotate(180)
    )

    def visit(start):
        frames = [empty.copy() for _ in range(12)]
        for step, frame in enumerate(frames):
            frame.paste(cat, (start + 12 * step, 250 + 3 * step))
        return [empty] * 20 + frames + [empty] * 20

    dusk = [empty.point(lambda level: level // 2)] * 20
    monday, tuesday = film("mon.mkv", visit(100) + dusk), film("tue.mkv", dusk + visit(250))
    assert events("-m", "builtin", tuesday) == []
    assert events("-m", "builtin", monday, "--collect", "frames") == []

    run("predict", "-m", "builtin", "frames", "--report", "review.html")
    shown = [r["path"] for r in records("-m", "builtin", "frames")]
    assert all(Path(path).name in Path("review.html").read_text() for path in shown)
    has_cat = np.array(["0h00m10s" <= path.split("_")[1] < "0h00m16s" for path in shown])
    assert min(has_cat.sum(), (~has_cat).sum()) >= 2
    rows = (f"{path},{int(label)}\n" for path, label in zip(shown, has_cat, strict=True))
    Path("labels.csv").write_text("path,label\n" + "".join(rows))
    run("train", "labels.csv", "--from", "builtin")
    assert [round(event["time"]) for event in events(tuesday)] == [20, 26]
