"""SHA-256. Loading OpenSSL is a fortieth of a one-image run, so that waits until it is needed."""


def sha256(*parts: bytes) -> bytes:
    import hashlib

    return hashlib.sha256(b"".join(parts)).digest()
