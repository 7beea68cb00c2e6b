"""Stand-ins for a model and a camera, for testing the rules round the model quickly."""

from dataclasses import dataclass, field
from datetime import datetime, timedelta
from types import SimpleNamespace

import numpy as np
from PIL import Image
from support import scene

from catclf.frames import cards
from catclf.frames.clock import Clock, TimedPicture
from catclf.frames.damage import Damage
from catclf.frames.motion import Motion
from catclf.images.picture import Picture
from catclf.images.stills import decoded
from catclf.scoring import regions
from catclf.scoring.area import Area
from catclf.scoring.sampling import Sampler
from catclf.scoring.stages import Score
from catclf.visits.tracker import Tracker
from catclf.visits.visit import Recording, Viewpoint

SCENES = [scene((48, 48), seed) for seed in range(7)]
START = datetime(2025, 6, 10, 21)
CAMERA = Viewpoint(0, "porch")


class Known:
    """A model with no boxes, which reads each picture's `z`. Its quick logit is half of that."""

    looks = 0

    def quick_logit(self, picture):
        return picture.z / 2, False

    def score(self, picture):
        self.looks += 1
        return Score(picture.z)


@dataclass(frozen=True)
class Spotter:
    """A model that takes anything green for a cat. As real ones do, it points at only one."""

    area: Area = field(default_factory=Area)

    def quick_logit(self, picture):
        return self.score(picture).z, True

    def score(self, picture):
        red, green, _ = np.moveaxis(self.area.crop(picture).view(32).astype(float), 2, 0)
        is_green = green > 2 * red + 10
        if is_green.sum() < 20:  # a third of a cat
            return Score(-5.0)
        return Score(5.0, regions.around_peak(is_green * 1.0, 0.5))


def texture(size, seed):
    coarse = np.random.default_rng(seed).integers(70, 230, (size[1] // 8, size[0] // 8), np.uint8)
    return Image.fromarray(coarse).resize(size, Image.Resampling.BICUBIC)


def room(*cats):
    """A grey room, with a green thing for each (x, y, pose) given."""
    picture = texture((256, 256), 1000).convert("RGB")
    for x, y, pose in cats:
        dark = Image.new("L", (64, 64), 10)
        picture.paste(Image.merge("RGB", (dark, texture((64, 64), pose), dark)), (x, y))
    return picture


def stamped(image, rate, z=None, timestamp=None):
    picture = Picture(lambda: decoded(image))
    picture.z = z
    return TimedPicture(picture, timestamp, 1 / rate)


def source(pictures):
    """What a clip of these timed pictures would be."""
    frames = Clock().frames(pictures, damage := Damage())
    return SimpleNamespace(name="", damage=damage, batches=lambda: Motion().batches(frames, damage))


def film(logits, rate, *, busy=False):
    """The scene changes with the sign of the logit, and a busy one in every frame."""
    return source(
        stamped(SCENES[n % 7] if busy else SCENES[int(z > 0)], rate, float(z))
        for n, z in enumerate(logits)
    )


def play(tracker, clip, offset=0.0):
    """Give the tracker a whole clip, and say where that ends."""
    tracker.begin(Recording("", "clip", CAMERA, offset))
    for seen in Sampler(tracker.scenery, clip.damage).scored_frames(clip.batches()):
        tracker.see(seen.frame, seen.scored.picture)
    tracker.finish()
    return offset + seen.frame.end


def events_in(clips, scorer=None, threshold=0.5, gap=None):
    """`clips` are pairs: the seconds at which each starts by its date, and the clip."""
    events, timeline = [], cards.Timeline()
    tracker = Tracker(scorer or Known(), threshold, gap, events.append)
    for seconds, clip in clips:
        offset = timeline.place(cards.File("", taken=START + timedelta(seconds=int(seconds))))
        timeline.note_clip(offset, play(tracker, clip, offset))
    tracker.end()
    return events


def spans(events):
    """Each visit's start and end on the camera's timeline, and how it ended."""
    return sorted(
        (round(event.visit.first.start, 3), round(event.visit.last.end, 3), event.ended)
        for event in events
        if event.kind == "left"
    )


def watch(clip, scorer=None, threshold=0.5):
    """The time of each event in one clip."""
    return [round(event.time, 3) for event in events_in([(0, clip)], scorer, threshold)]
