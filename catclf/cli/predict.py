"""`catclf predict`: from inputs to records, copies and a review page, as a stream."""

import os
import stat
import sys
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from itertools import groupby, tee
from typing import TYPE_CHECKING

from catclf._support.escaping import printable_path
from catclf._support.progress import silent
from catclf._support.words import count
from catclf.cli import console, file_lists
from catclf.errors import ImageError, WriteError
from catclf.features import networks
from catclf.inputs.items import Item, find_items, stream_item
from catclf.models.model import Model, Prediction, check_rotation, check_threshold
from catclf.report import records
from catclf.scoring.area import Area

if TYPE_CHECKING:
    from catclf.report.review import Review
    from catclf.saving.album import Album

STDIN = "-"


@dataclass(frozen=True)
class Job:
    model_name: str
    threshold: float
    style: str  # of the records: text, json, csv or none
    only: str | None
    null: bool
    copy_to: str | None
    report: str | None
    area: Area
    rotate: int

    def run(self, model: Model, names: list[str], files_from: str | None) -> int:
        """Answer every input, and give the exit status."""
        check_threshold(self.threshold)
        check_rotation(self.rotate)
        if len(names) == 1 and files_from is None and not os.path.isdir(names[0]):
            networks.share_cores()
        review, album = self._review(model), self._album()
        if self.style != "none":
            console.warn_if_poor(model)
        if self.style == "csv":
            console.show(records.COLUMNS)
        # Records on a terminal, or in a pipe that ends on one, are their own sign of progress.
        unseen = stat.S_ISREG(os.fstat(1).st_mode) or (self.style == "none" and (album or review))
        failed = any_cat = False
        with (console.progress if unseen else silent)("Images", None) as tick:
            for arrived in self._item_runs(names, files_from):
                items, again = tee(arrived) if album else (arrived, None)
                zone, ignore = self.area
                answers = model.predict_each(
                    items, self.threshold, zone=zone, ignore=ignore, rotate=self.rotate
                )
                for answer in answers:
                    self._print(answer)
                    failed |= isinstance(answer, ImageError)
                    any_cat |= isinstance(answer, Prediction) and answer.label == "cat"
                    if album and again:
                        failed |= not self._copy(next(again), answer, album)
                    if review:
                        review.add(answer)
                    tick()
                console.input_errors.summarise()
        if review and self.report:
            review.write(self.report, console.progress)
        if album and console.on_terminal(sys.stderr):
            copied = count(album.copied, "picture")
            console.tell(
                f"copied {copied} to {album.folder}, and skipped {album.skipped:,} copied before"
            )
        return 2 if failed else 1 if self.style == "none" and not any_cat else 0

    def _review(self, model: Model) -> Review | None:
        if self.report is None:
            return None
        from catclf.report import pages, review

        pages.check_target(self.report, self.model_name)
        scorer = replace(model.scorer, area=self.area)
        return review.Review(self.model_name, scorer, self.threshold, self.rotate)

    def _album(self) -> Album | None:
        if self.copy_to is None:
            return None
        from catclf.saving.album import Album

        return Album(self.copy_to)

    def _item_runs(self, names: list[str], files_from: str | None) -> Iterator[Iterator[Item]]:
        """Runs of items. Each is answered before the next read, which may wait for hours."""
        found = partial(find_items, avoid=[self.copy_to] if self.copy_to else [])
        for is_stdin, run in groupby(names, STDIN.__eq__):
            yield iter([stream_item(console.stdin(), STDIN)]) if is_stdin else found(run)
        if files_from is not None:
            yield from map(found, file_lists.batches(files_from, self.null))

    def _print(self, answer: Prediction | ImageError) -> None:
        if isinstance(answer, ImageError):
            console.input_errors.add(answer, str(answer))
        elif self.only not in (None, answer.label):
            return
        end = "\0" if self.null else "\n"
        if self.style == "json":
            console.show_json(records.as_json(answer), end)
        elif self.style == "csv":
            console.show_row(records.as_csv(answer))
        elif self.style == "text" and isinstance(answer, Prediction):
            label = console.coloured("cat", "green") if answer.label == "cat" else answer.label
            start = "" if self.only else f"{label}\t{answer.probability:.4f}\t"
            path = answer.path or ""
            exact = self.null and not console.on_terminal(sys.stdout)
            name = os.fsencode(path) if exact else printable_path(path).encode()
            console.write(start.encode() + name + end.encode())

    def _copy(self, item: Item, answer: Prediction | ImageError, album: Album) -> bool:
        """Whether all went well."""
        try:
            if isinstance(answer, Prediction) and answer.label == (self.only or "cat"):
                album.add(item)
        except WriteError as error:
            console.tell(str(error))
            return False
        return True
