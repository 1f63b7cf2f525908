import os
import pickle

import numpy as np
import pytest

import mxnet as mx
from mxnet import _core, autograd, gluon, nd
from mxnet.contrib import amp
from mxnet.gluon import nn

pytestmark = pytest.mark.filterwarnings("ignore:this CPU has no")
HALVES = ["float16", "bfloat16"]


@pytest.fixture(autouse=True)
def switched_off_afterwards():
    yield
    _core.set_mixed_precision(False, set(), set(), set())


def rounded(values, dtype):
    import ml_dtypes

    return values.astype(getattr(ml_dtypes, dtype, dtype)).astype("float32")


def operands():
    random = np.random.default_rng(0)
    return [random.normal(size=shape).astype("float32") for shape in ((5, 40), (7, 40), (5, 7))]


@pytest.mark.parametrize("dtype", HALVES)
def test_products_and_their_gradients_have_rounded_operands_but_arrays_stay_float32(dtype, ctx):
    x, weight, seed = operands()
    arrays = [nd.array(values, ctx) for values in (x, weight)]
    nd.FullyConnected(*arrays, num_hidden=7, no_bias=True)  # leaves a float32 plan in the cache
    amp.init(dtype)
    for array in arrays:
        array.attach_grad()
    with autograd.record():
        y = nd.FullyConnected(*arrays, num_hidden=7, no_bias=True)
    y.backward(nd.array(seed, ctx))
    x, weight, seed = (rounded(values, dtype) for values in (x, weight, seed))
    assert y.dtype == arrays[0].grad.dtype == arrays[1].grad.dtype == np.float32
    np.testing.assert_array_equal(y.asnumpy(), rounded(x @ weight.T, dtype))
    # A gradient keeps its float32 sums.
    np.testing.assert_allclose(arrays[0].grad.asnumpy(), seed @ weight, atol=1e-6)
    np.testing.assert_allclose(arrays[1].grad.asnumpy(), seed.T @ x, atol=1e-6)


def test_other_operators_and_those_kept_in_float32_are_exact():
    x, weight, _ = operands()
    amp.init("float16", fp32_ops=["dot"])
    for product in nd.dot, nd.linalg.gemm2:
        result = product(nd.array(x), nd.array(weight), transpose_b=True)
        np.testing.assert_allclose(result.asnumpy(), x @ weight.T, atol=1e-5)
    with pytest.raises(ValueError, match="float16 or bfloat16, not int8"):
        amp.init("int8")


def test_a_cpu_without_bfloat16_is_right_and_says_so_once(fresh_process):
    source = """
        import warnings, mxnet as mx
        from mxnet.contrib import amp
        with warnings.catch_warnings(record=True) as said:
            warnings.simplefilter("always")
            amp.init("bfloat16"), amp.init("bfloat16")
        x = mx.nd.array([[1.001, 2], [3, 4]])
        count = sum("more slowly" in str(w.message) for w in said)
        print(count, mx.nd.dot(x, x).asnumpy().tolist())
    """
    printed = fresh_process(source, ONEDNN_MAX_CPU_ISA="AVX2", MXRT_CUDA_PATH=os.devnull)
    assert printed.strip() == "1 [[7.0, 10.0], [15.0, 22.0]]"


@pytest.mark.parametrize("unscale", [False, True])
def test_an_overflowed_step_is_skipped_and_counted(unscale, ctx):
    amp.init("float16")
    net = nn.Dense(1, in_units=1, use_bias=False, weight_initializer="ones")
    net.initialize(ctx=ctx)
    trainer = gluon.Trainer(net.collect_params(), "sgd", {"learning_rate": 0.125})
    amp.init_trainer(trainer)
    weights = []
    for _ in range(4):
        with autograd.record(), amp.scale_loss(2 * net(nd.ones((1, 1), ctx)), trainer) as scaled:
            scaled.backward()
        if unscale:
            amp.unscale(trainer)
        trainer.step(1)
        weights.append(net.weight.data().asscalar())
    # The gradient is 2, and float16 ends below 2^16: the factors 2^16 and 2^15 overflow.
    assert weights == [1, 1, 0.75, 0.5]
    assert (trainer.loss_scaler.skipped_steps, trainer.loss_scaler.loss_scale) == (2, 2**14)


def test_a_skipped_step_does_not_count_for_adam(ctx):
    amp.init("float16")
    net = nn.Dense(1, in_units=1, use_bias=False, weight_initializer="ones")
    net.initialize(ctx=ctx)
    settings = {"learning_rate": 0.25, "beta1": 0.5, "beta2": 0.75}
    trainer = gluon.Trainer(net.collect_params(), "adam", settings)
    amp.init_trainer(trainer)
    for _ in range(2):  # the first scale, 2^16, overflows
        with autograd.record(), amp.scale_loss(net(nd.ones((1, 1), ctx)), trainer) as scaled:
            scaled.backward()
        trainer.step(1)
    assert trainer.loss_scaler.skipped_steps == 1
    assert net.weight.data().asscalar() == pytest.approx(0.75)


