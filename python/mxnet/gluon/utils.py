"""Small helpers for training loops, and for fetching files."""

from __future__ import annotations

import hashlib
import itertools
import math
import os
import warnings
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any

from .. import _downloads, numpy
from .. import ndarray as nd
from .._docstrings import shares_arguments
from .._typing import FileName
from ..context import Context
from ..ndarray import NDArray
from ..util import is_np_array, is_np_shape

_DEFAULT_REPOSITORY = "https://apache-mxnet.s3-accelerate.dualstack.amazonaws.com/"

replace_file = os.replace


def split_data(
    data: NDArray, num_slice: int, batch_axis: int = 0, even_split: bool = True
) -> list[NDArray]:
    """Cut a batch into parts.

    Args:
        data: The batch.
        num_slice: The number of parts.
        batch_axis: The axis to cut.
        even_split: Require parts of one size. Otherwise the first ones may be longer by one.
    """
    size = data.shape[batch_axis]
    length, longer = divmod(size, num_slice)
    if not length or (longer and even_split):
        hint = " Pass even_split=False to allow unequal ones." if length else ""
        raise ValueError(f"a batch of {size} cannot be cut into {num_slice} equal parts.{hint}")
    edges = itertools.pairwise(i * length + min(i, longer) for i in range(num_slice + 1))
    parts = [nd.slice_axis(data, axis=batch_axis, begin=begin, end=end) for begin, end in edges]
    return parts if data.stype != "default" else list(map(type(data), parts))


@shares_arguments(split_data)
def split_and_load(
    data: Any, ctx_list: Sequence[Context], batch_axis: int = 0, even_split: bool = True
) -> list[NDArray]:
    """Cut a batch into parts, and put one on each device.

    Args:
        ctx_list: The devices.

    Example:
        >>> parts = mx.gluon.utils.split_and_load(mx.nd.ones((8, 3)), [mx.cpu(0), mx.cpu(1)])
        >>> [part.shape for part in parts]
        [(4, 3), (4, 3)]
    """
    batch = (
        data
        if isinstance(data, NDArray)
        else (numpy if is_np_array() else nd).array(data, ctx=ctx_list[0])
    )
    count = len(ctx_list)
    parts = [batch] if count == 1 else split_data(batch, count, batch_axis, even_split)
    return [part.as_in_context(ctx) for part, ctx in zip(parts, ctx_list, strict=True)]


def _values_by_device(arrays: Iterable[NDArray]) -> list[list[NDArray]]:
    """The stored values that are not empty, as a list for each device that has any."""
    by_device: dict[Context, list[NDArray]] = {}
    for array in arrays:
        values = array.data if isinstance(array, nd.sparse.BaseSparseNDArray) else array
        by_device.setdefault(array.context, []).extend([values] if values.size else [])
    return [own for own in by_device.values() if own]


def _global_norm(arrays: Sequence[NDArray]) -> NDArray:
    home = arrays[0].context
    squares = [
        nd.sum(nd.multi_sum_sq(*own), keepdims=True).as_in_context(home)
        for own in _values_by_device(arrays)
    ]
    return nd.sqrt(nd.add_n(nd.zeros(1, home), *squares))


def clip_global_norm(
    arrays: Sequence[NDArray], max_norm: float, check_isfinite: bool = True
) -> Any:
    """Scale arrays in place, so that their joint 2-norm is within a limit.

    If the norm is not finite, the elements that are finite become zero.

    Args:
        arrays: Usually the gradients of a model.
        max_norm: The limit.
        check_isfinite: Wait for the norm, and warn if it is not finite.

    Returns:
        The norm that they had: a number, or without ``check_isfinite`` an array.
    """
    if not arrays:
        raise AssertionError("clip_global_norm needs at least one array")
    norm = _global_norm(arrays)
    factor = nd.where(norm < math.inf, nd.minimum(max_norm / (norm + 1e-8), 1), nd.zeros_like(norm))
    for array in arrays:
        if array.stype != "default":
            (array * factor.asscalar()).copyto(array)
            continue
        # float16 may not hold the factor.
        wide = array.astype("float32") if array.dtype == numpy.float16 else array
        scale = factor.as_in_context(array.context).astype(wide.dtype, copy=False)
        wide *= scale if array.shape else nd.reshape_like(scale, wide)
        if wide is not array:
            wide.copyto(array)
    if not check_isfinite:
        return norm
    total = norm.asscalar()
    if not math.isfinite(total):
        warnings.warn(f"the norm is {total}, so every finite element was set to zero", stacklevel=2)
    return total


