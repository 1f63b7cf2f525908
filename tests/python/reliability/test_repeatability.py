"""Seeds, and saving where the generators stand."""

import json
import random

import numpy as np
import pytest

import mxnet as mx

TRAINING = """
    import json, os, random, sys, zlib
    import numpy as np, mxnet as mx
    from mxnet import autograd, gluon, nd
    from mxnet.gluon import nn
    os.chdir(sys.argv[1])
    seed, first, last = map(int, sys.argv[2:])
    words = np.random.default_rng(0).integers(50, size=(64, 12, 12))
    noisy = lambda x: nd.array(x) + nd.random.uniform().round() + random.randrange(2)
    data = gluon.data.SimpleDataset(words).transform(noisy)
    for reseed in mx.random.seed, np.random.seed, random.seed:
        reseed(seed)
    net = nn.HybridSequential()
    net.add(nn.Embedding(52, 32), nn.Conv2D(32, 3), nn.BatchNorm(), nn.Dropout(0.3))
    net.add(nn.MaxPool2D(), nn.HybridLambda(lambda F, x: x.reshape((0, 0, -1))))
    net.add(gluon.rnn.LSTM(8, 2, "NTC", dropout=0.2), nn.Dense(1))
    net.initialize(mx.init.Xavier())
    net.hybridize()
    trainer = gluon.Trainer(net.collect_params(), "adam")
    if first:
        net.load_parameters("net")
        trainer.load_states("trainer")
        mx.random.set_state(json.load(open("random")))
    for _ in range(first, last):
        for batch in gluon.data.DataLoader(data, 16, shuffle=True, num_workers=2):
            with autograd.record():
                loss = (net(batch) - 1).square().mean()
            loss.backward()
            trainer.step(1)
    net.save_parameters("net")
    trainer.save_states("trainer")
    with open("random", "w") as file:
        json.dump(mx.random.get_state(), file)
    print(zlib.crc32(open("net", "rb").read()))
"""


def test_a_run_is_repeated_bit_for_bit_also_when_it_is_resumed(fresh_process, tmp_path):
    whole = fresh_process(TRAINING, tmp_path, 1, 0, 2)
    assert fresh_process(TRAINING, tmp_path, 2, 0, 2) != whole
    assert fresh_process(TRAINING, tmp_path, 1, 0, 1) != whole
    assert fresh_process(TRAINING, tmp_path, 3, 1, 2) == whole


def draws(ctx):
    return [mx.nd.random.normal(ctx=ctx).asscalar(), np.random.normal(), random.gauss(0, 1)]


def test_a_state_brings_the_same_numbers_again(ctx):
    draws(ctx)
    state = json.dumps(mx.random.get_state())
    expected = draws(ctx)
    mx.random.seed(5)
    mx.random.set_state(json.loads(state))
    assert draws(ctx) == expected != draws(ctx)


def test_a_damaged_state_changes_nothing():
    damaged = mx.random.get_state() | {"mxnet": "?"}
    draws(mx.cpu())
    before = mx.random.get_state()
    with pytest.raises(ValueError, match="get_state"):
        mx.random.set_state(damaged)
    assert mx.random.get_state() == before
