"""The iterators that are written in Python."""

import pickle

import h5py
import numpy as np
import pytest
from scipy import sparse

import mxnet as mx
from mxnet.contrib.io import DataLoaderIter

PASSES = """
import numpy as np
import mxnet as mx

np.random.seed(3)
data = np.arange(14).reshape(7, 2)
for handle, shuffle in [("pad", 0), ("pad", 1), ("discard", 1), ("roll_over", 0)]:
    batches = mx.io.NDArrayIter({"b": data, "a": -data}, data[:, 0], 3, shuffle, handle)
    print(batches.provide_data, batches.provide_label)
    for _ in range(4):
        print([([x.asnumpy().tolist() for x in b.data + b.label], b.pad) for b in batches])
        batches.reset()
for batch in mx.io.ResizeIter(mx.io.NDArrayIter(data @ data.T, batch_size=4, layout="TN"), 3):
    print(batch, batch.data[0].asnumpy().tolist(), batch.pad)
"""


def values(batches):
    return [batch.data[0].asnumpy().tolist() for batch in batches]


def test_passes_are_those_of_the_wheel(reference, fresh_process):
    assert fresh_process(PASSES) == reference(PASSES)


def test_a_shuffled_pass_begins_with_what_the_last_left_over():
    batches = mx.io.NDArrayIter(np.arange(7), None, 3, True, "roll_over")
    (unseen,) = set(range(7)) - set(np.ravel(values(batches)))
    batches.reset()
    assert values(batches)[0][0] == unseen
    batches.hard_reset()
    assert [batch.pad for batch in batches] == [0, 0]


@pytest.mark.parametrize("shuffle", [False, True])
def test_sparse_rows_stay_sparse_and_beside_their_labels(shuffle):
    dense = np.diag(np.arange(7.0)) + np.eye(7, k=3)
    batches = mx.io.NDArrayIter(sparse.csr_matrix(dense), np.arange(7), 3, shuffle, "discard")
    seen = [(batch.data[0], batch.label[0].asnumpy().astype(int)) for batch in batches]
    assert [matrix.stype for matrix, _ in seen] == ["csr", "csr"]
    for matrix, rows in seen:
        np.testing.assert_array_equal(matrix.asnumpy(), dense[rows])


def test_h5py_data_sets_are_shuffled_and_padded(tmp_path):
    with h5py.File(tmp_path / "samples.h5", "w") as file:
        batches = mx.io.NDArrayIter(file.create_dataset("x", data=np.arange(5)), None, 8, True)
        assert values(batches) == [np.resize(batches.idx, 8).tolist()]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"label": np.zeros(3)}, r"softmax_label has shape \(3,\)"),
        ({"last_batch_handle": "keep"}, "last_batch_handle"),
        ({"batch_size": 0}, "batch_size"),
        ({"layout": "TC"}, "layout"),
    ],
)
def test_bad_arguments_are_named(arguments, message):
    with pytest.raises(ValueError, match=f"NDArrayIter: {message}"):
        mx.io.NDArrayIter(np.zeros(4), **arguments)


def test_a_description_survives_pickling():
    copy = pickle.loads(pickle.dumps(mx.io.DataDesc("x", (2, 3), np.int32, "TN")))
    assert (*copy, copy.dtype, copy.layout) == ("x", (2, 3), np.int32, "TN")


def test_prefetching_joins_and_renames():
    parts = [mx.io.NDArrayIter(np.arange(4) * sign, batch_size=2) for sign in (1, -1)]
    batches = mx.io.PrefetchingIter(parts, rename_data=[{"data": "up"}, {"data": "down"}])
    assert [name for name, _ in batches.provide_data] == ["up", "down"]
    for _ in range(2):
        seen = [[x.asnumpy().tolist() for x in batch.data] for batch in batches]
        assert seen == [[[0, 1], [0, -1]], [[2, 3], [-2, -3]]]
        batches.reset()


def test_prefetching_passes_an_error_on():
    class Failing(mx.io.NDArrayIter):
        def getdata(self):
            raise OSError("the disk is gone")

    with pytest.raises(OSError, match="disk"):
        mx.io.PrefetchingIter(Failing(np.zeros(2))).next()


def test_a_loader_has_its_last_batch_filled_with_zeros():
    samples = mx.gluon.data.ArrayDataset(np.arange(1, 6), np.arange(5))
    batches = DataLoaderIter(mx.gluon.data.DataLoader(samples, 3))
    seen = [(batch.data[0].asnumpy().tolist(), batch.pad) for batch in batches]
    assert seen == [([1, 2, 3], 0), ([4, 5, 0], 1)]
