"""The names that users choose stay text, and the kernel cache stays theirs."""

import json
import shutil
import stat
import subprocess
import xml.etree.ElementTree as ET
from concurrent.futures import ThreadPoolExecutor

import pytest

import mxnet as mx

NAMES = ["a:b", "a_b", "<b>x</b>", 'q"]; z [', "end\\", "\\N\\l", "&amp;", "*/ #é", "node"]


def chain():
    net = mx.sym.var("data")
    for name in NAMES:
        net = mx.sym.relu(net, name=name)
    return net


def test_graphviz_draws_each_name_as_it_is():
    if not shutil.which("dot"):
        pytest.skip("Graphviz is not installed")
    source = mx.viz.plot_network(chain(), title="<b>\\").source
    picture = ET.fromstring(subprocess.check_output(["dot", "-Tsvg"], input=source.encode()))
    assert sorted(text.text for text in picture.iterfind(".//{*}text")) == sorted([*NAMES, "data"])


def test_json_and_traces_hold_each_name_as_it_is(tmp_path):
    assert [node["name"] for node in json.loads(chain().tojson())["nodes"]][1:] == NAMES
    mx.profiler.set_config(filename=str(tmp_path / "trace"))
    mx.profiler.set_state("run")
    for name in NAMES:
        mx.profiler.Marker(mx.profiler.Domain(name), name).mark()
    mx.profiler.set_state("stop")
    mx.profiler.dump()
    events = json.loads((tmp_path / "trace").read_text())["traceEvents"]
    assert [event["name"] for event in events if event["ph"] == "i"] == NAMES


COMPILE = """
    import mxnet as mx
    net = mx.sym.tanh(mx.sym.var("secret_input") * 2, name="secret_layer").sum(name="secret_sum")
    assert net.eval(mx.gpu(), secret_input=mx.nd.zeros(9, mx.gpu()))[0].asscalar() == 0
    print(mx._core.compiled_kernel_count())
"""


def test_kernels_are_private_nameless_and_shared_by_processes(stand_ins, fresh_process, tmp_path):
    def compiled(_=None):
        return int(fresh_process(COMPILE, MXRT_KERNEL_CACHE=str(cache)))

    cache = tmp_path / "cache"
    with ThreadPoolExecutor() as pool:
        assert max(pool.map(compiled, range(3))) > 0
    entries = list(cache.iterdir())
    assert {stat.S_IMODE(path.stat().st_mode) for path in [cache, *entries]} == {0o700, 0o600}
    sources = b"".join(entry.read_bytes() for entry in entries)
    assert b"tanh" in sources and b"secret" not in sources
    assert compiled() == 0
    entries[0].chmod(0o666)
    assert compiled() == 1


def test_a_home_that_cannot_be_written_does_no_harm(stand_ins, fresh_process):
    source = "import os; del os.environ['MXRT_KERNEL_CACHE']\nif True:" + COMPILE
    assert int(fresh_process(source, HOME="/proc", XDG_CACHE_HOME="")) > 0
