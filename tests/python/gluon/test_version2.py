"""Programs in the style of MXNet 2.0."""

import copy
import json
import pickle
import random
from pathlib import Path

import numpy
import pytest
import version2_models as models
from numpy.testing import assert_allclose, assert_array_equal

import mxnet as mx
from mxnet import autograd, gluon, np, npx
from mxnet.gluon import nn

pytestmark = pytest.mark.filterwarnings("error")


@pytest.fixture(autouse=True)
def numpy_mode_in_a_new_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    npx.set_np()
    yield
    npx.reset_np()


class Function(nn.HybridBlock):
    def __init__(self, function):
        super().__init__()
        self.function, self.calls = function, []
        self.gain = gluon.Parameter(shape=(1,), init=mx.init.Constant(2))

    def forward(self, x):
        self.calls.append(1)
        return self.function(self, x * self.gain.data())


def hybridized(net):
    net.initialize()
    net.hybridize()
    return net


def ramp(*shape):
    return numpy.arange(numpy.prod(shape), dtype="float32").reshape(shape)


@pytest.mark.parametrize("name", ["convolutional", "transformer"])
def test_a_network_trains_alike_eagerly_and_hybridized_and_reloads(name):
    net, x, labels = models.example(name)
    net.initialize(mx.init.Xavier(), device=mx.cpu())
    net(x)
    net.save_parameters("start.params")
    eager = models.train(net, x, labels)
    twin = models.example(name)[0]
    twin.load_parameters("start.params", device=mx.cpu())
    twin.hybridize()
    assert_allclose(models.train(twin, x, labels), eager, atol=1e-4)
    graph, values = twin.export("m")
    reloaded = gluon.SymbolBlock.imports(graph, ["data"], values, device=mx.cpu())
    assert_allclose(reloaded(x).asnumpy().ravel(), eager[3:], atol=1e-4)
    net.load_parameters(values)


TRAINED_BY_2_0 = """
import json, os, sys
sys.path.insert(0, sys.argv[1])
import mxnet as mx, version2_models as models
net, x, labels = models.example(sys.argv[2])
net.initialize(mx.init.Xavier())
net.hybridize()
net(x)
net.save_parameters("start.params")
results = models.train(net, x, labels)
net.export("theirs")
print(json.dumps(results))
"""


@pytest.mark.parametrize("name", ["convolutional", "transformer"])
def test_a_network_trains_as_in_2_0_and_its_export_loads(name, reference2):
    theirs = json.loads(reference2(TRAINED_BY_2_0, Path(__file__).parent, name))
    net, x, labels = models.example(name)
    net.load_parameters("start.params")
    net.hybridize()
    assert_allclose(models.train(net, x, labels), theirs, atol=1e-4)
    exported = gluon.SymbolBlock.imports("theirs-symbol.json", "data", "theirs-0000.params")
    assert_allclose(exported(x).asnumpy().ravel(), theirs[3:], atol=1e-4)


def add_through_another_name(_, x):
    y = x
    y += 1
    return x


def running_sums(_, x):
    sums, total = npx.foreach(
        lambda row, s: ((s + row) * len(row), s + row), x, np.zeros_like(x[0])
    )
    return sums + total


def doubled_thrice(block, x):
    def step(count, y):
        return [], [count + 1, y * block.gain.data()]

    return npx.while_loop(lambda count, y: count < 3, step, [np.zeros(()), x], 5)[1][1]


def branched(x):
    return -x if x.sum() > 50 else x * x


def scaled_rows(block, x):
    first, second = x
    assert isinstance(x, np.ndarray) and x.dtype == numpy.float32 and x.device == mx.cpu()
    return (first + second) * len(x) + np.array([10.0])


