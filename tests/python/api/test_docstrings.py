"""What `help` shows of the public API, and what a type checker makes of it."""

import doctest
import inspect
import sys
from pathlib import Path

import pytest

import mxnet as mx
from mxnet._docstrings import Documented, explain_functions, shares_arguments

sys.path.insert(0, str(Path(__file__).parents[3] / "tools"))
from manual_site import surface

PUBLIC = dict(surface.everything())
CLASSES = {name: value for name, value in PUBLIC.items() if isinstance(value, type)}
FUNCTIONS = {name: value for name, value in PUBLIC.items() if name not in CLASSES}
METHODS = {
    f"{name}.{own}": method
    for name, kind in CLASSES.items()
    for own, method in surface.methods(kind).items()
}
ALL = PUBLIC | METHODS
# An operator has one docstring under all its names.
EXAMPLES = {value.__doc__: name for name, value in ALL.items() if ">>>" in (value.__doc__ or "")}


def test_the_reference_has_what_programs_use_most():
    wanted = "gluon.nn.Dense gluon.Trainer.step ndarray.NDArray.asnumpy ndarray.dot module.Module"
    wanted += " numpy.zeros optimizer.Adam io.ImageRecordIter gluon.nn.HybridSequential.add"
    assert {f"mxnet.{name}" for name in wanted.split()} <= ALL.keys()


def test_everything_public_has_a_docstring():
    assert [name for name, value in ALL.items() if not inspect.getdoc(value)] == []


@pytest.mark.parametrize("kind", ["CLASSES", "FUNCTIONS", "METHODS"])
def test_95_percent_of_those_that_take_arguments_explain_them_all(kind):
    taking = {name: value for name, value in globals()[kind].items() if surface.arguments(value)}
    gaps = {name: gap for name, value in taking.items() if (gap := surface.unexplained(value))}
    assert len(gaps) <= 0.05 * len(taking), gaps


def test_an_argument_counts_as_explained_only_with_an_entry_of_its_own():
    def function(first, second, third, *rest, last):
        """Mentions ``third``.

        Args:
            first, second: Both are explained, and not
                third: this one.
            *rest: These too.
            last:
        """

    assert surface.unexplained(function) == ["third", "last"]


@pytest.mark.parametrize("doc", EXAMPLES, ids=EXAMPLES.values())
def test_example(doc, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    example = doctest.DocTestParser().get_doctest(doc, {"mx": mx}, EXAMPLES[doc], None, 0)
    assert doctest.DocTestRunner().run(example).failed == 0


def test_a_subclass_shows_its_own_arguments_in_order_from_all_its_bases():
    shown = inspect.getdoc(mx.optimizer.LAMB).partition("Args:\n")[2]
    heads = [line.split(":")[0].strip() for line in shown.splitlines() if line[4] != " "]
    assert heads == [
        *("learning_rate", "beta1", "beta2", "epsilon"),
        *("lower_bound, upper_bound", "bias_correction", "**kwargs"),
    ]


def test_the_docstring_of_a_users_subclass_is_left_alone():
    class Layer(mx.gluon.nn.Dense):
        """Mine."""

    assert issubclass(Layer, Documented)
    assert Layer.__doc__ == "Mine."


def test_shared_explanations_go_before_the_example_and_yield_to_a_functions_own():
    source = "Others.\n\nArgs:\n    a: Shared.\n    b: Shared.\n    c: Unused."

    @shares_arguments(source)
    def decorated(a, b):
        """Adds.

        Args:
            b: Own.

        Example:
            >>> 1
        """

    def plain(a):
        """Negates."""

    explain_functions({"__name__": __name__, "__doc__": source, "plain": plain})
    assert decorated.__doc__ == "Adds.\n\nArgs:\n    a: Shared.\n    b: Own.\n\nExample:\n    >>> 1"
    assert plain.__doc__ == "Negates.\n\nArgs:\n    a: Shared."


def test_mxnet_imports_with_docstrings_stripped(fresh_process):
    source = "import mxnet as mx; print(mx.gluon.nn.Dense.__doc__, mx.nd.ones(2).sum().asscalar())"
    assert fresh_process(source, PYTHONOPTIMIZE="2").split() == ["None", "2.0"]
