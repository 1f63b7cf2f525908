"""Running exported files in ONNX Runtime, and comparing results."""

import numpy as np
import onnx
import onnxruntime

import mxnet as mx
from mxnet import nd

onnxruntime.set_default_logger_severity(4)


def session_for(path):
    """Checks the file, and returns a function from inputs by name to the list of outputs."""
    onnx.checker.check_model(str(path))
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(str(path), options)
    return lambda **inputs: session.run(None, inputs)


def operators_in(path):
    return [node.op_type for node in onnx.load(path).graph.node]


def declared_shapes(declarations):
    return [
        [d.dim_param or d.dim_value for d in x.type.tensor_type.shape.dim] for x in declarations
    ]


def assert_agree(outputs, expected, tolerance=1e-4):
    for actual, wanted in zip(outputs, expected, strict=True):
        assert (actual.shape, actual.dtype) == (wanted.shape, wanted.dtype)
        scale = np.abs(wanted).max()
        assert 0 < scale < np.inf
        np.testing.assert_allclose(actual, wanted, 0, tolerance * scale)


def predict(symbol, parameters, **inputs):
    arrays = parameters | {name: nd.array(x, dtype=x.dtype) for name, x in inputs.items()}
    names = symbol.list_arguments()
    shapes = symbol.infer_shape(**{name: arrays[name].shape for name in names if name in arrays})[0]
    labels = {name: nd.zeros(shape) for name, shape in zip(names, shapes, strict=True)}
    outputs = nd.CachedOp(symbol)(*((labels | arrays)[name] for name in symbol.list_inputs()))
    return [y.asnumpy() for y in mx.base._as_list(outputs)]


def normal(*shape, seed=0):
    return np.random.default_rng(seed).standard_normal(shape, dtype=np.float32)


def seeded_parameters(symbol, **shapes):
    """Values that keep a deep network's activations in range, and that all matter."""
    arguments, _, auxiliary = symbol.infer_shape(**shapes)
    names = symbol.list_arguments() + symbol.list_auxiliary_states()
    random, parameters = np.random.default_rng(0), {}
    for name, shape in zip(names, arguments + auxiliary, strict=True):
        if name in shapes or name.endswith("label"):
            continue
        values = random.random(shape, np.float32) - 0.5
        if len(shape) > 1:
            values *= np.sqrt(12 / np.prod(shape[1:]))
        else:
            values = values / 5 + name.endswith(("gamma", "var"))
        parameters[name] = nd.array(values)
    return parameters


def save_text(path, text, opset=18, **initializers):
    """Writes a graph in ONNX's text form. Its name comes first."""
    model = onnx.parser.parse_model(f'<ir_version: 10, opset_import: ["" : {opset}]> {text}')
    for name, values in initializers.items():
        model.graph.initializer.append(onnx.numpy_helper.from_array(np.asarray(values), name))
    onnx.save(model, path)
    return path


def call(net, *inputs, ctx=None):
    """A block's outputs, as a list of NumPy's arrays."""
    outputs = net(*(nd.array(x, ctx, np.asarray(x).dtype) for x in inputs))
    return [y.asnumpy() for y in mx.base._as_list(outputs)]


def in_runtime(path, *inputs):
    """ONNX Runtime's outputs, for a file that may leave the shapes of those unstated."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(str(path), options)
    names = (declared.name for declared in session.get_inputs())
    return list(map(np.atleast_1d, session.run(None, dict(zip(names, inputs, strict=True)))))
