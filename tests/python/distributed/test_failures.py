"""A job in trouble ends, and says why."""

import time
from pathlib import Path

import pytest
from launchers import JOBS, KINDS, output_of, python_on, run_source


def is_alive(pid):
    try:
        return Path("/proc", pid, "cmdline").read_text() != ""
    except OSError:
        return False


@pytest.fixture(scope="module")
def unbroken(tmp_path_factory):
    folder = tmp_path_factory.mktemp("unbroken")
    output_of([*python_on("mpich", 2), JOBS / "resumable_job.py", folder])
    return (folder / "10.params").read_bytes()


@pytest.mark.parametrize("signal", ["SIGKILL", "SIGSTOP"])
@pytest.mark.parametrize("kind", KINDS)
def test_a_lost_rank_ends_the_job_which_then_resumes(kind, signal, unbroken, tmp_path):
    command = [*python_on(kind, 2), JOBS / "resumable_job.py", tmp_path]
    output = output_of([*command, signal], fails=True, MXRT_COLLECTIVE_TIMEOUT=8)
    assert signal == "SIGKILL" or "no answer from some other rank within 8 s" in output
    deadline = time.monotonic() + 20
    while any(is_alive(path.read_text()) for path in tmp_path.glob("*.pid")):
        assert time.monotonic() < deadline, "a rank has outlived the job"
        time.sleep(0.1)
    assert "resumed after step 4" in output_of(command)
    assert (tmp_path / "10.params").read_bytes() == unbroken


def test_a_disagreement_names_the_tensor_on_every_rank_and_harms_nothing_else():
    source = """
        import pytest
        rank = hvd.rank()
        with pytest.raises(mx.MXNetError, match=r"'sizes'.*\\(2,\\).*rank 1.*'sizes'.*\\(3,\\)"):
            hvd.allreduce(nd.ones(2 + rank), name="sizes").asnumpy()
        with pytest.raises(mx.MXNetError, match="'kinds', float32.*'kinds', int32"):
            hvd.broadcast(nd.ones(2, dtype=["float32", "int32"][rank]), 0, "kinds").asnumpy()
        with pytest.raises(mx.MXNetError, match=r"'rows'.*\\(2,\\).*\\(3,\\)"):
            hvd.allgather(nd.ones((1, 2 + rank)), "rows")
        with pytest.raises((mx.MXNetError, IndexError), match="failed to compute|out of range"):
            hvd.allreduce(nd.ones(2).take(nd.array([9 * rank]), mode="raise")).asnumpy()

        net = mx.gluon.nn.Dense(2 + rank, in_units=1, prefix="head_")
        net.initialize()
        trainer = mx.gluon.Trainer(net.collect_params(), "sgd", kvstore="dist_sync")
        with mx.autograd.record():
            loss = net(nd.ones((1, 1)))
        loss.backward()
        with pytest.raises(mx.MXNetError, match="ranks disagree.*head_"):
            trainer.step(1)
            net.weight.data().asnumpy()
        print("sum %s" % hvd.allreduce(nd.ones(1), average=False).asscalar())
    """
    assert run_source("openmpi", 2, source).count("sum 2.0") == 2


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(
    ("ending", "message"), [("raise SystemExit", "it has ended"), ("1 / 0", "ZeroDivisionError")]
)
def test_a_rank_that_leaves_early_is_not_waited_for(kind, ending, message):
    source = f"""
        if hvd.rank() == 1:
            {ending}
        hvd.allreduce(nd.ones(1)).asnumpy()
    """
    assert message in run_source(kind, 2, source, fails=True)


def test_a_bad_time_limit_is_refused_at_the_start():
    output = run_source("mpich", 1, "", fails=True, MXRT_COLLECTIVE_TIMEOUT="soon")
    assert "MXRT_COLLECTIVE_TIMEOUT" in output


@pytest.mark.parametrize("kind", KINDS)
def test_a_rank_may_end_with_products_queued_behind_its_collectives(kind):
    source = """
        x = nd.eye(32)
        nd.dot(x, x).wait_to_read()
        for _ in range(500):
            x = nd.dot(hvd.allreduce(x), x)
        if hvd.rank() == 0:
            print("trace", x.sum().asscalar())
    """
    assert "trace 32.0" in run_source(kind, 2, source)
