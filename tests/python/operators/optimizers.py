"""Optimizer steps, against their textbook formulas."""

import numpy as np

from .case import FLOATS, Case, Given, Refusal, positive, real

TENSOR = real(3, 5)
SIGNED = np.linspace(-1, 1, 15).reshape(3, 5)
ENERGY = np.linspace(3, 2, 15).reshape(3, 5)
CONDITIONING = {"rescale_grad": 0.5, "clip_gradient": 0.75}
BETAS = {"beta1": 0.75, "beta2": 0.875}
MOMENTS = {**BETAS, "epsilon": 0.5}
MOMENTUM = {"momentum": 0.875}

# For each number that a weight has of its own: its name for several weights, and two values.
OWN = {
    "lr": ("lrs", 0.125, 0.5),
    "wd": ("wds", 0.25, 0),
    "eta": ("etas", 0.5, 2),
    "t": ("step_count", 2, 5),
    "a": ("grad_shares", 0.25, 1),
    "b": ("mean_shares", 2, 0.5),
    "c": ("var_scales", 4, 2),
}

# A rule maps the weight, the gradient, the states and its own numbers to the new weight and states.


def clip(grad):
    return np.clip(grad, -0.75, 0.75)


def sgd(w, g, *states, lr, wd):
    change = -lr * (clip(g / 2) + wd * w) + 0.875 * sum(states)
    return w + change, *[change][: len(states)]


def nag(w, g, mom, *, lr, wd):
    w = w + 0.875**2 * mom - 1.875 * lr * (clip(g / 2) + wd * w)
    return w, 0.875 * mom - lr * (clip(g / 2) + wd * w)


def signsgd(w, g, *, lr, wd):
    return (w - lr * (np.sign(g) + wd * w),)


def signum(w, g, mom, *, lr, wd):
    mom = 0.875 * mom - 0.125 * (clip(g / 2) + wd * w)
    return w + lr * (np.sign(mom) - 0.25 * w), mom


def dcasgd(w, g, *states, lr, wd):
    g, (*mom, previous) = clip(g / 2), states
    change = 0.875 * sum(mom) - lr * (g + wd * w + 0.5 * g * g * (w - previous))
    return w + change, *[change][: len(mom)], w


def moments(g, mean, var):
    return 0.75 * mean + 0.25 * g, 0.875 * var + 0.125 * g * g


def adam(w, g, *states, lr, wd):
    mean, var = moments(clip(g / 2 + wd * w), *states)
    return w - lr * mean / (np.sqrt(var) + 0.5), mean, var


def adamw(w, g, *states, lr, wd, eta):
    mean, var = moments(clip(g / 2), *states)
    return w - eta * (lr * mean / (np.sqrt(var) + 0.5) + wd * w), mean, var


def adamax(w, g, mean, peak, *, lr, wd):
    g = clip(g / 2 + wd * w)
    mean, peak = 0.75 * mean + 0.25 * g, np.maximum(0.875 * peak, abs(g))
    return w - lr * mean / peak, mean, peak


def nadam(w, g, *states, lr, wd, a, b, c):
    g = clip(g / 2 + wd * w)
    mean, var = moments(g, *states)
    return w - lr * (a * g + b * mean) / (np.sqrt(c * var) + 0.5), mean, var


def ftml(w, g, old_d, v, z, *, lr, wd, t):
    z, v = moments(clip(g / 2 + wd * w), z, v)
    d = (1 - 0.75**t) / lr * (np.sqrt(v / (1 - 0.875**t)) + 0.5)
    z = z - (d - 0.75 * old_d) * w
    return -z / d, d, v, z


def adagrad(w, g, history, *, lr, wd):
    history = history + clip(g / 2) ** 2
    return w - lr * (clip(g / 2) / np.sqrt(history + 0.5) + wd * w), history


def group_adagrad(w, g, history, *, lr):
    history = history + np.mean(clip(g / 2) ** 2, 1, keepdims=True)
    return w - lr * clip(g / 2) / np.sqrt(history + 0.5), history


def adadelta(w, g, grads, steps, *, wd):
    grads = 0.75 * grads + 0.25 * clip(g / 2) ** 2
    step = np.sqrt((steps + 0.5) / (grads + 0.5)) * clip(g / 2)
    return w - step - wd * w, grads, 0.75 * steps + 0.25 * step**2


def rmsprop(w, g, n, *, lr, wd):
    g = clip(g / 2 + wd * w)
    n = 0.75 * n + 0.25 * g * g
    return np.clip(w - lr * g / np.sqrt(n + 0.5), -1, 1), n


def graves(w, g, n, mean, delta, *, lr, wd):
    g = clip(g / 2 + wd * w)
    n, mean = 0.75 * n + 0.25 * g * g, 0.75 * mean + 0.25 * g
    delta = 0.875 * delta - lr * g / np.sqrt(n - mean**2 + 0.5)
    return w + delta, n, mean, delta


