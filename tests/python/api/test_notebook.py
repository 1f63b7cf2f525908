"""What a notebook shows."""

from xml.etree import ElementTree

import numpy as np
import pytest
from jupyter_client.manager import run_kernel

import mxnet as mx
from mxnet import nd
from mxnet.gluon import nn

GAP = "\N{HORIZONTAL ELLIPSIS}"


def shown(thing):
    """The caption, and the rows with the heading first."""
    page = ElementTree.fromstring(thing if isinstance(thing, str) else thing._repr_html_())
    return page.findtext("code"), [[cell.text for cell in row] for row in page.iter("tr")]


def test_a_large_array_shows_its_corners(ctx):
    caption, rows = shown(nd.arange(6000, ctx=ctx).reshape(2, 30, 100))
    assert caption == f"NDArray (2, 30, 100) float32 on {ctx}"
    assert len(rows) == 12 and rows[0][5:8] == ["4", GAP, "95"] and rows[6] == [GAP]
    assert rows[1][:3] == ["[0, 0]", "0", "1"] and rows[-1][::11] == ["[1, 29]", "5999"]


def test_arrays_of_other_kinds():
    assert shown(mx.np.array([True, False], "bool"))[1][1] == [None, "True", "False"]
    assert shown(nd.array([2**40, 1], dtype="int64"))[1][1][1] == str(2**40)
    assert shown(nd.array([0.5, np.nan]).astype("bfloat16"))[1][1][1:] == ["0.5", "nan"]
    assert "3 stored values" in nd.eye(3).tostype("csr")._repr_html_()
    assert mx.np.array(1)._repr_html_() is None and mx.np.ones((0, 2))._repr_html_() is None


def test_a_block_counts_shared_parameters_once_and_unknown_ones_not_at_all():
    net = nn.HybridSequential()
    net.add(first := nn.Dense(3), nn.Dense(3, params=first.params), nn.Flatten())
    assert shown(net)[0] == "HybridSequential: ? parameters"
    net.initialize()
    net(nd.ones((1, 3)))
    caption, rows = shown(net)
    assert caption == "HybridSequential: 12 parameters"
    assert rows[1:] == [["0", repr(first), "12"], ["1", repr(first), "12"], ["2", "Flatten", None]]


def test_a_long_symbol_is_shortened_and_its_names_stay_text():
    graph = mx.sym.FullyConnected(mx.sym.var("<b>&"), num_hidden=2, no_bias=True, name="fc")
    for _ in range(500):
        graph = graph.relu()
    caption, rows = shown(graph)
    assert caption.endswith("501 operators") and len(rows) == 42
    assert rows[1][:3] == ["fc", "FullyConnected", "<b>&, fc_weight"]


CELL = """
import mxnet as mx
from mxnet.notebook.callback import LiveLearningCurve
graph = mx.sym.LinearRegressionOutput(mx.sym.var("data") + mx.sym.var("bias"), name="softmax")
display(mx.nd.eye(2), mx.gluon.nn.Dense(2, in_units=3), graph)
batches = mx.io.NDArrayIter(mx.nd.zeros((2, 1)), mx.nd.ones((2, 1)), 2)
chart = LiveLearningCurve("mae", frequent=1)
mx.mod.Module(graph).fit(batches, batches, "mae", num_epoch=2, **chart.callback_args())
assert [len(chart.lines[n]) for n in ("training", "validation")] == [2, 2]
assert chart.lines["training"][0][1] == 1
"""


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_in_a_real_kernel(tmp_path):
    messages = []
    with run_kernel(cwd=tmp_path) as kernel:
        reply = kernel.execute_interactive(CELL, output_hook=messages.append, timeout=120)
    assert reply["content"]["status"] == "ok", reply["content"]
    outputs = [each["content"]["data"] for each in messages if "display_data" in each["msg_type"]]
    assert shown(outputs[0]["text/html"])[1][1:] == [["[0]", "1", "0"], ["[1]", "0", "1"]]
    assert shown(outputs[1]["text/html"])[0].endswith("8 parameters")
    assert shown(outputs[2]["text/html"])[1][-1][1] == "LinearRegressionOutput"
    assert len(outputs) == 6 and "validation" in outputs[-1]["image/svg+xml"]
