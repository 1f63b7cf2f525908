import numpy as np
import pytest
from numpy.testing import assert_array_equal

import mxnet as mx
from mxnet import nd

SOURCE = """
extern "C" __global__ void add_scaled(const float *x, float *y, float factor, int count) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < count) y[i] += factor * x[i];
}
template <class T> __global__ void reverse(T *x) {
  extern __shared__ double slots[];
  slots[threadIdx.x] = x[threadIdx.x];
  __syncthreads();
  x[threadIdx.x] = slots[blockDim.x - 1 - threadIdx.x] + SHIFT;
}
"""
ONE = (1, 1, 1)


@pytest.fixture
def module(gpu):
    return mx.rtc.CudaModule(SOURCE, ["-DSHIFT=10", "-arch=compute_35"], "reverse<int>")


@pytest.fixture
def add_scaled(module):
    return module.get_kernel("add_scaled", "const float *x, float* y, float, int count")


def test_a_kernel_runs_in_order_with_operators(gpu, add_scaled):
    x, y = nd.arange(70, ctx=gpu), nd.ones(70, gpu)
    add_scaled.launch([x * 2, y, 1.5, 69], gpu, (3, 1, 1), (32, 1, 1))
    assert_array_equal((y - 1).asnumpy(), [*range(0, 3 * 69, 3), 0])


def test_an_exported_template_with_shared_memory(gpu, module):
    x = nd.arange(40, ctx=gpu, dtype="int32")
    module.get_kernel("reverse<int>", "int *x").launch([x], gpu, ONE, (40, 1, 1), 40 * 8)
    assert_array_equal(x.asnumpy(), np.arange(40)[::-1] + 10)


def test_a_mistake_in_the_source_comes_with_the_log(gpu):
    with pytest.raises(mx.MXNetError, match=r"(?s)did not compile.*undeclared_name"):
        mx.rtc.CudaModule('extern "C" __global__ void f(int *x) { *x = undeclared_name; }')


@pytest.mark.parametrize(
    ("name", "signature", "error", "message"),
    [
        ("absent", "int *x", mx.MXNetError, "no kernel 'absent'.*exports"),
        ("add_scaled", "float **x", ValueError, "not of the form"),
        ("add_scaled", "quad x", TypeError, "must be one of float"),
    ],
)
def test_a_bad_declaration_is_refused(module, name, signature, error, message):
    with pytest.raises(error, match=message):
        module.get_kernel(name, signature)


def test_a_bad_launch_is_refused(gpu, add_scaled):
    x = nd.ones(1, gpu)
    for arguments, ctx, grid, error, message in [
        ([x, x, 1], gpu, ONE, AssertionError, "takes 4 arguments, but got 3"),
        ([x, 1, 1, 1], gpu, ONE, AssertionError, "an NDArray as argument 1"),
        ([x, x, 1, 1], gpu, (1, 1), AssertionError, "three positive sizes"),
        ([x, x, 1, 1], mx.cpu(), ONE, AssertionError, "runs on a GPU"),
        ([x.astype("int32"), x, 1, 1], gpu, ONE, mx.MXNetError, "float32 as argument 0, not int32"),
        ([nd.ones(1), x, 1, 1], gpu, ONE, mx.MXNetError, r"an array on cpu\(0\)"),
    ]:
        with pytest.raises(error, match=message):
            add_scaled.launch(arguments, ctx, grid, ONE)


def test_features_have_the_names_of_the_wheel(reference):
    names = reference("import mxnet; print(*mxnet.runtime.Features())").split()
    features = mx.runtime.Features()
    assert list(features) == names
    assert features is mx.runtime.Features()
    assert features.is_enabled("int64_tensor_size")
    with pytest.raises(RuntimeError, match="no feature 'nothing'"):
        features.is_enabled("nothing")
