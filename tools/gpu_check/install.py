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


def build(check: Check, source: Path, folder: Path, target: str, *settings: str) -> Outcome | None:
    """Return what went wrong, if anything."""
    configure = ["cmake", "-S", str(source), "-B", str(folder), "-G", "Ninja", *settings]
    compile_all = ["cmake", "--build", str(folder), "--target", target, "--parallel", str(CORES)]
    for command in (configure, compile_all):
        finished = check.shell.run(*command)
        if finished.status != 0:
            return Outcome(Status.of(finished), f"{target} was not built", quoted(finished.tail()))
    return None


def run(check: Check) -> Outcome:
    names = ("bundle", "library", "bindings", "site/mxnet")
    unpacked, library, bindings, package = (check.work / name for name in names)
    try:
        is_current = bundle.unpack(bundle.BUNDLE, ROOT, unpacked)
    except bundle.BundleError as error:
        return Outcome(Status.FAILED, str(error))

    if not is_current:
        settings = f"-DCMAKE_PREFIX_PATH={unpacked}", "-DMXRT_REQUIRE_CODECS=ON"
        if failure := build(check, ROOT, library, "mxrt", *settings):
            return failure
        shutil.copy2(library / "libmxrt.so", unpacked / "lib")
    settings = f"-DPython_EXECUTABLE={sys.executable}", f"-DBUNDLED_LIBRARIES={unpacked}/lib"
    if failure := build(check, Path(__file__).parent, bindings, "_core", *settings):
        return failure

    shutil.rmtree(package, ignore_errors=True)
    shutil.copytree(ROOT / "python/mxnet", package, ignore=shutil.ignore_patterns("*.so"))
    for module in bindings.glob("_core.*.so"):
        shutil.copy(module, package)
    finished = check.shell.run(sys.executable, "-c", "import mxnet")
    if finished.status != 0:
        return Outcome(Status.of(finished), "mxnet was not imported", quoted(finished.tail()))
    summary = f"mxrt at revision {(unpacked / 'revision').read_text()}"
    return Outcome(Status.PASSED, summary + ", built again from changed sources" * (not is_current))
