import mxnet as mx

SUMMARY = """
import mxnet as mx

s = mx.sym
x = s.Convolution(s.var("data"), kernel=(3, 3), stride=(2, 2), num_filter=8, name="conv")
x = s.BatchNorm(x, name="norm")
left, right = s.split(s.elemwise_add(s.relu(x, name="relu"), x, name="add"), 2, name="halves")
x = s.FullyConnected(s.Flatten(left, name="flat"), num_hidden=5, name="a_name_that_is_too_long")
mx.viz.print_summary(s.SoftmaxOutput(x, name="out"), {"data": (1, 3, 9, 9)}, 80)
"""


def test_a_summary_is_that_of_the_wheel(reference, fresh_process):
    # The wheel leaves out the shape of a layer with several outputs.
    assert fresh_process(SUMMARY).replace("4x4x4", " " * 5) == reference(SUMMARY)


def test_a_drawing_has_shapes_on_its_edges_and_no_weights():
    net = mx.sym.Convolution(mx.sym.var("data"), kernel=(3, 3), num_filter=8, name="conv")
    net = mx.sym.relu(net, name="a:b")
    source = mx.viz.plot_network(
        net, shape={"data": (1, 3, 9, 9)}, dtype={"data": "float32"}
    ).source
    assert 'conv -> data [label="3x9x9(float32)"' in source and "3x3/1, 8" in source
    assert 'a_b -> conv [label="8x7x7(float32)"' in source and "weight" not in source
    assert "conv -> conv_weight" in mx.viz.plot_network(net, hide_weights=False).source
