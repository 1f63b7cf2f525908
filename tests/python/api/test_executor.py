import numpy as np
import pytest
from numpy.testing import assert_allclose

import mxnet as mx

sym, nd = mx.sym, mx.nd


@pytest.fixture
def product():
    return sym.var("a") * sym.var("b")


def values(arrays):
    return [None if array is None else array.asnumpy().tolist() for array in arrays]


def test_bind_works_on_the_arrays_it_is_given(product, ctx):
    a, b, gradient = nd.array([1, 2], ctx), nd.array([3, 4], ctx), nd.zeros(2, ctx)
    executor = product.bind(ctx, {"b": b, "a": a}, args_grad={"b": gradient})
    assert executor.arg_arrays[0] is a
    assert executor.grad_dict["a"] is None
    output = executor.outputs[0]
    a[:] = 10
    for is_train in (False, True):
        output[:] = 0
        assert executor.forward(is_train)[0] is output
        assert values([output]) == [[30, 40]]
    executor.backward(nd.array([1, -1]))
    assert values([gradient]) == [[10, -10]]
    assert list(executor.output_dict) == product.list_outputs()


@pytest.mark.parametrize("grad_req", [["add", "write"], {"a": "add", "b": "write"}])
@pytest.mark.parametrize("is_train", [True, False])
def test_backward_twice_adds_or_overwrites_as_requested(grad_req, is_train, product, ctx):
    executor = product.simple_bind(ctx, grad_req, a=(1,))
    executor.forward(is_train, a=np.array([2]), b=nd.array([3]))
    executor.backward(nd.array([1]))
    executor.backward([nd.array([10], dtype="float64")])
    assert values(executor.grad_arrays) == [[33], [20]]


def test_backward_belongs_to_the_latest_forward(ctx):
    executor = sym.exp(sym.var("x")).simple_bind(ctx, x=(1,))
    executor.forward(True, x=nd.array([5]))
    executor.forward(False, x=nd.array([0]))
    executor.backward(nd.array([1]))
    assert values(executor.grad_arrays) == [[1]]


def test_loss_needs_no_head_gradient(ctx):
    executor = sym.SoftmaxOutput(sym.var("x"), name="out").simple_bind(ctx, x=(1, 2))
    executor.forward(True, x=nd.array([[0, np.log(3)]]), out_label=nd.array([1]))
    executor.backward()
    assert_allclose(executor.grad_dict["x"].asnumpy(), [[0.25, -0.25]], rtol=1e-6)


def test_states_change_once_in_training_and_never_in_inference(ctx):
    executor = sym.BatchNorm(sym.var("x"), momentum=0.5, name="bn").simple_bind(ctx, x=(2, 1))
    for is_train, mean in ((False, 0), (True, 2), (False, 2)):
        executor.forward(is_train, x=nd.array([[3], [5]]))
        executor.backward(nd.ones((2, 1)))
        assert executor.aux_dict["bn_moving_mean"].asscalar() == mean


def test_executor_and_autograd_do_not_see_each_other(ctx):
    x, gradient = nd.ones(100, ctx), nd.zeros(100, ctx)
    x.attach_grad()
    executor = sym.Dropout(sym.var("x")).bind(ctx, [x], [gradient])
    with mx.autograd.record():
        y = x * 3
        (output,) = executor.forward(is_train=False, x=nd.ones(100))
        executor.backward(y)
        assert mx.autograd.is_recording()
        assert mx.autograd.is_training()
        y = y + output
    assert values([output, gradient, x.grad]) == [[1] * 100, [3] * 100, [0] * 100]
    y.backward()
    assert values([x.grad]) == [[3] * 100]


def test_simple_bind_infers_dtypes_and_falls_back_on_float32(ctx):
    net = sym.FullyConnected(sym.var("x").astype("float64"), num_hidden=2)
    executor = net.simple_bind(ctx, x=(1, 3), unused=(9,))
    assert [array.dtype for array in executor.grad_arrays] == [np.float32, np.float64, np.float64]
    assert net.simple_bind(ctx, type_dict={"x": "int32"}, x=(1, 3)).arg_dict["x"].dtype == np.int32
    assert net.simple_bind(ctx, "null", x=(1, 3)).grad_arrays == [None] * 3


