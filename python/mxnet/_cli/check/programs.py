"""Python files and notebooks. They are parsed, and never run."""

import ast
import json
import re
import warnings
from collections.abc import Iterator, Sequence
from pathlib import Path

from . import verdicts
from .findings import Finding
from .scopes import Name, Names, Use

SUFFIXES = ".py", ".ipynb"

# A file with none of these words has nothing to look up.
_RELEVANT = re.compile(rb"mxnet|numpy|hybrid_forward|dist_async|TensorRT")
_MAGIC = re.compile(r"^([ \t]*)(?:[%!?].*|\w+ *= *[%!].*|[\w.]+\?+)$", re.MULTILINE)
_PYTHON_MAGICS = "%%time", "%%capture", "%%prun"


def _cells(contents: bytes) -> list[str]:
    """The source of each cell, without what only IPython understands."""
    cells = json.loads(contents)["cells"]
    sources = ("".join(cell["source"]) if cell["cell_type"] == "code" else "" for cell in cells)
    return [
        _MAGIC.sub(r"\1pass", text) if text[:2] != "%%" or text.startswith(_PYTHON_MAGICS) else ""
        for text in sources
    ]


class Project:
    """Uses are judged at the end, since one file may add a name, or do without it, for all."""

    def __init__(self) -> None:
        self._uses: list[tuple[Path, int, Use]] = []
        self._assigned: set[Name] = set()

    def read(self, path: Path) -> Iterator[Finding]:
        contents, first = path.read_bytes(), int(path.suffix == ".ipynb")
        try:
            sources: Sequence[str | bytes] = _cells(contents) if first else [contents]
        except (ValueError, LookupError, TypeError, RecursionError):
            yield Finding(path, 0, "skipped", "it is no notebook of version 4")
            return
        trees: list[ast.AST] = []
        for cell, source in enumerate(sources, first):
            try:
                with warnings.catch_warnings():
                    warnings.simplefilter("ignore")
                    trees.append(ast.parse(source))
            except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
                line, reason = getattr(error, "lineno", 0) or 0, getattr(error, "msg", error)
                yield Finding(path, line, "skipped", f"it does not parse: {reason}", cell=cell)
                trees.append(ast.parse(""))
        if not _RELEVANT.search(contents):
            return
        names = Names(trees, verdicts.public_names)
        self._assigned |= names.assigned | set(filter(verdicts.is_missing, names.optional))
        self._uses += [(path, c + first, u) for c, u in names.uses if u.name[0] in verdicts.ROOTS]
        for cell, call in names.calls:
            for verdict in verdicts.judge_call(call):
                yield Finding(path, call.lineno, *verdict, cell=cell + first)

    def findings(self) -> Iterator[Finding]:
        for path, cell, use in self._uses:
            for verdict in verdicts.judge(use, self._assigned):
                yield Finding(path, use.line, *verdict, cell=cell)
