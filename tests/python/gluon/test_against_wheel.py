"""The programs of gluon_programs.py give the 1.9.1 wheel's results, and the two exchange files."""

import gluon_programs as programs
import numpy as np
import pytest
from gluon_programs import results_of
from side_by_side import assert_agree

import mxnet as mx
from mxnet.gluon.model_zoo.vision.common import MODELS

IN_THE_WHEEL = """
import runpy, sys, numpy
names = runpy.run_path(sys.argv[1])
numpy.savez(sys.argv[2], **names["results_of"](names[sys.argv[3]], *sys.argv[4:]))
"""


def recorded(program):
    folder = f"{program.__name__}/"
    with np.load(programs.RECORDED) as file:
        results = {key.removeprefix(folder): file[key] for key in file if key.startswith(folder)}
    assert results
    return results


@pytest.fixture
def wheels_results_of(reference, tmp_path):
    def run(program, *arguments):
        path = tmp_path / "results.npz"
        reference(IN_THE_WHEEL, programs.__file__, path, program.__name__, *arguments)
        with np.load(path) as file:
            return dict(file)

    return run


@pytest.fixture(params=["mxrt", "wheel"])
def either_sides_results_of(request):
    """The wheel's turn checks the record."""
    return results_of if request.param == "mxrt" else request.getfixturevalue("wheels_results_of")


def test_every_model_has_the_same_names_and_shapes(either_sides_results_of):
    actual = either_sides_results_of(programs.parameters_of_the_zoo)
    expected = recorded(programs.parameters_of_the_zoo)
    assert expected.keys() == set(MODELS)
    for name, rows in expected.items():
        assert actual[name].tolist() == rows.tolist(), name


@pytest.mark.parametrize("program", programs.NUMERIC, ids=lambda program: program.__name__)
def test_results_are_those_recorded_from_the_wheel(either_sides_results_of, program):
    assert_agree(either_sides_results_of(program), recorded(program))


@pytest.mark.parametrize("direction", [1, -1], ids=["we write", "we read"])
def test_saved_and_exported_models_cross_over(wheels_results_of, tmp_path, direction):
    writer, reader = [results_of, wheels_results_of][::direction]
    written = writer(programs.write_model, str(tmp_path / "net"))
    assert_agree(reader(programs.read_model, str(tmp_path / "net")), written)


def test_real_checkpoints_match_numpy(shared):
    path = str(shared / "files/gluon-save-parameters/mlp.params")
    net, x = mx.gluon.Block(), np.linspace(-1, 1, 512)[None]
    net.hidden, net.output = mx.gluon.nn.Dense(256), mx.gluon.nn.Dense(10)
    net.load_parameters(path)
    np.testing.assert_array_equal(net.output.weight.data(), mx.nd.load(path)["output.weight"])

    stem = shared / "files/gluon-export-mlp/my_mlp"
    net = mx.gluon.SymbolBlock.imports(f"{stem}-symbol.json", "data", f"{stem}-0000.params")
    arrays, y = [p.data().asnumpy() for p in net.collect_params().values()], x
    for i in range(0, len(arrays), 2):
        y = (y.clip(0) if i else y) @ arrays[i].T + arrays[i + 1]
    assert_agree({"y": net(mx.nd.array(x)).asnumpy()}, {"y": y})
