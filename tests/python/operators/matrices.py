"""Linear algebra, and the Fourier transform."""

import numpy as np
from scipy import linalg

from .case import DOUBLE, Case, Given, Real, Refusal, positive, real


class Dominant(Real):
    """Square matrices with a heavy diagonal, which are far from singular."""

    def make(self, rng, dtype):
        side = self.shape[-1]
        return super().make(rng, dtype) + np.diag(np.arange(side) * 2 + 3).astype(dtype)


SQUARE = Dominant((2, 3, 3), -1, 1)


def flip(a):
    return a.swapaxes(-1, -2)


def matrix(name, inputs, reference, order=1, gradient=None, **attributes):
    return Case(
        f"_linalg_{name}", inputs, reference, attributes, DOUBLE, order=order, gradient=gradient
    )


def symmetric(a):
    return np.tril(a) + flip(np.tril(a, -1))


def eigen(a):
    values, vectors = np.linalg.eigh(a)
    rows = flip(vectors)
    return [rows * np.sign(np.take_along_axis(rows, abs(rows).argmax(-1)[..., None], -1)), values]


def lq(a):
    q, r = np.linalg.qr(flip(a))
    return [flip(q), flip(r)]


def cholesky_gradient(weights, a):
    """Differences along symmetric directions, each shared by the two elements that it moves."""
    slopes = np.zeros_like(a)
    for place in np.ndindex(a.shape):
        step = np.zeros_like(a)
        step[place] = 5e-7
        above, below = (np.linalg.cholesky(symmetric(a) + s * (step + flip(step))) for s in (1, -1))
        slopes[place] = ((above - below) * weights).sum() / 2e-6
    return slopes


def filled(shape, rows, columns, values):
    result = np.zeros(shape)
    result[..., rows, columns] = values
    return result


def interleaved(z):
    return np.stack([z.real, z.imag], -1).reshape(len(z), -1)


CASES = [
    matrix(
        "gemm2",
        [real(2, 3, 4), real(2, 5, 4)],
        lambda a, b: 2 * a @ flip(b),
        transpose_b=True,
        alpha=2,
    ),
    matrix(
        "gemm",
        [real(3, 2, 4), real(3, 2, 5), real(4, 2, 5)],
        lambda a, b, c: np.einsum("kbi,kbj->ibj", a, b) - c,
        transpose_a=True,
        beta=-1,
        axis=0,
    ),
    matrix("syrk", [real(2, 3, 4)], lambda a: 2 * flip(a) @ a, transpose=True, alpha=2),
    matrix("trmm", [SQUARE, real(2, 3, 4)], lambda a, b: np.tril(a) @ b),
    matrix(
        "trmm", [SQUARE, real(2, 4, 3)], lambda a, b: b @ np.triu(a), rightside=True, lower=False
    ),
    matrix("trsm", [SQUARE, real(2, 3, 4)], lambda a, b: np.linalg.solve(np.tril(a), b), order=2),
    matrix(
        "trsm",
        [SQUARE, real(2, 4, 3)],
        lambda a, b: 2 * b @ np.linalg.inv(flip(np.tril(a))),
        transpose=True,
        rightside=True,
        alpha=2,
    ),
    matrix("potrf", [SQUARE], np.linalg.cholesky, gradient=cholesky_gradient),
    matrix("potrf", [SQUARE], lambda a: flip(np.linalg.cholesky(flip(a))), order=0, lower=False),
    matrix("potri", [SQUARE], lambda a: np.linalg.inv(np.tril(a) @ flip(np.tril(a)))),
    matrix("inverse", [SQUARE], np.linalg.inv),
    matrix("det", [real(2, 3, 3)], np.linalg.det, order=2),
    matrix("slogdet", [real(4, 2, 2)], lambda a: list(np.linalg.slogdet(a))),
    matrix("syevd", [SQUARE], eigen, order=0),
    matrix("gelqf", [real(2, 3, 4)], lq),
    matrix("sumlogdiag", [positive(2, 3, 3)], lambda a: np.log(a.diagonal(0, 1, 2)).sum(1)),
    matrix("extractdiag", [real(2, 3, 3)], lambda a: a.diagonal(-1, 1, 2), offset=-1),
    matrix("makediag", [real(2, 2)], lambda v: filled((2, 3, 3), [0, 1], [1, 2], v), offset=1),
    matrix(
        "extracttrian", [real(2, 3, 3)], lambda a: flip(a)[(..., *np.tril_indices(3))], lower=False
    ),
    matrix(
        "maketrian",
        [real(2, 6)],
        lambda v: filled((2, 4, 4), *np.tril_indices(4, -1), v),
        offset=-1,
    ),
    Case("khatri_rao", [real(2, 3), real(4, 3)], linalg.khatri_rao, dtypes=DOUBLE, order=1),
    Case(
        "_contrib_fft", [real(2, 6)], lambda x: interleaved(np.fft.fft(x)), dtypes=DOUBLE, order=1
    ),
    Case(
        "_contrib_ifft",
        [real(2, 140)],
        lambda x: np.fft.ifft(x[:, ::2] + 1j * x[:, 1::2]).real * 70,
        dtypes=DOUBLE,
        order=0,
    ),
    Case(
        "_contrib_count_sketch",
        [real(2, 3), Given([[1, 0, 1]]), Given([[1, -1, -1]])],
        lambda x, *_: x @ [[0, 1], [-1, 0], [0, -1]],
        {"out_dim": 2},
        DOUBLE,
        order=1,
    ),
]

REFUSALS = [
    Refusal("_linalg_gemm2", [(2, 2, 3), (1, 3, 2)], {}, "must have one batch"),
    Refusal("_linalg_potrf", [(2, 3)], {}, "last two axes must be equal"),
    Refusal("_linalg_trsm", [(2, 2), (3, 2)], {}, r"does not fit on the left of B \(3, 2\)"),
    Refusal("_linalg_gelqf", [(3, 2)], {}, "more rows than columns"),
    Refusal("_linalg_maketrian", [(4,)], {}, "size of a triangle"),
]
