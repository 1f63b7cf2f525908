"""Mixed precision for one model, as casts in its graph."""

from __future__ import annotations

import json
from collections.abc import Iterable, Mapping
from typing import Any

from ... import symbol
from ..._docstrings import shares_arguments
from ..._dtypes import dtype_flag, dtype_name
from ..._typing import DType
from ...context import Context, current_context, takes_device
from ...gluon import HybridBlock, SymbolBlock
from ...module import BucketingModule
from ...ndarray import NDArray
from ...symbol import Symbol
from .policy import Condition, Policy, warn_if_slower

Names = Iterable[str] | None
Arrays = Mapping[str, NDArray]


def _with_casts(sym: Symbol, policy: Policy, excluded: Names, storable: set[str]) -> Symbol:
    """Of the variables in `storable`, those that only half operators read become half."""
    graph = json.loads(sym.tojson(remove_amp_cast=False))
    old, skipped = graph["nodes"], set(excluded or ())
    if unknown := skipped - {node["name"] for node in old}:
        raise ValueError(f"excluded_sym_names has {sorted(unknown)}, which are not in the symbol")
    half = [
        node["name"] not in skipped and policy.applies(node["op"], node.get("attrs", {}))
        for node in old
    ]
    read_in_full = {head[0] for head in graph["heads"]} | {
        entry[0] for i, node in enumerate(old) if not half[i] for entry in node["inputs"]
    }
    nodes: list[Any] = []
    moved: list[int] = []
    casts: dict[tuple[int, int, str], list[int]] = {}

    def read(entry: list[int], in_half: bool) -> list[int]:
        source, output = moved[entry[0]], entry[1]
        if half[entry[0]] == in_half:
            return [source, output, 0]
        dtype = policy.dtype if in_half else "float32"
        if (source, output, dtype) not in casts:
            casts[source, output, dtype] = [len(nodes), 0, 0]
            name = f"{nodes[source]['name']}_{output}_amp_cast"
            cast = {"op": "amp_cast", "name": name, "attrs": {"dtype": dtype}}
            nodes.append(cast | {"inputs": [[source, output, 0]]})
        return casts[source, output, dtype]

    for i, node in enumerate(old):
        if node["op"] == "null" and node["name"] in storable and i not in read_in_full:
            node.setdefault("attrs", {})["__dtype__"] = str(dtype_flag(policy.dtype))
        node["inputs"] = [read(entry, half[i]) for entry in node["inputs"]]
        moved.append(len(nodes))
        nodes.append(node)
    graph["heads"] = [read(head, False) for head in graph["heads"]]
    graph.pop("node_row_ptr", None)
    graph |= {"nodes": nodes, "arg_nodes": [moved[i] for i in graph["arg_nodes"]]}
    return symbol.load_json(json.dumps(graph))


def convert_symbol(
    sym: Symbol,
    target_dtype: DType = "float16",
    target_dtype_ops: Names = None,
    fp32_ops: Names = None,
    conditional_fp32_ops: Iterable[Condition] | None = None,
    excluded_sym_names: Names = None,
    data_names: Names = None,
    cast_optional_params: bool = False,
) -> Symbol:
    """Return a symbol whose products are in a half type. Its outputs stay float32.

    Save the result with ``remove_amp_cast=False``.

    Args:
        sym: The graph.
        target_dtype: "float16" or "bfloat16".
        target_dtype_ops: The operators to compute in that type, in place of ``list_lp16_ops``.
        fp32_ops: Operators that stay in float32.
        conditional_fp32_ops: Triples of (operator, attribute, values). A node whose attribute has
            one of the values stays in float32.
        excluded_sym_names: The names of nodes that stay in float32.
        data_names: The inputs, which ``cast_optional_params`` leaves alone.
        cast_optional_params: Store in the half type each parameter that only such products read.
    """
    if not isinstance(sym, Symbol):
        raise TypeError(f"sym must be a Symbol, not {type(sym).__name__}")
    policy = Policy(target_dtype, target_dtype_ops, fp32_ops, conditional_fp32_ops)
    storable = set(sym.list_arguments()) - set(data_names or ()) if cast_optional_params else set()
    return _with_casts(sym, policy, excluded_sym_names, storable)


