"""The bytes that FFmpeg reads, from a file, a pipe or a server, watched for signs of loss."""

import re
from collections.abc import Callable
from typing import IO

from catclf.images import formats

TAIL_BYTES = 512  # bytes at the end that are kept
MIN_ZEROS = 400  # in a run that is worth noting: two packets of a transport stream
ZEROS = re.compile(rb"\0{%d,}" % MIN_ZEROS)


class ByteStream:
    """It has no name, so FFmpeg judges it by its content alone."""

    def __init__(self, read: Callable[[int], bytes], head: bytes = b"") -> None:
        """`read` gives what has come, or b"" at the end. `head` is what it has given already."""
        while len(head) < formats.HEAD_BYTES and (more := read(formats.HEAD_BYTES)):
            head += more
        self.head, self.tail = head[: formats.HEAD_BYTES], b""
        self.zeros: dict[int, int] = {}  # where runs of zeros start, by where they end
        self._read, self._unread, self._position = read, head, 0

    def read(self, count: int = 1 << 16, /) -> bytes:
        data = self._unread or self._read(count)
        data, self._unread = data[:count], data[count:]
        if bytes(MIN_ZEROS) in data:
            for run in ZEROS.finditer(data):
                start = self._position + run.start()
                self.zeros[self._position + run.end()] = self.zeros.pop(start, start)
        self.tail = (self.tail + data[-TAIL_BYTES:])[-TAIL_BYTES:]
        self._position += len(data)
        return data

    def longest_zeros(self, after: int) -> int:
        """Of the runs that start after that place. All but one that may go on are forgotten."""
        longest = max((end - at for end, at in self.zeros.items() if at > after), default=0)
        self.zeros = {end: at for end, at in self.zeros.items() if end == self._position}
        return longest


class FileStream(ByteStream):
    def __init__(self, file: IO[bytes]) -> None:
        file.seek(0)
        super().__init__(file.read)
        self._file = file

    def seek(self, offset: int, whence: int = 0) -> int:
        offset, whence = (self._position + offset, 0) if whence == 1 else (offset, whence)
        self._position, self._unread = self._file.seek(offset, whence), b""
        return self._position

    def tell(self) -> int:
        return self._position
