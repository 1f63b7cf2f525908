"""``python -m mxnet check``: what a project uses that mxrt lacks, or does differently."""

import argparse
import os
import sys
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from ..._text import printable
from ...base import MXNetError
from . import files, programs
from .findings import Finding

_OTHERS_FOLDERS = {"__pycache__", "node_modules", "site-packages"}


def _walk(root: Path, problems: list[OSError]) -> Iterator[Path]:
    """Leaves out hidden folders and environments, unless one is the root."""
    if not root.is_dir():
        yield root
    for folder, children, names in os.walk(root, onerror=problems.append) if root.is_dir() else ():
        children[:] = sorted(
            name
            for name in children
            if name[0] != "."
            and name not in _OTHERS_FOLDERS
            and not any(
                os.path.exists(f"{folder}/{name}/{x}") for x in ("pyvenv.cfg", "conda-meta")
            )
        )
        # A name that begins with "._" is what macOS adds to archives.
        yield from (Path(folder, name) for name in sorted(names) if not name.startswith("._"))


def _check(options: argparse.Namespace) -> None:
    roots = [path.expanduser() for path in options.paths]
    if missing := [str(path) for path in roots if not path.exists()]:
        raise MXNetError(f"there is no {', '.join(missing)}")
    problems: list[OSError] = []
    project, findings, count = programs.Project(), [], 0
    for path in dict.fromkeys(path for root in roots for path in _walk(root, problems)):
        try:
            readers = [files.reader_of(path)] if path.is_file() else []
            readers += [project.read] if readers and path.suffix in programs.SUFFIXES else []
            count += any(readers)
            findings += [finding for read in readers if read for finding in read(path)]
            if not any(readers) and path in roots:
                findings.append(Finding(path, 0, "skipped", "check does not read such files"))
        except OSError as error:
            problems.append(error)
    findings += project.findings()
    findings += [Finding(Path(e.filename or ""), 0, "skipped", str(e.strerror)) for e in problems]
    for finding in sorted(set(findings)):
        print(printable(finding))
    kinds = Counter(finding.kind for finding in set(findings))
    totals = ", ".join(f"{kinds[kind]} {kind}" for kind in ("lacking", "different", "skipped"))
    print(f"Read {count:,} file{'s' * (count != 1)}: {totals}.")
    sys.exit(1 if kinds["lacking"] else 0)


def add_to(commands: Any) -> None:
    parser = commands.add_parser(
        "check",
        help="list what a project uses that mxrt lacks or does differently",
        epilog="None of the project's code is run. The status is 1 if something is lacking.",
    )
    parser.add_argument("paths", nargs="+", type=Path, metavar="PATH", help="a folder or a file")
    parser.set_defaults(run=_check)
