"""foreach, while_loop and cond as ONNX's Scan, Loop and If."""

import math
from collections.abc import Callable, Sequence
from types import SimpleNamespace as Attributes

import numpy as np

from .builder import BOOL, INT64, Builder, Ref, Tensor, number
from .sizes import each

# Adds the operator's subgraph of that number for the given inputs, and returns its outputs.
Call = Callable[[int, Sequence[Tensor]], list[Tensor]]


def _chosen(inputs: Sequence[Tensor], places: Sequence[int]) -> list[Tensor]:
    return [inputs[place] for place in places]


def _truth(g: Builder, answer: Tensor) -> Tensor:
    return Tensor(g.reshape(g.as_dtype(answer, BOOL), answer.shape, ()), BOOL, ())


def _foreach(g: Builder, a: Attributes, call: Call, *inputs: Tensor) -> list[Ref]:
    count, state_count = len(a.in_data_locs), len(a.in_state_locs)
    sequences, states = inputs[:count], inputs[count : count + state_count]
    # Outside NumPy-shape mode, a step of a vector has shape (1,).
    lengthened = [x.rank == 1 and not a.numpy_shape for x in sequences]
    refs = [
        g("Unsqueeze", x, [1]) if more else x for x, more in zip(sequences, lengthened, strict=True)
    ]
    with g.subgraph() as body:
        own_states = [body.input(x.dtype, x.shape) for x in states]
        pairs = zip(sequences, lengthened, strict=True)
        slices = [body.input(x.dtype, (1,) if more else x.shape[1:]) for x, more in pairs]
        places = *a.in_data_locs, *a.in_state_locs, *a.remain_locs
        given = dict(
            zip(places, (*slices, *own_states, *inputs[count + state_count :]), strict=True)
        )
        results = call(0, [given[place] for place in range(len(given))])
        graph = body.finish(results[a.num_out_data :] + results[: a.num_out_data])
    outputs = g.several(len(results), "Scan", *states, *refs, body=graph, num_scan_inputs=count)
    return outputs[state_count:] + outputs[:state_count]


def _while_loop(g: Builder, a: Attributes, call: Call, *inputs: Tensor) -> list[Ref]:
    places = [a.func_input_locs[place] for place in a.func_var_locs]
    starts = _truth(g, call(0, _chosen(inputs, a.cond_input_locs))[0])
    with g.subgraph() as body:
        current = list(inputs)
        for dtype in INT64, BOOL:  # the step's number and the condition
            body.input(dtype, ())
        for place in places:
            current[place] = body.input(inputs[place].dtype, inputs[place].shape)
        results = call(1, _chosen(current, a.func_input_locs))
        stacked, states = results[: a.num_out_data], results[a.num_out_data :]
        for place, state in zip(places, states, strict=True):
            current[place] = state
        goes_on = _truth(g, call(0, _chosen(current, a.cond_input_locs))[0])
        graph = body.finish([goes_on, *states, *stacked])
    most = number(a.max_iterations, INT64)
    outputs = g.several(len(results), "Loop", most, starts, *_chosen(inputs, places), body=graph)

    def padded(ref: Ref, step: Tensor) -> Ref:
        """As a vector, since a loop that takes no step loses the shape."""
        shape, flat = (a.max_iterations, *step.shape), g("Reshape", ref, [-1])
        rest = g("Sub", [each(lambda *sizes: math.prod(sizes), *shape)], g("Shape", flat))
        zeros = g("Expand", np.zeros(1, step.dtype), rest)
        return g("Reshape", g.concat([flat, zeros], 0), shape)

    return [*map(padded, outputs[len(states) :], stacked), *outputs[: len(states)]]


def _cond(g: Builder, a: Attributes, call: Call, *inputs: Tensor) -> list[Ref]:
    holds, branches = _truth(g, call(0, _chosen(inputs, a.cond_input_locs))[0]), {}
    for index, name in enumerate(("then", "else"), 1):
        with g.subgraph() as body:
            results = call(index, _chosen(inputs, getattr(a, f"{name}_input_locs")))
            branches[f"{name}_branch"] = body.finish(results)
    return g.several(a.num_outputs, "If", holds, **branches)


RULES: dict[str, Callable[..., list[Ref]]] = {
    "_foreach": _foreach,
    "_while_loop": _while_loop,
    "_cond": _cond,
}
