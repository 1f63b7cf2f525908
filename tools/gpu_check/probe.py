"""The smallest use of NVRTC, cuBLASLt and cuDNN, so that a fault of a whole library is named."""

from collections.abc import Callable

import numpy as np

import mxnet as mx
from mxnet import nd

# Small integers, so that TF32 and every order of summation give the same result.
VALUES = np.random.default_rng(0).integers(-4, 5, (8, 8, 8, 8))
WORK: dict[str, Callable[[nd.NDArray], nd.NDArray]] = {
    "copy": lambda x: x,
    "kernel": lambda x: 2 * x + 1,
    "product": lambda x: nd.dot(x.reshape(64, 64), x.reshape(64, 64)),
    "convolution": lambda x: nd.Convolution(x, x, kernel=(8, 8), num_filter=8, no_bias=True),
}


def main() -> None:
    for name, work in WORK.items():
        actual, expected = (work(nd.array(VALUES, ctx)).asnumpy() for ctx in (mx.gpu(), mx.cpu()))
        np.testing.assert_allclose(actual, expected, atol=0.01, err_msg=name)
        print(f"{name}: as on the CPU")


if __name__ == "__main__":
    main()
