"""A symbol as the list of steps that inference takes."""

import ast
import json
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from . import _core
from .symbol import load_json
from .symbol.symbol import Symbol

# Their label only steers the gradient.
LOSS_LAYERS = {
    "SoftmaxOutput",
    "SVMOutput",
    "LinearRegressionOutput",
    "LogisticRegressionOutput",
    "MAERegressionOutput",
}


@dataclass(frozen=True)
class Step:
    """One operator. Its inputs and outputs are entries: the numbers of arrays in the graph."""

    position: int
    name: str
    operator: str
    # With the defaults filled in.
    attributes: dict[str, Any]
    # The same, as a symbol spells them.
    texts: dict[str, str]
    inputs: list[int]
    outputs: list[int]
    is_procedure: bool


def _parsed(text: str) -> Any:
    try:
        return float(text) if text.lstrip("-") in ("inf", "nan") else ast.literal_eval(text)
    except (ValueError, SyntaxError):
        return text


class Steps:
    """Leaves out what only the labels of loss layers need."""

    def __init__(self, symbol: Symbol, numpy_shape: bool) -> None:
        nodes = _core.Lowerer(symbol.handle, False).nodes()
        numpy_shape = numpy_shape or any((node[1] or "").startswith("_np") for node in nodes)
        self.numpy_shape, self._symbol = numpy_shape, symbol
        self.lowerer = _core.Lowerer(symbol.handle, numpy_shape)
        self.outputs = self.lowerer.outputs()
        self.steps: list[Step] = []
        # The name of each entry that is a variable.
        self.variables: dict[int, str] = {}
        needed = set(self.outputs)
        for position in reversed(range(len(nodes))):
            name, operator, texts, ports, outputs, is_procedure = nodes[position]
            if needed.isdisjoint(outputs):
                continue
            if operator is None:
                self.variables = {outputs[0]: name} | self.variables
                continue
            inputs = ports[:1] if operator in LOSS_LAYERS else ports
            needed.update(inputs)
            attributes = {key: _parsed(text) for key, text in texts.items()}
            self.steps.append(
                Step(position, name, operator, attributes, texts, inputs, outputs, is_procedure)
            )
        self.steps.reverse()

    def inputs(self, parameters: Collection[str]) -> list[str]:
        """The variables that must be given, in the order of ``list_inputs``."""
        return [name for name in dict.fromkeys(self.variables.values()) if name not in parameters]

    def subgraphs(self, step: Step) -> list[Symbol]:
        """The bodies of a control-flow operator."""
        graphs = json.loads(self._symbol.tojson(False))["nodes"][step.position]["subgraphs"]
        return [load_json(json.dumps(graph)) for graph in graphs]

    def shapes(self, given: Mapping[str, Sequence[int]]) -> list[tuple[int, ...] | None]:
        """The shape of each entry, or None where any of it is unknown."""
        names = set(self.variables.values())
        found = self.lowerer.shapes({name: given[name] for name in given if name in names})
        return [None if shape is None or -1 in shape else tuple(shape) for shape in found]
