"""Memory that processes share, forks at awkward moments, and the end of a DataLoader's process."""

import multiprocessing
import os
import subprocess
import sys
import textwrap
import threading
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import numpy as np
import pytest

import mxnet as mx
from mxnet import autograd, gluon, nd

SHARED = mx.Context("cpu_shared")
FORK = multiprocessing.get_context("fork")
# These limits only tell a hang from an end.
PATIENCE = 60


def in_child(function, *arguments):
    child = FORK.Process(target=function, args=arguments)
    child.start()
    child.join(PATIENCE)
    child.kill()
    child.join()
    assert child.exitcode == 0


@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_writes_to_shared_arrays_pass_both_ways(fresh_process, tmp_path, method):
    (tmp_path / "job.py").write_text("""
def work(arrays, line):
    for array in *arrays, *line.recv():
        array += 1
    line.send(arrays[0].asnumpy().tolist())
""")
    source = """
        import multiprocessing, sys, mxnet as mx
        sys.path.append(sys.argv[2])
        from job import work
        shared, context = mx.Context("cpu_shared"), multiprocessing.get_context(sys.argv[1])
        small, large = mx.nd.zeros(1, shared), mx.nd.zeros((3, 10**5)).as_in_context(shared)
        given = [small, small.copy(), large[1], mx.np.zeros(1, ctx=shared), mx.nd.zeros(1)]
        ours, theirs = context.Pipe()
        child = context.Process(target=work, args=(given, theirs))
        child.start()
        small += 10
        ours.send(sent := [mx.nd.zeros(1, shared), large[2], mx.nd.zeros(1)])
        print(*ours.recv(), *(array.asnumpy().min() for array in [*given, *sent, large[0]]))
    """
    expected = [11, 11, 1, 1, 1, 0, 1, 1, 0, 0]
    assert list(map(float, fresh_process(source, method, tmp_path).split())) == expected


def test_parent_and_child_do_not_get_the_same_memory_for_new_arrays():
    nd.zeros(1, SHARED)
    in_child(lambda: nd.ones(1, SHARED).wait_to_read())
    untouched = nd.empty(1, SHARED)
    assert untouched.asscalar() == 0


def test_a_small_array_outlives_its_sender():
    queue = FORK.Queue()
    in_child(lambda: queue.put(nd.full(2, 7, SHARED)))
    assert queue.get().asnumpy().tolist() == [7, 7]


def test_a_hybridized_block_sees_weights_that_another_process_has_trained():
    net = gluon.nn.HybridSequential()
    net.add(gluon.nn.Dense(16, in_units=16, use_bias=False))
    net.initialize("zeros", SHARED)
    net.hybridize()
    x = nd.ones((16, 16))
    assert net(x).max().asscalar() == 0

    def step():
        with autograd.record():
            y = net(x)
        y.backward()
        gluon.Trainer(net.collect_params(), "sgd", {"learning_rate": 1}).step(16)

    in_child(step)
    assert net(x).max().asscalar() == -16


def test_only_copies_of_a_shared_array_are_shared(both):
    ours, theirs = both("""
x = mx.nd.ones((2, 3), mx.Context("cpu_shared", 0))
out = [str(y.context) for y in (x + 1, x.T, x[0], x.copy(), x.astype("int32"), x.zeros_like())]
""")
    assert ours == theirs


def test_shared_arrays_leave_the_program_its_descriptors_and_mappings(fresh_process):
    source = """
        import os, resource, mxnet as mx
        resource.setrlimit(resource.RLIMIT_NOFILE, (128, 128))
        shared = mx.Context("cpu_shared")
        kept = [mx.nd.empty(size, shared) for size in [1] * 70_000 + [10**5] * 300]
        print(len([os.dup(0) for _ in range(20)]))
        try:
            mx.nd.empty(2**44, shared)
        except mx.MXNetError as error:
            print("out of memory" in str(error))
    """
    assert fresh_process(source).split() == ["20", "True"]


@contextmanager
def paused_in(make_work):
    """Runs `make_work(pause)()` on a thread, which stays in its first `pause` during the block."""
    inside, release = threading.Event(), threading.Event()

    def pause():
        if not inside.is_set():
            inside.set()
            release.wait()

    work = make_work(pause)
    thread = threading.Thread(target=work, daemon=True)
    thread.start()
    assert inside.wait(PATIENCE)
    try:
        yield work
    finally:
        release.set()
        thread.join()


def an_initializer(pause):
    class Slow(mx.init.One):
        def _init_weight(self, name, array):
            pause()
            super()._init_weight(name, array)

    net = gluon.nn.Dense(2)
    net.initialize(Slow())
    return lambda: net(nd.ones((1, 2))).wait_to_read()


def a_trace(pause):
    net = gluon.nn.HybridLambda(lambda F, x: pause() or x + 1)
    net.hybridize()
    return lambda: net(nd.ones(2)).wait_to_read()


def a_monitor(pause):
    executor = mx.sym.relu(mx.sym.var("x")).bind(mx.cpu(), [nd.ones(2)])
    executor.set_monitor_callback(lambda *_: pause())
    return executor.forward


