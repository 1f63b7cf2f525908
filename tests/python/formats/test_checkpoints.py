"""Real checkpoints, compared with what Apache's 1.9.1 wheel makes of them."""

import json

import numpy as np
import pytest

import mxnet as mx

pytestmark = pytest.mark.filterwarnings("ignore:the symbol was saved by MXNet 2")

# The input's shape, and the range of its values.
MODELS = {
    "mtcnn-det1": ((1, 3, 31, 45), 1),
    "mtcnn-det2": ((2, 3, 24, 24), 1),
    "tiny-softmax": ((1, 10), 1),
    "mobileface-v1": ((2, 1, 100, 100), 255),
    "mnist-mlp": ((2, 1, 28, 28), 1),
    "lffd-plate": ((1, 3, 480, 640), 255),
    "gluon-export-mlp": ((2, 512), 1),
    "cifar-resnet20-v1": ((2, 3, 32, 32), 1),
    "deepfm-np": ((2, 34), 3816),
}
GRAPHS = {
    "legacy": (1, 200),
    "squeezenet": (1, 3, 224, 224),
    "resnet-152": (1, 3, 224, 224),
    "lstm-ptb": (35, 1),
    "yolo-face": (1, 256, 256, 3),
} | {model: shape for model, (shape, _) in MODELS.items()}

# Both implementations run this very text.
SHARED_SOURCE = """
import hashlib, json, os, sys
import numpy as np
import mxnet as mx

def load(symbol_file, params_file):
    arrays = mx.nd.load(params_file)
    return mx.sym.load(symbol_file), {key.split(":")[1]: array for key, array in arrays.items()}

def predict(symbol_file, params_file, data):
    symbol, arrays = load(symbol_file, params_file)
    # A final sigmoid or softmax may saturate and hide an error, so its input is compared too.
    symbol = mx.sym.Group([symbol, symbol.get_children()[0]])
    shapes = {"data": data.shape}
    if "pred_weight" in arrays:  # tiny-softmax reshapes its label, which hides the label's shape
        shapes["softmax_label"] = (data.size,)
    executor = symbol.simple_bind(mx.cpu(), grad_req="null", **shapes)
    executor.copy_params_from(arrays, arrays, allow_extra_params=True)
    return [output.asnumpy() for output in executor.forward(data=mx.nd.array(data))]

def train_once(symbol_file, params_file, data):
    symbol, arrays = load(symbol_file, params_file)
    executor = symbol.simple_bind(mx.cpu(), data=data.shape)
    executor.copy_params_from(arrays, arrays, allow_extra_params=True)
    (output,) = executor.forward(is_train=True, data=mx.nd.array(data))
    executor.backward(output.copy())
    return [array.asnumpy() for array in [output, *executor.grad_arrays, *executor.aux_arrays]]

def survey(symbol_file, shape):
    with mx.np_shape("-np/" in symbol_file):
        symbol = mx.sym.load(symbol_file)
        internals = symbol.get_internals()
        names = [symbol.list_arguments(), symbol.list_auxiliary_states(), internals.list_outputs()]
        return [names, internals.infer_shape_partial(data=tuple(shape))]

def fingerprints(array_file):
    with mx.np_shape("-np/" in array_file):
        arrays = mx.nd.load(array_file)
    pairs = arrays.items() if isinstance(arrays, dict) else enumerate(arrays)
    return [[key, a.shape, hashlib.sha1(a.asnumpy().tobytes()).hexdigest()] for key, a in pairs]
"""
ours = {}
exec(SHARED_SOURCE, ours)


def only(folder, pattern):
    (path,) = folder.glob(pattern)
    return str(path)


def files_of(shared, model):
    folder = shared / "files" / model
    return only(folder, "*.json"), only(folder, "*.params")


def input_of(model):
    shape, top = MODELS[model]
    data = np.random.default_rng(0).uniform(0, top, shape).astype(np.float32)
    return np.floor(data) if top > 1 else data


def predict_with_wheel(reference, jobs, folder):
    """`jobs` gives each model's two files. One process serves all, since the import is slow."""
    for model in jobs:
        np.save(folder / f"{model}.npy", input_of(model))
    # With its oneDNN graph fusion on, the wheel miscomputes lffd-plate: the first residual sum
    # is far from the sum of its two inputs.
    source = """
os.environ["MXNET_SUBGRAPH_BACKEND"] = "NONE"
for model, files in json.loads(sys.argv[1]).items():
    with mx.np_shape(model.endswith("-np")):
        outputs = predict(*files, np.load(f"{sys.argv[2]}/{model}.npy"))
    np.savez(f"{sys.argv[2]}/{model}.npz", *outputs)
"""
    reference(SHARED_SOURCE + source, json.dumps(jobs), folder)
    return {model: list(np.load(folder / f"{model}.npz").values()) for model in jobs}


@pytest.fixture(scope="module")
def expected(shared, reference, tmp_path_factory):
    jobs = {model: files_of(shared, model) for model in MODELS}
    return predict_with_wheel(reference, jobs, tmp_path_factory.mktemp("original"))


