"""What is compiled, packed and kept when shapes change."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import mxnet as mx
from mxnet import _core, nd, sym

WIDTH = 1024


def dense(x):
    return sym.FullyConnected(x, num_hidden=WIDTH, name="fc")


def batch(rows):
    x = np.random.default_rng(rows).normal(size=(rows, WIDTH))
    return mx.io.DataBatch([nd.array(x)], [], bucket_key=rows, provide_data=[("data", x.shape)])


def check(module, rows, scale=lambda rows: 1):
    module.forward(batch(rows), is_train=False)
    weight, bias = (module.get_params()[0][f"fc_{name}"].asnumpy() for name in ("weight", "bias"))
    expected = (batch(rows).data[0].asnumpy() @ weight.T + bias) * scale(rows)
    assert_allclose(module.get_outputs()[0].asnumpy(), expected, atol=1e-4)


def bound(module, rows):
    module.bind([("data", (rows, WIDTH))], for_training=False)
    module.init_params(mx.init.Xavier())
    return module


@pytest.mark.parametrize("sizes", [[9, 16], [16, 9], range(9, 30)], ids=str)
def test_a_module_compiles_each_shape_once(sizes):
    module = bound(mx.mod.Module(dense(sym.var("data")), label_names=[]), sizes[0])
    for rows in sizes:
        check(module, rows)
    module.init_params(mx.init.Normal(0.05), force_init=True)
    check(module, sizes[-1])
    before = _core.specialization_count()
    for rows in 2 * list(sizes):
        check(module, rows)
    assert _core.specialization_count() == before


def test_a_module_trains_alike_whether_or_not_a_shape_has_come_before():
    net = sym.LinearRegressionOutput(
        sym.FullyConnected(sym.var("data"), num_hidden=1), sym.var("y")
    )
    module = mx.mod.Module(net, label_names=["y"])
    module.bind([("data", (3, 2))], [("y", (3, 1))])
    module.init_params(mx.init.Zero())
    module.init_optimizer(optimizer_params={"learning_rate": 0.1, "rescale_grad": 1})
    random, expected = np.random.default_rng(0), np.zeros((3, 1))
    for rows in 3, 2, 3, 2, 5, 3, 2, 5:
        x, y = random.normal(size=(rows, 2)), random.normal(size=(rows, 1))
        module.forward_backward(mx.io.DataBatch([nd.array(x)], [nd.array(y)]))
        module.update()
        x = np.c_[x, np.ones(rows)]
        expected -= 0.1 * x.T @ (x @ expected - y)
    values = np.concatenate(
        [p.asnumpy().ravel() for _, p in sorted(module.get_params()[0].items())]
    )
    assert_allclose(values, expected.ravel()[[2, 0, 1]], atol=1e-5)


def test_executors_with_other_weights_share_no_work_on_them():
    net = dense(sym.var("data"))
    first = net.simple_bind(mx.cpu(), "null", data=(8, WIDTH))
    second = net.simple_bind(mx.cpu(), "null", shared_exec=first, data=(8, WIDTH))
    first.arg_dict["fc_weight"][:], second.arg_dict["fc_weight"][:] = 1, 2
    for executor, weight in 2 * [(first, 1), (second, 2)]:
        result = executor.forward(data=nd.ones((8, WIDTH)))[0].asnumpy()
        assert (result == weight * WIDTH).all()


GROWTH = """
    import os, runpy, sys
    import mxnet as mx
    from mxnet import autograd, gluon, nd, sym

    def mib():
        mx.nd.waitall()
        mx.cpu().empty_cache()
        return int(open("/proc/self/statm").read().split()[1]) * os.sysconf("SC_PAGESIZE") >> 20
