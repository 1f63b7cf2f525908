"""Lists of arrays. The bytes are built here from the layouts in docs/formats.md."""

import os
import stat
import struct

import numpy as np
import pytest

import mxnet as mx

V1, V2, V3 = 0xF993FAC8, 0xF993FAC9, 0xF993FACA
FLAGS = ["float32", "float64", "float16", "uint8", "int32", "int8", "int64", "bool"]
VALUES = np.arange(6, dtype=np.float32).reshape(2, 3)


def header(version, shape, storage=0):
    if version == 0:
        return struct.pack(f"<I{len(shape)}I", len(shape), *shape)
    start = struct.pack("<I", V1) if version == V1 else struct.pack("<Ii", version, storage)
    return start + struct.pack(f"<i{len(shape)}q", len(shape), *shape)


def record(version, values, device=(1, 0)):
    place = struct.pack("<3i", *device, FLAGS.index(values.dtype.name))
    return header(version, values.shape) + place + values.tobytes()


def array_list(records, names=()):
    spelled = b"".join(struct.pack("<Q", len(name)) + name for name in names)
    start = struct.pack("<3Q", 0x112, 0, len(records))
    return start + b"".join(records) + struct.pack("<Q", len(names)) + spelled


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model.params"


@pytest.mark.parametrize("version", [0, V1, V2, V3])
def test_every_version_is_read(version, path):
    path.write_bytes(array_list([record(version, VALUES), record(version, -VALUES)], [b"b", b"a"]))
    with mx.np_shape(version == V3):
        arrays = mx.nd.load(path)
    assert list(arrays) == ["b", "a"]
    np.testing.assert_array_equal(arrays["b"].asnumpy(), VALUES)
    np.testing.assert_array_equal(arrays["a"].asnumpy(), -VALUES)


@pytest.mark.parametrize("dtype", FLAGS)
def test_every_dtype_is_written_and_read_under_its_flag(dtype, path):
    values = VALUES.astype(dtype)
    contents = array_list([record(V2, values)])
    mx.nd.save(str(path), mx.nd.array(values, dtype=dtype))
    assert path.read_bytes() == contents
    (array,) = mx.nd.load_frombuffer(contents)
    np.testing.assert_array_equal(array.asnumpy(), values, strict=True)


def test_numpy_shape_mode_keeps_scalars_and_empty_arrays(path):
    values = [np.array(7, np.float32), np.zeros((0, 3), np.float32)]
    with mx.np_shape():
        mx.nd.save(path, [mx.nd.array(item) for item in values])
        assert path.read_bytes() == array_list([record(V3, item) for item in values])
        assert [array.shape for array in mx.nd.load(path)] == [(), (0, 3)]


def test_scalar_saved_outside_numpy_shape_mode_keeps_its_value(path):
    with mx.np_shape():
        scalar = mx.nd.array(np.array(7))
    mx.nd.save(path, scalar)
    assert path.read_bytes() == array_list([record(V2, np.array([7], np.float32))])


@pytest.mark.parametrize("version", [V2, V3])
def test_empty_array_of_the_other_shape_mode_says_how_to_load_it(version):
    with mx.np_shape(version != V3), pytest.raises(mx.MXNetError, match=r"mx\.np_shape"):
        mx.nd.load_frombuffer(array_list([record(version, VALUES[:0])]))


def test_record_without_an_array_does_not_upset_the_next():
    nothing, array = mx.nd.load_frombuffer(array_list([header(V2, ()), record(V2, VALUES)]))
    assert nothing is None
    np.testing.assert_array_equal(array.asnumpy(), VALUES)


def test_array_saved_from_a_gpu_that_is_not_here_comes_to_the_cpu():
    (array,) = mx.nd.load_frombuffer(array_list([record(V2, VALUES, device=(2, 99))]))
    assert array.context == mx.cpu()


def test_names_survive_whatever_their_encoding(path):
    contents = array_list([record(V2, VALUES)] * 2, ["größe".encode(), b"\xff"])
    arrays = mx.nd.load_frombuffer(contents)
    assert "größe" in arrays
    mx.nd.save(path, arrays)
    assert path.read_bytes() == contents


