"""Files and pickles that other releases of MXNet wrote."""

import copyreg
import io
import json
import os
import pickle
import threading
from types import SimpleNamespace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import mxnet as mx
from mxnet import autograd, gluon, nd, sym
from mxnet.gluon import nn


@pytest.fixture(autouse=True)
def in_a_new_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


PICKLED_BY_THE_WHEEL = """
import pickle, sys
import numpy as np, mxnet as mx
from mxnet.gluon import nn, rnn, model_zoo
def chain():
    net = nn.HybridSequential()
    net.add(nn.Conv1D(2, 3), nn.BatchNorm(), nn.MaxPool1D(), nn.Dense(2, activation="tanh"))
    return net
x = np.random.rand(3, 4, 6).astype("float32")
blocks = []
for make in chain, lambda: rnn.LSTM(3, bidirectional=True), lambda: rnn.GRUCell(3):
    net = make()
    net.initialize(mx.init.Normal(1))
    unused = pickle.dumps(net)
    y = mx.nd.array(x)
    y = net.unroll(4, y, merge_outputs=True)[0] if hasattr(net, "unroll") else net(y)
    blocks.append((unused, pickle.dumps(net), y.asnumpy().tolist()))
graph = pickle.dumps(mx.sym.var("x") * 2 + 1)
pickle.dump((x.tolist(), blocks, graph), open(sys.argv[1], "wb"))
"""


def test_blocks_and_symbols_pickled_by_the_wheel(reference, tmp_path):
    reference(PICKLED_BY_THE_WHEEL, tmp_path / "all")
    x, blocks, graph = pickle.loads((tmp_path / "all").read_bytes())
    assert pickle.loads(graph).eval(x=nd.array([3]))[0].asscalar() == 7

    def run(net):
        if hasattr(net, "unroll"):
            return net.unroll(4, nd.array(x), merge_outputs=True)[0].asnumpy()
        return net(nd.array(x)).asnumpy()

    for unused, used, expected in blocks:
        assert run(pickle.loads(unused)).shape == np.shape(expected)
        net = pickle.loads(used)
        assert_allclose(run(net), expected, atol=1e-5)
        net.hybridize()
        assert_allclose(run(net), expected, atol=1e-5)


def test_the_wheel_loads_our_pickled_symbol(reference, tmp_path):
    (tmp_path / "graph").write_bytes(pickle.dumps(sym.var("x") * 2 + 1))
    source = """
        import pickle, sys, mxnet as mx
        print(pickle.load(open(sys.argv[1], "rb")).eval(x=mx.nd.array([3]))[0].asscalar())
    """
    assert float(reference(source, tmp_path / "graph")) == 7


def as_pickled_by_1_4(states, optimizer):
    """That release had fewer settings, and left `param_dict` out."""
    later = {"allow_np_array", "_all_index_update_counts", "param_dict"}

    class Pickler(pickle.Pickler):
        def reducer_override(self, value):
            if value is not optimizer:
                return NotImplemented
            state = {name: item for name, item in vars(value).items() if name not in later}
            return copyreg.__newobj__, (type(value),), state

    Pickler(file := io.BytesIO(), 2).dump((states, optimizer))
    return file.getvalue()


def step(net, trainer, ctx=None):
    with autograd.record():
        loss = net(nd.ones((1, 1), ctx))
    loss.backward()
    trainer.step(1)


@pytest.mark.parametrize(
    ("name", "states", "steps"),
    [
        ("sgd", [-2, -4], [0.5 * -2 - 0.1, 0.5 * -4 - 0.1]),
        # Its state was a sum of gradients, and its step -lr * (momentum * new sum + gradient).
        ("nag", [2, 4], [-0.1 * (0.5 * 2 + 1), -0.1 * (0.5 * 3 + 1)]),
    ],
)
def test_states_of_1_4_are_numbered_in_the_order_of_construction(name, states, steps, tmp_path):
    optimizer = mx.optimizer.create(name, learning_rate=0.1, momentum=0.5)
    saved = {0: nd.array([[states[0]]]), 1: nd.array([states[1]])}
    (tmp_path / "old.states").write_bytes(as_pickled_by_1_4(saved, optimizer))
    net = nn.Dense(1, in_units=1)
    net.initialize(mx.init.Zero())
    trainer = gluon.Trainer(net.collect_params(), name)
    trainer.load_states("old.states")
    step(net, trainer)
    assert_allclose([net.weight.data().asscalar(), net.bias.data().asscalar()], steps, rtol=1e-6)


