"""One of `predict`'s answers or `watch`'s events, as JSON or as a row of CSV."""

import os
import re
from datetime import timedelta
from typing import TYPE_CHECKING, Any

from catclf._support.escaping import as_utf8, printable_path
from catclf.errors import ImageError
from catclf.models.model import Prediction
from catclf.scoring import regions

if TYPE_CHECKING:
    from catclf.visits.visit import Event

COLUMNS = "path,label,probability,left,top,right,bottom,time,error,taken"
VISIT_COLUMNS = "source,arrived,left,seconds,probability,picture,camera,ended,files"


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


def visit_as_text(event: Event) -> str:
    recording = event.recording
    time = (_clock(event) or "-") if recording.camera.by_clock else _offset(event)
    return f"{event.kind}\t{time}\t{event.probability:.4f}\t{printable_path(recording.label)}"


def visit_as_json(event: Event, picture: str | None) -> dict[str, Any]:
    fields = {
        "event": event.kind,
        "source": as_utf8(event.recording.name),
        "time": round(event.time, 3),
        "clock": _clock(event),
        "probability": event.probability,
        "box": event.best.score.box and regions.rounded(event.best.score.box),
        "picture": picture and as_utf8(picture),
        "visit": event.number,
        "camera": as_utf8(event.recording.camera.name),
    }
    if event.kind == "left":
        fields |= {"seconds": round(event.seconds, 3), "ended": event.ended}
    return fields


def visit_as_csv(left: Event, picture: str | None) -> str:
    """A column holds one kind of time, so among dates an unknown one is blank."""
    camera = left.recording.camera
    times = [
        _clock(event) or ("" if camera.among_dates else _offset(event))
        for event in (left.visit.arrival(), left)
    ]
    numbers = [f"{left.seconds:.1f}", f"{left.probability:.6f}"]
    names = [path_cell(picture or ""), _name_cell(camera.name)]
    cells = [path_cell(left.recording.name), *times, *numbers, *names, left.ended, left.files]
    return ",".join(map(str, cells))


def _clock(event: Event) -> str | None:
    return event.clock.isoformat(timespec="seconds") if event.clock else None


def _offset(event: Event) -> str:
    """The time since the visit's first recording began."""
    return str(timedelta(seconds=int(event.time + 1e-6)))


def _name_cell(name: str) -> str:
    """A station's number stays as it is. Only what would be a formula is made a path."""
    return name if name.isdecimal() else path_cell(name)


def path_cell(path: str) -> str:
    """The same path, in a form that no spreadsheet takes for a formula or a number."""
    risky = path != "-" and re.match(r"[\s=+\-@'\"\uff1d\uff0b\uff0d\uff20]|[\d.,:/e-]+$", path)
    return _cell(os.path.join(os.curdir, path) if risky else path)


def _taken(answer: Prediction) -> str | None:
    return answer.taken.isoformat(timespec="seconds") if answer.taken else None


def _cell(text: str) -> str:
    """Semicolons and tabs are quoted too, since some spreadsheets split there."""
    return '"' + text.replace('"', '""') + '"' if re.search(r'[",;\t\r\n]', text) else text
