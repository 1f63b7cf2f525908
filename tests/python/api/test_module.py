import logging

import numpy as np
import pytest
from side_by_side import assert_agree

import mxnet as mx

MODEL = """
import warnings; warnings.simplefilter("ignore")
S = mx.sym
def graph(x=None):
    x = S.FullyConnected(S.var("data") if x is None else x, num_hidden=4, name="a")
    x = S.tanh(S.BatchNorm(x, fix_gamma=False, name="n"))
    return S.SoftmaxOutput(S.FullyConnected(x, num_hidden=3, name="b"), name="softmax")
X, y = rng.randn(22, 5), rng.randint(3, size=22)
def batches(size=8): return mx.io.NDArrayIter(X, y, size)
def start(symbol=None, **shapes):
    symbol = graph() if symbol is None else symbol
    pairs = zip(symbol.list_arguments(), symbol.infer_shape(**(shapes or {"data": (8, 5)}))[0])
    return {n: draw(*s) for n, s in sorted(pairs) if n not in ("data", "softmax_label")}
SGD = {"learning_rate": 0.1, "momentum": 0.9, "wd": 0.01}
def note(title, module):
    for part in module.get_params():  # a_bias has no gradient but for rounding
        out.update({f"{title} {n}": a for n, a in part.items() if n != "a_bias"})
"""


def test_modules_train_score_and_predict_as_in_the_wheel(both, tmp_path):
    ours, theirs = both(
        MODEL
        + """
two = [mx.cpu(0), mx.cpu(1)]
for title, kvstore, options in [
    ("one", "local", {}), ("two", "local", {"context": two, "work_load_list": [3, 5]}),
    ("apart", None, {"context": two}), ("fixed", "device", {"fixed_param_names": ["a_weight"]})]:
    module = mx.mod.Module(graph(), **options)
    settings = dict(kvstore=kvstore, optimizer_params=SGD, allow_missing=True)
    module.fit(batches(), batches(), arg_params=start(), num_epoch=2, **settings)
    note(title, module)
    out[title] = module.predict(batches(6))
    out[title + " score"] = [float(v) for _, v in module.score(batches(), ["acc", "ce"])]
    module.save_checkpoint(sys.argv[1], 2, save_optimizer_states=True)
    module = mx.mod.Module.load(sys.argv[1], 2, True, **options)
    module.fit(batches(), begin_epoch=2, num_epoch=3, **settings)
    note(title + " resumed", module)

model = mx.model.FeedForward(graph(), num_epoch=3, epoch_size=2, arg_params=start(), **SGD)
model.fit(batches())
out["forerunner"], out["its score"] = model.predict(X).tolist(), float(model.score(batches()))

chain = mx.mod.SequentialModule()
chain.add(mx.mod.Module(S.FullyConnected(S.var("data"), num_hidden=3, name="c"), label_names=None))
loss = mx.mod.PythonLossModule(grad_func=lambda s, l: s.softmax() - l.one_hot(3))
chain.add(loss, take_labels=True, auto_wiring=True)
chain.fit(batches(), arg_params={"c_weight": draw(3, 5), "c_bias": draw(3)}, num_epoch=2)
note("chain", chain)

def generate(length):
    steps = S.Embedding(S.var("data"), input_dim=6, output_dim=3, name="e")
    steps = mx.rnn.LSTMCell(4).unroll(length, steps, merge_outputs=True)[0]
    scores = S.FullyConnected(S.reshape(steps, (-1, 4)), num_hidden=6, name="p")
    label = S.reshape(S.var("softmax_label"), (-1,))
    return S.SoftmaxOutput(scores, label, name="softmax"), ["data"], ["softmax_label"]
def batch(n):
    data, label = (mx.nd.array(rng.randint(6, size=(2, n))) for _ in range(2))
    shapes = [("data", (2, n))], [("softmax_label", (2, n))]
    return mx.io.DataBatch([data], [label], 0, None, n, *shapes)
buckets = mx.mod.BucketingModule(generate, 4, context=two)
buckets.bind(batch(4).provide_data, batch(4).provide_label)
buckets.set_params(start(generate(4)[0], data=(2, 4), softmax_label=(2, 4)), {})
buckets.init_optimizer(optimizer_params=SGD)
for n in (2, 4, 3, 2):
    buckets.forward_backward(batch(n)); buckets.update()
note("buckets", buckets)
buckets.save_checkpoint(sys.argv[1], 0)
buckets = mx.mod.BucketingModule.load(sys.argv[1], 0, generate, 4)
buckets.bind(batch(4).provide_data, batch(4).provide_label, for_training=False)
buckets.forward(batch(4))
out["buckets"] = buckets.get_outputs()[0]
""",
        tmp_path / "model",
    )
    assert_agree(ours, theirs)


