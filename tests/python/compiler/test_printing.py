"""MXRT_PRINT."""

import os
import re
import subprocess
import sys
from pathlib import Path

MANUAL = (Path(__file__).resolve().parents[3] / "docs/architecture.md").read_text()
PROGRAM, GRAPH, PLAN = re.findall(
    r"```\w*\n(.*?)```", MANUAL.split("## From a call")[1], re.DOTALL
)[:3]


def printed(wish, source=PROGRAM):
    env = os.environ | {"MXRT_PRINT": wish}
    return subprocess.run(
        [sys.executable, "-c", source], env=env, text=True, capture_output=True
    ).stderr


def test_the_manual_shows_the_plan_that_is_printed():
    text = printed("plans")
    assert text.endswith(PLAN)
    assert "after '" not in text


def test_passes_print_each_graph_that_they_change():
    text = printed("passes")
    assert GRAPH in text
    assert text.endswith(PLAN)
    assert "after 'lower', the graph of" in text
    assert "after 'pool first'" not in text


def test_a_backward_plan_names_the_layers_of_the_forward_one():
    source = """if True:
        import mxnet as mx
        net = mx.sym.RNN(mx.sym.var("x"), mode="gru", state_size=2, num_layers=1, name="memory")
        executor = net.tanh(name="squash").simple_bind(mx.cpu(), x=(3, 1, 2))
        executor.forward(True)
        executor.backward()
    """
    backward = printed("plans", source).split("plan for the gradient of the graph of 'squash'")[1]
    assert "  recurrence gradient gru  # memory\n" in backward
    assert re.search(r"loop of .*multiply.*  # squash\n", backward)


def test_nothing_is_printed_unasked_and_a_mistake_is_named():
    assert printed("") == ""
    assert "MXRT_PRINT must be 'plans' or 'passes', not '1'" in printed("1")
