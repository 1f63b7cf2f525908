import json
import struct

import numpy as np
import pytest

import mxnet as mx
from mxnet import nd

HEADER = {
    "wide": {"dtype": "I64", "shape": [1, 1], "data_offsets": [0, 8]},
    "brain": {"dtype": "BF16", "shape": [2], "data_offsets": [8, 12]},
}
BODY = struct.pack("<q2H", 2**40 + 1, 0x3FC0, 0xC000)


def by_the_specification():
    header = json.dumps(HEADER).encode()
    return struct.pack("<Q", len(header)) + header + BODY


def test_files_are_read_and_written_by_the_specification(tmp_path):
    (path := tmp_path / "model.safetensors").write_bytes(by_the_specification())
    arrays = nd.load_safetensors(path)
    assert arrays["wide"].asnumpy().tolist() == [[2**40 + 1]]
    assert arrays["brain"].astype("float32").asnumpy().tolist() == [1.5, -2]

    nd.save_safetensors(path, arrays, {"format": "pt"})
    written = path.read_bytes()
    assert json.loads(written[8 : -len(BODY)]) == HEADER | {"__metadata__": {"format": "pt"}}
    assert written.endswith(BODY)


def test_a_cut_file_is_named_and_a_failed_save_keeps_the_old_one(tmp_path):
    (path := tmp_path / "cut").write_bytes(cut := by_the_specification()[:-1])
    with pytest.raises(mx.MXNetError, match="cut is cut short"):
        nd.load_safetensors(path)
    with pytest.raises(TypeError, match="'b' is not one"):
        nd.save_safetensors(path, {"a": nd.ones(1), "b": np.ones(1)})
    assert path.read_bytes() == cut


def test_the_library_reads_every_dtype_that_is_written(tmp_path):
    import safetensors.numpy

    dtypes = ["bool", "float16", "float32", "float64"]
    dtypes += [f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)]
    values = {f"é{dtype}": np.arange(3).astype(dtype) for dtype in dtypes}
    values |= {"scalar": np.array(2.0), "empty": np.zeros((0, 2))}
    with mx.np_shape():
        arrays = {name: nd.array(x, dtype=x.dtype) for name, x in values.items()}
        nd.save_safetensors(path := tmp_path / "file", arrays)
        ours = {name: x.asnumpy() for name, x in nd.load_safetensors(path).items()}
    for read in safetensors.numpy.load_file(path), ours:
        assert read.keys() == values.keys()
        for name, expected in values.items():
            np.testing.assert_array_equal(read[name], expected, strict=True)


@pytest.mark.parametrize(("dtype", "size"), [("F8_E4M3", 1), ("F8_E5M2", 1), ("C64", 8)])
def test_a_dtype_that_mxrt_lacks_is_named(tmp_path, dtype, size):
    header = json.dumps({"w": {"dtype": dtype, "shape": [1], "data_offsets": [0, size]}}).encode()
    (tmp_path / "file").write_bytes(struct.pack("<Q", len(header)) + header + bytes(size))
    with pytest.raises(mx.MXNetError, match=f"'w' has dtype {dtype}"):
        nd.load_safetensors(tmp_path / "file")
