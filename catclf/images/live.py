"""Cameras, devices and pipes: sources whose frames will not wait."""

import os
import re
import ssl
import stat
import threading
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import IO, Any
from urllib.parse import quote, unquote

from catclf._support.addresses import safe_name
from catclf._support.progress import log
from catclf.errors import ImageError
from catclf.images import clips, faults, formats
from catclf.images.picture import Picture

PATIENCE = 8.0  # seconds without a frame that count as a stall
FIRST_RETRY, LONGEST_RETRY = 0.5, 30.0
PROTOCOLS = {"rtsp": "rtsp,rtsps,rtp,srtp,udp,tcp,tls", "http": "http,https,tcp,tls"}
DEVICES = ("avfoundation", "dshow", "v4l2")
PROMPTLY = {"analyzeduration": "500000", "fpsprobesize": "0"}


def is_camera(source: str) -> bool:
    if re.match(rf"(?i)[a-z][a-z\d+.-]+://|({'|'.join(DEVICES)}):", source):
        return True
    return os.path.exists(source) and stat.S_ISCHR(os.stat(source).st_mode)


class Feed:
    """Holds the newest frame for a reader that may be slow. A thread runs `fill`."""

    def __init__(self, name: str) -> None:
        self.name = name
        self._changed = threading.Condition()
        self._newest: Picture | None = None
        self._end: BaseException | None = None
        self._born = time.monotonic()

    def age(self) -> float:
        return time.monotonic() - self._born

    @property
    def start(self) -> datetime:
        """Worked out afresh, since the machine may have slept or had its clock set."""
        return datetime.now(UTC) - timedelta(seconds=self.age())

    def fill(self) -> None:
        raise NotImplementedError

    def frames(self) -> Iterator[Picture]:
        threading.Thread(target=self._run, daemon=True).start()
        while True:
            with self._changed:
                if not self._changed.wait_for(self._has_news, PATIENCE):
                    self.stalled()
                    self._changed.wait_for(self._has_news)
                frame, self._newest = self._newest, None
                self._changed.notify_all()
            if frame is not None:
                yield frame
            elif isinstance(self._end, EOFError):
                return
            elif self._end:
                raise self._end

    def stalled(self) -> None:
        """Told when no frame has come for a while."""

    def offer(self, frame: Picture) -> None:
        """A stale frame is dropped. One that has come early, as from a file in a pipe, waits."""
        with self._changed:
            self._changed.wait_for(lambda: self._newest is None, (frame.time or 0) - self.age())
            self._newest = frame
            self._changed.notify_all()

    def _has_news(self) -> bool:
        return self._newest is not None or self._end is not None

    def _run(self) -> None:
        try:
            self.fill()
            end: BaseException = EOFError()
        except Exception as error:  # for the reader's thread to raise
            end = error
        with self._changed:
            self._end = end
            self._changed.notify_all()


