"""Runs each kind of kernel on gpu(0), with as few compilations as will do."""

import mxnet as mx
from mxnet import nd, sym

UNARY = """negative abs sign square relu floor ceil trunc round sqrt cbrt exp expm1 log log1p log2
    log10 sin cos tan arcsin arccos arctan sinh cosh tanh arcsinh arccosh arctanh erf sigmoid
    gamma gammaln erfinv"""
BINARY = """add sub mul div mod power hypot maximum minimum equal not_equal lesser lesser_equal
    greater greater_equal logical_and logical_or logical_xor"""
DTYPES = ["float32", "float64", "float16", "bfloat16", "int8", "uint8", "int32", "int64", "bool"]


def fused(function):
    class Fused(mx.gluon.HybridBlock):
        def hybrid_forward(self, F, *inputs):
            return function(*inputs)

    block = Fused()
    block.hybridize()
    return block


def every_function(x, y):
    for name in UNARY.split():
        x = getattr(sym, name)(x)
    for name in BINARY.split():
        x = getattr(sym, "broadcast_" + name)(x, y)
    return sym.where(x, sym.Activation(x, "softrelu") * 3, y)


def numpy_functions(x, y):
    return sym.np.arctan2((x & y | y) ^ x, y)


def every_dtype(*inputs):
    return [(x * x).astype(dtype) for x, dtype in zip(inputs, reversed(DTYPES), strict=True)]


def every_reducer(x):
    return [reduce(x, axis=1) for reduce in (sym.sum, sym.prod, sym.max, sym.min, sym.nansum)]


def run():
    def empty(*shape, dtype="float32"):
        return nd.empty(shape, dtype=dtype)

    fused(numpy_functions)(*[empty(64, dtype="int32").as_np_ndarray()] * 2)
    for dtype in ["float32", "float64", "int32"]:
        fused(every_function)(empty(64, dtype=dtype), empty(64, dtype=dtype))
    fused(every_dtype)(*[empty(64, dtype=dtype) for dtype in DTYPES])
    nd.contrib.quantize_v2(empty(64), min_calib_range=0, max_calib_range=1)
    nd.relu(empty(65)[1:])  # not aligned

    for dtype in ["float16", "float64", "int8"]:
        fused(every_reducer)(empty(64, 512, dtype=dtype))
    empty(4096, 64).sum(axis=0)
    fused(lambda x, y: sym.broadcast_mul(x, y).sum())(empty(1 << 16, 1), empty(1, 1 << 16))
    nd.multi_sum_sq(empty(1 << 20), empty(1 << 21), num_arrays=2)
    nd.multi_sgd_mom_update(
        *(empty(64 + i // 3) for i in range(6)), lrs=(1, 2), wds=(0, 0), num_weights=2
    )
    empty(64, 512, dtype="float16").softmax()
    nd.LayerNorm(empty(64, 768), empty(768), empty(768))
    empty(8, 100).argmax(axis=1)
    with mx.autograd.record():
        nd.BatchNorm(empty(4096, 64, dtype="float16"), *(empty(64) for _ in range(4)))
        image = empty(1, 8, 6, 6)
        image.attach_grad()
        nd.contrib.ROIAlign(image, empty(2, 5), (2, 2), 1).backward()
    nd.ROIPooling(image, empty(2, 5), (2, 2), 1)
    nd.ctc_loss(empty(5, 2, 4), empty(2, 2))
    nd.contrib.box_nms(empty(9, 6))
    nd.contrib.bipartite_matching(empty(3, 4), threshold=0)
    nd.contrib.MultiBoxTarget(empty(1, 9, 4), empty(2, 3, 5), empty(2, 3, 9))

    empty(64, 64).transpose()
    for dtype in ["float16", "int64"]:
        empty(3000, dtype=dtype).argsort()
        empty(40_000, dtype=dtype).argsort()
    nd.cumsum(empty(300))
    nd.random.uniform(shape=8)
    nd.random.uniform(shape=8, dtype="float64")
    nd.arange(8)
    nd.Dropout(empty(8), mode="always")
    nd.Dropout(empty(65)[1:], mode="always")
    nd.Dropout(empty(8, 8), mode="always", axes=(0,))
    nd.contrib.attention(*[empty(1, 8, 8, dtype="float16")] * 3, heads=1)

    table = empty(10, 8)
    table.attach_grad()
    with mx.autograd.record():
        rows = nd.relu(nd.take(table, empty(5)))
    rows.backward()
    nd.scatter_nd(empty(5), empty(1, 5), shape=(10,))

    # A plan that is repeated becomes a CUDA graph, whose arguments a kernel sets.
    def layers(x):
        for _ in range(8):
            x = sym.dot(sym.Dropout(x, mode="always"), x)
        return x

    repeated, x = fused(layers), empty(8, 8)
    kept = []  # so that each result has a new address, and is copied there
    for _ in range(9):
        kept.append(repeated(x))
        nd.waitall()


if __name__ == "__main__":
    with mx.gpu():
        run()
