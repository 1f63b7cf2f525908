"""Real checkpoints, exported and run in ONNX Runtime."""

import numpy as np
import pytest
from onnx_support import assert_agree, normal, predict, seeded_parameters, session_for

import mxnet as mx

pytestmark = pytest.mark.filterwarnings("ignore:the symbol was saved by MXNet 2")

# The input's pattern, a shape to run, and the range of its values.
TRAINED = {
    "mtcnn-det1": ((None, 3, None, None), (2, 3, 31, 46), 1),
    "mtcnn-det2": ((None, 3, 24, 24), (3, 3, 24, 24), 1),
    "mobileface-v1": ((None, 1, 100, 100), (3, 1, 100, 100), 255),
    "mnist-mlp": ((None, 1, 28, 28), (3, 1, 28, 28), 1),
    "lffd-plate": ((None, 3, None, None), (1, 3, 241, 320), 255),
    "gluon-export-mlp": ((None, 512), (3, 512), 1),
    "cifar-resnet20-v1": ((None, 3, 32, 32), (3, 3, 32, 32), 1),
    "deepfm-np": ((None, 34), (3, 34), 3816),
    "tiny-softmax": ((None, 10), (3, 10), 1),
}
UNTRAINED = {
    "legacy": ((None, 200), (3, 200)),
    "squeezenet": ((None, 3, 224, 224), (1, 3, 224, 224)),
    "resnet-152": ((None, 3, 64, 64), (1, 3, 64, 64)),
    "inception-bn": ((None, 3, 224, 224), (1, 3, 224, 224)),
    "lstm-ptb": ((35, None), (35, 3)),
    "yolo-face": ((None, 256, 256, 3), (2, 256, 256, 3)),
}


def only(folder, pattern):
    (path,) = folder.glob(pattern)
    return path


def with_scores(symbol):
    """A final sigmoid or softmax may saturate and hide an error, so its input is compared too."""
    return mx.sym.Group([symbol, symbol.get_children()[0]])


@pytest.mark.parametrize("model", TRAINED)
def test_a_checkpoint_agrees(model, shared, tmp_path):
    pattern, shape, top = TRAINED[model]
    symbol_file, params_file = (
        only(shared / "files" / model, f"*.{e}") for e in ("json", "params")
    )
    data = np.random.default_rng(0).uniform(0, top, shape).astype(np.float32)
    data = np.floor(data) if top > 1 else data
    with mx.np_shape(model.endswith("-np")):
        symbol = with_scores(mx.sym.load(symbol_file))
        parameters = {name[4:]: array for name, array in mx.nd.load(params_file).items()}
        if model == "tiny-softmax":  # it reshapes its label, which hides the label's shape
            parameters["softmax_label"] = mx.nd.zeros(data.size)
        expected = predict(symbol, parameters, data=data)
    path = mx.onnx.export_model(symbol, params_file, [pattern], onnx_file_path=tmp_path / "m.onnx")
    assert_agree(session_for(path)(data=data), expected)


@pytest.mark.parametrize("model", UNTRAINED)
def test_a_graph_with_seeded_weights_agrees(model, shared, tmp_path):
    pattern, shape = UNTRAINED[model]
    text = only(shared / "files" / model, "*.json").read_text()
    if model == "inception-bn":  # it is from when pooling rounded up
        text = text.replace('"pool_type"', '"pooling_convention": "full", "pool_type"')
    symbol = with_scores(mx.sym.load_json(text))
    shapes = {"data": shape} | ({"softmax_label": shape} if model == "lstm-ptb" else {})
    parameters = seeded_parameters(symbol, **shapes)
    if model == "yolo-face":  # its boxes would overflow
        parameters |= {name: a * 0.7 for name, a in parameters.items() if name.endswith("gamma")}
    data = np.floor(abs(normal(*shape)) * 100) if model == "lstm-ptb" else normal(*shape)
    path = mx.onnx.export_model(symbol, parameters, [pattern], onnx_file_path=tmp_path / "m.onnx")
    labels = {name: mx.nd.zeros(shape) for name in shapes.keys() - {"data"}}
    assert_agree(session_for(path)(data=data), predict(symbol, parameters | labels, data=data))


def test_a_graph_is_refused_with_all_the_operators_that_mxrt_lacks(tmp_path):
    symbol_file = tmp_path / "model-symbol.json"
    text = mx.sym.cos(mx.sym.sin(mx.sym.var("data"))).tojson()
    symbol_file.write_text(text.replace('"sin"', '"_TensorRT"').replace('"cos"', '"plugin"'))
    with pytest.raises(mx.MXNetError) as caught:
        mx.onnx.export_model(symbol_file, {}, [(1, 3)], "float32", tmp_path / "m.onnx")
    named = {line.split(":")[0].strip() for line in str(caught.value).splitlines()[1:]}
    assert named == {"_TensorRT", "plugin"}
    assert list(tmp_path.iterdir()) == [symbol_file]
