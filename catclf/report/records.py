"""One of `predict`'s answers or `watch`'s events, as JSON or as a row of CSV."""

import os
import re
from datetime import timedelta
from typing import Any

from catclf._support.escaping import as_utf8
from catclf.errors import ImageError
from catclf.models.model import Prediction
from catclf.scoring import regions
from catclf.video.visits import Event

COLUMNS = "path,label,probability,left,top,right,bottom,time,error,taken"
VISIT_COLUMNS = "source,arrived,left,seconds,probability,picture"


def as_json(answer: Prediction | ImageError) -> dict[str, Any]:
    path = {"path": as_utf8(answer.path or "")}
    if isinstance(answer, ImageError):
        return path | {"error": answer.reason}
    fields = {"label": answer.label, "probability": answer.probability}
    return path | fields | {"box": answer.box, "time": answer.time, "taken": _taken(answer)}


def as_csv(answer: Prediction | ImageError) -> str:
    if isinstance(answer, ImageError):
        return ",".join([path_cell(answer.path), *[""] * 7, _cell(answer.reason), ""])
    rest = [*(answer.box or [None] * 4), answer.time, None, _taken(answer)]
    cells = [path_cell(answer.path or ""), answer.label, f"{answer.probability:.6f}"]
    return ",".join([*cells, *("" if value is None else str(value) for value in rest)])


def visit_as_json(source: str, event: Event, picture: str | None) -> dict[str, Any]:
    return {
        "event": event.kind,
        "source": as_utf8(source),
        "time": round(event.time, 3),
        "clock": event.clock and when(event),
        "probability": event.probability,
        "box": event.best.score.box and regions.rounded(event.best.score.box),
        "picture": picture and as_utf8(picture),
    }


def visit_as_csv(source: str, left: Event, picture: str | None) -> str:
    arrived = left.visit.arrival()
    numbers = f"{left.time - arrived.time:.1f}", f"{left.probability:.6f}"
    return ",".join(
        [path_cell(source), when(arrived), when(left), *numbers, path_cell(picture or "")]
    )


def when(event: Event, by_clock: bool = True) -> str:
    """The clock time if it is wanted and known, or else the time since the source began."""
    if by_clock and event.clock:
        return event.clock.isoformat(timespec="seconds")
    return str(timedelta(seconds=int(event.time + 1e-6)))


def path_cell(path: str) -> str:
    """The same path, in a form that no spreadsheet takes for a formula or a number."""
    risky = path != "-" and re.match(r"[\s=+\-@'\"\uff1d\uff0b\uff0d\uff20]|[\d.,:/e-]+$", path)
    return _cell(os.path.join(os.curdir, path) if risky else path)


def _taken(answer: Prediction) -> str | None:
    return answer.taken.isoformat(timespec="seconds") if answer.taken else None


def _cell(text: str) -> str:
    """Semicolons and tabs are quoted too, since some spreadsheets split there."""
    return '"' + text.replace('"', '""') + '"' if re.search(r'[",;\t\r\n]', text) else text
