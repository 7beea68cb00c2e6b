"""What every HTML page shares: where it may be written, and its templates."""

import os
import shlex
from collections.abc import Mapping

from catclf._support import atomic, extras, words
from catclf._support.escaping import printable, printable_path
from catclf._support.version import __version__
from catclf.errors import WriteError
from catclf.models.model import label_of

MAX_PATH = 300


def check_target(path: str, model: str) -> None:
    """Fail before the long work if `write` would fail after it."""
    extras.require("--report", "jinja2", "matplotlib")
    if os.path.realpath(path) == os.path.realpath(model):
        raise WriteError(f"{path}: that is the model's path too; give the report its own")
    if os.path.isfile(path) and os.path.getsize(path) and not _is_html(path):
        raise WriteError(f"{path}: will not overwrite a file that is not .html; choose another")
    atomic.check_writable(path)


def write(path: str, template: str, context: Mapping[str, object]) -> None:
    import jinja2

    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__, "."),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(
        path=shown_path,
        printable=printable,
        percent=words.percent,
        count=words.count,
        label=label_of,
        shell=lambda word: shlex.quote(printable(word)),
    )
    page = environment.get_template(template).render(context, version=__version__)
    atomic.write(path, page.encode())


def shown_path(path: str) -> str:
    text = printable_path(path)
    return text if len(text) <= MAX_PATH else "…" + text[-MAX_PATH:]


def _is_html(path: str) -> bool:
    return os.path.realpath(path).lower().endswith((".html", ".htm"))
