"""The one-page HTML report. Its libraries are imported only when one is written."""

import os

from catclf import atomic, extras
from catclf.errors import WriteError
from catclf.evaluation import Evaluation
from catclf.training import Training


def check_target(path: str, model: str) -> None:
    """Fail before the long work if `write` would fail after it."""
    extras.require("report", "--report", "jinja2", "matplotlib")
    if os.path.realpath(path) == os.path.realpath(model):
        raise WriteError(f"{path}: that is the model's path too; give the report its own")
    if os.path.isfile(path) and os.path.getsize(path) and not _is_html(path):
        raise WriteError(f"{path}: will not overwrite a file that is not .html; choose another")
    atomic.check_writable(path)


def write(result: Training | Evaluation, path: str) -> None:
    from catclf.report import page

    atomic.write(path, page.render(result).encode())


def _is_html(path: str) -> bool:
    return os.path.realpath(path).lower().endswith((".html", ".htm"))
