"""The MXNet code of Dive into Deep Learning, from the checkout that MXRT_D2L_CHECKOUT names.

The book's package needs IPython and pandas.
"""

import os
from pathlib import Path

import pytest

CHAPTERS = {
    "preliminaries": "ndarray pandas linear-algebra calculus autograd probability lookup-api",
    "linear-regression": """linear-regression oo-design synthetic-regression-data
        linear-regression-scratch linear-regression-concise weight-decay""",
    "builders-guide": """model-construction parameters init-param lazy-init custom-layer
        read-write use-gpu""",
    "computational-performance": "hybridize",
    "attention-mechanisms-and-transformers": """queries-keys-values attention-pooling
        attention-scoring-functions multihead-attention self-attention-and-positional-encoding""",
    "generative-adversarial-networks": "gan",
}
# A cell is for the frameworks that its first line lists, or else for all.
NOTEBOOK = r"""
    import re, sys, types
    from IPython.core.interactiveshell import InteractiveShell
    shell = InteractiveShell.instance()
    shell.user_ns["tab"] = types.SimpleNamespace(selected=lambda *names: "mxnet" in str(names))
    page = open(sys.argv[1]).read()
    cells = re.findall(r"^```{\.python \.input.*?\n(.*?)^```", page, re.M | re.S)
    ran = 0
    for cell in cells:
        if tab := re.search(r"(?:%%|#@)tab (.*)\n", cell):
            cell = cell[tab.end():] if re.search("mxnet|all", tab[1]) else ""
        if cell and "d2lbook" not in cell:
            shell.run_cell(cell.replace("%matplotlib inline", "")).raise_error()
            ran += 1
    print("cells:", ran)
"""


@pytest.mark.parametrize(
    "page", [f"{chapter}/{page}" for chapter, pages in CHAPTERS.items() for page in pages.split()]
)
def test_a_section_runs_unmodified(page, fresh_process, tmp_path, monkeypatch):
    checkout = os.environ.get("MXRT_D2L_CHECKOUT") or pytest.skip("MXRT_D2L_CHECKOUT is not set")
    path = Path(checkout, f"chapter_{page}.md").resolve()
    (tmp_path / "notebook").mkdir()  # one section writes to ../data
    monkeypatch.chdir(tmp_path / "notebook")
    output = fresh_process(NOTEBOOK, path, PYTHONPATH=str(path.parents[1]), MPLBACKEND="agg")
    assert int(output.rpartition("cells:")[2]) > 0
