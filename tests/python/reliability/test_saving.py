"""Every kind of save leaves the previous file whole when it is killed or the disk is full."""

import os
import stat
import tarfile
import zipfile

import pytest

import mxnet as mx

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
        return {name: open(name, "rb").read() for name in os.listdir() if name[0] != "."}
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
    assert not list(tmp_path.glob(".*"))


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


def test_states_keep_their_link_and_permissions(tmp_path):
    target, link = tmp_path / ("long" * 63), tmp_path / "link"
    target.touch(0o600)
    link.symlink_to(target)
    mx.nd.save_safetensors(link, {"x": mx.nd.ones(2)})
    assert link.is_symlink() and stat.S_IMODE(target.stat().st_mode) == 0o600
    assert mx.nd.load_safetensors(target)["x"].asnumpy().tolist() == [1, 1]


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
