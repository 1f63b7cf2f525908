"""Gathers the pages, writes those of the reference, and has Sphinx build the site."""

import gc
import re
import shutil
import sys
from pathlib import Path

from sphinx.cmd.build import main as sphinx

from . import native, python

ROOT = Path(__file__).resolve().parents[2]
SOURCE, HTML = ROOT / "build/manual/source", ROOT / "build/manual/html"
# The README's sections whose links are the site's navigation.
LISTS = "Start here", "Manual", "Project"


def navigation(caption: str, pages: list[str]) -> str:
    return "\n".join(["", "```{toctree}", f":caption: {caption}", ":hidden:", *pages, "```", ""])


def front_page(reference: list[str]) -> str:
    text = (ROOT / "README.md").read_text()
    sections = dict(re.findall(r"^## (.*)\n((?s:.*?))(?=^## |\Z)", text, re.MULTILINE))
    for caption in LISTS:
        if caption == LISTS[-1]:
            text += navigation("Reference", reference)
        links = re.findall(r"^(?:\||-) \[(.*?)\]\((\S+\.md)\)", sections[caption], re.MULTILINE)
        text += navigation(caption, [f"{title} <{page}>" for title, page in links])
    return text


def main() -> int:
    shutil.rmtree(SOURCE.parent, ignore_errors=True)
    shutil.copytree(ROOT / "docs", SOURCE / "docs")
    for name in ("CONTRIBUTING.md", "CHANGELOG.md", "LICENSE"):
        shutil.copy(ROOT / name, SOURCE)
    (SOURCE / "index.md").write_text(
        front_page(["reference/python", "reference/c", "reference/cpp"])
    )
    (SOURCE / "reference").mkdir()
    for name, text in (python.pages() | native.pages(ROOT, SOURCE.parent / "xml")).items():
        (SOURCE / "reference" / f"{name}.rst").write_text(text)
    options = ["--conf-dir", str(Path(__file__).parent), "--fail-on-warning", "--quiet"]
    options += ["--doctree-dir", str(SOURCE.parent / "doctrees"), "--jobs", "auto"]
    gc.disable()  # the documents are kept anyway, and searching them takes a third of the time
    status = sphinx([*options, str(SOURCE), str(HTML)])
    if status == 0:
        print(f"Open {HTML / 'index.html'}")
    return status


sys.exit(main())
