"""Checks of a Symbol. A ``location`` is a list or a dict of its arguments' values.

Args:
    sym, sym1, sym2: The graph.
    executor: A bound graph.
    location, arg_params: The arguments: arrays in a list, or in a dict by name.
    aux_states, aux_params: The auxiliary states, likewise.
    expected: The right results.
    out_grads: The gradients of the outputs.
    ctx: The device. By default ``default_context()``.
    ctx_list: The keywords of each ``simple_bind``, as a list of dicts.
    is_train, use_forward_train: Run as in training.
    eps, numeric_eps: The step of the finite differences.
    rtol, atol: The relative and the absolute tolerance.
    equal_nan: Count NaN as equal to NaN.
    dtype: The type to compute in.
    grad_nodes: The arguments to check.
    grad_req: "write", "add" or "null"; or a list or dict of those.
    grad_stype_dict, grad_stypes: The storage types of the gradients.
    N: The number of passes to time.
    typ: "forward", or "whole" for the backward pass too.
    scale, use_uniform, rand_type: The spread of random arguments, whether they are uniform and not
        normal, and their dtype.
    raise_on_err: Raise an error for a mismatch, and not only print it.
    ground_truth: The right results, by name.
    **inputs: NumPy arrays, by name.
    **kwargs: The shapes of the inputs, by name.
"""

from __future__ import annotations

import json
import time
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from .. import ndarray as nd
from .._docstrings import explain_functions
from .._typing import DType, GradReq
from ..context import Context, current_context
from ..ndarray import NDArray
from ..symbol import Symbol
from .comparison import _values, assert_almost_equal, default_numeric_eps

__all__ = [
    "check_consistency",
    "check_numeric_gradient",
    "check_speed",
    "check_symbolic_backward",
    "check_symbolic_forward",
    "numeric_grad",
    "same_symbol_structure",
    "simple_forward",
]


def _by_name(names: Sequence[str], given: Any) -> dict[str, Any]:
    if isinstance(given, str):
        return dict.fromkeys(names, given)
    return dict(given) if isinstance(given, Mapping) else dict(zip(names, given, strict=False))


def _array(values: Any, ctx: Context, dtype: Any) -> NDArray:
    if isinstance(values, NDArray):
        return values.as_in_context(ctx)
    return nd.array(
        values, ctx, values.dtype if isinstance(dtype, str) and dtype == "asnumpy" else dtype
    )


def _arrays(names: Sequence[str], given: Any, ctx: Context, dtype: Any) -> dict[str, NDArray]:
    named = _by_name(names, given)
    if set(named) != set(names):
        raise ValueError(f"there are values for {sorted(named)}, but the symbol needs {names}")
    return {name: _array(named[name], ctx, dtype) for name in names}


def _bind(
    sym: Symbol,
    location: Any,
    aux_states: Any,
    ctx: Context | None,
    dtype: Any,
    requests: Mapping[str, str],
    stypes: Mapping[str, str] | None = None,
) -> Any:
    """Return an executor whose dense gradients start as noise, which "write" must replace."""
    ctx = ctx or current_context()
    arguments = _arrays(sym.list_arguments(), location, ctx, dtype)
    states = aux_states and _arrays(sym.list_auxiliary_states(), aux_states, ctx, dtype)
    gradients = {}
    for name in arguments.keys() & requests.keys():
        like, stype = arguments[name], (stypes or {}).get(name) or "default"
        if stype == "default":
            gradients[name] = nd.array(np.random.standard_normal(like.shape), ctx, like.dtype)
        else:
            gradients[name] = nd.zeros(like.shape, ctx, like.dtype, stype)
    every_request = dict.fromkeys(arguments, "null") | dict(requests)
    return sym.bind(ctx, arguments, gradients or None, every_request, states or None)


def simple_forward(
    sym: Symbol, ctx: Context | None = None, is_train: bool = False, **inputs: Any
) -> Any:
    """Return the output for NumPy inputs, or a list if there are several."""
    executor = _bind(sym, inputs, None, ctx, None, {})
    outputs = [output.asnumpy() for output in executor.forward(is_train)]
    return outputs[0] if len(outputs) == 1 else outputs


def _differences(
    executor: Any, name: str, states: Mapping[str, Any], eps: float, training: bool, weights: Any
) -> Any:
    """Return the gradient of the weighted sum of the first output, by central differences."""
    target = executor.arg_dict[name]
    point = target.asnumpy()
    gradient = np.zeros(point.shape)
    if point.dtype.kind != "f":
        return gradient

    def assign(values: Any) -> None:
        nd.array(values, target.context, values.dtype).tostype(target.stype).copyto(target)

    def output_at(index: tuple[int, ...], step: float) -> tuple[Any, float]:
        moved = point.copy()
        moved[index] += step
        assign(moved)
        for key, state in states.items():
            executor.aux_dict[key][:] = state
        return executor.forward(training)[0].asnumpy().astype(float), float(moved[index])

    for index in np.ndindex(point.shape):
        (above, high), (below, low) = output_at(index, eps / 2), output_at(index, -eps / 2)
        gradient[index] = ((above - below) * weights).sum() / ((high - low) or eps)
    assign(point)
    return gradient


