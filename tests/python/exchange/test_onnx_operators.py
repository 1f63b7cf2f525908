"""Every operator case, exported and run in ONNX Runtime."""

import numpy as np
import onnx
import pytest
from onnx.reference import ReferenceEvaluator
from onnx_support import session_for
from onnxruntime.capi.onnxruntime_pybind11_state import NotImplemented as NoKernel
from operators.evaluate import TOLERANCES, assert_close, forward
from operators.test_cases import CASES, as_symbol
from scipy import stats

import mxnet as mx

SUPPORTED = set(mx.onnx.get_operator_support())
INFERENCE = [case for case in CASES if not case.training]
EXPORTABLE = [case for case in INFERENCE if case.operator in SUPPORTED]


def export(case, arrays, path, dynamic_size=None):
    """Returns a function of the inputs. Every axis of `dynamic_size` is dynamic."""
    named = {f"x{i}": array for i, array in enumerate(arrays)}
    mx.onnx.export_model(
        as_symbol(case),
        {},
        {name: array.shape for name, array in named.items()},
        {name: array.dtype for name, array in named.items()},
        path,
        dynamic=True,
        dynamic_input_shapes={
            name: ["n" if size == dynamic_size else size for size in array.shape]
            for name, array in named.items()
        },
    )
    try:
        run = session_for(path)
    except NoKernel:  # as for some work in float64
        run = lambda **inputs: ReferenceEvaluator(str(path)).run(None, inputs)  # noqa: E731
    names = [declared.name for declared in onnx.load(path).graph.input]
    return lambda given: run(**{name: given[int(name[1:])] for name in names})


@pytest.mark.parametrize("case", EXPORTABLE, ids=str)
def test_exported_operator_matches_numpy(case, tmp_path):
    usual = "float32" if case.dtypes == ("float64",) else case.dtypes[0]
    for dtype in {usual} | {"int32", "int8"} & {*case.dtypes}:
        arrays = case.arrays(dtype)
        outputs = export(case, arrays, tmp_path / "model.onnx")(arrays)
        assert [y.dtype for y in outputs] == [y.dtype for y in forward(case, arrays, mx.cpu())[0]]
        for y, expected in zip(outputs, case.expected(arrays), strict=True):
            assert_close(y, expected, TOLERANCES.get(y.dtype.name, 0))


def test_operators_that_are_not_listed_are_refused(tmp_path):
    refused = set()
    for case in INFERENCE:
        if case.operator not in SUPPORTED:
            try:
                export(case, case.arrays(case.dtypes[0]), tmp_path / "model.onnx")
            except mx.MXNetError as error:
                assert case.operator in str(error)
                refused.add(case.operator)
    unlisted = {case.operator for case in INFERENCE} - SUPPORTED
    # An optimizer's step that keeps no state would export, but has no place in a model.
    assert {name for name in unlisted - refused if "_update" not in name} == set()


def test_dynamic_sizes_give_the_same_results_or_are_refused(tmp_path):
    compared = 0
    for case in EXPORTABLE[::2]:
        arrays = case.arrays("float32" if "float32" in case.dtypes else case.dtypes[0])
        for size in {*arrays[0].shape[:2]} - {1} if arrays else ():
            try:
                run = export(case, arrays, tmp_path / "model.onnx", size)
            except mx.MXNetError as error:
                assert "dynamic" in str(error), case
                continue
            for new in (size + 1, 4 * size):
                resized = [np.resize(a, [new if n == size else n for n in a.shape]) for a in arrays]
                try:
                    expected = forward(case, resized, mx.cpu())[0]
                except mx.MXNetError:
                    continue
                for y, wanted in zip(run(resized), expected, strict=True):
                    assert_close(y, wanted, TOLERANCES.get(y.dtype.name, 0))
                compared += 1
    assert compared > 500


def test_dropout_that_is_always_on_stays_random(tmp_path):
    symbol = mx.sym.Dropout(mx.sym.var("x"), 0.25, mode="always")
    path = mx.onnx.export_model(
        symbol, {}, [(2, 100)], "float32", tmp_path / "m.onnx", dynamic=True
    )
    (y,) = session_for(path)(x=np.full((100, 100), 3, "float32"))
    assert set(y.ravel()) == {0, 4}
    assert stats.binomtest(int((y == 0).sum()), y.size, 0.25).pvalue > 1e-9