def shape_is_known(shape: Sequence[int] | None) -> bool:
    """Return whether a shape has a rank and all its sizes.

    Args:
        shape: A tuple, or None.
    """
    if shape is None:
        return False
    return -1 not in shape if is_np_shape() else min(shape, default=0) > 0


def _indent(s_: str, numSpaces: int) -> str:
    return s_.replace("\n", "\n" + " " * numSpaces)


def _brief_print_list(lst: Iterable[Any], limit: int = 7) -> str:
    names = [repr(item) for item in lst]
    more = f" and {len(names) - limit} more" if len(names) > limit else ""
    return (", ".join(names[:limit]) or "nothing") + more


class HookHandle:
    """Removes a hook, on ``detach`` or at the end of a ``with`` block."""

    def __init__(self) -> None:
        self._hooks: dict[Any, Any] = {}

    def attach(self, hooks_dict: dict[Any, Any], hook: Callable[..., Any]) -> None:
        """Put a hook in a table.

        Args:
            hooks_dict: The table.
            hook: The function.
        """
        self._hooks = hooks_dict
        hooks_dict[self] = hook

    def detach(self) -> None:
        """Remove the hook."""
        self._hooks.pop(self, None)

    def __enter__(self) -> HookHandle:
        return self

    def __exit__(self, *exception: Any) -> None:
        self.detach()


def check_sha1(filename: FileName, sha1_hash: str) -> bool:
    """Return whether a file has the given SHA-1 digest.

    Args:
        filename: The file.
        sha1_hash: The digest, in hexadecimal.
    """
    digest = hashlib.sha1(usedforsecurity=False)
    with open(filename, "rb") as file:
        while chunk := file.read(1 << 20):
            digest.update(chunk)
    return digest.hexdigest() == sha1_hash


def download(
    url: str,
    path: FileName | None = None,
    overwrite: bool = False,
    sha1_hash: str | None = None,
    retries: int = 5,
    verify_ssl: bool = True,
) -> str:
    """Fetch a URL, and return the path of the file.

    A failed transfer leaves an existing file untouched.

    Args:
        url: The address.
        path: The file to write, or a folder for it. By default the working directory.
        overwrite: Fetch even if the file is there already, with the right digest.
        sha1_hash: The SHA-1 digest that the file must have.
        retries: How often to try again. The pause doubles each time.
        verify_ssl: Check the server's certificate.
    """
    if retries < 0:
        raise AssertionError(f"retries cannot be negative, but is {retries}")
    if not verify_ssl:
        warnings.warn(f"Unverified HTTPS request: nothing shows who serves {url}", stacklevel=2)
    target = Path(path or ".").expanduser()
    if target.is_dir():
        target /= url.rpartition("/")[2]
    if target.is_dir():
        raise AssertionError(f"{url} does not end in a file name, so path must give one")
    if target.exists() and not overwrite and (not sha1_hash or check_sha1(target, sha1_hash)):
        return str(target)
    _downloads.fetch(url, target, sha1_hash, retries, verify_ssl)
    return str(target)


def _get_repo_url() -> str:
    return os.environ.get("MXNET_GLUON_REPO", _DEFAULT_REPOSITORY).removesuffix("/") + "/"


def _get_repo_file_url(namespace: str, filename: str) -> str:
    return f"{_get_repo_url()}{namespace}/{filename}"