def an_updater(pause):
    store = mx.kv.create()
    store.init(0, nd.ones(2))
    store._set_updater(lambda *_: pause())
    return lambda: store.push(0, nd.ones(2))


@pytest.mark.parametrize("callback", [an_initializer, a_trace, a_monitor, an_updater])
def test_a_user_s_callback_holds_up_neither_a_fork_nor_another_model(callback):
    with paused_in(callback) as work:
        in_child(work)
        other = threading.Thread(target=callback(lambda: None), daemon=True)
        other.start()
        other.join(PATIENCE)
        assert not other.is_alive()


def test_a_child_can_use_what_another_thread_was_busy_with(fresh_process, tmp_path):
    (tmp_path / "rows").write_text(("1," * 5000 + "\n") * 64)
    source = """
        import itertools, os, signal, sys, threading, mxnet as mx
        rows = mx.io.CSVIter(data_csv=sys.argv[1], data_shape=5000, batch_size=32)
        store, x, sizes = mx.kv.create(), mx.nd.ones(10**6), itertools.count(8)
        store.init(0, x)
        def compile_anew():
            x, w = mx.nd.ones((1, 8, next(sizes), 8)), mx.nd.ones((8, 8, 5, 5))
            mx.nd.Convolution(x, w, kernel=(5, 5), num_filter=8, no_bias=True).wait_to_read()
        jobs = lambda: (rows.reset(), rows.next()), lambda: store.push(0, [x, x]), compile_anew
        def repeat(job):
            while True:
                job()
        for job in jobs:
            threading.Thread(target=repeat, args=[job], daemon=True).start()
        for _ in range(10):
            if os.fork() == 0:
                signal.alarm(30)
                for job in jobs:
                    job()
                os._exit(0)
            print(os.wait()[1])
    """
    assert fresh_process(source, tmp_path / "rows").split() == ["0"] * 10


def test_a_fork_does_not_wait_for_a_pipe_that_the_child_will_fill(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    loaded = []
    reader = threading.Thread(target=lambda: loaded.extend(nd.load(pipe)), daemon=True)
    reader.start()
    time.sleep(0.1)
    in_child(nd.save, pipe, nd.ones(1))
    reader.join(PATIENCE)
    assert loaded[0].asscalar() == 1


def test_a_child_goes_on_with_a_prefetching_iterator():
    batches = mx.io.PrefetchingIter(mx.io.NDArrayIter(np.arange(4)))
    batches.next()

    def finish():
        assert [batch.data[0].asscalar() for batch in batches] == [1, 2, 3]

    in_child(finish)
    finish()


LIVE_LOADER = """
    import ctypes, multiprocessing, os, signal, sys, time
    from mxnet import gluon
    kind, ending = sys.argv[1:]
    def read(index):
        if index:  # a process is stuck with the GIL
            time.sleep(999) if kind == "threads" else ctypes.PyDLL(None).sleep(999)
        return index
    def trial():
        global batches
        samples = gluon.data.SimpleDataset(range(9)).transform(read)
        loader = gluon.data.DataLoader(samples, 1, num_workers=2, thread_pool=kind == "threads")
        batches = iter(loader)
        next(batches)
        print(*(child.pid for child in multiprocessing.active_children()), flush=True)
        exec(ending)
    if kind == "in a child":
        multiprocessing.get_context("fork").Process(target=trial).start()
    else:
        trial()
"""


def is_alive(pid):
    with suppress(OSError):
        return Path("/proc", pid, "cmdline").read_text() != ""
    return False


@pytest.mark.parametrize(
    ("kind", "ending"),
    [
        ("processes", "pass"),
        ("processes", "os.kill(os.getpid(), signal.SIGKILL)"),
        ("in a child", "1 / 0"),
        ("threads", "sys.exit(3)"),
    ],
)
def test_a_process_with_stuck_workers_ends_and_so_do_they(kind, ending):
    command = [sys.executable, "-c", textwrap.dedent(LIVE_LOADER), kind, ending]
    workers = subprocess.run(command, capture_output=True, text=True, timeout=PATIENCE).stdout
    assert workers.endswith("\n") and len(workers.split()) == (0 if kind == "threads" else 2)
    deadline = time.monotonic() + PATIENCE
    while any(map(is_alive, workers.split())):
        assert time.monotonic() < deadline
        time.sleep(0.05)


def test_a_child_that_exits_leaves_its_parent_s_workers_alone():
    source = """
        import os, sys
        from mxnet import gluon
        batches = iter(gluon.data.DataLoader(range(20), 1, num_workers=2))
        next(batches)
        if os.fork() == 0:
            sys.exit()
        print(os.wait()[1], sum(batch.asscalar() for batch in batches))
    """
    command = [sys.executable, "-Wignore", "-c", textwrap.dedent(source)]
    done = subprocess.run(command, capture_output=True, text=True, timeout=PATIENCE)
    assert (done.stdout, done.stderr) == ("0 190\n", "")
