"""Writes to arrays that a recorded graph reads. Expected gradients are worked out on paper."""

import ctypes

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import mxnet as mx
from mxnet import autograd, gluon, nd


def variable(values, ctx=None):
    array = nd.array(values, ctx)
    array.attach_grad()
    return array


def pulled(array):
    store = mx.kv.create("local")
    store.init(0, nd.zeros_like(array))
    store.pull(0, out=array)


WRITES = {
    "in place": lambda a: a.__imul__(10),
    "whole": lambda a: a.__setitem__(slice(None), 0),
    "from numpy": lambda a: a.__setitem__(slice(None), np.zeros(a.shape)),
    "strided": lambda a: a.__setitem__(slice(None, None, 2), 0),
    "by indices": lambda a: a.__setitem__([0, 2], 0),
    "through a slice": lambda a: a[1:].__iadd__(1),
    "through a reshape": lambda a: a.reshape((1, -1)).__isub__(1),
    "through detach": lambda a: a.detach().__iadd__(1),
    "out": lambda a: nd.ones_like(a, out=a),
    "copyto": lambda a: nd.zeros(a.shape, mx.cpu()).copyto(a),
    "optimizer": lambda a: nd.sgd_update(a, nd.ones_like(a), lr=1, out=a),
    "optimizer state": lambda a: nd.sgd_mom_update(nd.ones_like(a), nd.ones_like(a), a, lr=1),
    "kvstore": pulled,
}
each_write = pytest.mark.parametrize("write", WRITES.values(), ids=WRITES)


@each_write
def test_a_constant_that_changes_while_recording_keeps_its_old_value(write, ctx):
    x, factor = variable([1, 2, 3], ctx), nd.array([4, 5, 6], ctx)
    with autograd.record():
        y = x * factor
        write(factor)
    y.backward()
    assert_array_equal(x.grad.asnumpy(), [4, 5, 6])
    assert factor.asnumpy().tolist() != [4, 5, 6]


@each_write
@pytest.mark.parametrize("hybridized", [False, True])
def test_a_variable_and_a_result_may_change_before_backward(write, hybridized):
    net = gluon.nn.HybridLambda(lambda F, x: F.exp(F.square(x)))
    net.hybridize(hybridized)
    points = np.array([0.5, 1, -1.5])
    x = variable(points)
    with autograd.record():
        y = net(x)
    write(x)
    write(y)
    y.backward()
    assert_allclose(x.grad.asnumpy(), 2 * points * np.exp(points**2), rtol=1e-6)


def test_each_step_of_a_loop_reads_the_buffer_as_it_was_then():
    x, weight, total = variable([1, 1]), nd.ones(2), 0
    with autograd.record():
        for _ in range(4):
            total = total + x * weight + x[:1] * weight[1:]
            weight *= 2
    total.backward()
    assert_array_equal(x.grad.asnumpy(), [15 + 2 * 15, 15])


def test_a_retained_graph_outlasts_an_update():
    w = variable([3])
    with autograd.record():
        y = w * w * w
    for _ in range(2):
        y.backward(retain_graph=True)
        assert w.grad.asscalar() == 27
        w -= w.grad


def test_a_gradient_of_a_gradient_reads_the_old_values():
    x = variable([2])
    with autograd.record():
        y = x * x * x
    x[:] = 100
    with autograd.record():
        (slope,) = autograd.grad(y, [x], create_graph=True)
    x[:] = 1000
    slope.backward()
    assert (slope.asscalar(), x.grad.asscalar()) == (12, 12)


def test_a_gradient_buffer_that_the_graph_reads_may_be_overwritten_by_the_same_pass():
    a, b = variable([1]), variable([1])
    b.grad[:] = 7
    with autograd.record():
        y = (a * b.grad) * 1 + b * 2
    y.backward()
    assert (a.grad.asscalar(), b.grad.asscalar()) == (7, 2)


