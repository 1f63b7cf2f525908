import copy
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import mxnet as mx
from mxnet import gluon
from mxnet.gluon import nn


def small_net():
    net = nn.HybridSequential()
    net.add(nn.Conv2D(3, 3, activation="tanh"), nn.BatchNorm(), nn.AvgPool2D(), nn.Dense(2))
    net.initialize(mx.init.Xavier())
    return net


def test_a_hybridized_copy_has_the_same_values_and_gradients():
    x, eager, results = mx.nd.random.normal(shape=(4, 2, 6, 6)), small_net(), []
    eager(x)
    compiled = copy.deepcopy(eager)
    compiled.hybridize()
    for net in (eager, compiled):
        with mx.autograd.record():
            y = net(x)
        y.backward(y)
        results.append([y, net[0].weight.grad(), net[1].running_var.data(), net[3].weight.grad()])
    for a, b in zip(*results, strict=True):
        np.testing.assert_allclose(b, a, atol=1e-4 * np.abs(a.asnumpy()).max())


def test_threads_can_share_the_first_call():
    net, x = small_net(), mx.nd.random.normal(shape=(4, 2, 6, 6))
    net.hybridize()
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(net, [x] * 8))
    net.hybridize(False)
    np.testing.assert_allclose([y.asnumpy() for y in results], [net(x).asnumpy()] * 8, atol=1e-5)


def test_a_file_that_does_not_fit_changes_nothing(tmp_path):
    net = nn.Dense(2, in_units=1)
    net.initialize("ones")
    mx.nd.save(str(tmp_path / "p"), {"weight": mx.nd.zeros((2, 1)), "bias": mx.nd.zeros(3)})
    with pytest.raises(AssertionError, match="bias' has shape"):
        net.load_parameters(tmp_path / "p")
    np.testing.assert_array_equal(net.weight.data(), [[1], [1]])


def test_trainer_sums_devices_resumes_and_notices_stale_gradients(tmp_path):
    p = gluon.Parameter("p", shape=1, init="zeros")
    p.initialize(ctx=[mx.cpu(0), mx.cpu(1)])
    for rate in (1, 99):
        trainer = gluon.Trainer([p], "sgd", {"learning_rate": rate, "momentum": 0.5})
        if rate == 99:
            trainer.load_states(tmp_path / "states")
        with mx.autograd.record():
            losses = [p.data(mx.cpu(0)) * 1, p.data(mx.cpu(1)) * 3]
        mx.autograd.backward(losses)
        trainer.step(2)
        trainer.save_states(tmp_path / "states")
    assert [value.asscalar() for value in p.list_data()] == [-5, -5]  # -2, then -1 - 2
    with pytest.raises(UserWarning, match="ignore_stale_grad"):
        trainer.step(2)


def test_missing_pretrained_weights_are_named(tmp_path, monkeypatch):
    monkeypatch.setenv("MXNET_GLUON_REPO", (tmp_path / "empty").as_uri())
    with pytest.raises(FileNotFoundError, match=r"resnet18_v1-a0666292\.params is missing"):
        gluon.model_zoo.vision.resnet18_v1(pretrained=True, root=tmp_path)


def small_normed_net():
    net = mx.gluon.nn.HybridSequential()
    net.add(mx.gluon.nn.Dense(4, in_units=3), mx.gluon.nn.BatchNorm(in_channels=4))
    net.initialize()
    return net


def test_summary_counts_the_parameters(capsys):
    small_normed_net().summary(mx.nd.ones((2, 3)))
    report = capsys.readouterr().out
    assert f"Total params: {3 * 4 + 4 + 4 * 4}" in report
    assert "(2, 4)" in report


def test_an_imported_model_casts_to_float16_around_its_batch_norm(tmp_path):
    net, x = small_normed_net(), mx.nd.array([[1, 2, 3]])
    net.hybridize()
    expected = net(x).asnumpy()
    net.export(tmp_path / "net")
    half = mx.gluon.SymbolBlock.imports(
        tmp_path / "net-symbol.json", "data", tmp_path / "net-0000.params"
    )
    half.cast("float16")
    result = half(x.astype("float16"))
    assert result.dtype is np.float16
    np.testing.assert_allclose(result.asnumpy(), expected, atol=1e-3)
