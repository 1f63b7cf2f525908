"""Jobs on real MPI."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
from launchers import (
    JOBS,
    KINDS,
    ROOT,
    assert_like_one_process,
    output_of,
    python_on,
    run_source,
)

WAYS = ["hvd", "eager", "store", "halves", "module", "hvd_module"]


@pytest.mark.parametrize("ranks", [2, 4])
@pytest.mark.parametrize("kind", KINDS)
def test_ranks_train_as_one_process_does(kind, ranks, one_process, tmp_path):
    output_of([*python_on(kind, ranks), JOBS / "training_job.py", tmp_path, "cpu", *WAYS])
    assert_like_one_process(tmp_path, ranks, WAYS, one_process)


@pytest.mark.parametrize("kind", KINDS)
def test_collectives(kind):
    output = output_of([*python_on(kind, 3), JOBS / "collectives_job.py", "cpu"])
    assert output.count("all agree") == 3


def test_a_process_without_a_launcher_is_a_job_of_one():
    assert "all agree" in output_of([sys.executable, JOBS / "collectives_job.py", "cpu"])


def test_processes_that_mpi_has_not_started_do_not_train_alone():
    command = [sys.executable, "-c", "import mxnet; mxnet.kv.create('dist_sync')"]
    assert "Use mpirun" in output_of(command, fails=True, DMLC_NUM_WORKER=2)


def test_gradients_travel_during_the_backward_pass(tmp_path):
    """The dense layers have a bucket of gradients ready before the slow convolutions begin."""
    source = f"""
        net = mx.gluon.nn.HybridSequential()
        for _ in range(4):
            net.add(mx.gluon.nn.Conv2D(64, 5, padding=2))
        net.add(mx.gluon.nn.MaxPool2D(4), mx.gluon.nn.Dense(2048), mx.gluon.nn.Dense(2))
        net.initialize()
        net.hybridize()
        trainer = hvd.DistributedTrainer(net.collect_params(), "sgd")
        mx.profiler.set_config(filename=f"{tmp_path}/{{hvd.rank()}}.json")
        mx.profiler.set_state("run")
        for _ in range(5):
            with mx.autograd.record():
                loss = net(nd.ones((16, 3, 32, 32)))
            loss.backward()
            trainer.step(16)
        nd.waitall()
        mx.profiler.dump()
    """
    run_source("mpich", 2, source)
    events = json.loads((tmp_path / "0.json").read_text())["traceEvents"]
    sends = [event["ts"] for event in events if event.get("cat") == "communication"]
    passes = [event for event in events if "gradient of" in event["name"]]
    assert any(span["ts"] < start < span["ts"] + span["dur"] for span in passes for start in sends)


def test_ranks_of_a_host_share_its_cores():
    source = """
        import ctypes
        nd.dot(nd.ones((300, 300)), nd.ones((300, 300))).wait_to_read()
        threads = ctypes.CDLL("libgomp.so.1").omp_get_max_threads()
        print(f"threads {threads}")
    """
    share = max(len(os.sched_getaffinity(0)) // 2, 1)
    output = run_source("mpich", 2, source, OMP_NUM_THREADS=None)
    assert re.findall(r"threads (\d+)", output) == [str(share)] * 2


def test_the_digits_example_on_two_ranks(tmp_path):
    options = ["--cpu", "--epochs", "2", "--out", tmp_path]
    output = output_of([*python_on("openmpi", 2), ROOT / "examples/digits.py", *options])
    (accuracy,) = re.findall(r"test images: ([\d.]+)%", output)
    assert float(accuracy) > 93
    assert (tmp_path / "digits-0000.params").exists()


@pytest.mark.parametrize(("file", "column"), [("mpi.h", 0), ("mpi_abi.h", 1)])
def test_constants_are_those_of_mpich_s_headers(file, column):
    header = Path(sys.prefix, "include", file)
    if not header.exists():
        pytest.skip("the MPICH wheel is not installed")
    ours = (ROOT / "src/distributed/mpi_library.cc").read_text()
    rows = re.findall(r'handle\("ompi_mpi_(?:op_)?(\w+)", (0x\w+), (0x\w+)\)', ours)
    assert len(rows) > 10
    for name, *values in rows:
        defined = re.search(rf"#define MPI_{name.upper()}\b.*(0x\w+)", header.read_text())
        assert int(defined[1], 16) == int(values[column], 16), name


def test_the_library_links_neither_mpi_nor_nccl():
    from mxnet import _core

    needs = subprocess.check_output(["ldd", _core.__file__], text=True)
    assert "libmxrt" in needs and "libmpi" not in needs and "libnccl" not in needs
