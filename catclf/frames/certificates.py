"""Trusts a camera's own certificate at any address, if that very one is in SSL_CERT_FILE.

Such a certificate seldom has the camera's address on it, and FFmpeg always checks a name. So
FFmpeg is told to trust that certificate alone, and to expect the name that it does have.
"""

import os
import socket
import ssl
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from ipaddress import ip_address
from pathlib import Path
from typing import Any, NamedTuple

from catclf.errors import ImageError
from catclf.frames.watchdog import TIMEOUT


class Certificate(NamedTuple):
    pem: str
    host: str  # that it was made for


@contextmanager
def ffmpeg_options(own: Certificate | None) -> Iterator[dict[str, str]]:
    """To accept only that certificate, or else any that is signed for the address."""
    options = {"tls_verify": "1"}
    if own is None:
        authorities = ssl.get_default_verify_paths().cafile
        yield options | ({"ca_file": authorities} if authorities else {})
        return
    with tempfile.NamedTemporaryFile("w", delete_on_close=False) as file:
        file.write(own.pem)
        file.close()
        yield options | {"ca_file": file.name, "verifyhost": own.host}


def check(place: tuple[str, int], name: str) -> Certificate | None:
    """The server's certificate if it is in SSL_CERT_FILE, or None if it is signed for that host.

    Any other raises an ssl.SSLError.
    """
    pem = ssl.get_server_certificate(place, timeout=TIMEOUT)
    if not _is_listed(pem):
        _handshake(place, ssl.create_default_context())
        return None

    context = ssl.create_default_context(cadata=pem)
    context.check_hostname = False
    context.verify_flags &= ~ssl.VERIFY_X509_STRICT  # few cameras keep to every rule
    hosts = _hosts(_handshake(place, context))
    if not hosts:
        remedy = "make a new one in the camera's settings, with a word such as camera as its name"
        raise ImageError(name, f"its certificate has no name that FFmpeg can check; {remedy}")
    return Certificate(pem, hosts[0])


def _is_listed(pem: str) -> bool:
    try:
        listed = Path(os.environ["SSL_CERT_FILE"]).read_bytes()
    except KeyError, OSError:
        return False
    return b"".join(pem.encode().split()) in b"".join(listed.split())


def _handshake(place: tuple[str, int], context: ssl.SSLContext) -> Any:
    """The fields of the server's certificate."""
    with (
        socket.create_connection(place, TIMEOUT) as plain,
        context.wrap_socket(plain, server_hostname=place[0]) as secure,
    ):
        return secure.getpeercert()


def _hosts(fields: Any) -> list[str]:
    """The hosts that FFmpeg would take it for. A common name counts unless it is an IP address."""
    alternatives = fields.get("subjectAltName", ())
    hosts = [value for kind, value in alternatives if kind in ("DNS", "IP Address")]
    common_name = dict(part[0] for part in fields.get("subject", ())).get("commonName")
    if common_name and not _is_ip_address(common_name):
        hosts.append(common_name)
    return hosts


def _is_ip_address(text: str) -> bool:
    with suppress(ValueError):
        ip_address(text)
        return True
    return False
