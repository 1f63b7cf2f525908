"""mx.np in programs: Gluon, files, NumPy's own functions, and what the wheel makes of them."""

import copy
import pickle

import numpy as np
import pytest

import mxnet as mx
from mxnet import npx

GLUON = """
from mxnet import autograd, gluon, np, npx
from mxnet.gluon import nn
import numpy
npx.set_np()

class Gate(gluon.HybridBlock):
    def __init__(self):
        super().__init__()
        self.weight = self.params.get("weight", shape=(-1, 5), allow_deferred_init=True)

    def hybrid_forward(self, F, x, weight):
        x = F.npx.reshape(x, (-2, -1))
        return F.npx.softmax(F.np.dot(x, weight)) * (x[:, :1] > 0) + x.mean()

class Waves(mx.init.Initializer):
    def _init_weight(self, name, data):
        data[...] = np.sin(np.arange(data.size)).reshape(data.shape) / 3

out["losses"] = []
for hybrid in (False, True):
    net = nn.HybridSequential()
    net.add(nn.Conv1D(3, 2), nn.LayerNorm(), nn.Activation("tanh"), gluon.rnn.LSTM(4, layout="NTC"))
    net.add(Gate(), nn.Dense(2))
    net.initialize(Waves())
    net.hybridize(hybrid and hasattr(mx, "_core"))  # the wheel cannot trace this LSTM
    trainer = gluon.Trainer(net.collect_params(), "adam", {"learning_rate": 0.01})
    images = np.array(numpy.random.RandomState(0).normal(size=(6, 2, 5)), "float32")
    data = gluon.data.ArrayDataset(images, numpy.arange(6, dtype="float32") % 2)
    for x, y in gluon.data.DataLoader(data, 3):
        with autograd.record():
            loss = gluon.loss.SoftmaxCrossEntropyLoss()(net(x), y).mean()
        loss.backward()
        trainer.step(1)
        kinds = {type(array) for array in (x, y, loss, net[5].weight.data(), net[5].weight.grad())}
        assert kinds == {np.ndarray} and loss.shape == ()
        out["losses"].append(float(loss))
"""


def test_gluon_trains_in_numpy_mode_as_on_the_wheel(both):
    ours, theirs = both(GLUON)
    np.testing.assert_allclose(ours["losses"], theirs["losses"], 1e-5)


def test_printing_and_dtypes_are_the_wheels(both):
    source = """
from mxnet import np, npx
import numpy
npx.set_np()
i, h = np.array([1, 2], "int32"), np.array([1.5, 2.5], "float16")
arrays = [i / 2, i + 1.5, i * h, i.sum(), i.mean(), (i > 1).sum(), h.argmax(), h[0], i > 1]
arrays += [np.zeros((0, 2)), np.array(numpy.ones((2, 2))), np.array([True]), np.full(2, True)]
i.reshape(-1)[0] = 9  # changes a copy
arrays += [i, h.sum(dtype="int32"), np.array(numpy.float64(2)), np.msort(h), np.in1d(i, i)]
out["texts"] = [[repr(x), str(x), repr(x.dtype), str(type(x))] for x in arrays]
"""
    ours, theirs = both(source)
    assert ours == theirs


@mx.use_np
def test_a_model_is_exported_and_takes_classic_files_too(tmp_path):
    net, x = mx.gluon.nn.Dense(2), mx.np.ones((1, 3))
    with mx.np_shape(False), mx.np_array(False):
        classic = mx.gluon.nn.Dense(2)
        classic.initialize(mx.init.One())
        classic(mx.nd.ones((1, 3)))
        classic.save_parameters(str(tmp_path / "classic"))
    net.load_parameters(str(tmp_path / "classic"))
    net.hybridize()
    assert net(x).tolist() == [[3, 3]]
    net.export(tmp_path / "net")
    files = tmp_path / "net-symbol.json", "data", tmp_path / "net-0000.params"
    assert mx.gluon.SymbolBlock.imports(*files)(x).tolist() == [[3, 3]]


@pytest.mark.parametrize("shape", [(), (0, 2), (2, 3)])
def test_copies_and_files_keep_the_class_and_shape(shape, tmp_path):
    array = mx.np.random.uniform(size=shape)
    npx.save(tmp_path / "saved", {"x": array})
    loaded = npx.load(tmp_path / "saved")["x"]
    for other in (copy.deepcopy(array), pickle.loads(pickle.dumps(array)), loaded):
        assert type(other) is mx.np.ndarray and not mx.np.shares_memory(other, array)
        np.testing.assert_array_equal(np.asarray(other), array.asnumpy(), strict=True)


def test_numpys_functions_record_gradients_where_mx_np_has_them():
    x = mx.np.array([[1, 2], [3, 4]])
    x.attach_grad()
    with mx.autograd.record():
        total = np.sum(np.float32(2) * np.square(np.concatenate([x, x])), None, None, None, True)
        with pytest.raises(ValueError, match="nanmedian runs in NumPy"):
            np.nanmedian(x)
    total.backward()
    assert total.shape == (1, 1) and x.grad.tolist() == [[8, 16], [24, 32]]
    assert np.median(x, axis=0).tolist() == [2, 3]
    assert type(mx.np.cov(x)) is type(np.add.reduce(x)) is mx.np.ndarray


def test_operators_that_only_apaches_front_end_calls():
    op, mask = mx.np._internal, mx.np.array([False, True], "bool")
    data = mx.np.zeros((2, 2))
    assert op.boolean_mask_assign_scalar(data, mask, value=3).tolist() == [[0, 0], [3, 3]]
    written = op.boolean_mask_assign_tensor(data, mask, mx.np.array([[1], [2]]), start_axis=1)
    assert written.tolist() == [[0, 1], [0, 2]]


def test_bitwise_functions_refuse_floats_but_have_shapes():
    assert (~mx.sym.var("x").as_np_ndarray() & 1).infer_shape(x=(2,))[1] == [(2,)]
    with pytest.raises(ValueError, match="whole numbers, not float32"):
        (mx.np.ones(2) & 1).asnumpy()


@mx.use_np
def test_gradients_are_clipped():
    arrays = [mx.np.array([3]), mx.np.array(4)]
    assert mx.gluon.utils.clip_global_norm(arrays, 1) == 5
    assert [x.item() for x in arrays] == pytest.approx([0.6, 0.8])


def test_npx():
    x = mx.np.ones((1, 6, 2, 2))
    assert npx.reshape(x, (-3, -6, 2, -1, -5)).shape == (2, 3, 4)
    assert npx.nonzero(mx.np.eye(2)).tolist() == [[0, 0], [1, 1]]
    assert npx.constraint_check(x > 0, "unused")
    with pytest.raises(ValueError, match="too small"):
        npx.constraint_check(x > 1, "too small").asnumpy()