@pytest.mark.parametrize(
    ("function", "expected"),
    [
        (lambda _, x: x.reshape(x.shape[1], -1), lambda x: x.reshape(x.shape[1], -1)),
        (scaled_rows, lambda x: x.sum(0) * 2 + 10),
        (add_through_another_name, lambda x: x + 1),
        (lambda _, x: x[[1, -2]][:, np.arange(1, dtype="int32")], lambda x: x[[1, -2]][:, :1]),
        (lambda _, x: x[np.arange(2, dtype="int32"), [1, 0]], lambda x: x[[0, 1], [1, 0]]),
        (
            lambda _, x: np.cross(x, x[::-1] + 1, axis=0),
            lambda x: x[0] * (x[0] + 1) - x[1] * (x[1] + 1),
        ),
        (running_sums, lambda x: x.cumsum(0) * x.shape[1] + x.sum(0)),
        (doubled_thrice, lambda x: x * 8),
        (lambda _, x: npx.cond(lambda a: a.sum() > 50, np.negative, np.square, [x]), branched),
        (lambda _, x: np.kron(x, x[0]), lambda x: numpy.kron(x, x[0])),
        (
            lambda _, x: np.cross(x[:, :3], x[::-1, 1:3]),
            lambda x: numpy.cross(x[:, :3], numpy.pad(x[::-1, 1:3], ((0, 0), (0, 1)))),
        ),
    ],
)
def test_forward_is_traced_for_each_shape_that_it_reads(function, expected):
    net = hybridized(Function(function))
    for width in 3, 5, 3, 5:
        assert_array_equal(net(np.array(ramp(2, width))), expected(2 * ramp(2, width)))
    assert len(net.calls) <= 2


@pytest.mark.parametrize("function", [running_sums, doubled_thrice])
def test_traced_loops_train_and_export(function):
    net, x, gradients = hybridized(Function(function)), np.array(ramp(2, 3)), []
    for active in False, True:
        net.hybridize(active)
        with autograd.record():
            y = net(x)
        y.backward()
        gradients.append(net.gain.grad().item())
    assert gradients[0] == gradients[1] != 0
    graph, values = net.export("m")
    assert_array_equal(gluon.SymbolBlock.imports(graph, "data", values)(x), y)


EXPORTED_BY_2_0 = """
import sys
from mxnet import gluon, np
for number, text in enumerate(sys.argv[1:]):
    class Expression(gluon.HybridBlock):
        def forward(self, x):
            from mxnet import npx
            return eval(text, {"np": np, "npx": npx, "x": x})
    (net := Expression()).hybridize()
    net(np.ones((3, 3)))
    net.export(str(number))
"""


def test_graphs_that_2_0_exports_give_numpys_results_or_a_reason(reference2):
    texts = """np.kron(x, x[0]); np.cross(x, x.T, axis=0); np.rollaxis(x, 1); np.append(x, x)
        np.around(x / 7, 1); np.interp(x, np.arange(3.), x[1], left=5); np.linalg.matrix_rank(x)"""
    texts = [text.strip() for text in texts.replace("\n", ";").split(";")]
    reference2(EXPORTED_BY_2_0, *texts, "npx.cond(lambda a: a.sum() > 0, np.sin, np.cos, [x])")
    x = ramp(3, 3) - 2.5
    for number, text in enumerate(texts):
        net = gluon.SymbolBlock.imports(f"{number}-symbol.json", "data")
        assert_allclose(net(np.array(x)), eval(text, {"np": numpy, "x": x}), 1e-6, err_msg=text)
    with pytest.raises(mx.MXNetError, match=r"_npx_cond without its attributes.*export that with"):
        mx.sym.load(f"{len(texts)}-symbol.json")


def test_one_trace_serves_every_shape_if_none_is_read():
    net = hybridized(Function(lambda _, x: npx.relu(x)))
    assert [net(np.ones(size)).sum().item() for size in (1, 2, 3)] == [2, 4, 6]
    assert len(net.calls) == 1


