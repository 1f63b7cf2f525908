"""What a DataLoader and its worker processes send each other.

A message is one packet: a number, and descriptors of memory that hold a pickle and its large
arrays. So it arrives whole or not at all, whoever is killed, and the workers need no lock.
"""

import os
import pickle
import socket
from collections.abc import Iterator
from contextlib import contextmanager
from multiprocessing.reduction import ForkingPickler
from typing import Any, BinaryIO

from ... import _core
from ..._shared_arrays import from_values, is_large
from ...ndarray import NDArray
from ...numpy import ndarray

_MOST_DESCRIPTORS = 64
_NUMBER_BYTES = 8


class _Packer(ForkingPickler):
    """Sends a copy of each dense array, since a worker may fill the same one again."""

    def __init__(self, file: BinaryIO, descriptors: list[int]) -> None:
        super().__init__(file, pickle.HIGHEST_PROTOCOL)
        self._descriptors = descriptors

    def reducer_override(self, value: Any) -> Any:
        if type(value) not in (NDArray, ndarray):
            return NotImplemented
        if not is_large(value) or len(self._descriptors) == _MOST_DESCRIPTORS:
            return from_values, (type(value), value.asnumpy())
        self._descriptors.append(_core.write_to_shared_memory(value))
        return type(value), (_Mapped((len(self._descriptors) - 1, value.shape, value.dtype)),)

    def persistent_id(self, value: Any) -> Any:
        return tuple(value) if type(value) is _Mapped else None


class _Mapped(tuple[Any, ...]):
    """The place of an array's descriptor in the message, its shape and its dtype."""


class _Unpacker(pickle.Unpickler):
    descriptors: list[int]

    def persistent_load(self, pid: Any) -> NDArray:
        place, shape, dtype = pid
        return _core.map_array(self.descriptors[place], 0, shape, dtype)


@contextmanager
def _closing(descriptors: list[int]) -> Iterator[list[int]]:
    try:
        yield descriptors
    finally:
        for descriptor in descriptors:
            os.close(descriptor)


def new_line() -> tuple[socket.socket, socket.socket]:
    ends = socket.socketpair(socket.AF_UNIX, socket.SOCK_SEQPACKET)
    for end in ends:
        end.setblocking(True)  # whatever socket.setdefaulttimeout says
    return ends


def send(line: socket.socket, number: int, value: Any) -> None:
    with _closing([_core.new_shared_file()]) as descriptors:
        with open(descriptors[0], "wb", closefd=False) as file:
            _Packer(file, descriptors).dump(value)
        socket.send_fds(line, [number.to_bytes(_NUMBER_BYTES, "little")], descriptors)


def receive(line: socket.socket) -> tuple[int, Any] | None:
    """Return a number with its value, or with the error of unpacking it. None is the end."""
    head, descriptors, flags, _ = socket.recv_fds(line, _NUMBER_BYTES, _MOST_DESCRIPTORS)
    if not head:
        return None
    number = int.from_bytes(head, "little")
    with _closing(descriptors):
        if flags & socket.MSG_CTRUNC:
            return number, OSError("too many files are open to take a batch from a worker")
        with open(descriptors[0], "rb", closefd=False) as file:
            file.seek(0)
            unpacker = _Unpacker(file)
            unpacker.descriptors = descriptors
            try:
                return number, unpacker.load()
            except Exception as error:
                return number, error
