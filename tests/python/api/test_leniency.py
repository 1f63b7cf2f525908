"""Odd uses that 1.9.1 allows and programs rely on. The wheel gives each expected result."""

import numpy as np
import pytest

import mxnet as mx

PROGRAMS = {
    "recorded symbol": """
x = mx.nd.array([1, 2])
x.attach_grad()
with mx.autograd.record():
    y = mx.nd.relu(x * 3 - mx.nd.array([4, 1]))
graph = mx.autograd.get_symbol(y)
names = graph.list_arguments()
again = graph.eval(**dict(zip(names, [mx.nd.array([2, 3]), mx.nd.array([1, 1])])))
answer = [names, again[0].asnumpy().tolist()]
""",
    "surplus strides": """
x = mx.nd.arange(8).reshape(1, 1, 8)
answer = mx.nd.Pooling(x, kernel=(2,), stride=(2, 3), pad=(0, 0)).asnumpy().tolist()
""",
    "unused offset": """
x = mx.nd.arange(9).reshape(1, 1, 3, 3)
answer = mx.nd.Crop(x, h_w=(1, 1), offset=(2,), center_crop=True).asnumpy().tolist()
""",
    "annotation on an operator without attributes": """
with mx.AttrScope(group="4"):
    y = mx.sym.relu(mx.sym.var("x"))
answer = mx.sym.load_json(y.tojson()).attr("group")
""",
    "row_sparse gradient of a bound embedding": """
y = mx.sym.Embedding(mx.sym.var("x"), input_dim=5, output_dim=2, sparse_grad=True, name="e")
answer = y.simple_bind(mx.cpu(), x=(3,)).grad_dict["e_weight"].stype
""",
}


@pytest.mark.parametrize("name", PROGRAMS)
def test_it_gives_what_the_wheel_gives(name, reference, fresh_process):
    source = f"import mxnet as mx\n{PROGRAMS[name]}\nprint(answer)"
    assert fresh_process(source) == reference(source)


def test_surplus_out_grads_are_dropped_with_a_warning():
    executor = (mx.sym.var("a") * 2).simple_bind(mx.cpu(), a=(1,))
    executor.forward(is_train=True)
    with pytest.warns(UserWarning, match="only 1 of the 2 out_grads"):
        executor.backward([mx.nd.array([3]), mx.nd.array([5])])
    assert executor.grad_dict["a"].asscalar() == 6


def test_the_number_of_threads_can_be_limited(fresh_process):
    source = "import mxnet; print(mxnet._core.thread_count())"
    assert fresh_process(source, OMP_NUM_THREADS="4", MXNET_OMP_MAX_THREADS="3").strip() == "3"


@pytest.mark.parametrize(("name", "count"), [("zeros_like", 1), ("broadcast_mul", 2)])
def test_an_operator_without_attributes_ignores_keywords(name, count):
    x, stray = mx.nd.array([2, 3]), {"dtype": "int64", "axis": -1}
    graph = getattr(mx.sym, name)(*[mx.sym.var("x")] * count, **stray)
    for result in getattr(mx.nd, name)(*[x] * count, **stray), graph.eval(x=x)[0]:
        assert result.dtype == np.float32
        assert result.asnumpy().tolist() == ([0, 0] if count == 1 else [4, 9])


def test_an_array_stands_for_its_dtype():
    half = mx.nd.ones(2, dtype="float16")
    assert mx.nd.ones(2).astype(half, copy=False).dtype == np.float16


def test_importing_mxnet_brings_the_pool_of_multiprocessing(fresh_process):
    source = "import multiprocessing, mxnet; print(multiprocessing.pool.Pool.__name__)"
    assert fresh_process(source) == "Pool\n"
