"""`catclf watch`: each visit as records, a saved frame and MQTT messages."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from catclf.cli import console
from catclf.errors import ImageError
from catclf.report import records
from catclf.saving import snapshots
from catclf.visits import Watch
from catclf.visits.following import Availability, OnLook
from catclf.visits.visit import Event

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
                    self._sensors[message.source].set_available(message.is_up)
        finally:
            sensors = dict.fromkeys(self._sensors)
            for sensor in sensors:  # first, or a visit's end would read as "no cat"
                sensor.set_available(False)
            for event in self.watch.close():
                self._show(event, saved)
            for sensor in sensors:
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
            by_name: dict[str, Sensor] = {}
            for name in mqtt.names(self.watch.sources):
                if name not in by_name:
                    by_name[name] = mqtt.Sensor(broker, name)
                self._sensors.append(by_name[name])

    def _show(self, event: Event, saved: snapshots.Snapshots | None) -> None:
        picture = saved.keep(event) if saved else None
        fields = records.visit_as_json(event, picture)
        if self._sensors:
            sensor = self._sensors[event.recording.camera.source]
            sensor.show(fields, snapshots.jpeg(event.best.picture))
        if self.style == "json":
            console.show_json(fields)
        elif self.style == "text":
            console.show(records.visit_as_text(event))
        elif event.kind == "left":
            console.show_row(records.visit_as_csv(event, picture))
