"""From an ONNX file to a symbol and its arrays."""

from collections.abc import Mapping, Sequence
from numbers import Integral
from typing import Any

import onnx
from onnx import helper

from ... import symbol as sym
from ..._typing import FileName
from ...base import MXNetError
from ...gluon import SymbolBlock
from ...ndarray.ndarray import NDArray
from ...symbol.symbol import Symbol
from .._support import Unsupported, refusal
from . import parameters
from .arrays import required
from .file import File
from .portability import is_free_of_sizes
from .sizes import Formula, apply, is_fixed, sized
from .tensor import Tensor, check_dtype, is_float
from .translation import Translation

# None or a name stands for an open size.
Dims = Sequence[int | str | None]


def metadata(path: FileName) -> dict[str, list[tuple[Any, ...]]]:
    def described(declared: onnx.ValueInfoProto) -> tuple[str, tuple[int, ...]]:
        return declared.name, tuple(dim.dim_value for dim in declared.type.tensor_type.shape.dim)

    file = File(path)
    return {
        "input_tensor_data": [(*described(x), x.type.tensor_type.elem_type) for x in file.inputs],
        "output_tensor_data": list(map(described, file.model.graph.output)),
    }


def declared_dims(declared: onnx.ValueInfoProto) -> Dims | None:
    if not declared.type.tensor_type.HasField("shape"):
        return None
    dims = declared.type.tensor_type.shape.dim
    # Some exporters write 0 or -1 for an open size.
    return [dim.dim_value if dim.dim_value > 0 else dim.dim_param or None for dim in dims]


def _input(declared: onnx.ValueInfoProto, dims: Dims | None, is_checked: bool) -> Tensor:
    if not declared.type.tensor_type.elem_type:
        raise Unsupported("it is no tensor")
    dtype = check_dtype(helper.tensor_dtype_to_np_dtype(declared.type.tensor_type.elem_type))
    if dims is None:
        raise Unsupported("its rank is unknown. Pass in_shapes, with None for each open size")
    shape = [size if isinstance(size, int) and is_checked else None for size in dims]
    x = Tensor(sym.var(declared.name, dtype=dtype.name), dtype, shape)
    symbol = x.symbol if dims else sym.reshape(x.symbol, (1,))
    if is_checked and dims:
        fixed = [(axis, size) for axis, size in enumerate(shape) if size is not None]
        listed = ", ".join(str("?" if size is None else size) for size in dims)
        expectation = f"'{declared.name}' was imported for shape ({listed})"
        symbol = required(x, [apply("equal", Formula("rank", x), len(dims))], expectation)
        if fixed:
            x = Tensor(symbol, dtype, shape)
            fits = [apply("equal", Formula("size", x, axis), size) for axis, size in fixed]
            symbol = required(x, fits, expectation)
    # MXNet's programs pass indices as float32, and its C predictor has nothing else.
    return Tensor(symbol if is_float(dtype) else sym.cast(symbol, dtype.name), dtype, shape)


class Imported:
    def __init__(self, file: File, shapes: Mapping[str, Dims]) -> None:
        self._file = file
        names = [declared.name for declared in self._file.inputs]
        for name in shapes:
            if name not in names:
                raise MXNetError(f"{file.name} has no input '{name}'. It has {', '.join(names)}.")
        self._parameters = parameters.Parameters(set(names))
        token = parameters.current.set(self._parameters)
        try:
            self.symbol = self._translated(shapes)
        finally:
            parameters.current.reset(token)

    def _translated(self, shapes: Mapping[str, Dims]) -> Symbol:
        translation, inputs = Translation(self._file), {}
        is_free = is_free_of_sizes(self._file)
        for declared in self._file.inputs:
            name, dims = declared.name, declared_dims(declared)
            if name in shapes:
                dims = [
                    int(s) if isinstance(s, Integral) and s >= 0 else None for s in shapes[name]
                ]
            try:
                inputs[name] = _input(declared, dims, name in shapes or not is_free)
            except Unsupported as reason:
                translation.problems.append(("input", name, str(reason)))
        results = translation.run(inputs)
        if translation.problems:
            raise refusal("imported", translation.problems)
        self.dtypes = {name: x.dtype.name for name, x in inputs.items()}
        self.output_shapes = [
            [size if is_fixed(size) else None for size in y.shape] for y in results
        ]
        symbols = [y.symbol for y in results]
        # The first output is made to need two more kinds of node: the check of an input whose
        # fixed shape is all that is read, and the mark of a constant that only a subgraph reads.
        arguments, held = set(sym.Group(symbols).list_arguments()), self._parameters.held
        folded = {name for node in self._file.model.graph.node for name in node.input} - arguments
        needed = [x.symbol for name, x in inputs.items() if name in folded]
        if needed := needed + [symbol for name, symbol in held.items() if name in arguments]:
            symbols[0] = sized("require", [symbols[0], *needed], [], message="")
        outputs = zip(symbols, self._file.model.graph.output, strict=True)
        return sym.Group([sym.identity(y, name=declared.name) for y, declared in outputs])

    def arrays(self) -> tuple[dict[str, NDArray], dict[str, NDArray]]:
        """The arguments and the auxiliary states."""

        def loaded(names: list[str]) -> dict[str, NDArray]:
            return {name: self._parameters.load(name) for name in names if name in self._parameters}

        return loaded(self.symbol.list_arguments()), loaded(self.symbol.list_auxiliary_states())

    def block(self, ctx: Any) -> SymbolBlock:
        if not self.dtypes:
            raise refusal("imported", [("input", "", "a block needs one. Use import_model")])
        inputs = [sym.var(name, dtype=dtype) for name, dtype in self.dtypes.items()]
        block = SymbolBlock(self.symbol, inputs)
        # One at a time, since each is copied.
        for name, parameter in block.params.items():
            parameter._load_init(self._parameters.load(name), ctx, True, "saved")
        return block
