"""Write a file so that a reader, a crash or a full disk only ever finds it old or new, whole."""

import errno
import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

from catclf.errors import WriteError, cause


def write(path: str | os.PathLike[str], data: bytes) -> None:
    with _beside(path) as (file, target):
        file.write(data)
        file.flush()
        os.fsync(file.fileno())
        file.close()
        with suppress(OSError):  # the target is new, or its file system has no modes
            os.chmod(file.name, stat.S_IMODE(target.stat().st_mode))
        os.replace(file.name, target)


def check_writable(path: str | os.PathLike[str]) -> None:
    """Fail now as `write` would fail later."""
    with _beside(path) as (file, _):
        file.write(b"\0")


@contextmanager
def _beside(path: str | os.PathLike[str]) -> Iterator[tuple[IO[bytes], Path]]:
    """A temporary file beside the target, and the target with links resolved."""
    target = Path(os.path.realpath(path))
    temporary = target.parent / f".catclf-{os.urandom(6).hex()}.tmp"
    try:
        if os.fspath(path).endswith(os.sep) or (target.exists() and not target.is_file()):
            raise OSError(errno.EINVAL, "not a regular file")
        if target.exists() and not os.access(target, os.W_OK):
            raise OSError(errno.EACCES, "the file is read-only")
        with open(temporary, "xb") as file:
            yield file, target
    except OSError as error:
        raise WriteError(f"{path}: cannot write ({cause(error)}); choose another path") from error
    finally:
        with suppress(OSError):
            temporary.unlink()
