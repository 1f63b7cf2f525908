"""ONNX's branches and loops. A loop is never unrolled."""

from collections.abc import Callable, Sequence
from typing import Any

from .... import symbol as sym
from ....symbol.control_flow import _node, _Trace
from ....symbol.symbol import Symbol
from ..._support import Unsupported
from .. import arrays
from ..node import Node, Rule
from ..sizes import Size, is_fixed
from ..tensor import BOOL, INT64, Tensor, constant, needs_sizes

# From the step's number, the flag and the states, to the flag, the states and what is stacked.
Step = Callable[[Sequence[Tensor]], list[Tensor]]
_ENDLESS = 2**62


def _common(*shapes: Sequence[Size | None]) -> list[int | None]:
    """The fixed sizes that all have."""
    columns = zip(*shapes, strict=True)
    return [sizes[0] if is_fixed(*sizes) and len(set(sizes)) == 1 else None for sizes in columns]


def _if(node: Node, condition: Tensor) -> list[Tensor]:
    bodies = node.get("then_branch"), node.get("else_branch")
    if condition.number is not None:
        return bodies[not condition.number](())
    results: list[list[Tensor]] = []

    def traced(body: Any) -> Callable[[], list[Symbol]]:
        def branch() -> list[Symbol]:
            results.append(body(()))
            return [y.symbol for y in results[-1]]

        return branch

    symbols = sym.contrib.cond(condition.symbol, traced(bodies[0]), traced(bodies[1]))
    outputs = []
    for symbol, a, b in zip(symbols, *results, strict=True):
        # A scalar has the symbol of a vector of one element.
        shapes = [a.shape, b.shape] if a.rank == b.rank else [a.shape or (1,), b.shape or (1,)]
        if len(shapes[0]) != len(shapes[1]):
            raise needs_sizes("its branches give different ranks")
        outputs.append(Tensor(symbol, a.dtype, _common(*shapes)))
    return outputs


def loop(step: Step, most: Tensor, goes_on: Tensor, states: Sequence[Tensor]) -> list[Tensor]:
    """Return the last states, then the stacked results."""
    given = [most, goes_on, *states]
    shapes = [[], [], *(_common(x.shape) for x in states)]
    # A state's size counts as fixed only if a step keeps it.
    while True:
        trace = _Trace("loop", [x.symbol for x in given])
        inputs = zip(trace.parameters, given, shapes, strict=True)
        results = step([Tensor(variable, x.dtype, shape) for variable, x, shape in inputs])
        pairs = list(zip(shapes[2:], results[1:], strict=False))
        if any(len(shape) != y.rank for shape, y in pairs):
            raise Unsupported("the rank of a state changes from step to step")
        kept = [_common(shape, y.shape) for shape, y in pairs]
        if kept == shapes[2:]:
            break
        shapes[2:] = kept
    handles = [x.symbol.handle for x in given]
    body = trace.finish([y.symbol for y in results])
    settings = {"sources": trace.link(handles), "num_states": len(states)}
    symbols = _node("_onnx_loop", handles, [body], num_outputs=len(results) - 1, **settings)
    outputs = [
        Tensor(*parts) for parts in zip(symbols, (x.dtype for x in states), kept, strict=False)
    ]
    for symbol, y in zip(symbols[len(states) :], results[1 + len(states) :], strict=True):
        stacked = Tensor(symbol, y.dtype, [None, *_common(y.shape or (1,))])
        outputs.append(stacked if y.rank else arrays.squeeze(stacked, 1))
    return outputs


def scan(step: Step, sequences: Sequence[Tensor], states: Sequence[Tensor]) -> list[Tensor]:
    """``step`` takes the states and a slice of each sequence. It returns states, then results."""

    def body(inputs: Sequence[Tensor]) -> list[Tensor]:
        number, flag, *current = inputs
        return [flag, *step([*current, *(arrays.take(x, number, 0) for x in sequences)])]

    length = sequences[0].shape[0]
    outputs = loop(body, constant(length, INT64), constant(True, BOOL), states)
    stacked = [Tensor(y.symbol, y.dtype, [length, *y.shape[1:]]) for y in outputs[len(states) :]]
    return outputs[: len(states)] + stacked


def _loop(
    node: Node, most: Tensor | None = None, goes_on: Tensor | None = None, *states: Tensor
) -> Any:
    def body(inputs: Sequence[Tensor]) -> list[Tensor]:
        flag, *results = node.get("body")(inputs)
        return [flag if goes_on else inputs[1], *results]

    return loop(body, most or constant(_ENDLESS, INT64), goes_on or constant(True, BOOL), states)


def _scan(node: Node, *inputs: Tensor) -> list[Tensor]:
    if node.opset < 9:
        raise Unsupported("its form with a batch axis, from before opset 9, is not supported")
    count = len(inputs) - node.get("num_scan_inputs")

    def settings(side: str) -> Any:
        zeros = [0] * (len(inputs) + len(node.wanted))
        return node.get(f"scan_{side}_axes") or zeros, node.get(f"scan_{side}_directions") or zeros

    def turned(x: Tensor, is_reversed: int) -> Tensor:
        return arrays.flip(x, 0) if is_reversed else x

    given = zip(inputs[count:], *settings("input"), strict=False)
    sequences = [turned(arrays.move_axis(x, axis, 0), back) for x, axis, back in given]
    outputs = scan(node.get("body"), sequences, inputs[:count])
    made = zip(outputs[count:], *settings("output"), strict=False)
    return outputs[:count] + [arrays.move_axis(turned(y, back), 0, axis) for y, axis, back in made]


RULES: dict[str, Rule] = {"If": _if, "Loop": _loop, "Scan": _scan}