def test_the_count_of_updates_goes_on_on_another_device():
    def train(ctx, states=None):
        net = nn.Dense(1, in_units=1)
        net.initialize(ctx=ctx)
        schedule = mx.lr_scheduler.MultiFactorScheduler([4], 0.5, base_lr=1)
        trainer = gluon.Trainer(net.collect_params(), "sgd", {"lr_scheduler": schedule})
        if states:
            trainer.load_states(states)
        for _ in range(3):
            step(net, trainer, ctx)
        return trainer

    for first, second in [(1, 0), (0, 1)]:
        train(mx.cpu(first)).save_states("t.states")
        resumed = train(mx.cpu(second), "t.states")
        assert (resumed.optimizer.num_update, resumed.learning_rate) == (6, 0.5)


def test_parameters_in_numpys_archive():
    with open("m.params", "wb") as file:
        np.savez(file, weight=np.array([[2, 3]], ">f4", order="F"), bias=np.ones(1, "float32"))
    net = nn.Dense(1)
    net.load_parameters(f"file://{os.getcwd()}/m.params")
    assert net(nd.array([[1, 10]])).asscalar() == 33


@pytest.mark.parametrize("scheme", ["s3", "hdfs"])
def test_a_remote_name_is_refused_by_its_scheme(scheme):
    name = f"{scheme}://bucket/m.params"
    for use in nd.load, sym.load, lambda name: nd.save(name, nd.ones(1)):
        with pytest.raises(mx.MXNetError, match=f"{scheme}:// are not supported.*local copy"):
            use(name)
    assert os.listdir() == []


def test_a_sparse_array_in_an_archive_is_a_folder():
    parts = {"data": [7.0], "indices": [2], "indptr": [0, 0, 1], "shape": [2, 3], "format": "csr"}
    np.savez(file := io.BytesIO(), **{f"m/{name}": value for name, value in parts.items()})
    (name, matrix), *others = nd.load_frombuffer(file.getvalue()).items()
    assert (name, matrix.stype, others) == ("m", "csr", [])
    assert_array_equal(matrix.asnumpy(), [[0, 0, 0], [0, 0, 7]])


@pytest.mark.parametrize(
    ("values", "keep", "cause"),
    [
        (np.array([{}]), None, "Object arrays"),
        (np.ones(9), 150, "cut short"),
        (["a"], None, "dtype"),
    ],
)
def test_a_bad_archive_is_refused_and_left_alone(values, keep, cause, tmp_path):
    np.savez(file := io.BytesIO(), w=values)
    (path := tmp_path / "m.params").write_bytes(contents := file.getvalue()[:keep])
    with pytest.raises(mx.MXNetError, match=f"m.params.*{cause}"):
        nd.load(path)
    assert path.read_bytes() == contents


@pytest.mark.parametrize("saved_in_numpy_mode", [False, True])
def test_a_file_loads_in_the_other_shape_mode_also_from_a_pipe(saved_in_numpy_mode, tmp_path):
    with mx.np_shape(saved_in_numpy_mode):
        nd.save("m.params", {"w": nd.array([1, 2])})
    os.mkfifo(pipe := tmp_path / "pipe")
    contents = (tmp_path / "m.params").read_bytes()
    threading.Thread(target=pipe.write_bytes, args=[contents], daemon=True).start()
    with mx.np_shape(not saved_in_numpy_mode):
        assert_array_equal(nd.load(pipe)["w"].asnumpy(), [1, 2])


