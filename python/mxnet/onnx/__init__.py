"""Conversion to and from ONNX. The ``onnx`` package is imported only when it is used."""

from __future__ import annotations

import warnings
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from . import _support

if TYPE_CHECKING:
    from ..context import Context
    from ..gluon import SymbolBlock
    from ..ndarray.ndarray import NDArray
    from ..ndarray.utils import FileName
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

    ``params`` is a file, a dict of arrays, or a pair of dicts. The symbol's other variables, labels
    aside, are the inputs. Shapes and dtypes are lists in their order, or dicts by their names. With
    ``dynamic``, the sizes that are None or a name in ``dynamic_input_shapes`` stay open; by default
    the first of each input does. ``input_shape`` and ``input_type`` are older names.

    A model that cannot be converted is refused with every operator at fault, and writes nothing.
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
    """Return the names of the operators that can be exported, with their aliases."""
    _support.check_opset(opset_version)
    return _support.exportable_operators()


def import_model(
    model_file: FileName, in_shapes: Mapping[str, Sequence[int | None]] | None = None
) -> tuple[Symbol, dict[str, NDArray], dict[str, NDArray]]:
    """Return an ONNX model's symbol, arguments and auxiliary states.

    ``in_shapes`` replaces the shapes that the file declares; None is an open size. The model
    refuses other sizes than the fixed ones.
    """
    _require_onnx()
    from ._import.file import File
    from ._import.model import Imported

    imported = Imported(File(model_file), in_shapes or {})
    return imported.symbol, *imported.arrays()


def import_to_gluon(
    model_file: FileName,
    ctx: Context | list[Context] | None = None,
    in_shapes: Mapping[str, Sequence[int | None]] | None = None,
) -> SymbolBlock:
    """Return an ONNX model as a block, which takes its inputs in the file's order."""
    _require_onnx()
    from ._import.file import File
    from ._import.model import Imported

    return Imported(File(model_file), in_shapes or {}).block(ctx)


def get_model_metadata(model_file: FileName) -> dict[str, list[tuple[Any, ...]]]:
    """Return the lists "input_tensor_data" and "output_tensor_data", of names with shapes.

    An input also has ONNX's number for its dtype. A size that the file leaves open is 0.
    """
    _require_onnx()
    from ._import.model import metadata

    return metadata(model_file)


from . import mx2onnx as mx2onnx  # noqa: E402 (it takes its functions from here)
