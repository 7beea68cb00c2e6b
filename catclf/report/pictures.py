"""The report's charts and thumbnails, as data URIs."""

import base64
import io
from collections.abc import Callable
from typing import NamedTuple

import matplotlib.style
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter
from PIL import Image

from catclf.datasets.examples import Example
from catclf.errors import CatclfError
from catclf.images import reading
from catclf.maths.logistic import Array
from catclf.maths.metrics import precision_recall

THUMBNAIL = 128
ORANGE, BLUE = "#d9730d", "#3585d6"  # distinct to colour-blind readers, on white and on black
THRESHOLD_AXIS = (-0.02, 1.02)


class Chart(NamedTuple):
    light: str
    dark: str


def thumbnail(example: Example) -> str | None:
    """None if the image has gone since it was scored."""
    try:
        picture = reading.read(example.source(), THUMBNAIL, example.path)
    except CatclfError:
        return None
    sides = (THUMBNAIL * min(1, picture.aspect), THUMBNAIL / max(1, picture.aspect))
    width, height = (max(8, round(side)) for side in sides)
    return _encoded(Image.fromarray(picture.pixels).resize((width, height)), "jpeg")


def weights(w: Array) -> str:
    """Zero is mid-grey. The few largest weights are clipped, so that they do not hide the rest."""
    limit = np.percentile(np.abs(w), 99.5) or 1
    levels = np.rint(127.5 + 127.5 * np.clip(w / limit, -1, 1)).astype(np.uint8)
    return _encoded(Image.fromarray(levels), "png")


def histogram(p: Array, y: Array, threshold: float) -> Chart:
    def draw(axes: Axes) -> None:
        labels, colours = ["labelled cat", "labelled non-cat"], [ORANGE, BLUE]
        axes.hist([p[y], p[~y]], 20, range=(0, 1), label=labels, color=colours, rwidth=0.9)
        axes.axvline(threshold, color="grey", linestyle=":", label="threshold")
        axes.yaxis.set_major_locator(MaxNLocator(5, integer=True))
        axes.set(xlabel="P(cat)", ylabel="Images", xlim=THRESHOLD_AXIS)

    return _chart(draw)


def rates(p: Array, y: Array, threshold: float) -> Chart:
    def draw(axes: Axes) -> None:
        thresholds = np.linspace(0, 1, 401)
        precision, recall = precision_recall(p, y, thresholds)
        axes.plot(thresholds, precision, color=ORANGE, label="precision")
        axes.plot(thresholds, recall, color=BLUE, linestyle="--", label="recall")
        axes.axvline(threshold, color="grey", linestyle=":", label="threshold")
        axes.yaxis.set_major_formatter(PercentFormatter(1))
        axes.set(xlabel="Threshold", ylabel="Rate", xlim=THRESHOLD_AXIS, ylim=(-0.02, 1.03))

    return _chart(draw)


def descent(curve: list[tuple[float, float]]) -> Chart:
    def draw(axes: Axes) -> None:
        axes.plot(*np.transpose(curve), color=BLUE, label="cost on the training images")
        axes.set(xlabel="Step", ylabel="Cost", ylim=(0, None))

    return _chart(draw)


def search(curve: list[tuple[float, float]]) -> Chart:
    def draw(axes: Axes) -> None:
        axes.plot(*np.transpose(curve), ".-", color=BLUE, label="tried")
        axes.plot(*min(curve, key=lambda point: point[1]), "o", color=ORANGE, label="chosen")
        axes.set(xlabel="L2 penalty", ylabel="Validation log loss", xscale="log")

    return _chart(draw)


def _chart(draw: Callable[[Axes], None]) -> Chart:
    def themed(ink: str) -> str:
        inked = ["text.color", "axes.edgecolor", "axes.labelcolor", "xtick.color", "ytick.color"]
        style = dict.fromkeys(inked, ink) | {"font.size": 11, "svg.hashsalt": "catclf"}
        with matplotlib.style.context(["default", style]):
            figure = Figure(figsize=(4.6, 3.1), layout="constrained")
            axes = figure.add_subplot()
            draw(axes)
            axes.spines[["top", "right"]].set_visible(False)
            figure.legend(
                loc="outside upper center", ncols=3, frameon=False, fontsize=10, columnspacing=1
            )
            svg = io.BytesIO()
            figure.savefig(svg, format="svg", transparent=True, metadata={"Date": None})
        return _uri("svg+xml", svg.getvalue())

    return Chart(light=themed("#24292f"), dark=themed("#dfe3e8"))


def _encoded(image: Image.Image, format: str) -> str:
    buffer = io.BytesIO()
    image.save(buffer, format)
    return _uri(format, buffer.getvalue())


def _uri(kind: str, data: bytes) -> str:
    return f"data:image/{kind};base64,{base64.b64encode(data).decode()}"
