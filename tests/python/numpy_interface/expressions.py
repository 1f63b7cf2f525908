"""Expressions that mean the same in NumPy, in mx.np and in F.np."""

import numpy as np

_random = np.random.default_rng(0)
_square = _random.uniform(-1, 1, (2, 3, 3))
INPUTS = {
    "a": _random.uniform(-2, 2, (2, 3, 4)),
    "b": _random.uniform(0.5, 2, (3, 4)),
    "c": _random.uniform(0.5, 2, (3, 4)),
    "v": _random.uniform(-2, 2, 4),
    "s": np.array(1.5),
    "e": np.zeros((0, 4)),
    "m": _square + 3 * np.eye(3),
    "p": _square @ _square.swapaxes(1, 2) + np.eye(3),
    "n": np.array([np.nan, np.inf, -np.inf, 2.5, -0.0]),
    "i": np.array([[5, -3, 12, 0], [7, 7, -8, 1]]),
    "j": np.array([3, 0, 2, 2]),
    "k": np.array([True, False, True, True]),
}

# Their gradients are checked too.
SMOOTH = """
    a + b; a - b; a * s; a / b; a % b; b ** c; a + 2; a - 2; 2 - a; a * 2.5; a / 3; 3 / b; a % 1.5
    5 % b; b ** 1.5; 2 ** a; np.maximum(a, b); np.minimum(a, b); np.maximum(a, 0.5)
    np.minimum(1, a); np.hypot(a, b); np.hypot(a, 2); np.arctan2(a, b); np.arctan2(a, 2)
    np.arctan2(2, a); np.copysign(b, a); np.copysign(a, -1); np.exp(-abs(a)); np.clip(a, -1, None)
    np.copy(a); np.where(k, a, b); np.where(k, a, 1); np.where(k, 1, a); np.polyval(v, a); e + v
    a.sum(); a.sum((0, -1), keepdims=True); a.sum(()); e.sum(0); b.prod(0); a.max(1); a.min()
    a.mean(-1); a.var(1, ddof=1); a.std(); np.average(a, 2, abs(v)); np.average(b)
    np.cumsum(a, 1); np.percentile(a, 30, axis=(0, 2), keepdims=True); np.sort(a)
    np.sort(a, None); a.reshape(4, -1); a.T; a.transpose(1, 0, 2); a.flatten(); np.squeeze(a[:1])
    np.expand_dims(s, 0); np.swapaxes(a, 0, 2); np.moveaxis(a, (0, 1), (2, 0)); np.flip(a)
    np.flip(a, 1); np.roll(a, 5); np.roll(a, (1, -6), (0, 2)); np.rot90(a, 3, (1, 2))
    np.broadcast_to(v, (2, 4)); np.tile(v, (2, 2)); np.repeat(b, 2, 0); np.resize(v, (3, 3))
    np.take(a, j, 2); a[1]; a[:, -1, ::-2]; np.atleast_1d(s); np.atleast_2d(v); np.atleast_3d(b)
    np.concatenate([b, e, c]); np.append(a, v); np.stack([b, c], -1); np.vstack([v, b])
    np.hstack([v, s]); np.dstack([b, c]); np.column_stack([v, b.T]); np.split(a, [1, 3], 2)
    np.array_split(a, 2, 1); np.hsplit(b, 2); np.dsplit(a, [3]); np.pad(b, ((1, 2), (0, 3)))
    np.pad(b, ((1, 5), (4, 0)), 'reflect'); np.pad(b, ((4, 1), (2, 2)), 'symmetric')
    np.pad(b, ((1, 1), (0, 2)), 'edge'); np.pad(b, ((1, 1), (2, 0)), 'maximum')
    np.insert(b, 1, v, 0); np.insert(v, slice(0, 3), 7); np.insert(b, j, c, 1); np.delete(b, 1, 0)
    np.delete(a, j, 2); np.delete(v, slice(None, None, 2)); np.diff(a, 2); np.ediff1d(b, v, 1)
    np.diag(v, -1); np.diag(b, 1); np.diag(b, 9); np.diagflat(b); np.diagonal(a, 1, 2, 0)
    np.trace(a, -1, 1, 2); np.tril(a, 1); np.dot(a, v); np.dot(s, b); np.dot(b.T, m); m @ a
    v @ b.T; np.tensordot(a, b); np.outer(v, b); np.tensordot(a, b, ((1,), (0,))); np.inner(a, b)
    np.vdot(b, c); np.einsum('bii->b', m); np.einsum('...ij,...jk', m, a)
    np.einsum('ij,kj,bkl,l->bi', b, c, a, v); np.einsum('ij,ij->j', b[:1], c); np.linalg.norm(a)
    np.linalg.norm(a, 3, 1); np.linalg.norm(a, 1, (2, 0), True); np.linalg.norm(b, 'nuc')
    np.linalg.norm(a, 2, (1, 2)); np.linalg.inv(m); np.linalg.det(m); np.linalg.solve(m, a)
    np.linalg.pinv(a); np.linalg.pinv(b.T, s / 1000); np.linalg.slogdet(m)[1]
    np.linalg.cholesky(m @ m.swapaxes(1, 2)); np.linalg.eigvalsh(m + m.swapaxes(1, 2))
    abs(np.linalg.eigh(m + m.swapaxes(1, 2))[1]); np.linalg.svd(a)[1]; abs(np.linalg.svd(a)[0])
    abs(np.linalg.svd(a)[2][:, :3]); np.linalg.tensorinv(m[0], 1)
    np.linalg.tensorsolve(m[0], v[:3])
    -a; s.sum(0)
"""
SMOOTH_SINCE_2_0 = """
    np.fmod(a, b); np.fmod(a, 0.7); np.fmod(3, b); np.fmax(a, b); np.fmin(a, 0.5); np.fmin(a, b)
    np.fmax(a, 0.5); np.logaddexp(a, b); np.logaddexp(a, 1); np.triu(a, 1); np.median(a, 1)
    np.kron(a, b); np.kron(v, b); np.kron(s, v); np.cross(b, a, 0, 1, 1); np.cross(a, a * a, axis=1)
    np.cross(b.T, v[:3]); np.rollaxis(a, 2); np.rollaxis(a, 0, 3); np.rollaxis(a, -3, -1)
    np.interp(a, np.cumsum(b[0]) - 3, v); np.interp(a, v, c[0], period=1.5); np.linalg.qr(b.T)
    np.interp(a, np.cumsum(b[0]) - 2, v, 5, 7); np.linalg.qr(a); np.linalg.qr(m)
"""
OTHERS = """
    a == b; a != a; a < b; a <= b; a > b; a >= b; i == 7; i != 7; i < 0.5; i <= 1; 1.5 < i; i >= 7
    i & j; i | j; i ^ j; i & 6; i | 6; i ^ 6; ~i; ~k; k & ~k; k + k; np.logical_not(i)
    np.lcm(i, j); np.lcm(i, 6); i % 5; i / j[:1]; np.ldexp(v, j); np.ldexp(v, 3); np.ldexp(2, j)
    np.copysign(2, n[1:]); np.isnan(n); np.isinf(n); np.isfinite(n); np.isposinf(n)
    np.isneginf(n); np.nan_to_num(n); np.around(n); np.around(a, 1); np.around(i, -1)
    np.where(k, 1, 2); np.zeros_like(i); np.full_like(a, 3); k.sum(); i.mean(); i.all(0)
    np.any(i > 9); e.all(); a.argmax(); a.argmin(1); np.argsort(a); np.quantile(a, abs(v) / 2, 1)
    np.unique(i, True, True, True)[::3]; np.unique(i.T, axis=0); np.bincount(j, v, 6)
    np.unique(np.around(a) > 0, axis=2)
    np.bincount(j); np.nonzero(i); np.unravel_index(j, (2, 2)); np.shares_memory(a, b)
    np.histogram(a, 3, (-2, 2)); np.sort(np.linalg.eigvals(p)); np.sort(np.linalg.eig(p)[0])
    np.diag_indices_from(p[0])[1]; np.ones(()) + s; np.zeros((2, 0)) * s; np.full((4,), 2) * v
    np.arange(7, 1, -1.5) * v; np.linspace(0, 1, 4) * v; np.logspace(0, 2, 4) * v
    np.eye(3, 4, 1) * b; np.identity(4) * v; np.indices((3, 4)) * b; np.hanning(4) * v
    np.hamming(4) * v; np.blackman(4) * v; a[..., None, 1]; a[None, 0, ..., :2]
"""
SINCE_2_0 = """
    a // b; a // 0.25; 3 // b; i // 4; i // j[:1]; np.gcd(i, j); np.gcd(i, 6); i << j; i << 2
    3 << j; i >> j; i >> 1; 99 >> j; np.logical_and(i, k); np.logical_or(i, k); np.logical_xor(i, k)
    np.logical_and(i, 1); np.logical_or(i, 0); np.logical_xor(i, 1); np.tri(3, 4, 1) * b
    np.fmax(n, 0); np.fmod(i, 5); np.logaddexp(n[1:], n[1:]); np.kron(i, j)
    np.interp(j, np.arange(4), n[1:]); np.interp(v, s[None], s[None]); np.linalg.matrix_rank(a)
    np.linalg.matrix_rank(np.outer(v, v)); np.linalg.matrix_rank(m, 2.9); np.linalg.matrix_rank(v)
"""


def listed(text):
    return [part.strip() for line in text.splitlines() for part in line.split(";") if part.strip()]


def inputs_of(expression):
    names = compile(expression, "", "eval").co_names
    return {name: values for name, values in INPUTS.items() if name in names}


def evaluate(expression, module, inputs):
    """Always as a list."""
    result = eval(expression, {"np": module}, dict(inputs))
    return list(result) if isinstance(result, (list, tuple)) else [result]
