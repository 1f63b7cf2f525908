import pytest

import mxnet as mx


def test_a_list_makes_a_composite():
    metric = mx.metric.create(["acc", "f1", lambda label, pred: (label.sum(), 2)])
    metric.update(mx.nd.array([1, 1, 0, 0]), mx.nd.array([[0, 1], [1, 0], [1, 0], [1, 0]]))
    assert metric.get() == (["accuracy", "f1", "custom(<lambda>)"], pytest.approx([0.75, 2 / 3, 1]))


def test_unequal_lengths_are_refused():
    with pytest.raises(ValueError, match="3 and 2"):
        mx.metric.Accuracy().update(mx.nd.zeros(3), mx.nd.zeros((2, 5)))


def test_perplexity_counts_a_label_beyond_the_classes_as_the_last():
    metric = mx.metric.Perplexity(ignore_label=-1)
    metric.update(mx.nd.array([5, -1]), mx.nd.array([[0.75, 0.25], [0.5, 0.5]]))
    assert metric.get()[1] == pytest.approx(4)
