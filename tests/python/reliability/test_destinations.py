"""Every kind of save treats its destination alike, and every kind of load its source."""

import json
import os
import stat
import struct
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import mxnet as mx
from mxnet import nd

as_root = pytest.mark.skipif(os.geteuid() != 0, reason="only root can act for another user")
NOBODY = 65534
# Larger than a pipe's buffer, and than our own.
VALUES = nd.arange(40_000)
GRAPH = mx.sym.FullyConnected(mx.sym.var("x"), num_hidden=1, no_bias=True, name="fc")


def store():
    result = mx.kv.create()
    result.set_optimizer(mx.optimizer.SGD(momentum=0.5))
    return result


def save_states(path):
    saved = store()
    saved._updater.states[0] = VALUES
    saved.save_optimizer_states(path)


def load_states(path):
    loaded = store()
    loaded.load_optimizer_states(path)
    return loaded._updater.states[0]


def save_onnx(path):
    weights = {"fc_weight": VALUES.reshape(1, -1)}
    mx.onnx.export_model(GRAPH, weights, [(1, VALUES.size)], onnx_file_path=path)


def is_ours(array):
    return array.asnumpy().ravel().tolist() == list(range(40_000))


KINDS = {
    "arrays": (lambda path: nd.save(path, [VALUES]), lambda path: is_ours(nd.load(path)[0])),
    "symbol": (GRAPH.save, lambda path: mx.sym.load(path).list_outputs() == ["fc_output"]),
    "states": (save_states, lambda path: is_ours(load_states(path))),
    "safetensors": (
        lambda path: nd.save_safetensors(path, {"x": VALUES}),
        lambda path: is_ours(nd.load_safetensors(path)["x"]),
    ),
    "onnx": (save_onnx, lambda path: is_ours(*mx.onnx.import_model(path)[1].values())),
}


@pytest.fixture(params=KINDS)
def kind(request):
    return KINDS[request.param]


@pytest.fixture
def save(kind):
    return kind[0]


@pytest.fixture
def holds_it(kind):
    return kind[1]


@pytest.fixture
def contents(save, tmp_path_factory):
    save(path := tmp_path_factory.mktemp("plain") / "file")
    return path.read_bytes()


def mode_of(path):
    return stat.S_IMODE(path.stat().st_mode)


def test_a_new_file_follows_the_umask(save, tmp_path):
    before = os.umask(0o027)
    try:
        save(tmp_path / "new")
    finally:
        os.umask(before)
    assert mode_of(tmp_path / "new") == 0o640


def test_an_old_file_keeps_its_link_and_mode(save, holds_it, tmp_path):
    target, link = tmp_path / ("long" * 63), tmp_path / "link"
    target.write_text("old")
    target.chmod(0o604)
    link.symlink_to(target)
    save(link)
    assert link.is_symlink() and mode_of(target) == 0o604 and holds_it(target)


@as_root
def test_an_old_file_keeps_its_owner_and_access_list(save, tmp_path):
    (path := tmp_path / "file").write_text("old")
    os.chown(path, NOBODY, NOBODY - 1)
    # The kernel's form of user::rw-, user:7:r--, group::---, mask::r--, other::---.
    entries = (1, 6, -1), (2, 4, 7), (4, 0, -1), (16, 4, -1), (32, 0, -1)
    acl = struct.pack("<I", 2) + b"".join(struct.pack("<HHi", *entry) for entry in entries)
    try:
        os.setxattr(path, "system.posix_acl_access", acl)
    except OSError:
        acl = None
    save(path)
    assert (path.stat().st_uid, path.stat().st_gid) == (NOBODY, NOBODY - 1)
    assert acl is None or os.getxattr(path, "system.posix_acl_access") == acl