def test_training_and_prediction_are_traced_apart_and_prediction_is_exported():
    net = hybridized(Function(lambda _, x: x * 10 if autograd.is_training() else x))
    with autograd.record():
        assert net(np.ones(1)).item() == 20
    graph, values = net.export("m")
    assert gluon.SymbolBlock.imports(graph, "data", values)(np.ones(1)).item() == 2


def keep(block, x):
    block.kept = x
    return x


def paused(_, x):
    with autograd.pause():
        return x + 0


def change_a_slice(_, x):
    row = x[0:1]
    row *= 1
    return x


def change_in_a_branch(_, x):
    def grow(y):
        y += 1
        return y

    return npx.cond(lambda y: y.sum() < 0, grow, np.copy, [x])


OUTSIDE = mx.np.zeros(1)


@pytest.mark.parametrize(
    ("function", "reason"),
    [
        (lambda _, x: x if x.sum() > 0 else -x, "reads the value"),
        (lambda _, x: np.cumprod(x), "reads the value"),
        (lambda _, x: x + OUTSIDE, "neither an argument nor a Parameter"),
        (lambda _, x: x + 0 * random.random(), "random numbers"),
        (keep, "assigns to self.kept"),
        (paused, "recording"),
        (change_a_slice, "in place"),
        (change_in_a_branch, "in a branch"),
    ],
)
def test_what_cannot_be_traced_says_so_once_and_runs_eagerly(function, reason):
    net = nn.HybridSequential()
    net.add(nn.Activation("relu"), Function(function))
    hybridized(net)
    with pytest.warns(UserWarning, match=f"Function.forward .* eagerly: .*{reason}") as caught:
        assert [net(np.array([n])).item() for n in (1, 2, 3)] == [2, 4, 6]
    assert len(caught) == 1
    with pytest.raises(RuntimeError, match=reason):
        net.export("m")


def test_a_programs_own_error_is_raised_as_it_is_and_tracing_goes_on():
    net = hybridized(Function(lambda _, x: x + np.ones(2)))
    with pytest.raises(mx.MXNetError, match=r"\(3,\)"):
        net(np.ones(3))
    assert_array_equal(net(np.ones(2)), [3, 3])
    net.export("m")


def test_with_classic_arrays_forward_runs_each_time_as_in_1_9_1():
    npx.reset_np()
    net = hybridized(Function(lambda _, x: x))
    assert [net(mx.nd.ones(1)).asscalar() for _ in range(2)] == [2, 2] and len(net.calls) == 2


class Deferred(nn.HybridBlock):
    def __init__(self):
        super().__init__()
        self.weight = gluon.Parameter(shape=(1, -1), allow_deferred_init=True, init="ones")
        self.offset = gluon.Constant(np.array([5]))

    def infer_shape(self, x):
        self.weight.shape = (1, x.shape[-1])

    def forward(self, x):
        return npx.fully_connected(x, self.weight.data(), num_hidden=1) + self.offset.data()


@pytest.mark.parametrize("hybridize", [False, True])
def test_infer_shape_settles_a_blocks_own_parameters(hybridize):
    net = nn.HybridSequential()
    net.add(nn.Dense(4, weight_initializer="ones"), Deferred())
    net.initialize()
    net.hybridize(hybridize)
    assert net(np.ones((1, 3))).item() == 3 * 4 + 5
    assert pickle.loads(pickle.dumps(net))(np.ones((1, 3))).item() == 3 * 4 + 5


def test_recurrent_layers_and_imported_graphs_can_be_part_of_a_trace():
    dense = hybridized(nn.Dense(2, flatten=False))
    dense(np.ones((1, 2)))
    graph, values = dense.export("dense")
    net = Function(lambda s, x: s.dense(s.lstm(s.gru(x), s.lstm.begin_state(x.shape[1]))[0]))
    net.gru, net.lstm = gluon.rnn.GRU(2), gluon.rnn.LSTM(2)
    net.initialize()
    net.dense = gluon.SymbolBlock.imports(graph, "data", values)
    eager = net(x := np.array(ramp(3, 2, 2)))
    net.hybridize()
    assert_allclose(net(x), eager, atol=1e-6)


