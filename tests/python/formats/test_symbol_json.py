"""Symbol files. The graphs are built here from the layouts in docs/formats.md."""

import json

import pytest

import mxnet as mx


def node(op, name, *inputs, **sections):
    return {"op": op, "name": name, "inputs": [[i, 0] for i in inputs], **sections}


def graph(*nodes, version=10901, **more):
    stamp = {"attrs": {"mxnet_version": ["int", version]}} if version else {}
    return {"nodes": list(nodes), "heads": [[len(nodes) - 1, 0]], **stamp, **more}


def load(contents):
    return mx.sym.load_json(json.dumps(contents))


X, W = node("null", "x"), node("null", "w")
DENSE = {"num_hidden": "4", "no_bias": "True"}
GOOD = json.dumps(graph(X, W, node("FullyConnected", "fc", 0, 1, attrs=DENSE)), indent=1)


@pytest.mark.parametrize(("version", "section"), [(None, "param"), (904, "attr"), (10200, "attrs")])
def test_attributes_are_found_where_each_release_put_them(version, section):
    net = load(graph(X, W, node("FullyConnected", "fc", 0, 1, **{section: DENSE}), version=version))
    assert net.infer_shape(x=(2, 3)) == ([(2, 3), (4, 3)], [(2, 4)], [])


@pytest.mark.parametrize("kernel", ["(3,3)", "(3, 3)", "(3L, 3L)", "[3,3]"])
@pytest.mark.parametrize("true", ["True", "true", "1"])
def test_every_spelling_of_tuples_and_booleans_is_read(kernel, true):
    attributes = {"kernel": kernel, "num_filter": "2", "no_bias": true, "workspace": "512"}
    net = load(graph(X, W, node("Convolution", "conv", 0, 1, attrs=attributes)))
    assert net.infer_shape(x=(1, 1, 5, 5))[1] == [(1, 2, 3, 3)]


def test_only_the_oldest_batch_norm_may_leave_out_its_states():
    nodes = X, node("null", "g"), node("null", "b"), node("BatchNorm", "bn", 0, 1, 2)
    assert load(graph(*nodes, version=None)).list_auxiliary_states() == [
        "bn_moving_mean",
        "bn_moving_var",
    ]
    with pytest.raises(mx.MXNetError, match="BatchNorm 'bn': input 'moving_mean' is missing"):
        load(graph(*nodes))


def test_old_hidden_keys_are_renamed_and_moved_to_their_variable():
    dense = node(
        "FullyConnected", "fc", 0, 1, param=DENSE, attr={"wd_mult": "3", "weight_lr_mult": "2"}
    )
    saved = json.loads(load(graph(X, W, dense, version=None)).tojson())["nodes"]
    assert saved[1]["attrs"] == {"__lr_mult__": "2"}
    assert saved[2]["attrs"] == DENSE | {"__wd_mult__": "3"}


@pytest.mark.parametrize(("version", "shape"), [(904, (1,)), (905, (2,))])
def test_axis_minus_one_of_an_old_argmax_means_all_axes(version, shape):
    net = load(graph(X, node("argmax", "top", 0, attr={"axis": "-1"}), version=version))
    assert net.infer_shape(x=(2, 3))[1] == [shape]


def test_unknown_sizes_of_a_classic_file_are_translated_in_numpy_shape_mode():
    variable = node("null", "x", attrs={"__shape__": "(4, 0)"})
    stamp = {"is_np_shape": ["int", 1], "mxnet_version": ["int", 10901]}
    with mx.np_shape():
        assert load(graph(variable)).attr("__shape__") == "(4, -1)"
        assert load(graph(variable, attrs=stamp)).attr("__shape__") == "(4, 0)"
        assert json.loads(mx.sym.var("x").tojson())["attrs"] == stamp


def test_newer_release_loads_with_a_warning():
    with pytest.warns(UserWarning, match=r"2\.1\.0"):
        assert load(graph(X, version=20100)).name == "x"


