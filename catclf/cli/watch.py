"""`catclf watch`: each visit as records, a saved frame and MQTT messages."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from catclf._support.escaping import printable_path
from catclf.cli import console
from catclf.errors import ImageError
from catclf.report import records
from catclf.saving import snapshots
from catclf.video import cameras
from catclf.watching import Watch
from catclf.watching.following import OnLook
from catclf.watching.messages import Availability, VisitEvent

if TYPE_CHECKING:
    from catclf.mqtt import Sensor


@dataclass
class Job:
    watch: Watch
    style: str  # of the records: text, json or csv
    save: str | None
    collect: str | None
    mqtt: str | None
    names: list[str]
    _sensors: list["Sensor"] = field(default_factory=list)

    def run(self) -> int:
        """Until every source ends, and give the exit status."""
        failed, on_look = False, self._collector()
        saved = None if self.save is None else snapshots.Snapshots(self.save)
        try:
            self._connect()
            if self.style == "csv":
                console.show(records.VISIT_COLUMNS)
            for message in self.watch.run(console.stdin, on_look):
                if isinstance(message, ImageError):
                    console.tell(str(message))
                    failed = True
                elif not isinstance(message, Availability):
                    self._show(message, saved)
                elif self._sensors:
                    self._sensors[message.number].set_available(message.is_up)
        finally:
            for sensor in self._sensors:  # first, or a visit's end would read as "no cat"
                sensor.set_available(False)
            for record in self.watch.close():
                self._show(record, saved)
            for sensor in self._sensors:
                sensor.close()
        return 2 if failed else 0

    def _collector(self) -> OnLook:
        if self.collect is None:
            return lambda *_: None
        from catclf.saving.collection import Collection

        return Collection(self.collect, self.watch.threshold, self.watch.scorer.area).offer

    def _connect(self) -> None:
        if self.mqtt is not None:
            from catclf import mqtt
            from catclf.mqtt.broker import Broker

            broker = Broker(self.mqtt)
            for name in mqtt.names(cameras.safe_names(self.watch.sources), self.names):
                self._sensors.append(mqtt.Sensor(broker, name))

    def _show(self, record: VisitEvent, saved: snapshots.Snapshots | None) -> None:
        event, picture = record.event, saved.keep(record) if saved else None
        fields = records.visit_as_json(record.source, event, picture)
        if self._sensors:
            self._sensors[record.number].show(fields, snapshots.jpeg(event.best.picture))
        if self.style == "json":
            console.show_json(fields)
        elif self.style == "text":
            time, name = records.when(event, record.by_clock), printable_path(record.source)
            console.show(f"{event.kind}\t{time}\t{event.probability:.4f}\t{name}")
        elif event.kind == "left":
            console.show_row(records.visit_as_csv(record.source, event, picture))
