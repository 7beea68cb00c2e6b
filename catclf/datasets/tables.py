"""A CSV or TSV table of paths and labels, as spreadsheets save it."""

import csv
import io
import os
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice, zip_longest
from typing import NamedTuple

from catclf._support import addresses, hdf5
from catclf._support.progress import log
from catclf._support.text import decode
from catclf.datasets.examples import Dataset, Example, Split
from catclf.datasets.labels import KNOWN, Labels, singular, split_role
from catclf.errors import DataError, ImageError, cause
from catclf.images import formats
from catclf.inputs.folders import MEDIA_SUFFIXES, resolve_written

MAX_BYTES = 200_000_000
MAX_SECONDS = 10**7  # into a clip. A larger time is counted from 1970
HEADER_ROWS = 50  # rows in which the header may lie
HEADINGS = {  # the first of each wins over the others
    "path": "path file filename filepath image imagepath imagename img photo picture",
    "label": "label class category cat iscat target y",
    "group": "group",
    "split": "split",
    "time": "time",
}
YES_OR_NO = dict.fromkeys(("1", "1.0", "1,0", "yes", "y", "true"), "cat")
YES_OR_NO |= dict.fromkeys(("0", "0.0", "0,0", "no", "n", "false"), "non-cat")


class Row(NamedTuple):
    number: int  # as a spreadsheet shows it
    path: str
    label: str
    group: str
    split: str
    time: str


def is_table(path: str) -> bool:
    """Any file that is not meant as HDF5 or as a picture."""
    with suppress(OSError), open(path, "rb") as file:
        if file.read(len(hdf5.SIGNATURE)) == hdf5.SIGNATURE:
            return False
    return formats.suffix(path) not in (".h5", ".hdf5", *MEDIA_SUFFIXES)


def read(table: str, labels: Labels) -> Dataset:
    text, encoding = _text(table)
    rows = _rows(table, text, labels)
    paths = _locate(table, rows, encoding)
    names = {row.label: _name(row.label, labels) for row in rows if row.label}
    if not labels.cats:
        for row in rows:
            if row.label and singular(names[row.label]) not in KNOWN:
                remedy = "write cat or non-cat, or name the cats with --cat NAME"
                raise _refusal(table, row, f"cannot tell whether '{row.label}' is a cat; {remedy}")
    by_name = labels.resolve(set(names.values()), table, "labels")
    is_cat = {label: by_name[name] for label, name in names.items()}

    splits: dict[str | None, Split] = {}
    first: dict[tuple[str, float | None], Row] = {}
    is_split = any(row.split for row in rows)
    for row, path in zip(rows, paths, strict=True):
        if not row.path:
            raise _refusal(table, row, "there is no path; add it, or delete the row")
        if addresses.looks_like_one(row.path) and not os.path.lexists(path):
            path = addresses.safe_name(row.path)
        if (role := split_role(row.split)) is None and is_split and row.label:
            raise _refusal(table, row, f"the split is '{row.split}'; write train, test or val")
        split = splits.setdefault(role, Split(table))
        time = _seconds(row.time)
        if not row.label:
            split.skipped.append(ImageError(path, f"row {row.number} has no label; add one"))
        elif (earlier := first.setdefault((os.path.normpath(path), time), row)) is row:
            split.examples.append(Example(path, is_cat[row.label], group=row.group, time=time))
        elif is_cat[earlier.label] != is_cat[row.label] or split_role(earlier.split) != role:
            why = f"row {earlier.number} says otherwise of that file; keep one"
            raise _refusal(table, row, why)
    if not first:
        raise DataError(f"{table}: no row has a path and a label; add some")
    if not is_split:
        return Dataset(splits[None])
    if {"test", "val"} <= splits.keys():
        log.warning("%s: left out the rows of val, and used those of test", table)
    return Dataset(splits.get("train"), splits.get("test") or splits.get("val"), is_split=True)


def _seconds(cell: str) -> float | None:
    """A column of that name may also hold dates or clock times, which say nothing of a frame."""
    with suppress(ValueError):
        if 0 <= (seconds := float(cell.replace(",", "."))) < MAX_SECONDS:
            return seconds
    return None


def _name(label: str, labels: Labels) -> str:
    return label if singular(label) in labels.cats else YES_OR_NO.get(label.casefold(), label)


