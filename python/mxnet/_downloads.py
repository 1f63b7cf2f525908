"""Fetching files, and fetching them again when they do not arrive whole."""

import hashlib
import random
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO

from ._files import local_path, replacing

RETRIES = 5
_TIMEOUT_SECONDS = 60
_FIRST_PAUSE_SECONDS, _LONGEST_PAUSE_SECONDS = 0.25, 60
_CHUNK_BYTES = 1 << 20
# Beside those from 500 on, the statuses that mean to come back later.
_BUSY = (408, 425, 429)


class DamagedError(OSError, ValueError):
    """A file is not what was published. 1.9.1 raises either of these classes for that."""


def _chunks(url: str, verify_ssl: bool) -> Iterator[bytes]:
    if url.startswith("file:"):
        with local_path(url).open("rb") as file:
            yield from iter(lambda: file.read(_CHUNK_BYTES), b"")
        return
    import requests  # takes longer to import than the rest of the package

    with requests.get(url, stream=True, verify=verify_ssl, timeout=_TIMEOUT_SECONDS) as response:
        response.raise_for_status()
        yield from response.iter_content(_CHUNK_BYTES)
        if getattr(response.raw, "length_remaining", None):  # urllib3 1 lets that pass
            raise DamagedError("the connection was closed before the end")


def copy_checked(chunks: Iterator[bytes], file: BinaryIO, sha1: str | None, what: str) -> None:
    digest = hashlib.sha1(usedforsecurity=False)
    for chunk in chunks:
        digest.update(chunk)
        file.write(chunk)
    if sha1 and digest.hexdigest() != sha1:
        raise DamagedError(f"{what} does not have the digest {sha1} (SHA-1)")


def _pause_after(error: OSError, failures: int) -> float | None:
    """Return the seconds to wait, or None if another try would end in the same way."""
    import requests

    # The jitter keeps the ranks of a job from coming back at the same moment.
    pause = _FIRST_PAUSE_SECONDS * 2 ** min(failures, 10) * random.SystemRandom().uniform(1, 1.25)
    if isinstance(error, requests.HTTPError) and error.response is not None:
        if error.response.status_code < 500 and error.response.status_code not in _BUSY:
            return None
        if (asked := error.response.headers.get("Retry-After", "")).isdecimal():
            pause = max(pause, int(asked))
    elif isinstance(error, requests.RequestException):
        if isinstance(error, ValueError):  # the URL is malformed
            return None
    elif not isinstance(error, DamagedError):
        return None
    return float(min(pause, _LONGEST_PAUSE_SECONDS))


def _retry(attempt: Callable[[], None], url: str, target: Path, retries: int) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    for failures in range(retries + 1):
        try:
            return attempt()
        except OSError as error:
            is_last = failures == retries or url.startswith("file:")
            if is_last or (pause := _pause_after(error, failures)) is None:
                kind = DamagedError if isinstance(error, DamagedError) else OSError
                raise kind(f"cannot download {url} to {target}: {error}") from error
        time.sleep(pause)


def fetch(
    url: str, target: Path, sha1: str | None, retries: int = RETRIES, verify_ssl: bool = True
) -> None:
    """Save a URL as a file, which stays as it was unless that succeeds."""

    def attempt() -> None:
        with replacing(target) as file:
            copy_checked(_chunks(url, verify_ssl), file, sha1, "what arrived")

    _retry(attempt, url, target, retries)


@contextmanager
def unpacking(what: Any) -> Iterator[None]:
    """Turn the errors by which the unpacking modules report damage into DamagedError."""
    import tarfile
    import zipfile
    import zlib

    try:
        yield
    except (EOFError, OSError, tarfile.TarError, zipfile.BadZipFile, zlib.error) as error:
        # gzip and bz2 raise OSErrors that have no number.
        if isinstance(error, DamagedError) or getattr(error, "errno", None) is not None:
            raise
        raise DamagedError(f"{what} is cut short or damaged: {error}") from error


def fetch_archive(url: str, target: Path, sha1: str | None, unpack: Callable[[Any], None]) -> None:
    """Have ``unpack`` make ``target`` from a URL's contents, which it gets as an open file."""
    import tempfile

    def attempt() -> None:
        with tempfile.TemporaryFile(dir=target.parent) as archive:
            copy_checked(_chunks(url, True), archive, sha1, "what arrived")
            archive.seek(0)
            with unpacking("the archive"):
                unpack(archive)

    _retry(attempt, url, target, RETRIES)


def fetch_member(
    url: str, target: Path, archive_sha1: str | None = None, member_sha1: str | None = None
) -> None:
    """Fetch a ZIP file, and keep only the member that is named as ``target``."""
    import zipfile

    def unpack(archive: BinaryIO) -> None:
        with zipfile.ZipFile(archive) as members:
            names = {Path(name).name: name for name in members.namelist()}
            if target.name not in names:
                raise ValueError(f"{url} is not an archive that holds {target.name}")
            with members.open(names[target.name]) as source, replacing(target) as file:
                chunks = iter(lambda: source.read(_CHUNK_BYTES), b"")
                copy_checked(chunks, file, member_sha1, target.name)

    fetch_archive(url, target, archive_sha1, unpack)


@contextmanager
def mending(damage: Any) -> Iterator[None]:
    """For fetching a damaged file again. If that fails too, the error gives both causes."""
    try:
        yield
    except OSError as error:
        raise DamagedError(f"{damage}. It could not be fetched again: {error}") from error
