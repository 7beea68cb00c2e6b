"""`catclf watch`: one record as each cat arrives and leaves."""

from datetime import timedelta

from catclf._support.escaping import as_utf8, printable_path
from catclf.cli import console
from catclf.errors import ImageError
from catclf.saving.snapshots import Snapshots
from catclf.scoring import regions
from catclf.watching import VisitEvent, Watch


def run(watch: Watch, sources: list[str], save: str | None, json: bool) -> int:
    """Until every source ends, and give the exit status."""
    failed, snapshots = False, None if save is None else Snapshots(save)
    try:
        for record in watch.run(sources, console.stdin):
            if isinstance(record, ImageError):
                console.tell(str(record))
                failed = True
            else:
                _show(record, snapshots, json)
    finally:
        for record in watch.close():
            _show(record, snapshots, json)
    return 2 if failed else 0


def _show(record: VisitEvent, snapshots: Snapshots | None, json: bool) -> None:
    (source, event), picture = record, snapshots.keep(record) if snapshots else None
    clock = event.clock.isoformat(timespec="seconds") if event.clock else None
    if not json:
        time = clock if source.is_live else timedelta(seconds=int(event.time + 1e-6))
        name = printable_path(source.name)
        console.show(f"{event.kind}\t{time}\t{event.probability:.4f}\t{name}")
        return
    console.show_json(
        {
            "event": event.kind,
            "source": as_utf8(source.name),
            "time": round(event.time, 3),
            "clock": clock,
            "probability": event.probability,
            "box": event.best.score.box and regions.rounded(event.best.score.box),
            "picture": picture and as_utf8(picture),
        }
    )
