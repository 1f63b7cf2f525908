"""The expressions of mx.np in ONNX Runtime."""

import json

import numpy as np
import pytest
from expressions import OTHERS, SMOOTH, evaluate, inputs_of, listed

import mxnet as mx

onnxruntime = pytest.importorskip("onnxruntime")


@pytest.mark.parametrize(
    "text",
    [text for text in listed(SMOOTH + OTHERS) if "nonzero" not in text and "unravel" not in text],
)
@mx.use_np
def test_it_is_exported_or_else_not_listed_as_supported(text, tmp_path):
    inputs = {
        name: x.astype("float32") if x.dtype.kind == "f" else x
        for name, x in inputs_of(text).items()
    }
    variables = {name: mx.sym.var(name).as_np_ndarray() for name in inputs}
    graph = mx.sym.Group(evaluate(text, mx.sym.np, variables))
    shapes, dtypes = ({k: getattr(x, a) for k, x in inputs.items()} for a in ("shape", "dtype"))
    try:
        path = mx.onnx.export_model(graph, {}, shapes, dtypes, str(tmp_path / "a.onnx"))
    except mx.MXNetError:
        used = {node["op"] for node in json.loads(graph.tojson())["nodes"]}
        needs_singular_values = text in ("np.linalg.norm(b, 'nuc')", "np.linalg.norm(a, 2, (1, 2))")
        if needs_singular_values or used - {"null", *mx.onnx.get_operator_support()}:
            return
        raise
    session = onnxruntime.InferenceSession(path)
    results = session.run(None, {x.name: inputs[x.name] for x in session.get_inputs()})
    for ours, expected in zip(results, evaluate(text, np, inputs), strict=True):
        assert ours.shape == np.shape(expected)
        np.testing.assert_allclose(ours, expected, 1e-4, 1e-5)