def test_inference_sees_new_parameters(ctx):
    net = sym.Convolution(sym.var("x"), kernel=(1, 1), num_filter=1, name="conv")
    executor = net.simple_bind(ctx, "null", x=(1, 1, 1, 1))
    for weight in (2, 5):
        executor.copy_params_from({"conv_weight": nd.full((1, 1, 1, 1), weight, dtype="float64")})
        assert executor.forward(x=nd.full((1, 1, 1, 1), 3))[0].asscalar() == 3 * weight


def test_simple_bind_shares_the_named_arguments_of_another_executor(product, ctx):
    first = product.simple_bind(ctx, a=(1,))
    second = product.simple_bind(ctx, shared_exec=first, shared_arg_names=["b"], a=(1,))
    first.forward(a=nd.array([2]), b=nd.array([3]))
    assert values(second.arg_arrays) == [[0], [3]]


def test_reshape_keeps_the_parameters_and_asks_before_losing_anything(ctx):
    net = sym.FullyConnected(sym.var("x"), num_hidden=1, name="fc")
    executor = net.simple_bind(ctx, x=(3, 2))
    smaller = executor.reshape(x=(1, 2))
    larger = executor.reshape(allow_up_sizing=True, x=(4, 2))
    executor.copy_params_from({"fc_weight": nd.array([[1, 10]])})
    assert values(smaller.forward(x=nd.array([[2, 3]]))) == [[[32]]]
    assert values(larger.forward(x=nd.ones((4, 2)))) == [[[11]] * 4]
    assert values(executor.arg_arrays[0][:1]) == [[2, 3]]
    with pytest.raises(mx.MXNetError, match="allow_up_sizing"):
        executor.reshape(x=(4, 2))
    with pytest.raises(mx.MXNetError, match=r"fc_weight.*partial_shaping"):
        executor.reshape(x=(3, 1))


ONE, TWO = nd.ones(1), nd.ones(2)
MISTAKES = {
    "no array for b": (ValueError, lambda net: net.bind(mx.cpu(), {"a": ONE})),
    "holds 1 arrays": (ValueError, lambda net: net.bind(mx.cpu(), [ONE])),
    "'b' must be an NDArray": (TypeError, lambda net: net.bind(mx.cpu(), [ONE, 1])),
    "grad_req": (ValueError, lambda net: net.bind(mx.cpu(), [ONE, ONE], grad_req="sum")),
    "elemwise_mul": (mx.MXNetError, lambda net: net.bind(mx.cpu(), [ONE, TWO])),
    "'b'.*gradient": (mx.MXNetError, lambda net: net.bind(mx.cpu(), [ONE, ONE], [ONE, TWO])),
    "those of a, b": (mx.MXNetError, lambda net: net.simple_bind(mx.cpu())),
    "tuple of integers": (TypeError, lambda net: net.simple_bind(mx.cpu(), a=3)),
    r"gpu\(99\)": (mx.MXNetError, lambda net: net.simple_bind(mx.gpu(99), a=(1,))),
    "'a' is bound": (ValueError, lambda net: net.simple_bind(mx.cpu(), a=(2,)).forward(a=ONE)),
    "called 'c'": (TypeError, lambda net: net.simple_bind(mx.cpu(), a=(1,)).forward(c=ONE)),
    "allow_extra_params": (
        ValueError,
        lambda net: net.simple_bind(mx.cpu(), a=(1,)).copy_params_from({"c": ONE}),
    ),
}


@pytest.mark.parametrize("message", MISTAKES)
def test_mistake_is_explained(message, product):
    error, attempt = MISTAKES[message]
    with pytest.raises(error, match=message):
        attempt(product)


def test_groups_run_on_their_own_devices(ctx):
    with mx.AttrScope(ctx_group="far"):
        far = sym.square(sym.var("a"))
    executor = (far * sym.var("b")).simple_bind(mx.cpu(), group2ctx={"far": ctx}, a=(1,))
    assert [array.context for array in executor.grad_arrays] == [ctx, mx.cpu()]
    assert values(executor.forward(True, a=nd.array([3]), b=nd.array([5]))) == [[45]]
    executor.backward()
    assert values(executor.grad_arrays) == [[30], [9]]