def test_parameters_are_collected_found_by_path_and_shared():
    net = nn.HybridSequential()
    net.add(first := Function(lambda _, x: x), copy.deepcopy(first), nn.Dense(1, in_units=1))
    parameters = net.collect_params()
    assert len(parameters) == 4 and parameters["1.gain"] is net[1].gain
    assert list(net.collect_params(r"2\.w").values()) == [net[2].weight]
    twin = nn.Dense(1).share_parameters(net[2].collect_params())
    assert twin.weight is net[2].weight and twin.collect_params()["bias"] is net[2].bias
    net.initialize(mx.init.One())
    net.hybridize()
    assert net(np.ones((1, 1))).item() == 4
    net.load_dict({"0.gain": np.array([3])}, device=mx.cpu(), allow_missing=True)
    assert net(np.ones((1, 1))).item() == 6


def test_a_loose_parameter_keeps_its_name_if_the_program_lists_it():
    block = nn.Block()
    block.w = weight = gluon.Parameter("mine", shape=(1,))
    block._params.update({"mine": weight})
    assert list(block.collect_params()) == ["mine"]


def test_recurrent_and_group_norm_parameters_as_2_0_saves_them():
    net = nn.HybridSequential()
    net.add(gluon.rnn.RNN(2), nn.GroupNorm(1))
    net.load_dict(
        {"0.rnn_param": np.array(ramp(10)), "1.gamma": np.array([1, 10]), "1.beta": np.zeros(2)}
    )
    assert_array_equal(net[0].l0_h2h_weight.data(), [[2, 3], [4, 5]])
    assert_allclose(net[1](np.array([[[-1], [1]]])), [[[-1], [10]]], rtol=1e-4)


def test_devices_by_their_new_names():
    with mx.Device("cpu", 1):
        assert mx.device.current_device() == mx.cpu(1)
    for made in np.zeros(2, device=mx.cpu(1)), np.random.rand(2, device=mx.cpu(1)):
        assert made.device == mx.cpu(1) and made.to_device(mx.cpu()).device == mx.cpu()


def test_batches_are_padded_and_grouped():
    batchify = gluon.data.batchify
    group = batchify.Group(batchify.Pad(-1, round_to=2), batchify.Stack(), batchify.AsList())
    samples = [([1, 2, 3], 0, "a"), ([], 1, "b")]
    ((tokens, labels, words),) = gluon.data.DataLoader(samples, 2, batchify_fn=group)
    assert (tokens.tolist(), tokens.dtype) == ([[1, 2, 3, -1], [-1] * 4], numpy.int64)
    assert (labels.tolist(), words) == ([0, 1], ["a", "b"])


def test_image_transforms_and_lists(tmp_path):
    from PIL import Image

    Image.fromarray(numpy.full((2, 2, 3), (10, 20, 30), "uint8")).save("a.png")
    (tmp_path / "a.lst").write_text("0\t7\ta.png\n")
    image, label = gluon.data.vision.ImageListDataset(".", "a.lst")[0]
    transforms = gluon.data.vision.transforms
    assert label.tolist() == [7]
    assert_allclose(transforms.RandomGray(1)(image), numpy.full((2, 2, 3), 18.149), 1e-5)
    padded = numpy.pad(image, ((1, 1), (1, 1), (0, 0)), constant_values=9)
    assert_array_equal(transforms.RandomCrop(4, pad=1, pad_value=9)(image), padded)
    for chance, factor in (0, 1), (1, 2):
        double = transforms.HybridRandomApply(nn.HybridLambda(lambda x: x * 2), chance)
        assert_array_equal(transforms.HybridCompose([double])(image), image * factor)


