import json
import textwrap

import numpy as np
import pytest
from numpy.testing import assert_allclose

import mxnet as mx
from mxnet import autograd, nd, sym

# As text, since the wheel runs them too.
PROGRAMS = """
    def running_products(F, x, k):
        scale = k * 2
        step = lambda row, states: (row * states[0], [states[0] * row * scale])
        outputs, (last,) = F.contrib.foreach(step, x, [F.ones_like(k)])
        return F.concat(outputs, F.expand_dims(last, 0), dim=0)

    def doubling(F, x, k):
        step = lambda value: (value * k, [value * 2])
        small = lambda value: F.sum(value) < 20
        return F.contrib.while_loop(small, step, [F.max(x, axis=0)], max_iterations=4)[0]

    def branches(F, x, k):
        choose = lambda row: F.contrib.cond(F.sum(row) > 4, lambda: row * k, lambda: -row)
        return F.contrib.foreach(lambda row, none: (choose(row), none), x, [])[0]
"""
exec(textwrap.dedent(PROGRAMS))
X, K = np.array([[1.0, 2], [3, 4]]), np.array([0.5, 3])
EXPECTED = {
    "running_products": lambda x, k: [x[0], x.prod(0) * 2 * k, x.prod(0) * 4 * k * k],
    "doubling": lambda x, k: [x[1] * k, 2 * x[1] * k, [0, 0], [0, 0]],
    "branches": lambda x, k: [-x[0], x[1] * k],
}


def slopes(function, at):
    steps = 1e-6 * np.eye(at.size).reshape(-1, *at.shape)
    return (
        np.reshape([np.sum(function(at + s)) - np.sum(function(at - s)) for s in steps], at.shape)
        / 2e-6
    )


@pytest.mark.parametrize("hybridized", [False, True])
@pytest.mark.parametrize("name", EXPECTED)
def test_values_and_gradients(name, hybridized, ctx):
    block = mx.gluon.nn.HybridLambda(globals()[name])
    block.hybridize(hybridized)
    x, k = nd.array(X, ctx), nd.array(K, ctx)
    x.attach_grad()
    k.attach_grad()
    with autograd.record():
        y = block(x, k)
    y.backward()
    expected = EXPECTED[name]
    assert_allclose(y.asnumpy(), expected(X, K))
    assert_allclose(x.grad.asnumpy(), slopes(lambda x: expected(x, K), X), 1e-6, 1e-6)
    assert_allclose(k.grad.asnumpy(), slopes(lambda k: expected(X, k), K), 1e-6, 1e-6)


def test_saved_graphs_pass_both_ways(reference, tmp_path):
    x, k = sym.var("x"), sym.var("k")
    graph = sym.Group([globals()[name](sym, x, k) for name in EXPECTED])
    graph.save(tmp_path / "ours.json")
    source = f"""{PROGRAMS}
    import json, sys, mxnet as mx
    x, k = mx.sym.var("x"), mx.sym.var("k")
    theirs = mx.sym.Group([f(mx.sym, x, k) for f in (running_products, doubling, branches)])
    theirs.save(sys.argv[1] + "/theirs.json")
    ours = mx.sym.load(sys.argv[1] + "/ours.json")
    # The wheel loads a cond inside a foreach, but cannot run even its own.
    loops = mx.sym.Group([ours[0], ours[1]])
    outputs = loops.eval(x=mx.nd.array({X.tolist()}), k=mx.nd.array({K.tolist()}))
    print(json.dumps([y.asnumpy()[:2].tolist() for y in outputs]))
    """
    on_the_wheel = json.loads(reference(source, tmp_path))
    loaded = sym.load(tmp_path / "theirs.json")
    assert loaded.infer_shape(x=(2, 2), k=(2,))[1] == [(3, 2), (4, 2), (2, 2)]
    here = loaded.eval(x=nd.array(X), k=nd.array(K))
    for expected, ours in zip(EXPECTED.values(), here, strict=True):
        assert_allclose(ours.asnumpy(), expected(X, K))
    for expected, theirs in zip(list(EXPECTED.values())[:2], on_the_wheel, strict=True):
        assert_allclose(theirs, expected(X, K)[:2])


def test_a_branch_not_taken_gets_a_zero_gradient():
    a, b = sym.var("a"), sym.var("b")
    executor = sym.contrib.cond(a > 0, lambda: b * 3, lambda: a * 2).simple_bind(
        mx.cpu(), a=(1,), b=(1,)
    )
    for value, expected in [(1, [0, 3]), (-1, [2, 0])]:
        executor.forward(True, a=nd.array([value]))
        executor.backward()
        assert [executor.grad_dict[name].asscalar() for name in "ab"] == expected


def test_an_executors_output_follows_a_mask():
    masked = sym.contrib.boolean_mask(sym.var("x") * 2, sym.var("mask")) + 1
    executor = masked.simple_bind(mx.cpu(), x=(3,))
    for mask, expected in [([1, 0, 1], [3, 7]), ([0, 1, 0], [5])]:
        (y,) = executor.forward(x=nd.array([1, 2, 3]), mask=nd.array(mask))
        assert y.asnumpy().tolist() == expected


@pytest.mark.parametrize(
    ("attribute", "value"),
    [("in_data_locs", "[7]"), ("num_outputs", "5"), ("num_args", "9"), ("num_out_data", "-1")],
)
def test_attributes_that_contradict_the_subgraph_are_refused(attribute, value):
    outputs, _ = sym.contrib.foreach(lambda x, s: (x + s, s), sym.var("x"), sym.var("s"))
    graph = json.loads(outputs.tojson())
    graph["nodes"][-1]["attrs"][attribute] = value
    with pytest.raises(mx.MXNetError, match="_foreach"):
        sym.load_json(json.dumps(graph))
