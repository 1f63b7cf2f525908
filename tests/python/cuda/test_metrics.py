"""Metrics sum on the GPU. The same metric on the CPU, which NumPy computes, is the oracle."""

from functools import partial

import numpy as np
import pytest

import mxnet as mx
from mxnet import metric, nd

METRICS = {
    "accuracy": metric.Accuracy,
    "top-3": partial(metric.TopKAccuracy, 3),
    "cross-entropy": metric.CrossEntropy,
    "perplexity": partial(metric.Perplexity, None),
    "padded perplexity": partial(metric.Perplexity, 2),
    "loss": metric.Loss,
    "mae": metric.MAE,
    "rmse": metric.RMSE,
}


@pytest.mark.parametrize("name", METRICS)
def test_only_reading_a_metric_waits(gpu, counter, name):
    random = np.random.default_rng(0)
    batches = [(random.integers(5, size=n), random.dirichlet(np.ones(5), n)) for n in (7, 9, 9)]

    def scores(ctx):
        arrays = [(nd.array(label, ctx), nd.array(pred, ctx)) for label, pred in batches]
        scorer, before = METRICS[name](), counter("host_waits")
        scorer.update(*arrays[0])
        waits = counter("host_waits") - before
        scorer.reset_local()
        scorer.update(*map(list, zip(*arrays[1:], strict=True)))
        return waits, scorer.num_inst, scorer.get()[1], scorer.get_global()[1]

    assert scores(gpu) == pytest.approx(scores(mx.cpu()), rel=1e-6)


def test_a_label_that_names_no_class_is_an_error(gpu):
    scorer = metric.CrossEntropy()
    scorer.update(nd.array([0, 2], gpu), nd.ones((2, 2), gpu))
    with pytest.raises(IndexError, match="1 labels name no class"):
        scorer.get()
