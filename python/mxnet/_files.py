"""Writing a file without risk to the one that is there."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any


@contextmanager
def replacing(path: Any) -> Iterator[Path]:
    """Yield a path to write to, which takes the place of ``path`` only if all goes well."""
    draft = Path(f"{os.fspath(path)}.{os.urandom(8).hex()}.tmp")
    try:
        yield draft
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
