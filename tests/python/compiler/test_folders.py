"""Which folder of src may include which, as docs/architecture.md lists them."""

import re
from pathlib import Path

ROOT = Path(__file__).resolve().parents[3]
SOURCES = [
    path
    for folder in ("src", "python/bindings")
    for path in (ROOT / folder).rglob("*")
    if path.suffix in (".h", ".cc")
]


def includes(path):
    return re.findall(r'^#include "(\w+/[^"]+)"', path.read_text(), re.MULTILINE)


def reachable():
    """For each folder, those that its row names, and theirs in turn."""
    table = (ROOT / "docs/architecture.md").read_text()
    allowed = {}
    for folder, named in re.findall(r"^\| `src/(\w+)` \|.*\| ([\w, ]+) \|$", table, re.MULTILINE):
        direct = [] if named == "nothing" else named.split(", ")
        allowed[folder] = {folder}.union(*(allowed[name] for name in direct))
    return allowed


def test_a_folder_includes_only_what_the_manual_allows():
    allowed = reachable()
    assert allowed.keys() == {folder.name for folder in (ROOT / "src").iterdir()}
    strays = [
        (str(path), header)
        for folder in allowed
        for path in SOURCES
        if path.is_relative_to(ROOT / "src" / folder)
        for header in includes(path)
        if header.split("/")[0] in allowed.keys() - allowed[folder]
    ]
    assert strays == []


def test_only_the_registry_knows_of_cuda():
    knowing = {
        str(path.relative_to(ROOT))
        for path in SOURCES
        if not path.is_relative_to(ROOT / "src/backend/cuda")
        and re.search(r"backend/cuda|\bcuda::|\b(cu|nccl)[A-Z]\w+\(", path.read_text())
    }
    assert knowing == {"src/backend/registry.cc"}


def test_the_cuda_back_end_needs_nothing_of_the_cpus():
    cuda = [path for path in SOURCES if path.is_relative_to(ROOT / "src/backend/cuda")]
    headers = {header for path in cuda for header in includes(path)}
    assert "backend/registry.h" in headers
    assert [header for header in headers if header.startswith("backend/cpu")] == []
