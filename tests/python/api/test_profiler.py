import json

import pytest

import mxnet as mx
from mxnet import profiler


@pytest.fixture
def trace(tmp_path):
    path = tmp_path / "trace.json"
    profiler.set_config(filename=path, aggregate_stats=True)
    profiler.dumps(reset=True)
    profiler.set_state("run")
    yield path
    profiler.dump()


def events(path, category):
    return [e for e in json.loads(path.read_text())["traceEvents"] if e.get("cat") == category]


def counts(category):
    rows = json.loads(profiler.dumps(format="json"))["Time"].get(category, {})
    return {name: row["Count"] for name, row in rows.items()}


def test_operators_are_counted_unless_it_is_paused(trace):
    x = mx.nd.ones(1000).sqrt().sqrt()
    profiler.pause()
    x.exp()
    profiler.resume()
    profiler.dump(finished=False)
    x.sin()
    profiler.dump()
    x.cos()
    assert counts("operator") == {"_ones": 1, "sqrt": 2, "sin": 1}
    assert [event["name"] for event in events(trace, "operator")] == [
        "_ones",
        "sqrt",
        "sqrt",
        "sin",
    ]
    assert profiler.dumps(sort_by="count").split("operator")[1].splitlines()[2].startswith("sqrt")


def test_memory_rises_by_the_size_of_an_array(trace):
    kept = [mx.nd.ones(1), mx.nd.ones(1 << 20)]
    profiler.dump()
    before, after = (event["args"]["Memory: cpu/0"] for event in events(trace, "Device Storage"))
    assert after - before == pytest.approx(4 * kept[1].size, rel=0.3)


def test_a_graph_shows_its_kernels_inside_its_span(trace):
    net = mx.sym.FullyConnected(mx.sym.var("x"), num_hidden=3, name="fc").sin(name="out")
    executor = net.simple_bind(mx.cpu(), "null", x=(2, 5))
    executor.forward()
    profiler.dump()
    graph = events(trace, "operator")[-1]
    (product,) = (event for event in events(trace, "kernel") if event["name"] == "matmul")
    assert "'out'" in graph["name"]
    assert (
        graph["ts"] <= product["ts"] <= product["ts"] + product["dur"] <= graph["ts"] + graph["dur"]
    )


def test_a_program_s_own_names_stay_text(trace):
    name, domain = 'a "é"\\\n', profiler.Domain("mine")
    task, counter = domain.new_task(name), domain.new_counter("n", 5)
    task.start()
    counter -= 2
    task.stop()
    profiler.dump()
    seen = [(event["name"], event.get("args")) for event in events(trace, "mine")]
    assert seen == [("n", {"n": 5}), ("n", {"n": 3}), (name, None)]


def test_a_python_operator_shows_with_the_operators_that_it_calls(trace):
    class Root(mx.operator.CustomOp):
        def forward(self, is_train, req, in_data, out_data, aux):
            self.assign(out_data[0], req[0], in_data[0].sqrt())

    @mx.operator.register("profiled")
    class RootProp(mx.operator.CustomOpProp):
        def create_operator(self, ctx, shapes, dtypes):
            return Root()

    mx.nd.Custom(mx.nd.ones(1), op_type="profiled").sin()
    assert {"profiled::pure_python", "profiled::sqrt"} <= counts("Custom Operator").keys()
    assert counts("operator") == {"_ones": 1, "sin": 1}


def test_mistakes_are_named(tmp_path):
    with pytest.raises(mx.MXNetError, match="no option file_name"):
        profiler.set_config(file_name="x")
    profiler.set_config(filename=tmp_path / "absent/trace.json")
    with pytest.raises(mx.MXNetError, match=r"cannot write .*absent"):
        profiler.set_state("run")


def test_autostart_records_a_program_but_not_its_children(tmp_path, fresh_process):
    source = """
        import os, sys
        os.chdir(sys.argv[1])
        import mxnet as mx

        x = mx.nd.ones(1)
        if os.fork():
            os.wait()
        else:
            x.exp()
    """
    fresh_process(source, tmp_path, MXNET_PROFILER_AUTOSTART="1")
    assert [event["name"] for event in events(tmp_path / "profile.json", "operator")] == ["_ones"]


def test_kernels_are_charged_to_the_layers_that_they_came_from(trace):
    net = mx.sym.Convolution(mx.sym.var("x"), kernel=(1, 1), num_filter=3, name="conv")
    net = mx.sym.BatchNorm(net, name="norm").relu(name="act")
    net = mx.sym.Pooling(net, kernel=(2, 2), name="pool").sin(name="out")
    executor = net.simple_bind(mx.cpu(), x=(2, 5, 4, 4))
    executor.forward()
    assert counts("layer").keys() == {
        "conv",
        "conv, norm, act",
        "pool",
        "out",
    }  # the first changes layout
    executor.forward(is_train=True)
    executor.backward()
    named = {layer for layers in counts("layer gradient") for layer in layers.split(", ")}
    assert named == {"conv", "norm", "act", "pool", "out"}


def test_each_pass_of_the_compiler_has_an_entry(trace):
    x = mx.nd.empty((7, 13, 17))
    for _ in range(3):
        x.cbrt()
    passes = counts("compile")
    assert {"lower", "simplify", "schedule", "make kernels", "plan memory"} <= passes.keys()
    assert set(passes.values()) == {1}
