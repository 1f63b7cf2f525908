import copy
import json
import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import mxnet as mx

sym = mx.sym


@pytest.fixture(autouse=True)
def names_from_zero():
    with mx.name.NameManager():
        yield


@pytest.fixture
def net():
    hidden = sym.FullyConnected(sym.var("data"), num_hidden=8, name="fc")
    return sym.SoftmaxOutput(sym.BatchNorm(hidden, name="bn"), name="out")


def test_missing_inputs_become_variables(net):
    parameters = ["fc_weight", "fc_bias", "bn_gamma", "bn_beta"]
    states = ["bn_moving_mean", "bn_moving_var"]
    assert net.list_arguments() == ["data", *parameters, "out_label"]
    assert net.list_auxiliary_states() == states
    assert net.list_inputs() == ["data", *parameters, *states, "out_label"]


# Both implementations run this very text.
SPELLINGS = """
import json
import numpy as np
import mxnet as mx

S = mx.sym
a, b = S.var("a"), S.var("b", shape=(1, 2), dtype="float16", lr_mult=1, init="zeros", __k__=3)
made = [
    a + b, a - b, a * b, a / b, a ** b, a % b, a + 1, 1 + a, 1 - a, a - 1, 2 * a, a / 2, 2 / a,
    a ** 2, 2 ** a, a % 2, 2 % a, -a, abs(a), a == b, a != b, a > b, a >= b, a < b, a <= b,
    a == 1, a != 1, a > 1, a >= 1, a < 1, 1 <= a, a * 1e-5, np.float32(0.5) * a,
    S.maximum(a, b), S.maximum(1, a), S.minimum(a, 1), S.hypot(a, b), S.hypot(a, 1),
    S.pow(a, b), S.power(2, a), S.zeros((1, 2)), S.ones(3, dtype="int32"), S.full((1,), 2),
    S.arange(3), S.eye(2), S.linspace(0, 1, 3), S.concat(a, b), S.Concat(a, b, dim=0),
    S.add_n(a, b), S.stack(a, b), a.reshape((1, 2)), a.astype(np.int32), a.sum(axis=None),
    S.sum(a, 1), a.flatten(), S.identity(a), S.Activation(a, "relu"), S.split(a, 2)[1],
    S.transpose(a, axes=[1, 0]), S.slice_axis(a, 0, 0, None), S.image.to_tensor(a),
    S.random.uniform(shape=(2,)), S.random.normal(a, b), S.LeakyReLU(a, act_type="prelu"),
    S.BatchNorm(a, eps=1e-5), S.FullyConnected(a, None, b, num_hidden=1), S.Dropout(a),
]
with mx.AttrScope(ctx_group="g", __note__="n"), mx.name.Prefix("p_"):
    made += [S.Convolution(a, kernel=(3, 3), num_filter=2, attr={"lr_mult": "2"}, wd_mult=3)]
    made += [S.relu(S.var("v"), name="given")]
group = S.Group(made)
result = [json.loads(group.tojson())["nodes"], group.list_outputs(), group.attr_dict()]
"""


def test_names_and_attributes_are_spelled_as_the_wheel_spells_them(reference):
    ours = {}
    exec(SPELLINGS, ours)
    assert ours["result"] == json.loads(reference(SPELLINGS + "print(json.dumps(result))"))


def test_a_node_tells_its_name_operator_and_outputs_as_attributes():
    """The answers are those of the 1.9.1 wheel."""
    parts, lone = mx.sym.split(mx.sym.var("a"), 2, name="s"), mx.sym.var("v")
    symbols = parts, parts[1], lone, mx.sym.Group([parts, lone])
    assert [[s.attr(key) for key in ("name", "op_name", "_value_index")] for s in symbols] == [
        ["s", "SliceChannel", "0, 1"],
        ["s", "SliceChannel", "1"],
        ["v", "null", "0"],
        [None, None, None],
    ]


def test_an_operators_attr_takes_any_object_as_its_text():
    assert mx.sym.relu(mx.sym.var("a"), attr={"__size__": (1, 2)}).attr("__size__") == "(1, 2)"


def test_automatic_names_count_each_spelling_apart():
    x = sym.var("x")
    made = [x + x, x + 1, x + x, sym.elemwise_add(x, x), sym.Flatten(x), x.flatten()]
    expected = ["_plus0", "_plusscalar0", "_plus1", "elemwise_add0", "flatten0", "flatten1"]
    assert [symbol.name for symbol in made] == expected


def test_scopes_nest_and_belong_to_their_thread():
    def make():
        symbol = sym.relu(sym.var("x"), attr={"__c__": "own"})
        return symbol.name, symbol.list_attr()

    with mx.name.Prefix("p_"), mx.AttrScope(__a__="outer", __b__="outer", __c__="outer"):
        with mx.AttrScope(__b__="inner"), ThreadPoolExecutor(1) as pool:
            assert make() == ("p_relu0", {"__a__": "outer", "__b__": "inner", "__c__": "own"})
            assert pool.submit(make).result() == ("relu0", {"__c__": "own"})
        assert make()[1]["__b__"] == "outer"


def test_hidden_key_answers_to_both_names_and_reaches_the_weight():
    dense = sym.FullyConnected(sym.var("x"), num_hidden=1, lr_mult=2, name="fc")
    assert dense.attr("lr_mult") == dense.attr("__lr_mult__") == "2"
    assert dense.attr_dict()["fc_weight"]["__lr_mult__"] == "2"
    assert dense.attr("wd_mult") is None


