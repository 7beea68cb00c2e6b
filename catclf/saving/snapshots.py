"""Keep each visit's best frame, named by its source and its time."""

import io
import os
import re
from pathlib import Path

from catclf._support import atomic
from catclf._support.progress import log
from catclf.errors import WriteError
from catclf.video.evidence import ScoredPicture
from catclf.video.visits import Visit
from catclf.watching import VisitEvent


class Snapshots:
    def __init__(self, folder: str) -> None:
        atomic.check_folder(folder)
        self._folder = folder
        self._open: dict[Visit, tuple[str, ScoredPicture]] = {}

    def keep(self, record: VisitEvent) -> str | None:
        """On arrival, so that an alert can show it; and again if the visit has had a better one."""
        best = record.event.best
        path, kept = self._open.pop(record.event.visit, (None, None))
        if kept is best:
            return path
        best.picture.whole().save(jpeg := io.BytesIO(), "JPEG", quality=92)
        try:
            if path and os.path.exists(path):
                atomic.write(path, jpeg.getvalue())
            else:
                path = atomic.write_new(os.path.join(self._folder, _name(record)), jpeg.getvalue())
        except WriteError as error:  # a full disk must not silence the alert
            log.warning("%s", error)
        if path and record.event.kind == "arrived":
            self._open[record.event.visit] = path, best
        return path


def _name(record: VisitEvent) -> str:
    source = record.source.name
    label = source.partition("://")[2] or Path(source).stem
    hours, seconds = divmod(int(record.event.time), 3600)
    offset = f"{hours}h{seconds // 60:02}m{seconds % 60:02}s"
    when = f"{record.event.clock:%Y-%m-%dT%H-%M-%S}" if record.event.clock else offset
    return "_".join(filter(None, [re.sub(r"[^\w.]+", "-", label)[:100].strip("-."), when])) + ".jpg"
