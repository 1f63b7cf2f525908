"""Starts the programs in distributed/ on several ranks."""

import os
import shutil
import signal
import subprocess
import sys
import textwrap
from contextlib import contextmanager, suppress
from pathlib import Path

import numpy as np
import pytest

JOBS = Path(__file__).with_name("distributed")
ROOT = JOBS.parents[2]
# More ranks than cores are started, and CI runs as root.
SETTINGS = {
    "OMPI_ALLOW_RUN_AS_ROOT": "1",
    "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
    "OMPI_MCA_rmaps_base_oversubscribe": "1",
    "OMPI_MCA_hwloc_base_binding_policy": "none",
    "OMP_NUM_THREADS": "1",
    "PYTHONUNBUFFERED": "1",
}
KINDS = ["openmpi", "mpich"]


def find_mpirun(kind):
    program = {"openmpi": "mpirun.openmpi", "mpich": "mpiexec.hydra"}[kind]
    found = shutil.which(program, path=f"{Path(sys.executable).parent}:{os.environ['PATH']}")
    return found or pytest.skip(f"there is no {program}")


@contextmanager
def started(command, **variables):
    """A variable that is None is removed. No process outlives the block."""
    environment = os.environ | SETTINGS | variables
    process = subprocess.Popen(
        list(map(str, command)),
        env={name: str(value) for name, value in environment.items() if value is not None},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        start_new_session=True,
    )
    try:
        yield process
    finally:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGTERM)


def output_of(command, fails=False, **variables):
    with started(command, **variables) as process:
        output = process.communicate(timeout=240)[0]
    assert (process.returncode != 0) == fails, output[-5000:]
    return output


def python_on(kind, ranks):
    return [find_mpirun(kind), "-n", ranks, sys.executable]


def run_source(kind, ranks, source, fails=False, **variables):
    prelude = "import mxnet as mx, mxnet.horovod as hvd; from mxnet import nd; hvd.init()\n"
    command = [*python_on(kind, ranks), "-c", prelude + textwrap.dedent(source)]
    return output_of(command, fails, **variables)


def assert_like_one_process(folder, ranks, ways, expected):
    """For what training_job.py has left in the folder."""
    for way in ways:
        first, *others = (dict(np.load(folder / f"{way}-{rank}.npz")) for rank in range(ranks))
        assert first.keys() == expected.keys()
        for name, values in first.items():
            np.testing.assert_allclose(values, expected[name], 0, 1e-4, err_msg=f"{way} {name}")
            for other in others:
                np.testing.assert_array_equal(other[name], values, err_msg=f"{way} {name}")
