"""SymbolBlock: a block made from a graph that exists already."""

from __future__ import annotations

import json
import os
from collections.abc import Sequence
from typing import Any

import numpy as np

from ... import ndarray as nd
from ... import symbol
from ..._docstrings import shares_arguments
from ..._dtypes import DTYPE_BY_FLAG, as_dtype
from ..._tracing import state
from ..._typing import DType, FileName
from ...base import CheckError, _as_list
from ...context import takes_device
from ...symbol import Symbol, old_pooling
from ..parameter import ParameterDict
from ..parameter.collection import named_arrays
from ..parameter.single import Contexts
from ..utils import _brief_print_list
from .hybrid import HybridBlock
from .nesting import _flatten, _regroup

_ROW_SPARSE = "1"


def _variable_dtypes(output: Symbol, inputs: list[Symbol]) -> dict[str, Any]:
    """The dtype that each variable declares, or else that the declared ones imply."""
    names = output.list_arguments() + output.list_auxiliary_states()
    attributes = output.attr_dict()
    flags = {variable.name: variable.attr("__dtype__") for variable in inputs}
    flags = {n: flags.get(n) or attributes.get(n, {}).get("__dtype__") for n in names}
    dtypes = {name: DTYPE_BY_FLAG[int(flag)] for name, flag in flags.items() if flag}
    if dtypes and set(names) - {variable.name for variable in inputs} - set(dtypes):
        arguments, _, auxiliary = output.infer_type_partial(**dtypes)
        dtypes = dict(zip(names, arguments + auxiliary, strict=True))
    return dtypes


def _batch_norm_inputs(output: Symbol) -> set[str]:
    nodes = json.loads(output.tojson())["nodes"]
    norms = (node for node in nodes if "BatchNorm" in node["op"])
    return {nodes[entry[0]]["name"] for node in norms for entry in node["inputs"][1:]}