@pytest.mark.parametrize("version", [0, V1, V2])
def test_file_cut_at_any_byte_is_refused_by_name(version, path):
    contents = array_list([record(version, VALUES)] * 2, [b"first", b"second"])
    for length in range(1, len(contents)):
        path.write_bytes(contents[:length])
        with pytest.raises(mx.MXNetError, match=r"model\.params.*cut short"):
            mx.nd.load(path)


PLACE = struct.pack("<3i", 1, 0, 0)
BAD_FILES = {
    "empty": b"",
    "HTML": b"\n<!DOCTYPE html><html><title>404</title></html>",
    "Git LFS": b"version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 12\n",
    "mx.sym.load": b'{"nodes": []}',
    "zip": b"PK\x03\x04" + bytes(30),
    "another format": b"\x89HDF\r\n" + bytes(30),
    "no room for 1152921504606846976 arrays": struct.pack("<3Q", 0x112, 0, 2**60),
    "no room for its float32 values": array_list([header(V2, (2**20, 2**20)) + PLACE]),
    "too large|too many": array_list([header(V2, (2**62, 2**62)) + PLACE]),
    "negative": array_list([header(V2, (-5,)) + PLACE]),
    "rank": array_list([struct.pack("<Iii", V2, 0, 2**30)]),
    "99": array_list([header(V2, (1,)) + struct.pack("<3if", 1, 0, 99, 0)]),
    "storage type 7": array_list([header(V2, (1, 3), storage=7)]),
    "1 arrays but 2 names": array_list([record(V2, VALUES)], [b"a", b"b"]),
    "no room for a name": array_list([record(V2, VALUES)])[:-8] + struct.pack("<2Q", 1, 2**63),
}


@pytest.mark.parametrize("cause", BAD_FILES)
def test_bad_file_is_refused_with_its_name_and_the_cause(cause, path):
    path.write_bytes(BAD_FILES[cause])
    with pytest.raises(mx.MXNetError, match=rf"model\.params': .*({cause})"):
        mx.nd.load(path)


def test_missing_file_and_folder_are_refused_by_name(tmp_path):
    with pytest.raises(mx.MXNetError, match=r"absent.*No such file"):
        mx.nd.load(tmp_path / "absent\udcff")
    with pytest.raises(mx.MXNetError, match="is a folder"):
        mx.nd.load(tmp_path)
    with pytest.raises(mx.MXNetError, match=r"absent/x.*No such file"):
        mx.nd.save(tmp_path / "absent" / "x", [])


@pytest.mark.parametrize(
    ("data", "error"),
    [([VALUES], TypeError), ({1: None}, TypeError), ({"a": 1}, TypeError), (VALUES, ValueError)],
)
def test_save_of_something_else_writes_nothing(data, error, path):
    with pytest.raises(error):
        mx.nd.save(path, data)
    assert not path.exists()


def test_save_that_fails_midway_leaves_the_old_file_and_nothing_else(path, fresh_process):
    path.write_bytes(b"precious")
    source = """
        import resource, sys
        import mxnet as mx
        resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))
        try:
            mx.nd.save(sys.argv[1], mx.nd.ones(100_000))
        except mx.MXNetError as error:
            print(error)
    """
    assert "model.params': File too large" in fresh_process(source, path)
    assert path.read_bytes() == b"precious"
    assert list(path.parent.iterdir()) == [path]


def test_save_keeps_the_permissions_and_does_not_write_in_place(path):
    path.write_bytes(b"old")
    path.chmod(0o640)
    with path.open("rb") as reader:
        mx.nd.save(path, [])
        assert reader.read() == b"old"
    assert stat.S_IMODE(path.stat().st_mode) == 0o640


@pytest.mark.parametrize("target_exists", [True, False])
def test_save_follows_a_symbolic_link(target_exists, path):
    if target_exists:
        path.write_bytes(b"old")
    link = path.with_name("latest")
    link.symlink_to(path.name)
    mx.nd.save(link, [])
    assert link.is_symlink()
    assert path.read_bytes() == array_list([])


def test_save_writes_into_a_pipe_instead_of_replacing_it(path):
    os.mkfifo(path)
    with open(os.open(path, os.O_RDONLY | os.O_NONBLOCK), "rb") as reader:
        mx.nd.save(path, [])
        assert reader.read() == array_list([])
