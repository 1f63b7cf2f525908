import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

import mxnet as mx
from mxnet import autograd, nd, sym

A = np.array([[0, 2, 0, -1], [0, 0, 0, 0], [3, 0, 0, 4]], "float32")
B = np.array([[0, 0, 0, 0], [5, 0, -6, 0], [1, 0, 7, 0]], "float32")
SPARSE = ["csr", "row_sparse"]
# A dense copy of an array with so many rows could not be allocated.
HUGE = 1 << 40


def stored(values, stype, ctx=None):
    return nd.array(values, ctx).tostype(stype)


def test_the_parts_are_those_of_scipy(ctx):
    ours, theirs = stored(A, "csr", ctx), sparse.csr_matrix(A)
    for part in ("data", "indices", "indptr"):
        assert_array_equal(getattr(ours, part).asnumpy(), getattr(theirs, part))
    assert_array_equal(nd.array(theirs, ctx).asnumpy(), A)
    assert_array_equal(ours.asscipy().toarray(), A)
    rows = stored(A, "row_sparse", ctx)
    assert rows.indices.asnumpy().tolist() == [0, 2]
    assert_array_equal(rows.data.asnumpy(), A[[0, 2]])


EXPRESSIONS = {
    "a + b": "same",
    "a - b": "same",
    "a * b": "same",
    "a * 2": "same",
    "abs(a)": "same",
    "a > 0": "same",
    "a + 1": "default",
    "a.T": "default",
    "a.sum()": "default",
    "a[:]": "same",
}


@pytest.mark.parametrize("stype", SPARSE)
@pytest.mark.parametrize("expression", EXPRESSIONS)
def test_results_and_their_storage(expression, stype, ctx):
    result = eval(expression, {"a": stored(A, stype, ctx), "b": stored(B, stype, ctx)})
    assert_array_equal(result.asnumpy(), eval(expression, {"a": A, "b": B}))
    assert result.stype == EXPRESSIONS[expression].replace("same", stype)


@pytest.mark.parametrize("target", ["default", *SPARSE])
@pytest.mark.parametrize("source", ["default", *SPARSE])
def test_a_target_keeps_its_storage_and_device(source, target, ctx):
    array = stored(B, target, ctx)
    stored(A, source).copyto(array)
    array += stored(B, source, ctx)
    assert (array.stype, array.context) == (target, ctx)
    assert_array_equal(array.asnumpy(), A + B)


def test_choosing_from_a_matrix(ctx):
    matrix = stored(A, "csr", ctx)
    for ours, expected in [
        (matrix[1:], A[1:]),
        (matrix[-1], A[-1:]),
        (nd.slice(matrix, (0, -3), (3, 4)), A[:, -3:]),
        (nd.take(matrix, nd.array([2, -3, 5], ctx), mode="wrap"), A[[2, 0, 2]]),
        (nd.concat(matrix, stored(B, "csr", ctx), dim=0), np.vstack([A, B])),
        (matrix * nd.array([[1], [2], [3]], ctx), A * [[1], [2], [3]]),
    ]:
        assert ours.stype == "csr"
        assert_array_equal(ours.asnumpy(), expected)
    assert nd.contrib.getnnz(matrix, axis=0).asnumpy().tolist() == [1, 1, 0, 2]


@pytest.mark.parametrize("transposed", [False, True])
@pytest.mark.parametrize("stype", ["default", "row_sparse"])
def test_a_product_and_its_gradient(stype, transposed, ctx):
    left, right = (A.T, B) if transposed else (A, B.T)
    weight = stored(right, stype, ctx)
    weight.attach_grad(stype="row_sparse")
    with autograd.record():
        product = nd.dot(stored(A, "csr", ctx), weight, transpose_a=transposed)
        loss = nd.square(product)
    loss.backward()
    assert product.stype == ("row_sparse" if transposed else "default")
    assert_allclose(product.asnumpy(), left @ right)
    assert_allclose(weight.grad.asnumpy(), left.T @ (2 * left @ right))
    assert_allclose(nd.dot(nd.array(B.T, ctx), stored(A, "csr", ctx)).asnumpy(), B.T @ A)


