"""The report's charts, as data URIs."""

import io
from collections.abc import Callable
from itertools import cycle
from typing import NamedTuple

import matplotlib.style
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter

from catclf.maths.metrics import precision_recall
from catclf.report.pictures import data_uri

ORANGE, BLUE = "#d9730d", "#3585d6"  # distinct to colour-blind readers, on white and on black
GREEN, PINK = "#009e73", "#cc79a7"
THRESHOLD_AXIS = (-0.02, 1.02)


class Chart(NamedTuple):
    light: str
    dark: str


def histogram(p: np.ndarray, y: np.ndarray, threshold: float) -> Chart:
    def draw(axes: Axes) -> None:
        labels, colours = ["labelled cat", "labelled non-cat"], [ORANGE, BLUE]
        axes.hist([p[y], p[~y]], 20, range=(0, 1), label=labels, color=colours, rwidth=0.9)
        axes.axvline(threshold, color="grey", linestyle=":", label="threshold")
        axes.yaxis.set_major_locator(MaxNLocator(5, integer=True))
        axes.set(xlabel="P(cat)", ylabel="Images", xlim=THRESHOLD_AXIS)

    return _chart(draw)


def rates(p: np.ndarray, y: np.ndarray, threshold: float) -> Chart:
    def draw(axes: Axes) -> None:
        thresholds = np.linspace(0, 1, 401)
        precision, recall = precision_recall(p, y, thresholds)
        axes.plot(thresholds, precision, color=ORANGE, label="precision")
        axes.plot(thresholds, recall, color=BLUE, linestyle="--", label="recall")
        axes.axvline(threshold, color="grey", linestyle=":", label="threshold")
        axes.yaxis.set_major_formatter(PercentFormatter(1))
        axes.set(xlabel="Threshold", ylabel="Rate", xlim=THRESHOLD_AXIS, ylim=(-0.02, 1.03))

    return _chart(draw)


def descent(curves: dict[float, list[tuple[float, float]]]) -> Chart:
    """By learning rate. Colour and dashes both tell them apart."""

    def draw(axes: Axes) -> None:
        styles = zip(cycle((BLUE, ORANGE, GREEN, PINK)), cycle(("-", "--", ":", "-.", "-")))
        for (rate, curve), (colour, dashes) in zip(curves.items(), styles, strict=False):
            axes.plot(*np.transpose(curve), color=colour, linestyle=dashes, label=f"rate {rate:g}")
        axes.set(xlabel="Step", ylabel="Cost on the training images", ylim=(0, None))

    return _chart(draw)


def search(curve: list[tuple[float, float]], chosen: float) -> Chart:
    def draw(axes: Axes) -> None:
        l2, loss = np.transpose(curve)
        axes.plot(l2, loss, ".-", color=BLUE, label="tried")
        axes.plot(chosen, np.interp(chosen, l2, loss), "o", color=ORANGE, label="chosen")
        axes.set(xlabel="L2 penalty", ylabel="Validation log loss, balanced", xscale="log")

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
        return data_uri("svg+xml", svg.getvalue())

    return Chart(light=themed("#24292f"), dark=themed("#dfe3e8"))