@shares_arguments(convert_symbol)
def convert_model(
    sym: Symbol,
    arg_params: Arrays,
    aux_params: Arrays,
    target_dtype: DType = "float16",
    target_dtype_ops: Names = None,
    fp32_ops: Names = None,
    conditional_fp32_ops: Iterable[Condition] | None = None,
    excluded_sym_names: Names = None,
    cast_optional_params: bool = False,
) -> tuple[Symbol, dict[str, NDArray], dict[str, NDArray]]:
    """``convert_symbol`` for a checkpoint. Returns the symbol and both dicts of parameters.

    Args:
        arg_params: The weights, by name.
        aux_params: The auxiliary states, by name.
    """
    choices = target_dtype, target_dtype_ops, fp32_ops, conditional_fp32_ops, excluded_sym_names
    data_names = set(sym.list_arguments()) - set(arg_params)
    converted = convert_symbol(sym, *choices, data_names, cast_optional_params)
    attributes, flag = converted.attr_dict(), str(dtype_flag(target_dtype))
    arguments = {
        name: array.astype(target_dtype)
        if attributes.get(name, {}).get("__dtype__") == flag
        else array
        for name, array in arg_params.items()
    }
    return converted, arguments, dict(aux_params)


@shares_arguments(convert_symbol)
def convert_bucketing_module(
    bucketing_mod: BucketingModule,
    target_dtype: DType = "float16",
    target_dtype_ops: Names = None,
    fp32_ops: Names = None,
    conditional_fp32_ops: Iterable[Condition] | None = None,
    excluded_sym_names: Names = None,
    cast_optional_params: bool = False,
) -> BucketingModule:
    """``convert_model`` for every bucket of a module that has parameters. Bind the result.

    Args:
        bucketing_mod: The module.
    """
    old, choices = bucketing_mod, (target_dtype, target_dtype_ops, fp32_ops, conditional_fp32_ops)
    arguments, states = old.get_params()

    def converted(key: Any) -> tuple[Any, ...]:
        sym, *names = old._call_sym_gen(key)
        # A bucket need not have every node that is excluded.
        excluded = {node.name for node in sym.get_internals()} & set(excluded_sym_names or ())
        return *convert_model(
            sym, arguments, states, *choices, excluded, cast_optional_params
        ), names

    def sym_gen(key: Any) -> tuple[Any, ...]:
        sym, _, _, names = converted(key)
        return sym, *names

    settings = old._work_load_list, old._fixed_param_names, old._state_names, old._group2ctxs
    new = BucketingModule(sym_gen, old._default_bucket_key, old.logger, old._context, *settings)
    default, values = new._default, converted(old._default_bucket_key)[1:3]
    default._arg_params, default._aux_params = ({k: x.copy() for k, x in v.items()} for v in values)
    new.params_initialized = default.params_initialized = True
    return new


@shares_arguments(convert_symbol)
@takes_device
def convert_hybrid_block(
    block: HybridBlock,
    target_dtype: DType = "float16",
    target_dtype_ops: Names = None,
    fp32_ops: Names = None,
    conditional_fp32_ops: Iterable[Condition] | None = None,
    excluded_sym_names: Names = None,
    ctx: Context | None = None,
    cast_optional_params: bool = False,
) -> SymbolBlock:
    """``convert_symbol`` for a block that has been hybridized and run.

    Args:
        block: The block, which is left as it is.
        ctx: Where the result's copies of the parameters go. By default where the block has them.
    """
    if not isinstance(block, HybridBlock) or not (block._cached_graph or block._forward_graphs):
        raise ValueError(
            "block must be a HybridBlock that has been hybridized, and has run a batch"
        )
    inputs, output, parameters = block._exported_graph()
    place = [ctx] if ctx else next((p.list_ctx() for p in parameters.values()), [current_context()])
    choices = target_dtype, target_dtype_ops, fp32_ops, conditional_fp32_ops, excluded_sym_names
    values = {name: parameter._reduce() for name, parameter in parameters.items()}
    converted, values, _ = convert_model(output, values, {}, *choices, cast_optional_params)
    result = SymbolBlock(converted, [symbol.var(variable.name) for variable in inputs])
    result.collect_params().load_dict(values, place, cast_dtype=True, dtype_source="saved")
    if place[0].device_type != "gpu":
        warn_if_slower(dtype_name(target_dtype))
    return result
