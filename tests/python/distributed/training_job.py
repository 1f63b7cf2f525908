"""Twenty momentum steps of a small convolutional net. Usage: FOLDER cpu|gpu WAY...

Each rank starts from other random weights, and the first one's are to win.
"""

import sys

import numpy as np

import mxnet as mx
import mxnet.horovod as hvd
from mxnet import autograd, gluon, nd
from mxnet.gluon import nn

STEPS, BATCH = 20, 24
SGD = {"learning_rate": 0.05, "momentum": 0.9, "wd": 1e-3}


def network(norm, device):
    net = nn.HybridSequential(prefix="net_")
    with net.name_scope():
        for i in range(2):
            net.add(
                nn.Conv2D(4, 3, use_bias=False), norm(prefix=f"norm{i}_"), nn.Activation("tanh")
            )
        net.add(nn.Dense(3))
    mx.random.seed(hvd.rank())
    net.initialize(mx.init.Xavier(), device)
    return net


def batches():
    random = np.random.default_rng(0)
    for _ in range(STEPS):
        labels = np.sort(random.integers(3, size=BATCH))  # so that the ranks' statistics differ
        images = random.standard_normal((BATCH, 2, 7, 7)) + labels[:, None, None, None]
        yield [nd.array(np.split(part, hvd.size())[hvd.rank()]) for part in (images, labels)]


def with_gluon(way, device):
    net = network(nn.BatchNorm if way == "plain" else gluon.contrib.nn.SyncBatchNorm, device)
    net.hybridize(way != "eager")
    parameters, size = net.collect_params(), BATCH
    if way in ("hvd", "eager"):
        hvd.broadcast_parameters(parameters)
        trainer, size = hvd.DistributedTrainer(parameters, "sgd", SGD), BATCH // hvd.size()
    else:
        store = {"plain": None, "store": "dist_sync", "halves": "dist_device_sync"}[way]
        trainer = gluon.Trainer(parameters, "sgd", SGD, store, update_on_kvstore=way == "store")
        # A store shares the first rank's values at the first step, which is after a forward pass.
        mx.random.seed(0)
    for images, labels in batches():
        with autograd.record():
            loss = gluon.loss.SoftmaxCrossEntropyLoss()(net(images), labels)
        loss.backward()
        trainer.step(size)
    return {name: parameter.data() for name, parameter in parameters.items()}


def with_module(way, device):
    net = network(gluon.contrib.nn.SyncBatchNorm, device)
    images, labels = (nd.concat(*parts, dim=0) for parts in zip(*batches(), strict=True))
    net(images)
    values = {name: parameter.data() for name, parameter in net.collect_params().items()}
    symbol = mx.sym.SoftmaxOutput(net(mx.sym.var("data")), name="softmax")
    # Unlike Gluon, an optimizer that knows the names spares biases and betas the decay.
    decayed = dict.fromkeys(values, 1.0)
    rows = BATCH // hvd.size()
    optimizer = mx.optimizer.SGD(rescale_grad=1 / BATCH, **SGD)
    store = "dist_sync"
    if way == "hvd_module":
        hvd.broadcast_parameters(values)
        optimizer, store = hvd.DistributedOptimizer(optimizer), None
        optimizer.rescale_grad = 1 / rows
    optimizer.set_wd_mult(decayed)
    module = mx.mod.Module(symbol, context=device)
    module.fit(
        mx.io.NDArrayIter(images, labels, rows),
        kvstore=store,
        optimizer=optimizer,
        arg_params={name: values[name] for name in symbol.list_arguments() if name in values},
        aux_params={name: values[name] for name in symbol.list_auxiliary_states()},
        num_epoch=1,
    )
    arguments, states = module.get_params()
    return arguments | states


def main(folder, kind, *ways):
    hvd.init()
    with mx.gpu(hvd.local_rank()) if kind == "gpu" else mx.cpu() as device:
        for way in ways:
            weights = (with_module if way.endswith("module") else with_gluon)(way, device)
            np.savez(f"{folder}/{way}-{hvd.rank()}", **{k: v.asnumpy() for k, v in weights.items()})


if __name__ == "__main__":
    main(*sys.argv[1:])
