"""Quantizing a symbol and its parameters."""

import logging
from collections.abc import Iterable, Sequence
from typing import Any

from ... import ndarray as nd
from ..._docstrings import shares_arguments
from ...context import Context, cpu
from ...io import DataIter
from ...ndarray import NDArray
from ...symbol import Symbol
from .calibration import Arrays, batch_count, batches_of, collect
from .collectors import HistogramCollector, MinMaxCollector

Names = str | Iterable[str] | None
Model = tuple[Symbol, dict[str, NDArray], dict[str, NDArray]]
BACKEND = "MKLDNN_QUANTIZE"
ARGUMENTS = """Args:
    sym: The float32 symbol.
    arg_params, aux_params: Its parameters, by name. They are not changed.
    data_names: The variables that ``calib_data`` gives.
    label_names: Those that inference does not read.
    ctx: Where calibration runs. The result suits every device.
    excluded_sym_names: The layers that stay float32.
    excluded_op_names: The operators that stay float32, such as "FullyConnected".
    calib_mode: How to find the range of each array. "naive" takes the extremes that are seen, and
        "entropy" cuts off outliers. With "none" the ranges are measured at each call, which is
        slower.
    calib_data: A DataIter, a DataLoader or a list of batches, like those that will be served.
    num_calib_examples: Stop at the batch that reaches so many examples.
    quantized_dtype: "int8", or "auto" for uint8 wherever nothing is negative. "uint8" is the same
        as "auto".
    quantize_mode: "full" quantizes every layer that has an 8-bit form. "smart" takes convolutions,
        dense layers and what lies between them.
    quantize_granularity: "tensor-wise" gives the weight of a fused dense layer one scale, and
        "channel-wise" one for each unit. A fused convolution always has one for each channel.
    LayerOutputCollector: For the mode "customize": an object whose ``collect(name, handle)`` is
        shown every array, and whose ``min_max_dict`` then has a (min, max) for each name.
    logger: Is told what was done.
"""


def as_set(names: Names) -> set[str]:
    return {names} if isinstance(names, str) else set(names or ())


def _expect(name: str, given: str, *choices: str) -> None:
    if given not in choices:
        raise ValueError(f"{name} must be one of {', '.join(choices)}, not {given!r}")


def _quantized_parameters(qsym: Symbol, parameters: Arrays) -> dict[str, NDArray]:
    names, found = qsym.list_arguments(), {}
    for name in names:
        if name in parameters:
            found[name] = parameters[name]
        elif (source := name.removesuffix("_quantize")) in parameters:
            integers, low, high = nd.contrib.quantize_v2(parameters[source].as_nd_ndarray())
            # The square of -128 overflows in 1.9.1's multiplication.
            found |= {name: nd.maximum(integers, -127), f"{name}_min": low, f"{name}_max": high}
    return found


def _start(
    sym: Symbol,
    offline: Iterable[str],
    layers: Names,
    operators: Names,
    calib_mode: str,
    dtype: str,
    mode: str,
    granularity: str,
    custom: Any,
) -> tuple[Symbol, Any]:
    """The symbol before calibration, and the collector for that."""
    if not isinstance(sym, Symbol):
        raise TypeError(f"sym must be a Symbol, not {type(sym).__name__}")
    _expect("calib_mode", calib_mode, "none", "naive", "entropy", "customize")
    _expect("quantized_dtype", dtype, "auto", "int8", "uint8")
    if calib_mode == "customize" and custom is None:
        raise ValueError("calib_mode='customize' needs a LayerOutputCollector")
    choices = as_set(layers), as_set(operators), set(offline), dtype, mode, granularity
    qsym = Symbol(sym.handle.quantized(*choices))
    if calib_mode in ("none", "customize"):
        return qsym, custom if calib_mode == "customize" else None
    kind = MinMaxCollector if calib_mode == "naive" else HistogramCollector
    return qsym, kind(qsym.handle.calibration_names())


@shares_arguments(ARGUMENTS)
def quantize_graph(
    sym: Symbol,
    arg_params: Arrays,
    aux_params: Arrays,
    ctx: Context | None = None,
    excluded_sym_names: Names = None,
    excluded_op_names: Names = None,
    calib_mode: str | None = "entropy",
    quantized_dtype: str = "int8",
    quantize_mode: str = "full",
    quantize_granularity: str = "tensor-wise",
    LayerOutputCollector: Any = None,
    logger: Any = None,
) -> tuple[Symbol, dict[str, NDArray], dict[str, NDArray], Any]:
    """Quantize a model, for a caller who runs the calibration. ``calib_graph`` finishes it.

    Returns:
        The symbol, both dicts of parameters, and a collector. Run the float32 model with
        ``executor.set_monitor_callback(collector.collect, monitor_all=True)``.
    """
    choices = calib_mode or "none", quantized_dtype, quantize_mode, quantize_granularity
    qsym, collector = _start(
        sym, arg_params, excluded_sym_names, excluded_op_names, *choices, LayerOutputCollector
    )
    return qsym, _quantized_parameters(qsym, arg_params), dict(aux_params), collector


