"""Bad input says who, what was expected and what came, and leaves the process usable."""

import numpy as np
import pytest

import mxnet as mx
from mxnet import nd


def ones(*shape, dtype="float32"):
    return nd.ones(shape, dtype=dtype)


MISTAKES = {
    "wrong weight": (
        lambda: nd.FullyConnected(ones(32, 8, 64), ones(10, 64), ones(10), num_hidden=10),
        r"FullyConnected: weight has shape \(10, 64\), but data \(32, 8, 64\) with flatten=True "
        r"needs \(10, 512\)\. To apply the layer to the last axis only, pass flatten=False\.",
    ),
    "no broadcast": (lambda: ones(2, 3) + ones(4), r"broadcast_add: shapes \(2, 3\) and \(4,\)"),
    "mixed dtypes": (
        lambda: ones(2) + ones(2, dtype="int32"),
        "rhs has dtype int32, but lhs has float32.*astype",
    ),
    "missing input": (lambda: nd.dot(ones(2)), r"dot: expected 2 inputs \(lhs, rhs\), but got 1"),
    "wrong out": (
        lambda: nd.relu(ones(2), out=ones(3)),
        r"relu: out has shape \(3,\).*shape \(2,\)",
    ),
    "unknown attribute": (
        lambda: nd.sum(ones(2), axsi=0),
        "sum: there is no attribute 'axsi'.*Did you mean 'axis'",
    ),
    "missing attribute": (
        lambda: nd.Activation(ones(2)),
        "Activation: attribute 'act_type' is required",
    ),
    "unknown choice": (
        lambda: nd.Activation(ones(2), "rleu"),
        "expected one of .*relu.*but got 'rleu'",
    ),
    "ill-typed attribute": (
        lambda: nd.expand_dims(ones(2), 0.5),
        "'axis': expected int, but got '0.5'",
    ),
    "unknown operator": (
        lambda: mx.sym.load_json(
            '{"nodes":[{"op":"Convolutoin","name":"c","inputs":[]}],"arg_nodes":[],"heads":[[0,0]]}'
        ),
        "no operator 'Convolutoin'.*Did you mean 'Convolution'",
    ),
    "unknown dtype": (lambda: nd.array([1], dtype="complex64"), "cannot have dtype complex64"),
    "negative size": (lambda: nd.empty((2, -3)), "negative size"),
    "too many axes": (lambda: nd.empty((1,) * 33), "at most 32 axes"),
    "size overflows": (lambda: ones(2**40, 2**40), "too large to allocate"),
    "array beyond memory": (lambda: ones(2**25, 2**25), "_ones: out of memory on the CPU.* MiB"),
    "result beyond memory": (
        lambda: ones(2**24, 1) + ones(1, 2**24),
        "broadcast_add: out of memory",
    ),
    "new array on no GPU": (lambda: nd.zeros(2, mx.gpu(99)), r"no .*gpu\(99\)"),
    "copy to no GPU": (lambda: ones(2).as_in_context(mx.gpu(99)), r"no .*gpu\(99\)"),
    "nothing recorded": (lambda: ones(2).backward(), "attach_grad.*autograd.record"),
}


@pytest.mark.parametrize(("mistake", "message"), MISTAKES.values(), ids=MISTAKES)
def test_a_mistake_raises_mxnet_error_at_the_call(mistake, message):
    with pytest.raises(mx.MXNetError, match=message):
        mistake()
    nd.waitall()
    assert (ones(3) * 2).sum().asscalar() == 6


@pytest.mark.parametrize(
    ("mistake", "error"),
    [
        (lambda: ones(2) + np.ones(2), TypeError),
        (lambda: nd.array([[1, 2], [3]]), TypeError),
        (lambda: nd.relu(np.ones(2)), AssertionError),
        (lambda: ones(2).asscalar(), ValueError),
        (lambda: bool(ones(2)), ValueError),
        (lambda: ones(6).reshape(2, 2), ValueError),
        (lambda: ones(2, 3).broadcast_to((3, 3)), ValueError),
        (lambda: ones(2)[1.0], ValueError),
        (lambda: nd.no_such_operator, AttributeError),
    ],
)
def test_some_mistakes_raise_the_built_in_error_that_mxnet_raises(mistake, error):
    with pytest.raises(error):
        mistake()


def test_a_workspace_beyond_memory_is_raised_where_the_result_is_read():
    class LargeMiddle(mx.gluon.HybridBlock):
        def hybrid_forward(self, F, x):
            return F.dot(F.dot(x, x, transpose_b=True), x)

    net = LargeMiddle()
    net.hybridize()
    with pytest.raises(mx.MXNetError, match="out of memory"):
        net(ones(2**24, 1)).wait_to_read()
    assert net(ones(300, 1)).max().asscalar() == 300
