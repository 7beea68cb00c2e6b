"""`catclf watch`: each visit as records, a saved frame and MQTT messages."""

from contextlib import suppress
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from catclf.cli import console
from catclf.errors import ImageError, OptionError
from catclf.report import records
from catclf.saving import snapshots
from catclf.scoring.sampling import ScoredFrame
from catclf.visits import Watch
from catclf.visits.following import Availability, OnLook
from catclf.visits.visit import Event, Recording

if TYPE_CHECKING:
    from catclf.mqtt import Sensor


@dataclass
class Job:
    watch: Watch
    style: str  # of the records: text, json or csv
    save: str | None
    collect: str | None
    mqtt: str | None
    _sensors: list[Sensor] = field(default_factory=list)  # of each source. Files may share one

    def run(self) -> int:
        """Until every source ends, and give the exit status."""
        failed = False
        on_look = self._paced(self._collector())
        saved = None if self.save is None else snapshots.Snapshots(self.save)
        self._connect()
        sensors = dict.fromkeys(self._sensors)
        try:
            if self.style == "csv":
                console.show(records.VISIT_COLUMNS)
            for message in self.watch.run(console.stdin, on_look):
                if isinstance(message, ImageError):
                    console.tell(str(message))
                    failed = True
                elif not isinstance(message, Availability):
                    self._show(message, saved)
                elif self._sensors:
                    self._sensors[message.source].set_available(message.is_up)
            for sensor in sensors:
                failed |= not sensor.outbox.flush()
        finally:
            for sensor in sensors:  # first, or a visit's end would read as "no cat"
                sensor.set_available(False)
            for event in self.watch.close():
                self._show(event, saved)
            for sensor in sensors:
                sensor.outbox.close()
        return 2 if failed else 0

    def _paced(self, on_look: OnLook) -> OnLook:
        """A recording waits for the broker on its own thread, so it holds up no live camera."""

        def wait_and_look(recording: Recording, seen: ScoredFrame) -> None:
            if self._sensors and recording.kind != "live":
                self._sensors[recording.camera.source].outbox.wait_for_room()
            on_look(recording, seen)

        return wait_and_look

    def _collector(self) -> OnLook:
        if self.collect is None:
            return lambda *_: None
        from catclf.saving.collection import Collection

        return Collection(self.collect, self.watch.threshold, self.watch.scorer.area).offer

    def _connect(self) -> None:
        if self.mqtt is not None:
            from catclf import mqtt

            self._sensors = mqtt.connect(self.mqtt, self.watch.sources, self.watch.fail)

    def _show(self, event: Event, saved: snapshots.Snapshots | None) -> None:
        picture = saved.keep(event) if saved else None
        fields = records.visit_as_json(event, picture)
        if self._sensors:
            sensor = self._sensors[event.recording.camera.source]
            sensor.show(fields, event.best.picture, is_live=event.recording.kind == "live")
        if self.style == "json":
            console.show_json(fields)
        elif self.style == "text":
            console.show(records.visit_as_text(event))
        elif event.kind == "left":
            console.show_row(records.visit_as_csv(event, picture))


class _PreviewSaved(Exception):
    """Ends the watching, from the thread that has the picture."""


def save_preview(watch: Watch, path: str) -> None:
    """Watch only until the first picture."""
    from catclf.saving import preview

    def save(_: Recording, seen: ScoredFrame) -> None:
        preview.write(path, seen.scored.picture, watch.scorer.area)
        raise _PreviewSaved

    if len(watch.sources) > 1:
        raise OptionError("--preview shows one source; pass only one")
    preview.check_target(path)
    with suppress(_PreviewSaved):
        for message in watch.run(console.stdin, save):
            if isinstance(message, ImageError):
                raise message
