"""Loops and branches as nodes of a graph. Their bodies are traced once, and never unrolled.

Args:
    name: The name of the node.
"""

from collections.abc import Callable, Sequence
from typing import Any

from .. import _core
from .._docstrings import explain_functions
from .._hooks import attribute_text
from .._nesting import leaves, nested_like, step_results
from ..attribute import AttrScope
from ..base import CheckError, _as_list
from ..name import NameManager
from ..ndarray import control_flow as _on_arrays
from . import op
from .creation import Group, var
from .symbol import Symbol

__all__ = ["cond", "foreach", "while_loop"]


def _position(handles: Sequence[_core.Symbol], wanted: _core.Symbol) -> int | None:
    return next((i for i, handle in enumerate(handles) if handle.same_as(wanted)), None)


class _Trace:
    """A subgraph under construction. What is made from now on belongs to it."""

    def __init__(self, name: str, arguments: list[Symbol]) -> None:
        self.name = f"{name}{AttrScope._subgraph_names[name]}"
        AttrScope._subgraph_names[name] += 1
        self.start = _core.Symbol.next_serial()
        self.parameters = [var(f"{self.name}_input{i}") for i in range(len(arguments))]
        self.sources: list[_core.Symbol] = []

    def finish(self, outputs: list[Symbol]) -> _core.Symbol:
        """Return the graph. ``sources`` then holds what each of its inputs stands for."""
        # 1.9.1 cannot run a subgraph whose outputs repeat, or are its inputs.
        copies = [op.identity(x, name=f"{self.name}_output{i}") for i, x in enumerate(outputs)]
        graph, self.sources = Group(copies).handle.cut(self.start)
        return graph

    def parameter_places(self, role: str) -> list[int]:
        places = [_position(self.sources, parameter.handle) for parameter in self.parameters]
        if None in places:
            raise CheckError(f"the body must use each of its {role}, but not {places.index(None)}")
        return [place for place in places if place is not None]

    def link(self, inputs: list[_core.Symbol]) -> list[int]:
        """Where each source is among ``inputs``, which start with the arguments, and grow."""
        own = [parameter.handle for parameter in self.parameters]
        places = []
        for source in self.sources:
            place = _position(own, source)
            if place is None:
                outer = inputs[len(own) :]
                if _position(outer, source) is None:
                    inputs.append(source)
                place = len(own) + (_position(inputs[len(own) :], source) or 0)
            places.append(place)
        return places


def _node(
    operator: str, inputs: list[_core.Symbol], graphs: list[_core.Symbol], **attributes: Any
) -> list[Symbol]:
    attributes["num_args"] = len(inputs) + len(graphs)
    attributes.setdefault("num_outputs", graphs[-1].output_count())
    texts = AttrScope._current.value.get({k: attribute_text(v) for k, v in attributes.items()})
    name = NameManager._current.value.get(None, operator)
    definition = _core.find_operator(operator)
    return list(Symbol(_core.Symbol.compose(definition, name, texts, inputs, {}, graphs)))


def _step(returned: Any, state_count: int) -> tuple[Any, Any, list[Symbol], list[Symbol]]:
    outputs, states = step_results(returned)
    flat_states = leaves(states, Symbol, "the new states")
    if len(flat_states) != state_count:
        raise CheckError(f"the body takes {state_count} states, but returns {len(flat_states)}")
    return outputs, states, leaves(outputs, Symbol, "the outputs"), flat_states


def foreach(
    body: Callable[[Any, Any], Any], data: Any, init_states: Any, name: str = "foreach"
) -> tuple[Any, Any]:
    """Run ``outputs, states = body(slices, states)`` for each place on the first axis of ``data``.

    Return the stacked outputs and the last states. Any of these may be nested lists of symbols.
    """
    sequences, first = leaves(data, Symbol, "data"), leaves(init_states, Symbol, "init_states")
    trace = _Trace(name, sequences + first)
    parameters = iter(trace.parameters)
    returned = body(nested_like(data, parameters), nested_like(init_states, parameters))
    outputs, states, stacked, carried = _step(returned, len(first))
    graph = trace.finish(stacked + carried)
    places = trace.parameter_places("data and states")
    others = [i for i in range(len(trace.sources)) if i not in places]
    results = iter(
        _node(
            "_foreach",
            [x.handle for x in sequences + first] + [trace.sources[i] for i in others],
            [graph],
            num_out_data=len(stacked),
            in_data_locs=places[: len(sequences)],
            in_state_locs=places[len(sequences) :],
            remain_locs=others,
        )
    )
    return nested_like(outputs, results), nested_like(states, results)


def while_loop(
    cond: Callable[..., Any],
    func: Callable[..., Any],
    loop_vars: Any,
    max_iterations: int | None = None,
    name: str = "while_loop",
) -> tuple[Any, Any]:
    """Run ``outputs, loop_vars = func(*loop_vars)`` for as long as ``cond(*loop_vars)`` holds.

    Return the outputs, stacked and padded with zeros to ``max_iterations``, and the last
    ``loop_vars``.
    """
    if max_iterations is None:
        raise CheckError("while_loop needs max_iterations")
    first = leaves(loop_vars, Symbol, "loop_vars")
    if not first:
        raise CheckError("loop_vars must hold at least one symbol")
    test = _Trace(f"{name}_cond", first)
    answer = cond(*_as_list(nested_like(loop_vars, test.parameters)))
    test_graph = test.finish(leaves(answer, Symbol, "the condition"))
    step = _Trace(f"{name}_func", first)
    returned = func(*_as_list(nested_like(loop_vars, step.parameters)))
    outputs, _, stacked, carried = _step(returned, len(first))
    step_graph = step.finish(stacked + carried)
    inputs = [x.handle for x in first]
    results = iter(
        _node(
            "_while_loop",
            inputs,
            [test_graph, step_graph],
            max_iterations=int(max_iterations),
            num_out_data=len(stacked),
            cond_input_locs=test.link(inputs),
            func_input_locs=step.link(inputs),
            func_var_locs=step.parameter_places("loop_vars"),
        )
    )
    return nested_like(outputs, results), nested_like(loop_vars, results)


def cond(
    pred: Symbol, then_func: Callable[[], Any], else_func: Callable[[], Any], name: str = "cond"
) -> Any:
    """Run only the graph of ``then_func`` if ``pred`` is not zero, else only that of the other."""
    inputs: list[_core.Symbol] = []
    graphs, places, returned = [], [], []
    for part, function in (("pred", lambda: pred), ("then", then_func), ("else", else_func)):
        trace = _Trace(f"{name}_{part}", [])
        returned.append(function())
        graphs.append(trace.finish(leaves(returned[-1], Symbol, f"the results of {part}")))
        places.append(trace.link(inputs))
    if graphs[1].output_count() != graphs[2].output_count():
        raise CheckError("then_func and else_func must return equally many symbols")
    attributes = dict(
        zip(("cond_input_locs", "then_input_locs", "else_input_locs"), places, strict=True)
    )
    return nested_like(returned[1], _node("_cond", inputs, graphs, **attributes))


explain_functions(globals(), _on_arrays)