class SymbolBlock(HybridBlock):
    """A block made from a graph. The variables that are not inputs become its parameters.

    Args:
        outputs: The Symbol to compute, or a list of them.
        inputs: The variable, or list of variables, that a call's arguments stand for.
        params: Parameters to use for the variables of the same names.
    """

    def __init__(self, outputs: Any, inputs: Any, params: ParameterDict | None = None) -> None:
        super().__init__()
        self._prefix, self._params = "", ParameterDict("", params)
        variables, _ = _flatten(inputs, "inputs")
        self._in_format = _flatten(inputs if isinstance(inputs, list | tuple) else variables, "")[1]
        for variable in variables:
            if len(variable.get_internals().list_outputs()) > 1:
                raise AssertionError(f"the input {variable.name!r} is computed, not a variable")
        if isinstance(outputs, list | tuple) and len(outputs) == 1:
            outputs = outputs[0]
        heads, self._out_format = _flatten(outputs, "outputs")
        self._cached_graph = variables, symbol.Group(heads)
        self._declare_parameters(*self._cached_graph)

    def _declare_parameters(self, inputs: list[Symbol], output: Symbol) -> None:
        dtypes = _variable_dtypes(output, inputs)
        for name, attributes in output.attr_dict().items():
            if attributes.get("__storage_type__") == _ROW_SPARSE:
                raise AssertionError(f"a SymbolBlock cannot have the row_sparse variable {name!r}")
        requests = dict.fromkeys(output.list_arguments(), "write")
        requests |= dict.fromkeys(output.list_auxiliary_states(), "null")
        for variable in inputs:
            requests.pop(variable.name, None)
        for name, request in requests.items():
            if self._params._get_impl(name) is None:
                dtype = dtypes.get(name) or np.float32
                self._params.get(name, grad_req=request, dtype=dtype, allow_deferred_init=True)
        # Without what they share, the names do not depend on how many models were made before.
        common = os.path.commonprefix(list(requests))  # noqa: RUF071 (these are not paths)
        self._reg_params = {name.removeprefix(common): p for name, p in self._params.items()}

    @staticmethod
    @shares_arguments(ParameterDict.load)
    @takes_device
    def imports(
        symbol_file: FileName,
        input_names: str | Sequence[str],
        param_file: FileName | None = None,
        ctx: Contexts = None,
        allow_missing: bool = False,
        ignore_extra: bool = False,
    ) -> SymbolBlock:
        """Load an exported model or a checkpoint. Parameters take the dtypes they were saved in.

        Args:
            symbol_file: The graph, a ``-symbol.json`` file.
            input_names: The names of the inputs, in the order of a call's arguments. An exported
                block has "data", or "data0", "data1" and so on.
            param_file: The weights, a ``.params`` file. Without one, call ``initialize``.

        Example:
            >>> net = mx.gluon.nn.Dense(3)
            >>> net.initialize()
            >>> net.hybridize()
            >>> _ = net(mx.nd.ones((1, 5)))
            >>> graph, weights = net.export("model")
            >>> mx.gluon.SymbolBlock.imports(graph, "data", weights)(mx.nd.ones((8, 5))).shape
            (8, 3)
        """
        graph = symbol.load(symbol_file)
        names, variables = _as_list(input_names), graph.list_inputs()
        block = SymbolBlock(graph, [symbol.var(name) for name in names])
        if param_file is None:
            return block
        arrays = named_arrays(nd.load(param_file), param_file)
        unsaved = [name for name in variables if name not in arrays and name not in names]
        if unsaved and not allow_missing and (unknown := set(names) - set(variables)):
            raise CheckError(
                f"{symbol_file} has no input {_brief_print_list(sorted(unknown))}. Its variables "
                f"that have no saved value are {_brief_print_list(unsaved)}."
            )
        options: dict[str, Any] = {"cast_dtype": True, "dtype_source": "saved"}
        block.params.load_dict(arrays, ctx, allow_missing, ignore_extra, "", param_file, **options)
        return block

    def __repr__(self) -> str:
        inputs, output = self._cached_graph
        counts = f"{len(inputs)} -> {len(output.list_outputs())}"
        return f"{type(self).__name__}(\n  {output} : {counts}\n)"

    def _clear_cached_op(self) -> None:
        self._cached_op = None

    def _build_cache(self, *args: Any) -> Any:
        inputs, output = self._cached_graph
        arrays = zip(inputs, self._flat_arguments(args), strict=True)
        shapes = {name: p.shape for name, p in self.params.items() if p._data is not None}
        old_pooling.settle(output, shapes | {variable.name: x.shape for variable, x in arrays})
        return super()._build_cache(*args)

    def _substitute(self, replacements: dict[str, Symbol]) -> Symbol:
        output = self._cached_graph[1]
        used = output.list_inputs()
        return output(**{name: new for name, new in replacements.items() if name in used})

    def _trace(self, *args: Any) -> Any:
        names = [variable.name for variable in self._cached_graph[0]]
        output = self._substitute(dict(zip(names, self._flat_arguments(args), strict=True)))
        outputs = _flatten(output, "outputs")[0]
        if state.trace is not None:
            outputs = [head.as_np_ndarray() for head in outputs]
        return _regroup(outputs, self._out_format)

    @shares_arguments(HybridBlock.forward)
    def forward(self, x: Any, *args: Any) -> Any:
        """Run the graph on arrays, or return a copy of it that takes the given symbols."""
        if state.trace is not None:
            return state.trace.run_layer(self, (x, *args))
        if isinstance(self._first_tensor((x, *args)), Symbol):
            return self._trace(x, *args)
        return self._call_cached_op(x, *args)

    def cast(self, dtype: DType) -> None:
        self._clear_cached_op()
        inputs, output = self._cached_graph
        # Batch normalization keeps float32 parameters beside float16 data.
        wide = _batch_norm_inputs(output) if as_dtype(dtype) == np.float16 else set()
        for name, parameter in self.params.items():
            parameter.cast(np.float32 if name in wide else dtype)
        variables = {name: parameter.var() for name, parameter in self.params.items()}
        self._cached_graph = inputs, self._substitute(variables)
