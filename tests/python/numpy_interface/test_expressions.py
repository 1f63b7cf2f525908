"""Every operator of mx.np: eager, hybridized, differentiated, and in graphs that 1.9.1 saves."""

import json
from pathlib import Path

import numpy as np
import pytest
from expressions import OTHERS, SINCE_2_0, SMOOTH, SMOOTH_SINCE_2_0, evaluate, inputs_of, listed

import mxnet as mx
from mxnet import _core

EVERY = listed(SMOOTH + OTHERS + SMOOTH_SINCE_2_0 + SINCE_2_0)
# For arrays they give a tuple, whose length a symbol does not know.
EAGER_ONLY = {"np.nonzero(i)", "np.unravel_index(j, (2, 2))"}


class Expression(mx.gluon.HybridBlock):
    def __init__(self, text):
        super().__init__()
        self.text = text

    def hybrid_forward(self, F, *inputs):
        return evaluate(self.text, F.np, zip(inputs_of(self.text), inputs, strict=True))


def arrays_for(text, ctx=None):
    return [mx.np.array(values, ctx=ctx) for values in inputs_of(text).values()]


def assert_like_numpy(text, results):
    for ours, expected in zip(results, evaluate(text, np, inputs_of(text)), strict=True):
        assert isinstance(ours, mx.np.ndarray | bool)
        assert np.shape(ours) == np.shape(expected)
        assert (np.asarray(ours).dtype.kind == "b") == (np.asarray(expected).dtype.kind == "b")
        tolerance = 1e-9 if np.asarray(ours).dtype == np.float64 and text in SMOOTH else 1e-6
        np.testing.assert_allclose(np.asarray(ours), expected, tolerance, tolerance)


@pytest.mark.parametrize("text", EVERY)
def test_values_match_numpy(text):
    block = Expression(text)
    assert_like_numpy(text, block(*arrays_for(text)))
    block.hybridize(text not in EAGER_ONLY)
    assert_like_numpy(text, block(*arrays_for(text)))


@pytest.mark.parametrize("text", EVERY[::8])
def test_a_sample_on_a_gpu(text, gpu):
    with gpu:
        assert_like_numpy(text, Expression(text)(*arrays_for(text)))


@pytest.mark.parametrize("text", listed(SMOOTH + SMOOTH_SINCE_2_0))
def test_gradients_match_numpys_differences(text):
    random, inputs, arrays = np.random.default_rng(0), inputs_of(text), arrays_for(text)
    steps = {k: random.normal(size=x.shape) for k, x in inputs.items() if x.dtype.kind == "f"}
    for array in arrays:
        array.attach_grad()
    with mx.autograd.record():
        outputs = Expression(text)(*arrays)
    seeds = [random.normal(size=y.shape) for y in outputs]
    mx.autograd.backward(outputs, [mx.np.array(seed) for seed in seeds])

    def moved(by):
        near = inputs | {name: inputs[name] + by * step for name, step in steps.items()}
        return sum(np.vdot(*pair) for pair in zip(evaluate(text, np, near), seeds, strict=True))

    gradients = {name: x.grad.asnumpy() for name, x in zip(inputs, arrays, strict=True)}
    slope = sum(np.vdot(gradients[name], step) for name, step in steps.items())
    assert slope == pytest.approx((moved(1e-6) - moved(-1e-6)) / 2e-6, rel=1e-6, abs=1e-6)


def test_every_operator_is_reached():
    def operators_of(text):
        variables = {name: mx.sym.var(name).as_np_ndarray() for name in inputs_of(text)}
        graph = mx.sym.Group(evaluate(text, mx.sym.np, variables))
        return {node["op"] for node in json.loads(graph.tojson())["nodes"]}

    reached = set().union(*map(operators_of, set(EVERY) - EAGER_ONLY))
    elsewhere = "".join(path.read_text() for path in Path(__file__).parent.glob("test_*.py"))
    names = {operator.name for operator in _core.all_operators() if operator.name[:3] == "_np"}
    unused = {name for name in names - reached if name[5:].removesuffix("d") not in elsewhere}
    assert not unused


def test_graphs_that_the_wheel_saves_give_numpys_results(reference):
    source = """
        import json, sys
        sys.path.insert(0, sys.argv[1])
        import mxnet as mx
        from expressions import *
        mx.npx.set_np()
        graphs = {}
        for text in listed(SMOOTH + OTHERS):
            variables = {name: mx.sym.var(name).as_np_ndarray() for name in inputs_of(text)}
            try:
                heads = [head.as_nd_ndarray() for head in evaluate(text, mx.sym.np, variables)]
            except Exception:  # 1.9.1 has no symbolic form of it
                continue
            graphs[text] = mx.sym.Group(heads).tojson()
        print(json.dumps(graphs))
    """
    graphs = json.loads(reference(source, Path(__file__).parent))
    # Its Python operators are not ours to load.
    graphs = {text: graph for text, graph in graphs.items() if "_fallback" not in graph}
    assert len(graphs) > 0.85 * len(listed(SMOOTH + OTHERS))
    for text, graph in graphs.items():
        with mx.np_shape():
            symbol = mx.sym.load_json(graph)
        arrays = dict(zip(inputs_of(text), arrays_for(text), strict=True))
        results = mx.nd.CachedOp(symbol)(*(arrays[name] for name in symbol.list_inputs()))
        assert_like_numpy(text, results if isinstance(results, list) else [results])
