"""Under --strict-skips, a skipped test fails: CI must not lose a check along with a dependency."""

import sys

import pytest

# How the reason of a skip that is allowed begins, and why CI cannot avoid it.
ALLOWED = {
    "../shared is absent": "others' checkpoints are not in the repository",
    "MXRT_D2L_CHECKOUT": "it needs a checkout of the book",
    "MXRT_TEST_HIPRTC": "AMD's compiler is too large to install",
    "MXRT_TORCH_PYTHON": "PyTorch is too large to install",
    "this processor has nothing above": "it depends on the hardware",
    "the kernels need AVX2": "it depends on the hardware",
    "this machine has a driver": "it depends on the hardware",
    "only root can": "it needs privileges",
    "there are no mount namespaces": "it needs privileges",
    "network namespaces cannot be made": "it needs privileges",
}
if sys.version_info >= (3, 12):
    ALLOWED["MXRT_REFERENCE"] = "the wheels' NumPy exists only up to Python 3.11"


def judged(report):
    if report.skipped and not hasattr(report, "wasxfail"):
        reason = report.longrepr[2].removeprefix("Skipped: ")
        if not reason.startswith(tuple(ALLOWED)):
            report.outcome = "failed"
            report.longrepr = f"skipped for a reason that tests/python/skips.py lacks: {reason}"
    return report


class StrictSkips:
    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtest_makereport(self):
        return judged((yield))

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_make_collect_report(self):
        return judged((yield))