@shares_arguments(ARGUMENTS)
def calib_graph(
    qsym: Symbol,
    arg_params: Arrays,
    aux_params: Arrays,
    collector: Any,
    calib_mode: str | None = "entropy",
    quantized_dtype: str = "int8",
    logger: Any = logging,
) -> Model:
    """Give a quantized symbol the ranges that a collector has found.

    Args:
        qsym, collector: From ``quantize_graph``.

    Returns:
        The symbol, and both dicts of parameters.
    """
    _expect("calib_mode", calib_mode or "none", "naive", "entropy", "customize")
    if calib_mode == "entropy" and not isinstance(collector, HistogramCollector):
        raise ValueError(
            "calib_mode='entropy' needs the collector that quantize_graph gives for it"
        )
    found = collector.ranges(quantized_dtype) if calib_mode == "entropy" else collector.min_max_dict
    names = qsym.handle.calibration_names()
    if missing := [name for name in names if name not in found]:
        raise ValueError(f"the collector has no threshold for {', '.join(map(repr, missing))}")
    ranges = {name: (float(found[name][0]), float(found[name][1])) for name in names}
    if logger:
        logger.info("Calibrated the ranges of %d arrays", len(ranges))
    calibrated = Symbol(qsym.handle.calibrated(ranges))
    return calibrated, _quantized_parameters(calibrated, arg_params), dict(aux_params)


def quantize_and_calibrate(
    model: tuple[Symbol, Arrays, Arrays],
    inputs: Sequence[str],
    labels: Sequence[str],
    ctx: Context,
    layers: Names,
    operators: Names,
    calib_mode: str,
    batches: Iterable[Any] | None,
    size: int | None,
    most_examples: int | None,
    dtype: str,
    mode: str,
    granularity: str,
    custom: Any,
    logger: Any,
) -> Model:
    sym, arguments, states = model
    if not isinstance(ctx, Context):
        raise ValueError(f"ctx must be one context, not {ctx!r}")
    choices = calib_mode, dtype, mode, granularity, custom
    # Checkpoints may hold a stale batch under an input's name.
    qsym, collector = _start(sym, set(arguments) - set(inputs), layers, operators, *choices)
    if collector is None:
        return qsym, _quantized_parameters(qsym, arguments), dict(states)
    if batches is None:
        raise ValueError(f"calib_mode={calib_mode!r} needs calib_data")
    parameters = {**arguments, **states}
    examples = collect(
        sym, parameters, inputs, labels, batches, size, most_examples, collector, ctx
    )
    if logger:
        logger.info("Collected statistics from %d examples", examples)
    return calib_graph(qsym, arguments, states, collector, calib_mode, dtype, logger)


@shares_arguments(ARGUMENTS)
def quantize_model(
    sym: Symbol,
    arg_params: Arrays,
    aux_params: Arrays,
    data_names: Sequence[str] = ("data",),
    label_names: Sequence[str] | None = ("softmax_label",),
    ctx: Context | None = None,
    excluded_sym_names: Names = None,
    excluded_op_names: Names = None,
    calib_mode: str | None = "entropy",
    calib_data: Any = None,
    num_calib_examples: int | None = None,
    quantized_dtype: str = "int8",
    quantize_mode: str = "smart",
    quantize_granularity: str = "tensor-wise",
    logger: Any = None,
) -> Model:
    """Quantize a model layer by layer. ``quantize_model_mkldnn`` is faster and more accurate.

    Returns:
        The symbol, and both dicts of parameters.
    """
    inputs = [data_names] if isinstance(data_names, str) else list(data_names)
    if isinstance(calib_data, DataIter):
        provided = [description[0] for description in getattr(calib_data, "provide_data", ())]
        inputs = provided if set(provided) == set(inputs) else inputs
    calibrates = calib_data is not None and calib_mode not in (None, "none")
    return quantize_and_calibrate(
        (sym, arg_params, aux_params),
        inputs,
        label_names or (),
        ctx or cpu(),
        excluded_sym_names,
        excluded_op_names,
        calib_mode or "none",
        batches_of(calib_data) if calibrates else None,
        batch_count(calib_data),
        num_calib_examples,
        quantized_dtype,
        quantize_mode,
        quantize_granularity,
        None,
        logger,
    )


@shares_arguments(ARGUMENTS)
def quantize_model_mkldnn(
    sym: Symbol,
    arg_params: Arrays,
    aux_params: Arrays,
    data_names: Sequence[str] = ("data",),
    label_names: Sequence[str] | None = ("softmax_label",),
    ctx: Context | None = None,
    excluded_sym_names: Names = None,
    excluded_op_names: Names = None,
    calib_mode: str | None = "entropy",
    calib_data: Any = None,
    num_calib_examples: int | None = None,
    quantized_dtype: str = "int8",
    quantize_mode: str = "smart",
    quantize_granularity: str = "tensor-wise",
    logger: Any = None,
) -> Model:
    """Quantize a model, with each product and its batch norm, residual and activation as one node.

    Returns:
        The symbol, and both dicts of parameters.
    """
    qsym, arguments, states = quantize_model(
        sym.get_backend_symbol(BACKEND),
        arg_params,
        aux_params,
        data_names,
        label_names,
        ctx,
        excluded_sym_names,
        excluded_op_names,
        calib_mode,
        calib_data,
        num_calib_examples,
        quantized_dtype,
        quantize_mode,
        quantize_granularity,
        logger,
    )
    return qsym.get_backend_symbol(BACKEND), arguments, states
