"""The set-up stage: makes an importable `mxnet` from the bundle and the source tree."""

import os
import shutil
import sys
from pathlib import Path

from . import bundle
from .bundle import ROOT
from .report import Outcome, Status, quoted
from .schedule import Check

CORES = len(os.sched_getaffinity(0))


def environment(work: Path) -> dict[str, str]:
    """The variables under which a command imports the package that `run` makes."""
    return os.environ | {
        "PYTHONPATH": f"{work / 'site'}{os.pathsep}{os.environ.get('PYTHONPATH', ROOT / 'tools')}",
        "PYTHONUNBUFFERED": "1",
        "MXRT_KERNEL_CACHE": str(work / "kernels"),
        "MXRT_MPI_LIBRARY": str(work / "bundle/mpich/lib/libmpi.so.12"),
        # pip puts cmake and ninja beside Python.
        "PATH": f"{work / 'bundle/mpich/bin'}:{Path(sys.executable).parent}:{os.environ['PATH']}",
    }


def run(check: Check) -> Outcome:
    unpacked, build, package = (check.work / name for name in ("bundle", "bindings", "site/mxnet"))
    try:
        bundle.unpack(bundle.BUNDLE, ROOT, unpacked)
    except bundle.BundleError as error:
        return Outcome(Status.FAILED, str(error))

    configure = ["cmake", "-S", str(Path(__file__).parent), "-B", str(build), "-G", "Ninja"]
    configure += [f"-DPython_EXECUTABLE={sys.executable}", f"-DBUNDLED_LIBRARIES={unpacked}/lib"]
    for command in (configure, ["cmake", "--build", str(build), "--parallel", str(CORES)]):
        finished = check.shell.run(*command)
        if finished.status != 0:
            summary = "the bindings were not built"
            return Outcome(Status.of(finished), summary, quoted(finished.tail()))

    shutil.rmtree(package, ignore_errors=True)
    shutil.copytree(ROOT / "python/mxnet", package, ignore=shutil.ignore_patterns("*.so"))
    for module in build.glob("_core.*.so"):
        shutil.copy(module, package)
    finished = check.shell.run(sys.executable, "-c", "import mxnet")
    if finished.status != 0:
        return Outcome(Status.of(finished), "mxnet was not imported", quoted(finished.tail()))
    return Outcome(Status.PASSED, f"mxrt at revision {(unpacked / 'revision').read_text()}")
