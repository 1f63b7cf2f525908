"""Each check of mx.test_utils must pass on what is right, and fail on what is wrong."""

import ctypes
import os

import numpy as np
import pytest
from scipy import stats

import mxnet as mx
from mxnet import test_utils as t

X = mx.sym.var("x")
POINT = np.array([[1.0, 2], [3, 4]])
BUCKETS = t.gen_buckets_probs_with_ppf(stats.norm.ppf, 5)


def normal(shift):
    return lambda count: stats.norm.ppf((np.arange(count) + 0.5) / count) + shift


def sgd(rate):
    return mx.optimizer.SGD(learning_rate=rate, momentum=0.9)


def contexts():
    return [{"ctx": mx.cpu(), "x": (9,), "type_dict": {"x": d}} for d in ("float32", "float64")]


CHECKS = {
    "values": lambda e: t.assert_almost_equal(mx.nd.array(POINT), POINT + e),
    "integers": lambda e: t.assert_almost_equal(np.array([2**62]), np.array([2**62 + e])),
    "share": lambda e: t.assert_almost_equal_with_err(POINT, [[9, 2 + e], [3, 4]], etol=0.25),
    "nan": lambda e: t.assert_almost_equal_ignore_nan([np.nan, 1], [5, 1.0 + e]),
    "forward": lambda e: t.check_symbolic_forward(X * X, [POINT], [POINT**2 + e]),
    "backward": lambda e: t.check_symbolic_backward(
        X * X, [POINT], [POINT], [2 * POINT**2 + e], grad_req="add"
    ),
    "numeric": lambda e: t.check_numeric_gradient(
        X * X + mx.sym.BlockGrad(X) * e, [POINT], dtype=np.float64
    ),
    "consistency": lambda e: t.check_consistency([X * X, X.square() + e], contexts()),
    "optimizer": lambda e: t.compare_optimizer(sgd(0.1), sgd(0.1 + e), (3, 4), np.float32),
    "generator": lambda e: t.verify_generator(normal(e), *BUCKETS, nsamples=1000),
    "exception": lambda e: t.assert_exception(divmod, ZeroDivisionError, 1, e),
    "block": lambda e: t.check_gluon_hybridize_consistency(
        lambda: mx.gluon.nn.HybridLambda("sin"), [mx.nd.array(POINT)], lambda x: np.sin(x) + e
    ),
}


@pytest.mark.parametrize("name", CHECKS)
def test_a_check_fails_only_for_an_error(name):
    CHECKS[name](0)
    with pytest.raises(AssertionError):
        CHECKS[name](1)


def test_a_failure_names_the_worst_element():
    with pytest.raises(
        AssertionError, match=r"2 of 4.*\n.*largest error is at \(1, 0\): a=3.0, b=9"
    ):
        t.assert_almost_equal(POINT, [[1, 2.5], [9, 4]])


@pytest.mark.parametrize("stype", ["csr", "row_sparse"])
def test_random_sparse_arrays_have_their_density_and_values(stype):
    np.random.seed(0)
    array = t.create_sparse_array((400, 5), stype, 2, modifier_func=lambda x: -x, density=0.25)
    assert array.stype == stype and set(array.asnumpy().flat) == {0, -2}
    assert array.asnumpy().mean() == pytest.approx(-0.5, abs=0.1)


def test_memory_is_told_from_equal_values():
    x = mx.nd.arange(3)
    assert t.same_array(x, x.reshape(3)) and not t.same_array(x, x.copy())
    assert x.asnumpy().tolist() == [0, 1, 2]


def test_the_environment_is_restored_after_an_error(monkeypatch):
    monkeypatch.setenv("MXRT_A", "1")
    with pytest.raises(KeyError), t.environment({"MXRT_A": None, "MXRT_B": "2"}):
        os.environ["MXRT_A"]
    assert (os.getenv("MXRT_A"), os.getenv("MXRT_B")) == ("1", None)


def test_the_library_is_found_and_a_log_is_written(tmp_path):
    version = ctypes.c_int()
    ctypes.CDLL(mx.libinfo.find_lib_path()[0]).MXGetVersion(ctypes.byref(version))
    assert version.value == 10901
    for _ in range(2):
        logger = mx.log.get_logger("test", tmp_path / "log", level=mx.log.INFO)
    logger.info("once")
    assert (tmp_path / "log").read_text() == "once\n"
