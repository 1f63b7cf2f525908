"""RecordIO files, and the records in which they hold labelled images."""

from __future__ import annotations

import numbers
import os
import stat
import struct
from collections import namedtuple
from collections.abc import Callable
from typing import IO, Any

import numpy as np

from . import _core
from ._docstrings import shares_arguments
from ._files import local_path
from ._typing import FileName
from .base import MXNetError

__all__ = [
    "IRHeader",
    "MXIndexedRecordIO",
    "MXRecordIO",
    "pack",
    "pack_img",
    "unpack",
    "unpack_img",
]


class MXRecordIO:
    """A file of byte strings, which are read or written in turn.

    A reader can be used after a fork, and pickled, which takes the copy back to the start.

    Args:
        uri: The path of the ``.rec`` file.
        flag: "r" to read, or "w" to write a new file.
    """

    def __init__(self, uri: FileName, flag: str) -> None:
        self.uri, self.flag = os.fspath(uri), flag
        self.handle: Any = None
        self.is_open = False
        self.open()

    def open(self) -> None:
        """Open the file at its start. For writing, that empties it."""
        if self.flag not in ("r", "w"):
            raise ValueError(f"{type(self).__name__}: flag is 'r' or 'w', not {self.flag!r}")
        self.writable = self.flag == "w"
        kind = _core.RecordWriter if self.writable else _core.RecordReader
        self.handle, self._position = kind(os.fsencode(self.uri)), 0
        self.is_open, self.pid = True, os.getpid()

    def close(self) -> None:
        """Close the file."""
        self.handle, self.is_open = None, False

    def reset(self) -> None:
        """Close the file and open it again."""
        self.close()
        self.open()

    def __getstate__(self) -> dict[str, Any]:
        if self.writable and self.is_open:
            raise RuntimeError(f"{self.uri} is open for writing, and a copy would empty it")
        return vars(self) | {"handle": None}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        if self.is_open:
            self.open()

    def _opened(self, writing: bool) -> Any:
        if not self.is_open or self.writable != writing:
            raise AssertionError(f"{self.uri} is not open for {'writ' if writing else 'read'}ing")
        if writing and self.pid != os.getpid():
            raise RuntimeError(f"only the process that opened {self.uri} can write to it")
        return self.handle

    def write(self, buf: bytes) -> None:
        """Append a record.

        Args:
            buf: Its bytes.
        """
        self._opened(writing=True).write(buf)

    def _read_at(self, offset: int) -> bytes | None:
        record = self._opened(writing=False).read(offset)
        if record is None:
            return None
        payload, self._position = record
        return bytes(payload)

    def read(self) -> bytes | None:
        """Return the next record, or None at the end."""
        return self._read_at(self._position)


@shares_arguments(MXRecordIO)
class MXIndexedRecordIO(MXRecordIO):
    """A RecordIO file with an index from keys to records. ``keys`` lists them in order.

    Args:
        idx_path: The path of the ``.idx`` file.
        key_type: Makes a key from its text.

    Example:
        >>> writer = mx.recordio.MXIndexedRecordIO("data.idx", "data.rec", "w")
        >>> writer.write_idx(7, b"seven")
        >>> writer.close()
        >>> mx.recordio.MXIndexedRecordIO("data.idx", "data.rec", "r").read_idx(7)
        b'seven'
    """

    def __init__(
        self, idx_path: FileName, uri: FileName, flag: str, key_type: Callable[[Any], Any] = int
    ) -> None:
        self.idx_path, self.key_type = os.fspath(idx_path), key_type
        self.fidx: IO[str] | None = None
        super().__init__(uri, flag)

    def open(self) -> None:
        self.idx: dict[Any, int] = {}
        self.keys: list[Any] = []
        if self.flag == "w":
            return self._open_to_write()
        super().open()
        try:
            for text, offset in _core.read_index(os.fsencode(self.idx_path)):
                self._enter(self.key_type(text.decode()), offset)
        except ValueError as error:
            raise ValueError(f"{self.idx_path} has a key that key_type refuses: {error}") from error

    def _open_to_write(self) -> None:
        """Neither file is emptied unless both can be written."""
        path = local_path(self.idx_path)
        is_new = not os.path.lexists(path)
        index = path.open("a", encoding="utf-8")
        try:
            super().open()
        except BaseException:
            index.close()
            if is_new:
                path.unlink()
            raise
        self.fidx = index
        self._cut_index(0)

    def _cut_index(self, size: int) -> None:
        if self.fidx is not None and stat.S_ISREG(os.fstat(self.fidx.fileno()).st_mode):
            os.ftruncate(self.fidx.fileno(), size)

    def _add_to_index(self, line: bytes) -> None:
        """Unbuffered, so that the index is whole even if the file is never closed."""
        assert self.fidx is not None
        size = os.fstat(self.fidx.fileno()).st_size
        try:
            while line:
                line = line[os.write(self.fidx.fileno(), line) :]
        except OSError:
            self._cut_index(size)  # half an offset would point at another record
            raise

    def _enter(self, key: Any, offset: int) -> None:
        self.idx[key] = offset
        self.keys.append(key)

    def close(self) -> None:
        super().close()
        if self.fidx is not None:
            self.fidx.close()
            self.fidx = None

    def __del__(self) -> None:
        if getattr(self, "fidx", None) is not None:
            self.close()

    def seek(self, idx: Any) -> None:
        """Have ``read`` go on from the record with this key.

        Args:
            idx: The key.
        """
        self._opened(writing=False)
        self._position = self.idx[idx]

    def tell(self) -> int:
        """Return the offset at which the next record will be written."""
        return int(self._opened(writing=True).tell())

    def read_idx(self, idx: Any) -> bytes:
        """Return the record with this key. Several threads may do so at once.

        Args:
            idx: The key.
        """
        record = self._read_at(self.idx[idx])
        if record is None:
            raise MXNetError(f"{self.uri} is cut short: it ends where record {idx!r} should start")
        return record

    def write_idx(self, idx: Any, buf: bytes) -> None:
        """Append a record under this key.

        Args:
            idx: The key.
            buf: The bytes of the record.
        """
        key, offset = self.key_type(idx), self.tell()
        text = str(key)
        if not text or text != text.strip(' "') or text[0] == "#" or set(text) & set("\t\r\n"):
            raise ValueError(f"write_idx: an index file cannot hold the key {text!r}")
        self.write(buf)
        self._add_to_index(f"{text}\t{offset}\n".encode())
        self._enter(key, offset)