@as_root
@pytest.mark.parametrize(
    ("folder_mode", "owner", "mode"),
    [(0o777, NOBODY, 0o444), (0o755, NOBODY, 0o644), (0o777, 0, 0o666), (0o1777, 0, 0o666)],
    ids=["read-only", "closed folder", "another's file", "sticky folder"],
)
def test_a_plain_user_can_save_just_where_they_may_write(save, contents, folder_mode, owner, mode):
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder, "file")).write_bytes(old := bytes(10**6))
        os.chown(path, owner, owner)
        path.chmod(mode)
        os.chmod(folder, folder_mode)
        os.seteuid(NOBODY)
        try:
            if mode == 0o444:
                with pytest.raises(PermissionError, match="file"):
                    save(path)
            else:
                save(path)
        finally:
            os.seteuid(0)
        assert path.read_bytes() == (old if mode == 0o444 else contents)
        assert (path.stat().st_uid, mode_of(path), os.listdir(folder)) == (owner, mode, ["file"])


def test_a_reader_of_an_empty_file_sees_the_save(save, contents, tmp_path):
    (tmp_path / "file").touch()
    with (tmp_path / "file").open("rb") as file:
        save(tmp_path / "file")
        assert file.read() == contents


def test_a_named_temporary_file_can_be_saved_to_again(save, contents, tmp_path):
    with tempfile.NamedTemporaryFile(dir=tmp_path) as file:
        nd.save(file.name, nd.zeros(10**5))
        save(file.name)
        assert file.read() == contents


def test_a_descriptor_is_written_to_and_not_its_name(save, contents, tmp_path):
    (tmp_path / "named").write_text("old")
    with tempfile.TemporaryFile(dir=tmp_path) as nameless, (tmp_path / "named").open("rb") as named:
        for file in nameless, named:
            save(f"/dev/fd/{file.fileno()}")
            assert file.read() == contents
    assert os.listdir(tmp_path) == ["named"]


def test_a_pipe_carries_a_save_from_one_thread_to_another(save, holds_it, tmp_path):
    os.mkfifo(path := tmp_path / "pipe")
    with ThreadPoolExecutor() as threads:
        saving = threads.submit(save, path)
        assert holds_it(path)
        saving.result()


def test_a_file_uri_names_a_local_file(save, holds_it, tmp_path):
    save((path := tmp_path / "50% of é").as_uri())
    assert holds_it(path) and holds_it(path.as_uri())
    assert holds_it(path.as_uri().replace("file://", "file://localhost"))
    with pytest.raises(mx.MXNetError, match="in the place of a host"):
        holds_it("file://folder/name")


def test_data_comes_from_uris_and_pipes(tmp_path):
    files = (tmp_path / "a b.idx").as_uri(), (tmp_path / "a b.rec").as_uri()
    mx.recordio.MXIndexedRecordIO(*files, "w").write_idx(3, b"record")
    assert mx.recordio.MXIndexedRecordIO(*files, "r").read_idx(3) == b"record"
    os.mkfifo(pipe := tmp_path / "pipe")
    with ThreadPoolExecutor() as threads:
        threads.submit(pipe.write_text, "1,2\n3,4\n")
        rows = mx.io.CSVIter(data_csv=pipe.as_uri(), data_shape=2, batch_size=2)
    assert rows.next().data[0].asnumpy().tolist() == [[1, 2], [3, 4]]


def test_a_size_in_a_pipe_is_believed_only_as_far_as_the_data_goes():
    header = struct.pack("<3QIiiq3i", 0x112, 0, 1, 0xF993FAC9, 0, 1, 2**50, 1, 0, 0)
    reader, writer = os.pipe()
    with open(writer, "wb") as file:
        file.write(header)
    with open(reader, "rb"), pytest.raises(mx.MXNetError, match="cut short"):
        nd.load(f"/dev/fd/{reader}")


