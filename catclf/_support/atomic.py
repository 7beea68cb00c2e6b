"""Write a file so that a reader, a crash or a full disk only ever finds it old or new, whole."""

import errno
import os
import stat
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import lru_cache
from itertools import count
from pathlib import Path
from typing import IO

from catclf.errors import WriteError, cause


def write(path: str | os.PathLike[str], data: bytes) -> None:
    with _temporary(path) as (file, target):
        file.write(data)
        file.flush()
        os.fsync(file.fileno())
        file.close()
        with suppress(OSError):  # the target is new, or its file system has no modes
            os.chmod(file.name, stat.S_IMODE(target.stat().st_mode))
        os.replace(file.name, target)


def write_new(path: str, data: bytes) -> str:
    """Under this name, or the first free one like it. Gives the name."""
    with new_file(path) as (file, publish):
        file.write(data)
        return next(name for name in numbered(path) if publish(name))


@contextmanager
def new_file(path: str) -> Iterator[tuple[IO[bytes], Callable[[str], bool]]]:
    """A file to fill, and a function that gives it a name beside `path`, if that name is free."""
    unused = os.path.join(os.path.dirname(path), f".{os.urandom(6).hex()}")
    with _temporary(unused, path) as (file, _):

        def publish(name: str) -> bool:
            if not file.closed:
                file.flush()
                os.fsync(file.fileno())
                file.close()
            try:
                os.link(file.name, name)  # unlike a rename, this never replaces
            except FileExistsError:
                return False
            except OSError:  # FAT and some shares have no links
                if os.path.lexists(name):
                    return False
                os.rename(file.name, name)
            return True

        yield file, publish


def numbered(path: str) -> Iterator[str]:
    """a.jpg, a-2.jpg, a-3.jpg and so on."""
    stem, suffix = os.path.splitext(path)
    yield path
    yield from (f"{stem}-{number}{suffix}" for number in count(2))


def check_folder(path: str) -> None:
    """Make it if need be, and fail now if nothing can be written there."""
    try:
        os.makedirs(path, exist_ok=True)
    except OSError as error:
        problem = f"cannot make this folder ({cause(error)})"
        raise WriteError(f"{path}: {problem}; choose another") from error
    with new_file(os.path.join(path, "")) as (file, _):
        file.write(b"\0")


def check_writable(path: str | os.PathLike[str]) -> None:
    """Fail now as `write` would fail later."""
    with _temporary(path) as (file, _):
        file.write(b"\0")


@lru_cache(maxsize=1024)
def clear_leftovers(folder: str | Path) -> None:
    """Remove the temporary files of killed runs: once a run, and only while nobody writes there."""
    with suppress(OSError), _locked(folder, alone=True) as is_alone:
        for leftover in Path(folder).glob(".catclf-*.tmp") if is_alone else ():
            leftover.unlink()


@contextmanager
def _locked(folder: str | Path, *, alone: bool) -> Iterator[bool]:
    """Writers share a folder's lock. Windows has none, but there an open file cannot be removed."""
    with ExitStack() as stack:
        is_held = sys.platform == "win32"
        if sys.platform != "win32":
            import fcntl

            with suppress(OSError):
                stack.callback(os.close, descriptor := os.open(folder, os.O_RDONLY))
                fcntl.flock(descriptor, (fcntl.LOCK_EX if alone else fcntl.LOCK_SH) | fcntl.LOCK_NB)
                is_held = True
        yield is_held


@contextmanager
def _temporary(
    path: str | os.PathLike[str], shown: str | None = None
) -> Iterator[tuple[IO[bytes], Path]]:
    """A temporary file beside the target, and the target with links resolved."""
    target = Path(os.path.realpath(path))
    temporary = target.parent / f".catclf-{os.urandom(6).hex()}.tmp"
    try:
        if os.fspath(path).endswith(os.sep) or (target.exists() and not target.is_file()):
            raise OSError(errno.EINVAL, "not a regular file")
        if target.exists() and not os.access(target, os.W_OK):
            raise OSError(errno.EACCES, "the file is read-only")
        clear_leftovers(target.parent)
        with _locked(target.parent, alone=False), open(temporary, "xb") as file:
            yield file, target
    except OSError as error:
        problem = f"cannot write ({cause(error)})"
        raise WriteError(f"{shown or path}: {problem}; choose another path") from error
    finally:
        with suppress(OSError):
            temporary.unlink()
