"""Ranks find each other, whatever the launcher and the library, or say that they have not."""

import sys
from pathlib import Path

import pytest
from launchers import JOBS, KINDS, find_mpirun, output_of, python_on, run_source

LIBRARIES = Path(sys.prefix, "lib")
JOIN = "import mxnet.horovod as hvd; hvd.init(); print('size', hvd.size())"


def library(name):
    return LIBRARIES / name if (LIBRARIES / name).exists() else pytest.skip(f"there is no {name}")


@pytest.mark.parametrize("kind", KINDS)
def test_mpi4py_works_beside_our_collectives(kind):
    pytest.importorskip("mpi4py")
    source = """
        from mpi4py import MPI
        ours = hvd.allreduce(nd.ones(10**6), average=False)
        assert MPI.Query_thread() == MPI.THREAD_MULTIPLE
        assert (MPI.COMM_WORLD.allreduce(3), ours.asnumpy()[0]) == (6, 2)
        print("agreed")
    """
    libmpi = "libmpi.so.40" if kind == "openmpi" else library("libmpi.so.12")
    assert run_source(kind, 2, source, MPI4PY_LIBMPI=libmpi).count("agreed") == 2


@pytest.mark.parametrize(
    "variables",
    [
        {"PMI_RANK": 0, "PMI_SIZE": 2},
        {"PMI_RANK": 0, "SLURM_STEP_NUM_TASKS": 2},
        {"OMPI_COMM_WORLD_SIZE": 2},
        {"HOROVOD_SIZE": 2},
    ],
    ids=lambda variables: list(variables)[-1],
)
def test_a_rank_that_is_left_alone_is_an_error(variables):
    command, mpich = [sys.executable, "-c", JOIN], library("libmpi.so.12")
    output = output_of(command, fails=True, MXRT_MPI_LIBRARY=mpich, **variables)
    assert f"MXNetError: {list(variables)[-1]}" in output


def test_one_rank_may_be_started_inside_a_larger_job():
    assert "size 1" in output_of([*python_on("mpich", 1), "-c", JOIN], SLURM_STEP_NUM_TASKS=2)


def test_ranks_that_reach_their_launcher_through_a_port_join():
    command = [find_mpirun("mpich"), "-pmi-port", "-n", 2, sys.executable, "-c", JOIN]
    assert output_of(command).count("2") == 2


def test_every_collective_works_over_the_standard_abi():
    command = [*python_on("mpich", 2), JOBS / "collectives_job.py", "cpu"]
    assert output_of(command, MXRT_MPI_LIBRARY=library("libmpi_abi.so.1")).count("all agree") == 2
