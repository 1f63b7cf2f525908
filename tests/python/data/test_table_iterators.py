"""CSVIter, LibSVMIter and MNISTIter."""

import numpy as np
import pytest

import mxnet as mx

PASSES = """
import os, sys
import mxnet as mx

os.chdir(sys.argv[1])
for batches in [
    mx.io.CSVIter(data_csv="x.csv", data_shape=(2, 1), label_csv="y.csv", batch_size=3),
    mx.io.CSVIter(data_csv="y.csv", data_shape=1, batch_size=2, dtype="int32", data_name="x"),
    mx.io.LibSVMIter(data_libsvm="x.svm", data_shape=4, batch_size=3),
    mx.io.LibSVMIter(
        data_libsvm="x.svm", data_shape=4, label_libsvm="x.svm", label_shape=5, batch_size=2
    ),
    mx.io.MNISTIter(image="images", label="labels", batch_size=2, shuffle=False),
    mx.io.MNISTIter(
        image="images", label="labels", batch_size=1, shuffle=0, flat=1, num_parts=2, part_index=1
    ),
]:
    print(batches.provide_data, batches.provide_label)
    for _ in range(3):
        print([([x.asnumpy().tolist() for x in b.data + b.label], b.pad) for b in batches])
        batches.reset()
"""


def idx(values):
    return np.array([0x800 + values.ndim, *values.shape], ">u4").tobytes() + values.tobytes()


@pytest.fixture
def files(tmp_path):
    (tmp_path / "x.csv").write_text("".join(f"{i / 8},{-i}e2\n" for i in range(5)))
    (tmp_path / "x.svm").write_text("1 0:0.5 3:-2\n-1\n2 qid:7 1:1e3\n0 2:4 # a note\n3 0:1\n")
    (tmp_path / "y.csv").write_text("5\n6\n7\n8\n9\n")
    (tmp_path / "images").write_bytes(idx(np.arange(0, 240, 8, np.uint8).reshape(5, 2, 3)))
    (tmp_path / "labels").write_bytes(idx(np.arange(5, dtype=np.uint8)))
    return tmp_path


def test_passes_are_those_of_the_wheel(files, reference, fresh_process):
    assert fresh_process(PASSES, files) == reference(PASSES, files)


def csv(tmp_path, content, **options):
    (tmp_path / "a.csv").write_bytes(content)
    options = {"data_shape": (2,), "batch_size": 2} | options
    return [
        b.data[0].asnumpy().tolist() for b in mx.io.CSVIter(data_csv=tmp_path / "a.csv", **options)
    ]


@pytest.mark.parametrize(
    "content",
    [
        b"\xef\xbb\xbf1,2.5\r\n\r\n3,4",
        b"1,2.5\r3,4\r",
        b'# a note\n"1", "2.5",\n\n +3 ,4e0,\n',
        b"1;2.5\n3;4\n",
        b"1\t2.5\n3\t4\n",
    ],
)
def test_csv_reads_as_people_save_it(tmp_path, content):
    assert csv(tmp_path, content) == [[[1, 2.5], [3, 4]]]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"x,y\n1,2\n", "line 1: 'x' is not a number"),
        (b"1,2\r\n3,4\r\n\r\n5,6,7\r\n", r"line 4: there are 3 values, but data_shape \(2,\)"),
        (b"1,5;2\n", "'1,5' is not a number"),
        (b",2\n", "a value is missing"),
        (b"1e39,2\n", "too large"),
        ("1,2".encode("utf-16"), "UTF-16"),
        (b"\n", "no samples"),
    ],
)
def test_bad_csv_is_explained(tmp_path, content, message):
    with pytest.raises(mx.MXNetError, match=f"CSVIter: .*{message}"):
        csv(tmp_path, content)


def test_large_integers_stay_exact(tmp_path):
    assert csv(tmp_path, b"9007199254740993,1\n", dtype="int64") == [[[2**53 + 1, 1]] * 2]


def test_an_unknown_attribute_is_pointed_out(tmp_path):
    with pytest.warns(UserWarning, match="CSVIter: .*'label_cvs'.*Did you mean 'label_csv'"):
        csv(tmp_path, b"1,2\n", label_cvs="b.csv")


def libsvm(tmp_path, content):
    (tmp_path / "a.svm").write_text(content)
    return mx.io.LibSVMIter(data_libsvm=tmp_path / "a.svm", data_shape=(3,), batch_size=1).next()


def test_libsvm_columns_can_come_in_any_order(tmp_path):
    (matrix,) = libsvm(tmp_path, "+1\t2:5  0 \r\n").data
    matrix.check_format()
    assert (matrix.stype, matrix.asnumpy().tolist()) == ("csr", [[1, 0, 5]])


@pytest.mark.parametrize(
    ("line", "message"),
    [("1 3:1", "counts from 1"), ("1 -1:1", "column -1"), ("1 0:1 0:2", "twice")],
)
def test_bad_libsvm_is_explained(tmp_path, line, message):
    with pytest.raises(mx.MXNetError, match=f"LibSVMIter: .*line 1: .*{message}"):
        libsvm(tmp_path, line)


def test_mnist_is_shuffled_once(files):
    batches = mx.io.MNISTIter(image=files / "images", label=files / "labels", batch_size=5, seed=1)
    first = batches.next()
    labels = first.label[0].asnumpy()
    assert labels.tolist() != sorted(labels) == [0, 1, 2, 3, 4]
    np.testing.assert_array_equal(first.data[0].asnumpy()[:, 0, 0, 0], labels * 48 / 256)
    batches.reset()
    np.testing.assert_array_equal(batches.next().label[0].asnumpy(), labels)


def test_swapped_mnist_files_are_explained(files):
    with pytest.raises(mx.MXNetError, match="labels': it is not an IDX file of images"):
        mx.io.MNISTIter(image=files / "labels", label=files / "images")
