"""The Python code of Apache's wheel, as a client of our C ABI, beside the same over its own."""

import json

import numpy as np
import pytest

IMPORTS = """
    import json, os, sys
    os.environ.update({"MXNET_LIBRARY_PATH": path for path in sys.argv[1:]})
    import mxnet as mx, numpy as np
"""
TRAINING = """
    random = np.random.RandomState(0)
    x, y = random.randn(32, 5, 4), random.randint(0, 3, 32)

    def filled(shapes):
        return {name: mx.nd.array(random.randn(*shapes[name]) / 3) for name in sorted(shapes)}

    def step(row, state):
        state = mx.sym.tanh(mx.sym.FullyConnected(row, num_hidden=6, name="cell") + state)
        return state, state

    steps = mx.sym.var("data").swapaxes(0, 1)
    _, last = mx.sym.contrib.foreach(step, steps, mx.sym.zeros((8, 6)))
    net = mx.sym.SoftmaxOutput(mx.sym.FullyConnected(last, num_hidden=3, name="fc"), name="softmax")
    module = mx.mod.Module(net)
    shapes = {"cell_weight": (6, 4), "cell_bias": (6,), "fc_weight": (3, 6), "fc_bias": (3,)}
    module.fit(mx.io.NDArrayIter(x, y, 8), num_epoch=3, arg_params=filled(shapes), aux_params={},
               kvstore=mx.kv.create("local"), optimizer="adam")
    results = [module.predict(mx.io.NDArrayIter(x, y, 8))]

    block = mx.gluon.nn.HybridSequential()
    block.add(mx.gluon.nn.Conv1D(4, 3), mx.gluon.nn.LayerNorm(), mx.gluon.nn.Dense(3))
    block.initialize()
    block.hybridize()
    block(mx.nd.array(x))
    parameters = block.collect_params()
    for name, value in filled({name: p.shape for name, p in parameters.items()}).items():
        parameters[name].set_data(value)
    trainer = mx.gluon.Trainer(parameters, "sgd", {"momentum": 0.9})
    for _ in range(3):
        with mx.autograd.record():
            loss = mx.gluon.loss.SoftmaxCELoss()(block(mx.nd.array(x)), mx.nd.array(y))
        loss.backward()
        trainer.step(32)
    results.append(loss)

    sparse = mx.nd.array(np.eye(4)[:3]).tostype("csr")
    results.append(mx.nd.sparse.dot(sparse, mx.nd.array(x[0].T))[1:, ::2])
    with mx.np_shape():
        z = mx.np.array(x[0], "float32")
        z[z < 0] = 0.5
        results.append(mx.np.einsum("ij,kj", mx.np.log(z), z).mean(0) / mx.np.linalg.norm(z))
    values = [value for result in results for value in result.asnumpy().ravel().tolist()]
    print(json.dumps(["libmxrt" in open("/proc/self/maps").read(), values]))
"""


@pytest.fixture
def over_ours(build):
    return build / "libmxnet.so"


def test_it_trains_alike_over_either_library(over_ours, reference):
    ours, theirs = (json.loads(reference(IMPORTS + TRAINING, *path)) for path in ([over_ours], []))
    assert (ours[0], theirs[0]) == (True, False)
    np.testing.assert_allclose(ours[1], theirs[1], rtol=1e-4, atol=1e-6)


def test_it_launches_a_kernel_of_the_users(over_ours, reference, stand_ins):
    source = """
    text = 'extern "C" __global__ void scale(const float *x, float *y, float factor)'
    module = mx.rtc.CudaModule(text + "{ y[threadIdx.x] = x[threadIdx.x] * factor; }")
    kernel = module.get_kernel("scale", "const float *x, float *y, float factor")
    x, y = mx.nd.arange(3, ctx=mx.gpu()), mx.nd.zeros(3, mx.gpu())
    kernel.launch([x, y, 1.5], mx.gpu(), (1, 1, 1), (3, 1, 1))
    print(y.asnumpy().tolist())
    """
    assert json.loads(reference(IMPORTS + source, over_ours)) == [0, 1.5, 3]