def test_a_failed_save_sends_nothing_to_a_pipe_or_an_empty_file(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    (tmp_path / "empty").touch()
    for path in tmp_path.iterdir():
        failed = nd.take(nd.ones(2), nd.array([5]), mode="raise")
        with open(os.open(path, os.O_RDONLY | os.O_NONBLOCK), "rb") as file:
            with pytest.raises(mx.MXNetError, match="cannot save"):
                nd.save(path, [VALUES, failed])
            assert file.read() == b""


def test_threads_that_save_one_file_never_show_a_mixture(tmp_path):
    nd.save(path := tmp_path / "file", nd.zeros(50_000))

    def save_and_load(number):
        nd.save(path, nd.full(50_000, number))
        return len(set(nd.load(path)[0].asnumpy()))

    with ThreadPoolExecutor(4) as threads:
        assert set(threads.map(save_and_load, range(40))) == {1}


@as_root
@pytest.mark.parametrize(
    "setup", ['mount --bind "$1/old" "$1/file"', "mount -t tmpfs none /proc/$$/fd"]
)
def test_a_mounted_file_and_a_system_without_nameless_files(setup, tmp_path):
    if subprocess.run(["unshare", "--mount", "true"]).returncode:
        pytest.skip("there are no mount namespaces")
    for name in "old", "file", ".mxrt-1.tmp", ".mxrt-2.tmp":
        (tmp_path / name).write_text("old")
    os.utime(tmp_path / ".mxrt-1.tmp", (0, 0))
    source = "import sys, mxnet as mx; mx.nd.save(sys.argv[1] + '/file', mx.nd.ones(1))"
    script = f'{setup} && exec "$0" -c "$2" "$1"'
    command = ["unshare", "--mount", "sh", "-c", script, sys.executable, tmp_path, source]
    subprocess.run(command, check=True)
    is_mounted = "--bind" in setup
    assert nd.load(tmp_path / ("old" if is_mounted else "file"))[0].asscalar() == 1
    left = {path.name for path in tmp_path.glob(".*")}
    assert left == ({".mxrt-1.tmp", ".mxrt-2.tmp"} if is_mounted else {".mxrt-2.tmp"})


def test_a_symbol_one_byte_over_the_limit_is_not_read(fresh_process, tmp_path):
    with (path := tmp_path / "m-symbol.json").open("wb") as file:
        file.write(b'{"nodes":')
        file.truncate(2**30 + 1)
    source = """
        import resource, sys, mxnet as mx, mxnet.__main__
        before = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
        for read in lambda: mx.sym.load(sys.argv[2]), mxnet.__main__.main:
            try:
                read()
            except (mx.MXNetError, SystemExit) as error:
                print(error)
        assert resource.getrusage(resource.RUSAGE_SELF).ru_maxrss < before + 100_000
    """
    assert fresh_process(source, "inspect", path).count("larger than 1 GiB") == 2


def test_names_cannot_steer_the_terminal(tmp_path, capsys, monkeypatch):
    from mxnet.__main__ import main

    name = "a\x1b[2J\nb\u202e"
    graph = mx.sym.relu(mx.sym.var(name), name=name + "2")
    graph.save(path := tmp_path / "m\x1b-symbol.json")
    monkeypatch.setattr(sys, "argv", ["mxnet", "inspect", str(path)])
    main()
    mx.viz.print_summary(graph)
    broken = json.loads(graph.tojson())
    broken["nodes"][1]["inputs"] = [[9, 0]]
    path.write_text(json.dumps(broken))
    with pytest.raises(SystemExit) as refusal:
        main()
    for text in capsys.readouterr().out, refusal.value.code:
        assert r"a\x1b[2J\nb\u202e" in text and not {"\x1b", "\u202e"} & set(text)


def test_an_error_that_lists_operators_keeps_its_lines(tmp_path, monkeypatch):
    from mxnet.__main__ import main

    mx.model.save_checkpoint(prefix := f"{tmp_path}/m", 0, mx.sym.gamma(mx.sym.var("x")), {}, {})
    monkeypatch.setattr(sys, "argv", ["mxnet", "convert", prefix, f"{prefix}.onnx", "--input=1"])
    with pytest.raises(SystemExit) as refusal:
        main()
    assert refusal.value.code.splitlines()[1].startswith("  gamma")
