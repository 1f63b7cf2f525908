"""An error stays with an array until that is overwritten, and a model outlives it."""

import _thread
import os
import pickle
import signal
import threading

import numpy as np
import pytest

import mxnet as mx
from mxnet import autograd, gluon, nd

ERRORS = mx.MXNetError, IndexError


def fail(out=None):
    """Return a 2x4 array that holds an error, which has been raised once."""
    result = nd.take(nd.ones((3, 4)), nd.array([0, 9]), mode="raise", out=out)
    assert_failed(result)
    return result


def assert_failed(array):
    with pytest.raises(ERRORS, match="take"):
        array.asnumpy()


USES = {
    "read": lambda x, _: x.asnumpy(),
    "wait": lambda x, _: x.wait_to_read(),
    "print": lambda x, _: repr(x),
    "derive": lambda x, _: (x + 1).sum().asscalar(),
    "row": lambda x, _: x[1].asnumpy(),
    "copy": lambda x, _: x.copyto(mx.cpu(1)).asnumpy(),
    "accumulate": lambda x, _: nd.ones((2, 4)).__iadd__(x).asnumpy(),
    "sparse": lambda x, _: x.tostype("csr").asnumpy(),
    "pickle": lambda x, _: pickle.dumps(x),
    "lend": lambda x, _: x.to_dlpack_for_read(),
    "save": lambda x, path: nd.save(str(path), [x]),
}


@pytest.mark.parametrize("use", USES.values(), ids=USES)
def test_every_use_raises_every_time(use, tmp_path):
    failed = fail()
    for _ in range(2):
        with pytest.raises(ERRORS, match="take"):
            use(failed, tmp_path / "file")
        nd.waitall()
    assert not (tmp_path / "file").exists()


def test_waitall_raises_an_error_once_and_it_stays():
    failed = nd.take(nd.ones((3, 4)), nd.array([9]), mode="raise")
    with pytest.raises(ERRORS):
        nd.waitall()
    nd.waitall()
    assert_failed(failed)


@pytest.mark.parametrize(
    "write",
    [
        "x[:] = 0",
        "x[...] = 0",
        "x[:, :] = 0",
        "x[:] = np.zeros((2, 4))",
        "x[:] = nd.zeros(4)",
        "nd.zeros((2, 4)).copyto(x)",
        "nd.zeros_like(x, out=x)",
        "nd.reset_arrays(x, num_arrays=1)",
        "x[0] = 0; x[1] = 0",
        "x.as_np_ndarray()[:] = 0",
    ],
)
def test_overwriting_mends_an_array(write):
    x = fail()
    exec(write, {"x": x, "np": np, "nd": nd})
    assert x.asnumpy().tolist() == [[0] * 4] * 2


@pytest.mark.parametrize("write", ["x[0] = 0", "x[0] = np.zeros(4)", "x[:, :3] = 0", "x *= 0"])
def test_what_is_not_overwritten_stays_failed(write):
    x = fail()
    exec(write, {"x": x, "np": np})
    assert_failed(x)
    assert_failed(x[1])


def test_a_failed_write_to_some_rows_spares_the_others():
    table = nd.ones((5, 4))
    fail(out=table[1:3])
    assert table[3:].asnumpy().all() and table[0].asnumpy().all()
    assert_failed(table)
    table[1:3] = 1
    assert table.asnumpy().all()


class Plain(mx.optimizer.Optimizer):
    def update(self, index, weight, grad, state):
        weight -= 0.1 * grad


def model(optimizer, hybridize=True, **options):
    net = gluon.nn.HybridSequential()
    net.add(gluon.nn.Dense(3, in_units=4), gluon.nn.BatchNorm(in_channels=3))
    net.initialize()
    net.hybridize(hybridize)
    return net, gluon.Trainer(net.collect_params(), optimizer, **options)


def differentiate(net, x=None):
    with autograd.record():
        loss = (net(nd.arange(8).reshape(2, 4) if x is None else x) - 1).square()
    loss.backward()


def values_of(net):
    return [parameter.data().asnumpy().tolist() for parameter in net.collect_params().values()]


@pytest.mark.parametrize("hybridize", [False, True])
@pytest.mark.parametrize("optimizer", [mx.optimizer.Adam, Plain])
def test_training_goes_on_after_a_bad_batch(optimizer, hybridize):
    net, trainer = model(optimizer(), hybridize)
    before = values_of(net)
    differentiate(net, nd.take(nd.ones((3, 4)), nd.array([0, 9]), mode="raise"))
    with pytest.raises(ERRORS, match="take"):
        trainer.step(1)
    assert values_of(net) == before and trainer.optimizer.num_update == 0
    differentiate(net)
    trainer.step(1)
    assert values_of(net) != before


def test_an_update_operator_reports_a_failed_gradient_and_keeps_the_weight():
    weight, momentum = nd.ones((2, 4)), nd.ones((2, 4))
    gradient = nd.take(nd.ones((3, 4)), nd.array([0, 9]), mode="raise")
    nd.sgd_mom_update(weight, gradient, momentum, lr=1, momentum=0.5, out=weight)
    assert_failed(weight)
    assert (weight.asnumpy() == 1).all() and (momentum.asnumpy() == 1).all()


@pytest.fixture
def usual_ctrl_c():
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, before)


class Pressing(mx.optimizer.Optimizer):
    """Sets each weight to 7, and has Ctrl-C pressed each time."""

    def update(self, index, weight, grad, state):
        self.press()
        weight[:] = 7


PRESSES = [lambda: os.kill(os.getpid(), signal.SIGINT), _thread.interrupt_main]


@pytest.mark.skipif(threading.current_thread() is not threading.main_thread(), reason="signals")
@pytest.mark.parametrize("press", PRESSES, ids=["signal", "interrupt_main"])
@pytest.mark.parametrize("interface", ["trainer", "module"])
def test_ctrl_c_lets_a_step_finish(usual_ctrl_c, interface, press):
    optimizer = Pressing(rescale_grad=0.5)
    optimizer.press = press
    net, trainer = model(optimizer)
    if interface == "trainer":
        differentiate(net)
        with pytest.raises(KeyboardInterrupt):
            trainer.step(1)
        weights = [p.data() for p in net.collect_params().values() if p.grad_req != "null"]
        assert not any(weight._fresh_grad for weight in weights)
    else:
        module = mx.mod.Module(mx.sym.MakeLoss(net(mx.sym.var("data"))), label_names=None)
        module.bind([("data", (2, 4))])
        module.init_params()
        module.init_optimizer(optimizer=optimizer)
        module.forward_backward(mx.io.DataBatch([nd.ones((2, 4))]))
        with pytest.raises(KeyboardInterrupt):
            module.update()
        weights = list(module.get_params()[0].values())
    assert [np.unique(weight.asnumpy()).tolist() for weight in weights] == [[7]] * 4
    assert signal.getsignal(signal.SIGINT) is signal.default_int_handler


def test_a_step_on_another_thread_leaves_ctrl_c_alone():
    net, trainer = model("sgd")
    before = values_of(net)[0]
    differentiate(net)
    thread = threading.Thread(target=trainer.step, args=[1])
    thread.start()
    thread.join()
    assert values_of(net)[0] != before
