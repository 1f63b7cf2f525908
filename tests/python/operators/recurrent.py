"""RNN, by the equations of each cell."""

import numpy as np
from scipy.special import expit

from .case import Case, Given, Refusal, real

GATES = {"rnn_relu": 1, "rnn_tanh": 1, "gru": 3, "lstm": 4}
STEPS, BATCH, INPUTS, UNITS = 3, 2, 3, 2


def cell(mode, given, recurrent, h, c, clip):
    if mode == "lstm":
        i, f, g, o = np.split(given + recurrent, 4)
        c = np.clip(expit(f) * c + expit(i) * np.tanh(g), *clip)
        return expit(o) * np.tanh(c), c
    if mode == "gru":
        reset, update, _ = expit(np.split(given + recurrent, 3))
        candidate = np.tanh(given[-UNITS:] + reset * recurrent[-UNITS:])
        return (1 - update) * candidate + update * h, c
    return (np.tanh if mode == "rnn_tanh" else lambda x: np.maximum(x, 0))(given + recurrent), c


def network(mode, layers=1, directions=1, projection=0, clip=(-np.inf, np.inf), lengths=None):
    rows, width = GATES[mode] * UNITS, projection or UNITS
    shapes = []
    for layer in range(layers):
        columns = directions * width if layer else INPUTS
        shapes += [(rows, columns), (rows, width), (projection, UNITS)] * directions
    shapes += [(2, rows)] * (layers * directions)
    sizes = [np.prod(shape) for shape in shapes]

    def reference(x, parameters, first_h, first_c=None, *_):
        parts = list(map(np.reshape, np.split(parameters, np.cumsum(sizes)[:-1]), shapes))
        h = first_h.copy()
        c = first_c.copy() if mode == "lstm" else h.copy()
        for layer in range(layers):
            y = np.zeros((STEPS, BATCH, directions, width))
            for direction, n in np.ndindex(directions, BATCH):
                k = layer * directions + direction
                w, r, project = parts[3 * k : 3 * k + 3]
                biases = parts[3 * layers * directions + k]
                for t in range(lengths[n] if lengths else STEPS)[:: -1 if direction else 1]:
                    products = w @ x[t, n] + biases[0], r @ h[k, n] + biases[1]
                    shown, c[k, n] = cell(mode, *products, h[k, n], c[k, n], clip)
                    y[t, n, direction] = h[k, n] = project @ shown if projection else shown
            x = y.reshape(STEPS, BATCH, -1)
        return [x, h, c] if mode == "lstm" else [x, h]

    inputs = [real(STEPS, BATCH, INPUTS), real(sum(sizes), low=-1, high=1)]
    inputs += [real(layers * directions, BATCH, width)]
    inputs += [real(layers * directions, BATCH, UNITS)] * (mode == "lstm")
    inputs += [Given(lengths, "int32")] if lengths else []
    attributes = {"mode": mode, "state_size": UNITS, "num_layers": layers, "state_outputs": True}
    attributes |= {"bidirectional": True} if directions == 2 else {}
    attributes |= {"projection_size": projection} if projection else {}
    attributes |= {"use_sequence_length": True} if lengths else {}
    if np.isfinite(clip[0]):
        attributes |= {"lstm_state_clip_min": clip[0], "lstm_state_clip_max": clip[1]}
    return {"operator": "RNN", "inputs": inputs, "reference": reference, "attributes": attributes}


WIDE = ("float32", "float64")
CASES = [
    Case(**network("lstm"), training=True),
    Case(**network("gru"), dtypes=WIDE, order=1, training=True),
    Case(**network("rnn_relu"), dtypes=WIDE, order=1),
    Case(**network("rnn_tanh", layers=2, directions=2), dtypes=WIDE, order=1, training=True),
    Case(
        **network("lstm", directions=2, projection=1, clip=(-0.5, 0.75), lengths=[2, 3]),
        dtypes=WIDE,
        order=1,
    ),
    Case("_rnn_param_concat", [real(2), real(3)], lambda a, b: np.append(a, b), {"dim": 0}, WIDE),
]

LAYER = {"mode": "gru", "state_size": 2, "num_layers": 1}
REFUSALS = [
    Refusal("RNN", [(3, 1, 2), (5,), (1, 1, 2)], LAYER, r"parameters has shape \(5,\).*\(36,\)"),
    Refusal("RNN", [(3, 1, 2), (36,), (1, 2)], LAYER, "state has shape"),
    Refusal("RNN", [(3, 1, 2), (36,), (1, 1, 1)], LAYER | {"projection_size": 1}, "mode 'lstm'"),
]
