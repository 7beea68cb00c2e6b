"""Cameras' addresses: their parts, and a name for one that gives no secret away.

A secret may be anywhere after the host, under any name or none. So the name is built from what is
known to be safe, and not by striking out what is known to be secret.
"""

import os
import re
from itertools import takewhile
from typing import NamedTuple
from urllib.parse import unquote

from catclf.errors import cause

SCHEME = re.compile(r"(?i)([a-z][a-z\d+.-]+)://")
HOST = re.compile(r"(\[[\w:.%]+\]|[\w.-]+)(:\d{1,5})?(?=[/?#]|$)")
FULL_HOST = re.compile(r"(?i)(localhost|\[.*\]|\d+(\.\d+){3}|.*\.[a-z]{2,})(:\d+)?")
FIELD = re.compile(r"[/?&;][\w.-]+=")
CHANNEL_FIELD = re.compile(
    r"(?i)(?<=[/?&;_])(channel|chn?|cam|camera|subtype|stream|src|profile)=([\w.-]+?)"
    r"(?=[&;]|_[a-z]+=|$)"  # some recorders join their fields with _
)
HIDDEN = "***"

# The words of which makers and relays build their paths, and the usual names of places.
PATH_WORDS = (
    "action api av avi axis bcs bin cam camera capture cgi ch channel chn current default feed "
    "flv frame hd high image img isapi jpeg jpg latest live low main media mjpeg mjpg mkv mov "
    "onvif picture png preview profile realmonitor rtsp sd sdp shot snap snapshot still stream "
    "streaming sub ts unicast video back door drive feeder flap front garage garden hall kitchen "
    "porch room yard"
)
WORD = rf"(?:{PATH_WORDS.replace(' ', '|')})s?|h26[45]|mp4"
PLAIN = re.compile(rf"(?i)[a-z]\d?|(?:{WORD}|\d{{1,3}}(?!\d)|[-_.]){{0,12}}")


class Address(NamedTuple):
    scheme: str
    login: str | None  # the user, or user:password, as typed
    host: str  # with any port
    rest: str

    def credentials(self, variable: str) -> tuple[str, str | None]:
        """The user and the password, unescaped. If none was typed, it is that variable's value."""
        user, colon, typed = (self.login or "").partition(":")
        return unquote(user), unquote(typed) if colon else os.environ.get(variable)


def parse(text: str) -> Address | None:
    """None if the host is in doubt. Passwords are typed with @, / and ? in them, unescaped."""
    if not (scheme := SCHEME.match(text)):
        return None
    body = text[scheme.end() :]
    readings = [
        Address(scheme[1].lower(), body[: at - 1] if at else None, host[0], body[host.end() :])
        for at in [0, *(sign.end() for sign in re.finditer("@", body))]
        if (host := HOST.match(body, at)) and not re.match(r"[^:]*[/?#]", body[:at])
    ]
    full = [reading for reading in readings if FULL_HOST.fullmatch(reading.host)]
    for reading in readings[:-1]:
        if FIELD.search(reading.rest.partition("@")[0]):  # the next @ is in a field's value
            return reading if reading in full or not full else None
    likely = full or readings
    return likely[0] if len(likely) == 1 else None


def safe_name(text: str) -> str:
    """The scheme, the host, the path as far as it is plain words, and any channel's number."""
    if not (address := parse(text)):
        return f"{text.partition('://')[0]}://{HIDDEN}"
    parts = re.split("[?#]", address.rest)[0].split("/")
    plain = list(takewhile(PLAIN.fullmatch, parts))
    path = "/".join(plain if plain == parts else [*plain, HIDDEN])
    fields = [f[0] for f in CHANNEL_FIELD.finditer(address.rest) if PLAIN.fullmatch(f[2])]
    return f"{address.scheme}://{address.host}{path}{'?' * bool(fields)}{'&'.join(fields)}"


def without_secrets(message: str, arguments: list[str]) -> str:
    """A message that may quote the command's arguments, or hold an address with a login."""
    for argument in sorted(arguments, key=len, reverse=True):
        if found := SCHEME.search(argument):
            address = argument[found.start() :]
            for quoted in address, repr(address)[1:-1]:
                message = message.replace(quoted, safe_name(address))
    return re.sub(r"://\S*@", "://", message)


def why_unreachable(error: Exception, scheme: str, remedy: str) -> str:
    """The cause of a failed connection, and what to do. `remedy` is for any cause but the usual."""
    import socket
    import ssl

    if isinstance(error, ssl.SSLCertVerificationError):
        why = error.verify_message.rstrip(".")
        return f"its certificate was rejected ({why}); name one to trust in SSL_CERT_FILE"
    if isinstance(error, ssl.SSLError | ConnectionResetError) and scheme.endswith("s"):
        return f"it does not speak TLS on that port; check the port, or try {scheme[:-1]}://"
    if isinstance(error, socket.gaierror):
        return "no host has that name; check the address"
    return f"{cause(error)}; {remedy}"
