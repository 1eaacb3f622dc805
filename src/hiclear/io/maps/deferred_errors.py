"""A file for h5py whose write errors are raised outside the HDF5 library."""

import io
from collections.abc import Buffer, Iterable, Iterator
from pathlib import Path


class DeferredErrorFile(io.FileIO):
    """HDF5 cannot close a file after a failed write: it prints tracebacks, and can crash the interpreter at exit.

    So the first error is recorded, and later writes are held in memory, where HDF5 can read them back while it closes.
    The error is raised by `raise_deferred_error`, and at the latest on leaving the `with` block.
    """

    def __init__(self, path: Path) -> None:
        super().__init__(path, "w+")
        self._error: OSError | None = None
        self._unwritten: list[tuple[int, bytes]] = []  # offset and data

    def write(self, data: Buffer, /) -> int:
        view = memoryview(data).cast("B")
        offset = self.tell()
        try:
            while self._error is None and self.tell() < offset + len(view):
                super().write(view[self.tell() - offset :])
        except OSError as error:
            self._error = error
        if self._error is not None:
            self._unwritten.append((offset, bytes(view)))
        return len(view)

    def readinto(self, buffer: Buffer, /) -> int:
        view = memoryview(buffer).cast("B")
        offset = self.tell()
        view[:] = self.read(len(view)).ljust(len(view), b"\0")
        for data_offset, data in self._unwritten:
            start = max(offset, data_offset)
            stop = min(offset + len(view), data_offset + len(data))
            if start < stop:
                view[start - offset : stop - offset] = data[start - data_offset : stop - data_offset]
        return len(view)

    def truncate(self, size: int | None = None, /) -> int:
        try:
            return super().truncate(size)
        except OSError as error:
            self._error = self._error or error
            return self.tell()

    def raise_deferred_error(self) -> None:
        if self._error is not None:
            raise self._error

    def iterate_until_error[Item](self, items: Iterable[Item]) -> Iterator[Item]:
        """Yield `items`, and raise as soon as a write has failed, which bounds the data held in memory."""
        for item in items:
            self.raise_deferred_error()
            yield item

    def __exit__(self, *exception_info: object) -> None:
        self.close()
        self.raise_deferred_error()