def test_statistics_that_a_later_call_updates_keep_their_old_values():
    norm = gluon.nn.BatchNorm(in_channels=1, momentum=0, epsilon=0)
    norm.initialize()
    x = variable([[3], [5]])
    with autograd.record(train_mode=False):
        y = norm(x)
    with autograd.train_mode():
        norm(nd.array([[10], [30]]))
    y.backward()
    assert (norm.running_mean.data().asscalar(), norm.gamma.grad().asscalar()) == (20, 8)


@pytest.mark.parametrize("lent", ["before", "after"])
def test_numpy_may_write_memory_that_it_has_borrowed(lent):
    x, factor = variable([1, 1]), nd.array([4, 5])
    borrowed = np.from_dlpack(factor) if lent == "before" else None
    with autograd.record():
        y = x * factor
    borrowed = np.from_dlpack(factor) if borrowed is None else borrowed
    ctypes.memset(borrowed.ctypes.data, 0, borrowed.nbytes)  # older NumPy takes it as read-only
    y.backward()
    assert (factor.asnumpy().tolist(), x.grad.asnumpy().tolist()) == ([0, 0], [4, 5])


def test_a_sparse_operand_keeps_its_old_values():
    matrix, w = nd.array([[1, 0], [0, 2]]).tostype("csr"), variable([[1], [1]])
    with autograd.record():
        y = nd.dot(matrix, w)
    matrix.data[:] = 0
    matrix[:] = nd.ones((2, 2)).tostype("csr")
    y.backward()
    assert_array_equal(w.grad.asnumpy(), [[1], [2]])


class Product(autograd.Function):
    def forward(self, a, b):
        self.save_for_backward(a)
        self.others = {"b": b.reshape((-1,))}
        return a * b

    def backward(self, gradient):
        return gradient * self.others["b"], gradient * self.saved_tensors[0]


class Square(mx.operator.CustomOp):
    def forward(self, is_train, req, in_data, out_data, aux):
        self.assign(out_data[0], req[0], in_data[0] ** 2)
        self.x = in_data[0]

    def backward(self, req, out_grad, in_data, out_data, in_grad, aux):
        self.assign(in_grad[0], req[0], out_grad[0] * (out_data[0] / in_data[0] + self.x))


@mx.operator.register("square_from_both_ends")
class SquareProperties(mx.operator.CustomOpProp):
    def create_operator(self, ctx, shapes, dtypes):
        return Square()


def test_python_operators_get_the_old_values():
    a, b, c = variable([2]), variable([3]), variable([5])
    with autograd.record():
        heads = [Product()(a, b), nd.Custom(c, op_type="square_from_both_ends")]
    for array in a, b, c, *heads:
        array += 100
    autograd.backward(heads)
    assert [x.grad.asscalar() for x in (a, b, c)] == [3, 2, 10]


def test_a_python_rule_may_write_to_the_gradient_that_it_is_given():
    class Reversed(autograd.Function):
        def forward(self, x):
            return x.copy()

        def backward(self, gradient):
            gradient *= -1
            return gradient

    a, b = variable([1]), variable([1])
    with autograd.record():
        y = nd.elemwise_add(a * 1, Reversed()(b))
    y.backward()
    assert (a.grad.asscalar(), b.grad.asscalar()) == (1, -1)


def test_a_python_rule_may_reuse_the_array_that_it_returns_and_keep_a_tally():
    buffer, tally = nd.zeros(1), nd.zeros(1)

    class Tallied(autograd.Function):
        def forward(self, x):
            self.tally = tally
            return x.copy()

        def backward(self, gradient):
            self.tally += gradient
            return gradient.copyto(buffer)

    a, b = variable([1]), variable([1])
    with autograd.record():
        y = Tallied()(a) * 2 + Tallied()(b) * 3
    y.backward()
    assert [x.asscalar() for x in (a.grad, b.grad, tally)] == [2, 3, 5]


