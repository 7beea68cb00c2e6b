"""Opens a camera's address or a device with FFmpeg, and says why if that fails."""

import os
import re
import socket
import stat
from typing import Any
from urllib.parse import quote, urlsplit

from catclf._support import addresses
from catclf.errors import ImageError
from catclf.frames import certificates, decoding
from catclf.frames.feeds import LOW_LATENCY
from catclf.frames.watchdog import STALLED, TIMEOUT

PROTOCOLS = {"rtsp": "rtsp,rtsps,rtp,srtp,udp,tcp,tls", "http": "http,https,tcp,tls"}
PORTS = {"rtsp": 554, "rtsps": 322, "http": 80, "https": 443}
# The options to try in turn. AVFoundation takes only a rate that the camera names exactly, and
# few name FFmpeg's default of 29.97. DirectShow's default buffer holds under one raw 1080p frame.
DEVICES: dict[str, list[dict[str, str]]] = {
    "avfoundation": [{"framerate": rate} for rate in ("30", "25", "ntsc", "24", "15", "60", "10")],
    "dshow": [{"rtbufsize": "64M"}],
    "v4l2": [{}],
}
CHECK_CAMERA = "check the camera and its address"
FORM = "write rtsp://user@host/path, or http://user@host/path"
REASONS = {  # by the name of PyAV's exception
    "HTTPUnauthorizedError": "the user or password was rejected (401); check both",
    "HTTPForbiddenError": "access is forbidden (403); check the user's rights and the password",
    "HTTPNotFoundError": "the camera has no such stream (404); check the path",
    "ConnectionRefusedError": "connection refused; check the port, and that the camera is on",
    "ExitError": f"{STALLED}; {CHECK_CAMERA}",
}


def is_address(source: str) -> bool:
    """Whether it is meant as one, even if it is mistyped."""
    if is_device(source):
        return False
    return bool(addresses.SCHEME.match(source)) or addresses.looks_like_one(source)


def is_device(source: str) -> bool:
    if re.match(f"({'|'.join(DEVICES)}):|/dev/video\\d", source):
        return True
    return os.path.exists(source) and stat.S_ISCHR(os.stat(source).st_mode)


class Device:
    is_http = False

    def __init__(self, source: str, name: str) -> None:
        kind, _, rest = source.partition(":")
        self._kind, self._device = (kind, rest) if kind in DEVICES else ("v4l2", source)
        self._name, self._av = name, decoding.library(name)
        if not any(self._kind in names.split(",") for names in self._av.formats_available):
            raise ImageError(name, f"this system has no {self._kind} devices; pipe ffmpeg in")

    def open(self) -> Any:
        for own in (LOW_LATENCY | options for options in DEVICES[self._kind]):
            try:
                return decoding.open_container(self._device, self._name, self._kind, TIMEOUT, **own)
            except self._av.FFmpegError as error:
                failure = self.explain(error)
        raise failure

    def explain(self, error: Any) -> ImageError:
        return ImageError(self._name, f"{error.strerror.lower()}; check the device and its rights")


class Server:
    def __init__(self, source: str, name: str) -> None:
        self._name, self._av = name, decoding.library(name)
        if not addresses.SCHEME.match(source):
            raise ImageError(name, f"no such file, nor an address; {FORM}")
        address = addresses.parse(source)
        if address is None:
            raise ImageError(name, f"cannot tell the host; {FORM}, and any @ in a password as %40")
        if address.scheme not in PORTS:
            raise ImageError(name, f"not an address that catclf opens; {FORM}")
        self._address, self.is_http = address, address.scheme.startswith("http")
        self._own_certificate: certificates.Certificate | None = None

    def open(self) -> Any:
        """Of HTTP only the bytes, since what they hold decides how they are read."""
        options = LOW_LATENCY | {
            "protocol_whitelist": PROTOCOLS[self._address.scheme.removesuffix("s")]
        }
        if self.is_http:
            demuxer, options["raw_packet_size"] = "data", "65536"
        else:
            demuxer, options["rtsp_flags"] = "rtsp", "prefer_tcp"

        tried = self._own_certificate
        try:
            with certificates.ffmpeg_options(tried) as trust:
                options |= trust
                return decoding.open_container(self._url(), self._name, demuxer, TIMEOUT, **options)
        except self._av.FFmpegError as error:
            failure = self.explain(error)
            is_explained = type(error).__name__ in REASONS or "HTTP" in type(error).__name__
        if not is_explained:
            self._probe()
        if tried is None and self._own_certificate:
            return self.open()
        raise failure

    def explain(self, error: Any) -> ImageError:
        """Never with the error's own text, which holds the address."""
        why = REASONS.get(type(error).__name__, f"{error.strerror.lower()}; {CHECK_CAMERA}")
        return ImageError(self._name, why)

    def _url(self) -> str:
        """With CATCLF_PASSWORD for a user who has none, and the login's symbols escaped."""
        scheme, login, host, rest = self._address
        if login is None:
            return f"{scheme}://{host}{rest}"
        user, password = self._address.credentials("CATCLF_PASSWORD")
        return f"{scheme}://{quote(user, safe='')}:{quote(password or '', safe='')}@{host}{rest}"

    def _probe(self) -> None:
        """Connect without FFmpeg, to which an unknown host and a bad certificate are all one.

        This raises the cause, or finds that the user trusts the camera's own certificate.
        """
        scheme, server = self._address.scheme, urlsplit(f"//{self._address.host}")
        self._own_certificate = None
        try:
            place = server.hostname or "", server.port or PORTS[scheme]
            if scheme.endswith("s"):
                self._own_certificate = certificates.check(place, self._name)
            else:
                socket.create_connection(place, TIMEOUT).close()
        except (OSError, ValueError) as error:
            why = addresses.why_unreachable(error, scheme, CHECK_CAMERA)
            raise ImageError(self._name, why) from None