@pytest.fixture(scope="module")
def after_our_save(shared, reference, tmp_path_factory):
    folder = tmp_path_factory.mktemp("saved")
    jobs = {}
    for model in MODELS:
        symbol_file, params_file = files_of(shared, model)
        jobs[model] = str(folder / f"{model}.json"), str(folder / f"{model}.params")
        with mx.np_shape(model.endswith("-np")):
            mx.sym.load(symbol_file).save(jobs[model][0])
            mx.nd.save(jobs[model][1], mx.nd.load(params_file))
    return predict_with_wheel(reference, jobs, folder)


def assert_agree(outputs, expected):
    assert [output.shape for output in outputs] == [output.shape for output in expected]
    for output, wanted in zip(outputs, expected, strict=True):
        assert np.abs(output - wanted).max() <= 1e-4 * np.abs(wanted).max()


@pytest.mark.parametrize("model", MODELS)
def test_checkpoint_gives_the_outputs_of_the_wheel(model, shared, expected):
    files = files_of(shared, model)
    with mx.np_shape(model.endswith("-np")):
        assert_agree(ours["predict"](*files, input_of(model)), expected[model])


@pytest.mark.parametrize("model", MODELS)
def test_wheel_loads_what_we_save_and_agrees(model, expected, after_our_save):
    assert_agree(after_our_save[model], expected[model])


def test_training_step_gives_the_gradients_and_statistics_of_the_wheel(shared, reference, tmp_path):
    files, data = files_of(shared, "cifar-resnet20-v1"), input_of("cifar-resnet20-v1")
    np.save(tmp_path / "data.npy", data)
    source = "np.savez(sys.argv[4], *train_once(*sys.argv[1:3], np.load(sys.argv[3])))"
    paths = *files, tmp_path / "data.npy", tmp_path / "step.npz"
    reference(SHARED_SOURCE + source, *paths)
    assert_agree(ours["train_once"](*files, data), list(np.load(tmp_path / "step.npz").values()))


@pytest.fixture(scope="module")
def surveys(shared, reference):
    jobs = {name: (only(shared / "files" / name, "*.json"), GRAPHS[name]) for name in GRAPHS}
    source = (
        "print(json.dumps({name: survey(*job) for name, job in json.loads(sys.argv[1]).items()}))"
    )
    return json.loads(reference(SHARED_SOURCE + source, json.dumps(jobs)))


@pytest.mark.parametrize("graph", GRAPHS)
def test_every_node_has_the_name_and_shape_that_the_wheel_gives_it(graph, shared, surveys):
    symbol_file = only(shared / "files" / graph, "*.json")
    assert json.loads(json.dumps(ours["survey"](symbol_file, GRAPHS[graph]))) == surveys[graph]


def test_every_array_file_holds_what_the_wheel_reads_from_it(shared, reference):
    suffixes = {".params", ".best", ".nd", ".v0"}
    files = [str(path) for path in shared.glob("files/*/*") if path.suffix in suffixes]
    source = "print(json.dumps([fingerprints(file) for file in sys.argv[1:]]))"
    theirs = json.loads(reference(SHARED_SOURCE + source, *files))
    assert len(files) > len(MODELS)
    assert json.loads(json.dumps([ours["fingerprints"](file) for file in files])) == theirs


def test_oldest_inception_gets_pooling_that_rounds_up(shared):
    graph = mx.sym.load(only(shared / "files" / "inception-bn", "*.json"))
    assert graph.infer_shape(data=(1, 3, 224, 224))[1] == [(1, 1000)]


def test_oldest_array_file_holds_the_numbers_its_source_states(shared):
    arrays = mx.nd.load(shared / "files" / "legacy" / "legacy_ndarray.v0")
    assert [array.asnumpy().tolist() for array in arrays] == [list(range(128))] * 6


def test_checkpoint_keeps_arguments_and_states_apart(tmp_path):
    net = mx.sym.BatchNorm(mx.sym.var("data"), name="bn")
    arguments, states = {"bn_gamma": mx.nd.array([2])}, {"bn_moving_var": mx.nd.array([3])}
    mx.model.save_checkpoint(tmp_path / "net", 7, net, arguments, states)
    assert sorted(path.name for path in tmp_path.iterdir()) == [
        "net-0007.params",
        "net-symbol.json",
    ]
    assert list(mx.nd.load(tmp_path / "net-0007.params")) == ["arg:bn_gamma", "aux:bn_moving_var"]
    symbol, arguments, states = mx.model.load_checkpoint(tmp_path / "net", 7)
    assert symbol.list_outputs() == ["bn_output"]
    assert {name: array.asscalar() for name, array in arguments.items()} == {"bn_gamma": 2}
    assert {name: array.asscalar() for name, array in states.items()} == {"bn_moving_var": 3}


def test_gluon_parameter_file_is_not_mistaken_for_a_checkpoint(tmp_path):
    mx.nd.save(tmp_path / "net-0000.params", {"0.weight": mx.nd.ones(1)})
    with pytest.raises(mx.MXNetError, match="load_parameters"):
        mx.model.load_params(tmp_path / "net", 0)