def _text(table: str) -> tuple[str, str]:
    try:
        with open(table, "rb") as file:
            data = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise DataError(f"{table}: {cause(error)}; pass a table that you can read") from error
    if len(data) > MAX_BYTES:
        raise DataError(f"{table}: a table may have {MAX_BYTES // 10**6} MB at most; split it")
    return decode(data)


def _rows(table: str, text: str, labels: Labels) -> list[Row]:
    delimiter, header, columns = _layout(table, text, labels)
    rows: list[Row] = []
    reader, number = _reader(text, delimiter, strict=True), 0
    try:
        for number, cells in enumerate(reader, 1):
            own = [cells[at] if at is not None and at < len(cells) else "" for at in columns]
            row = Row(number, own[0] if own[0].strip() else "", *(cell.strip() for cell in own[1:]))
            repeated = singular(row.path) in HEADINGS["path"].split()  # as when tables are joined
            if number > header and (row.path or row.label) and not repeated:
                rows.append(row)
    except csv.Error as error:
        raise DataError(f"{table}: row {number + 1}: {error}; check its quotes") from error
    return rows


def _reader(text: str, delimiter: str, *, strict: bool = False) -> Iterator[list[str]]:
    lines = io.StringIO(text, newline="")
    return csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=strict)


def _layout(table: str, text: str, labels: Labels) -> tuple[str, int, list[int | None]]:
    """The delimiter, the header's row, and the column of each of HEADINGS."""
    tops = {}
    for delimiter in ",;\t|":
        with suppress(csv.Error):
            rows = islice(_reader(text[: 1 << 16], delimiter), HEADER_ROWS)
            tops[delimiter] = list(enumerate(rows, 1))
    for delimiter, top in tops.items():
        for number, cells in top:
            found = [_columns(cells, names.split()) for names in HEADINGS.values()]
            if all(found[:2]) and MEDIA_SUFFIXES.isdisjoint(map(formats.suffix, cells)):
                if doubled := [n for n, at in zip(HEADINGS, found, strict=True) if at[1:]]:
                    why = f"two columns could be the {doubled[0]}; give that name to just one"
                    raise DataError(f"{table}: row {number}: {why}")
                return delimiter, number, [at[0] if at else None for at in found]
    for delimiter, top in tops.items():
        if found_without := _without_header(top, labels):
            first, path, label = found_without
            return delimiter, first - 1, [path, label, None, None, None]
    raise DataError(
        f"{table}: no row names both a path and a label column; begin it with path,label"
    )


def _without_header(
    top: list[tuple[int, list[str]]], labels: Labels
) -> tuple[int, int, int] | None:
    """The first row that names a picture, and the columns of the path and of the label."""
    for number, cells in top:
        if _columns(cells, ["group", "split"]):
            break  # a header after all, and it has no label
        files = [at for at, c in enumerate(cells) if formats.suffix(c.strip()) in MEDIA_SUFFIXES]
        if len(files) == 1:
            columns = enumerate(zip_longest(*(row for _, row in top[number - 1 :]), fillvalue=""))
            others = {at: {c.strip() for c in own} - {""} for at, own in columns if at != files[0]}
            filled = [at for at, values in others.items() if values]
            known = [at for at in filled if all(labels.knows(_name(c, labels)) for c in others[at])]
            return (number, files[0], likely[0]) if len(likely := known or filled) == 1 else None
    return None


def _columns(cells: list[str], names: list[str]) -> list[int]:
    plain = [singular(cell) for cell in cells]
    wanted = names[:1] if names[0] in plain else [singular(name) for name in names]
    return [at for at, cell in enumerate(plain) if cell in wanted]


def _locate(table: str, rows: list[Row], encoding: str) -> list[str]:
    """Paths are relative to the table; or to here, if `predict --csv` went to another folder."""

    def below(folder: str) -> list[str]:
        return [resolve_written(row.path, encoding, folder) for row in rows]

    paths = below(os.path.dirname(table))
    if not any(map(os.path.isfile, paths)) and any(map(os.path.isfile, below(""))):
        paths = below("")
    return paths


def _refusal(table: str, row: Row, why: str) -> DataError:
    return DataError(f"{table}: row {row.number}: {why}")
