"""The library's safe save (src/base/safe_save.h), for what Python writes, and names of files."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path
from typing import Any, BinaryIO

from . import _core

# The files of the `together` that is open, each with its draft once that is written.
_waiting: ContextVar[dict[bytes, _core.Draft | None]] = ContextVar("waiting")


def local_path(name: Any) -> Path:
    """Return the path that a name or a ``file:`` URI stands for."""
    return Path(os.fsdecode(_core.local_path(os.fsencode(name))))


@contextmanager
def drafting(name: Any) -> Iterator[_core.Draft]:
    """Yield a draft, which takes the place of the file only if all goes well."""
    encoded, waiting = os.fsencode(name), _waiting.get({})
    draft = _core.Draft(encoded)
    try:
        yield draft
        if encoded in waiting:
            waiting[encoded] = draft
        else:
            _core.commit([draft])
    except BaseException:
        draft.discard()
        raise


@contextmanager
def replacing(name: Any) -> Iterator[BinaryIO]:
    """Like ``drafting``, with a file object to write to."""
    with drafting(name) as draft, open(draft.fileno(), "wb", closefd=False) as file:
        yield file


@contextmanager
def together(*names: Any) -> Iterator[None]:
    """Hold back the saves to these files, so that none is replaced before all are complete."""
    keys = list(map(os.fsencode, names))
    if _waiting.get({}).keys() >= set(keys):
        yield  # they are part of a larger checkpoint
        return
    waiting: dict[bytes, _core.Draft | None] = dict.fromkeys(keys)
    token = _waiting.set(waiting)
    try:
        yield
        _core.commit(list(filter(None, waiting.values())))
    finally:
        _waiting.reset(token)
        for draft in filter(None, waiting.values()):
            draft.discard()