def ftrl(w, g, z, n, *, lr, wd):
    g = clip(g / 2)
    z, n = z + g - (np.sqrt(n + g * g) - np.sqrt(n)) / lr * w, n + g * g
    return -np.sign(z) * np.maximum(abs(z) - 0.5, 0) / ((2 + np.sqrt(n)) / lr + wd), z, n


def lamb_direction(w, g, *states, wd, t):
    mean, var = moments(clip(g / 2), *states)
    return mean / (1 - 0.75**t) / (np.sqrt(var / (1 - 0.875**t)) + 0.5) + wd * w, mean, var


def lamb(w, g, *states, lr, wd, t):
    direction, *states = lamb_direction(w, g, *states, wd=wd, t=t)
    return w - lr * min(np.linalg.norm(w), 3) / np.linalg.norm(direction) * direction, *states


def update(name, rule, states, settings, own="lr wd", shared=(), dtypes=("float32",), **names):
    """The operator's form follows from its name. `names` renames attributes, or drops them."""
    several = "multi_" in name or "_fused_" in name
    master_copy, count = "mp_" in name or settings.get("master_copy", False), 1 + several
    kept = [*states, *[-SIGNED] * master_copy]
    group = [TENSOR, TENSOR, *(Given(x, "float32" if master_copy else None) for x in kept)]

    def step(*arrays):
        weights, written = [], {}
        for i in range(count):
            weight, grad, *given = arrays[i * len(group) : (i + 1) * len(group)]
            numbers = {key: OWN[key][1 + i] for key in own.split()}
            weight, *new = rule(given.pop() if master_copy else weight, grad, *given, **numbers)
            new += [weight] * (master_copy and "phase1" not in name)
            weights.append(weight)
            written |= dict(enumerate(new, i * len(group) + 2))
        return weights, written

    attributes = {key: OWN[key][1] for key in own.split()}
    if several:
        attributes = {OWN[key][0]: OWN[key][1:] for key in own.split()} | {"num_weights": 2}
    attributes |= CONDITIONING | settings
    return Case(
        name,
        group * count + [Given(values, "float32") for values in shared],
        lambda *arrays: step(*arrays)[0],
        {names.get(key, key): value for key, value in attributes.items() if names.get(key, key)},
        ("float16",) if master_copy else dtypes,
        output_dtypes=("float32",) if name == "mp_lamb_update_phase1" else (),
        order=0,
        updates=lambda *arrays: step(*arrays)[1],
    )


def descents(name):
    states, settings = ([SIGNED], MOMENTUM) if "mom" in name else ([], {})
    rates = [OWN["lr"][1:], OWN["wd"][1:]]
    yield update(name, sgd, states, settings, dtypes=FLOATS)
    yield update(f"multi_{name}", sgd, states, settings, dtypes=FLOATS)
    yield update(f"preloaded_multi_{name}", sgd, states, settings, shared=rates, lrs="", wds="")


def both_forms(name, *description):
    return update(name, *description), update(f"_fused_{name}", *description)


def lamb_phase2(name, master_copy):
    def step(*arrays):
        return arrays[4 * master_copy] - 0.5 * 3 / 4 * arrays[1]

    wide = [Given(x, "float32") for x in (SIGNED, [2], [4], *[ENERGY] * master_copy)]
    return Case(
        name,
        [TENSOR, *wide],
        step,
        {"lr": 0.5, "lower_bound": 3},
        ("float16" if master_copy else "float32",),
        order=0,
        updates=lambda *arrays: {4: step(*arrays)} if master_copy else {},
    )


def lars_rates(lrs, weights, grads, wds):
    trust = 0.25 * np.sqrt(weights) / (2 * np.sqrt(grads) + wds * np.sqrt(weights) + 0.5)
    return np.where(weights * grads > 0, lrs * trust, lrs)


MEANS = [SIGNED, ENERGY]
EPSILON = {"epsilon": 0.5}
LAMB = {"lrs": "learning_rates", "num_weights": "num_tensors"}

