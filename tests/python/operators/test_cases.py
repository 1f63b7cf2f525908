"""Every check, for every case."""

import numpy as np
import pytest
from scipy import stats

import mxnet as mx
from mxnet import _core

from . import (
    detection,
    elementwise,
    images,
    imported,
    layers,
    matrices,
    optimizers,
    rearrangement,
    recurrent,
    reductions,
    resampling,
    samplers,
    sequences,
    storage,
    summaries,
    windows,
)
from .case import widened
from .evaluate import (
    DIFFERENCE_TOLERANCE,
    STEP,
    TOLERANCES,
    assert_close,
    call,
    expected_gradients,
    forward,
    gradients,
    weights_for,
)
from .test_special_cases import POSTPONED

FAMILIES = (elementwise, rearrangement, reductions, windows, layers, optimizers)
FAMILIES += (sequences, matrices, resampling, detection, summaries, images, recurrent, storage)
FAMILIES += (imported,)
CASES = [case for family in FAMILIES for case in family.CASES]
DIFFERENTIABLE = [case for case in CASES if case.variables()]
SMOOTH = [case for case in DIFFERENTIABLE if case.order == 2 and not case.gradient]
SAMPLERS = [*samplers.CASES, *images.SAMPLERS]
REFUSALS = [refusal for family in (*FAMILIES, samplers) for refusal in family.REFUSALS]


def assert_all_close(actual, expected, tolerance):
    for a, e in zip(actual, expected, strict=True):
        assert_close(a, e, tolerance)


def test_every_operator_has_a_case():
    # These take code, or have no fixed result, and are tested in other files.
    elsewhere = {"Custom", "_cond", "_foreach", "_while_loop", "_sample_unique_zipfian", *POSTPONED}
    elsewhere |= {"_onnx_loop", "_onnx_read_sizes"}
    elsewhere |= {  # in tests/python/quantization
        operator.name
        for operator in _core.all_operators()
        if any(word in operator.name for word in ("quantize", "calibrate", "_sg_mkldnn_"))
    }
    covered = {case.operator for case in (*CASES, *SAMPLERS)}
    names = {operator.name for operator in _core.all_operators()}
    # Those of mx.np have a list of their own.
    assert covered | elsewhere >= {name for name in names if not name.startswith("_np")}


@pytest.mark.parametrize(("case", "dtype"), [(c, t) for c in CASES for t in c.dtypes], ids=str)
def test_values_match_numpy(case, dtype, ctx):
    arrays = case.arrays(dtype)
    outputs, afterwards = forward(case, arrays, ctx)
    stated = case.output_dtypes or [None] * len(outputs)
    assert [y.dtype for y in outputs] == [t or dtype for t in stated]
    for y, expected in zip(outputs, case.expected(arrays), strict=True):
        assert_close(y, expected, TOLERANCES.get(y.dtype.name, 0))
    written = case.updates(*widened(arrays)) if case.updates else {}
    for i, array in enumerate(afterwards):
        if i in written:
            assert_close(array, written[i], TOLERANCES[array.dtype.name])
        else:
            np.testing.assert_array_equal(array, arrays[i])


@pytest.mark.parametrize("case", DIFFERENTIABLE, ids=str)
def test_gradients_match_finite_differences(case, ctx):
    precise = gradients(case, case.arrays("float64"), ctx)
    assert_all_close(precise, expected_gradients(case), DIFFERENCE_TOLERANCE)
    assert_all_close(gradients(case, case.arrays("float32"), ctx), precise, TOLERANCES["float32"])


@pytest.mark.parametrize("case", SMOOTH, ids=str)
def test_second_order_gradients_match_finite_differences(case, ctx):
    # A parabola of the outputs gives linear operators a curvature too.
    def first_order(step):
        arrays = case.arrays("float64")
        variables = [arrays[i] for i in case.variables()]
        for variable, direction in zip(variables, weights_for(variables), strict=True):
            variable += step * direction
        return gradients(case, arrays, ctx, curved=True)

    pairs = zip(first_order(STEP), first_order(-STEP), strict=True)
    expected = [(above - below) / (2 * STEP) for above, below in pairs]
    actual = gradients(case, case.arrays("float64"), ctx, curved=True, twice=True)
    assert_all_close(actual, expected, DIFFERENCE_TOLERANCE)