class Camera(Feed):
    """Reconnects for as long as it takes, once a first frame has come."""

    def __init__(self, source: str) -> None:
        super().__init__(safe_name(source))
        self._source = source

    def fill(self) -> None:
        worked, down, wait = False, False, FIRST_RETRY
        while True:
            try:
                with self._opened() as video:
                    if video.is_recording:  # a clip on a web server
                        return self._play(video)
                    since = self.age()
                    for frame in clips.sampled(self._clocked(video)):
                        if down:
                            log.warning("%s: reconnected", self.name)
                        worked, down = True, False
                        wait = FIRST_RETRY if self.age() - since > PATIENCE else wait
                        self.offer(frame)
                raise ImageError(self.name, "its stream ended; check the camera and its address")
            except ImageError as error:
                if not worked:
                    raise
                why = error.reason.partition(";")[0]
                log.warning(
                    "%s: %s; not watching it, and trying again in %g s", self.name, why, wait
                )
            time.sleep(wait)
            down, wait = True, min(2 * wait, LONGEST_RETRY)

    def stalled(self) -> None:
        log.warning("%s: no picture for %g s", self.name, PATIENCE)

    def _play(self, video: clips.Video) -> None:
        for frame in clips.sampled(video.frames(strict=True)):
            self.offer(frame)

    def _clocked(self, video: clips.Video) -> Iterator[Picture]:
        for frame in video.frames(strict=False):
            frame.time = self.age()
            yield frame

    def _opened(self) -> AbstractContextManager[clips.Video]:
        kind, _, rest = self._source.partition(":")
        if not rest.startswith("//"):
            kind, device = (kind, rest) if kind in DEVICES else ("v4l2", self._source)
            known = faults.library("av", "a camera", self.name).formats_available
            if not any(kind in names.split(",") for names in known):
                raise ImageError(self.name, f"this system has no {kind} devices; pipe ffmpeg in")
            return clips.opened(device, self.name, kind, PATIENCE)
        family = kind.lower().removesuffix("s")
        if family not in PROTOCOLS:
            raise ImageError(self.name, "not an address that catclf opens; use rtsp:// or http://")
        options = PROMPTLY | {"protocol_whitelist": PROTOCOLS[family], "tls_verify": "1"}
        if authorities := ssl.get_default_verify_paths().cafile:
            options["ca_file"] = authorities
        if family == "rtsp":
            options["rtsp_flags"] = "prefer_tcp"
        else:  # no playlists, which could lead anywhere
            demuxers = {format.demuxer for format in formats.CLIPS} | {"jpeg_pipe"}
            options["format_whitelist"] = ",".join(sorted(demuxers))
        address = _with_password(f"{kind.lower()}:{rest}")
        return clips.opened(
            address, self.name, "rtsp" if family == "rtsp" else None, PATIENCE, **options
        )


class Pipe(Feed):
    """A stream that may be live, or a recording poured in at any speed."""

    def __init__(self, file: IO[bytes], head: bytes, format: formats.Format, name: str) -> None:
        super().__init__(name)
        self._file, self._demuxer = _Rejoined(head, file), format.demuxer

    def fill(self) -> None:
        options = PROMPTLY | ({"probesize": "32"} if self._demuxer in clips.UNTIMED else {})
        with clips.opened(self._file, self.name, self._demuxer, None, **options) as video:  # type: ignore[arg-type]
            if not video.untimed:
                for frame in clips.sampled(video.frames(strict=False)):
                    self.offer(frame)
                return
            # Such frames are timed by the clock, unless they come faster than a camera's would.
            now, due, skipped, born = 0.0, 0.0, 0, self.age()
            for index, frame in enumerate(video.frames(strict=False)):
                clock, skipped = self.age() - born, skipped + 1
                frame.time = now = max(now, clock)
                poured = now > clock + clips.STEP / 2 and skipped >= clips.stride(index // 8)
                if now >= due or poured:
                    self.offer(frame)
                    due, skipped = now + clips.STEP - 2 / clips.NOMINAL_RATE, 0
                now += 1 / clips.NOMINAL_RATE

    def stalled(self) -> None:
        log.warning("%s: no picture for %g s; still waiting", self.name, PATIENCE)


@dataclass
class _Rejoined:
    """A pipe, with the bytes that were read to learn its format put back."""

    head: bytes
    file: Any

    def read(self, count: int) -> bytes:
        taken, self.head = self.head[:count], self.head[count:]
        return taken or bytes(self.file.read1(count))


def _with_password(address: str) -> str:
    """With CATCLF_PASSWORD for a user who has none, and any password's symbols escaped."""
    found = re.fullmatch(r"(\w+://)(?![^@]*:\d+/)([^:/]*?)(?::(.*))?@([^@]*)", address, re.DOTALL)
    if not found:
        return address
    scheme, user, password, rest = found.groups()
    password = os.environ.get("CATCLF_PASSWORD", "") if password is None else unquote(password)
    return f"{scheme}{quote(unquote(user), safe='')}:{quote(password, safe='')}@{rest}"