@pytest.mark.parametrize("max_norm", [None, 0.5])
def test_the_scale_grows_and_survives_a_pickle(max_norm, ctx):
    amp.init("float16")
    net = nn.Dense(1, in_units=1, use_bias=False, weight_initializer="ones")
    net.initialize(ctx=ctx)
    trainer = gluon.Trainer(net.collect_params(), "sgd", {"learning_rate": 0.25}, max_norm=max_norm)
    amp.init_trainer(trainer)
    trainer.loss_scaler.loss_scale, trainer.loss_scaler._clean_steps = 4, 1998
    for _ in range(3):
        with autograd.record(), amp.scale_loss(net(nd.ones((1, 1), ctx)), trainer) as scaled:
            scaled.backward()
        trainer.step(1)
    assert scaled.asscalar() == 8 * (1 - 2 * 0.25 * (max_norm or 1))
    assert net.weight.data().asscalar() == 1 - 3 * 0.25 * (max_norm or 1)
    scaler = pickle.loads(pickle.dumps(trainer.loss_scaler))
    assert (scaler.loss_scale, scaler._clean_steps, scaler.skipped_steps) == (8, 1, 0)


@pytest.mark.parametrize("dtype", HALVES)
def test_a_block_keeps_the_half_type_between_products_only(dtype, ctx):
    def layers(F, x, weight):
        y = F.FullyConnected(x, weight, num_hidden=7, no_bias=True)
        residual = F.broadcast_add(y, F.slice_axis(x, 1, 0, 7))
        asked = y.astype(dtype).astype("float32")
        return [F.relu(y) + y, residual, asked + F.relu(asked * 0.3)]

    x, weight, _ = operands()
    amp.init(dtype)
    block = nn.HybridLambda(layers)
    block.hybridize()
    followed, residual, asked = block(nd.array(x, ctx), nd.array(weight, ctx))
    y = rounded(rounded(x, dtype) @ rounded(weight, dtype).T, dtype)
    assert followed.dtype == np.float32
    np.testing.assert_array_equal(followed.asnumpy(), np.maximum(y, 0) + y)
    np.testing.assert_array_equal(residual.asnumpy(), y + x[:, :7])
    np.testing.assert_allclose(asked.asnumpy(), y + np.maximum(y * 0.3, 0), rtol=1e-6)


@pytest.mark.parametrize("kept", [False, True])
def test_a_layer_norm_after_a_residual_branch_is_rounded_unless_it_is_kept_in_float32(kept):
    def layers(F, x, weight):
        branch = F.FullyConnected(x, weight, num_hidden=40, no_bias=True)
        return F.LayerNorm(x + branch, F.ones(40), F.zeros(40))

    x, weight = operands()[0], np.eye(40, k=1, dtype="float32")
    amp.init("bfloat16", fp32_ops=["LayerNorm"] * kept)
    block = nn.HybridLambda(layers)
    block.hybridize()
    y = x + rounded(x, "bfloat16") @ weight.T
    y = (y - y.mean(1, keepdims=True)) / np.sqrt(y.var(1, keepdims=True) + 1e-5)
    actual = block(nd.array(x), nd.array(weight)).asnumpy()
    np.testing.assert_allclose(actual, y if kept else rounded(y, "bfloat16"), atol=1e-6)


@pytest.mark.parametrize("stored", [False, True])
@pytest.mark.parametrize("dtype", HALVES)
def test_a_converted_block_rounds_and_can_be_exported(dtype, stored, tmp_path):
    x, weight, _ = operands()
    net = nn.HybridSequential()
    net.add(
        nn.Dense(7, use_bias=False, weight_initializer=mx.init.Constant(weight)), nn.LayerNorm()
    )
    net.initialize()
    net.hybridize()
    net(nd.array(x))
    converted = amp.convert_hybrid_block(net, dtype, cast_optional_params=stored)
    y = rounded(rounded(x, dtype) @ rounded(weight, dtype).T, dtype)
    expected = (y - y.mean(1, keepdims=True)) / np.sqrt(y.var(1, keepdims=True) + 1e-5)
    np.testing.assert_allclose(converted(nd.array(x)).asnumpy(), expected, atol=2e-6)
    sizes = sorted(np.dtype(p.data().dtype).itemsize for p in converted.collect_params().values())
    assert sizes == [2 if stored else 4, 4, 4]

    converted.export(tmp_path / "net", remove_amp_cast=False)
    files = str(tmp_path / "net-symbol.json"), ["data"], str(tmp_path / "net-0000.params")
    reloaded = gluon.SymbolBlock.imports(*files)
    np.testing.assert_allclose(reloaded(nd.array(x)).asnumpy(), expected, atol=2e-6)


def test_nodes_can_be_left_out_by_name_or_by_attribute():
    net = mx.sym.var("data")
    for name, units in ("a", 2), ("b", 3), ("c", 4):
        net = mx.sym.FullyConnected(net, num_hidden=units, name=name)
    condition = "FullyConnected", "num_hidden", ["4"]
    inner = amp.convert_symbol(net, conditional_fp32_ops=[condition], excluded_sym_names=["a"])
    inner, given = inner.get_internals(), dict.fromkeys(net.list_arguments(), "float32")
    dtypes = dict(zip(inner.list_outputs(), inner.infer_type(**given)[1], strict=True))
    assert [dtypes[f"{name}_output"] for name in "abc"] == [np.float32, np.float16, np.float32]
    with pytest.raises(ValueError, match="'d'"):
        amp.convert_symbol(net, excluded_sym_names=["d"])
