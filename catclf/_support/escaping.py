"""Make any file name safe to show, in any locale."""

import os
import re

# Control codes, line separators, direction overrides, and bytes that are not UTF-8.
UNSAFE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
SHORT = {"\t": r"\t", "\n": r"\n", "\r": r"\r"}


def as_utf8(text: str) -> str:
    """Text from the file system as a UTF-8 locale would have decoded it."""
    try:
        return os.fsencode(text).decode("utf-8", "surrogateescape")
    except UnicodeEncodeError:
        return text


def printable(text: str) -> str:
    """Text with each unsafe character as the escapes of its bytes."""
    return UNSAFE.sub(_escape, as_utf8(text))


def printable_path(path: str) -> str:
    """As `printable`, and with backslashes doubled so that no two names print alike."""
    return printable(path if os.sep == "\\" else path.replace("\\", "\\\\"))


def _escape(match: re.Match[str]) -> str:
    char = match[0]
    raw = char.encode("utf-8", "surrogateescape" if "\udc80" <= char <= "\udcff" else "replace")
    return SHORT.get(char) or "".join(f"\\x{byte:02x}" for byte in raw)
