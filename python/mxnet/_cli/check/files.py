"""Checkpoints, and lists of requirements."""

import json
import re
from collections.abc import Callable, Iterator
from functools import cache, partial
from pathlib import Path

from ... import _core, _saved_models
from ...base import MXNetError
from ...symbol import old_pooling
from .findings import Finding, Kind

Reader = Callable[[Path], Iterator[Finding]]

_OPERATOR = re.compile(rb'"op"\s*:\s*"([\w.]+)"|\n')
_LISTS = re.compile(r".*requirements.*\.(txt|in)|pyproject\.toml|setup\.(cfg|py)|Dockerfile.*")
# Apache's builds with a suffix, and pins that our distribution `mxnet` cannot meet.
_REQUIREMENT = re.compile(
    r"""(?<![^\s"'])mxnet(?:[-_](?:cu\d+\w*|mkl|native)(?![\w/-])"""
    r"""|\s*==\s*(?!1\.9\.[1*]|1\.\*)\d[\w.*]*)""",
    re.IGNORECASE,
)


def reader_of(path: Path) -> Reader | None:
    """Real checkpoints are called anything, so their first bytes decide."""
    if _LISTS.fullmatch(path.name):
        return _requirements
    with path.open("rb") as file:
        head = file.read(4096)
    if head.startswith(_saved_models.ARRAYS_MAGIC):
        return partial(_arrays, "lacking")
    if path.suffix == ".params":  # 2.0's archive, or perhaps nothing of MXNet's
        return partial(_arrays, "skipped")
    is_graph = re.match(rb'\W*"nodes"\s*:\s*\[\s*\{\s*"op"', head)
    return _graph if is_graph or path.name.endswith("-symbol.json") else None


def _arrays(if_unreadable: Kind, path: Path) -> Iterator[Finding]:
    try:
        _saved_models.read_arrays(path)
    except MXNetError as error:
        yield Finding(path, 0, if_unreadable, str(error))


def _is_absent(operator: str, version: int) -> bool:
    """The loader is asked, since it renames some operators and unpacks others."""
    probe = {"nodes": [{"op": operator, "name": "", "inputs": []}], "heads": [[0, 0]]}
    try:
        _core.symbol_from_json(json.dumps(probe | {"attrs": {"mxnet_version": ["int", version]}}))
    except MXNetError as error:
        if "there is no operator" in str(error):
            return True
    return operator in _postponed()


@cache
def _postponed() -> set[str]:
    operators = _core.all_operators()
    return {each.name for each in operators if each.doc.startswith(_saved_models.POSTPONED)}


def _graph(path: Path) -> Iterator[Finding]:
    try:
        graph = _saved_models.read_symbol(path)
    except MXNetError as error:
        failure = str(error)
    else:
        if old_pooling.is_marked(graph.handle):
            text = "its pooling may round up, as in early 2016. The weights' shapes will decide."
            yield Finding(path, 0, "different", text)
        return
    # That error is only about the first node that fails.
    contents, line = path.read_bytes(), 1
    firsts: dict[str, int] = {}
    for found in _OPERATOR.finditer(contents):
        line += found[0].count(b"\n")
        if found[1]:
            firsts.setdefault(found[1].decode(), line)
    stated = re.search(rb'"mxnet_version"\s*:\s*\[\s*"int"\s*,\s*(\d{1,9})', contents)
    absent = [name for name in firsts if _is_absent(name, int(stated[1]) if stated else 0)]
    for name in absent:
        yield Finding(path, firsts[name], "lacking", f"mxrt has no operator {name}")
    if not absent and "no op_type" not in failure:  # the program registers its own operators
        yield Finding(path, 0, "lacking", failure)


def _requirements(path: Path) -> Iterator[Finding]:
    for number, line in enumerate(path.read_text("utf-8-sig", "replace").splitlines(), 1):
        if found := _REQUIREMENT.search(line.partition("#")[0]):
            text = "makes pip install Apache's wheel over mxrt. Require mxrt instead."
            yield Finding(path, number, "lacking", f"{found[0]} {text}")
