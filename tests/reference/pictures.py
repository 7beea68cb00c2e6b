"""Pictures on which stored models' answers are pinned: small, large and doubtful ones."""

import io
import random

from PIL import Image
from support import CATS, OTHERS, scene

SIZES = [(150, 110), (320, 240), (480, 640), (1000, 720), (1200, 900), (1400, 1050), (1600, 1200)]
LONG_SIZES = [(1800, 450), (300, 900)]  # for seeds from 1000
JPEG_SIZES = [(3001, 2203)]  # for seeds from 2000: a JPEG this large can be decoded smaller


def collage(seed):
    """A few drawings of any size, some faint, on a smooth scene."""
    chance = random.Random(seed)
    picture = scene(chance.choice([SIZES, LONG_SIZES, JPEG_SIZES][seed // 1000]), seed)
    cats = chance.choice([0, 1, 1, 2])
    for source in chance.sample(OTHERS, chance.randint(1, 4)) + chance.sample(CATS, cats):
        side = round(min(picture.size) * 0.08 * 7 ** chance.random())
        place = [chance.randrange(edge - side) for edge in picture.size]
        mask = Image.new("L", (side, side), chance.choice([140, 255, 255]))
        picture.paste(Image.open(source).resize((side, side)), place, mask)
    if seed < 2000:
        return picture
    picture.save(file := io.BytesIO(), "JPEG", quality=90)
    return file.getvalue()