def numeric_grad(
    executor: Any,
    location: Mapping[str, Any],
    aux_states: Mapping[str, Any] | None = None,
    eps: float = 1e-4,
    use_forward_train: bool = True,
    dtype: DType = np.float32,
) -> dict[str, Any]:
    """Return the gradients of the first output's sum, by central differences."""
    for name, values in location.items():
        executor.arg_dict[name][:] = values
    return {
        name: _differences(executor, name, aux_states or {}, eps, use_forward_train, 1).astype(
            dtype
        )
        for name in location
    }


def _check_gradients(
    executor: Any, heads: Any, requests: Mapping[str, str], expected: Any, **tolerances: Any
) -> dict[str, Any]:
    gradients = {name: g for name, g in executor.grad_dict.items() if g is not None}
    before = {name: gradient.asnumpy() for name, gradient in gradients.items()}
    executor.backward(heads)
    for name in expected.keys() & gradients.keys():
        wanted = _values(expected[name])
        wanted = {"write": wanted, "add": wanted + before[name], "null": before[name]}[
            requests[name]
        ]
        names = f"expected gradient of {name}", "backward"
        assert_almost_equal(wanted, gradients[name], names=names, **tolerances)
    return gradients


def check_numeric_gradient(
    sym: Symbol,
    location: Any,
    aux_states: Any = None,
    numeric_eps: float | None = None,
    rtol: float | Mapping[Any, float] | None = None,
    atol: float | Mapping[Any, float] | None = None,
    grad_nodes: Any = None,
    use_forward_train: bool = True,
    ctx: Context | None = None,
    grad_stype_dict: Mapping[str, str] | None = None,
    dtype: DType = np.float32,
) -> None:
    """Check the gradients of a random projection of the output against finite differences.

    ``grad_nodes`` lists the arguments to check, or gives each one's ``grad_req`` in a dict.
    """
    chosen = sym.list_arguments() if grad_nodes is None else grad_nodes
    requests = dict(chosen) if isinstance(chosen, Mapping) else dict.fromkeys(chosen, "write")
    executor = _bind(sym, location, aux_states, ctx, dtype, requests, grad_stype_dict)
    states = {name: state.asnumpy() for name, state in executor.aux_dict.items()}
    (output,) = executor.forward(use_forward_train)
    head = nd.array(np.random.uniform(0.1, 1.1, output.shape), output.context, output.dtype)
    step = numeric_eps or default_numeric_eps()[np.dtype(output.dtype)]
    expected = {
        name: _differences(executor, name, states, step, use_forward_train, head.asnumpy())
        for name in requests
    }
    for name, state in states.items():
        executor.aux_dict[name][:] = state
    executor.forward(is_train=True)
    _check_gradients(executor, [head], requests, expected, rtol=rtol, atol=atol)


def check_symbolic_forward(
    sym: Symbol,
    location: Any,
    expected: Any,
    rtol: float | Mapping[Any, float] | None = None,
    atol: float | Mapping[Any, float] | None = None,
    aux_states: Any = None,
    ctx: Context | None = None,
    equal_nan: bool = False,
    dtype: DType = np.float32,
) -> list[NDArray]:
    """Check the outputs, and return them. With ``dtype="asnumpy"`` each input keeps its own."""
    outputs: list[NDArray] = _bind(sym, location, aux_states, ctx, dtype, {}).forward()
    named = dict(zip(sym.list_outputs(), outputs, strict=True))
    if isinstance(expected, Mapping):
        outputs_checked, expected = [named[name] for name in expected], expected.values()
    else:
        outputs_checked = outputs
    for wanted, output in zip(expected, outputs_checked, strict=False):
        assert_almost_equal(wanted, output, rtol, atol, ("expected", "forward"), equal_nan)
    return outputs


def check_symbolic_backward(
    sym: Symbol,
    location: Any,
    out_grads: Any,
    expected: Any,
    rtol: float | Mapping[Any, float] | None = None,
    atol: float | Mapping[Any, float] | None = None,
    aux_states: Any = None,
    grad_req: GradReq = "write",
    ctx: Context | None = None,
    grad_stypes: Any = None,
    equal_nan: bool = False,
    dtype: DType = np.float32,
) -> dict[str, Any]:
    """Check the gradients that these head gradients give, and return them by name."""
    names, ctx = sym.list_arguments(), ctx or current_context()
    expected, requests = _by_name(names, expected), _by_name(names, grad_req)
    requests = {name: requests.get(name, "null") for name in expected}
    executor = _bind(
        sym, location, aux_states, ctx, dtype, requests, _by_name(names, grad_stypes or {})
    )
    executor.forward(is_train=True)
    if isinstance(out_grads, Mapping):
        out_grads = [out_grads[name] for name in sym.list_outputs()]
    if isinstance(out_grads, list | tuple):
        out_grads = [_array(head, ctx, dtype) for head in out_grads]
    tolerances = {"rtol": rtol, "atol": atol, "equal_nan": equal_nan}
    return _check_gradients(executor, out_grads, requests, expected, **tolerances)


