"""Optimizer steps, against their textbook formulas."""

import numpy as np

from .case import Case, Given, Refusal, positive, real

TENSOR = real(3, 5)
STATE = Given(np.linspace(-1, 1, 15).reshape(3, 5), "float32")
CONDITIONING = {"rescale_grad": 0.5, "clip_gradient": 0.75}


def descent(name, rates):
    """`rates` holds the learning rate and the weight decay of each weight."""
    momentum, master_copy = "mom" in name, "mp_" in name
    state = STATE if master_copy else TENSOR
    group = [TENSOR, TENSOR] + [state] * (momentum + master_copy)

    def step(*arrays):
        weights, written = [], {}
        for i, (lr, wd) in enumerate(rates):
            first, last = i * len(group), (i + 1) * len(group) - 1
            weight = arrays[last if master_copy else first]
            change = -lr * (np.clip(0.5 * arrays[first + 1], -0.75, 0.75) + wd * weight)
            if momentum:
                change = written[first + 2] = 0.875 * arrays[first + 2] + change
            weights.append(weight + change)
            if master_copy:
                written[last] = weight + change
        return weights, written

    lrs, wds = zip(*rates, strict=True)
    attributes = {"lr": lrs[0], "wd": wds[0]}
    if name.startswith("multi_"):
        attributes = {"lrs": lrs, "wds": wds, "num_weights": len(rates)}
    attributes |= CONDITIONING | ({"momentum": 0.875} if momentum else {})
    return Case(
        name,
        group * len(rates),
        lambda *arrays: step(*arrays)[0],
        attributes,
        ("float16", "float32") if master_copy else ("float32", "float64", "float16"),
        order=0,
        updates=lambda *arrays: step(*arrays)[1],
    )


def adam_moments(weight, grad, mean, var):
    grad = np.clip(0.5 * grad + 0.25 * weight, -0.75, 0.75)
    return {2: 0.9 * mean + 0.1 * grad, 3: 0.999 * var + 0.001 * grad**2}


def adam(weight, *rest):
    mean, var = adam_moments(weight, *rest).values()
    return weight - 0.125 * mean / (np.sqrt(var) + 0.5)


NAMES = ("sgd_update", "sgd_mom_update", "mp_sgd_update", "mp_sgd_mom_update")

CASES = [
    *(descent(name, [(0.125, 0.25)]) for name in NAMES),
    *(descent(f"multi_{name}", [(0.125, 0.25), (0.5, 0)]) for name in NAMES),
    Case("sgd_update", [TENSOR, TENSOR], lambda w, g: w - 0.5 * g, {"lr": 0.5}, order=0),
    Case(
        "adam_update",
        [TENSOR, TENSOR, TENSOR, positive(3, 5)],
        adam,
        {"lr": 0.125, "wd": 0.25, "epsilon": 0.5, **CONDITIONING},
        order=0,
        updates=adam_moments,
    ),
]

REFUSALS = [
    Refusal("sgd_update", [(2,), (2,)], {}, "'lr' is required"),
    Refusal("sgd_update", [(2, 3), (3,)], {"lr": 1}, r"grad has shape \(3,\).*needs \(2, 3\)"),
    Refusal("adam_update", [(2,), (2,), (2,), (1,)], {"lr": 1}, r"state.*\(1,\).*needs \(2,\)"),
    Refusal(
        "multi_sgd_update",
        [(2,)] * 4,
        {"lrs": (1,), "wds": (0, 0), "num_weights": 2},
        "num_weights=2 entries, but have 1 and 2",
    ),
]
