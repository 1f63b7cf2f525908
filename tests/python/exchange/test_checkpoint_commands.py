"""`python -m mxnet inspect` and `convert`."""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import safetensors.numpy
from onnx_support import normal, save_text, session_for

import mxnet as mx
from mxnet import nd, sym
from mxnet.__main__ import main

WEIGHT = normal(3, 4)


@pytest.fixture(autouse=True)
def checkpoint(tmp_path, monkeypatch):
    """In epoch n, the weight is n * WEIGHT."""
    monkeypatch.chdir(tmp_path)
    Path("run").mkdir()
    net = sym.SoftmaxOutput(sym.FullyConnected(sym.var("data"), num_hidden=3, name="fc"), name="p")
    for epoch in (2, 10):
        arrays = {"fc_weight": nd.array(WEIGHT * epoch), "fc_bias": nd.zeros(3)}
        mx.model.save_checkpoint("run/my net[1]", epoch, net, arrays, {})


@pytest.fixture
def run(monkeypatch, capsys):
    def run(*words):
        monkeypatch.setattr(sys, "argv", ["mxnet", *map(str, words)])
        main()
        return [" ".join(line.split()) for line in capsys.readouterr().out.splitlines()]

    return run


@pytest.mark.parametrize(
    ("names", "epoch"),
    [
        (["run/my net[1]"], 10),
        (["run/my net[1]-"], 10),
        (["run"], 10),
        (["run/my net[1]-symbol.json"], 10),
        (["run/my net[1]-0002"], 2),
        (["run/my net[1]-0002.params"], 2),
        (["run/my net[1]", "--epoch=2"], 2),
        (["run/my net[1]-0002.params", "run/my net[1]-symbol.json"], 2),
    ],
)
def test_a_checkpoint_can_be_named_in_many_ways(names, epoch, run):
    options = [name for name in names if name.startswith("--")]
    run("convert", *options, *(name for name in names if name not in options), "out.safetensors")
    arrays = safetensors.numpy.load_file("out.safetensors")
    assert arrays.keys() == {"fc_weight", "fc_bias"}
    np.testing.assert_array_equal(arrays["fc_weight"], WEIGHT * epoch)


@pytest.mark.parametrize("shape", ["data=batch,4", "?,4", "(-1, 4)", "data=Nx4:float32"])
def test_conversion_to_onnx_keeps_the_batch_open(shape, run):
    run("convert", "run", "out.onnx", "--input", shape, "--epoch", 2)
    data = normal(5, 4)
    shares = np.exp(data @ (2 * WEIGHT.T))
    (y,) = session_for("out.onnx")(data=data)
    np.testing.assert_allclose(y, shares / shares.sum(1, keepdims=True), atol=1e-6)


def test_inspect_shows_inputs_layers_and_sizes(run):
    lines = run("inspect", "run")
    assert "Arrays: run/my net[1]-0010.params (2 arrays, 15 values, 0.00 MiB)" in lines
    assert {"data ? 4 features", "fc FullyConnected ? 15"} <= {*lines}
    lines = run("inspect", "run", "--input", "n,2,2")
    assert {"fc FullyConnected (?, 3) 15", "p_output (?, 3)"} <= {*lines}


def test_inspect_takes_either_file_alone(run):
    Path("run/my net[1]-symbol.json").rename("graph")
    assert "arg:fc_weight (3, 4) float32 12" in run("inspect", "run")
    assert "fc FullyConnected (1, 3) 24" in run("inspect", "graph", "--input", "1x7")


