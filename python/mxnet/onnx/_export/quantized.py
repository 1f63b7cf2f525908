"""A calibrated INT8 symbol as ONNX has it: ordinary layers between Q and DQ nodes."""

import json
from dataclasses import dataclass
from typing import Any

import numpy as np

from ...symbol import Group, var
from ...symbol.register import compose
from ...symbol.symbol import Symbol
from .._support import refusal

Array = np.ndarray[Any, Any]
Node = dict[str, Any]

_PREFIX = "_contrib_quantized_"
_PLAIN = {
    "act": "Activation",
    "batch_norm": "BatchNorm",
    "concat": "Concat",
    "conv": "Convolution",
    "elemwise_add": "elemwise_add",
    "elemwise_mul": "elemwise_mul",
    "embedding": "Embedding",
    "flatten": "Flatten",
    "fully_connected": "FullyConnected",
    "pooling": "Pooling",
}
_CONVERSIONS = ("_contrib_quantize_v2", "_contrib_requantize", "_contrib_dequantize")
_SETTINGS = ("min_calib_range", "max_calib_range", "enable_float_output")
_LEVELS = {"int8": 127.5, "uint8": 255.5}


def _is_set(node: Node, flag: str, default: bool = False) -> bool:
    return node.get("attrs", {}).get(flag, str(default)).lower() in ("true", "1")


def _is_quantized(node: Node) -> bool:
    return node["op"] in _CONVERSIONS or node["op"].startswith((_PREFIX, "_sg_mkldnn_"))


@dataclass(frozen=True)
class _Real:
    symbol: Symbol
    # Of its range, if it has been rounded within one.
    magnitude: float | None = None