def test_outputs_are_chosen_by_position_name_or_slice():
    parts = sym.split(sym.var("x"), 3, name="s")
    assert [part.list_outputs() for part in parts] == [[f"s_output{i}"] for i in range(3)]
    assert parts["s_output1"].list_outputs() == ["s_output1"]
    assert parts[::2].list_outputs() == ["s_output0", "s_output2"]
    assert parts.get_children().list_outputs() == ["x"]
    assert repr(sym.Group([parts[0], sym.var("y")])) == "<Symbol group [s, y]>"
    for index, error in ((3, IndexError), ("absent", ValueError), (1.0, TypeError)):
        with pytest.raises(error):
            parts[index]


def test_internals_cut_a_network_short(net):
    features = net.get_internals()["fc_output"]
    assert features.list_inputs() == ["data", "fc_weight", "fc_bias"]
    assert features.get_children()["data"].get_children() is None


def test_substitution_leaves_the_original_alone():
    inner = sym.var("a") - sym.var("b")
    outer = inner(a=sym.var("c") * 10, name="outer")
    assert (inner.list_arguments(), outer.list_outputs()) == (["a", "b"], ["outer_output"])
    assert outer.eval(c=mx.nd.array([2]), b=mx.nd.array([3]))[0].asscalar() == 17


@pytest.mark.parametrize(
    "clone", [copy.copy, copy.deepcopy, lambda s: pickle.loads(pickle.dumps(s))]
)
def test_copy_is_equal_and_independent(clone, net):
    other = clone(net)
    assert other.tojson() == net.tojson()
    other._set_attr(mirror_stage="True")
    assert (other.attr("mirror_stage"), net.attr("mirror_stage")) == ("True", None)


MISTAKES = {
    "FullyConnected 'fc': there is no attribute 'hidden'": lambda x: sym.FullyConnected(
        x, num_hidden=1, hidden=2, name="fc"
    ),
    "'num_hidden' is required": sym.FullyConnected,
    "no input 'bias'": lambda x: sym.FullyConnected(x, bias=x, num_hidden=1, no_bias=True),
    "2 inputs .data, weight., but got 3": lambda x: sym.FullyConnected(x, x, x, 1, no_bias=True),
    "has 2 outputs": lambda x: sym.relu(sym.split(x, 2)),
    "no input called 'dta'.*'data'": lambda x: x.infer_shape(dta=(1,)),
    "no input called 'y'": lambda x: sym.relu(x)(y=x),
    "negative": lambda x: x.infer_shape(data=(-2,)),
    "elemwise_add '_plus0'": lambda x: (x + sym.var("y")).infer_shape(data=(2,), y=(3,)),
    "float16": lambda x: (x + sym.var("y")).infer_type(data="float16", y="float32"),
    "not on a Symbol": bool,
}


@pytest.mark.parametrize("message", MISTAKES)
def test_mistake_is_explained(message):
    with pytest.raises(mx.MXNetError, match=message):
        MISTAKES[message](sym.var("data"))


def test_array_is_refused_as_an_input():
    with pytest.raises(AssertionError, match="'data' must be a Symbol, but got NDArray"):
        sym.relu(mx.nd.ones(1))
    with pytest.raises(TypeError, match="NDArray"):
        sym.var("x") + mx.nd.ones(1)


def test_shapes_of_parameters_follow_from_the_data(net):
    arguments = [(5, 3), (8, 3), (8,), (8,), (8,), (5,)]
    assert net.infer_shape(data=(5, 3)) == (arguments, [(5, 8)], [(8,), (8,)])
    assert net.infer_shape((5, 3))[0] == arguments


def test_sizes_from_different_places_are_combined():
    total = sym.var("a", shape=(0, 3)) + sym.zeros((0, 0)) + sym.var("b")
    assert total.infer_shape(b=(2, 0)) == ([(2, 3), (2, 3)], [(2, 3)], [])


def test_incomplete_inference_warns_and_partial_inference_marks_the_gaps():
    dense = sym.FullyConnected(sym.var("x"), num_hidden=4, name="fc")
    with pytest.warns(UserWarning, match=r"(?s)Cannot decide shape.*fc_weight"):
        assert dense.infer_shape(x=(2, 0)) == (None, None, None)
    with pytest.warns(UserWarning, match="Cannot decide type"):
        assert dense.infer_type() == (None, None, None)
    assert dense.infer_shape_partial(x=(2, 0))[0] == [(2, 0), (4, 0), (4,)]
    assert dense.infer_shape_partial()[1] == [()]
    with mx.np_shape():
        assert dense.infer_shape_partial(x=(0, -1))[0] == [(0, -1), (4, -1), (4,)]
        assert dense.infer_shape_partial()[1] == [None]


def test_half_precision_network_keeps_its_statistics_in_float32(net):
    half, single = np.float16, np.float32
    arguments = [half, half, half, single, single, half]
    assert net.infer_type(data=half) == (arguments, [half], [single, single])


def test_types_do_not_cross_a_cast():
    total = sym.var("a").astype("int32") + sym.var("b")
    assert total.infer_type_partial() == ([None, np.int32], [np.int32], [])
    assert sym.var("a", dtype="float64").infer_type()[1] == [np.float64]


def test_chain_of_100_000_nodes_needs_no_recursion(fresh_process):
    source = """
        import copy, threading
        import mxnet as mx

        def work():
            chain = mx.sym.var("first")
            for _ in range(100_000):
                chain = mx.sym.negative(chain)
            chain = mx.sym.load_json(copy.copy(chain + mx.sym.var("last")).tojson())
            print(chain.infer_shape(last=(2,))[0], len(chain.get_internals()))

        threading.stack_size(512 * 1024)
        thread = threading.Thread(target=work)
        thread.start()
        thread.join()
    """
    assert fresh_process(source).strip() == "[(2,), (2,)] 100003"