def test_nothing_is_made_dense_on_the_way_to_an_update():
    table = nd.sparse.row_sparse_array(([[1, 2], [3, 4], [5, 6]], [7, 99, HUGE - 1]), (HUGE, 2))
    table.attach_grad()
    features = nd.sparse.csr_matrix(([10], [7], [0, 1]), (1, HUGE))
    with autograd.record():
        rows = nd.Embedding(nd.array([99, 99]), table, HUGE, 2, sparse_grad=True)
        loss = rows.sum() + nd.dot(features, table).sum()
    loss.backward()
    nd.sgd_update(table, table.grad * 0.5, lr=1, out=table)
    assert table.data.asnumpy().tolist() == [[-4, -3], [2, 3], [5, 6]]
    assert table.retain(nd.array([7])).norm().asscalar() == 5


@pytest.mark.parametrize("stype", ["default", "row_sparse"])
@pytest.mark.parametrize("lazy", [True, False])
def test_a_lazy_update_leaves_other_rows_alone(lazy, stype, ctx):
    weight, momentum = stored(A, stype, ctx), stored(A, stype, ctx)
    settings = {"lr": 1, "wd": 0.5, "momentum": 0.25, "lazy_update": lazy}
    nd.sgd_mom_update(weight, stored(B, "row_sparse", ctx), momentum, out=weight, **settings)
    step = 0.25 * A - B - 0.5 * A
    touched = np.array([[not lazy], [True], [True]])
    assert_allclose(momentum.asnumpy(), np.where(touched, step, A))
    assert_allclose(weight.asnumpy(), np.where(touched, A + step, A))


def test_a_graph_has_sparse_gradients_where_it_can(ctx):
    rows = sym.Embedding(sym.var("ids"), input_dim=5, output_dim=2, sparse_grad=True, name="e")
    net = sym.FullyConnected(rows * 2, num_hidden=1, no_bias=True, name="fc")
    executor = net.simple_bind(ctx, ids=(3,))
    executor.forward(True, ids=nd.array([4, 1, 4]), fc_weight=nd.array([[1, 10]]))
    executor.backward()
    gradient = executor.grad_dict["e_weight"]
    assert gradient.indices.asnumpy().tolist() == [1, 4]
    assert gradient.data.asnumpy().tolist() == [[2, 20], [4, 40]]
    assert executor.grad_dict["fc_weight"].stype == "default"


def test_files_and_pickles_pass_both_ways(reference, tmp_path):
    arrays = [stored(values, stype) for values in (A, 0 * A) for stype in SPARSE]
    nd.save(tmp_path / "ours", arrays)
    (tmp_path / "pickle").write_bytes(pickle.dumps(arrays))
    source = """
        import os, pickle, sys, mxnet as mx
        os.chdir(sys.argv[1])
        arrays = mx.nd.load("ours") + pickle.load(open("pickle", "rb"))
        arrays += [mx.nd.sparse.zeros(stype, (3, 4)) for stype in ("csr", "row_sparse")]
        doubled = [array * 2 for array in arrays[:-2]]
        mx.nd.waitall()  # or the wheel may write a sparse array's sizes before it knows them
        mx.nd.save("theirs", doubled + arrays[-2:])
    """
    reference(source, tmp_path)
    for ours, theirs in zip(arrays * 2 + arrays[2:], nd.load(tmp_path / "theirs"), strict=True):
        assert theirs.stype == ours.stype
        assert_array_equal(theirs.asnumpy(), 2 * ours.asnumpy())


@pytest.mark.parametrize("stype", SPARSE)
def test_a_file_cut_anywhere_is_refused(stype, tmp_path):
    nd.save(tmp_path / "whole", [stored(A, stype)])
    whole = (tmp_path / "whole").read_bytes()
    assert_array_equal(nd.load_frombuffer(whole)[0].asnumpy(), A)
    for length in range(len(whole)):
        with pytest.raises(mx.MXNetError):
            nd.load_frombuffer(whole[:length])


@pytest.mark.parametrize(
    ("indices", "indptr", "message"),
    [([0, 9], [0, 1, 2], "index 9"), ([0, 1], [0, 5, 2], "indptr")],
)
def test_bad_indices_are_refused_wherever_they_are_used(indices, indptr, message):
    matrix = nd.sparse.csr_matrix(([1, 2], indices, indptr), (2, 3))
    for use in (matrix.check_format, matrix.asnumpy, lambda: nd.dot(matrix, nd.ones((3, 1)))):
        with pytest.raises(mx.MXNetError, match=message):
            use()


def test_indices_may_come_in_any_order():
    matrix = nd.sparse.csr_matrix(([1, 2], [2, 0], [0, 2]), (1, 3))
    assert (matrix + matrix).asnumpy().tolist() == [[4, 0, 2]]
    with pytest.raises(mx.MXNetError, match="must rise"):
        matrix.check_format()
