"""Runs random networks compiled, and compares with plain operators, one at a time, in float64.

    python judge.py FIRST END [PRECISION [DEVICE]]

PRECISION is a dtype, or "mixed-" and a half type. The plain operators also run in that precision,
and their own error says how much of the compiled network's is rounding.
"""

import contextlib
import sys
import warnings

import numpy as np
from grow import Network, shape_of

import mxnet as mx
from mxnet import _core, autograd, nd, sym
from mxnet.contrib import amp

# The error that needs no excuse, as a share of the result.
SLACK = {"float64": 1e-10, "float32": 3e-5, "float16": 4e-3, "bfloat16": 3e-2}
# A ReLU or a maximum may fall the other way by rounding, but not on every draw of the inputs.
DRAWS = 3


@contextlib.contextmanager
def decomposed():
    previous = _core.set_optimization(_core.Optimization.DECOMPOSED)
    try:
        yield
    finally:
        _core.set_optimization(previous)


def waves(outputs):
    return [
        nd.arange(y.size, ctx=y.context).cos().reshape(y.shape).astype(y.dtype) for y in outputs
    ]


class Model:
    """The network and its arrays, as a CachedOp. They are kept from run to run, and written."""

    def __init__(self, network, dtype, ctx, **flags):
        self.names = network.symbol.list_inputs()
        self.leaves = [network.leaves[name] for name in self.names]
        self.arrays = [
            nd.zeros(leaf.shape, ctx, "float32" if leaf.stays_wide and "16" in dtype else dtype)
            for leaf in self.leaves
        ]
        self.variables = self.with_roles("data", "weight")
        for array in self.variables.values():
            array.attach_grad()
        stable = self.with_roles("weight", "statistic")
        flags["param_indices"] = [i for i, name in enumerate(self.names) if name in stable]
        self.function = nd.CachedOp(network.symbol, flags.items())

    def with_roles(self, *roles):
        named = zip(self.names, self.arrays, self.leaves, strict=True)
        return {name: array for name, array, leaf in named if leaf.role in roles}

    def evaluate(self, training, order):
        with (autograd.record if order else autograd.pause)(training):
            outputs = heads = mx.base._as_list(self.function(*self.arrays))
            if order == 2:
                first = next(iter(self.variables.values()))
                slopes = autograd.grad(outputs, [first], waves(outputs), create_graph=True)
                heads = [*outputs, slopes[0].square()]
        if order:
            autograd.backward(heads, waves(heads))
        return outputs

    def run(self, values, training, order):
        """The outputs, the statistics, and the gradients of that order."""
        for name, array in zip(self.names, self.arrays, strict=True):
            array[:] = nd.array(values[name], dtype="float64").astype(array.dtype)
        mx.random.seed(0)
        results = {f"output {i}": y for i, y in enumerate(self.evaluate(training, order))}
        results |= self.with_roles("statistic")
        if order:
            results |= {f"gradient of {name}": x.grad for name, x in self.variables.items()}
        return {name: array.astype("float64").asnumpy() for name, array in results.items()}


class Bound(Model):
    def __init__(self, network, dtype, ctx):
        super().__init__(network, dtype, ctx)
        self.executor = network.symbol.bind(
            ctx,
            self.with_roles("data", "weight", "index"),
            {name: x.grad for name, x in self.variables.items()},
            aux_states=self.with_roles("statistic"),
        )

    def evaluate(self, training, order):
        outputs = self.executor.forward(training)
        if order:
            self.executor.backward(waves(outputs))
        return outputs


class Plain(Model):
    def __init__(self, network, dtype):
        super().__init__(network, dtype, mx.cpu())
        self.function._register_op_hook(lambda *seen: None)  # which keeps the operators apart

    def evaluate(self, training, order):
        with decomposed():
            return super().evaluate(training, order)


def size_of(values):
    return np.sqrt(np.mean(np.square(values)))


def fault_in(found, exact, run_plain, slack):
    # A gradient may cancel to nothing but the rounding of the others.
    least = max(size_of(values) for values in exact.values()) / 10
    rounded = None
    for name, values in exact.items():
        error, allowed = size_of(found[name] - values), slack * max(size_of(values), least)
        if not error <= allowed:
            rounded = rounded or run_plain()
            allowed += 3 * size_of(rounded[name] - values)
        if not error <= allowed:
            return f"{name} is off by {error:.2g}, and may be by {allowed:.2g}"
    return None


def has_other_bits_again(seed, dtype, ctx):
    """The gradient of a factor on the output shows that output as the backward pass computes it."""
    network, generator = Network(seed), np.random.default_rng(seed)
    output = network.symbol[0]
    probe = network.leaf(shape_of(output), "data", 1, 1)
    network.symbol = sym.Group([sym.BlockGrad(output) * probe, *network.side_outputs])
    # Sums of numbers with few bits would be exact in any order.
    values = {name: leaf.draw(generator) * 1.0001 for name, leaf in network.leaves.items()}
    model = Model(network, dtype, ctx, recompute=True)
    results = model.run(values | {probe.name: np.ones(shape_of(output))}, True, 1)
    forward = nd.array(results["output 0"], ctx, "float64").astype(dtype)
    expected = (forward * waves([forward])[0]).astype("float64").asnumpy()
    return not np.array_equal(results[f"gradient of {probe.name}"], expected)


def fault_of(seed, dtype, slack, ctx):
    network, generator = Network(seed), np.random.default_rng(seed)
    exact, rounded = Plain(network, "float64"), Plain(network, dtype)
    way = seed % 3
    model = (
        Model(network, dtype, ctx, recompute=way == 1) if way < 2 else Bound(network, dtype, ctx)
    )

    def fault_on_a_draw(*task):
        values = {name: leaf.draw(generator) for name, leaf in network.leaves.items()}
        found, expected = model.run(values, *task), exact.run(values, *task)
        return fault_in(found, expected, lambda: rounded.run(values, *task), slack)

    # The second prediction has new weights, and so must not find the hoisted work of the first.
    tasks = [(False, 0), (False, 0), (True, 1)]
    if seed % 4 == 0:
        tasks.append((False, 1) if way else (True, 2))
    for training, order in tasks:
        faults = []
        while len(faults) < DRAWS and (fault := fault_on_a_draw(training, order)):
            faults.append(fault)
        if len(faults) == DRAWS:
            return f"with training={training} and gradients of order {order}, {faults[0]}"
    if way == 1 and has_other_bits_again(seed, dtype, ctx):
        return "the backward pass computes other bits than the forward pass"
    return None


def main(first, end, precision="float32", device="cpu"):
    mixed, _, dtype = precision.rpartition("-")
    if mixed:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # that this processor gains nothing
            amp.init(dtype)
    faults = []
    for seed in range(int(first), int(end)):
        print("seed", seed, flush=True)  # in case it crashes
        if fault := fault_of(seed, "float32" if mixed else dtype, SLACK[dtype], mx.Context(device)):
            faults.append(f"seed {seed}: {fault}")
    sys.exit("\n".join(faults) or None)


if __name__ == "__main__":
    main(*sys.argv[1:])
