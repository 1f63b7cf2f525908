"""Each text format gives the clean file's result as people save it, or says what is wrong."""

import pytest

import mxnet as mx
from mxnet import _core


def rows(iterator):
    return [[part[0].asnumpy().tolist() for part in (b.data, b.label)] for b in iterator]


def read_index(path):
    (records := path.with_suffix(".rec")).touch()
    return mx.recordio.MXIndexedRecordIO(str(path), str(records), "r").idx


GRAPH = '{"nodes": [\n{"op": "null", "name": "x", "inputs": []}\n], "heads": [[0, 0]]}\n'
FORMATS = {
    "csv": (
        lambda path: rows(mx.io.CSVIter(data_csv=str(path), data_shape=2, batch_size=2)),
        "1.5,2\n3,-4\n",
        [[[[1.5, 2], [3, -4]], [0, 0]]],
    ),
    "libsvm": (
        lambda path: rows(mx.io.LibSVMIter(data_libsvm=str(path), data_shape=2, batch_size=2)),
        "1 0:1.5\n2 1:4\n",
        [[[[1.5, 0], [0, 4]], [1, 2]]],
    ),
    "lst": (
        lambda path: _core.read_image_list(str(path)),
        "0\t1.5\ta b.jpg\n1\t2\té.jpg\n",
        [(0, [1.5], b"a b.jpg"), (1, [2], "é.jpg".encode())],
    ),
    "idx": (read_index, "0\t0\n7\t16\n", {0: 0, 7: 16}),
    "json": (lambda path: mx.sym.load(path).list_arguments(), GRAPH, ["x"]),
}
HABITS = {
    "clean": lambda text: text,
    "crlf": lambda text: text.replace("\n", "\r\n"),
    "byte order mark": lambda text: "\ufeff" + text,
    "blank lines": lambda text: "\n" + text.replace("\n", "\n \n"),
    "blank lines with a tab": lambda text: text.replace("\n", "\n\t\n"),
    "trailing spaces": lambda text: text.replace("\n", "  \n"),
    "no last newline": str.rstrip,
}


def read(kind, text, folder):
    path = folder / f"mes données; été.{kind}"
    path.write_bytes(text.encode())
    return FORMATS[kind][0](path)


@pytest.mark.parametrize("habit", HABITS)
@pytest.mark.parametrize("kind", FORMATS)
def test_the_result_is_that_of_the_clean_file(kind, habit, tmp_path):
    _, text, expected = FORMATS[kind]
    assert read(kind, HABITS[habit](text), tmp_path) == expected


@pytest.mark.parametrize(
    ("kind", "text", "message"),
    [
        ("csv", "a,b\n1,2\n", "line 1: 'a' is not a number.*header"),
        ("csv", "1;2\n1,5;2,5\n", "line 2: '1,5' is not a number"),
        ("csv", "1,2\r\n\r\n3\r\n", "line 3: there are 1 values"),
        ("csv", "# note\n#N/A,2\n3,4\n", "line 2: '#N/A' is not a number"),
        ("csv", "1,2\n,\n3,4\n", "line 2 has separators but no values"),
        ("csv", "1;2\r\n3;4\r\n ; \r\n", "line 3 has separators but no values"),
        ("csv", "1\t2\n\t\n3\t4\n", "line 2 has separators but no values"),
        ("csv", '1,2\n"",""\n', "line 2: there are 0 values"),
        ("libsvm", "label features\n1 0:1\n", "line 1: 'label' is not a number"),
        ("libsvm", "1 0:1\n1 0:1,5\n", "line 2: '1,5' is not a number"),
        ("lst", "id\tlabel\tpath\n0\t1\ta\n", "line 1: 'id' is not a number"),
        ("lst", "0\t1,5\ta\n", "line 1: '1,5' is not a number"),
        ("lst", "0\t1\ta\n1\tb\n", "line 2: expected an id"),
        ("lst", "0\t1\t2\t3\ta\n1\t1\t\t3\tb\n", "line 2: a label is missing"),
        ("idx", "key\toffset\n0\t0\n", "line 1: 'offset' is not a number"),
        ("idx", "0\t0\n1\n", "line 2: expected a key"),
        ("json", GRAPH.replace("}\n]", "},\n]"), "line 3"),
    ],
)
def test_what_is_ambiguous_is_refused_with_its_line(kind, text, message, tmp_path):
    with pytest.raises(mx.MXNetError, match=message):
        read(kind, text, tmp_path)


def with_labels(folder, samples, labels, width=1):
    (folder / "x").write_text(samples)
    (folder / "y").write_text(labels)
    return mx.io.CSVIter(
        data_csv=f"{folder}/x", label_csv=f"{folder}/y", data_shape=width, batch_size=2
    )


def test_more_labels_than_samples_are_refused(tmp_path):
    with pytest.raises(mx.MXNetError, match=r"2 samples.*3 labels"):
        with_labels(tmp_path, "1,2\n\n3,4\n", "0\n1\n2\n", width=2)
    (tmp_path / "x").write_text("0 0:1\n")
    files = {"data_libsvm": f"{tmp_path}/x", "label_libsvm": f"{tmp_path}/y"}
    with pytest.raises(mx.MXNetError, match=r"1 samples.*3 labels"):
        mx.io.LibSVMIter(**files, data_shape=1, label_shape=2, batch_size=1)


def test_a_spreadsheet_s_padding_is_skipped_if_it_has_no_labels(tmp_path):
    padded = "1,2\n3,4\n,\n,\n"
    assert rows(with_labels(tmp_path, padded, "5\n6\n", width=2)) == [[[[1, 2], [3, 4]], [5, 6]]]
    with pytest.raises(mx.MXNetError, match=r"2 samples.*3 labels"):
        with_labels(tmp_path, padded, "5\n6\n7\n", width=2)


def test_blank_lines_cannot_shift_the_labels_of_one_column(tmp_path):
    with pytest.raises(mx.MXNetError, match="blank lines in different places"):
        with_labels(tmp_path, "1\n\n3\n4\n", "1\n2\n\n4\n")
    assert rows(with_labels(tmp_path, "1\n\n3\n", "1\n\n3\n")) == [[[[1], [3]], [1, 3]]]