CASES = [
    *(
        case
        for mp in ("", "mp_")
        for mom in ("", "_mom")
        for case in descents(f"{mp}sgd{mom}_update")
    ),
    Case("sgd_update", [TENSOR, TENSOR], lambda w, g: w - 0.5 * g, {"lr": 0.5}, order=0),
    *both_forms("nag_mom_update", nag, [SIGNED], MOMENTUM),
    update("mp_nag_mom_update", nag, [SIGNED], MOMENTUM),
    *both_forms("signsgd_update", signsgd, [], {}),
    *both_forms("signum_update", signum, [SIGNED], {**MOMENTUM, "wd_lh": 0.25}),
    update("_fused_dcasgd_update", dcasgd, [ENERGY], {"lamda": 0.5}),
    update("_fused_dcasgd_mom_update", dcasgd, MEANS, {**MOMENTUM, "lamda": 0.5}),
    update("adam_update", adam, MEANS, MOMENTS, dtypes=FLOATS),
    update("_fused_adam_update", adam, MEANS, {**MOMENTS, "master_copy": True}),
    *(
        update(f"_{form}adamw_update", adamw, MEANS, MOMENTS, "lr wd eta", [[0.5]], rescale_grad="")
        for form in ("", "mp_", "multi_", "multi_mp_")
    ),
    *(
        Case(
            "_adamw_update",
            [TENSOR, TENSOR, TENSOR, positive(3, 5), Given([scale])],
            lambda w, *rest: w,
            {"lr": 1, "eta": 1, "wd": i},
            ("float32",),
            order=0,
        )
        for i, scale in enumerate([0, np.inf, np.nan])
    ),
    update("_fused_adamax_update", adamax, [SIGNED, ENERGY / 5], BETAS),
    update("_fused_nadam_update", nadam, MEANS, MOMENTS, "lr wd a b c"),
    update(
        "ftml_update", ftml, [ENERGY, *MEANS[::-1]], MOMENTS, "lr wd t", clip_gradient="clip_grad"
    ),
    update("_fused_ftml_update", ftml, [ENERGY, *MEANS[::-1]], MOMENTS, "lr wd t"),
    *(
        update(f"_{form}_adagrad_update", adagrad, [ENERGY], EPSILON)
        for form in ("sparse", "fused")
    ),
    *(
        update(f"_{form}_group_adagrad_update", group_adagrad, [ENERGY[:, :1]], EPSILON, "lr")
        for form in ("contrib", "fused")
    ),
    update(
        "_fused_adadelta_update", adadelta, [ENERGY, ENERGY / 4], {**EPSILON, "rho": 0.75}, "wd"
    ),
    *both_forms(
        "rmsprop_update", rmsprop, [ENERGY], {**EPSILON, "gamma1": 0.75, "clip_weights": 1}
    ),
    *both_forms(
        "rmspropalex_update",
        graves,
        [ENERGY, SIGNED, -SIGNED],
        {**EPSILON, "gamma1": 0.75, "gamma2": 0.875},
    ),
    *both_forms("ftrl_update", ftrl, MEANS, {"lamda1": 0.5, "beta": 2}),
    *(
        update(f"{mp}lamb_update_phase1", lamb_direction, MEANS, MOMENTS, "wd t")
        for mp in ("", "mp_")
    ),
    lamb_phase2("lamb_update_phase2", master_copy=False),
    lamb_phase2("mp_lamb_update_phase2", master_copy=True),
    *(
        update(
            f"_multi_{mp}lamb_update", lamb, MEANS, {**MOMENTS, "upper_bound": 3}, "lr wd t", **LAMB
        )
        for mp in ("", "mp_")
    ),
    *(
        Case(
            "_next_loss_scale",
            [Given(state, "float32"), Given([finite], "float32")],
            lambda *_, after=after: np.array(after),
            {"patience": 3, "largest": largest},
            ("float32",),
            order=0,
        )
        for state, finite, largest, after in [
            ([8, 1, 5], 1, 64, [8, 2, 5]),
            ([8, 2, 5], 1, 32, [16, 0, 5]),
            ([8, 2, 5], 1, 8, [8, 0, 5]),
            ([8, 2, 5], 0, 16, [4, 0, 6]),
        ]
    ),
    Case(
        "multi_sum_sq",
        [TENSOR, Given([300, 400], "float32")],
        lambda *arrays: np.array([np.sum(a * a) for a in arrays]),
        {"num_arrays": 2},
        ("float16",),
        output_dtypes=("float32",),
        order=0,
    ),
    Case(
        "multi_lars",
        [positive(3), Given([4, 0, 2]), Given([9, 1, 0]), positive(3)],
        lars_rates,
        {"eta": 0.25, "eps": 0.5, "rescale_grad": 2},
        ("float32",),
        order=0,
    ),
    Case(
        "reset_arrays",
        [TENSOR, Given([1, 2], "float64")],
        lambda *arrays: 0,
        {"num_arrays": 2},
        ("float32",),
        order=0,
        updates=lambda *arrays: dict(enumerate(map(np.zeros_like, arrays))),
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
        "lrs must have num_weights=2 entries, but has 1",
    ),
    Refusal("preloaded_multi_sgd_update", [(2,)] * 4, {}, r"\(2,\), but must hold 1 number"),
    Refusal("preloaded_multi_sgd_update", [(2,)] * 4, {"num_weights": 10**12}, "num_weights must"),
    Refusal("ftml_update", [(2,)] * 5, {"lr": 1, "t": 0}, "t counts from 1, but is 0"),
    Refusal("_contrib_group_adagrad_update", [(2,)] * 3, {"lr": 1}, "weight must be a matrix"),
]
