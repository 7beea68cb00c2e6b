"""Keep each visit's best frame, named by its source and its time."""

import io
import os
import re
from datetime import datetime
from pathlib import Path

from catclf._support import atomic
from catclf._support.progress import log
from catclf.errors import WriteError
from catclf.images.picture import Picture
from catclf.scoring.sampling import ScoredPicture
from catclf.visits.visit import Event, Recording, Visit


class Snapshots:
    def __init__(self, folder: str) -> None:
        atomic.check_folder(folder)
        self._folder = folder
        self._open: dict[Visit, tuple[str, ScoredPicture]] = {}

    def keep(self, event: Event) -> str | None:
        """On arrival, so that an alert can show it; and again if the visit has had a better one."""
        best = event.best
        path, kept = self._open.pop(event.visit, (None, None))
        if kept is best:
            return path
        name = stem(event.recording, event.time, event.clock) + ".jpg"
        try:
            if path and os.path.exists(path):
                atomic.write(path, jpeg(best.picture))
            else:
                path = atomic.write_new(os.path.join(self._folder, name), jpeg(best.picture))
        except WriteError as error:  # a full disk must not silence the alert
            log.warning("%s", error)
        if path and event.kind == "arrived":
            self._open[event.visit] = path, best
        return path


def jpeg(picture: Picture) -> bytes:
    picture.whole().save(file := io.BytesIO(), "JPEG", quality=92)
    return file.getvalue()


def label(source: str) -> str:
    """A camera's name without its scheme, or a file's without its folder and suffix."""
    return source.partition("://")[2] or Path(source).stem


def stem(recording: Recording, time: float, clock: datetime | None) -> str:
    hours, seconds = divmod(int(time), 3600)
    offset = f"{hours}h{seconds // 60:02}m{seconds % 60:02}s"
    when = f"{clock:%Y-%m-%dT%H-%M-%S}" if clock else offset
    name = recording.label if recording.camera.is_named else label(recording.name)
    return "_".join(filter(None, [re.sub(r"[^\w.]+", "-", name)[:100].strip("-."), when]))
