"""Operators on sequences: their ends, alignment losses, event likelihoods and attention."""

import itertools

import numpy as np
from scipy import special

from .case import DOUBLE, Case, Given, Refusal, positive, real

LENGTHS = [3, 1, 2]
STEPS = Given(LENGTHS, "int32")


def reversed_within(x, lengths):
    y = x.copy()
    for i, n in enumerate(lengths):
        y[:n, i] = x[:n, i][::-1]
    return y


def ctc(scores, labels, steps, blank):
    """Sums over every path that collapses to the label."""
    chances = special.softmax(scores, 2)
    losses = []
    for i, (label, count) in enumerate(zip(labels, steps, strict=True)):
        paths = itertools.product(range(scores.shape[2]), repeat=count)
        good = [p for p in paths if [c for c, _ in itertools.groupby(p) if c != blank] == label]
        losses.append(-np.log(sum(chances[range(count), i, p].prod() for p in good)))
    return np.array(losses)


def hawkes(background, alpha, beta, state, lags, marks, counts, horizons):
    likelihoods, memories = [], []
    for i, (count, horizon) in enumerate(zip(counts, horizons, strict=True)):
        times, kinds = np.cumsum(lags[i, :count]), marks[i, :count]
        own = kinds[:, None] == np.arange(len(alpha))

        def memory(t, times=times, own=own, start=state[i]):
            past = own * (times < t)[:, None] * np.exp(-beta * (t - times[:, None]))
            return start * np.exp(-beta * t) + past.sum(0)

        rates = [
            (background[i] + alpha * beta * memory(t))[k] for t, k in zip(times, kinds, strict=True)
        ]
        expected = background[i] * horizon + alpha * (state[i] + own.sum(0) - memory(horizon))
        likelihoods.append(np.log(rates).sum() - expected.sum())
        memories.append(memory(horizon))
    return [np.array(likelihoods), np.array(memories)]


def hawkes_gradient(weights, background, *others):
    def total(x):
        return (hawkes(x, *others)[0] * weights).sum()

    steps = np.eye(background.size).reshape(-1, *background.shape) * 1e-6
    slopes = [(total(background + step) - total(background - step)) / 2e-6 for step in steps]
    return np.reshape(slopes, background.shape)


def head(x, parts, part):
    """Axes (time, batch, head, feature), for two heads."""
    return x.reshape(*x.shape[:2], 2, parts, -1)[:, :, :, part]


def scores(queries, keys):
    products = np.einsum("qbhf,kbhf->bhqk", queries, keys) / np.sqrt(keys.shape[-1])
    return products.reshape(-1, *products.shape[2:])


def mixed(values, attention):
    weights = attention.reshape(-1, 2, *attention.shape[1:])
    return np.einsum("bhqk,kbhf->qbhf", weights, values).reshape(
        attention.shape[1], len(weights), -1
    )


def attention(name, inputs, reference):
    return Case(
        f"_contrib_interleaved_matmul_{name}", inputs, reference, {"heads": 2}, DOUBLE, order=1
    )


BY_LENGTH = {"use_sequence_length": True}


def attended_from_a_cache(query, key, value, lengths):
    """Each query alone, over the keys up to its own."""
    steps = query.shape[1]
    parts = [
        attended(query[:, [i]], key, value, np.maximum(lengths - steps + i + 1, 0))
        for i in range(steps)
    ]
    return np.concatenate(parts, 1)


def attended(query, key, value, lengths=None, heads=2, causal=False, bias=0):
    bias = np.broadcast_to(bias, (len(query), heads, query.shape[1], key.shape[1]))
    result = np.zeros_like(query)
    for example, time, part in np.ndindex(*query.shape[:2], heads):
        own = np.split(np.arange(query.shape[2]), heads)[part]
        seen = key.shape[1] if lengths is None else int(lengths[example])
        seen = min(seen, time + 1) if causal else seen
        if seen:
            products = key[example, :seen][:, own] @ query[example, time, own] / np.sqrt(len(own))
            products = products + bias[example, part, time, :seen]
            result[example, time, own] = special.softmax(products) @ value[example, :seen][:, own]
    return result


