"""An eager image may lie channels-last. No use of it can tell."""

import pickle
import threading

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import mxnet as mx
from mxnet import autograd, nd
from mxnet.gluon import nn

# As many channels as rows and columns, so that a wrong layout has the right shape.
VALUES = np.random.default_rng(0).integers(-9, 9, (2, 4, 4, 4)).astype("float32")


def convolved(x):
    identity = nd.eye(4, ctx=x.context).reshape(4, 4, 1, 1)
    return nd.Convolution(x, identity, kernel=(1, 1), num_filter=4, no_bias=True)


def assigned(x):
    x[1, 2:] = 7
    return x


def added_in_place(x):
    x += x.transpose((0, 1, 3, 2))
    return x


def seen_through_an_earlier_view(x):
    view = x[1]
    x *= 2
    return view


def zeroed_by_an_operator(x):
    nd.reset_arrays(x, num_arrays=1)
    return x


def bound(x):
    return (mx.sym.var("x") * 2).bind(x.context, {"x": x}).forward()[0]


USES = {
    "read": lambda x: x,
    "flattened": lambda x: x.flatten() + 1,
    "sliced": lambda x: x[1:] * 1,
    "beside its view": lambda x: nd.broadcast_add(x, x[:1]),
    "reshaped alike": lambda x: nd.reshape(x.relu(), (2, 4, 4, 4)),
    "joined": lambda x: nd.concat(x, x.relu(), dim=1),
    "summed": lambda x: x.sum(axis=(0, 3)),
    "sorted": lambda x: x.sort(axis=1),
    "copied": lambda x: x.copyto(mx.cpu()),
    "pickled": lambda x: pickle.loads(pickle.dumps(x)),
    "as a numpy array": lambda x: x.as_np_ndarray().swapaxes(1, 2),
    "masked": lambda x: nd.contrib.boolean_mask(x, nd.array([0, 1], x.context)),
    "sparse": lambda x: x.tostype("row_sparse").tostype("default"),
    "assigned": assigned,
    "added in place": added_in_place,
    "an earlier view": seen_through_an_earlier_view,
    "zeroed": zeroed_by_an_operator,
    "bound": bound,
}


@pytest.mark.parametrize("use", USES)
def test_every_use_sees_it_row_major(ctx, use):
    actual = USES[use](convolved(nd.array(VALUES, ctx)))
    assert_array_equal(actual.asnumpy(), USES[use](nd.array(VALUES)).asnumpy())


class Layers(nn.HybridSequential):
    def hybrid_forward(self, F, x):
        self.images = [x]
        for layer in self:
            self.images.append(layer(self.images[-1]))
        return self.images[-1].flatten().square().sum() + (self.images[1] * self.images[2]).sum()


@pytest.mark.parametrize("read_between", [False, True])
def test_gradients_are_those_of_one_plan_whether_or_not_the_images_are_read(ctx, read_between):
    def gradients(ctx, hybrid):
        net = Layers()
        net.add(nn.Conv2D(4, 3, padding=1), nn.BatchNorm(), nn.Activation("relu"), nn.MaxPool2D())
        net.initialize(mx.init.Constant(0.1), ctx)
        filters = mx.init.Constant(VALUES[[0, 1, 1, 0], :, :3, 1:])
        net[0].weight.initialize(filters, ctx, force_reinit=True)
        net.hybridize(hybrid)
        x = nd.array(VALUES, ctx)
        x.attach_grad()
        with autograd.record():
            loss = net(x)
        for image in net.images[1:] if read_between and not hybrid else ():
            image.asnumpy()
        (inner,) = autograd.grad(loss, [x], retain_graph=True)
        loss.backward()
        return [g.asnumpy() for g in (inner, x.grad, net[0].weight.grad())]

    for actual, expected in zip(gradients(ctx, False), gradients(mx.cpu(), True), strict=True):
        assert_allclose(actual, expected, atol=1e-4 * abs(expected).max())


def test_on_the_host_it_is_row_major_for_borrowers_files_and_children(tmp_path):
    def image():
        return convolved(nd.array(VALUES))

    assert_array_equal(np.from_dlpack(image()), VALUES)
    assert_array_equal(image().as_in_context(mx.Context("cpu_shared")).asnumpy(), VALUES)
    nd.save(str(tmp_path / "image"), [image()])
    assert_array_equal(nd.load(str(tmp_path / "image"))[0].asnumpy(), VALUES)
    inherited = [image()]
    loader = mx.gluon.data.DataLoader(mx.gluon.data.SimpleDataset(inherited), 1, num_workers=1)
    assert_array_equal(next(iter(loader)).asnumpy()[0], VALUES)


def test_a_chain_of_eager_layers_is_not_transposed_between_them(gpu, counter):
    weight = nd.eye(4, ctx=gpu).reshape(4, 4, 1, 1)
    x = convolved(nd.array(VALUES, gpu))

    def chain():
        y = x
        for _ in range(3):
            y = nd.Convolution(y, weight, kernel=(1, 1), num_filter=4, no_bias=True).relu()
        return y

    chain()
    nd.waitall()
    before = counter("kernel_launches")
    y = chain()
    nd.waitall()
    assert counter("kernel_launches") - before == 3
    assert_array_equal(y.asnumpy(), np.maximum(VALUES, 0))


def test_one_thread_computes_on_it_while_another_reads_it(ctx):
    source = nd.array(VALUES, ctx)
    for _ in range(40):
        x, read = convolved(source), []
        reader = threading.Thread(target=lambda x=x, read=read: read.append(x.asnumpy()))
        reader.start()
        doubled = x + x
        reader.join()
        assert_array_equal(read[0], VALUES)
        assert_array_equal(doubled.asnumpy(), 2 * VALUES)
