"""Writing a file without risk to the one that is there."""

import errno
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any


def _sync(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


@contextmanager
def replacing(path: Any) -> Iterator[Path]:
    """Yield a path to write to, which takes the place of ``path`` only if all goes well.

    A symbolic link is followed, and an existing file keeps its permissions.
    """
    if os.path.exists(path) and not os.path.isfile(path):
        yield Path(path)  # a rename would put a plain file in the place of a pipe or a device
        return
    target = Path(os.path.realpath(path))
    if not target.parent.is_dir():
        raise FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT), os.fspath(path))
    draft = target.with_name(f".mxrt-{os.urandom(8).hex()}.tmp")
    try:
        yield draft
        _sync(draft)
        if target.exists():
            draft.chmod(target.stat().st_mode)
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)
    with suppress(OSError):  # some file systems cannot, and the save still stands
        _sync(target.parent)
