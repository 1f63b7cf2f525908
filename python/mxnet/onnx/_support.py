"""What can be exported, and how the rest is refused."""

from collections.abc import Iterable
from fnmatch import fnmatchcase

from .. import _core
from .._saved_models import is_implemented, operator_counts, read_symbol
from .._typing import FileName
from ..base import MXNetError
from ..symbol.symbol import Symbol

OPSETS = range(13, 24)
USUAL_OPSET = 18
ATTENTION_OPSET = 23

# Exporting finds these out by lowering them. The list serves where there are no shapes for that.
_WITHOUT_ONNX_FORM = """
    Custom _contrib_boolean_mask *_update *_update_phase? reset_arrays
    gamma gammaln _random_pdf_dirichlet _random_pdf_gamma *_poisson *_poisson_like *_binomial
    *_binomial_like _random_randint _sample_unique_zipfian CTCLoss _contrib_RROIAlign
    _contrib_MultiBoxTarget _contrib_bipartite_matching _contrib_mrcnn_mask_target
    _linalg_det _linalg_slogdet _linalg_gelqf _linalg_inverse _linalg_potr? _linalg_syevd
    _linalg_trsm _npi_solve _npi_svd _npi_pinv* _npi_eig* _npi_tensorinv _npi_tensorsolve _npi_lcm*
    _npi_percentile _npi_insert_scalar _npi_insert_tensor _npi_delete _npi_unique _npi_bincount
    _npx_nonzero _npx_constraint_check _npi_share_memory _npi_boolean_mask_assign_* _npi_choice
    _npi_multinomial _onnx_loop _onnx_nms _onnx_read_sizes _contrib_calibrate_entropy
""".split()  # noqa: SIM905


class Unsupported(Exception):
    """Why one operator cannot be converted."""


def check_opset(version: int | None) -> None:
    if version is not None and version not in OPSETS:
        raise ValueError(f"opset_version must be from {OPSETS[0]} to {OPSETS[-1]}, not {version}")


def is_exportable(operator: str) -> bool:
    if not is_implemented(operator):
        return False
    name = _core.find_operator(operator).name
    return not any(fnmatchcase(name, pattern) for pattern in _WITHOUT_ONNX_FORM)


def exportable_operators() -> list[str]:
    operators = (operator for operator in _core.all_operators() if is_exportable(operator.name))
    return sorted(name for operator in operators for name in (operator.name, *operator.aliases))


def refusal(action: str, problems: Iterable[tuple[str, str, str]]) -> MXNetError:
    """One error for all (operator, node, reason) triples. A node may have no name."""
    grouped: dict[tuple[str, str], list[str]] = {}
    for operator, node, reason in problems:
        grouped.setdefault((operator, reason), []).append(node)
    lines = [f"the model cannot be {action}, because of these operators:"]
    for (operator, reason), nodes in grouped.items():
        others = f" and {len(nodes) - 1} more" if len(nodes) > 1 else ""
        where = f" ('{nodes[0]}'{others})" if nodes[0] else ""
        lines.append(f"  {operator}{where}: {reason}")
    return MXNetError("\n".join(lines))


def read_exportable(path: FileName) -> Symbol:
    """Loading would stop at the first operator that mxrt lacks. This names them all."""
    operators = operator_counts(path)
    if all(map(is_implemented, operators)):
        return read_symbol(path)
    reasons = {True: "it has no ONNX form", False: "mxrt does not have it"}
    faulty = (name for name in operators if not is_exportable(name))
    raise refusal("exported", ((name, "", reasons[is_implemented(name)]) for name in faulty))