@pytest.mark.parametrize("level", ["UNFUSED", "DECOMPOSED"])
@pytest.mark.parametrize("case", CASES, ids=str)
def test_optimization_does_not_change_results(case, level, ctx):
    def results():
        arrays = case.arrays(case.dtypes[0])
        outputs, afterwards = forward(case, arrays, ctx)
        return outputs + afterwards + (gradients(case, arrays, ctx) if case.variables() else [])

    fused = results()
    previous = _core.set_optimization(getattr(_core.Optimization, level))
    try:
        plain = results()
    finally:
        _core.set_optimization(previous)
    for actual, expected in zip(fused, plain, strict=True):
        assert_close(actual, expected, TOLERANCES.get(actual.dtype.name, 0))


def as_symbol(case):
    module = mx.sym._internal if case.operator.startswith("_") else mx.sym.op
    inputs = [mx.sym.var(f"x{i}") for i in range(len(case.inputs))]
    return getattr(module, case.operator)(*inputs, **case.attributes)


@pytest.mark.parametrize("case", [case for case in CASES if not case.dynamic], ids=str)
def test_inference_agrees_with_the_results(case):
    arrays = case.arrays(case.dtypes[0])
    shapes = {f"x{i}": array.shape for i, array in enumerate(arrays)}
    dtypes = {f"x{i}": array.dtype for i, array in enumerate(arrays)}
    outputs, _ = forward(case, arrays, mx.cpu())
    symbol = as_symbol(case)
    assert symbol.infer_shape(**shapes)[1] == [y.shape for y in outputs]
    assert symbol.infer_type(**dtypes)[1] == [y.dtype for y in outputs]
    # With one size or one whole shape hidden, what is still claimed must be true.
    for name, shape in shapes.items():
        for hidden in [(), *((*shape[:i], 0, *shape[i + 1 :]) for i in range(len(shape)))]:
            claims = symbol.infer_shape_partial(**shapes | {name: hidden})[1]
            for claim, y in zip(claims, outputs, strict=True):
                sizes = zip(claim or y.shape, y.shape, strict=True)
                assert all(claimed in (0, size) for claimed, size in sizes)


@pytest.mark.parametrize("case", SAMPLERS, ids=str)
def test_draws_follow_their_distribution(case, ctx):
    mx.random.seed(0)
    (output,) = call(case, [mx.nd.array(values, ctx) for values in case.inputs], ctx)
    assert output.dtype == np.dtype(case.dtype)
    if case.first_only:
        output = output.reshape(samplers.COUNT, -1)[:, 0]
    rows = output.asnumpy().astype("float64").reshape(-1, samplers.COUNT)
    for draws, distribution in zip(rows, case.distributions, strict=True):
        if hasattr(distribution, "pmf"):
            # The tails join the outermost common values, since the test needs counts of some size.
            values = np.arange(*distribution.ppf([0.005, 0.995]) + np.array([0, 1]))
            counts = (np.clip(draws, values[0], values[-1]) == values[:, None]).sum(1)
            chances = np.diff([0, *distribution.cdf(values[:-1]), 1])
            assert distribution.pmf(draws).min() > 0
            fit = stats.chisquare(counts[chances > 0], chances[chances > 0] * samplers.COUNT)
        else:
            fit = stats.kstest(draws, distribution.cdf)
        assert fit.pvalue > 1e-3
        assert stats.pearsonr(draws[1:], draws[:-1]).pvalue > 1e-3


@pytest.mark.parametrize("refusal", REFUSALS, ids=str)
def test_bad_input_is_explained(refusal, ctx):
    inputs = [mx.nd.ones(shape, ctx) for shape in refusal.shapes]
    error = refusal.error or mx.base.MXNetError
    with pytest.raises(error, match=f"{refusal.operator}: .*{refusal.message}"):
        call(refusal, inputs, ctx)
