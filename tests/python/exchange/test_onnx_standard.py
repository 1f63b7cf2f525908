"""The node cases that the onnx package ships, imported and run."""

import warnings

import numpy as np
import onnx
import pytest
from onnx import numpy_helper

import mxnet as mx
from mxnet import nd

# Their expected values come from NumPy's generator, which the standard does not prescribe.
RANDOM = ("test_training_dropout", "test_bernoulli")
# The cases state one tolerance for all dtypes, which is below a half type's last place.
PRECISION = {"float16": 2e-3, "bfloat16": 2e-2}
NEEDED = """Attention Conv ConvTranspose Einsum Gemm GridSample GRU If Loop LSTM MatMul MaxPool
    NonMaxSuppression NonZero Pad Resize RoiAlign RotaryEmbedding Scan ScatterElements ScatterND
    Slice""".split()  # noqa: SIM905


def as_array(value):
    return (
        numpy_helper.to_array(value) if isinstance(value, onnx.TensorProto) else np.asarray(value)
    )


def upload(values):
    dtype = mx._dtypes.as_dtype(values.dtype.name)
    return nd.array(np.atleast_1d(values).view(dtype), dtype=dtype)


def outputs_of(case, path, given):
    """The inputs after the first `given` become initializers. None if the model is refused."""
    model, inputs = onnx.ModelProto(), list(map(as_array, case.data_sets[0][0]))
    model.CopyFrom(case.model)
    names = [declared.name for declared in model.graph.input]
    model.graph.initializer.extend(map(numpy_helper.from_array, inputs[given:], names[given:]))
    onnx.save(model, path)
    try:
        symbol, arguments, auxiliary = mx.onnx.import_model(path)
    except mx.MXNetError as error:
        assert "cannot be imported" in str(error), case.name
        return None
    arrays = dict(zip(names, map(upload, inputs[:given]), strict=False)) | arguments | auxiliary
    outputs = nd.CachedOp(symbol)(*(arrays[name] for name in symbol.list_inputs()))
    return mx.base._as_list(outputs)


@pytest.fixture(scope="module")
def cases():
    from onnx.backend.test.case.node import collect_testcases

    def has_only_tensors(graph):
        return all(x.type.HasField("tensor_type") for x in (*graph.input, *graph.output))

    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        found = collect_testcases()
    return [c for c in found if has_only_tensors(c.model.graph) and not c.name.startswith(RANDOM)]


def agrees(case, outputs):
    if outputs is None:
        return False
    for y, wanted in zip(outputs, map(as_array, case.data_sets[0][1]), strict=True):
        assert mx._dtypes.dtype_name(y.dtype) == wanted.dtype.name, case.name
        actual, wanted = y.asnumpy().view(wanted.dtype), np.atleast_1d(wanted)
        if wanted.dtype.kind in "biu":
            np.testing.assert_array_equal(actual, wanted, case.name, strict=True)
            continue
        slack = PRECISION.get(wanted.dtype.name, 1e-5)
        pair = actual.astype("float64"), wanted.astype("float64")
        tolerances = max(case.rtol, slack), max(case.atol, slack)
        np.testing.assert_allclose(*pair, *tolerances, err_msg=case.name, strict=True)
    return True


def test_each_case_agrees_or_is_refused(cases, tmp_path):
    path = tmp_path / "model.onnx"
    # In a real model, settings such as axes are constants.
    agreed = [c for c in cases if agrees(c, outputs_of(c, path, 99) or outputs_of(c, path, 1))]
    assert len(agreed) >= 1870
    assert {node.op_type for case in agreed for node in case.model.graph.node} >= set(NEEDED)


def test_each_operator_agrees_when_it_is_folded(cases, tmp_path):
    single = [case for case in cases if len(case.model.graph.node) == 1]
    assert (
        sum(agrees(case, outputs_of(case, tmp_path / "model.onnx", 0)) for case in single) >= 1300
    )
