"""A save that fails or is killed leaves the previous files whole, and nothing else."""

import os
import tarfile
import zipfile
from types import SimpleNamespace

import pytest

import mxnet as mx
from mxnet.gluon.contrib.estimator import CheckpointHandler

# A limit on file size stands for a full disk. Its signal, unless ignored, kills in mid-write.
SAVE_TWICE = """
    import os, resource, signal, sys
    import mxnet as mx, mxnet.onnx
    os.chdir(sys.argv[1])
    net = mx.gluon.nn.Dense(40, in_units=40)
    net.initialize()
    net.hybridize()
    trainer = mx.gluon.Trainer(net.collect_params(), "adam")
    def step():
        with mx.autograd.record():
            y = net(mx.nd.ones((1, 40)))
        y.backward()
        trainer.step(1)
    weights = {name: p.data() for name, p in net.collect_params().items()}
    graph = net(mx.sym.var("data"))
    saves = [
        lambda: mx.nd.save("arrays", weights),
        lambda: graph.save("graph"),
        lambda: net.save_parameters("parameters"),
        lambda: net.export("exported"),
        lambda: mx.model.save_checkpoint("checkpoint", 1, graph, weights, {}),
        lambda: trainer.save_states("states"),
        lambda: mx.nd.save_safetensors("tensors", weights),
        lambda: mx.onnx.export_model(graph, weights, [(1, 40)], onnx_file_path="onnx"),
    ]
    def files():
        return {name: open(name, "rb").read() for name in os.listdir()}
    step()
    for save in saves:
        save()
    before = files()
    step()
    for save in saves:
        if os.fork() == 0:
            signal.signal(signal.SIGXFSZ, getattr(signal, sys.argv[2]))
            resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
            resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))
            try:
                save()
            except Exception as error:
                os._exit(7 if "File too large" in str(error) else 1)
            os._exit(0)
        print(os.waitstatus_to_exitcode(os.wait()[1]))
    assert len(before) == 10 and files() == before
"""


def test_a_save_that_is_killed_midway(fresh_process, tmp_path):
    assert fresh_process(SAVE_TWICE, tmp_path, "SIG_DFL").split() == ["-25"] * 8


def test_a_save_that_runs_out_of_room(fresh_process, tmp_path):
    assert fresh_process(SAVE_TWICE, tmp_path, "SIG_IGN").split() == ["7"] * 8


@pytest.mark.parametrize(
    "kind", ["export", "checkpoint", "module", "buckets", "block", "estimator"]
)
def test_no_file_of_a_checkpoint_is_replaced_unless_all_can_be(kind, tmp_path):
    def save():
        net = mx.gluon.nn.Dense(2, in_units=2, prefix="d_")
        net.initialize()
        net.hybridize()
        net(mx.nd.ones((1, 2)))
        graph, prefix = net(mx.sym.var("data")), tmp_path / "m"
        module = mx.mod.Module(graph, label_names=None)
        if kind == "buckets":
            module = mx.mod.BucketingModule(lambda _: (graph, ["data"], None), 1)
        module.bind([("data", (1, 2))])
        module.init_params()
        module.init_optimizer()
        trainer = mx.gluon.Trainer(net.collect_params(), "sgd")
        estimator = SimpleNamespace(net=net, trainer=trainer)
        {
            "export": lambda: net.export(prefix),
            "checkpoint": lambda: mx.model.save_checkpoint(prefix, 0, graph, *module.get_params()),
            "module": lambda: module.save_checkpoint(prefix, 0, save_optimizer_states=True),
            "buckets": lambda: module.save_checkpoint(prefix, 0),
            "block": lambda: net.save(prefix),
            "estimator": lambda: CheckpointHandler(tmp_path)._write(estimator, "m"),
        }[kind]()

    def files():
        return {path: path.read_bytes() for path in tmp_path.iterdir() if path.is_file()}

    save()
    paths = list(files())
    assert len(paths) > 1
    for blocked in paths:
        for path in paths:
            path.write_text("old")
        blocked.unlink()
        blocked.mkdir()
        with pytest.raises(IsADirectoryError, match=blocked.name):
            save()
        assert files() == {path: b"old" for path in paths if path != blocked}
        blocked.rmdir()


def test_a_record_writer_empties_neither_file_unless_it_can_write_both(tmp_path):
    (old := tmp_path / "old").write_text("0\t0\n")
    absent = tmp_path / "absent/file"
    for index, records in (old, absent), (absent, old), (tmp_path / "new", absent):
        with pytest.raises((OSError, mx.MXNetError), match="absent"):
            mx.recordio.MXIndexedRecordIO(index, records, "w")
        assert (os.listdir(tmp_path), old.read_text()) == (["old"], "0\t0\n")


def test_a_key_that_does_not_fit_leaves_the_index_readable(fresh_process, tmp_path):
    source = """
        import resource, sys, mxnet as mx
        resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))
        files = sys.argv[1] + "/idx", sys.argv[1] + "/rec"
        writer = mx.recordio.MXIndexedRecordIO(*files, "w", str)
        for key in "first", "x" * 90, "last":
            try:
                writer.write_idx(key, key[:5].encode())
            except OSError:
                print("refused")
        reader = mx.recordio.MXIndexedRecordIO(*files, "r", str)
        print(*map(reader.read_idx, reader.keys))
    """
    assert fresh_process(source, tmp_path).split() == ["refused", "b'first'", "b'last'"]


def test_a_record_that_does_not_fit_leaves_the_others_readable(fresh_process, tmp_path):
    source = """
        import resource, sys, mxnet as mx
        resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))
        writer = mx.recordio.MXRecordIO(sys.argv[1], "w")
        for record in b"first", bytes(200), b"last":
            try:
                writer.write(record)
            except mx.MXNetError:
                print("refused")
        print(*iter(mx.recordio.MXRecordIO(sys.argv[1], "r").read, None))
    """
    assert fresh_process(source, tmp_path / "r").split() == ["refused", "b'first'", "b'last'"]


def test_a_zip_archive_stays_inside_its_folder(tmp_path):
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
        for name in "../up", f"{tmp_path}/absolute", "plain":
            archive.writestr(name, "x")
    mx.test_utils.get_zip_data(str(tmp_path / "data"), (tmp_path / "a.zip").as_uri(), "a.zip")
    assert sorted(os.listdir(tmp_path)) == ["a.zip", "data"]
    assert (tmp_path / "data/plain").read_text() == "x"


def test_a_tar_archive_stays_inside_its_folder(tmp_path):
    (root := tmp_path / "data").mkdir()
    (record := tmp_path / "record").write_bytes(bytes([4]) + bytes(3072))
    with tarfile.open(root / "cifar-10-binary.tar.gz", "w:gz") as archive:
        archive.add(record, "../test_batch.bin")
    assert mx.gluon.data.vision.CIFAR10(root, train=False)[0][1] == 4
    assert sorted(os.listdir(tmp_path)) == ["data", "record"]


@pytest.mark.parametrize("load", [mx.nd.load, mx.npx.load, mx.sym.load, mx.nd.load_safetensors])
def test_a_pickle_under_the_name_of_a_model_is_not_run(load, tmp_path):
    (tmp_path / "model").write_text(f"cos\nmkdir\n(V{tmp_path}/ran\ntR.")
    with pytest.raises((mx.MXNetError, ValueError), match="model"):
        load(str(tmp_path / "model"))
    assert os.listdir(tmp_path) == ["model"]
