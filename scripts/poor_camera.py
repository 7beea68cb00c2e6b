"""What a cheap camera, at night, does to a picture."""

import io

import numpy as np
from PIL import Image, ImageChops, ImageFilter

BILINEAR = Image.Resampling.BILINEAR
# Red, green and blue, of cameras with no infrared filter, under sodium lamps, and in woods.
TINTS = (1, 0.6, 1), (0.8, 0.55, 1), (1, 0.45, 0.55), (1, 0.5, 0.1), (0.8, 1, 0.6), (0.7, 0.85, 1)


def log_uniform(low, high, rng):
    return low * (high / low) ** rng.random()


def through_a_camera(image, rng):
    """Perhaps grey, tinted, lamp-lit, badly exposed, soft, noisy, compressed and sharpened."""
    is_poor = rng.random() < 0.5
    mix = np.array([rng.uniform(0.3, 1), rng.random(), rng.random() / 2])
    saturation = 0 if is_poor and rng.random() < 0.6 else rng.uniform(0.3 if is_poor else 0.7, 1.3)
    matrix = saturation * np.eye(3) + (1 - saturation) * mix / mix.sum()
    if saturation:
        matrix *= rng.uniform(0.88, 1.12, (3, 1))
    image = image.convert("RGB", tuple(np.column_stack([matrix, np.zeros(3)]).ravel()))

    gain, gamma = np.full(3, log_uniform(0.75, 1.3, rng)), log_uniform(0.75, 1.35, rng)
    if is_poor:
        gain *= log_uniform(0.5, 2.4, rng)  # a lamp or an infrared light burns a near animal out
        if rng.random() < 0.3:
            gain *= np.array(TINTS[rng.integers(len(TINTS))]) ** rng.uniform(0.5, 1.3)
        if rng.random() < 0.4:
            image = ImageChops.multiply(image, _lamp(rng).resize(image.size, BILINEAR))
            gain *= 1.3
        if rng.random() < 0.6:  # few pixels, or a moving animal
            small = np.array(image.size) / [log_uniform(1, 3.5, rng), log_uniform(1, 2.5, rng)]
            image = image.resize(small.astype(int), BILINEAR).resize(image.size, BILINEAR)
    haze = rng.uniform(0, 50) * (rng.random() < 0.25)
    curve = haze + (255 - haze) * gain[:, None] * np.linspace(0, 1, 256) ** gamma
    image = image.point(curve.clip(0, 255).astype(int).ravel().tolist())

    if is_poor and rng.random() < 0.6:
        noise = rng.integers(0, level := rng.integers(2, 24), image.size[::-1], np.uint8)
        image = ImageChops.add(image, Image.fromarray(noise).convert("RGB"), offset=-level // 2)
        image.save(compressed := io.BytesIO(), "JPEG", quality=int(rng.integers(25, 90)))
        image = Image.open(compressed)
    if is_poor and rng.random() < 0.25:  # as security cameras do
        image = image.filter(
            ImageFilter.UnsharpMask(rng.uniform(1.5, 4), int(rng.integers(80, 250)))
        )
    return np.asarray(image)


def _lamp(rng):
    """A pool of light."""
    rows, columns = np.ogrid[0:1:16j, 0:1:16j]
    (x, y), reach = rng.uniform(0.2, 0.8, 2), log_uniform(0.35, 1, rng)
    light = 0.25 + 0.75 * np.exp(-((columns - x) ** 2 + (rows - y) ** 2) / reach**2)
    return Image.fromarray(np.uint8(255 * light)).convert("RGB")
