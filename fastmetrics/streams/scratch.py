"""Temporary files that nothing can leave behind: they are pages of one file that has no name.

The system frees such a file however the process ends. One serves for all, since a process may hold few open.
"""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from io import FileIO


class Scratch:
    """The pages. Those of a deleted file are used again, so the disk holds no more than it would with real files."""

    def __init__(self, disk: FileIO, page_bytes: int) -> None:
        self.disk = disk
        self.page_bytes = page_bytes
        self.free_pages: list[int] = []
        self._n_pages = 0

    def take_page(self) -> int:
        if self.free_pages:
            return self.free_pages.pop()
        self._n_pages += 1
        return self._n_pages - 1


@contextmanager
def open_scratch(page_bytes: int) -> Iterator[Scratch]:
    """In the temporary folder."""
    with tempfile.TemporaryFile(buffering=0, prefix="fastmetrics-") as disk:
        yield Scratch(disk, page_bytes)


class ScratchFile:
    """Bytes that are written at the end, and read anywhere."""

    def __init__(self, scratch: Scratch) -> None:
        self._scratch = scratch
        self._pages: list[int] = []
        self._size = 0

    def append(self, data: memoryview) -> None:
        rest = data.cast("B")
        while rest:
            if self._size == len(self._pages) * self._scratch.page_bytes:
                self._pages.append(self._scratch.take_page())
            room = self._seek(self._size)
            written = self._scratch.disk.write(rest[:room])
            self._size += written
            rest = rest[written:]

    def read_into(self, buffer: memoryview, position: int) -> None:
        rest = buffer.cast("B")
        while rest:
            room = self._seek(position)
            read = self._scratch.disk.readinto(rest[:room])
            if not read:
                raise OSError("the temporary file was cut short")
            position += read
            rest = rest[read:]

    def delete(self) -> None:
        self._scratch.free_pages += reversed(self._pages)  # so that they are taken again in order
        self._pages = []
        self._size = 0

    def _seek(self, position: int) -> int:
        """Returns the bytes from there to the end of the page."""
        page_bytes = self._scratch.page_bytes
        page, offset = divmod(position, page_bytes)
        self._scratch.disk.seek(self._pages[page] * page_bytes + offset)
        return page_bytes - offset