"""


def test_buckets_share_their_packed_weights(fresh_process):
    source = """
    names = runpy.run_path(sys.argv[1])
    graph_for = lambda rows: (names["dense"](sym.var("data")) * (rows % 3), ["data"], [])
    module = names["bound"](mx.mod.BucketingModule(graph_for, 40), 40)
    for rows in range(40, 19, -1):
        names["check"](module, rows, lambda rows: rows % 3)
        before = mib() if rows >= 36 else before
    print(mib() - before)
    """
    # Each copy would take 4 MiB.
    assert int(fresh_process(GROWTH + source, __file__)) < 16


def test_hoisted_work_of_passing_shapes_is_let_go(fresh_process):
    source = """
    x, table = sym.var("x"), sym.var("table")
    op = nd.CachedOp(x + sym.exp(sym.broadcast_like(table, x)), [("data_indices", [0])])
    table = nd.zeros((1, 1 << 16))
    for rows in range(60, 30, -1):
        assert op(nd.ones((rows, 1 << 16)), table).min().asscalar() == 2
        before = mib() if rows >= 58 else before
    print(mib() - before)
    """
    # All of them would take 300 MiB.
    assert int(fresh_process(GROWTH + source)) < 20


@pytest.mark.parametrize("reverse", [False, True])
@pytest.mark.parametrize("read", [lambda h: h, sym.sin], ids=["itself", "its sine"])
def test_a_chain_of_work_on_weights_follows_a_change_of_them(read, reverse):
    steps, states, h = 200, [], sym.var("h")
    for _ in range(steps):
        h = sym.tanh(sym.dot(h, sym.var("w")))
        states.append(read(h))
    net = sym.concat(*[sym.var("x") * h for h in states[:: -1 if reverse else 1]], dim=0)
    op = nd.CachedOp(net, [("data_indices", [net.list_inputs().index("x")])])
    arrays = {"x": nd.full((1, 2), 2), "h": nd.ones((1, 2)), "w": nd.zeros((2, 2))}
    for weight in 0.5, 0.9:
        arrays["w"][:] = weight
        expected = [1.0]
        for _ in range(steps):
            expected.append(np.tanh(2 * weight * expected[-1]))
        expected = 2 * (np.sin(expected[1:]) if read is sym.sin else np.array(expected[1:]))
        result = op(*(arrays[name] for name in net.list_inputs())).asnumpy()[:, 0]
        assert_allclose(result, expected[:: -1 if reverse else 1], rtol=1e-4)


SHORT_OF_MEMORY = """
    import resource, sys
    import mxnet as mx

    ctx = mx.Context(sys.argv[1])
    net = mx.gluon.nn.Conv2D(1024, 3, in_channels=1024, weight_initializer="ones")
    net.initialize(ctx=ctx)
    net.hybridize()
    x = mx.nd.ones((1, 1024, 3, 3), ctx)
    net(x).wait_to_read()
    ctx.empty_cache()
    weight = net.weight.data().size * 4
    if ctx == mx.cpu():
        free = 4 * weight
        used = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
        resource.setrlimit(resource.RLIMIT_AS, (used + free, -1))
    else:
        free = mx.context.gpu_memory_info()[0]
    # Only the packed copy of the weight can make room for the last of these.
    arrays = [mx.nd.empty(weight // 4, ctx, "uint8") for _ in range(free // (weight // 4) + 2)]
    del arrays
    print(net(x).max().asscalar())
"""


@pytest.mark.parametrize("device", ["cpu", "gpu"])
def test_packed_weights_give_way_when_memory_is_short(fresh_process, stand_ins, device):
    limits = {"MXRT_TEST_DEVICE_BYTES": str(600 << 20), "OMP_NUM_THREADS": "1"}
    assert float(fresh_process(SHORT_OF_MEMORY, device, **limits)) == 1024 * 9


def test_an_array_that_grows_does_not_leave_its_old_sizes_in_memory(fresh_process):
    source = """
        import re
        from mxnet import nd
        held = lambda: int(re.search(r"VmRSS:\\s*(\\d+)", open("/proc/self/status").read())[1])
        nd.empty(50 << 20)  # the allocator's peak, which is never resident
        cache, row = nd.ones((1, 4096)), nd.ones((1, 4096))
        before = held()
        for _ in range(800):
            cache = nd.concat(cache, row, dim=0)
        print((held() - before) * 1024 / (cache.size * 4))
    """
    # The old and the new array, in each of the last two size classes.
    assert 1 < float(fresh_process(source)) < 5
