"""For sources that run both here and in the 1.9.1 wheel, and fill the dict `out`."""

import numpy as np

PRELUDE = """
import json, sys
import numpy as np, mxnet as mx
from mxnet import gluon
from mxnet.gluon import nn
rng = np.random.RandomState(0)
def draw(*shape): return mx.nd.array(rng.randn(*shape))
def fill(net, x):
    net.initialize(); net(x)
    for _, p in sorted(net._collect_params_with_prefix().items()):
        v = rng.randn(*p.shape) / np.sqrt(np.prod(p.shape[1:]) if len(p.shape) > 1 else 100)
        p.set_data(mx.nd.array(v + p.name.endswith(("gamma", "var"))))
out = {}
"""
REPORT = "\nprint(json.dumps(out, default=lambda a: a.asnumpy().tolist()))"


def assert_agree(ours, theirs):
    assert ours.keys() == theirs.keys()
    for key, wanted in theirs.items():
        assert np.shape(ours[key]) == np.shape(wanted), key
        np.testing.assert_allclose(ours[key], wanted, 0, 1e-4 * np.abs(wanted).max(), err_msg=key)