def test_operators_that_mxrt_lacks_are_all_named(run):
    file = Path("run/my net[1]-symbol.json")
    graph = json.loads(file.read_text())
    for node in graph["nodes"]:
        node["op"] = node["op"] if node["op"] == "null" else f"My{node['op']}"
    file.write_text(json.dumps(graph))
    assert {"MyFullyConnected 1 no", "MySoftmaxOutput 1 no"} <= {*run("inspect", "run")}
    with pytest.raises(SystemExit, match=r"(?s)MyFullyConnected.*MySoftmaxOutput"):
        run("convert", "run", "out.onnx")


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("absent out.onnx", "no checkpoint at absent"),
        ("run out.onnx --epoch 3", r"no epoch 3. It has .*0002.params, .*0010.params"),
        ("run out.onnx", "needs the shape of each input, as in --input data="),
        ("run out.onnx --input x=1,4", "once for each of the model's inputs: data"),
        ("run out.onnx --input 1,5", r"weight has shape \(3, 4\)"),
        ("run out.onnx --input 1,4 --opset 9", "from 13 to 23"),
        ("run out.pt", "neither .onnx nor .safetensors"),
        ("run absent/out.onnx", "no folder absent"),
    ],
)
def test_a_mistake_is_explained_and_writes_nothing(words, message, run):
    with pytest.raises(SystemExit, match=message):
        run("convert", *words.split())
    assert [path.name for path in Path().iterdir()] == ["run"]


def test_a_folder_of_several_models_is_ambiguous(run):
    nd.save("run/other.params", [nd.ones(1)])
    with pytest.raises(SystemExit, match=r"several models: .*other\.params"):
        run("inspect", "run")


def test_a_file_that_is_cut_short_gives_a_message_and_no_traceback():
    file = Path("run/my net[1]-0010.params")
    file.write_bytes(file.read_bytes()[:60])
    command = [sys.executable, "-m", "mxnet", "inspect", "run"]
    done = subprocess.run(command, capture_output=True, text=True, timeout=60)
    assert (done.returncode, done.stderr.count("\n")) == (1, 1)
    assert file.name in done.stderr


@pytest.mark.filterwarnings("ignore:the symbol was saved by MXNet 2")
def test_every_real_checkpoint_can_be_inspected(shared, run):
    for folder in (shared / "files").iterdir():
        if folder.is_dir() and folder.name != "ocr-records":
            assert any(
                line.startswith(("Layer ", "Array ", "Operator "))
                for line in run("inspect", folder)
            )


DENSE = "g (float[batch,4] x) => (float[batch,3] y) { h = Gemm <transB=1> (x, w) y = %s (h) }"


def test_inspect_reads_an_onnx_file(run):
    lines = run("inspect", save_text(Path("m.onnx"), DENSE % "Relu", w=WEIGHT))
    assert {"x (batch, 4) float32", "y (batch, 3) float32", "Gemm 1"} <= set(lines)
    assert lines[1] == "Arrays: 1 arrays, 12 values" and lines[-1] == "The model can be imported."
    assert "y (5, 3) float32" in run("inspect", "m.onnx", "--input", "5,4")
    lines = run("inspect", save_text(Path("m.onnx"), DENSE % "Unique", w=WEIGHT))
    assert lines[-1] == "Unique ('y'): it is not supported"


def test_convert_reads_an_onnx_file(run):
    save_text(Path("m.onnx"), DENSE % "Relu", w=WEIGHT)
    for output in "out-symbol.json", "out.safetensors", "out.onnx":
        run("convert", "m.onnx", output)
    x = normal(2, 4)
    net = mx.gluon.SymbolBlock.imports("out-symbol.json", "x", "out-0000.params")
    for y in net(nd.array(x)).asnumpy(), session_for("out.onnx")(x=x)[0]:
        np.testing.assert_allclose(y, np.maximum(x @ WEIGHT.T, 0), 1e-5)
    np.testing.assert_array_equal(safetensors.numpy.load_file("out.safetensors")["w"], WEIGHT)


def test_an_onnx_file_that_cannot_be_imported_leaves_nothing(run):
    save_text(Path("m.onnx"), DENSE % "Unique", w=WEIGHT)
    with pytest.raises(SystemExit, match="Unique"):
        run("convert", "m.onnx", "out-symbol.json")
    assert not list(Path().glob("out*"))
