"""ONNX's products of matrices and tensors."""

import string
from collections import Counter

import numpy as np

from .... import symbol as sym
from ....symbol.register import compose
from .. import arrays
from ..elementwise import broadcast_shape, cast
from ..node import Node, Rule, inputs_of
from ..sizes import Size, is_fixed, product
from ..tensor import FLOAT64, Tensor
from .attention import recognise_attention
from .idioms import dense
from .rearrangement import flattened

_GEMM_OF_ANY_RANK = 29


def _scaled(x: Tensor, factor: float) -> Tensor:
    return x if factor == 1 else x * factor


def _gemm(node: Node, a: Tensor, b: Tensor, c: Tensor | None = None) -> Tensor:
    node.ignore("broadcast")
    # Early exporters counted on the flattening that their own dense layers did.
    rows = flattened(a, 1) if a.rank > 2 and node.opset < _GEMM_OF_ANY_RANK else a
    rows = arrays.move_axis(rows, -1, -2) if node.get("transA") and a.rank > 1 else rows
    weight = b.weight if node.get("transB") else b.as_transposed or arrays.transpose(b, (1, 0))
    alpha, beta = node.get("alpha"), node.get("beta")
    if not (b.new_variable and product(weight.shape)):
        y = _product(rows, arrays.transpose(weight, (1, 0)))
    elif c and c.shape == weight.shape[:1] and alpha == beta == 1:
        return dense(rows, weight, c)
    else:
        y = dense(rows, weight)
    return _scaled(y, alpha) + _scaled(c, beta) if c and beta else _scaled(y, alpha)


def _product(a: Tensor, b: Tensor) -> Tensor:
    left = arrays.unsqueeze(a, 0) if a.rank == 1 else a
    right = arrays.unsqueeze(b, 1) if b.rank == 1 else b
    added = [axis for axis, x in ((-2, a), (-1, b)) if x.rank == 1]
    return arrays.squeeze(arrays.matmul(left, right), *added)


def _matmul(node: Node, a: Tensor, b: Tensor) -> Tensor:
    if b.as_transposed:
        return dense(a, b.as_transposed)
    if b.rank == 2 and a.rank > 1 and is_fixed(*b.shape) and inputs_of(b, "DequantizeLinear"):
        return dense(a, arrays.transpose(b, (1, 0)))
    return recognise_attention(a, b) or _product(a, b)


def _integer_matmul(node: Node, a: Tensor, b: Tensor, *_: Tensor) -> Tensor:
    """float64 holds these sums exactly."""
    left, right = cast(a, FLOAT64), cast(b, FLOAT64)
    if zero := node.input(2):
        left = left - cast(arrays.unsqueeze(zero, 1) if zero.rank == 1 < a.rank else zero, FLOAT64)
    if zero := node.input(3):
        right = right - cast(zero, FLOAT64)
    return cast(_product(left, right), np.dtype(np.int32))


def _einsum(node: Node, *operands: Tensor) -> Tensor:
    given, arrow, result = node.get("equation").replace(" ", "").partition("->")
    terms = given.split(",")
    spare = "".join(letter for letter in string.ascii_letters if letter not in given)
    widths = [
        x.rank - len(term.replace("...", "")) for x, term in zip(operands, terms, strict=True)
    ]
    batch = spare[1 : 1 + max(widths)]
    if not arrow:
        once = (
            letter for letter, count in Counter(given).items() if count == 1 and letter.isalpha()
        )
        result = "..." + "".join(sorted(once))
    result = result.replace("...", batch)
    # The symbol of a scalar has an axis, which gets a letter of its own.
    terms = [
        term.replace("...", batch[len(batch) - width :]) or spare[0]
        for term, width in zip(terms, widths, strict=True)
    ]
    sizes: dict[str, list[list[Size]]] = {}
    for x, term in zip(operands, terms, strict=True):
        for letter, size in zip(term, x.shape, strict=False):
            sizes.setdefault(letter, []).append([size])
    symbols, equation = (x.symbol for x in operands), f"{','.join(terms)}->{result}"
    y = compose("_npi_einsum", "einsum", *symbols, subscripts=equation)
    shape = [broadcast_shape(*sizes[letter])[0] for letter in result]
    return Tensor(y if result else sym.reshape(y, (1,)), operands[0].dtype, shape)


def _determinant(node: Node, x: Tensor) -> Tensor:
    return Tensor(sym.linalg.det(x.symbol), x.dtype, x.shape[:-2])


RULES: dict[str, Rule] = {
    "Gemm": _gemm,
    "MatMul": _matmul,
    "MatMulInteger": _integer_matmul,
    "Einsum": _einsum,
    "Det": _determinant,
}
