"""Opens a camera's address or a device with FFmpeg, and says why if that fails."""

import os
import re
import socket
import ssl
import stat
from typing import Any
from urllib.parse import quote, urlsplit

from catclf._support import addresses
from catclf.errors import ImageError
from catclf.frames import decoding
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
REASONS = {  # by the name of PyAV's exception
    "HTTPUnauthorizedError": "the user or password was rejected (401); check both",
    "HTTPForbiddenError": "access is forbidden (403); check the user's rights and the password",
    "HTTPNotFoundError": "the camera has no such stream (404); check the path",
    "ConnectionRefusedError": "connection refused; check the port, and that the camera is on",
    "ExitError": f"{STALLED}; {CHECK_CAMERA}",
}


def is_camera(source: str) -> bool:
    if addresses.SCHEME.match(source) or re.match(f"({'|'.join(DEVICES)}):|/dev/video\\d", source):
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
        if (address := addresses.parse(source)) is None:
            raise ImageError(name, "cannot tell the host; write any @ in a password as %40")
        if address.scheme not in PORTS:
            raise ImageError(name, "not an address that catclf opens; use rtsp:// or http://")
        self._address, self.is_http = address, address.scheme.startswith("http")

    def open(self) -> Any:
        """Of HTTP only the bytes, since what they hold decides how they are read."""
        options = LOW_LATENCY | {
            "protocol_whitelist": PROTOCOLS[self._address.scheme.removesuffix("s")],
            "tls_verify": "1",
        }
        if authorities := ssl.get_default_verify_paths().cafile:
            options["ca_file"] = authorities
        if self.is_http:
            demuxer, options["raw_packet_size"] = "data", "65536"
        else:
            demuxer, options["rtsp_flags"] = "rtsp", "prefer_tcp"
        try:
            return decoding.open_container(self._url(), self._name, demuxer, TIMEOUT, **options)
        except self._av.FFmpegError as error:
            known = type(error).__name__ in REASONS or type(error).__name__.startswith("HTTP")
            why = None if known else self._diagnosis()
            raise ImageError(self._name, why) if why else self.explain(error) from None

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

    def _diagnosis(self) -> str | None:
        """To FFmpeg, an unknown host and a bad certificate are both just an I/O error."""
        scheme, server = self._address.scheme, urlsplit(f"//{self._address.host}")
        try:
            place = server.hostname, server.port or PORTS[scheme]
            with socket.create_connection(place, TIMEOUT) as connection:
                if scheme.endswith("s"):
                    trust = ssl.create_default_context()
                    trust.wrap_socket(connection, server_hostname=server.hostname).close()
        except (OSError, ValueError) as error:
            return addresses.why_unreachable(error, scheme, CHECK_CAMERA)
        return None
