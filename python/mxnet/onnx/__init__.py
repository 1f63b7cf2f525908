"""Conversion to and from ONNX. The ``onnx`` package is imported only when it is used."""

from __future__ import annotations

import warnings
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from .._docstrings import shares_arguments
from . import _support

if TYPE_CHECKING:
    from .._typing import FileName
    from ..context import Context
    from ..gluon import SymbolBlock
    from ..ndarray.ndarray import NDArray
    from ..symbol.symbol import Symbol

__all__ = [
    "export_model",
    "get_model_metadata",
    "get_operator_support",
    "import_model",
    "import_to_gluon",
]


def _require_onnx() -> None:
    try:
        import onnx  # noqa: F401
    except ImportError as error:
        raise ImportError("ONNX files need `pip install onnx`") from error


def export_model(
    sym: Symbol | FileName,
    params: Any,
    in_shapes: Any = None,
    in_types: Any = np.float32,
    onnx_file_path: FileName = "model.onnx",
    verbose: bool = False,
    dynamic: bool = False,
    dynamic_input_shapes: Any = None,
    run_shape_inference: bool = False,
    input_type: Any = None,
    input_shape: Any = None,
    *,
    opset_version: int | None = None,
) -> FileName:
    """Write a model for inference as an ONNX file, and return the path.

    A model that cannot be converted is refused with every operator at fault, and writes nothing.

    Args:
        sym: A Symbol, or its file. The variables that are neither parameters nor labels are the
            inputs.
        params: A ``.params`` file, a dict of arrays, or a pair of dicts.
        in_shapes, in_types: Those of the inputs: lists in their order, or dicts by their names.
        onnx_file_path: The file to write.
        verbose: Log a summary of what was written.
        dynamic: Leave some sizes open.
        dynamic_input_shapes: Shapes with None or a name for each open size. By default the first
            size of each input is open.
        run_shape_inference: Add the shapes of inner values to the file.
        input_type, input_shape: Older names of ``in_types`` and ``in_shapes``.
        opset_version: The version of ONNX's operators to write.
    """
    _require_onnx()
    from ._export.model import export

    if dynamic_input_shapes is not None and not dynamic:
        warnings.warn("dynamic_input_shapes has no effect without dynamic=True", stacklevel=2)
    export(
        sym,
        params,
        onnx_file_path,
        shapes=in_shapes if input_shape is None else input_shape,
        dtypes=in_types if input_type is None else input_type,
        dynamic=dynamic,
        patterns=dynamic_input_shapes if dynamic else None,
        opset=opset_version,
        annotate=run_shape_inference,
        verbose=verbose,
    )
    return onnx_file_path


def get_operator_support(opset_version: int | None = None) -> list[str]:
    """Return the names of the operators that can be exported, with their aliases.

    Args:
        opset_version: The version of ONNX's operators.
    """
    _support.check_opset(opset_version)
    return _support.exportable_operators()


def import_model(
    model_file: FileName, in_shapes: Mapping[str, Sequence[int | None]] | None = None
) -> tuple[Symbol, dict[str, NDArray], dict[str, NDArray]]:
    """Return an ONNX model's symbol, arguments and auxiliary states.

    Args:
        model_file: The ``.onnx`` file.
        in_shapes: Shapes in place of those that the file declares, with None for an open size. The
            model refuses other sizes than the fixed ones.
    """
    _require_onnx()
    from ._import.file import File
    from ._import.model import Imported

    imported = Imported(File(model_file), in_shapes or {})
    return imported.symbol, *imported.arrays()


@shares_arguments(import_model)
def import_to_gluon(
    model_file: FileName,
    ctx: Context | list[Context] | None = None,
    in_shapes: Mapping[str, Sequence[int | None]] | None = None,
) -> SymbolBlock:
    """Return an ONNX model as a block, which takes its inputs in the file's order.

    Args:
        ctx: The device for its parameters.
    """
    _require_onnx()
    from ._import.file import File
    from ._import.model import Imported

    return Imported(File(model_file), in_shapes or {}).block(ctx)


@shares_arguments(import_model)
def get_model_metadata(model_file: FileName) -> dict[str, list[tuple[Any, ...]]]:
    """Return the lists "input_tensor_data" and "output_tensor_data", of names with shapes.

    An input also has ONNX's number for its dtype. A size that the file leaves open is 0.
    """
    _require_onnx()
    from ._import.model import metadata

    return metadata(model_file)


from . import mx2onnx as mx2onnx  # noqa: E402 (it takes its functions from here)