class _Conversion:
    def __init__(self, symbol: Symbol, arrays: dict[str, Any]) -> None:
        self._graph = json.loads(symbol.tojson(remove_amp_cast=False))
        self._nodes: list[Node] = self._graph["nodes"]
        self._internals = symbol.get_internals()
        self._dtypes = self._internals.infer_type_partial()[1]
        self._entries: list[list[_Real]] = []
        self.arrays = dict(arrays)

    def run(self) -> Symbol:
        for node, first in zip(self._nodes, self._graph["node_row_ptr"], strict=False):
            inputs = [
                self._entries[i][k] for i, k, _ in node["inputs"] if k < len(self._entries[i])
            ]
            if node["op"] == "null":
                results = [_Real(self._internals[first])]
            elif _is_quantized(node):
                results = [self._quantized(node, np.dtype(self._dtypes[first]).name)]
            elif len(inputs) < len(node["inputs"]) or "subgraphs" in node:
                raise refusal("exported", [(node["op"], node["name"], "it has no Q/DQ form")])
            else:
                results = list(map(_Real, self._apply(node["op"], node, inputs)))
            self._entries.append(results)
        if any(k >= len(self._entries[i]) for i, k, _ in self._graph["heads"]):
            raise refusal("exported", [("the outputs", "", "a range has no Q/DQ form")])
        return Group([self._entries[i][k].symbol for i, k, _ in self._graph["heads"]])

    @staticmethod
    def _apply(operator: str, node: Node, inputs: list[_Real]) -> Symbol:
        settings = {k: v for k, v in node.get("attrs", {}).items() if k not in _SETTINGS}
        return compose(operator, "", *(x.symbol for x in inputs), name=node["name"], **settings)

    def _values(self, x: _Real) -> Array:
        if x.symbol.name not in self.arrays:
            raise refusal("exported", [("a quantized layer", x.symbol.name, "it is no parameter")])
        array = self.arrays[x.symbol.name]
        return array if isinstance(array, np.ndarray) else array.asnumpy()

    def _stored(self, name: str, values: Array) -> Symbol:
        self.arrays[name] = values
        return var(name)

    def _dequantized(self, name: str, integers: Symbol, steps: Any) -> Symbol:
        scale = self._stored(f"{name}_scale", np.array(steps, np.float32).reshape(-1))
        return compose("_onnx_dequantize", "", integers, scale, name=f"{name}_dequantize")

    def _rounded(self, name: str, x: Symbol, magnitude: float, dtype: str) -> _Real:
        step = float(np.float32(float(np.float32(magnitude or 1)) / _LEVELS[dtype]))
        integers = compose(
            "_onnx_quantize", "", x, name=f"{name}_quantize", scale=step, dtype=dtype
        )
        return _Real(self._dequantized(f"{name}_{len(self._entries)}", integers, step), magnitude)

    def _operands(self, node: Node) -> list[_Real]:
        """Without their ranges. An 8-bit parameter is followed, later on, by those of its own."""
        operands = []
        for index, output, _ in node["inputs"]:
            name = self._nodes[index]["name"]
            is_variable = self._nodes[index]["op"] == "null"
            if output >= len(self._entries[index]) or name.endswith(
                ("_quantize_min", "_quantize_max")
            ):
                continue
            x = self._entries[index][output]
            if is_variable and f"{name}_max" in self.arrays:
                top = max(
                    abs(self._values(_Real(var(name + end))).item()) for end in ("_min", "_max")
                )
                step = (top or 1) / _LEVELS[self._values(x).dtype.name]
                x = _Real(self._dequantized(name, x.symbol, step), top)
            operands.append(x)
        return operands

    def _quantized(self, node: Node, dtype: str) -> _Real:
        operator, name, settings = node["op"], node["name"], node.get("attrs", {})
        operands = self._operands(node)
        if operator in _CONVERSIONS:
            y = operands[0].symbol
        elif "subgraphs" in node:
            y = self._fused(node, operands)
        else:
            y = self._apply(_PLAIN[operator.removeprefix(_PREFIX)], node, operands)
        if dtype not in _LEVELS:
            return _Real(y)
        magnitudes = [x.magnitude for x in operands if x.magnitude is not None]
        if "max_calib_range" in settings:
            magnitudes = [abs(float(settings[end])) for end in _SETTINGS[:2]]
        elif operator in _CONVERSIONS or operator.endswith("batch_norm") or not magnitudes:
            raise refusal("exported", [(operator, name, "its range has not been calibrated")])
        return self._rounded(name, y, max(magnitudes), dtype)

    def _fused(self, node: Node, operands: list[_Real]) -> Symbol:
        """The layers of its subgraph. Each reads the one before it, and then the next operands."""
        layers = [each for each in node["subgraphs"][0]["nodes"] if each["op"] != "null"]
        product, rest = layers[0], layers[1:]
        count = len(product["inputs"])
        own, others = operands[:count], operands[count:]
        is_convolution = product["op"] == "Convolution"
        if _is_set(node, "quantized") and (
            is_convolution or _is_set(node, "channel_wise_quantize")
        ):
            norm = rest.pop(0) if _is_set(node, "with_bn") else None
            own = [own[0], *self._by_channel(node["name"], own[1:], norm, others[:4])]
            others = others[4:] if norm else others
            product = product | {"attrs": product["attrs"] | {"no_bias": "False"}}
        y = self._apply(product["op"], product, own)
        for layer in rest:
            more = [others.pop(0) for _ in layer["inputs"][1:]]
            y = self._apply(layer["op"], layer, [_Real(y), *more])
        return y

    def _by_channel(
        self, name: str, given: list[_Real], norm: Node | None, statistics: list[_Real]
    ) -> list[_Real]:
        """The 8-bit weight and the bias, with a batch norm folded in."""
        weight, name = self._values(given[0]), f"{name}_{len(self._entries)}"
        bias = self._values(given[1]).ravel() if given[1:] else np.zeros(len(weight), np.float32)
        top = abs(weight).reshape(len(weight), -1).max(1)
        steps = np.where(top == 0, 1, top) / np.float32(127)
        integers = np.rint(weight.T / steps)
        if norm:
            gamma, beta, mean, variance = map(self._values, statistics)
            factor = 1 / np.sqrt(variance + float(norm.get("attrs", {}).get("eps", 1e-3)))
            factor = factor if _is_set(norm, "fix_gamma", True) else factor * gamma
            # A scale must be positive.
            integers, steps = (
                integers * np.sign(factor),
                steps * np.where(factor == 0, 1, abs(factor)),
            )
            bias = (bias - mean) * factor + beta
        stored = self._stored(f"{name}_weight", np.ascontiguousarray(integers.T, np.int8))
        return [
            _Real(self._dequantized(f"{name}_weight", stored, steps)),
            _Real(self._stored(f"{name}_bias", bias.astype(np.float32))),
        ]


def in_qdq_form(symbol: Symbol, arrays: dict[str, Any]) -> tuple[Symbol, dict[str, Any]]:
    """A symbol without quantized layers is returned as it is."""
    if not any(map(_is_quantized, json.loads(symbol.tojson())["nodes"])):
        return symbol, arrays
    conversion = _Conversion(symbol, arrays)
    return conversion.run(), conversion.arrays