def test_an_optimizer_may_define_step():
    class Sign(mx.optimizer.Optimizer):
        def step(self, indices, weights, grads, states):
            for weight, grad in zip(weights, grads, strict=True):
                weight[:] -= self.learning_rate * np.sign(grad)

    net = hybridized(Function(lambda _, x: x))
    trainer = gluon.Trainer(net.collect_params(), Sign(learning_rate=0.5, use_fused_step=False))
    with autograd.record():
        y = net(np.array([7]))
    y.backward()
    trainer.step(1)
    assert net.gain.data().item() == 1.5


METRICS_AND_OPTIMIZERS = """
import json, numpy, mxnet as mx
from mxnet import gluon, np
mx.npx.set_np()
random, out = numpy.random.RandomState(0), {}
def scores(*shape):
    values = random.rand(*shape).astype("float32")
    return values / values.sum(-1, keepdims=True)
def classes(count): return lambda n: (random.randint(count, size=n), scores(n, count))
def vectors(n): return scores(n, 3), scores(n, 3)
def tags(n): return random.randint(2, size=(n, 3)), scores(n, 3) * 1.5
def yes_or_no(n): return random.randint(2, size=n), random.rand(n)
for make, name, options in [
    *((vectors, name, {}) for name in "mae mse rmse pearsonr meancosinesimilarity".split()),
    (vectors, "meanpairwisedistance", {"p": 4}), (yes_or_no, "binaryaccuracy", {"threshold": 0.4}),
    (classes(2), "f1", {}), (yes_or_no, "fbeta", {"beta": 2}), (classes(2), "mcc", {}),
    (classes(3), "f1", {"class_type": "multiclass", "average": "macro"}), (classes(3), "acc", {}),
    (tags, "f1", {"class_type": "multilabel"}), (classes(3), "ce", {"from_logits": True}),
    (classes(3), "perplexity", {"ignore_label": 0}),
]:
    metric = gluon.metric.create(name, **options)
    for size in 20, 7:
        metric.update(*([np.array(part, "float32")] for part in make(size)))
    out[f"{metric.get()[0]} {options}"] = float(metric.get()[1])
for name, options in [
    ("adabelief", {}), ("lans", {"upper_bound": 0.5}), ("rmsprop", {"rho": 0.5}),
    ("adagrad", {"epsilon": 1e-12, "wd": 0}),
]:
    options = {"learning_rate": 0.1, "wd": 0.1, "rescale_grad": 0.5, **options}
    update = mx.optimizer.get_updater(mx.optimizer.create(name, **options))
    weight = np.array(scores(2, 3))
    for _ in range(3):
        update(0, np.array(scores(2, 3) - 0.3), weight)
    out[name] = weight.tolist()
print(json.dumps(out))
"""


def test_metrics_and_optimizers_agree_with_2_0(reference2, fresh_process):
    ours, theirs = (json.loads(run(METRICS_AND_OPTIMIZERS)) for run in (fresh_process, reference2))
    assert ours.keys() == theirs.keys()
    for name, expected in theirs.items():
        assert_allclose(ours[name], expected, atol=1e-5, err_msg=name)


def test_metrics_weigh_each_sample_alike():
    metric = gluon.metric.create(["mae", "rmse"])
    for errors in [1, 1, 1], [5]:
        metric.update(np.zeros(len(errors)), np.array(errors))
    assert metric.get() == (["mae", "rmse"], [2, 7**0.5])


@pytest.mark.parametrize(
    ("name", "moved"), [("adabelief", [1 / 0.9] * 2), ("lans", [5 / 2**0.5] * 2)]
)
def test_first_step_of_the_new_optimizers(name, moved):
    # AdaBelief divides g by its deviation 0.9 g. LANS stretches sign(g) to the weight's length.
    optimizer = mx.optimizer.create(name, learning_rate=1, epsilon=1e-12)
    mx.optimizer.get_updater(optimizer)(0, np.array([1, 2]), weight := np.array([3, 4]))
    assert_allclose(np.array([3, 4]) - weight, moved, rtol=1e-4)