def linear(**options):
    graph = mx.sym.FullyConnected(mx.sym.var("data"), num_hidden=1, no_bias=True, name="fc")
    module = mx.mod.Module(mx.sym.LinearRegressionOutput(graph, name="softmax"), **options)
    module.bind([("data", (2, 1))], [("softmax_label", (2, 1))])
    module.init_params(mx.init.One())
    return module


BATCH = mx.io.DataBatch([mx.nd.array([[1], [3]])], [mx.nd.zeros((2, 1))])


def test_parameters_that_are_set_later_reach_the_store():
    module = linear(context=[mx.cpu(0), mx.cpu(1)])
    module.init_optimizer(optimizer_params={"learning_rate": 0.125})
    module.set_params({"fc_weight": mx.nd.array([[8]])}, {})
    module.forward_backward(BATCH)
    module.update()
    assert module.get_params()[0]["fc_weight"].asscalar() == 8 - 0.125 * 8 * (1 + 9) / 2


def test_a_batch_that_would_change_a_parameter_s_shape_is_refused_and_nothing_is_lost():
    module = linear()
    with pytest.raises(mx.base.MXNetError, match=r"fc.*weight"):
        module.forward(mx.io.DataBatch([mx.nd.ones((2, 5))]))
    module.forward(BATCH)
    assert module.get_outputs()[0].asnumpy().tolist() == [[1], [3]]


def test_a_monitor_reports_matching_arrays_on_every_other_batch():
    module, monitor = linear(), mx.mon.Monitor(2, mx.nd.sum, "fc_(output|weight)", sort=True)
    module.install_monitor(monitor)
    reports = []
    for _ in range(3):
        monitor.tic()
        module.forward(BATCH)
        reports.append(monitor.toc())
    rows = [("fc_output", "4.0\t"), ("fc_weight", "1.0\t")]
    assert reports == [[(1, *row) for row in rows], [], [(3, *row) for row in rows]]


def test_callbacks_log_and_save_at_their_periods(tmp_path, caplog):
    caplog.set_level(logging.INFO)
    linear().fit(
        mx.io.NDArrayIter(np.ones((10, 1)), np.ones((10, 1)), 2),
        eval_metric="mse",
        num_epoch=3,
        batch_end_callback=mx.callback.Speedometer(2, 2),
        epoch_end_callback=mx.callback.do_checkpoint(tmp_path / "m", 2),
    )
    lines = [line.split("\t") for line in caplog.messages if line.startswith("Epoch[1] Batch")]
    assert [(line[0], line[2]) for line in lines] == [
        (f"Epoch[1] Batch [{span}]", "mse=0.000000") for span in ("0-2", "2-4")
    ]
    assert sorted(path.name for path in tmp_path.iterdir()) == ["m-0002.params", "m-symbol.json"]


def test_the_executor_manager_divides_a_batch():
    graph, data = linear().symbol, mx.io.NDArrayIter(np.array([[1], [3]]), np.zeros((2, 1)), 2)
    manager = mx.executor_manager.DataParallelExecutorManager(
        graph, [mx.cpu(0), mx.cpu(1)], data, graph.list_arguments(), ["fc_weight"], []
    )
    manager.set_params({"fc_weight": mx.nd.array([[2]])}, {})
    manager.load_data_batch(next(data))
    manager.forward(is_train=True)
    manager.backward()
    assert [grad.asscalar() for grad in manager.grad_arrays[0]] == [2, 18]


def test_backward_after_an_update_repeats_the_pass_but_not_its_statistics():
    x = mx.sym.BatchNorm(mx.sym.var("data"), momentum=0.5, eps=0, fix_gamma=False, name="n")
    module = mx.mod.Module(mx.sym.square(x), label_names=None)
    module.bind([("data", (2, 1))])
    module.init_params()
    module.init_optimizer(optimizer_params={"learning_rate": 0.125, "rescale_grad": 1})
    module.forward(mx.io.DataBatch([mx.nd.array([[3], [5]])]))
    for gamma in 0.5, 0.25:  # the outputs add up to 2 gamma^2
        module.backward([mx.nd.ones((2, 1))])
        module.update()
        weights, statistics = module.get_params()
        assert (weights["n_gamma"].asscalar(), statistics["n_moving_mean"].asscalar()) == (gamma, 2)