def test_an_array_on_another_device_is_refused_at_once(product, gpu):
    with pytest.raises(mx.MXNetError, match=r"'b' is on cpu\(0\)"):
        product.bind(gpu, [nd.ones(1, gpu), nd.ones(1)])


def test_a_monitor_sees_every_output():
    seen = {}
    executor = sym.negative(sym.square(sym.var("x"), name="f"), name="g").simple_bind(
        mx.cpu(), x=(1,)
    )
    executor.set_monitor_callback(lambda name, handle: seen.update({name: nd.NDArray(handle)}))
    executor.reshape(x=(1,)).forward(x=nd.array([3]))
    assert {name: array.asscalar() for name, array in seen.items()} == {
        b"f_output": 9,
        b"g_output": -9,
    }


class NumpyNoise(mx.operator.CustomOp):
    def forward(self, is_train, req, in_data, out_data, aux):
        self.assign(out_data[0], req[0], nd.array(np.random.normal(size=in_data[0].shape)))

    def backward(self, req, out_grad, in_data, out_data, in_grad, aux):
        self.assign(in_grad[0], req[0], 0)


@mx.operator.register("numpy_noise")
class NumpyNoiseProperties(mx.operator.CustomOpProp):
    def create_operator(self, ctx, shapes, dtypes):
        return NumpyNoise()


def dropped(x):
    return sym.Dropout(x, mode="always")


NOISY = {
    "sampler": lambda x: x * sym.random.uniform(shape=(4, 16)),
    "dropout": dropped,
    "loop": lambda x: sym.contrib.foreach(lambda row, _: (dropped(row), []), x, [])[0],
    "custom": lambda x: x * sym.Custom(x, op_type="numpy_noise"),
}


@pytest.mark.parametrize("kind", NOISY)
@pytest.mark.parametrize("monitored", [False, True])
def test_backward_after_inference_has_its_draws_and_takes_no_others(kind, monitored):
    executor = NOISY[kind](sym.var("x")).simple_bind(mx.cpu(), x=(4, 16))
    if monitored:
        executor.set_monitor_callback(lambda name, array: None)
    factors = executor.forward(False, x=nd.ones((4, 16)))[0].asnumpy()
    nd.random.uniform().wait_to_read()
    state = mx.random.get_state()
    executor.backward(nd.ones((4, 16)))
    assert values(executor.grad_arrays) == [factors.tolist()]
    assert mx.random.get_state() == state


@pytest.mark.parametrize("is_train", [True, False])
def test_backward_has_the_arguments_of_its_forward_pass(is_train, product, ctx):
    executor = product.simple_bind(ctx, a=(1,))
    executor.forward(is_train, a=nd.array([2]), b=nd.array([3]))
    for _ in range(2):
        for array in executor.arg_arrays:
            array += 10
        executor.backward(nd.array([1]))
        assert values(executor.grad_arrays) == [[3], [2]]


@pytest.mark.parametrize("is_train", [True, False])
def test_the_label_of_a_loss_may_be_set_after_forward(is_train, ctx):
    executor = sym.SoftmaxOutput(sym.var("x"), name="out").simple_bind(ctx, x=(1, 2))
    executor.forward(is_train)
    for label, expected in (1, [[0.5, -0.5]]), (0, [[-0.5, 0.5]]):
        executor.arg_dict["out_label"][:] = label
        executor.backward()
        assert values(executor.grad_arrays[:1]) == [expected]


def test_a_monitor_may_use_its_executor(fresh_process):
    source = """
        import mxnet as mx
        executor = (mx.sym.var("x") * 2).simple_bind(mx.cpu(), x=(1,))
        def monitor(name, array):
            executor.set_monitor_callback(lambda name, array: None)
            print(executor.forward(x=mx.nd.array([4]))[0].asscalar())
        executor.set_monitor_callback(monitor)
        executor.forward()
    """
    assert fresh_process(source) == "8.0\n"
