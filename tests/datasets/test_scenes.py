import numpy as np
from PIL import Image, ImageEnhance
from support import STARTER

from catclf.datasets import fingerprints, scenes
from catclf.features.sets import PIXELS
from catclf.inputs.items import to_item


def found(sources):
    prints = []
    for source in sources:
        with to_item(source, "").still() as picture:
            prints.append(fingerprints.fingerprint(picture, PIXELS))
    return [frames.tolist() for frames in scenes.find(np.concatenate(prints))]


def test_a_scene_holds_through_visitors_and_changes_of_light():
    others, frames = sorted(STARTER.glob("train/*/*")), []
    for number, light in enumerate((0.5, 0.8, 1, 1.2)):
        frame = Image.open(others[0]).convert("RGB").resize((320, 240))
        frame.paste(Image.open(others[number + 1]).resize((110, 110)), (70 * number, 100))
        frames.append(ImageEnhance.Brightness(frame).enhance(light))
    assert found([*frames, *others[5:]]) == [[0, 1, 2, 3]]


def test_real_photos_are_no_scene_and_a_camera_is(shared):
    assert found(sorted(shared.glob("scenes/train/*/*"))[::3]) == []
    tunnel = sorted(shared.glob("camera/train/tunnel/*/*"))
    assert sum(map(len, found(tunnel))) > 0.8 * len(tunnel)