IRHeader = namedtuple("IRHeader", ["flag", "label", "id", "id2"])
IRHeader.__doc__ = """What a record holds beside its image.

Args:
    flag: The length of the label, or 0 for a single number. ``pack`` sets it.
    label: A number, or an array of them.
    id, id2: Two integers for the user's own purposes.
"""

_HEADER = struct.Struct("<IfQQ")


def pack(header: Any, s: bytes) -> bytes:
    """Return the record of a header and some bytes.

    Args:
        header: An IRHeader, whose label is a number or an array.
        s: The bytes, usually those of an image file.
    """
    _, label, *ids = IRHeader(*header)
    if isinstance(label, numbers.Number):
        return _HEADER.pack(0, label, *ids) + s
    labels = np.asarray(label, "<f4")
    return _HEADER.pack(labels.size, 0, *ids) + labels.tobytes() + s


def unpack(s: bytes) -> tuple[IRHeader, bytes]:
    """Return the IRHeader of a record, and the bytes that follow it.

    Args:
        s: The record.
    """
    header = IRHeader(*_HEADER.unpack_from(s)) if len(s) >= _HEADER.size else None
    if header is None or len(s) < (end := _HEADER.size + 4 * header.flag):
        raise ValueError(f"unpack: {len(s)} bytes are too few for a header and its labels")
    if header.flag:
        header = header._replace(label=np.frombuffer(s[_HEADER.size : end], "<f4"))
    return header, s[end:]


def _opencv(who: str) -> Any:
    try:
        import cv2
    except ImportError as error:
        raise ImportError(f"{who} needs OpenCV: pip install opencv-python-headless") from error
    return cv2


@shares_arguments(pack)
def pack_img(header: Any, img: Any, quality: int = 95, img_fmt: str = ".jpg") -> bytes:
    """Encode an image with OpenCV, and ``pack`` it.

    Args:
        img: A NumPy array of BGR pixels.
        quality: From 1 to 100 for ".jpg", and the compression from 1 to 9 for ".png".
        img_fmt: The ending of the format.
    """
    cv2 = _opencv("pack_img")
    options = {
        ".jpg": [cv2.IMWRITE_JPEG_QUALITY, quality],
        ".jpeg": [cv2.IMWRITE_JPEG_QUALITY, quality],
        ".png": [cv2.IMWRITE_PNG_COMPRESSION, min(quality, 9)],
    }
    succeeded, encoded = cv2.imencode(img_fmt, img, options.get(img_fmt.lower(), []))
    if not succeeded:
        raise ValueError(f"pack_img: img cannot be encoded as {img_fmt}")
    return pack(header, encoded.tobytes())


def unpack_img(s: bytes, iscolor: int = -1) -> tuple[IRHeader, Any]:
    """Return a record's IRHeader, and its image as OpenCV decodes it.

    Args:
        s: The record.
        iscolor: 1 for BGR, 0 for grey, or -1 for what is stored.
    """
    header, encoded = unpack(s)
    return header, _opencv("unpack_img").imdecode(np.frombuffer(encoded, np.uint8), iscolor)
