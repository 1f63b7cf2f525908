import gc
import weakref

import numpy as np
import pytest

import mxnet as mx
from mxnet import autograd, nd, sym


class Power(mx.operator.CustomOp):
    def __init__(self, exponent):
        self.exponent = exponent

    def forward(self, is_train, req, in_data, out_data, aux):
        self.base = in_data[0].asnumpy()
        aux[0] += is_train
        self.assign(out_data[0], req[0], self.base**self.exponent)

    def backward(self, req, out_grad, in_data, out_data, in_grad, aux):
        slope = nd.array(self.exponent * self.base ** (self.exponent - 1))
        self.assign(in_grad[0], req[0], out_grad[0] * slope)


@mx.operator.register("power")
class PowerProp(mx.operator.CustomOpProp):
    def __init__(self, exponent):
        super().__init__()
        self.exponent = int(exponent)

    def list_auxiliary_states(self):
        return ["calls"]

    def infer_shape(self, in_shape):
        return in_shape, in_shape, [(1,)]

    def create_operator(self, ctx, in_shapes, in_dtypes):
        return Power(self.exponent)


def test_in_a_graph_it_gets_its_states_and_sends_its_gradient(ctx):
    net = 2 * sym.Custom(sym.var("x") + 1, op_type="power", exponent=3, name="cube")
    assert net.list_auxiliary_states() == ["cube_calls"]
    executor = sym.load_json(net.tojson()).simple_bind(ctx, x=(2,))
    for is_train in (True, False, True):
        assert executor.forward(is_train, x=nd.array([1, 2]))[0].asnumpy().tolist() == [16, 54]
    executor.backward()
    assert executor.grad_dict["x"].asnumpy().tolist() == [24, 54]
    assert executor.aux_dict["cube_calls"].asscalar() == 2


@pytest.mark.parametrize("hybridized", [False, True])
def test_each_pending_call_keeps_its_own_state(hybridized):
    square = mx.gluon.nn.HybridLambda(lambda F, x, n: F.Custom(x, n, op_type="power", exponent=2))
    square.hybridize(hybridized)
    x, calls = nd.array([3]), nd.zeros(1)
    x.attach_grad()
    with autograd.record():
        y = square(square(x, calls), calls)
    y.backward()
    assert x.grad.asscalar() == 4 * 3**3


@pytest.mark.parametrize(
    ("attributes", "message"),
    [
        ({"op_type": "powder"}, "no op_type 'powder'"),
        ({"op_type": "power", "exponent": "x"}, "'x'"),
    ],
)
def test_a_mistake_names_the_operator(attributes, message):
    for attempt in (lambda: nd.Custom(nd.ones(1), **attributes), lambda: sym.Custom(**attributes)):
        with pytest.raises(mx.MXNetError, match=f"Custom.*{message}"):
            attempt()


class Exponential(autograd.Function):
    def forward(self, x):
        y = nd.exp(x)
        self.save_for_backward(y)
        return y

    def backward(self, gradient):
        return 10 * gradient * self.saved_tensors[0]


def test_a_function_has_its_own_gradient_and_is_freed_without_it(ctx):
    x = nd.array([0, np.log(2)], ctx)
    x.attach_grad()
    function = Exponential()
    with autograd.record():
        y = 3 * function(x)
    y.backward(retain_graph=True)
    np.testing.assert_allclose(x.grad.asnumpy(), [30, 60], 1e-6)
    alive = weakref.ref(function)
    del function, y
    gc.collect()
    assert alive() is None


def test_a_second_derivative_through_a_function_is_refused():
    x = nd.ones(1)
    x.attach_grad()
    with autograd.record():
        (slope,) = autograd.grad(Exponential()(x), [x], create_graph=True)
    with pytest.raises(mx.MXNetError, match="Exponential has no gradient of higher order"):
        slope.backward()
