"""`catclf predict`: from inputs to records, as a stream."""

import codecs
import os
import stat
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby

from catclf._support.escaping import as_utf8, printable_path
from catclf._support.progress import silent
from catclf.cli import console
from catclf.errors import ImageError, OptionError, cause
from catclf.images import inputs
from catclf.images.inputs import Item
from catclf.models.model import Model, Prediction

STDIN = "-"
CHUNK = 1 << 16  # bytes of a list read at a time, and so also the longest name

Answer = Prediction | ImageError


@dataclass(frozen=True)
class Output:
    only: str | None
    quiet: bool
    null: bool
    json: bool

    def record(self, answer: Answer) -> None:
        path, end = answer.path or "", "\0" if self.null else "\n"
        if isinstance(answer, ImageError):
            console.complaints.add(answer, str(answer))
            if self.json:
                console.show_json({"path": as_utf8(path), "error": answer.reason}, end)
        elif self.quiet or self.only not in (None, answer.label):
            return
        elif self.json:
            fields = {
                "label": answer.label,
                "probability": answer.probability,
                "box": answer.box,
                "time": answer.time,
            }
            console.show_json({"path": as_utf8(path)} | fields, end)
        else:
            label = console.coloured("cat", "green") if answer.label == "cat" else answer.label
            start = "" if self.only else f"{label}\t{answer.probability:.4f}\t"
            exact = self.null and not console.on_terminal(sys.stdout)
            name = os.fsencode(path) if exact else printable_path(path).encode()
            console.write(start.encode() + name + end.encode())


def run(
    model: Model, names: list[str], files_from: str | None, threshold: float, output: Output
) -> int:
    """Answer every input, and give the exit status."""
    if model.verdict.grade == "guessing" and console.on_terminal(sys.stderr) and not output.quiet:
        console.tell("this model scored hardly better than guessing; see `catclf info`")
    # Records on a terminal, or in a pipe that ends on one, are their own sign of progress.
    to_file = stat.S_ISREG(os.fstat(1).st_mode)
    failed = any_cat = False
    with (console.progress if to_file else silent)("Images", None) as tick:
        for items in _arrivals(names, files_from, output.null):
            for answer in model.predict_each(items, threshold):
                output.record(answer)
                failed |= isinstance(answer, ImageError)
                any_cat |= isinstance(answer, Prediction) and answer.label == "cat"
                tick()
            console.complaints.summarise()
    return 2 if failed else 1 if output.quiet and not any_cat else 0


def _arrivals(names: list[str], files_from: str | None, null: bool) -> Iterator[Iterator[Item]]:
    """Runs of items. Each is answered in full before the next read, which may wait for hours."""
    for is_stdin, run in groupby(names, STDIN.__eq__):
        yield iter([inputs.piped(console.stdin(), STDIN)]) if is_stdin else inputs.found_in(run)
    if files_from is not None:
        yield from map(inputs.found_in, _batches(files_from, null))


def _batches(source: str, null: bool) -> Iterator[list[str]]:
    """The names in a list, as many at a time as have arrived."""
    try:
        with open(
            console.stdin().fileno() if source == STDIN else source, "rb", buffering=0
        ) as file:
            rest = b""
            while chunk := file.read(CHUNK):
                if not null and b"\0" in chunk:
                    raise OptionError(
                        f"{source}: the list holds NUL bytes; add -0 if they end the names, "
                        "or save it as UTF-8 if it is UTF-16"
                    )
                *names, rest = (rest + chunk).split(b"\0" if null else b"\n")
                yield _decode(names, null)
                if len(rest) > CHUNK:
                    raise OptionError(f"{source}: a name is over 64 KB; is this a list of paths?")
            yield _decode([rest], null)
    except OSError as error:
        raise OptionError(f"{source}: {cause(error)}; check --files-from") from error


def _decode(names: list[bytes], null: bool) -> list[str]:
    if not null:  # as Windows editors save a list
        lines = (name.removeprefix(codecs.BOM_UTF8).removesuffix(b"\r") for name in names)
        names = [line for line in lines if not line.isspace()]
    return [os.fsdecode(name) for name in names if name]