def check_speed(
    sym: Symbol,
    location: Mapping[str, Any] | None = None,
    ctx: Context | None = None,
    N: int = 20,
    grad_req: GradReq | None = None,
    typ: str = "whole",
    **kwargs: Any,
) -> float:
    """Return the seconds of a "forward" or a "whole" pass. Without ``location``, give shapes."""
    if typ not in ("whole", "forward"):
        raise ValueError(f"check_speed: typ is 'whole' or 'forward', not {typ!r}")
    shapes = kwargs | {name: values.shape for name, values in (location or {}).items()}
    executor = sym.simple_bind(ctx or current_context(), grad_req or "write", **shapes)
    for name, array in executor.arg_dict.items():
        array[:] = (location or {}).get(name, np.random.standard_normal(array.shape))

    def seconds(repeats: int) -> float:
        started = time.perf_counter()
        for _ in range(repeats):
            outputs = executor.forward(is_train=typ == "whole")
            if typ == "whole":
                executor.backward(outputs)
        nd.waitall()
        return time.perf_counter() - started

    seconds(1)
    return seconds(N) / N


def check_consistency(
    sym: Any,
    ctx_list: Sequence[Mapping[str, Any]],
    scale: float = 1.0,
    grad_req: GradReq = "write",
    arg_params: Mapping[str, Any] | None = None,
    aux_params: Mapping[str, Any] | None = None,
    rtol: float | Mapping[Any, float] | None = None,
    atol: float | Mapping[Any, float] | None = None,
    raise_on_err: bool = True,
    ground_truth: Mapping[str, Any] | None = None,
    equal_nan: bool = False,
    use_uniform: bool = False,
    rand_type: DType = np.float64,
) -> Mapping[str, Any]:
    """Check that a symbol, or each of a list, gives the same under several ``simple_bind`` calls.

    Outputs and gradients are compared with ``ground_truth``, or else with those of the widest
    dtype, and the latter are returned by name.
    """
    symbols = [sym] * len(ctx_list) if isinstance(sym, Symbol) else sym
    pairs = zip(symbols, ctx_list, strict=True)
    executors = [symbol.simple_bind(grad_req=grad_req, **options) for symbol, options in pairs]
    draw: Any = np.random.uniform if use_uniform else np.random.normal
    limits = (-scale, scale) if use_uniform else (0, scale)
    values = {n: draw(*limits, a.shape).astype(rand_type) for n, a in executors[0].arg_dict.items()}
    values |= dict.fromkeys(executors[0].aux_dict, 0) | {**(arg_params or {}), **(aux_params or {})}
    heads: list[Any] = []
    results = []
    for executor in executors:
        for name, array in (executor.arg_dict | executor.aux_dict).items():
            array[:] = values[name]
        names = symbols[0].list_outputs()
        outputs = executor.forward(is_train=False)
        result = {f"{name} in inference": y.copy() for name, y in zip(names, outputs, strict=True)}
        if grad_req != "null":
            outputs = executor.forward(is_train=True)
            heads = heads or [np.random.standard_normal(y.shape).astype("f2") for y in outputs]
            executor.backward(
                [nd.array(h, y.context, y.dtype) for h, y in zip(heads, outputs, strict=True)]
            )
            result |= {name: g for name, g in executor.grad_dict.items() if g is not None}
        results.append(result | dict(zip(names, outputs, strict=True)))
    widest = max(results, key=lambda result: np.dtype(result[names[0]].dtype).itemsize)
    truth = ground_truth or widest
    for number, result in enumerate(results):
        for name in result.keys() & truth.keys():
            labels = f"{name} of ctx_list[{number}]", "ground truth"
            try:
                assert_almost_equal(result[name], truth[name], rtol, atol, labels, equal_nan)
            except AssertionError as error:
                if raise_on_err:
                    raise
                print(error)
    return {name: array for name, array in truth.items() if not name.endswith(" in inference")}


def same_symbol_structure(sym1: Symbol, sym2: Symbol) -> bool:
    """Return whether two symbols have the same operators in the same order."""
    first, second = ([n["op"] for n in json.loads(s.tojson())["nodes"]] for s in (sym1, sym2))
    return first == second


explain_functions(globals())