CASES = [
    Case("SequenceLast", [real(4, 3, 2)], lambda x: x[-1], dtypes=DOUBLE, order=1),
    Case(
        "SequenceLast",
        [real(3, 4, 2), STEPS],
        lambda x, n: x[range(3), n - 1],
        BY_LENGTH | {"axis": 1},
        DOUBLE,
        order=1,
    ),
    Case("SequenceReverse", [real(4, 3)], lambda x: x[::-1], dtypes=DOUBLE, order=1),
    Case("SequenceReverse", [real(4, 3, 2), STEPS], reversed_within, BY_LENGTH, DOUBLE, order=1),
    Case(
        "CTCLoss",
        [real(4, 3, 3), Given([[1, 1], [2, 0], [0, 0]])],
        lambda x, _: ctc(x, [[1, 1], [2], []], [4, 4, 4], 0),
        dtypes=DOUBLE,
        order=1,
    ),
    Case(
        "CTCLoss",
        [real(4, 3, 3), Given([[0, 1], [1, 9], [0, 0]]), STEPS, Given([2, 1, 1])],
        lambda x, *_: ctc(x, [[0, 1], [1], [0]], LENGTHS, 2),
        {"use_data_lengths": True, "use_label_lengths": True, "blank_label": "last"},
        DOUBLE,
        order=1,
    ),
    Case(
        "_contrib_hawkesll",
        [
            positive(2, 2),
            real(2, low=0.1, high=0.9),
            positive(2),
            positive(2, 2),
            positive(2, 3),
            Given([[0, 1, 0], [1, 1, 7]], "int32"),
            Given([3, 2], "int32"),
            Given([7, 5]),
        ],
        hawkes,
        dtypes=DOUBLE,
        gradient=hawkes_gradient,
    ),
    attention("selfatt_qk", [real(3, 2, 12)], lambda x: scores(head(x, 3, 0), head(x, 3, 1))),
    attention(
        "selfatt_valatt", [real(3, 2, 12), real(4, 3, 3)], lambda x, a: mixed(head(x, 3, 2), a)
    ),
    attention(
        "encdec_qk",
        [real(2, 2, 4), real(3, 2, 8)],
        lambda q, x: scores(head(q, 1, 0), head(x, 2, 0)),
    ),
    attention(
        "encdec_valatt", [real(3, 2, 8), real(4, 2, 3)], lambda x, a: mixed(head(x, 2, 1), a)
    ),
    Case(
        "_contrib_attention", [real(2, 3, 4), real(2, 2, 4), real(2, 2, 4)], attended, {"heads": 2}
    ),
    Case(
        "_contrib_attention",
        [real(3, 3, 4), real(3, 3, 4), real(3, 3, 4), Given([2, 0, 3], "int32")],
        lambda *arrays: attended(*arrays, causal=True),
        {"heads": 2, "causal": True, "use_length": True},
    ),
    Case(
        "_contrib_attention",
        [real(2, 3, 4), real(2, 5, 4), real(2, 5, 4), real(2, 3, 5)],
        lambda *arrays: attended(*arrays[:3], bias=arrays[3]),
        {"heads": 2, "use_bias": True},
    ),
    Case(
        "_contrib_attention",
        [real(2, 3, 4), real(2, 3, 4), real(2, 3, 4), Given([2, 3], "int32"), real(2, 1, 1, 3)],
        lambda *arrays: attended(*arrays[:4], causal=True, bias=arrays[4]),
        {"heads": 2, "causal": True, "use_length": True, "use_bias": True},
    ),
    Case(
        "_contrib_attention",
        [real(3, 3, 4), real(3, 6, 4), real(3, 6, 4), Given([5, 2, 6], "int32")],
        attended_from_a_cache,
        {"heads": 2, "causal": True, "queries_last": True, "use_length": True},
    ),
    Case("_contrib_div_sqrt_dim", [real(2, 9)], lambda x: x / 3, dtypes=DOUBLE, order=1),
]

REFUSALS = [
    Refusal(
        "_contrib_attention", [(1, 2, 4), (1, 3, 4), (1, 2, 4)], {"heads": 2}, "value has shape"
    ),
    Refusal("SequenceLast", [(4, 3), (4,)], BY_LENGTH, r"sequence_length has shape \(4,\).*\(3,\)"),
    Refusal("CTCLoss", [(4, 3, 5), (4, 2)], {}, "label has shape.*time, batch and class"),
    Refusal("_contrib_interleaved_matmul_selfatt_qk", [(2, 1, 8)], {"heads": 2}, "3 equal parts"),
]
