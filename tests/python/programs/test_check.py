"""python -m mxnet check. A line to be reported ends in a comment with words of the report."""

import json
import os
import re
import sys
from pathlib import Path

import pytest

import mxnet as mx
from mxnet.__main__ import main

PROGRAM = """\
import mxnet as mx, numpy as np
import horovod.mxnet as hvd  # lacking: horovod.mxnet
import mxnet.cython.ndarray  # lacking: mxnet.cython does not exist
from mxnet import gluon, nd as arrays
from mxnet.gluon.nn import Dense, Dence  # lacking: Did you mean Dense?
from mxnet.library import *
open("ran", "w")
load("extension.so")  # lacking: CustomOp
contrib = arrays.contrib
contrib.intgemm_maxabsolute(x).sum()  # lacking: intgemm_maxabsolute is not supported. Use
mx.kv.create("dist_async")  # lacking: dist_sync
model.fit(data, kvstore="dist_async")  # lacking: dist_sync
graph.optimize_for("TensorRT")  # lacking: TensorRT
mx.random.seed(np.asscalar)  # different: other numbers; lacking: numpy.asscalar is not in NumPy
mx.onnx.export_model(s, p, opset_version=11)  # lacking: not 11
mx.npx.set_np(dtype=True)  # lacking: float64
mx.io.CSVIter(data_csv="s3://bucket/x.csv")  # lacking: cannot open s3://bucket/x.csv
gluon.utils.split_data(x, 2, evenly=True)  # lacking: no argument 'evenly'
mx.nd.NDArray.mish  # lacking: act_type

class Net(gluon.HybridBlock):
    def hybrid_forward(self, F, x):
        return [F.contrib.nothing(y) for y in F.np.split(x, 2)]  # lacking: F.contrib.nothing
"""

SOUND = """\
import mxnet as mx
from mxnet import image, metric, nd
from . import gluon
try:
    from mxnet import eia
    mx.nd.newer()
except (ImportError, AttributeError):
    pass
eia.anything, gluon.anything, mx.added.later, mx.cpu().anything, mx.nd.relu.anything
mx.kv.create("dist_sync"), mx.nd.Convolution(x, cudnn_tune="off"), mx.np.ones(1, device=d)
mx.gluon.probability.Normal, mx.horovod.rank, mx.sym.Symbol.bind, mx.contrib.amp.scale_loss
if hasattr(mx, "other"):
    mx.other()
x = mx.nd.newest() if mx.__version__ > "2" else None
def score(metric, F):
    image = metric.anything(F.anything)
    return image.shape, lambda nd: nd.anything, [mx.anything for mx in metric]
class Holder:
    image = None
    image.anything
    def hybrid_forward(self, F, x):
        return F.zeros(1), F.var("x"), F.array([1]), image.imread
def change():
    global nd
    nd = 1
nd.anything
"""


@pytest.fixture
def check(tmp_path, monkeypatch, capsys):
    """Writes the files, and returns the status and the lines of the report."""
    monkeypatch.chdir(tmp_path)

    def check(files, path="."):
        for name, contents in files.items():
            Path(name).parent.mkdir(exist_ok=True)
            Path(name).write_bytes(contents if isinstance(contents, bytes) else contents.encode())
        monkeypatch.setattr(sys, "argv", ["mxnet", "check", path])
        with pytest.raises(SystemExit) as stopped:
            main()
        return stopped.value.code, capsys.readouterr().out.splitlines()

    return check


@pytest.mark.parametrize(("ending", "encoding"), [("\n", "utf-8"), ("\r\n", "utf-8-sig")])
def test_each_planted_use_is_found_on_its_line_and_nothing_runs(check, ending, encoding):
    status, lines = check({"my app/train.py": PROGRAM.replace("\n", ending).encode(encoding)})
    expected = [
        (number, *note.split(": ", 1))
        for number, line in enumerate(PROGRAM.splitlines(), 1)
        for note in filter(None, line.partition("  # ")[2].split("; "))
    ]
    assert (status, len(lines) - 1) == (1, len(expected)), lines
    for line, (number, kind, words) in zip(lines, expected, strict=False):
        assert line.startswith(f"my app/train.py:{number}: {kind}: ") and words in line
    assert not Path("ran").exists()


def test_shadowed_guarded_and_added_names_are_not_reported(check):
    files = {"a.py": SOUND, "b.py": "import mxnet\nmxnet.added = 1", "model.json": '{"nodes": []}'}
    files |= {"env/pyvenv.cfg": "", "env/x.py": PROGRAM, ".git/x.py": PROGRAM}
    files["requirements.txt"] = "mxnet>=1.7\nmxnet==1.9.1\n# mxnet-cu101\nkeras-mxnet==2.2\n"
    os.mkfifo("pipe.py")
    assert check(files) == (0, ["Read 3 files: 0 lacking, 0 different, 0 skipped."])


def test_a_file_that_does_not_parse_is_skipped_and_the_rest_is_read(check):
    files = {
        "a.py": "x = 1\nprint 'old'",
        "b.py": b"\xff\xfe\0",
        "c.py": "(" * 9999,
        "d.ipynb": "[]",
    }
    _, lines = check(files | {"e.py": "from mxnet import nothing"})
    assert [line.split(": ")[1] for line in lines[:-1]] == ["skipped"] * 4 + ["lacking"]
    assert lines[0].startswith("a.py:2: skipped: it does not parse")
    assert check({}, "absent")[0] == "error: there is no absent"


def test_notebooks_and_requirements(check):
    sources = "%matplotlib inline\n!ls\nimport mxnet as mx", "%%bash\nls -l |", "x = 1\nmx.nothing"
    cells = [{"cell_type": "code", "source": text.splitlines(True)} for text in sources]
    files = {"a.ipynb": json.dumps({"cells": cells}), "requirements.txt": "numpy\nmxnet-cu112>=1\n"}
    _, lines = check(files | {"setup.py": "setup(install_requires=['mxnet == 1.6.0'])"})
    places = [line.partition(": lacking")[0] for line in lines[:-1]]
    assert places == ["a.ipynb:cell 3:2", "requirements.txt:2", "setup.py:1"]


def test_checkpoints(check):
    graph = mx.sym.var("x").sin().cos().tan().tojson()
    mx.nd.save("whole.weights", {"w": mx.nd.ones(100)})
    files = {"good.json": graph, "short-0000.params": Path("whole.weights").read_bytes()[:-50]}
    files["bad-symbol.json"] = bad = graph.replace('"sin"', '"Mine"').replace(
        '"tan"', '"_TensorRT"'
    )
    files["own-symbol.json"] = graph.replace('"sin",', '"Custom", "attrs": {"op_type": "mine"},')
    _, lines = check(files)
    for line, name in zip(lines, ["Mine", "_TensorRT"], strict=False):
        number = bad[: bad.index(name)].count("\n") + 1
        assert line == f"bad-symbol.json:{number}: lacking: mxrt has no operator {name}"
    assert re.match("short-0000.params: lacking: .*short", lines[2])
    assert lines[3:] == ["Read 5 files: 3 lacking, 0 different, 0 skipped."]