# Recorded values that are written through one view, and read through another.

PLACES = np.arange(1, 7).reshape(3, 2)


def weighted(table):
    return (table.reshape((3, 2)) * nd.array(PLACES, table.context)).sum()


@pytest.mark.parametrize("taken", ["before", "while recording"])
def test_a_table_has_the_gradient_of_what_was_added_to_its_rows(taken, ctx):
    x, table = variable([1, 2], ctx), nd.zeros((3, 2), ctx)
    rows = list(table) if taken == "before" else None
    with autograd.record():
        first, _, last = rows or list(table)
        first += x * x
        last[:] = x * 3
        del first, last, rows
        y = weighted(table)
    y.backward()
    assert_array_equal(x.grad.asnumpy(), 2 * np.array([1, 2]) * PLACES[0] + 3 * PLACES[2])


def test_a_view_has_the_gradient_of_what_was_written_to_the_whole():
    x, table = variable(np.ones((3, 2))), nd.zeros((3, 2))
    middle = table.reshape((-1,))[1:4]
    with autograd.record():
        (x * 2).copyto(table)
        y = middle * nd.array([1, 2, 3])
    y.backward()
    assert_array_equal(x.grad.asnumpy(), [[0, 2], [4, 6], [0, 0]])


def test_the_last_of_overlapping_writes_counts():
    a, b, table = variable([1] * 4), variable([1] * 2), nd.zeros(6)
    with autograd.record():
        wide, narrow, zeroed = table[:4], table[1:3], table[3:5]
        wide[:] = a
        narrow *= b * 10
        nd.zeros(2).copyto(zeroed)
        y = weighted(table) + wide.sum() * 100
    y.backward()
    assert_array_equal(a.grad.asnumpy(), [101, 1020, 1030, 0])
    assert_array_equal(b.grad.asnumpy(), [1020, 1030])


def test_a_table_can_be_the_head_and_has_a_second_gradient():
    x, table = variable([2, 3]), nd.zeros((2, 2))
    with autograd.record():
        row = table[1]
        row += x * x * x
        (slope,) = autograd.grad(table, [x], create_graph=True)
    slope.backward()
    assert (slope.asnumpy().tolist(), x.grad.asnumpy().tolist()) == ([12, 27], [12, 18])


def test_a_table_forgets_values_that_were_cleared_since():
    x, z, table = variable([1, 1]), variable([1, 1]), nd.zeros((2, 2))
    with autograd.record():
        row = table[0]
        row += x
    table[:] = 5
    with autograd.record():
        y = table[0] * z
    y.backward()
    assert (x.grad.asnumpy().tolist(), z.grad.asnumpy().tolist()) == ([0, 0], [5, 5])


def test_detach_cuts_a_view_off_and_leaves_a_result_its_gradient():
    x, table = variable([1.25, 2.25]), nd.zeros(2)
    cut_off = table.detach()
    with autograd.record():
        table[:] = x * 100
        y = x * 2
        y.detach()[:] = y.round()
        total = y * y + cut_off
    total.backward()
    assert_array_equal(x.grad.asnumpy(), 2 * 2 * np.array([3, 5]))


def test_constants_replace_part_of_a_result_but_leave_a_variable_one():
    x = variable([[1, 2], [3, 4]])
    with autograd.record():
        y = x * 10
    of_result, of_variable = y[0], x[1]
    with autograd.record():
        of_result[:] = 0
        of_variable[:] = 0
        total = y.sum() + x.sum() + x.reshape((-1,)).sum()
    total.backward()
    assert_array_equal(x.grad.asnumpy(), [[2, 2], [12, 12]])


def test_a_variable_that_is_overwritten_with_recorded_values_is_refused():
    x, z = variable([[1, 2]]), variable([1, 1])
    row = x[0]
    with autograd.record():
        row += z
        with pytest.raises(mx.MXNetError, match="through a view"):
            x * 2