def test_written_file_has_the_layout_of_1_9_1():
    net = mx.sym.BatchNorm(mx.sym.var("x", lr_mult=2), name="bn")
    saved = json.loads(net.tojson())
    assert saved["nodes"][0] == node("null", "x", attrs={"__lr_mult__": "2"})
    assert saved["nodes"][4]["attrs"] == {"__init__": '["one", {}]'}
    assert saved["nodes"][5]["inputs"] == [[0, 0, 0], [1, 0, 0], [2, 0, 0], [3, 0, 1], [4, 0, 1]]
    assert saved["arg_nodes"] == [0, 1, 2, 3, 4]
    assert saved["heads"] == [[5, 0, 0]]
    assert saved["attrs"] == {"mxnet_version": ["int", 10901]}


AWKWARD = 'größe "a\\b"\n[{' + "[" * 100


def test_awkward_text_stays_text(tmp_path):
    mx.sym.var(AWKWARD, attr={AWKWARD: AWKWARD}).save(tmp_path / "net.json")
    assert mx.sym.load(tmp_path / "net.json").attr_dict() == {AWKWARD: {AWKWARD: AWKWARD}}


def test_wheel_reads_awkward_text_as_we_write_it(tmp_path, reference):
    mx.sym.var(AWKWARD).save(tmp_path / "net.json")
    source = "import json, sys, mxnet as mx; print(json.dumps(mx.sym.load(sys.argv[1]).name))"
    assert json.loads(reference(source, tmp_path / "net.json")) == AWKWARD


def test_file_saved_on_windows_is_read(tmp_path):
    (tmp_path / "net.json").write_text(GOOD, encoding="utf-8-sig", newline="\r\n")
    assert mx.sym.load(tmp_path / "net.json").list_arguments() == ["x", "w"]


def test_file_cut_at_any_byte_is_refused_by_name(tmp_path):
    for length in range(1, len(GOOD)):
        (tmp_path / "net.json").write_text(GOOD[:length])
        with pytest.raises(mx.MXNetError, match=r"net\.json.*cut short"):
            mx.sym.load(tmp_path / "net.json")


BAD_FILES = {
    "empty": b"",
    "HTML": b"<!DOCTYPE html><html></html>",
    "Git LFS": b"version https://git-lfs.github.com/spec/v1\n",
    "mx.nd.load": b"\x12\x01" + bytes(30),
    "UTF-16": GOOD.encode("utf-16"),
    "UTF-8": b'{"nodes": "gr\xf6\xdfe"}',
    "nested": b"[" * 1_000_000,
    "no 'nodes'": [1, 2],
    "'nodes' must be of type array": {"nodes": 1},
    "no 'name'": graph({"op": "null"}),
    "'heads' is empty": graph(X, heads=[]),
    "node 7, but there are only 1": graph(X, heads=[[7, 0]]),
    "output 1 of 'x'": graph(X, heads=[[0, 1]]),
    "from 0 up": graph(X, node("relu", "r", -1)),
    "'a'.*cycle": graph(node("relu", "a", 1), node("relu", "b", 0)),
    "'self'.*cycle": graph(node("relu", "self", 0)),
    "variable cannot have inputs": graph(X, node("null", "y", 0)),
    "'r': there is no operator 'rellu'.*relu": graph(X, node("rellu", "r", 0)),
    "sum 'r': there is no attribute 'a'": graph(X, node("sum", "r", 0, attrs={"a": "1"})),
    "relu 'r': expected 1 inputs": graph(X, node("relu", "r", 0, 0)),
    "'x': attribute 'a' must be written as a string": graph(node("null", "x", attrs={"a": 1})),
    "mxnet_version": graph(X, attrs={"mxnet_version": ["int", "new"]}),
}


@pytest.mark.parametrize("cause", BAD_FILES)
def test_bad_file_is_refused_with_its_name_and_the_cause(cause, tmp_path):
    contents = BAD_FILES[cause]
    raw = contents if isinstance(contents, bytes) else json.dumps(contents).encode()
    (tmp_path / "net.json").write_bytes(raw)
    with pytest.raises(mx.MXNetError, match=rf"net\.json': .*{cause}"):
        mx.sym.load(tmp_path / "net.json")


def test_missing_file_is_refused_by_name(tmp_path):
    with pytest.raises(mx.MXNetError, match=r"net\.json.*No such file"):
        mx.sym.load(tmp_path / "net.json")