FUSED_BY_THE_WHEEL = """
import sys, mxnet as mx
x = mx.sym.var("x")
conv = lambda x, name: mx.sym.Convolution(x, kernel=(1, 1), num_filter=2, name=name)
first = mx.sym.relu(mx.sym.BatchNorm(conv(x, "a"), name="bn"))
graph = mx.sym.FullyConnected(mx.sym.tanh(first) + conv(first, "b"), num_hidden=2, name="fc")
graph.save(sys.argv[1] + "/plain.json")
graph.optimize_for("MKLDNN").save(sys.argv[1] + "/fused.json")
"""


def test_a_graph_saved_after_fusion_computes_what_the_plain_one_does(reference, tmp_path):
    reference(FUSED_BY_THE_WHEEL, tmp_path)
    assert "_sg_mkldnn_conv" in (tmp_path / "fused.json").read_text()
    plain, fused = sym.load("plain.json"), sym.load("fused.json")
    arguments, _, states = plain.infer_shape(x=(1, 2, 3, 3))
    names = plain.list_arguments() + plain.list_auxiliary_states()
    values = {n: nd.random.uniform(shape=s) for n, s in zip(names, arguments + states, strict=True)}
    assert fused.list_auxiliary_states() == plain.list_auxiliary_states()
    assert_allclose(fused.eval(**values)[0].asnumpy(), plain.eval(**values)[0].asnumpy(), rtol=1e-6)


def save_graph_of_2016(features):
    def node(op, name, inputs=(), **param):
        return {"op": op, "name": name, "param": param, "inputs": [[i, 0] for i in inputs]}

    nodes = [
        node("null", "data"),
        node("Pooling", "pool", [0], kernel="(3,3)", stride="(2,2)", pool_type="max"),
        node("null", "fc_weight"),
        node("FullyConnected", "fc", [1, 2], num_hidden="1", no_bias="True"),
    ]
    with open("old-symbol.json", "w") as file:
        json.dump({"nodes": nodes, "heads": [[3, 0]]}, file)
    nd.save("old-0000.params", {"arg:fc_weight": nd.ones((1, features))})


@pytest.mark.parametrize(("features", "total"), [(1, 10), (4, 10 + 11 + 14 + 15)])
def test_old_pooling_rounds_the_way_that_the_weights_fit(features, total):
    save_graph_of_2016(features)
    x = nd.arange(16).reshape(1, 1, 4, 4)
    block = gluon.SymbolBlock.imports("old-symbol.json", "data", "old-0000.params")
    assert block(x).asscalar() == total
    module = mx.mod.Module.load("old", 0, label_names=None)
    module.bind([("data", x.shape)], for_training=False)
    assert module.predict(x).asscalar() == total
    weight = nd.ones((1, features))
    for allow_missing in False, True:
        module = mx.mod.Module(sym.load("old-symbol.json"), label_names=None)
        module.bind([("data", x.shape)], for_training=False)
        module.set_params({"fc_weight": weight}, {}, allow_missing)
        assert module.predict(x).asscalar() == total
    assert sym.load("old-symbol.json").eval(data=x, fc_weight=weight)[0].asscalar() == total


def test_parallel_branches_pickled_by_1_0():
    from mxnet.gluon.model_zoo.custom_layers import HybridConcurrent, Identity

    state = vars(gluon.nn.HybridSequential()) | {"concat_dim": 0, "_children": [Identity()] * 2}
    state["_scope"] = SimpleNamespace(_block=None, _counter={})
    (block := HybridConcurrent.__new__(HybridConcurrent)).__setstate__(state)
    assert block(nd.ones((1, 3))).shape == (2, 3)


def test_a_wrong_input_name_is_named():
    save_graph_of_2016(1)
    with pytest.raises(ValueError, match=r"no input 'picture'.*'data'"):
        gluon.SymbolBlock.imports("old-symbol.json", "picture", "old-0000.params")
