"""One of `predict`'s answers as JSON, or as a row of CSV."""

import os
import re
from typing import Any

from catclf._support.escaping import as_utf8
from catclf.errors import ImageError
from catclf.models.model import Prediction

COLUMNS = "path,label,probability,left,top,right,bottom,time,error"


def as_json(answer: Prediction | ImageError) -> dict[str, Any]:
    path = {"path": as_utf8(answer.path or "")}
    if isinstance(answer, ImageError):
        return path | {"error": answer.reason}
    fields = {"label": answer.label, "probability": answer.probability}
    return path | fields | {"box": answer.box, "time": answer.time}


def as_csv(answer: Prediction | ImageError) -> str:
    if isinstance(answer, ImageError):
        return ",".join([path_cell(answer.path), *[""] * 7, _cell(answer.reason)])
    numbers = [*(answer.box or [None] * 4), answer.time]
    cells = [path_cell(answer.path or ""), answer.label, f"{answer.probability:.6f}"]
    return ",".join([*cells, *("" if number is None else str(number) for number in numbers), ""])


def path_cell(path: str) -> str:
    """The same path, in a form that no spreadsheet takes for a formula or a number."""
    risky = path != "-" and re.match(r"[\s=+\-@'\"\uff1d\uff0b\uff0d\uff20]|[\d.,:/e-]+$", path)
    return _cell(os.path.join(os.curdir, path) if risky else path)


def _cell(text: str) -> str:
    """Semicolons and tabs are quoted too, since some spreadsheets split there."""
    return '"' + text.replace('"', '""') + '"' if re.search(r'[",;\t\r\n]', text) else text
