"""Threads, signals and forks around a model that is at work."""

import os
import signal
import subprocess
import sys
import textwrap
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose

from mxnet import gluon, nd

SOAK_SECONDS = float(os.environ.get("MXRT_SOAK_SECONDS", 3))


def resident_mib():
    return int(Path("/proc/self/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE") / 2**20


def test_sixteen_threads_share_a_model_in_level_memory():
    random = np.random.default_rng(0)
    filters, weight = random.normal(size=(32, 32, 3, 3)) / 17, random.normal(size=(5, 32))
    net = gluon.nn.HybridSequential()
    net.add(gluon.nn.Conv2D(32, 3, in_channels=32, activation="relu"), gluon.nn.GlobalAvgPool2D())
    net.add(gluon.nn.Dense(5, in_units=32))
    net.initialize()
    net[0].weight.set_data(nd.array(filters))
    net[2].weight.set_data(nd.array(weight))
    net.hybridize()
    images = [random.normal(size=(1 + i % 9, 32, 3 + i, 26 - i)) for i in range(24)]
    patches = (np.lib.stride_tricks.sliding_window_view(x, (3, 3), (2, 3)) for x in images)
    features = (np.einsum("nchwij,fcij->nfhw", p, filters, optimize=True) for p in patches)
    answers = [f.clip(0).mean((2, 3)) @ weight.T for f in features]

    def serve(seed, seconds):
        order, deadline, calls = np.random.default_rng(seed), time.monotonic() + seconds, 0
        while not calls or time.monotonic() < deadline:
            for i in order.permutation(len(images)):
                assert_allclose(net(nd.array(images[i])).asnumpy(), answers[i], atol=1e-4)
            calls += len(images)
        return calls

    with ThreadPoolExecutor(16) as pool:
        calls, sizes = 0, []
        for _ in range(5):
            calls += sum(pool.map(serve, range(16), [SOAK_SECONDS / 5] * 16))
            sizes.append(round(resident_mib(), 1))
    print(f"{calls} calls, resident MiB {sizes}")
    assert sizes[-1] - sizes[1] < 8


@pytest.mark.parametrize("style", ["eager", "hybridized", "module", "loader"])
def test_ctrl_c_stops_training_and_the_model_can_be_saved(style, tmp_path):
    source = """
        import signal, sys
        signal.signal(signal.SIGINT, signal.default_int_handler)
        import mxnet as mx
        from mxnet import autograd, gluon, nd
        style, path = sys.argv[1:]
        net = gluon.nn.HybridSequential()
        net.add(gluon.nn.Dense(256), gluon.nn.BatchNorm(), gluon.nn.Dense(2))
        net.initialize()
        net.hybridize(style != "eager")
        x, y = nd.random.normal(shape=(512, 256)), nd.zeros(512)
        net(x)
        trainer = gluon.Trainer(net.collect_params(), "sgd")
        module = mx.mod.Module(mx.sym.SoftmaxOutput(net(mx.sym.var("data")), name="softmax"))
        loader = gluon.data.DataLoader(x, 256, num_workers=2 if style == "loader" else 0)
        try:
            if style == "module":
                report = lambda *_: print("training", flush=True)
                module.fit(mx.io.NDArrayIter(x, y, 256), num_epoch=10**9, epoch_end_callback=report)
            while True:
                for batch in loader:
                    with autograd.record():
                        loss = net(batch).square().mean()
                    loss.backward()
                    trainer.step(1)
                print("training", flush=True)
        except KeyboardInterrupt:
            module.save_params(path) if style == "module" else net.save_parameters(path)
    """
    command = [sys.executable, "-c", textwrap.dedent(source), style, tmp_path / "p"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen(command, text=True, start_new_session=True, **pipes) as child:
        try:
            assert child.stdout.readline() == "training\n"
            os.killpg(child.pid, signal.SIGINT)  # as a terminal does
            assert child.communicate(timeout=60)[1] == ""
        finally:
            child.kill()
    assert child.returncode == 0
    assert all(np.isfinite(a.asnumpy()).all() for a in nd.load(tmp_path / "p").values())


@pytest.mark.parametrize("own_handler", [False, True])
def test_ctrl_c_stops_inside_a_pass_unless_the_program_handles_it(fresh_process, own_handler):
    source = """
        import os, signal, sys, threading
        signal.signal(signal.SIGINT, signal.default_int_handler)
        import numpy as np, mxnet as mx
        from mxnet import nd
        if sys.argv[1] == "True":
            signal.signal(signal.SIGINT, lambda *_: print("handled"))
        mx.optimizer.get_updater(mx.optimizer.SGD())(0, nd.ones(1), nd.ones(1))  # diverts Ctrl-C
        x = first = mx.sym.var("x")
        for _ in range(300):
            x = mx.sym.dot(x, first)
        graph = nd.CachedOp(mx.sym.Group([mx.sym.dot(first, first.transpose()), x]))
        one, early, late = nd.eye(512), nd.zeros((512, 512)), nd.zeros((512, 512))
        # NumPy's views show how far the pass has come.
        seen = [np.from_dlpack(array) for array in (early, late)]
        def interrupt():
            while seen[0][0, 0] == 0:
                pass
            os.kill(os.getpid(), signal.SIGINT)
        threading.Thread(target=interrupt).start()
        try:
            graph(one, out=[early, late])
        except KeyboardInterrupt:
            try:
                late.asnumpy()
            except mx.MXNetError as error:
                print("stopped" if "Ctrl-C" in str(error) else error)
        nd.waitall()
        print(seen[1][0, 0], graph(one)[1].sum().asscalar())
    """
    expected = ["handled", "1.0", "512.0"] if own_handler else ["stopped", "0.0", "512.0"]
    assert fresh_process(source, own_handler).split() == expected


def test_forks_while_other_threads_compute_and_compile(fresh_process):
    source = """
        import itertools, os, threading
        from mxnet import nd
        def work():
            for n in itertools.cycle(range(100, 400)):
                nd.dot(nd.ones((n, 64)), nd.ones((64, n))).wait_to_read()
        for _ in range(4):
            threading.Thread(target=work, daemon=True).start()
        for n in range(200, 220):
            if os.fork() == 0:
                os._exit(int(nd.dot(nd.ones((n, n)), nd.ones((n, n))).mean().asscalar()))
            print(os.waitstatus_to_exitcode(os.wait()[1]))
    """
    assert fresh_process(source).split() == [str(n) for n in range(200, 220)]


def test_a_storm_of_signals_harms_no_product(fresh_process):
    source = """
        import signal
        from mxnet import gluon, nd
        x, gru, caught = nd.ones((512, 512)), gluon.rnn.GRU(512), []
        gru.initialize("zeros")
        signal.signal(signal.SIGALRM, lambda *_: caught.append(1))
        signal.setitimer(signal.ITIMER_REAL, 3e-4, 3e-4)
        totals = set()
        for n in range(400, 440):
            totals.add(float(nd.dot(x[:n], x, transpose_b=n % 2).mean().asscalar()))
            totals.add(float(gru(x[: n - 390].reshape(1, -1, 512)).sum().asscalar()))
        signal.setitimer(signal.ITIMER_REAL, 0)
        print(*sorted(totals), len(caught) > 0)
    """
    assert fresh_process(source).split() == ["0.0", "512.0", "True"]
