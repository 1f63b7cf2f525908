"""Routines on lists and images that are longer than a block. The CPU's results are checked against
NumPy's among the operator cases."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import mxnet as mx
from mxnet import autograd, nd
from mxnet.ndarray import contrib

RANDOM = np.random.default_rng(0)


def boxes(*shape, size=0.3):
    low = RANDOM.random((*shape, 2))
    return np.concatenate([low, low + size * RANDOM.random((*shape, 2))], -1)


def rows(*columns):
    return np.concatenate(columns, -1)


def regions(count, side):
    return rows(RANDOM.integers(-1, 2, (count, 1)), side * boxes(count, size=0.8) - 1)


# Few distinct scores, so that the order of ties counts.
CANDIDATES = rows(RANDOM.integers(3, size=(2, 600, 1)), RANDOM.integers(9, size=(2, 600, 1)) / 8)
LABELS = rows(np.array([[0, 2, 1, -1], [1, -1, -1, -1]])[..., None], boxes(2, 4))
WORK = {
    "nms": (contrib.box_nms, [rows(CANDIDATES, boxes(2, 600))], {"id_index": 0, "topk": 520}),
    "matching": (contrib.bipartite_matching, [RANDOM.random((2, 19, 31))], {"threshold": 0.1}),
    "target": (
        contrib.MultiBoxTarget,
        [boxes(1, 600), LABELS, RANDOM.random((2, 4, 600))],
        {"negative_mining_ratio": 3},
    ),
    "detection": (
        contrib.MultiBoxDetection,
        [RANDOM.random((1, 3, 400)), RANDOM.random((1, 1600)), boxes(1, 400)],
        {"nms_topk": 300, "threshold": 0.3},
    ),
    "proposal": (
        contrib.Proposal,
        [RANDOM.random((1, 24, 5, 6)), RANDOM.random((1, 48, 5, 6)) / 4, [[80, 96, 1]]],
        {"rpn_post_nms_top_n": 90},
    ),
    "align": (
        contrib.ROIAlign,
        [RANDOM.random((2, 1030, 5, 4)), regions(5, 4)],
        {"pooled_size": (2, 3), "spatial_scale": 1},
    ),
    "pooling": (
        nd.ROIPooling,
        [RANDOM.random((2, 300, 5, 4)), regions(5, 4)],
        {"pooled_size": (2, 3), "spatial_scale": 1},
    ),
    "ctc": (nd.ctc_loss, [RANDOM.random((170, 1, 40)), RANDOM.integers(1, 40, (1, 140))], {}),
}


def run(name, ctx):
    operator, values, attributes = WORK[name]
    inputs = [nd.array(value, ctx) for value in values]
    inputs[0].attach_grad()

    def work():
        with autograd.record():
            results = operator(*inputs, **attributes)
        results = results if isinstance(results, list) else [results]
        autograd.backward(results)
        return [*results, inputs[0].grad]

    return work


@pytest.mark.parametrize("name", WORK)
def test_a_block_agrees_with_one_thread_and_the_host_does_not_wait(gpu, counter, name):
    work = run(name, gpu)
    nd.waitall()
    before = counter("host_waits"), counter("bytes_over_pcie")
    results = work()
    assert (counter("host_waits"), counter("bytes_over_pcie")) == before
    for actual, expected in zip(results, run(name, mx.cpu())(), strict=True):
        assert_allclose(actual.asnumpy(), expected.asnumpy(), rtol=1e-5, atol=1e-5)


def test_bad_input_is_raised_once_and_its_result_is_nan(gpu):
    rois = nd.array([[0, 0, 0, 1, 1], [5, 0, 0, 1, 1]], gpu)
    bins = contrib.ROIAlign(nd.ones((2, 1, 3, 3), gpu), rois, (1, 1), 1)
    with pytest.raises(mx.MXNetError, match="ROIAlign: rois names image 5, but data has 2"):
        bins.asnumpy()
    assert_allclose(bins.asnumpy().ravel(), [1, np.nan])
