"""Cameras' addresses: their parts, and a name for one that gives no secret away.

A secret may be anywhere after the host, under any name or none. So the name is built from what is
known to be safe, and not by striking out what is known to be secret.
"""

import os
import re
from itertools import takewhile
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote

from catclf._support.digests import sha256
from catclf.errors import cause

SCHEME = re.compile(r"(?i)([a-z][a-z\d+.-]+)://")
HOST = re.compile(r"(\[[\w:.%]+\]|[\w.-]+)(:\d{1,5})?(?=[/?#]|$)")
FULL_HOST = re.compile(r"(?i)(localhost|\[.*\]|\d+(\.\d+){3}|.*\.[a-z]{2,})(:\d+)?")
FIELD = re.compile(r"[/?&;][\w.-]+=")
CHANNEL_FIELD = re.compile(
    r"(?i)(?<=[/?&;_])(channel|chn?|cam|camera|subtype|stream|src|profile)=([\w.-]+?)"
    r"(?=[&;]|_[a-z]+=|$)"  # some recorders join their fields with _
)
LOGIN_FIELD = re.compile(
    r"(?i)[?&;_](u|p|usr|pwd?|token|auth|(user|pass|login)[a-z]*)=.*?(?=[&;]|_[a-z]+=|$)"
)
HIDDEN = "***"

MISTYPED_SCHEME = re.compile(r"(?i)\W*(?:rtsp|rtmp|http|mqtt)s?[:;/\\]+|:/+|//")
SIGN_OF_ADDRESS = re.compile(
    r"""(?x)
      ://
    | [:;]\S.*@                              # user:password@
    | ^[^/]*@([^/]*/|[\d.:]+$)               # user@host/
    | ^[^/]*(\d\.\d+\.\d+\.\d+|:\d+)/        # 10.0.0.5/ or host:554/
    | \?\w+= | (password|pwd)=               # a field with a value
    """
)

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

TRUST_IT = "to trust it, save it in a file, and name that in SSL_CERT_FILE"
CERTIFICATE_REMEDIES = {  # by OpenSSL's codes
    **dict.fromkeys([9, 10], "set its clock, and make it a new certificate"),
    **dict.fromkeys([62, 64], "as the host, use the name that the certificate was made for"),
}


class Address(NamedTuple):
    scheme: str
    login: str | None  # the user, or user:password, as typed
    host: str  # with any port
    rest: str

    def credentials(self, variable: str) -> tuple[str, str | None]:
        """The user and the password, unescaped. If none was typed, it is that variable's value."""
        user, colon, typed = (self.login or "").partition(":")
        return unquote(user), unquote(typed) if colon else os.environ.get(variable)


def looks_like_one(text: str) -> bool:
    """Whether this was meant as an address, however it is mistyped, and so may hold a secret."""
    if not (MISTYPED_SCHEME.match(text) or SIGN_OF_ADDRESS.search(text)):
        return False
    is_in_a_folder = any(os.path.isdir(folder) for folder in Path(text).parents[:-1])
    return not (os.path.lexists(text) or is_in_a_folder or text.startswith("./"))


def parse(text: str) -> Address | None:
    """None if the host is in doubt. Passwords are typed with @, / and ? in them, unescaped."""
    if not (scheme := SCHEME.match(text)):
        return None
    body = text[scheme.end() :]
    if SCHEME.match(body) and MISTYPED_SCHEME.match(body):  # typed twice, and no user:password
        return None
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
    scheme = SCHEME.match(text)
    if scheme:
        address = parse(text)
        return f"{address.scheme}://{_safe_place(address)}" if address else f"{scheme[0]}{HIDDEN}"

    mistyped = MISTYPED_SCHEME.match(text)
    address = parse("rtsp://" + text[mistyped.end() if mistyped else 0 :])
    if address and FULL_HOST.fullmatch(address.host):
        return f"{HIDDEN}{_safe_place(address)}"
    return HIDDEN


def checksum(text: str) -> str:
    """Four digits for what the safe name hides of the path, such as /patio or /shed; or else none.

    A login has no part in it, so it outlasts a change of password.
    """
    address = parse(text)
    if address is None:
        return ""
    rest = LOGIN_FIELD.sub("", address.rest)
    shown = _safe_place(address).removeprefix(address.host)
    if re.findall(r"[^\W_]+", rest) == re.findall(r"[^\W_]+", shown):
        return ""
    return sha256(os.fsencode(rest)).hex()[:4]


def _safe_place(address: Address) -> str:
    parts = re.split("[?#]", address.rest)[0].split("/")
    plain = list(takewhile(PLAIN.fullmatch, parts))
    path = "/".join(plain if plain == parts else [*plain, HIDDEN])
    fields = [f[0] for f in CHANNEL_FIELD.finditer(address.rest) if PLAIN.fullmatch(f[2])]
    return f"{address.host}{path}{'?' * bool(fields)}{'&'.join(fields)}"


def why_unreachable(error: BaseException, scheme: str, remedy: str) -> str:
    """The cause of a failed connection, and what to do. `remedy` is for any cause but the usual."""
    import socket
    import ssl

    if isinstance(error, ssl.SSLCertVerificationError):
        why = error.verify_message.rstrip(".")
        remedy = CERTIFICATE_REMEDIES.get(error.verify_code, TRUST_IT)
        return f"its certificate was rejected ({why}); {remedy}"
    if isinstance(error, ssl.SSLError | ConnectionResetError) and scheme.endswith("s"):
        return f"it does not speak TLS on that port; check the port, or try {scheme[:-1]}://"
    if isinstance(error, socket.gaierror):
        return "no host has that name; check the address"
    return f"{cause(error)}; {remedy}"
