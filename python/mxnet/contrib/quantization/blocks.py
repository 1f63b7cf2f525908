"""Quantizing a Gluon network."""

import re
import warnings
from collections.abc import Sequence
from itertools import chain, islice
from typing import Any

from ... import autograd, symbol
from ... import ndarray as nd
from ..._docstrings import shares_arguments
from ...context import Context, cpu
from ...gluon import HybridBlock, SymbolBlock
from ...io import DataBatch
from ...ndarray import NDArray
from ...symbol import Symbol
from ...util import is_np_array
from .calibration import arrays_of, as_input, batch_count, batches_of
from .models import ARGUMENTS, BACKEND, Names, as_set, quantize_and_calibrate

_BLOCK_ARGUMENTS = f"""{ARGUMENTS}\
    network: A HybridBlock that has its parameters.
    exclude_layers: The layers that stay float32, by their names in the symbol, such as "conv0_fwd".
    exclude_layers_match: Regular expressions. A layer stays float32 if one is found in its name.
    exclude_operators: The operators that stay float32, such as "FullyConnected".
    data_shapes: A DataDesc for each input. It is needed without ``calib_data``, and where a
        loader's batch holds several inputs.
"""


def _example(network: HybridBlock, first: Any, data_shapes: Any, ctx: Context) -> list[NDArray]:
    if first is None:
        if not data_shapes:
            raise ValueError("give calib_data or data_shapes, so that the network can be traced")
        return [nd.zeros(each[1], ctx, getattr(each, "dtype", None)) for each in data_shapes]
    arrays = arrays_of(first)
    if data_shapes:
        arrays = arrays[: len(data_shapes)]
    elif not isinstance(first, DataBatch):
        arrays = arrays[: len(network._cached_graph[0]) if network._cached_graph else 1]
    return [as_input(array, ctx) for array in arrays]


def _traced(network: HybridBlock, example: Sequence[Any]) -> tuple[list[str], Symbol, Any]:
    """The names of the inputs, the graph, and the parameters."""
    if is_np_array() or network._has_own_forward:
        example = [array.as_np_ndarray() for array in example]
    with autograd.pause():
        if graphs := network._graphs_for(example):
            graphs.find(network, example)
        else:
            if any(p._data is None for p in network.collect_params().values()):
                network(*example)
            network._get_graph(*example)
    inputs, output, parameters = network._exported_graph()
    values = {name: parameter._reduce() for name, parameter in parameters.items()}
    return [x.name for x in inputs], Symbol(output.handle), values


def _matching(graph: Symbol, patterns: Names) -> set[str]:
    layers = {node.name for node in graph.get_internals()} - set(graph.list_inputs())
    found = set()
    for pattern in as_set(patterns):
        # Scripts give one list for many networks, so this is no error.
        if not (matched := {name for name in layers if re.search(pattern, name)}):
            warnings.warn(f"no layer matches {pattern!r} in exclude_layers_match", stacklevel=3)
        found |= matched
    return found


@shares_arguments(_BLOCK_ARGUMENTS)
def quantize_net_v2(
    network: HybridBlock,
    quantized_dtype: str = "auto",
    quantize_mode: str = "full",
    quantize_granularity: str = "tensor-wise",
    exclude_layers: Names = None,
    exclude_layers_match: Names = None,
    exclude_operators: Names = None,
    calib_data: Any = None,
    data_shapes: Any = None,
    calib_mode: str | None = "none",
    num_calib_examples: int | None = None,
    ctx: Context | None = None,
    LayerOutputCollector: Any = None,
    logger: Any = None,
) -> SymbolBlock:
    """Return the INT8 form of a network, on ``ctx``. The network itself is not changed.

    Example:
        >>> net = mx.gluon.nn.Dense(4, in_units=16)
        >>> net.initialize()
        >>> batches = [mx.nd.random.uniform(shape=(8, 16))]
        >>> small = mx.contrib.quantization.quantize_net_v2(
        ...     net, calib_data=batches, calib_mode="naive"
        ... )
        >>> small(batches[0]).shape
        (8, 4)
    """
    if not isinstance(network, HybridBlock):
        raise TypeError(f"network must be a HybridBlock, not {type(network).__name__}")
    ctx = ctx or cpu()
    rest = batches_of(() if calib_data is None else calib_data)
    first = list(islice(rest, 1))
    if calib_data is not None and not (first and len(arrays_of(first[0])[0])):
        raise ValueError("cannot calibrate: calib_data is empty")
    held = (p.list_ctx()[0] for p in network.collect_params().values() if p._data is not None)
    example = _example(network, next(iter(first), None), data_shapes, next(held, ctx))
    inputs, graph, values = _traced(network, example)
    states = {name: values.pop(name) for name in graph.list_auxiliary_states()}
    fused = graph.get_backend_symbol(BACKEND)
    qsym, arguments, states = quantize_and_calibrate(
        (fused, values, states),
        inputs,
        (),
        ctx,
        as_set(exclude_layers) | _matching(symbol.Group([graph, fused]), exclude_layers_match),
        exclude_operators,
        calib_mode or "none",
        None if calib_data is None else chain(first, rest),
        batch_count(calib_data),
        num_calib_examples,
        quantized_dtype,
        quantize_mode,
        quantize_granularity,
        LayerOutputCollector,
        logger,
    )
    result = SymbolBlock(qsym.get_backend_symbol(BACKEND), [symbol.var(name) for name in inputs])
    result.collect_params().setattr("grad_req", "null")
    result.collect_params().load_dict(
        arguments | states, ctx, cast_dtype=True, dtype_source="saved"
    )
    return result


@shares_arguments(_BLOCK_ARGUMENTS)
def quantize_net(
    network: HybridBlock,
    quantized_dtype: str = "auto",
    quantize_mode: str = "full",
    exclude_layers: Names = None,
    exclude_layers_match: Names = None,
    exclude_operators: Names = None,
    calib_data: Any = None,
    data_shapes: Any = None,
    calib_mode: str | None = "none",
    num_calib_examples: int | None = None,
    ctx: Context | None = None,
    logger: Any = None,
) -> SymbolBlock:
    """``quantize_net_v2`` without the choices of granularity and collector."""
    return quantize_net_v2(
        network,
        quantized_dtype,
        quantize_mode,
        "tensor-wise",
        exclude_layers,
        exclude_layers_match,
        exclude_operators,
        calib_data,
        data_shapes,
        calib_mode,
        num_calib_examples,
        ctx,
        logger=logger,
    )
